"""A table's clock: how its columns give each row a time, and how a time is spelt."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.methods.time.seasons import DAYS_A_YEAR
from farout.methods.time.sequences import Sequences
from farout.tables.batch import as_labels, encoded
from farout.tables.layout import Column
from farout.text import counted, number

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
# A record that skips more of its steps than this does so by custom, as at weekends.
RARE_GAPS = 0.02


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


def gaps_in(clock: Clock, rows: Sequences, whole: bool) -> str:
    """A sentence on the stamps that a regular record lacks. `whole` says whether these
    are all of the table's rows."""
    lacking = np.rint(np.nan_to_num(rows.changes(rows.time)) / rows.step) - 1
    count = int(np.count_nonzero(lacking > 0))
    if not 0 < count <= 1 + RARE_GAPS * len(rows) or not rows.is_regular:
        return ""
    at = int(lacking.argmax())
    offsets = [None] * 2 if rows.offset is None else rows.offset[at - 1 : at + 1].tolist()
    start, end = map(clock.stamp, rows.time[at - 1 : at + 1], [rows.step] * 2, offsets)
    return (
        f"The record has {'' if whole else 'at least '}{counted(count, 'gap')}, where"
        f" {counted(int(lacking.clip(0).sum()), 'reading is', 'readings are')} missing;"
        f" {'the longest' if count > 1 else 'it'} is from {start} to {end}."
    )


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
