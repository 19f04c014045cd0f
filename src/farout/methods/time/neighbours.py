"""What the readings around each one expect of it, and how far off that usually is."""

from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.time.sequences import LEAP_STEPS, Sequences, quantiles_of_lines, smallest_step

# The usual step is this quantile of the steps among so many rows.
STEP_SHARE, STEP_ROWS = 0.8, 61
# In a series that mostly stands still, it is at least this share of the steps that it does take.
MOVING_SHARE = 0.7
# Readings this many usual steps from the median of so many rows are no guide to their neighbours.
ASTRAY_STEPS, ASTRAY_ROWS = 2.5, 7
# The width grows by this share of the difference between the two neighbours, and by this factor
# where there is only one.
SLOPE_SHARE, ONE_SIDED = 0.3, 1.6
# The width also grows where the steps among so many rows are large.
NEARBY_ROWS = 10


class Expectation(NamedTuple):
    centre: Floats
    width: Floats
    step: Floats
    """The usual size of a step from the nearest reading."""
    error: Floats
    """How far the centre is likely to be from the true value, which in a smooth series is much
    less than a step."""


def from_both_sides(rows: Sequences, values: Floats) -> Expectation:
    """By interpolation between the nearest readings that are not themselves astray. At the end of
    a series, the slope of the last readings carries on."""
    steps = np.abs(rows.changes(values))
    least = MOVING_SHARE * rows.overall(np.where(steps > 0, steps, np.nan))
    # In a short series the two steps of a spike would set the upper quantile.
    rough = np.fmax(rows.spread(steps, STEP_ROWS, STEP_SHARE - 0.1), least)
    sound = np.abs(values - rows.rolling(values, ASTRAY_ROWS)) <= ASTRAY_STEPS * rough
    changes = rows.changes(np.where(sound, values, np.nan))
    step = np.fmax(rows.spread(np.abs(changes), STEP_ROWS, STEP_SHARE), least)
    step = np.where(np.isnan(values), np.fmax(step, rows.overall(step)), step)

    before, after = rows.neighbours(sound)
    earlier, later = _at(values, before), _at(values, after)
    back, ahead = rows.time - _at(rows.time, before), _at(rows.time, after) - rows.time
    ends, nearest = (before < 0) | (after < 0), np.maximum(before, after)
    with np.errstate(invalid="ignore"):
        rise = np.nan_to_num(later - earlier)
        centre = earlier + rise * np.nan_to_num(back / (back + ahead), nan=0.5)
    # A reading at the edge of a leap is as likely on either side of it.
    edge = np.flatnonzero(np.abs(rise) > LEAP_STEPS * step)
    edge = edge[~np.isnan(values[edge])]
    centre[edge] = np.median([earlier[edge], values[edge], later[edge]], axis=0)
    slope, bend = _slopes(rows, changes, nearest[ends])
    slope *= (after < 0)[ends]
    gone = (rows.time - _at(rows.time, nearest))[ends] / rows.step
    centre[ends] = _at(values, nearest)[ends] + slope * np.clip(gone, -ASTRAY_ROWS, ASTRAY_ROWS)

    gap = _gap_factor(np.fmin(back, ahead), rows.step)
    reach = gap * np.where(ends, ONE_SIDED, 1)
    usual = np.fmax(step, _nearby_steps(rows, np.abs(changes)))
    usual[ends] = np.fmax(usual[ends], _curves(rows, values, np.flatnonzero(ends)))
    width = np.hypot(usual * reach, SLOPE_SHARE * rise)
    error = np.hypot(rows.smoothed(np.abs(rows.changes(changes)), STEP_ROWS // 3) * reach, rise / 8)
    error[ends] = np.hypot(bend * reach[ends], SLOPE_SHARE * slope)
    error = np.clip(error, smallest_step(steps) / 2, width)
    return Expectation(centre, width, step * np.nan_to_num(gap, nan=1), error)


def _curves(rows: Sequences, values: Floats, ends: Ints) -> Floats:
    """The step next to each end's own, if that goes the same way and is the smaller. The series may
    then be curving away, and has no further reading to show that it comes back."""
    first, last = (each[ends] for each in rows.span)
    inward = np.where(ends - first < last - ends, 1, -1)
    own, beside = np.diff(values[np.clip(ends + np.outer(range(3), inward), first, last)], axis=0)
    return np.where(np.sign(beside) * own > np.abs(beside), np.abs(beside), 0)


def _slopes(rows: Sequences, changes: Floats, ends: Ints) -> tuple[Floats, Floats]:
    """Near each of these rows: the median change, if most changes go its way, and how far the
    changes usually are from that."""
    near = ends[:, None] + np.arange(-ASTRAY_ROWS, ASTRAY_ROWS + 1)
    inside = (rows.span[0][ends, None] <= near) & (near <= rows.span[1][ends, None])
    windows = np.where(inside, changes.take(near, mode="clip"), np.nan)
    lower, slope, upper = np.nan_to_num(quantiles_of_lines(windows, [0.15, 0.5, 0.85])).T
    slope *= lower * upper > 0
    seen = np.count_nonzero(~np.isnan(windows), axis=1) > ASTRAY_ROWS // 2
    return slope, np.where(seen, np.maximum(upper - slope, slope - lower), np.inf)


def from_the_past(rows: Sequences, values: Floats, interval: float) -> Expectation:
    """From the last STEP_ROWS readings alone. The nearest of the last two and their recent median
    speaks, so that the reading after a spike or a burst is not blamed, and a jump is reported once.
    """
    changes = rows.shifted(rows.changes(values), 1)
    steps, recent = np.abs(changes), STEP_ROWS - 2
    least = MOVING_SHARE * rows.rolling(np.where(steps > 0, steps, np.nan), recent, centred=False)
    step = np.fmax(rows.rolling(steps, recent, STEP_SHARE, centred=False), least)
    drift = np.nan_to_num(rows.rolling(changes, recent, centred=False))
    last, former = (rows.shifted(values, lag) + lag * drift for lag in (1, 2))
    settled = rows.shifted(rows.rolling(values, ASTRAY_ROWS, centred=False), 1)
    centre = last
    for other in (former, settled + (ASTRAY_ROWS + 1) / 2 * drift):
        nearer = np.isnan(centre) | (np.abs(values - other) < np.abs(values - centre))
        centre = np.where(nearer, other, centre)
    # A few steps say little of the usual one.
    seen = np.minimum(np.arange(len(rows)) - rows.span[0], STEP_ROWS)
    caution = np.where(seen < 4, np.nan, 1 + 8 / np.maximum(seen, 1))
    width = step * caution * _gap_factor(rows.changes(rows.time), interval)
    return Expectation(centre, width, step, width)


def _nearby_steps(rows: Sequences, steps: Floats) -> Floats:
    """The root mean square of the steps around each row but its own two: large in a storm."""
    squares = np.nan_to_num(steps) ** 2
    total = rows.smoothed(squares, NEARBY_ROWS) * NEARBY_ROWS
    others = total - squares - np.nan_to_num(rows.shifted(squares, -1))
    return np.asarray(np.sqrt(np.maximum(others, 0) / (NEARBY_ROWS - 2)))


def _gap_factor(gap: Floats, interval: float) -> Floats:
    """A series wanders with the root of the time that passes."""
    return np.sqrt(np.maximum(gap / interval, 1))


def _at(values: Floats, rows: Ints) -> Floats:
    return np.where(rows >= 0, values[rows], np.nan)
