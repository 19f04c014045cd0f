"""What a method is fitted to: a table that it can sample, or pass over one partition at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np

from farout.arrays import Floats, Ints
from farout.tables.batch import Batch, joined
from farout.tables.layout import Layout
from farout.threads import Mapper, Observer, on_threads

R = TypeVar("R")
Hashes: TypeAlias = np.ndarray[Any, np.dtype[np.uint64]]
Step: TypeAlias = Callable[[Batch], Batch]

SEED = 1977
# Up to this many cells, a sample does not depend on the order of the rows. More costs hashing.
SHUFFLE_PROOF_CELLS = 4_000_000
# Cells that are made ready for hashing at once: few enough to stay in cache.
HASHED_CELLS = 1 << 16
# From this width, one sum of each row's bits is tried as its hash, at a tenth of the cost.
SUMMED_COLUMNS = 256
# What a fit can afford to sample, and the rows that it gets however wide the table is.
# Not 1,024: columns that lie a power of two apart push one another out of the cache.
SAMPLE_CELLS, LEAST_SAMPLE = 1_000_000, 1040


class Partition(Protocol):
    """Rows that can be loaded as a batch, here or on a worker."""

    @property
    def rows(self) -> int: ...

    def load(self) -> Batch: ...

    def select(self, columns: Sequence[int]) -> "Partition":
        """The same rows with fewer columns, which may be cheaper to load."""


@dataclass(frozen=True)
class Loaded:
    batch: Batch

    @property
    def rows(self) -> int:
        return len(self.batch)

    def load(self) -> Batch:
        return self.batch

    def select(self, columns: Sequence[int]) -> Partition:
        return Loaded(self.batch.select(columns))


@dataclass(frozen=True)
class _Derived:
    """A partition with a step applied each time that it is loaded."""

    partition: Partition
    step: Step
    rows: int

    def load(self) -> Batch:
        return self.step(self.partition.load())

    def select(self, columns: Sequence[int]) -> Partition:
        return _Derived(self, partial(Batch.select, columns=columns), self.rows)


@dataclass(frozen=True, eq=False)
class Data:
    """An in-memory table is the case of one partition. Work given to `map` or `derive` must
    pickle (a module's function, or a `partial` of one), because it may run on a cluster."""

    layout: Layout
    partitions: Sequence[Partition]
    held: bool = True
    """Whether all the rows fit in memory. If not, ask `sample` for a bounded number."""
    groups: Sequence[str | None] | None = None
    """With `by`, each group's label. Only a method with `vectorises_groups` sees any."""
    mapper: Mapper = on_threads
    among: int | None = None
    """For one group's rows, the rows of the whole table."""
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """Summaries that were already paid for with a pass."""
    observers: list[Observer] = field(default_factory=list, init=False, repr=False)
    """Work on each batch that waits for the next pass."""

    @classmethod
    def of(cls, batch: Batch) -> "Data":
        """A table of just these rows."""
        return cls(batch.layout, [Loaded(replace(batch, place=0, groups=None))])

    @property
    def rows(self) -> int:
        return sum(partition.rows for partition in self.partitions)

    @property
    def cells(self) -> int:
        return self.rows * len(self.layout)

    @property
    def chances(self) -> int:
        """The number of rows tested, which a default limit allows for as multiple comparisons."""
        return self.among or self.rows

    @property
    def group_count(self) -> int:
        return 1 if self.groups is None else len(self.groups)

    def map(self, work: Callable[[Batch], R], label: str | None = None) -> Iterator[R]:
        """One pass: the result of `work` on each partition, in order."""
        if not self.observers:
            return self.mapper(partial(_on_partition, work), self.partitions, label)
        observer = self.observers.pop()
        return observer.noting(self.map(partial(_observed, work, observer.look), label))

    def derive(
        self,
        step: Step | Sequence[Step],
        layout: Layout | None = None,
        rows: Sequence[int] | None = None,
    ) -> "Data":
        """The table after a step on each batch, with the layout and row counts that it leaves.

        Given several steps, each partition has its own.
        """
        steps = [step] * len(self.partitions) if callable(step) else step
        counts = [each.rows for each in self.partitions] if rows is None else rows
        derived = list(map(_Derived, self.partitions, steps, counts))
        layout = self.layout if layout is None else layout
        return replace(self, layout=layout, partitions=derived).loaded()

    def without(self, cells: Sequence[tuple[int, Ints]]) -> "Data":
        """With some cells blank: each pair is a column and rows of the table."""
        return self.derive(partial(_blanked, cells)) if cells else self

    def loaded(self) -> "Data":
        """With each partition worked out once and for all, if the rows fit in memory."""
        if not self.held:
            return self
        return replace(self, partitions=[Loaded(each.load()) for each in self.partitions])

    def select(self, columns: Sequence[int]) -> "Data":
        if list(columns) == list(range(len(self.layout))):
            return self
        partitions = [each.select(columns) for each in self.partitions]
        return replace(self, layout=self.layout.take(columns), partitions=partitions)

    def ungrouped(self) -> "Data":
        return replace(self.derive(partial(replace, groups=None)), groups=None)

    def without_context(self) -> "Data":
        return self.derive(Batch.without_context) if self.draw(1).context else self

    def draw(self, most: int) -> Batch:
        """Up to `most` rows at seeded positions, in the table's order, however it is split."""
        most = min(most, self.rows)
        if ("draw", most) not in self.memo:
            sizes = [each.rows for each in self.partitions]
            picks = [*zip(self.partitions, seeded_picks(sizes, most), strict=True)]
            wanted = [pick for pick in picks if pick[1] is None or len(pick[1])] or picks[:1]
            self.memo["draw", most] = joined(list(self.mapper(_picked, wanted, "Sampling")))
        drawn: Batch = self.memo["draw", most]
        return drawn

    def pool(self, least: int = 0) -> Batch:
        """The rows that samples are taken from: all of them, unless the table is large."""
        return self.draw(max(least, SHUFFLE_PROOF_CELLS // len(self.layout)))

    def affordable(self, rows: int) -> int:
        """The size of a sample that would have this many rows in a narrow table."""
        return min(rows, max(SAMPLE_CELLS // len(self.layout), LEAST_SAMPLE))

    def sample(self, most: int) -> Batch:
        """Up to `most` rows, in a pseudo-random order that their content decides.

        Shuffling or splitting the table leaves the sample as it is, so a seeded fit to it does
        not change either. Equal rows stand together; use `spaced` for a smaller sample.
        """
        pool = self.pool(most)
        if ("order", len(pool)) not in self.memo:
            self.memo["order", len(pool)] = shuffled(pool)
        return pool.take(self.memo["order", len(pool)][spaced(len(pool), most)])


def _blanked(cells: Sequence[tuple[int, Ints]], batch: Batch) -> Batch:
    columns, positions = list(batch.columns), batch.positions
    assert positions is not None
    for at in {at for at, _ in cells}:
        rows = np.concatenate([rows for column, rows in cells if column == at])
        columns[at] = np.where(np.isin(positions, rows), np.nan, columns[at])
    return replace(batch, cells=columns)


def spaced(count: int, most: int) -> Ints:
    """Up to `most` positions spread evenly over `range(count)`."""
    taken = min(count, most)
    return (2 * np.arange(taken) + 1) * count // (2 * max(taken, 1))


def seeded_picks(sizes: Sequence[int], most: int) -> list[Ints | None]:
    """The rows to take from each part for a sample of the whole; None takes them all."""
    total = sum(sizes)
    if total <= most:
        return [None] * len(sizes)
    chosen = _seeded_rows(total, most)
    starts = np.cumsum([0, *sizes])
    cuts = np.searchsorted(chosen, starts)
    return [chosen[cuts[at] : cuts[at + 1]] - starts[at] for at in range(len(sizes))]


@lru_cache(maxsize=2)
def _seeded_rows(total: int, most: int) -> Ints:
    """One random row from each of `most` equal stretches, so that periodic data cannot bias it."""
    edges = (np.arange(most + 1) * (total / most)).astype(np.int64)
    offsets = np.random.default_rng(SEED).random(most) * np.diff(edges)
    return np.asarray(edges[:-1] + offsets.astype(np.int64))


def _on_partition(work: Callable[[Batch], R], partition: Partition) -> R:
    return work(partition.load())


def _observed(
    work: Callable[[Batch], R], look: Callable[[Batch], Any], batch: Batch
) -> tuple[R, Any]:
    return work(batch), look(batch)


def _picked(pick: tuple[Partition, Ints | None]) -> Batch:
    partition, rows = pick
    return partition.load() if rows is None else partition.load().take(rows)


def fingerprints(batch: Batch) -> Hashes:
    """A hash of each row that no library's version can change, nor the order of the columns."""
    return _hashed(batch, np.argsort(batch.layout.names, kind="stable"))


def column_order(batch: Batch) -> Ints:
    """An order of the columns that their content decides. A frame and its array have the same one,
    since the columns go by a checksum of their cells, and by name only if those are equal."""
    sums = np.concatenate([np.zeros(0, np.uint64), *map(_checksums, _bits(batch.columns))])
    return np.lexsort([np.array(batch.layout.names), sums])


def shuffled(batch: Batch) -> Ints:
    """An order of the rows that their content decides."""
    if len(batch.layout) >= SUMMED_COLUMNS and batch.groups is None and not batch.context:
        # Doubling drops the signs, in which two zeros or two NaNs may differ.
        summed = batch.matrix.view(np.uint64).sum(axis=1) * np.uint64(2)
        if len(np.unique(summed)) == len(batch):
            return np.argsort(_mixed(summed, [np.zeros((2, 1), np.uint64)]))
    return np.argsort(_hashed(batch, column_order(batch)))


def _hashed(batch: Batch, order: Ints) -> Hashes:
    mixed = (
        np.zeros(len(batch), np.uint64) if batch.groups is None else batch.groups.astype(np.uint64)
    )
    columns = [batch.columns[at] for at in order]
    if context := batch.context:  # Equal rows differ if their neighbours do.
        columns += list(context.centre[np.argsort(np.argsort(order)[context.columns])])
        columns += [] if context.unrest is None else [context.unrest]
    return _mixed(mixed, _bits(columns))


def _mixed(mixed: Hashes, blocks: Iterable[Hashes]) -> Hashes:
    shifted, half = np.empty_like(mixed), np.array(32, np.uint64)
    odd = np.array(0x9E3779B97F4A7C15, np.uint64)
    for block in blocks:
        for bits in block:
            mixed ^= bits
            mixed ^= np.right_shift(mixed, half, shifted)
            mixed *= odd
    return mixed


def _bits(columns: Sequence[Floats]) -> Iterator[Hashes]:
    """A few columns at a time, with one NaN and one zero."""
    together = max(HASHED_CELLS // max(len(columns[0]), 1), 1) if len(columns) else 1
    for first in range(0, len(columns), together):
        block = np.array(columns[first : first + together], np.float64)
        block[np.isnan(block)] = np.inf
        block += 0.0
        yield block.view(np.uint64)


def _checksums(block: Hashes) -> Hashes:
    # By halves, since the low bits of whole numbers are all zero and their sum would wrap.
    return np.asarray(block.view(np.uint32).sum(axis=1, dtype=np.uint64))
