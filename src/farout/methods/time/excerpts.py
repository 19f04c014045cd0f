"""The stretch of its series around each finding, with what was expected there, for plots."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data, Partition
from farout.engine.table import Table
from farout.methods.time.timeline import Timeline
from farout.tables.source import Part

# An excerpt reaches this many steps either way.
REACH = 48
# The band is this many widths either way, which holds about 99 sound readings in 100.
BAND_WIDTHS = 1.6


class _Target(NamedTuple):
    series: int
    time: float
    column: int


def excerpts(
    timeline: Timeline, table: Table, data: Data, findings: pl.DataFrame
) -> list[pl.DataFrame | None]:
    """For each finding, its series' `row`, `time`, `stamp`, `value`, `expected`, `low` and `high`,
    in time order; None if its column is not followed. `data` has context. It takes one pass."""
    rows, followed = findings["row"].to_numpy(), {course.measure for course in timeline.courses}
    series, times = timeline.place(table.take(rows), 0, len(rows))
    times = times if timeline.clock else rows.astype(float)
    targets = {
        at: _Target(int(series[at]), float(times[at]), data.layout.find(name))
        for at, name in enumerate(findings["column"])
        if name in followed and series[at] >= 0 and not np.isnan(times[at])
    }
    jobs = list(zip(table.source.parts, data.partitions, table.starts.tolist(), strict=False))
    work = partial(_near, timeline, list(targets.values()))
    parts = list(table.mapper(work, jobs, "Gathering series")) if targets else []
    made: list[pl.DataFrame | None] = [None] * findings.height
    for pieces, at in zip(zip(*parts, strict=True), targets, strict=True):
        made[at] = _framed(timeline, np.hstack(pieces))
    return made


def _near(
    timeline: Timeline, targets: list[_Target], job: tuple[Part, Partition, int]
) -> list[Floats]:
    """For each target: the positions, times, values, centres, widths and offsets in this part."""
    part, partition, start = job
    batch = partition.load()
    series, time, _, offset = timeline.readings(part, start, np.zeros((0, part.rows)))
    order: Ints = np.lexsort((time, series))
    series, time, near = series[order], time[order], []
    for target in targets:
        first, stop = np.searchsorted(series, [target.series, target.series + 1])
        span = target.time + np.array([-REACH, REACH]) * timeline.step * 1.001
        own = slice(*(first + np.searchsorted(time[first:stop], span)))
        rows, context = order[own], batch.context
        cells = np.full((4, len(rows)), np.nan)
        cells[0] = batch.column(target.column)[rows]
        if context and (at := context.find(target.column)) is not None:
            cells[1:3] = context.centre[at, rows], context.width[at, rows]
        cells[3] = np.nan if offset is None else offset[rows]
        near.append(np.vstack([start + rows, time[own], cells]))
    return near


def _framed(timeline: Timeline, cells: Floats) -> pl.DataFrame:
    rows, time, values, centre, width, offset = cells[:, np.lexsort(cells[:2])]
    reach = BAND_WIDTHS * width
    stamps = [
        timeline.stamp(t, None if np.isnan(o) else o) for t, o in zip(time, offset, strict=True)
    ]
    columns = {"time": time, "stamp": stamps, "value": values}
    band = {"expected": centre, "low": centre - reach, "high": centre + reach}
    return pl.DataFrame({"row": rows.astype(np.int64), **columns, **band}, nan_to_null=True)
