"""Counts, means, spreads and extremes that merge without losing precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints, frozen
from farout.engine.groups import Groups

# Squares of values beyond this would overflow, and of values within its inverse, vanish.
SAFE_TO_SQUARE = 1e140


class Moments(NamedTuple):
    """Of the finite values in each group. An empty group has a mean of 0."""

    size: Ints
    mean: Floats
    norm: Floats
    """The root of the sum of squared deviations: the sum itself could overflow."""
    minimum: Floats
    maximum: Floats


def unit_for(largest: Floats) -> Floats:
    """What to divide values of this size by before they are squared; nearly always 1."""
    extreme = (largest > SAFE_TO_SQUARE) | ((largest > 0) & (largest < 1 / SAFE_TO_SQUARE))
    return np.where(extreme, largest, 1.0)


def moments_of(values: Floats, groups: Groups) -> Moments:
    if not (finite := np.isfinite(values)).all():
        kept = np.flatnonzero(finite)
        values, groups = values[kept], groups.take(kept)
    size = groups.sizes(len(values))
    minimum = groups.reduce(np.minimum, values, np.inf)
    maximum = groups.reduce(np.maximum, values, -np.inf)
    unit = unit_for(np.where(size > 0, np.maximum(-minimum, maximum), 0.0))
    if (unit != 1).any():
        values = values / groups.each(unit)
    mean = groups.sum(values) / np.maximum(size, 1)
    deviations = values - groups.each(mean)
    if groups.codes is not None:  # Sums by group are not pairwise, so they drift at an offset.
        mean += groups.sum(deviations) / np.maximum(size, 1)
        deviations = values - groups.each(mean)
    with np.errstate(over="ignore"):
        norm = np.sqrt(groups.sum(np.square(deviations, out=deviations))) * unit
    level = minimum == maximum
    return Moments(
        size, np.where(level, minimum, mean * unit), np.where(level, 0.0, norm), minimum, maximum
    )


def compiled_moments(values: Floats, groups: Groups) -> Moments:
    """`moments_of` by a kernel, unless the values are too large or small to square."""
    from farout.kernels import moments

    out = np.zeros((groups.total, len(Moments._fields)))
    if groups.codes is None:
        moments.of_all(values, out[0])
    else:
        moments.of_groups(values, frozen(groups.codes), out)
    size, mean, squares, minimum, maximum = out.T
    if (unit_for(np.maximum(-minimum, maximum)) != 1).any():
        return moments_of(values, groups)
    level = minimum == maximum
    norm = np.where(level, 0.0, np.sqrt(squares))
    return Moments(size.astype(np.int64), np.where(level, minimum, mean), norm, minimum, maximum)


def merged_moments(pieces: Sequence[Moments]) -> Moments:
    sizes, means, norms, minima, maxima = (np.array(each) for each in zip(*pieces, strict=True))
    size = sizes.sum(axis=0)
    anchor = np.take_along_axis(means, sizes.argmax(axis=0)[None], axis=0)[0]
    mean = anchor + 2 * ((means / 2 - anchor / 2) * (sizes / np.maximum(size, 1))).sum(axis=0)
    with np.errstate(over="ignore"):
        norm = np.hypot.reduce(np.hypot(norms, (means - mean) * np.sqrt(sizes)), axis=0)
    return Moments(
        size,
        mean,
        np.minimum(norm, np.finfo(np.float64).max),
        minima.min(axis=0),
        maxima.max(axis=0),
    )
