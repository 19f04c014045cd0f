"""The interval that residuals need when their tails are heavier than normal."""

import math

import numpy as np

from farout.arrays import Floats

# Bands of residuals, in standard deviations, whose counts show how fast a tail thins out.
BANDS = (1.5, 3.0, 4.5, 6.0)
# The share of normal residuals in the second band, on one side.
NORMAL_SHOULDER = 0.00135
# A tail that thins more slowly than this from band to band is taken to thin at this rate.
SLOWEST_DECAY = 0.5
# A residual this many times the one before it stands apart from the tail.
GAP = 1.5


def tail_reach(residuals: Floats, alpha: float, to_gap: bool) -> float:
    """How many standard deviations hold all but alpha of a tail that is heavier than normal.

    Such a tail thins out steadily, which a crowd of outliers does not. 0 if there is none.
    With `to_gap`, a tail of any shape is followed for as long as it is unbroken.
    """
    reach, normal = 0.0, len(residuals) * NORMAL_SHOULDER
    by_chance = normal + 3 * math.sqrt(normal) + 2
    for side in (residuals, -residuals):
        inner, shoulder, outer = np.histogram(side, BANDS)[0]
        if inner > shoulder > max(outer, by_chance):
            decay = min(max(shoulder / inner, outer / shoulder), SLOWEST_DECAY)
            bands = math.log(alpha * len(side) * (1 - decay) / shoulder) / math.log(decay)
            reach = max(reach, BANDS[1] + bands * (BANDS[2] - BANDS[1]))
        if to_gap and inner > shoulder > by_chance:
            limits = GAP * np.sort(side[side > BANDS[1]])
            apart = np.append(limits[1:] > GAP * limits[:-1], True)
            reach = max(reach, float(limits[apart.argmax()]))
    return reach
