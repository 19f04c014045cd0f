"""Robust measures of spread."""

import numpy as np

from farout.arrays import Floats, frozen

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


def sorted_columns(matrix: Floats) -> Floats:
    """Each column as a contiguous line, in order, with its missing values last."""
    columns = matrix.T.copy()
    columns.sort(axis=1)
    return frozen(columns)


def tie_variances(points: Floats) -> Floats:
    """A variance to add to each robustly scaled column, so that ties cannot shrink a fit to 0.

    It is the square of the share of rows that repeat the commonest value: about the rounding error
    of a rounded column, and nearly the whole spread of one that is mostly one value.
    """
    from farout.kernels.spreads import repeated_shares

    return repeated_shares(sorted_columns(points)) ** 2
