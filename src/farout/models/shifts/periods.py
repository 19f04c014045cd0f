"""A table's dates, cut into the periods by which its batches come: days, weeks and so on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.table import Table
from farout.methods.time.clock import Clock
from farout.methods.time.clocks import Sample, clocks_in
from farout.tables.layout import Layout

Every: TypeAlias = Literal["hour", "day", "week", "month", "quarter", "year"]
PERIODS: tuple[Every, ...] = get_args(Every)
DAYS = dict(zip(PERIODS, (1 / 24, 1, 7, 30.436875, 91.310625, 365.2425), strict=True))
MONTHS = {"month": 1, "quarter": 3, "year": 12}
CYCLES = {"hour": 24, "day": 7, "month": 12, "quarter": 4}
# Day 0 was a Thursday, and a week starts on Monday.
FIRST_MONDAY = -3
# Dates further than this many days from 1970 are codes or slips.
FURTHEST = 500_000
# An hour with under this share of an average hour's rows is one at which a day can end.
QUIET = 0.02
# In days: more than a stamp's rounding, and less than a second.
ROUNDING = 1e-7


@dataclass(frozen=True)
class Calendar:
    clock: Clock
    every: Every
    hour: int = 0
    """The hour at which a day starts, from -12 to 11. Stamps in UTC seldom start theirs at 0."""

    @classmethod
    def of(cls, clock: Clock, frame: pl.DataFrame, every: Every | None = None) -> "Calendar":
        """With days as its periods, unless the dates in these rows are further apart."""
        days = days_of(clock, frame)
        days = days[~np.isnan(days)]
        if every is None:
            step = np.median(steps) if len(steps := np.diff(np.unique(np.floor(days)))) else 1
            # A year, or a year and its month, can be no closer even if they are all the same.
            if clock.unit == "years":
                step = DAYS["year"]
            elif len(clock.columns) == 2 and clock.columns[0].role != "date":
                step = max(step, DAYS["month"] * clock.months or DAYS["week"])
            every = next(each for each in reversed(PERIODS) if DAYS[each] * 0.85 <= step)
        return cls(clock, every, _start_of_day(days, clock.utc) if every == "day" else 0)

    @property
    def cycle(self) -> int:
        """The periods after which a pattern repeats, as the days of a week do."""
        return CYCLES.get(self.every, 1)

    def periods(self, frame: pl.DataFrame) -> Floats:
        """The number of each row's period; NaN if it has no date."""
        return self.holding(days_of(self.clock, frame))

    def holding(self, days: Floats) -> Floats:
        days = days - self.hour / 24 + ROUNDING
        if self.every not in MONTHS:
            return np.floor((days - FIRST_MONDAY * (self.every == "week")) / DAYS[self.every])
        dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
        months = dates.astype("datetime64[M]").astype(np.int64)
        return np.where(np.isnan(days), np.nan, months // MONTHS[self.every])

    def start(self, period: int) -> np.datetime64:
        if self.every in MONTHS:
            return np.datetime64(period * MONTHS[self.every], "M") + np.timedelta64(0, "m")
        days = period * DAYS[self.every] + FIRST_MONDAY * (self.every == "week")
        return np.datetime64(round(days * 1440) + 60 * self.hour, "m")

    def name(self, period: int) -> str:
        """As in "2026-03-09" or "the week of 2026-03-09"."""
        stamp = str(self.start(period) - np.timedelta64(self.hour, "h")).replace("T", " ")
        if self.every == "quarter":
            return f"{stamp[:4]} Q{period % 4 + 1}"
        stamp = stamp[: {"hour": 16, "month": 7, "year": 4}.get(self.every, 10)]
        return f"the week of {stamp}" if self.every == "week" else stamp


def dated_clocks(table: Table, roles: Layout) -> Iterator[Clock]:
    """The table's clocks that give dates, rather than counts or times of day."""
    return filter(gives_dates, clocks_in(Sample.first(table, roles)))


def gives_dates(clock: Clock) -> bool:
    return clock.day is not None and (clock.unit != "days" or clock.columns[0].role == "date")


def days_of(clock: Clock, frame: pl.DataFrame) -> Floats:
    """Days since 1970; NaN for a row without a date."""
    days = clock.times(frame) / (clock.day or 1)
    if clock.unit == "years":  # Two days on, so that a whole number falls inside its year.
        days = days - 1970 / (clock.day or 1) + 2
    return np.where(np.abs(days) < FURTHEST, days, np.nan)


def _start_of_day(days: Floats, zoned: bool) -> int:
    """Midnight, unless rows come on both sides of it and there is a lull at another hour."""
    hours = np.floor((days + ROUNDING) % 1 * 24).astype(np.int64)
    counts = np.bincount(hours, minlength=24)
    quiet = counts <= QUIET * counts.mean()
    if quiet[0] or quiet[-1]:
        return 0
    start = 0
    if quiet.any():
        start = int(np.argmin(counts + np.roll(counts, 1)))
    elif zoned:  # The last batch ended where a local day does.
        start = int(hours[np.argmax(days)]) + 1
    return (start + 12) % 24 - 12
