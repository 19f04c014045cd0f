"""A value that is ordinary in another season, such as snow in July."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Floats
from farout.engine.groups import Groups
from farout.methods.time.runs import Run, stretches
from farout.methods.time.seasons import DAYS_A_YEAR
from farout.methods.time.tracks import Track

# A season is known from this many other years, and so many readings in them.
OTHER_YEARS, SEASON_READINGS = 2, 30


def out_of_season(track: Track, day: float | None) -> Iterator[Run]:
    """Values within a usual year's range, but far from all that other years had in this season."""
    rows, values = track.rows, track.values
    if not day or np.ptp(rows.time) < (OTHER_YEARS + 0.5) * DAYS_A_YEAR * day:
        return
    if rows.step > 8 * day or np.mean(values != 0) < 0.05:
        return
    # A season is a half-month and those on either side of it.
    halves = np.floor(rows.time / day / DAYS_A_YEAR * 24).astype(np.int64)
    halves -= halves.min()
    series, length = np.cumsum(rows.begins) - 1, halves.max() // 24 * 24 + 24
    if (series[-1] + 1) * length > 4 * len(values):
        return
    cells = Groups(series * length + halves, (series[-1] + 1) * length)
    extremes = []
    for sign in (-1, 1):
        highest = cells.reduce(np.maximum, sign * values, -np.inf).reshape(-1, length)
        yearly = np.median(highest.reshape(len(highest), -1, 24).max(axis=2), axis=1)
        extremes.append(
            (sign * cells.each(_in_other_years(highest).ravel()), sign * yearly[series])
        )
    # The range of this season in other years, and that of a usual year.
    (low, least), (high, most) = extremes
    counts = cells.sizes(0).reshape(-1, length // 24, 24)
    seen = 3 * cells.each((counts.sum(axis=1, keepdims=True) - counts).ravel())
    beyond = np.maximum(values - high, low - values)
    threshold = np.maximum(high - low, (most - least) / 10)
    odd = (seen >= SEASON_READINGS) & (beyond > threshold) & (least <= values) & (values <= most)
    # A series that wanders from year to year has no seasons.
    whole = np.ptp(rows.quantiles(values, [0.02, 0.98]), axis=0)
    odd &= (2.5 * (high - low) < most - least) & (most - least > 0.75 * whole)
    for start, stop in stretches(odd, rows.begins):
        own = slice(start, stop)
        reason = (
            "{column} is {value} {span}, which is ordinary in another season. At this time of"
            f" year, other years give {low[start]:.4g} to {high[start]:.4g}."
        )
        middle = (low[own] + high[own]) / 2
        yield Run(track.at[own], "spike", reason, beyond[own] / threshold[own], expected=middle)


def _in_other_years(highest: Floats) -> Floats:
    """From each half-month's highest value, the highest in or beside it in any other year."""
    beside = np.pad(highest, ((0, 0), (1, 1)), constant_values=-np.inf)
    near = np.maximum(highest, np.maximum(beside[:, :-2], beside[:, 2:]))
    years = near.reshape(len(near), -1, 24)
    second, first = np.sort(years, axis=1)[:, -2:].swapaxes(0, 1)[:, :, None]
    return np.asarray(np.where(years == first, second, first))
