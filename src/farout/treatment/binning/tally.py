"""What falls in each bin. Every figure is the same to the last bit however the table is split."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints, frozen
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.engine.passes import KERNEL_ROWS, column_pass, over_blocks
from farout.engine.summary import Summary
from farout.tables.batch import Batch

# A value's place in its bin is summed as two whole numbers of this many bits. Whole numbers add
# up alike in any order, and these leave room for eight billion rows in a bin.
LIMB_BITS = 30


class BinCounts(NamedTuple):
    """Of one column, as groups by bins. An empty bin runs from infinity to minus infinity."""

    rows: Ints
    minimum: Floats
    maximum: Floats

    def extremes(self) -> Floats:
        """The minimum and the maximum, NaN for an empty bin."""
        return np.where(self.rows > 0, [self.minimum, self.maximum], np.nan)


def slots(cuts: Floats, values: Floats, groups: Ints | None) -> Ints:
    """Each value's group * bins + bin, from the cuts as groups by cuts."""
    from farout.kernels.binning import slots_of

    found = np.empty(len(values), np.int64)
    slots_of(*_for_kernel(cuts, values, groups), found)
    return found


def _for_kernel(cuts: Floats, values: Floats, groups: Ints | None) -> tuple[Floats, Floats, Ints]:
    codes = np.empty(0) if groups is None else groups
    return frozen(cuts), frozen(values, np.float64), frozen(codes, np.int64)


def tallies(data: Data, cuts: Floats) -> list[BinCounts]:
    return column_pass(data, partial(_tally, cuts), _merged, "Binning", KERNEL_ROWS)


def _tally(cuts: Floats, column: int, values: Floats, groups: Groups) -> BinCounts:
    from farout.kernels.binning import tally

    shape = groups.total, cuts.shape[2] + 1
    found = BinCounts(np.zeros(shape, np.int64), np.full(shape, np.inf), np.full(shape, -np.inf))
    flat = found.rows.ravel(), found.minimum.ravel(), found.maximum.ravel()
    tally(*_for_kernel(cuts[column], values, groups.codes), *flat)
    return found


def _merged(pieces: Sequence[BinCounts]) -> BinCounts:
    rows, minima, maxima = zip(*pieces, strict=True)
    return BinCounts(np.sum(rows, axis=0), np.min(minima, axis=0), np.max(maxima, axis=0))


def means(data: Data, cuts: Floats, counted: Sequence[BinCounts]) -> Floats:
    """Columns by groups by bins; NaN for an empty bin."""
    rows = np.array([each.rows for each in counted])
    low, high = np.stack([each.extremes() for each in counted], axis=1)
    powers = np.frexp(high / 2 - low / 2)[1] - LIMB_BITS
    # Two factors, because one power of two could overflow.
    frames = np.stack(
        [low / 2, np.ldexp(1.0, -(powers // 2)), np.ldexp(1.0, powers // 2 - powers)], -1
    )
    work = partial(_limbs, cuts, frames.reshape(len(rows), -1, 3))
    limbs = np.array(column_pass(data, work, _added, "Averaging", KERNEL_ROWS))
    total = (limbs[..., 0] + np.ldexp(limbs[..., 1], -LIMB_BITS)).reshape(rows.shape)
    mean: Floats = np.clip(2 * (low / 2 + np.ldexp(total / np.maximum(rows, 1), powers)), low, high)
    return mean


def _limbs(cuts: Floats, frames: Floats, column: int, values: Floats, groups: Groups) -> Ints:
    from farout.kernels.binning import add_places

    sums, placed = np.zeros((frames.shape[1], 2), np.int64), frozen(frames[column])
    add_places(*_for_kernel(cuts[column], values, groups.codes), placed, 2.0**LIMB_BITS, sums)
    return sums


def _added(pieces: Sequence[Ints]) -> Ints:
    total: Ints = np.sum(pieces, axis=0)
    return total


def medians(data: Data, cuts: Floats, counted: Sequence[BinCounts]) -> Floats:
    """Columns by groups by bins; NaN for an empty bin."""
    found = np.full((len(counted), *counted[0].rows.shape), np.nan)
    if not data.held:
        for column, own in enumerate(found):
            binned = data.select([column]).derive(partial(_grouped_by_bin, cuts[column]))
            own[:] = Summary(replace(binned, groups=[None] * own.size)).median.reshape(own.shape)
        return found
    batch = data.draw(data.rows)
    groups = Groups(batch.groups, data.group_count)

    def select(column: int, _: slice) -> None:
        rows = counted[column].rows
        for members, stack, _finite in groups.sorted(batch.column(column)):
            sizes = rows[members]
            first = sizes.cumsum(axis=1) - sizes
            lower, upper = (
                np.take_along_axis(stack, np.clip(first + at, 0, stack.shape[1] - 1), axis=1)
                for at in ((sizes - 1) // 2, sizes // 2)
            )
            found[column, members] = np.where(sizes > 0, lower / 2 + upper / 2, np.nan)

    groups.prepare_sorting()
    over_blocks(batch, select, range(len(counted)), max(len(batch), 1))
    return found


def _grouped_by_bin(cuts: Floats, batch: Batch) -> Batch:
    return replace(batch, groups=slots(cuts, batch.column(0), batch.groups))
