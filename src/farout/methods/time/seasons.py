"""What repeats in a series: by hour, weekday, month, holiday or some number of steps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.groups import Groups
from farout.methods.time.sequences import Sequences, quantiles_of

DAYS_A_YEAR = 365.2425
# A profile needs this many values at each phase, so that one spike cannot set it.
FEWEST_CYCLES = 4
MOST_PHASES = 400
IQR_IN_SIGMAS = 1.349
# An effect of fewer standard errors than about this is dropped.
SHRINKAGE = 3.0
# Without a calendar, a period is sought among lags up to this, at this least autocorrelation.
LONGEST_LAG, LEAST_CORRELATION = 400, 0.25
_CALENDAR_DAYS = {
    "date": 12 * 31,
    "weekday of the month": 12 * 35,
    "weekday from the month's end": 12 * 35,
}
# With their phases, of which the last is for all other days.
MONTH_DAYS = {
    "day from the month's end": 4,
    "working day from the month's end": 4,
    "day of the month": 29,
    "working day of the month": 4,
}


@dataclass(frozen=True)
class Period:
    name: str
    length: float
    """In the units of the time column."""
    phases: int
    smooth_over: int
    """The rows over which the trend is taken, when the profile is learned."""

    def phase(self, time: Floats) -> Ints:
        if self.name not in (*_CALENDAR_DAYS, *MONTH_DAYS):
            return np.rint(time / self.length * self.phases + 1e-3).astype(np.int64) % self.phases
        days = np.floor(time + 0.5).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        month, day = months.astype(np.int64) % 12, (days - months).astype(np.int64)
        if self.name in MONTH_DAYS:
            week = "1111100" if self.name.startswith("working") else "1111111"
            span = (days + 1, months + 1) if self.name.endswith("end") else (months, days)
            start, stop = (each.astype(days.dtype) for each in span)
            counted = np.busday_count(start, stop, weekmask=week)
            other = ~np.is_busday(days, weekmask=week) | (counted >= self.phases)
            return np.where(other, self.phases - 1, counted)
        if self.name == "date":
            return np.asarray(month * 31 + day)
        if self.name.endswith("end"):
            day = ((months + 1) - days).astype(np.int64) - 1
        return np.asarray(month * 35 + day // 7 * 7 + days.astype(np.int64) % 7)

    def cells(self, rows: Sequences, shared: bool) -> Groups:
        """The rows by phase, and by series too unless all share one profile."""
        if (self, shared) not in rows.memo:
            series = np.zeros_like(rows.series) if shared else rows.series
            total = (series.max(initial=0) + 1) * self.phases
            rows.memo[self, shared] = Groups(series * self.phases + self.phase(rows.local), total)
        cells: Groups = rows.memo[self, shared]
        return cells


@dataclass(frozen=True, eq=False)
class Season:
    period: Period
    effects: Floats
    """By series and phase; with one row if all series share them."""

    @classmethod
    def fit(
        cls,
        period: Period,
        shared: bool,
        rows: Sequences,
        values: Floats,
        trend: Floats | None = None,
    ) -> "Season":
        off = values - (rows.rolling(values, period.smooth_over) if trend is None else trend)
        cells = period.cells(rows, shared)
        first, effect, third = np.nan_to_num(quantiles_of(cells, off, [0.25, 0.5, 0.75])).T
        size = cells.sum(1.0 - np.isnan(off))
        effect, spread = effect * (size >= FEWEST_CYCLES), (third - first) / IQR_IN_SIGMAS
        # An effect that chance could have given is shrunk to nothing (Breiman's garrote).
        chance = (SHRINKAGE * spread) ** 2 / np.maximum(size, 1)
        effect *= 1 - chance / np.maximum(effect**2, chance + 1e-300)
        return cls(period, effect.reshape(-1, period.phases))

    def of(self, rows: Sequences) -> Floats:
        phase = self.period.cells(rows, shared=True).codes
        if len(self.effects) == 1:
            return np.asarray(self.effects[0, phase])
        known = rows.series < len(self.effects)
        return np.asarray(self.effects[rows.series * known, phase] * known)


def cycle_of(period: str) -> str:
    """What a period of this name repeats with."""
    return "month" if period in MONTH_DAYS else "year" if period in _CALENDAR_DAYS else period


def holidays(day: float | None, step: float) -> list[Period]:
    """The ways in which a day recurs each year, for a daily series."""
    daily = day == 1 and abs(step - 1) < 0.1
    return [Period(name, DAYS_A_YEAR, size, 15) for name, size in _CALENDAR_DAYS.items()] * daily


def periods(rows: Sequences, values: Floats, day: float | None) -> Iterator[Period]:
    """Those worth trying, shortest first. `day` is the length of a day, if the time has one."""
    step, lengths = rows.step, []
    for name, days in (("day", 1), ("week", 7), ("year", DAYS_A_YEAR)) if day else ():
        steps = days * (day or 1) / step
        if steps > 1.9 and (name != "year" or steps < 60):
            lengths.append(steps)
            length = days * (day or 1)
            yield Period(name, length, min(round(steps), MOST_PHASES), _rows_in(rows, length) | 1)
    if yearly := holidays(day, step):
        yield from (Period(name, DAYS_A_YEAR / 12, size, 15) for name, size in MONTH_DAYS.items())
        yield from yearly
    lag = _strongest_lag(rows, values)
    if lag and all(abs(steps - lag) > 0.6 for steps in lengths):
        yield Period(f"{lag} steps", lag * step, lag, lag | 1)


def _rows_in(rows: Sequences, length: float) -> int:
    """How many rows a period usually has: a week of working days has five."""
    longest = np.argmax(rows.span[1] - rows.span[0])
    time = rows.time[longest : rows.span[1][longest] + 1]
    counts = np.searchsorted(time, time + length - rows.step / 2) - np.arange(len(time))
    return max(int(np.median(counts)), 2)


def _strongest_lag(rows: Sequences, values: Floats) -> int:
    """Where the changes from row to row correlate best with themselves, or 0."""
    longest = min(LONGEST_LAG, int(np.median(rows.span[1] - rows.span[0] + 1)) // FEWEST_CYCLES)
    changes = np.nan_to_num(rows.changes(values))
    if longest < 3 or not (size := np.quantile(np.abs(changes), 0.9)):
        return 0
    changes = np.clip(changes / size, -2, 2)
    spectrum = np.fft.rfft(changes - changes.mean(), 1 << (len(changes) + longest).bit_length())
    products = np.fft.irfft(np.abs(spectrum) ** 2)[: longest + 2]
    # A smooth series correlates with itself at every short lag, so only a peak counts.
    peaks = 2 + np.flatnonzero((products[2:-1] > products[1:-2]) & (products[2:-1] >= products[3:]))
    peaks = peaks[products[peaks] > LEAST_CORRELATION * products[0]]
    return int(peaks[products[peaks] >= 0.9 * products[peaks].max()][0]) if len(peaks) else 0
