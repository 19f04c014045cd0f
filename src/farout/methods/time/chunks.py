"""Work on a table's readings in time order, a bounded number at a time, whatever their own order.

The rows are dealt into chunks, by bands of series and stretches of time that overlap. A table in
memory is dealt just as a streamed one is, so both give the same answer.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data, Partition
from farout.engine.groups import Groups
from farout.engine.table import Table
from farout.findings.found import Found
from farout.methods.time.timeline import Readings, Timeline, scrambled
from farout.tables.files.scratch import Scratch
from farout.tables.source import Part

# The readings of a chunk, and the most series in it.
CHUNK_CELLS, BAND_SERIES = 2_000_000, 2000
# A chunk also sees this share of a chunk's rows before it, and after it.
OVERLAP = 0.15
SAMPLED_TIMES = 20_000

Work: TypeAlias = Callable[[Readings, Ints], tuple[Floats, Sequence[Found]]]
"""From readings and their positions in the table, to columns by rows, and findings."""


class Shelf:
    """Lists of things, in memory or else in private files."""

    def __init__(self, count: int, held: bool) -> None:
        self._scratch = None if held else Scratch()
        self._lists: list[list[Any]] = [[] for _ in range(count)]

    def add(self, at: int, thing: Any) -> None:
        if self._scratch:
            path = self._scratch.new(".pickle")
            path.write_bytes(pickle.dumps(thing, pickle.HIGHEST_PROTOCOL))
            thing = path
        self._lists[at].append(thing)

    def things(self, at: int) -> list[Any]:
        return [
            pickle.loads(each.read_bytes()) if self._scratch else each for each in self._lists[at]
        ]


@dataclass(frozen=True, eq=False)
class Derived:
    """What the work gave for the rows of one part."""

    shelf: Shelf
    part: int
    shape: tuple[int, int]

    def __call__(self) -> Floats:
        columns = np.full(self.shape, np.nan)
        for rows, values in self.shelf.things(self.part):
            columns[:, rows] = values
        return columns

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker cannot see this disk, so the columns themselves travel."""
        return partial, (np.asarray, self())


class _Job(NamedTuple):
    part: Part
    partition: Partition
    start: int


def readings_of(timeline: Timeline, table: Table, data: Data) -> Iterator[Readings]:
    """Part by part. `data` has a column for each of the timeline's courses."""
    chosen = data.select([data.layout.find(course.measure) for course in timeline.courses])
    jobs = [*map(_Job, table.source.parts, chosen.partitions, table.starts.tolist())]
    return table.mapper(partial(_read, timeline), jobs, "Ordering")


def in_time_order(
    timeline: Timeline, table: Table, data: Data, work: Work, columns: int
) -> tuple[list[Derived], list[Found]]:
    """What `work` gives for each part, and its findings, by position in the table."""
    series = len(timeline.series.keys) if timeline.series else 1
    chunks = -(-table.rows * len(timeline.courses) // CHUNK_CELLS)
    bands = min(-(-series // BAND_SERIES), chunks)
    edges = _edges(timeline, table, -(-chunks // bands))
    dealt, starts = Shelf(bands * len(edges), data.held), table.starts.tolist()
    for start, readings in zip(starts, readings_of(timeline, table, data), strict=False):
        for stretch, (earliest, _, _, latest) in enumerate(edges):
            rows = np.flatnonzero((earliest <= readings.time) & (readings.time <= latest))
            for band, own in Groups(np.maximum(readings.series[rows], 0) % bands).members():
                dealt.add(
                    band * len(edges) + stretch, (readings.take(rows[own]), start + rows[own])
                )

    derived, found = Shelf(len(starts), data.held), []
    for at in range(bands * len(edges)):
        if pieces := dealt.things(at):
            readings = Readings.joined([each[0] for each in pieces])
            positions = np.concatenate([each[1] for each in pieces])
            values, events = work(readings, positions)
            _, first, stop, _ = edges[at % len(edges)]
            own = np.flatnonzero((first <= readings.time) & (readings.time < stop))
            found += [each.take(np.isin(each.row, positions[own])) for each in events]
            for part, rows in Groups(
                np.searchsorted(starts, positions[own], "right") - 1
            ).members():
                derived.add(part, (positions[own[rows]] - starts[part], values[:, own[rows]]))
    sizes = np.diff(starts).tolist()
    return [Derived(derived, at, (columns, size)) for at, size in enumerate(sizes)], found


def _edges(timeline: Timeline, table: Table, stretches: int) -> Floats:
    """For each stretch of time: where its overlap begins, where it begins and stops itself, and
    where its overlap ends."""
    if stretches == 1:
        return np.array([[-np.inf, -np.inf, np.inf, np.inf]])
    some = []
    for _, series, time in timeline.placed(table):  # They are picked by content, not by order.
        mixed = scrambled(scrambled(np.zeros(len(time), np.uint64), time), series.astype(float))
        some.append(time[mixed < SAMPLED_TIMES / table.rows * 2.0**64])
    times = np.concatenate(some)
    shares = (np.arange(stretches)[:, None] + [-OVERLAP, 0, 1, 1 + OVERLAP]) / stretches
    edges = np.quantile(times if len(times) else [0.0], shares.clip(0, 1), method="lower")
    return np.asarray(np.select([shares <= 0, shares >= 1], [-np.inf, np.inf], edges))


def _read(timeline: Timeline, job: _Job) -> Readings:
    return timeline.readings(job.part, job.start, np.array(job.partition.load().columns))
