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


def tail_reach(residuals: Floats, alpha: float) -> float:
    """How many standard deviations hold all but alpha of a tail that is heavier than normal.

    Such a tail thins out steadily, which a crowd of outliers does not. 0 if there is none.
    """
    reach, normal = 0.0, len(residuals) * NORMAL_SHOULDER
    for side in (residuals, -residuals):
        inner, shoulder, outer = np.histogram(side, BANDS)[0]
        if shoulder > normal + 3 * math.sqrt(normal) + 2 and inner > shoulder > outer:
            decay = min(max(shoulder / inner, outer / shoulder), SLOWEST_DECAY)
            bands = math.log(alpha * len(side) * (1 - decay) / shoulder) / math.log(decay)
            reach = max(reach, BANDS[1] + bands * (BANDS[2] - BANDS[1]))
    return reach
