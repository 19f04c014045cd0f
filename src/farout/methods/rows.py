"""What the methods that fit a model to a sample of whole rows have in common."""

import numpy as np

from farout.arrays import Floats
from farout.engine.data import Data
from farout.methods.protocol import TooFewRowsError
from farout.text import counted


def usable_sample(data: Data, most: int, least: int, method: str) -> Floats:
    """Up to `most` rows that hold a value; fewer than `least` are refused."""
    sample = data.sample(most).matrix
    if (missing := np.isnan(sample)).any():
        sample = sample[~missing.all(axis=1)]
    if len(sample) < least:
        raise TooFewRowsError(
            f"{method} needs at least {least:,} rows with values, and {data.layout.table} has"
            f' {counted(len(sample), "row")}. Add rows, or try the "mad" method.'
        )
    return sample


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
