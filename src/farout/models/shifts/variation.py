"""How much one batch differs from the next, and so how unusual a new one is.

Real days are not random samples of a table: each has its own customers and its own weather. So each
statistic of the earlier batches is taken as a series, with a level and a weekly pattern, and a new
batch is measured against that series' own errors of prediction.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.time.seasons import FEWEST_CYCLES, Period, Season
from farout.methods.time.sequences import Sequences
from farout.models.shifts.evidence import Shift
from farout.models.shifts.periods import Calendar
from farout.models.shifts.statistics import EVIDENCE, Statistics, label, parts_of
from farout.requiring import require_shape

# A statistic is unusual this many widths from what was expected. Days have heavy tails, and a
# table has dozens of statistics.
UNUSUAL = 5.0
# A width is taken from this quantile of the errors, which is 1.645 for a normal distribution.
WIDTH_QUANTILE, NORMAL_QUANTILE = 0.9, 1.645
# The width that is assumed after one batch, on each scale. It fades as more batches are seen.
FIRST_WIDTHS = {"rows": 0.5, "place": 0.6, "spread": 0.5}
FIRST_WIDTH_OF_A_SHARE = 0.13
# The level of a statistic is its median over this many batches.
LEVEL_PERIODS = 7
# A share above this is taken to be all of the rows.
NEARLY_ALL = 0.99
ONLY_RISES = ("blank", "unseen", "repeated", "flagged", "commonest", "mix")


class Departure(NamedTuple):
    size: float
    """From what was expected, on the statistic's own scale."""
    unusual: bool
    expected: float
    limit: float
    """The size beyond which it is unusual. Both are on that scale."""


@dataclass(frozen=True, eq=False)
class Variation:
    calendar: Calendar | None
    """None if the rows have no dates, and the periods merely count the batches."""
    periods: Ints
    """Ascending."""
    statistics: Mapping[str, Floats]

    def departures(
        self,
        batch: Mapping[str, float],
        period: int | None,
        periods: float = 1,
        *,
        follows: bool = False,
    ) -> dict[str, Departure]:
        """Of each statistic that is known both of this batch and of an earlier one.

        A batch of several `periods` varies less than one does, and a part of one varies more. Only
        one that `follows` the earlier batches is held to their latest level.
        """
        names = [
            name
            for name, value in batch.items()
            if not np.isnan(value) and len(_known(self.statistics.get(name, np.empty(0))))
        ]
        if not names:
            return {}
        scales = [self._scale(name) for name in names]
        series = np.array([f(self.statistics[n]) for n, f in zip(names, scales, strict=True)])
        cycle = self.calendar.cycle if self.calendar and period is not None else 1
        at = self.periods[-1] + 1 if period is None else period
        fits = predicted(np.append(self.periods, at), series, cycle, follows)
        found = {}
        for name, scaled, earlier, fit in zip(names, scales, series, fits, strict=True):
            statistic, errors = parts_of(name)[0], _known(earlier - fit[:-1])
            size = float(scaled(np.array(batch[name])) - fit[-1])
            # Until a weekday has been seen a few times, it may be like none of the others.
            alike = len(_known(earlier[self.periods % cycle == at % cycle]))
            seen = min(alike + 1, len(errors)) if follows and alike < FEWEST_CYCLES else len(errors)
            limit = UNUSUAL * _width(statistic, errors, periods, seen)
            unusual = (size if statistic in ONLY_RISES else abs(size)) > limit
            if statistic == "blank":  # It can go no further than all, however much it varies.
                usual = float(np.nanquantile(self.statistics[name], WIDTH_QUANTILE))
                unusual |= batch[name] > NEARLY_ALL > usual
            found[name] = Departure(size, bool(unusual), float(fit[-1]), limit)
        return found

    def periods_in(self, rows: int, dated: int) -> float:
        """How many periods a batch is worth, given its rows and how many their dates span."""
        usual = _known(self.statistics.get("rows", np.empty(0)))
        if not len(usual):
            return 1.0
        # An ordinary period may have half the rows of the middle one, or twice as many.
        worth = rows / float(np.median(usual))
        return min(2 * worth, dated or max(worth / 2, 1))

    def check(self) -> None:
        require_shape(self.periods, [None], np.int64)
        if self.calendar and not self.calendar.clock.columns:
            raise ValueError("the calendar has no column of dates")
        for values in self.statistics.values():
            require_shape(values, [len(self.periods)])

    def _scale(self, name: str) -> Callable[[Floats], Floats]:
        """One on which a statistic varies about as much at any level."""
        statistic, column = parts_of(name)
        if statistic == "rows":
            return np.log
        if statistic not in FIRST_WIDTHS:
            return lambda shares: np.arcsin(np.sqrt(np.clip(shares, 0, 1)))
        places, spreads = (_known(self.statistics[label(s, column)]) for s in ("place", "spread"))
        middle = np.median(places)
        unit = np.median(spreads) or abs(middle) / 100 or 1.0
        if statistic == "spread":
            return lambda spread: np.log(spread / unit + 0.01)
        unit = max(unit, np.median(np.abs(places - middle)))
        return lambda place: np.arcsinh((place - middle) / unit)


