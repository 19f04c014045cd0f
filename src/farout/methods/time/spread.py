"""What a departure is measured against beyond its own neighbourhood: the whole record, the same
hour of other days, and the same season of other years."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Bools, Floats
from farout.engine.groups import Groups
from farout.methods.time.runs import Run, stretches
from farout.methods.time.seasons import DAYS_A_YEAR, Period
from farout.methods.time.sequences import quantiles_of
from farout.methods.time.tracks import Track

# Steps have a heavy tail as far as their 99th percentile passes this multiple of their 90th.
# That of normal steps is 1.6.
LIGHT_TAIL = 2.0
# A departure matters from this multiple of that excess, and this share of the interquartile range.
TAIL_WEIGHT, RANGE_WEIGHT = 1.1, 0.04
# It is also this many units of the last digit. Each weight is for a tenfold record beyond 100 rows.
LAST_DIGITS = 3.0
# An hour or a weekday has a spread of its own if it was seen this often, and is this much wider.
FEWEST_TURNS, WIDER = 12, 1.5
# A season is known from this many other years, and so many readings in them.
OTHER_YEARS, SEASON_READINGS = 2, 30


def least_departure(track: Track, calm: Bools) -> Floats:
    """What a measure does now and then as a matter of course, in a storm or a busy hour. The
    longer the record, the further its tail has had the chance to reach."""
    rows, level = track.rows, np.where(calm, track.level, np.nan)
    decades = np.log10(np.maximum(rows.span[1] - rows.span[0] + 1, 100) / 100)
    if not decades.any():
        return np.zeros(len(rows))
    steps = np.where(rows.changes(rows.time) < 1.5 * rows.step, rows.changes(level), np.nan)
    large, rare = rows.quantiles(np.abs(steps), [0.9, 0.99])
    lower, upper = rows.quantiles(level, [0.25, 0.75])
    tail = np.maximum(rare - LIGHT_TAIL * large, 0)
    least = TAIL_WEIGHT * decades**3 * tail + RANGE_WEIGHT * decades * (upper - lower)
    moves = np.abs(np.diff(track.values)) / (track.values[1:] if track.course.logged else 1)
    finest = np.min(moves[moves > 0], initial=np.inf)
    digits = LAST_DIGITS * decades * (finest if finest < np.inf else 0)
    return np.asarray(np.fmax(least, digits))


def by_phase(track: Track, sizes: Floats, day: float | None) -> Floats:
    """How many times as wide as usual the departures are at each row's hour, or weekday."""
    rows, factor = track.rows, np.ones(len(sizes))
    for name, days, phases in (("day", 1, 24), ("week", 7, 7)) if day else ():
        length = days * (day or 1)
        if rows.step < length / 3 and np.ptp(rows.time) > FEWEST_TURNS * length:
            cells = Period(name, length, phases, 0).cells(rows, shared=True)
            own = quantiles_of(cells, sizes, [0.75])[:, 0]
            if (usual := np.nanmedian(np.append(own, 0))) > 0:
                wider = np.nan_to_num(cells.each(own) / max(usual, 0.3))
                factor = np.maximum(factor, np.where(wider > WIDER, wider, 1))
    return factor


def out_of_season(track: Track, day: float | None) -> Iterator[Run]:
    """Values that are ordinary in another season, but far from all that other years had in this
    one."""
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
    bar = np.maximum(high - low, (most - least) / 10)
    odd = (seen >= SEASON_READINGS) & (beyond > bar) & (least <= values) & (values <= most)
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
        yield Run(track.at[own], "spike", reason, beyond[own] / bar[own], expected=middle)


def _in_other_years(highest: Floats) -> Floats:
    """From each half-month's highest value, the highest in or beside it in any other year."""
    beside = np.pad(highest, ((0, 0), (1, 1)), constant_values=-np.inf)
    near = np.maximum(highest, np.maximum(beside[:, :-2], beside[:, 2:]))
    years = near.reshape(len(near), -1, 24)
    second, first = np.sort(years, axis=1)[:, -2:].swapaxes(0, 1)[:, :, None]
    return np.asarray(np.where(years == first, second, first))
