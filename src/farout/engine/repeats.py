"""Rows that repeat an earlier one, in all their columns or in a key, in bounded memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import IO, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt
import polars as pl

from farout.arrays import Ints
from farout.engine.context import NAMELESS
from farout.engine.table import Table
from farout.tables.source import Part, first_rows, present
from farout.tables.written import as_compared, as_written
from farout.threads import in_blocks, on_threads

Hashes: TypeAlias = npt.NDArray[np.uint64]

# Hashes in memory at a time. More go to disk in sorted runs, to be read back a range at a time.
HELD_HASHES = 1 << 23
RANGES = 1024
# Rows hashed at once: few enough for the next to use the same scratch memory.
HASHED_ROWS = 1 << 18
# More hashes than this are sorted in two halves at once.
SORTED_ALONE = 1 << 20
# In a table of more cells than this, a few columns are tried first: if no row repeats in them,
# none repeats at all.
SCREENED_CELLS, SCREEN_COLUMNS, SCREEN_ROWS = 1_000_000, 3, 1000
# The share of a column's first values that must differ for it to be worth trying.
VARIED = 0.9


class Copies(NamedTuple):
    """Rows that repeat an earlier one, in order."""

    rows: Ints
    first: Ints
    """Where the earliest equal row is."""
    by_line: bool
    """Whether `first` holds lines of the file rather than positions."""
    cells: pl.DataFrame


class HashCounter:
    """Counts 64-bit hashes. Two rows share one by chance in 1 of 15,000 tables of 50M rows."""

    def __init__(self, held: bool = False) -> None:
        """If the table is `held` in memory, so are its hashes, which are far smaller."""
        self._held = held
        self._waiting: list[Hashes] = []
        self._count = 0
        self._runs: list[Ints] = []
        """Where each range of each run starts in the file, in hashes."""
        self._file: IO[bytes] | None = None

    def add(self, hashes: Hashes) -> None:
        """The array may later be sorted in place."""
        self._waiting.append(hashes)
        self._count += len(hashes)
        if self._count > HELD_HASHES and not self._held:
            self._spill()
        elif len(self._waiting) > RANGES:  # Rows from a pipe may come one at a time.
            self._waiting[1:] = [np.concatenate(self._waiting[1:])]

    def add_rows(self, table: Table, names: Sequence[str]) -> "HashCounter":
        for hashes in table.mapper(
            partial(row_hashes, names), table.source.parts, "Comparing rows"
        ):
            self.add(hashes)
        return self

    @classmethod
    def of(cls, table: Table, names: Sequence[str]) -> "HashCounter":
        return cls(table.source.held).add_rows(table, names)

    def repeats(self) -> Iterator[Hashes]:
        """Each hash once for every time that it came again, in ascending order."""
        if self._file is None:
            return iter([_repeated(self._sorted())])
        self._spill()
        step = max(RANGES // (8 * len(self._runs)), 1)
        spans = list(pairwise([*range(0, RANGES, step), RANGES]))
        return on_threads(partial(self._repeated_in, self._file, threading.Lock()), spans)

    def copies(self) -> int:
        return sum(map(len, self.repeats()))

    def _sorted(self) -> Hashes:
        if len(self._waiting) != 1:
            self._waiting = [np.concatenate([np.empty(0, np.uint64), *self._waiting])]
        (hashes,) = halves = self._waiting
        if len(hashes) > SORTED_ALONE:
            hashes.partition(len(hashes) // 2)
            halves = np.split(hashes, [len(hashes) // 2])
        list(on_threads(np.ndarray.sort, halves))
        return hashes

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="farout-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        hashes, self._waiting, self._count = self._sorted(), [], 0
        edges = np.arange(RANGES, dtype=np.uint64) * np.uint64(2**64 // RANGES)
        start = self._file.seek(0, 2) // hashes.itemsize
        self._runs.append(start + np.append(np.searchsorted(hashes, edges), len(hashes)))
        self._file.write(hashes.data)

    def _repeated_in(
        self, file: IO[bytes], lock: "threading.Lock", span: tuple[int, int]
    ) -> Hashes:
        pieces = []
        for start, stop in (run[list(span)].tolist() for run in self._runs):
            with lock:
                file.seek(8 * start)
                pieces.append(np.frombuffer(file.read(8 * (stop - start)), np.uint64))
        hashes = np.concatenate(pieces)
        hashes.sort()
        return _repeated(hashes)


def _repeated(ascending: Hashes) -> Hashes:
    again: Hashes = ascending[1:][ascending[1:] == ascending[:-1]]
    return again


def comparable(frame: pl.DataFrame) -> pl.DataFrame:
    """The columns by number, in a form that is equal in every part and process for equal values."""
    columns = (
        each.cast(pl.String) if each.dtype == pl.Categorical else present(each)
        for each in frame.get_columns()
    )
    return pl.DataFrame({str(at): each for at, each in enumerate(columns)})


def own_columns(table: Table) -> list[str]:
    """All but an index of leftover row numbers, which would tell any two rows apart."""
    source = table.source
    numbered = [n for n in source.index if NAMELESS.fullmatch(n) and source.schema[n].is_integer()]
    return [name for name in source.schema if name not in numbered]


def count_copies(table: Table, names: Sequence[str]) -> int:
    """The number of rows that equal an earlier row in these columns."""
    if table.rows * len(names) > SCREENED_CELLS and len(names) > SCREEN_COLUMNS:
        head = comparable(first_rows(table.source.parts[0], SCREEN_ROWS, names))
        distinct = np.array([column.n_unique() for column in head])
        best = np.argsort(-distinct, kind="stable")[:SCREEN_COLUMNS].tolist()
        screen = [names[at] for at in best if distinct[at] >= VARIED * head.height]
        if screen and not HashCounter.of(table, screen).copies():
            return 0
    return HashCounter.of(table, names).copies()


def later_copies(table: Table, names: Sequence[str]) -> Copies:
    """The rows that equal an earlier row in these columns. A row with a blank equals none."""
    repeats = HashCounter.of(table.viewed(as_compared), names).repeats()
    suspects = np.concatenate([np.unique(each) for each in repeats])
    jobs = list(zip(table.source.parts, table.starts.tolist(), strict=False))
    work = partial(_with_hash_in, names, suspects)
    rows = pl.concat(table.mapper(work, jobs if len(suspects) else jobs[:1], "Matching"))
    by_line = not rows["line"].has_nulls() and table.files[0] is None
    key = [str(at) for at in range(len(names))]
    firsts = rows.with_columns(first=pl.first("line" if by_line else "row").over(key))
    later = firsts.filter(~pl.struct(key).is_first_distinct())
    cells = pl.DataFrame(dict(zip(names, later["shown"].struct.unnest(), strict=True)))
    return Copies(later["row"].to_numpy(), later["first"].to_numpy(), by_line, cells)


def row_hashes(names: Sequence[str], part: Part) -> Hashes:
    frame = comparable(part.read(names))
    hashes = np.empty(frame.height, np.uint64)

    def fill(start: int, stop: int) -> None:
        hashes[start:stop] = frame[start:stop].hash_rows().to_numpy()

    in_blocks(fill, frame.height, HASHED_ROWS)
    return hashes


def _with_hash_in(names: Sequence[str], hashes: Hashes, job: tuple[Part, int]) -> pl.DataFrame:
    part, start = job
    view = as_compared(part)
    frame = comparable(view.read(names) if len(hashes) else view.take(np.empty(0, int), names))
    wanted = frame.hash_rows().is_in(pl.Series(hashes).implode())
    numbered = frame.with_columns(row=pl.int_range(pl.len())).filter(wanted).drop_nulls()
    rows = numbered["row"].to_numpy()
    return numbered.with_columns(
        pl.col("row") + start,
        line=pl.lit(part.lines(rows) if len(rows) else None, pl.Int64),
        shown=comparable(as_written(part).take(rows, names)).to_struct(),
    )
