"""What falls in each bin. Every figure is the same to the last bit however the table is split."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from farout.arrays import Array, Floats, Ints
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.engine.passes import column_pass
from farout.engine.summary import Summary
from farout.tables.batch import Batch

# A value's place in its bin is summed as two whole numbers of this many bits. Whole numbers add
# up alike in any order, and these leave room for eight billion rows in a bin.
LIMB_BITS = 30


class Tally(NamedTuple):
    """Of one column, as groups by bins. An empty bin runs from infinity to minus infinity."""

    rows: Ints
    minimum: Floats
    maximum: Floats

    def extremes(self) -> Floats:
        """The minimum and the maximum, NaN for an empty bin."""
        return np.where(self.rows > 0, [self.minimum, self.maximum], np.nan)


def slots(cuts: Floats, values: Floats, groups: Ints | None) -> Ints:
    """Each value's group * bins + bin, from the cuts as groups by cuts."""
    if groups is None:
        return np.searchsorted(cuts[0], values, side="right")
    count = cuts.shape[1]
    # A binary search of every row in its own group's cuts, all in step.
    found, flat, origin = np.zeros(len(values), np.int64), cuts.ravel(), groups * count - 1
    for bit in reversed(range(count.bit_length())):
        trial = np.minimum(found + (1 << bit), count)
        found = np.where(flat[origin + trial] <= values, trial, found)
    return groups * (count + 1) + found


def _binned(cuts: Floats, values: Floats, groups: Groups) -> tuple[Floats, Groups]:
    """The finite values, with a group for each bin of each group."""
    if not (finite := np.isfinite(values)).all():
        values, groups = values[finite], groups.take(finite)
    return values, Groups(slots(cuts, values, groups.codes), len(cuts) * (cuts.shape[1] + 1))


def tallies(data: Data, cuts: Floats) -> list[Tally]:
    return column_pass(data, partial(_tally, cuts), _merged, "Binning")


def _tally(cuts: Floats, column: int, values: Floats, groups: Groups) -> Tally:
    values, bins = _binned(cuts[column], values, groups)
    return Tally(
        bins.sizes(len(values)).reshape(groups.total, -1),
        bins.reduce(np.minimum, values, np.inf).reshape(groups.total, -1),
        bins.reduce(np.maximum, values, -np.inf).reshape(groups.total, -1),
    )


def _merged(pieces: Sequence[Tally]) -> Tally:
    rows, minima, maxima = zip(*pieces, strict=True)
    return Tally(np.sum(rows, axis=0), np.min(minima, axis=0), np.max(maxima, axis=0))


def means(data: Data, cuts: Floats, counted: Sequence[Tally]) -> Floats:
    """Columns by groups by bins; NaN for an empty bin."""
    rows = np.array([each.rows for each in counted])
    low, high = np.stack([each.extremes() for each in counted], axis=1)
    powers = np.frexp(high / 2 - low / 2)[1] - LIMB_BITS
    limbs = np.array(column_pass(data, partial(_limbs, cuts, low, powers), _added, "Averaging"))
    total = (limbs[:, 0] + np.ldexp(limbs[:, 1], -LIMB_BITS)).reshape(rows.shape)
    mean: Floats = np.clip(2 * (low / 2 + np.ldexp(total / np.maximum(rows, 1), powers)), low, high)
    return mean


def _limbs(
    cuts: Floats, low: Floats, powers: Array, column: int, values: Floats, groups: Groups
) -> Ints:
    values, bins = _binned(cuts[column], values, groups)
    halves = values / 2 - bins.each(low[column].ravel()) / 2
    places = np.ldexp(halves, -bins.each(powers[column].ravel()))
    whole = np.floor(places)
    rest = np.rint((places - whole) * 2.0**LIMB_BITS)
    return np.array([bins.sum(whole), bins.sum(rest)], np.int64)


def _added(pieces: Sequence[Ints]) -> Ints:
    total: Ints = np.sum(pieces, axis=0)
    return total


def medians(data: Data, cuts: Floats, counted: Sequence[Tally]) -> Floats:
    """Columns by groups by bins; NaN for an empty bin."""
    found = np.full((len(counted), *counted[0].rows.shape), np.nan)
    if not data.held:
        for column, own in enumerate(found):
            binned = data.select([column]).derive(partial(_grouped_by_bin, cuts[column]))
            own[:] = Summary(replace(binned, groups=[None] * own.size)).median.reshape(own.shape)
        return found
    batch = data.draw(data.rows)
    groups = Groups(batch.groups, data.group_count)
    for column, (rows, _, _) in enumerate(counted):
        for members, stack, _ in groups.sorted(batch.column(column)):
            sizes = rows[members]
            first = sizes.cumsum(axis=1) - sizes
            lower, upper = (
                np.take_along_axis(stack, np.clip(first + at, 0, stack.shape[1] - 1), axis=1)
                for at in ((sizes - 1) // 2, sizes // 2)
            )
            found[column, members] = np.where(sizes > 0, lower / 2 + upper / 2, np.nan)
    return found


def _grouped_by_bin(cuts: Floats, batch: Batch) -> Batch:
    return replace(batch, groups=slots(cuts, batch.column(0), batch.groups))
