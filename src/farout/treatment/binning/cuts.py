"""Where each kind of binning cuts.

Cuts are an array of columns by groups by cuts, ascending and padded with infinity. A value that
equals a cut belongs to the bin above it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from farout.arrays import Array, Floats, Ints, frozen
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.engine.summary import Summary
from farout.progress import tracked
from farout.tables.batch import Batch
from farout.treatment.binning.decimals import rounded
from farout.treatment.binning.optimal import optimal_breaks
from farout.treatment.binning.tally import tallies

# An edge this near a short decimal, in units of the last place, is that decimal: 0.3, not 3 * 0.1.
SNAP_DIGITS, SNAP_PLACES = 12, 2


def by_width(data: Data, bins: int) -> Floats:
    whole = tallies(data, np.empty((len(data.layout), data.group_count, 0)))
    low, high = np.stack([each.extremes() for each in whole], axis=1)
    half = (high / 2 - low / 2) / bins * np.arange(1, bins)
    cuts = 2 * (low / 2 + half)
    largest = np.maximum(np.abs(low), np.abs(high))
    short = rounded(cuts, largest / 10**SNAP_DIGITS)
    cuts = np.where(np.abs(short - cuts) <= SNAP_PLACES * np.spacing(largest), short, cuts)
    return _distinct(cuts, np.concatenate([low, cuts], axis=-1))


def by_count(data: Data, bins: int) -> Floats:
    """A run of equal values that straddles a cut goes whole to the side that holds most of it."""
    values = np.nan_to_num(Summary(data).at(partial(_ranks, bins)), nan=0.0)
    with np.errstate(over="ignore"):
        sides = np.concatenate([values, np.nextafter(values, np.inf)], axis=-1)
    order = np.argsort(sides, axis=-1)
    counts = np.array([t.rows for t in tallies(data, np.take_along_axis(sides, order, axis=-1))])
    below = np.take_along_axis(counts.cumsum(axis=-1), np.argsort(order, axis=-1), axis=-1)
    (before, after), size = np.split(below, 2, axis=-1), counts.sum(axis=-1, keepdims=True)
    wanted = _ranks(bins, size)
    later = (after < size) & ((before == 0) | (after - wanted < wanted - before))
    reached = np.concatenate([np.zeros_like(size), np.where(later, after, before)], axis=-1)
    return _distinct(np.where(later, sides[..., bins - 1 :], values), reached)


def _ranks(bins: int, size: Ints) -> Ints:
    """The position of the first value in each bin but the first."""
    return -(-size * np.arange(1, bins) // bins)


def _distinct(cuts: Floats, marks: Array) -> Floats:
    """The cuts whose mark is beyond the one before. `marks` starts with the lowest value's."""
    return np.sort(np.where(marks[..., 1:] > marks[..., :-1], cuts, np.inf), axis=-1)


def ward_breaks(values: Floats, weights: Floats, bins: int) -> Ints:
    """Merge the two neighbours that add least to the sum of squares, until `bins` are left."""
    from farout.kernels.ward import merge_heights

    heights = merge_heights(frozen(values), frozen(weights))
    return np.sort(np.argpartition(heights, -(bins - 1))[-(bins - 1) :]) + 1


CLUSTERINGS = {"hierarchical": ward_breaks, "optimal": optimal_breaks}


def by_clustering(
    breaks: Callable[[Floats, Floats, int], Ints], batch: Batch, group_count: int, bins: int
) -> Floats:
    groups = Groups(batch.groups, group_count)
    cuts = np.full((len(batch.layout), group_count, bins - 1), np.inf)
    for column in tracked(range(len(cuts)), "Binning", len(cuts)):
        for members, stack, sizes in groups.sorted(batch.column(column)):
            for group, ordered, size in zip(members, stack, sizes, strict=True):
                values, weights = _runs(ordered[:size])
                found = values[breaks(values, weights, bins)] if len(values) > bins else values[1:]
                cuts[column, group, : len(found)] = found
    return cuts


def _runs(ordered: Floats) -> tuple[Floats, Floats]:
    """The distinct values, and how often each occurs."""
    changes = ordered[1:] != ordered[:-1]
    if changes.all():
        return ordered, np.ones(len(ordered))
    ends = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(ordered)]])
    return ordered[ends[:-1]], np.diff(ends).astype(np.float64)
