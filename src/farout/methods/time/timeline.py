"""A table's time: the columns that order its rows and name its series, and what they follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Array, Floats, Ints
from farout.engine.grouping import Grouping
from farout.methods.time.courses import Course
from farout.methods.time.seasons import DAYS_A_YEAR, cycle_of
from farout.methods.time.sequences import Sequences
from farout.tables.batch import as_labels, encoded
from farout.tables.layout import Column, Layout
from farout.tables.source import Part
from farout.tables.written import on_local_clock
from farout.text import counted, listed, number

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
PER_SECOND = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
# The length of a day in each unit that a time column can have.
_DAYS = {"days": 1.0, "years": 1 / DAYS_A_YEAR} | {
    unit: 86_400 * count for unit, count in PER_SECOND.items()
}
_STEPS = (
    ("year", DAYS_A_YEAR),
    ("quarter", DAYS_A_YEAR / 4),
    ("month", DAYS_A_YEAR / 12),
    ("week", 7),
    ("day", 1),
    ("hour", 1 / 24),
    ("minute", 1 / 1440),
    ("second", 1 / 86_400),
    ("millisecond", 1 / 864e5),
)


@dataclass(frozen=True)
class Clock:
    columns: tuple[Column, ...]
    """One column; a date and the time of day; or a year, then its week, month or quarter, and
    perhaps the day and the hour."""
    unit: str = ""
    """Of a single column of numbers, where that is known."""
    months: int = 1
    """In each step of the second column; 0 if it counts weeks."""
    utc: bool = False
    """Whether the times have a zone or an offset, and so are compared in UTC."""
    local: bool = False
    """Whether their cycles follow the local clock. Those of a model in format 2 followed UTC."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def day(self) -> float | None:
        """The length of a day among its times."""
        return _DAYS.get("days" if len(self.columns) > 1 else self.unit)

    def times(self, frame: pl.DataFrame) -> Floats:
        first, *others = (frame.get_column(name) for name in self.names)
        if self.columns[0].role == "date":
            return sum(map(time_of_day, others), encoded(first, self.columns[0]))
        if not others:
            return time_of_day(first) if self.unit == "days" else encoded(first, self.columns[0])
        given = [_numbers(each) for each in (first, *others)]
        year, month, day, hour = given + [np.ones(1), np.zeros(1)][len(given) - 2 :]
        months = np.asarray((year - 1970) * 12 + (month - 1) * self.months)
        day = day + 7 * (month - 1) * (self.months == 0)
        known = np.abs(months) < 1e6
        days = np.where(known, months, 0).astype("datetime64[M]").astype("datetime64[D]")
        return np.where(known, days.astype(np.int64) + day - 1 + hour / 24, np.nan)

    def offsets(self, frame: pl.DataFrame, times: Floats) -> Floats:
        """What the local clock, which this frame is on, adds to the times."""
        return np.asarray(np.nan_to_num(np.rint((self.times(frame) - times) * 1440) / 1440))

    def stamp(self, time: float, step: float, offset: float | None = None) -> str:
        time += offset or 0.0
        if self.day in (None, _DAYS["years"]) or not abs(days := time / (self.day or 1)) < 1e6:
            return number(time)
        stamp = str(np.datetime64(round(days * 864e5), "ms")).replace("T", " ").removesuffix(".000")
        if self.unit == "days" and self.columns[0].role != "date" and days < 1:
            return stamp.removeprefix("1970-01-01 ")
        if offset is not None:
            hours, minutes = divmod(round(abs(offset) * 1440), 60)
            return f"{stamp}{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"
        if self.utc:
            return f"{stamp} UTC"
        return stamp if step < (self.day or 1) else stamp.removesuffix(" 00:00:00")

    def spell_step(self, step: float) -> str:
        for name, days in _STEPS if self.day else ():
            count = step / (self.day or 1) / days
            if count > 0.9 and abs(count - round(count)) < 0.1:
                return counted(round(count), name)
        return number(step, 3)


class Readings(NamedTuple):
    """Some rows of a table, in any order."""

    series: Ints
    time: Floats
    values: Floats
    """Courses by rows."""
    offset: Floats | None = None
    """What the local clock adds to each time, where times have a zone."""

    def take(self, rows: Ints) -> "Readings":
        offset = None if self.offset is None else self.offset[rows]
        return Readings(self.series[rows], self.time[rows], self.values[:, rows], offset)

    @classmethod
    def joined(cls, parts: Sequence["Readings"]) -> "Readings":
        fields = (each for each in zip(*parts, strict=True) if each[0] is not None)
        return cls(*(np.concatenate(each, axis=-1) for each in fields))

    def in_order(self, arrival: bool = False) -> tuple[Sequences, Ints]:
        """Rows with one stamp are ordered by a hash of their values, or else as they arrived."""
        ties = np.arange(len(self.time), dtype=np.uint64) * np.uint64(arrival)
        for values in () if arrival else self.values:
            ties = scrambled(ties, values)
        rows, order = Sequences.sorting(self.series, self.time, ties)
        return rows if self.offset is None else replace(rows, offset=self.offset[order]), order