def only(statistics: Statistics) -> dict[str, float]:
    """Those of a single batch."""
    return {name: float(values[0]) for name, values in statistics.items()}


def evidence_of(shift: Shift, departures: Mapping[str, Departure]) -> dict[str, Departure]:
    """The departures that bear on a shift."""
    names = (label(statistic, shift.column) for statistic in EVIDENCE[shift.kind])
    return {name: departures[name] for name in names if name in departures}


def stands_out(shift: Shift, departures: Mapping[str, Departure]) -> bool:
    """Whether a difference from the fitted rows is more than one batch has from the next."""
    evidence = evidence_of(shift, departures).values()
    return not evidence or any(each.unusual for each in evidence)


def predicted(periods: Ints, series: Floats, cycle: int, follows: bool) -> Floats:
    """What is expected of each series in each period, of which the last has no values yet."""
    count, length = len(series), len(periods)
    values = np.column_stack([series, np.full(count, np.nan)]).ravel()
    rows = Sequences(np.repeat(np.arange(count), length), np.tile(periods, count).astype(float))
    season = Season.fit(Period("", cycle, cycle, 2 * cycle + 1), False, rows, values).of(rows)
    level = rows.overall(values - season)
    if follows:
        rolled = rows.rolling(values - season, LEVEL_PERIODS, centred=False)
        slope = np.nan_to_num(rows.overall(rows.changes(rolled) / rows.changes(rows.time)))
        steady = rows.rolling(values - season - slope * rows.time, LEVEL_PERIODS, centred=False)
        latest = rows.shifted(steady, 1) + slope * rows.time
        level = np.where(np.isnan(latest), level, latest)
    return np.asarray(level + season).reshape(count, length)


def _width(statistic: str, errors: Floats, periods: float, seen: int) -> float:
    width = np.quantile(np.abs(errors), WIDTH_QUANTILE) / NORMAL_QUANTILE
    if statistic == "unseen":  # Most batches have none, so only the largest says how many may come.
        width = max(width, 2 * errors.max() / UNUSUAL)
    first = FIRST_WIDTHS.get(statistic, FIRST_WIDTH_OF_A_SHARE) * 2 / (seen + 1)
    return float(np.hypot(width * _narrowing(errors, periods), first))


def _narrowing(errors: Floats, periods: float) -> float:
    """The spread of a mean of several periods, of which any two agree as neighbours do."""
    if periods <= 1:
        return float(max(periods, 0.01) ** -0.5)
    centred = errors - errors.mean()
    alike = np.clip(centred[1:] @ centred[:-1] / (centred @ centred or 1), 0, 1)
    return float(np.sqrt(alike + (1 - alike) / periods))


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]
