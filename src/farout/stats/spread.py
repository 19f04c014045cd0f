"""Robust measures of spread."""

import numpy as np

from farout.arrays import Floats

# The MAD of normal values, and the distance between their outer deciles, as standard deviations:
# multiply by the first, divide by the second.
MAD_TO_SIGMA = 1.4826
DECILES_TO_SIGMA = 2.563


def median_distance(values: Floats, centre: float) -> float:
    """The lower median of the values' distances from a centre.

    Given only the values that differ from the median, it is a MAD that ties cannot bring to 0.
    """
    middle = (len(values) - 1) // 2
    return float(np.partition(np.abs(values - centre), middle)[middle])


def tie_variances(points: Floats) -> Floats:
    """A variance to add to each robustly scaled column, so that ties cannot shrink a fit to 0.

    It is the square of the share of rows that repeat the commonest value: about the rounding error
    of a rounded column, and nearly the whole spread of one that is mostly one value.
    """
    ordered = np.sort(points.T, axis=1)
    begins = np.ones(ordered.shape, np.bool_)
    begins[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    steps = np.arange(len(points))
    repeats = (steps - np.maximum.accumulate(begins * steps, axis=1)).max(axis=1)
    return np.asarray((repeats / (~np.isnan(ordered)).sum(axis=1).clip(min=1)) ** 2)
