"""How each measure moves in time: its scale, its seasons, and whether its neighbours predict it."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from farout.arrays import Floats
from farout.methods.time.seasons import FEWEST_CYCLES, Period, Season, periods
from farout.methods.time.sequences import Sequences
from farout.methods.time.totals import is_total, resets

# Neighbours and seasons must lower the mean log error by this much to give a measure context, and
# by the second over the root of its rows, which chance could.
LEAST_GAIN, CHANCE_GAIN = 0.1, 1.5
# A season must lower it by this much, and each of its effects the sum of the logs by the second.
SEASON_GAIN, EFFECT_GAIN = 0.004, 1.5
FEWEST_READINGS = 12
# A value this many usual errors from its series' median is far off.
FAR_ERRORS = 6.0
# A measure trends if it correlates this well with time.
TREND_CORRELATION = 0.9
_LEAST = 1e-300


@dataclass(frozen=True, eq=False)
class Course:
    measure: str
    codes: Floats
    """The values that stand for missing."""
    logged: bool = False
    """Whether its seasons multiply it, so that it is followed by its logarithm."""
    seasons: tuple[Season, ...] = ()
    predictable: bool = True
    trends: bool = False
    """Whether it keeps rising, or falling."""
    total: bool = False
    """Whether it is a running total."""
    resets: bool = False
    """Whether that total starts again now and then."""
    wanders: bool = False
    """In a model, whether it kept to no level in the fitted rows."""

    def readings(self, values: Floats) -> Floats:
        """The values with NaN for those that are no reading."""
        return np.where(np.isin(values, self.codes) | ~(np.abs(values) < 1e150), np.nan, values)

    def scaled(self, values: Floats) -> Floats:
        return np.log(np.maximum(values, _LEAST)) if self.logged else values

    def unscaled(self, values: Floats) -> Floats:
        return np.exp(values) if self.logged else values

    def season(self, rows: Sequences) -> Floats:
        return sum((each.of(rows) for each in self.seasons), np.zeros(len(rows)))

    def refitted(self, rows: Sequences, values: Floats) -> "Course":
        """With the same periods, and the profiles that these readings show."""
        seasons, left = [], self.scaled(values)
        for each in self.seasons:
            seasons.append(Season.fit(each.period, len(each.effects) == 1, rows, left))
            left = left - seasons[-1].of(rows)
        return replace(self, seasons=tuple(seasons))


def fit_course(course: Course, rows: Sequences, values: Floats, day: float | None) -> Course | None:
    """The scale and seasons with which neighbours predict best; None if there is no series."""
    known = ~np.isnan(values := course.readings(values))
    rows, values = rows.take(known), values[known]
    errors = np.abs(_errors(rows, values))
    if np.count_nonzero(~np.isnan(errors)) < FEWEST_READINGS or not (errors > 0).any():
        return None
    if is_total(course.measure, rows, values):
        return replace(course, trends=True, total=True, resets=bool(resets(rows, values).any()))
    # Errors much smaller than the series' usual one are all as good, and ties cannot count as gain.
    slack = rows.overall(errors) / 2 + 0.3 * rows.overall(np.where(errors > 0, errors, np.nan))
    tried = list(periods(rows, values, day))
    loss, best = _with_seasons(course, tried, rows, values, slack)
    if best.seasons and values.min() > 0:  # The same cycles may multiply rather than add.
        found = list(dict.fromkeys(each.period for each in best.seasons))
        less, logged = _with_seasons(replace(course, logged=True), found, rows, values, slack)
        best = logged if less < loss and logged.seasons else best
    left = _errors(rows, best.unscaled(best.scaled(values) - best.season(rows)))
    slack[np.isnan(errors)] = np.nan
    off, elapsed = values - rows.overall(values), rows.time - rows.overall(rows.time)
    gain = _mean_log(off, slack) - _mean_log(left, slack)
    # A season has already shown that it gains.
    predictable = gain > (0 if best.seasons else LEAST_GAIN) + CHANCE_GAIN / len(rows) ** 0.5
    off = np.clip(off, -1e100, 1e100)
    trends = abs(off @ elapsed) > TREND_CORRELATION * np.linalg.norm(off) * np.linalg.norm(elapsed)
    return replace(
        best, predictable=bool(predictable) or _strays(rows, off, errors), trends=bool(trends)
    )


def _strays(rows: Sequences, off: Floats, errors: Floats) -> bool:
    """Whether its far-off values come in runs, as when mere noise shifts for a while."""
    usual = rows.overall(errors)
    far = np.sign(off) * ((np.abs(off) > FAR_ERRORS * usual) & (usual > 0))
    inside = (far != 0) & (rows.shifted(far, 1) == far) & (rows.shifted(far, -1) == far)
    return bool(2 * np.count_nonzero(inside) > np.count_nonzero(far))


def _with_seasons(
    course: Course, tried: list[Period], rows: Sequences, values: Floats, slack: Floats
) -> tuple[float, Course]:
    left, slope = course.scaled(values), values if course.logged else 1.0
    loss, count = _roughness(rows, left, slope, slack), int(rows.begins.sum())
    trend = cache(partial(rows.rolling, left))  # Most periods share one.
    for period in tried:
        for shared in (True, False) if count > 1 else (True,):
            cycles = len(rows) / period.phases / (1 if shared else count)
            # In a single cycle, one event that all series share would pass for a season.
            if cycles >= FEWEST_CYCLES and np.ptp(rows.time) + rows.step >= 2 * period.length:
                season = Season.fit(period, shared, rows, left, trend(period.smooth_over))
                if not season.effects.any():
                    continue
                rest = left - season.of(rows)
                less = _roughness(rows, rest, slope, slack)
                cost = SEASON_GAIN + EFFECT_GAIN * np.count_nonzero(season.effects) / len(rows)
                if less + cost < loss:
                    loss, left, trend = less, rest, cache(partial(rows.rolling, rest))
                    course = replace(course, seasons=(*course.seasons, season))
    return loss, course


def _roughness(rows: Sequences, values: Floats, slope: Floats | float, slack: Floats) -> float:
    """A smooth cycle shows in the steps, and a holiday in the errors of interpolation."""
    return (
        sum(
            _mean_log(each * slope, slack) for each in (rows.changes(values), _errors(rows, values))
        )
        / 2
    )


def _errors(rows: Sequences, values: Floats) -> Floats:
    changes = rows.changes(values)
    return (changes - np.append(changes[1:], np.nan)) / 2 if len(changes) else changes


def _mean_log(errors: Floats, slack: Floats) -> float:
    logs = np.log(np.abs(errors + 1j * slack))  # As hypot, which is several times slower.
    return float(logs[np.isfinite(logs)].mean())