@dataclass(frozen=True, eq=False)
class Timeline:
    clock: Clock | None
    """None if the rows are taken in the table's order."""
    series: Grouping | None
    step: float
    courses: tuple[Course, ...]
    gaps: str = ""
    """A sentence on the stamps that a regular record lacks."""

    @property
    def columns(self) -> list[str]:
        """Those that say which reading a row is: its series, then its time."""
        return [
            *(self.series.columns if self.series else ()),
            *(self.clock.names if self.clock else ()),
        ]

    @property
    def day(self) -> float | None:
        """The length of a day, if the time has one."""
        return self.clock.day if self.clock else None

    @property
    def followed(self) -> list[Course]:
        """The courses that give their measures context."""
        return [course for course in self.courses if course.predictable]

    def placing(self, roles: Layout) -> Layout:
        """The roles, with no measure left among the columns that say which reading a row is."""
        timed = self.clock.names if self.clock else []
        columns = [
            Column(each.name, "identifier", running=each.name in timed)
            if each.role == "measure" and each.name in self.columns
            else each
            for each in roles
        ]
        return replace(roles, columns=tuple(columns))

    def place(self, frame: pl.DataFrame, start: int, rows: int) -> tuple[Ints, Floats]:
        """The series and the time of some rows, which begin at this position in the table."""
        series = self.series.codes(frame) if self.series else np.zeros(rows, np.int64)
        return series, self.clock.times(frame) if self.clock else start + np.arange(
            rows, dtype=float
        )

    def readings(self, part: Part, start: int, values: Floats) -> Readings:
        """A part's rows, which begin at this position in the table."""
        series, time = self.place(part.read(self.columns), start, part.rows)
        if not (self.clock and self.clock.local):
            return Readings(series, time, values)
        local = on_local_clock(part).read(self.clock.names)
        return Readings(series, time, values, self.clock.offsets(local, time))

    def stamp(self, time: float, offset: float | None = None) -> str:
        return self.clock.stamp(time, self.step, offset) if self.clock else f"row {time:.0f}"

    def stamp_of(self, readings: Readings, row: int) -> str:
        return self.stamp(
            readings.time[row], None if readings.offset is None else readings.offset[row]
        )

    def note(self) -> str:
        if self.clock is None:
            return "Time: the rows are taken in the table's order. Name another with --time."
        said = (
            f"Time: {listed(self.clock.names)}, with a step of {self.clock.spell_step(self.step)}"
        )
        if self.series:
            said += f", in {len(self.series.keys):,} series by {listed(self.series.columns)}"
        names = [season.period.name for course in self.followed for season in course.seasons]
        if names := [*dict.fromkeys(map(cycle_of, names))]:
            said += f", repeating every {listed(names)}"
        if 0 < len(self.followed) < len(self.courses):
            said += (
                f". Its neighbours predict {listed([course.measure for course in self.followed])}"
            )
        elif not self.followed:
            said += ". Neighbours predict no measure, so only shifts and stuck values are sought"
        if totals := [course.measure for course in self.courses if course.total]:
            said += (
                f". {listed(totals)} {'are running totals' if totals[1:] else 'is a running total'}"
            )
        return f"{said}. --time, --series and --no-time overrule this. {self.gaps}".rstrip()


def scrambled(hashes: Array, values: Floats) -> Array:
    """The hashes, with these values mixed in."""
    hashes = (hashes ^ np.nan_to_num(values + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(hashes ^ hashes >> np.uint64(32))


def time_of_day(column: pl.Series) -> Floats:
    """In days, from hours, durations, times or text such as 9:30 pm. NaN for anything else."""
    if column.dtype.is_numeric():
        return _numbers(column) / 24
    if column.dtype == pl.Duration:
        return _numbers(column.dt.total_microseconds()) / 864e8
    pattern = r"(?i)^\s*(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?\s*$"
    *parts, half = as_labels(column).str.extract_groups(pattern).struct.unnest()
    hours, minutes, seconds = (_numbers(each.cast(pl.Float64)) for each in parts)
    afternoon = (half.str.to_lowercase() == "pm").fill_null(False).to_numpy()
    hours = np.where(half.is_null().to_numpy(), hours, hours % 12 + 12 * afternoon)
    return np.asarray(hours / 24 + minutes / 1440 + np.nan_to_num(seconds) / 86_400)


def _numbers(column: pl.Series) -> Floats:
    """A part of a date, which may be a month's name or a quarter such as Q2."""
    if not column.dtype.is_numeric():
        words = as_labels(column).str.to_lowercase().str.strip_prefix("q")
        column = words.str.slice(0, 3).replace(_MONTHS, [str(at + 1) for at in range(12)])
        column = column.zip_with(words.str.contains("^[a-z]").fill_null(False), words)
    return column.cast(pl.Float64, strict=False).fill_null(np.nan).to_numpy()
