"""Whether a table's rows form series in time, and which measures follow them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.methods.auto.marginal.codes import missing_codes
from farout.methods.time.clock import Clock, gaps_in
from farout.methods.time.clocks import Sample, clocks_in
from farout.methods.time.courses import Course, fit_course
from farout.methods.time.faults.scale import in_other_units
from farout.methods.time.faults.shifts import LONG_SERIES
from farout.methods.time.keys import FEWEST_STAMPS, more_keys, series_codes
from farout.methods.time.sequences import REGULAR, Sequences
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.tracks import Track

# Seasons are sought among this many rows, and in this many of a large table's series at least.
COURSE_ROWS, SOME_SERIES = 30_000, 50
MOST_COURSES = 100
# This share of a series' rows have a stamp of their own.
OWN_STAMPS = 0.45


class _Ordering(NamedTuple):
    clock: Clock | None
    keys: list[str]
    rows: Sequences
    """Of some whole series."""
    values: dict[str, Floats]
    gaps: str


@dataclass(frozen=True, eq=False)
class Study:
    sample: Sample
    measures: Sequence[str]
    every_measure: bool = False
    """Whether each is followed, even if its neighbours do not predict it."""

    def timeline(
        self, clock: Clock | None, series: Sequence[str] | None, by: Sequence[str]
    ) -> Timeline | None:
        """On this clock. The series are sought if they are None, and lie within the groups `by`."""
        ordering = self._ordering(clock, series, by)
        return ordering and self._followed(self._on_earliest_rows(ordering, series, by))

    def found_timeline(self, series: Sequence[str] | None, by: Sequence[str]) -> Timeline | None:
        """On the first of the table's clocks by which its rows form series."""
        for clock in clocks_in(self.sample):
            if not (ordering := self._ordering(clock, series, by)):
                continue
            rows, roles = ordering.rows, self.sample.roles
            column, regular = roles[roles.find(clock.names[0])], rows.is_regular
            # A measure that is merely named "time", such as a race's, keeps to no grid.
            is_measure = column.role == "measure" and len(clock.columns) == 1 and not regular
            # Enough columns give any rows a stamp of their own, but no grid of stamps.
            if is_measure or (len(ordering.keys) > 1 and rows.regularity < REGULAR / 2):
                continue
            if np.mean(rows.changes(rows.time) != 0) < OWN_STAMPS:
                continue
            timeline = self._followed(self._on_earliest_rows(ordering, series, by))
            if regular and timeline.courses and len(rows) >= LONG_SERIES * rows.begins.sum():
                return timeline
            if timeline.followed:
                return replace(timeline, courses=tuple(timeline.followed))
        return None

    def _followed(self, ordering: _Ordering) -> Timeline:
        clock, keys, rows, values, gaps = ordering
        courses = [
            Course(name, np.zeros(0))
            if self.every_measure
            else _course(name, rows, each, clock.day if clock else None)
            for name, each in values.items()
        ]
        return Timeline(
            clock, self.sample.table.grouping(keys), rows.step, tuple(filter(None, courses)), gaps
        )

    def _on_earliest_rows(
        self, first: _Ordering, series: Sequence[str] | None, by: Sequence[str]
    ) -> _Ordering:
        """A table's first rows depend on how it is sorted. So a large one is studied again, on the
        earliest rows of some of its series."""
        table, count = self.sample.table, len(self.sample.rows)
        if count == table.rows or first.clock is None:
            return first
        grouping = table.grouping(first.keys)
        every = min(table.rows // count + 1, len(grouping.keys) // SOME_SERIES) if grouping else 1
        rows, times = np.zeros(0, np.int64), np.zeros(0)
        for more, codes, time in Timeline(first.clock, grouping, 1.0, ()).placed(table):
            chosen = codes % max(every, 1) == 0
            rows, times = np.append(rows, more[chosen]), np.append(times, time[chosen])
            if len(times) > count:
                kept = times <= np.partition(times, count)[count]
                rows, times = rows[kept], times[kept]
        study = replace(self, sample=replace(self.sample, rows=rows[: 2 * count]))
        again = study._ordering(first.clock, series, by) if len(rows) else None
        return again or first

    def _ordering(
        self, clock: Clock | None, series: Sequence[str] | None, by: Sequence[str]
    ) -> _Ordering | None:
        sample, keys = self.sample, list(dict.fromkeys([*by, *(series or ())]))
        times = clock.times(sample.frame(clock.names)) if clock else sample.rows.astype(float)
        if len(np.unique(times[np.isfinite(times)])) < (FEWEST_STAMPS if clock else 1):
            return None
        taken = [*(clock.names if clock else ()), *keys]
        # In the order of their names, so that nothing depends on the order of the columns.
        measures = sorted(set(self.measures) - set(taken))
        measures = measures[: None if self.every_measure else MOST_COURSES]
        values = np.array([*map(sample.numbers, measures)]).reshape(len(measures), len(times))
        readings = Readings(series_codes(sample, keys), times, values)
        if series is None and clock:
            keys += more_keys(sample, taken, readings, measures)
            readings = readings._replace(series=series_codes(sample, keys))
        if clock and clock.local:
            local = sample.table.local.take(sample.rows, clock.names)
            readings = readings._replace(offset=clock.offsets(local, times))
        rows, order = readings.in_order()
        gaps = gaps_in(clock, rows, len(times) == sample.table.rows) if clock else ""
        rows, order = _some_series(rows, order)
        named = zip(measures, values, strict=True)
        ordered = {name: each[order] for name, each in named if name not in keys}
        return _Ordering(clock, keys, rows, ordered, gaps)


def _some_series(rows: Sequences, order: Ints) -> tuple[Sequences, Ints]:
    if len(rows) <= COURSE_ROWS:
        return rows, order
    series = rows.series[rows.begins]
    chosen = series[spaced(len(series), max(len(series) * COURSE_ROWS // len(rows), 1))]
    kept = np.flatnonzero(np.isin(rows.series, chosen))[:COURSE_ROWS]
    return rows.take(kept), order[kept]


def _course(name: str, rows: Sequences, values: Floats, day: float | None) -> Course | None:
    """A price that stands still but for a change of unit is a series too."""
    course = fit_course(Course(name, _codes_of(values)), rows, values, day)
    if course and not course.predictable:
        track = Track(course, rows, np.arange(len(rows)), course.readings(values))
        return replace(course, predictable=any(True for _ in in_other_units(track)))
    return course


def _codes_of(values: Floats) -> Floats:
    """A zero may be a true dip, so it is left for the cell model to judge."""
    codes = missing_codes(np.sort(values[np.isfinite(values)]))
    return np.asarray(codes[codes != 0])
