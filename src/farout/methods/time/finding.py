"""Which columns of a table are its time and its series, and which measures follow them."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.engine.table import Table
from farout.errors import ColumnError
from farout.methods.auto.marginal.codes import missing_codes
from farout.methods.time.courses import Course, fit_course
from farout.methods.time.failures import in_other_units
from farout.methods.time.sequences import Sequences
from farout.methods.time.shifts import LONG_SERIES
from farout.methods.time.timeline import PER_SECOND, Clock, Readings, Timeline, time_of_day
from farout.methods.time.tracks import Track
from farout.tables.batch import encoded
from farout.tables.cells.meaning import DATE_PARTS, EPOCH_SECONDS, YEARS, words_in
from farout.tables.layout import Column, Layout
from farout.tables.source import FramePart, Part, is_simple, unnamed
from farout.text import counted

# The time and the series are sought in a table's first cells, and seasons among fewer rows.
STUDIED_CELLS, STUDIED_ROWS, COURSE_ROWS = 4_000_000, 400_000, 30_000
# Of a large table's series, at least this many are studied.
SOME_SERIES = 50
# A record that skips more of its steps than this does so by custom, as at weekends.
RARE_GAPS = 0.02
# The most measures that are followed, and the most columns that name a series together.
MOST_COURSES, MOST_KEYS = 100, 3
# A series has this many rows on average, and this share of the rows have a stamp of their own.
FEWEST_STAMPS, OWN_STAMPS = 6, 0.45
# Where this share of the steps are equal, the rows are a series even if nothing predicts them.
REGULAR = 0.8
# A column names series if rows in its order are this much nearer each other, in logs.
KEY_GAIN = 0.15

TIME_WORDS = frozenset(
    "time timestamp date datetime t ts period step tick cycle second seconds sec minute hour day "
    "days week month quarter year yr elapsed index idx".split()
)
_UNIT_WORDS = frozenset("s ms us ns min h in".split())
_PARTS = (
    "year yr año ano anno année annee jahr 年 년".split(),
    "month mon mo quarter qtr week wk mes mês mese mois monat 月 월".split(),
    "day dayofmonth día dia giorno jour tag 日 일".split(),
    "hour hr hora heure stunde 時".split(),
)
_DAY_NAMES = frozenset("wday weekday dow dayofweek weekend holiday workday season".split())


class _Ordering(NamedTuple):
    clock: Clock | None
    keys: list[str]
    rows: Sequences
    """Of some whole series."""
    values: dict[str, Floats]
    gaps: str


class Study:
    """The first rows of a table, or all of them."""

    def __init__(
        self, table: Table, roles: Layout, measures: Sequence[str], every_measure: bool = False
    ) -> None:
        """With `every_measure`, each is followed, whether or not its neighbours predict it."""
        self._every = every_measure
        self.table, self.roles, self._measures = (
            table,
            roles,
            measures if every_measure else measures[:MOST_COURSES],
        )
        count = min(table.rows, STUDIED_ROWS, max(STUDIED_CELLS // len(roles), 1000))
        self._rows, self._frame = np.arange(count), pl.DataFrame()

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        if self._frame.is_empty():
            self._frame = self.table.take(self._rows)
        return FramePart(self._frame).read(names)

    def numbers(self, name: str) -> Floats:
        return encoded(self.frame([name]).to_series(), Column(name, "measure"))

    def clocks(self) -> Iterator[Clock]:
        """Those that the table may have: dates, dates in parts, then numbers named as times."""
        dates = [column for column in self.roles if column.role == "date"]
        named = {"".join(filter(str.isalpha, each.name.lower())): each for each in self.roles}
        beside = [named[name] for name in ("time", "timeofday", *_PARTS[-1]) if name in named]
        hours = [each.name for each in beside if each.role != "date" and self._is_hour(each.name)]
        if dates and hours and not np.any(np.nan_to_num(self._days(dates[0])) % 1):
            yield self.clock([dates[0].name, hours[0]])
        yield from map(self._of_date, dates[:3])
        parts = []
        for names in _PARTS:
            if not (found := [named[name] for name in names if name in named]):
                break
            parts.append(found[0].name)
        if len(parts) > 1 and self.table.is_numeric(parts[0]):
            yield self.clock(parts)
        for column in self.roles:
            words = set(words_in(column.name))
            timed = words <= TIME_WORDS or (
                words - _UNIT_WORDS <= TIME_WORDS and words & TIME_WORDS
            )
            timed = timed or column.holds in ("years", "timestamps")
            readable = self.table.is_numeric(column.name) or (timed and self._is_hour(column.name))
            if timed and readable and column.role not in ("date", "flag"):
                yield self.clock([column.name])

    def _of_date(self, date: Column) -> Clock:
        zone = getattr(self.table.source.schema[date.name], "time_zone", None)
        zoned = bool(zone) or "%#z" in "".join(date.formats)
        return Clock((date,), "days", utc=zoned, local=bool(zone))

    def _days(self, date: Column) -> Floats:
        return encoded(self.frame([date.name]).to_series(), date)

    def _is_hour(self, name: str) -> bool:
        """Whether a column holds hours of the day, times or durations."""
        column = self.frame([name]).to_series()
        if not is_simple(column.dtype):
            return False
        days = time_of_day(column.head(1000))
        if column.dtype.is_numeric():
            return column.dtype.is_integer() and bool(np.all(np.nan_to_num(days) <= 1))
        return bool(np.isfinite(days).mean() > 0.5)

    def clock(self, names: Sequence[str]) -> Clock:
        columns = [self.table.layout[self.table.layout.find(name)] for name in names]
        if len(columns) > len(_PARTS):
            raise ColumnError(
                "time takes one column, a date and its time of day, or a year, month, day and hour."
            )
        if len(columns) == 2 and columns[0].role == "date":
            if not self._is_hour(names[1]):
                raise ColumnError(f'"{names[1]}" holds neither hours nor times of day.')
            return Clock((columns[0], Column(names[1], "identifier")))
        if len(columns) > 1:
            months = {"q": 3, "w": 0}.get("".join(words_in(names[1]))[:1], 1)
            return Clock(tuple(Column(name, "identifier") for name in names), months=months)
        (column,) = columns
        if column.role == "date":
            return self._of_date(column)
        if not self.table.source.schema[column.name].is_numeric() and self._is_hour(column.name):
            return Clock((Column(column.name, "identifier"),), "days")
        if not self.table.is_numeric(column.name):
            raise ColumnError(f'"{column.name}" cannot be the time: it holds no dates or numbers.')
        values = self.numbers(column.name)
        middle = float(np.median(values[np.isfinite(values)])) if np.isfinite(values).any() else 0.0
        ranges = {"years": YEARS} | {
            unit: (EPOCH_SECONDS[0] * count, EPOCH_SECONDS[1] * count)
            for unit, count in PER_SECOND.items()
        }
        unit = next((unit for unit, (low, high) in ranges.items() if low <= middle <= high), "")
        dated = {"year", "yr", "date", "time"} & {*words_in(column.name)}
        is_count = unit == "years" and (not dated or column.holds == "clock times")
        return Clock(
            (Column(column.name, "identifier"),),
            "" if is_count and column.holds != "years" else unit,
        )

    def timeline(
        self, clock: Clock | None, series: Sequence[str] | None, by: Sequence[str]
    ) -> Timeline | None:
        """On this clock. The series are sought if they are None, and lie within the groups `by`."""
        ordering = self._ordering(clock, series, by)
        return ordering and self._followed(self._on_earliest_rows(ordering, series, by))

    def found_timeline(self, series: Sequence[str] | None, by: Sequence[str]) -> Timeline | None:
        """On the first of the table's clocks by which its rows form series."""
        for clock in self.clocks():
            if not (ordering := self._ordering(clock, series, by)):
                continue
            rows, column = ordering.rows, self.roles[self.roles.find(clock.names[0])]
            regular = rows.regularity >= REGULAR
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
            if self._every
            else _course(name, rows, each, clock.day if clock else None)
            for name, each in values.items()
        ]
        return Timeline(
            clock, self.table.grouping(keys), rows.step, tuple(filter(None, courses)), gaps
        )

    def _on_earliest_rows(
        self, first: _Ordering, series: Sequence[str] | None, by: Sequence[str]
    ) -> _Ordering:
        """A table's first rows depend on how it is sorted. So a large one is studied again, on the
        earliest rows of some of its series."""
        table, count = self.table, len(self._rows)
        if count == table.rows or first.clock is None:
            return first
        grouping = table.grouping(first.keys)
        every = min(table.rows // count + 1, len(grouping.keys) // SOME_SERIES) if grouping else 1
        timeline = Timeline(first.clock, grouping, 1.0, ())
        jobs = list(zip(table.source.parts, table.starts.tolist(), strict=False))
        rows, times = np.zeros(0, np.int64), np.zeros(0)
        for more in table.mapper(partial(_placed, timeline, max(every, 1)), jobs, "Ordering"):
            rows, times = np.append(rows, more[0]), np.append(times, more[1])
            if len(times) > count:
                kept = times <= np.partition(times, count)[count]
                rows, times = rows[kept], times[kept]
        study = copy(self)
        study._rows, study._frame = rows[: 2 * count], pl.DataFrame()
        again = study._ordering(first.clock, series, by) if len(rows) else None
        return again or first

    def _ordering(
        self, clock: Clock | None, series: Sequence[str] | None, by: Sequence[str]
    ) -> _Ordering | None:
        times = clock.times(self.frame(clock.names)) if clock else self._rows.astype(float)
        if len(np.unique(times[np.isfinite(times)])) < (FEWEST_STAMPS if clock else 1):
            return None
        taken = [*(clock.names if clock else ()), *(series or ())]
        measures = [name for name in self._measures if name not in taken]
        values = np.array([self.numbers(name) for name in measures]).reshape(
            len(measures), len(times)
        )
        keys = list(dict.fromkeys([*by, *(series or ())]))
        if series is None and clock:
            keys = self._keys(keys, taken, Readings(self._codes(keys), times, values), measures)
        readings = Readings(self._codes(keys), times, values)
        if clock and clock.local:
            local = self.table.local.take(self._rows, clock.names)
            readings = readings._replace(offset=clock.offsets(local, times))
        rows, order = readings.in_order()
        gaps = _gaps(clock, rows, len(self._rows) == self.table.rows) if clock else ""
        rows, order = _some_series(rows, order)
        ordered = {
            name: each[order]
            for name, each in zip(measures, values, strict=True)
            if name not in keys
        }
        return _Ordering(clock, keys, rows, ordered, gaps)

    def _codes(self, keys: Sequence[str]) -> Ints:
        """A number for each series, which does not depend on the order of the rows."""
        codes = np.zeros(len(self._rows), np.int64)
        for name in keys:
            codes = _combined(codes, self._levels(name))
        return codes

    def _levels(self, name: str) -> Ints:
        column = unnamed(self.frame([name]).to_series())
        return column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()

    def _keys(
        self, keys: list[str], taken: Sequence[str], readings: Readings, measures: Sequence[str]
    ) -> list[str]:
        """Adds the columns that give each stamp one row, or that bring like readings together."""
        schema, count = self.table.source.schema, len(self._rows)
        offered = {
            column.name: levels
            for column in self.roles
            if column.name not in (*keys, *taken) and column.role != "date"
            if column.holds != DATE_PARTS and not _DAY_NAMES & {*words_in(column.name)}
            if not (column.role == "measure" and not schema[column.name].is_integer())
            if is_simple(schema[column.name])
            if 1 < (levels := self._levels(column.name)).max() <= count / FEWEST_STAMPS
        }
        stamps = np.unique(readings.time, return_inverse=True)[1]

        def own_stamps(codes: Ints) -> float:
            return pl.Series(codes * (stamps.max() + 1) + stamps).n_unique() / count

        for _ in range(MOST_KEYS):
            share, options = own_stamps(readings.series), []
            for name, levels in offered.items():
                codes = _combined(readings.series, levels)
                own, series = own_stamps(codes), int(codes.max()) + 1
                # A number that is no key sets rows apart by chance, but fills no grid of stamps.
                fills = own > 0.99 and series * (stamps.max() + 1) < 1.5 * count
                if series <= count / FEWEST_STAMPS and (fills or name not in measures):
                    options.append((-round(own, 2), series, name, codes))
            options.sort(key=lambda option: option[:3])
            if share > 0.9:  # The stamps differ, but the rows of several series may take turns.
                some = readings._replace(values=readings.values[:4])
                roughness = _roughness(some) if options else 0.0
                gains = [
                    (roughness - _roughness(some._replace(series=each[3])), each)
                    for each in options[:8]
                ]
                options = [
                    each
                    for gain, each in sorted(gains, key=lambda pair: -pair[0])
                    if gain > KEY_GAIN
                ]
            else:
                options = [each for each in options if -each[0] > 1.2 * share]
            if not options:
                break
            keys.append(options[0][2])
            del offered[keys[-1]]
            readings = readings._replace(series=options[0][3])
        return keys


def _placed(timeline: Timeline, every: int, job: tuple[Part, int]) -> tuple[Ints, Floats]:
    """The positions and the times of a part's rows, in one of `every` so many series."""
    part, start = job
    series, time = timeline.place(part.read(timeline.columns), start, part.rows)
    rows = np.flatnonzero(np.isfinite(time) & (series % every == 0))
    return start + rows, time[rows]


def _gaps(clock: Clock, rows: Sequences, whole: bool) -> str:
    """`whole` says whether these are all of the table's rows."""
    lacking = np.rint(np.nan_to_num(rows.changes(rows.time)) / rows.step) - 1
    count = int(np.count_nonzero(lacking > 0))
    if not 0 < count <= 1 + RARE_GAPS * len(rows) or rows.regularity < REGULAR:
        return ""
    at = int(lacking.argmax())
    offsets = [None] * 2 if rows.offset is None else rows.offset[at - 1 : at + 1].tolist()
    start, end = map(clock.stamp, rows.time[at - 1 : at + 1], [rows.step] * 2, offsets)
    return (
        f"The record has {'' if whole else 'at least '}{counted(count, 'gap')}, where"
        f" {counted(int(lacking.clip(0).sum()), 'reading is', 'readings are')} missing;"
        f" {'the longest' if count > 1 else 'it'} is from {start} to {end}."
    )


def _combined(codes: Ints, levels: Ints) -> Ints:
    ranks = pl.Series(codes * (levels.max() + 1) + levels).rank("dense")
    return (ranks.cast(pl.Int64) - 1).to_numpy()


def _some_series(rows: Sequences, order: Ints) -> tuple[Sequences, Ints]:
    if len(rows) <= COURSE_ROWS:
        return rows, order
    series = rows.series[rows.begins]
    chosen = series[spaced(len(series), max(len(series) * COURSE_ROWS // len(rows), 1))]
    kept = np.flatnonzero(np.isin(rows.series, chosen))[:COURSE_ROWS]
    return rows.take(kept), order[kept]


def _roughness(readings: Readings) -> float:
    """The mean log of the usual step of each measure."""
    rows, order = readings.in_order()
    logs = [0.0]
    for values in readings.values:
        steps = np.abs(rows.changes(np.clip(values[order], -1e150, 1e150)))
        if len(steps := steps[~np.isnan(steps)]):
            logs.append(np.log(np.quantile(steps, [0.5, 0.75]).sum() + 1e-300))
    return float(np.sum(logs) / max(len(logs) - 1, 1))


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
