"""The search for exact order statistics without sorting a whole column.

A sample brackets each wanted rank. A pass then counts the values below the bracket and keeps
those inside, among which the rank is selected. If the bracket holds too many to keep, a share of
them narrows it for another pass, as after Floyd and Rivest (1975). Luck decides only how many
passes it takes, never the answer.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from farout import kernels
from farout.arrays import Floats, Ints
from farout.engine.data import Data, spaced
from farout.engine.groups import Groups
from farout.engine.passes import KERNEL_ROWS, ColumnWork, column_pass, over_blocks
from farout.engine.ranks import Positions, at_ranks, ranks_around, wanted_positions
from farout.engine.sieve import Sieved, merged_sieves, sieved
from farout.tables.batch import Batch
from farout.threads import on_threads

# The values that one pass may keep, which bounds memory.
KEPT_VALUES = 8_000_000
# With fewer kept for a bracket than this, a pass would hardly narrow it.
LEAST_KEPT = 200
# Half a bracket's width, in standard errors: wider keeps more, narrower misses more.
MARGIN = 4.0
# The fewest parts of a streamed table that the brackets come from.
FEW_PARTS = 3
LOWEST = -np.finfo(np.float64).max


def _bracket(stack: Floats, size: Ints, share: Floats, outer: Floats) -> tuple[Floats, Floats]:
    """Four cuts around a share of each row of sorted samples, and the share that they enclose.

    Values between the outer and inner cut of a side are all equal, and need only be counted.
    Where the sample is too small to tell, the cuts in `outer` stay.
    """
    reach = MARGIN * np.sqrt(size * share * (1 - share)) + 3
    first = np.floor(share * size - reach).astype(np.int64)
    last = np.ceil(share * size + reach).astype(np.int64)
    open_low, open_high = first < 0, last >= size
    low = np.where(open_low, outer[..., 0], at_ranks(stack, first))
    high = np.where(open_high, outer[..., 1], at_ranks(stack, last))
    with np.errstate(over="ignore"):
        after_low, after_high = np.nextafter(low, np.inf), np.nextafter(high, np.inf)
    tied_low = ~open_low & (at_ranks(stack, first + 1) == low)
    tied_high = ~open_high & (at_ranks(stack, last - 1) == high)
    inner_low = np.where(tied_low, after_low, low)
    outer_high = np.where(open_high, high, after_high)
    inner_high = np.maximum(np.where(tied_high, high, outer_high), inner_low)
    enclosed = (np.minimum(last, size) - np.maximum(first, 0) + 1) / (size + 1)
    return np.stack([low, inner_low, inner_high, outer_high], axis=-1), enclosed


def bracketing_sample(data: Data, targets: int) -> Batch:
    if ("bracketing", targets) not in data.memo:
        data.memo["bracketing", targets] = _drawn(data, targets)
    sample: Batch = data.memo["bracketing", targets]
    return sample


def _drawn(data: Data, targets: int) -> Batch:
    width, parts = len(data.layout), data.partitions
    if data.held:  # The size that balances the cost of sorting it against that of the values kept.
        return data.draw(min(int(data.rows ** (2 / 3)) * 2, KEPT_VALUES // 2 // width + 1000))
    # Large enough, if it can be, for one pass to keep all that its brackets hold.
    wanted = int((2 * MARGIN * data.rows * width * targets / KEPT_VALUES) ** 2)
    wanted = min(max(wanted, 100 * LEAST_KEPT), KEPT_VALUES // width + 1000)
    if data.groups is None:
        # Sampling a few parts saves a pass, unless they are atypical and the brackets miss.
        few = max(FEW_PARTS, -(-wanted * len(parts) // data.rows))
        some = replace(data, partitions=[parts[at] for at in spaced(len(parts), few)])
        data = some if some.rows >= min(wanted, data.rows) // 2 else data
    return data.draw(wanted)


class BracketSearch:
    """The brackets of one search, by column, group and target."""

    def __init__(self, data: Data, positions: Positions) -> None:
        self.data, self.positions, self.passes = data, positions, 0
        self.size = np.zeros((len(data.layout), data.group_count), np.int64)
        self.pairs = np.full(ranks_around(positions, self.size).shape, np.nan)
        shape: tuple[int, ...] = self.pairs.shape[:-1]
        self.cuts = np.tile([LOWEST, LOWEST, np.inf, np.inf], (*shape, 1))
        sample = bracketing_sample(data, shape[-1])
        del data.memo["bracketing", shape[-1]]
        self.scale = data.rows / len(sample)
        self.inside = np.full(shape, self.scale)
        groups = Groups(sample.groups, data.group_count)
        over_blocks(
            sample, lambda c, _: self._start(c, sample, groups), range(shape[0]), len(sample)
        )

    def _start(self, column: int, sample: Batch, groups: Groups) -> None:
        for members, stack, finite in groups.sorted(sample.column(column)):
            guess = (np.maximum(finite, 1) * self.scale).astype(np.int64)
            share = wanted_positions(self.positions, guess) / guess[:, None]
            cuts, enclosed = _bracket(stack, finite[:, None], share, np.array([LOWEST, np.inf]))
            self.cuts[column, members] = cuts
            self.inside[column, members] = enclosed * guess[:, None]

    def finished(self) -> tuple[Ints, Floats]:
        while columns := self.unsettled():
            work = self.sieve(columns)
            found = column_pass(self.data.select(columns), work, merged_sieves, block=KERNEL_ROWS)
            self.advance(columns, found)
        return self.size, self.pairs

    def unsettled(self) -> list[int]:
        """The columns that the next pass reads."""
        return np.flatnonzero(self._rates().any(axis=(1, 2))).tolist()

    def sieve(self, columns: list[int]) -> ColumnWork[Sieved]:
        """The next pass's work on these columns."""
        compiled = self.data.cells >= kernels.least_cells
        return partial(sieved, self.cuts[columns], self._rates()[columns], self.passes, compiled)

    def advance(self, columns: list[int], found: Sequence[Sieved]) -> None:
        """Take in what that pass found."""
        steps = list(zip(columns, found, self._rates()[columns], strict=True))
        list(on_threads(lambda step: self._advance(*step), steps))
        self.passes += 1

    def _rates(self) -> Floats:
        """The share of each bracket's values that the next pass keeps; 0 makes it wait."""
        inside = np.where(np.isnan(self.pairs).any(axis=-1), np.maximum(self.inside, 1), 0)
        allowed = np.inf
        if inside.sum() > KEPT_VALUES:
            allowed = max(LEAST_KEPT, KEPT_VALUES / np.count_nonzero(inside))
        kept = np.minimum(inside, allowed)
        waiting = (np.cumsum(kept).reshape(kept.shape) - kept) >= KEPT_VALUES
        rates: Floats = np.where(waiting, 0.0, kept / np.maximum(inside, 1))
        return rates

    def _advance(self, column: int, found: Sieved, rates: Floats) -> None:
        self.size[column] = found.size
        self.pairs[column, found.size == 0] = 0.0
        ranks = ranks_around(self.positions, found.size)
        for target in np.flatnonzero(rates.any(axis=0)).tolist():
            self._settle(column, target, found, ranks[:, target], rates[:, target])

    def _settle(self, column: int, target: int, found: Sieved, ranks: Ints, rate: Floats) -> None:
        """Fill in the ranks that this pass reached, and bracket the others anew."""
        pairs, cuts = self.pairs[column, :, target], self.cuts[column, :, target]
        edges = np.column_stack([np.full(len(cuts), LOWEST), cuts, np.full(len(cuts), np.inf)])
        below = np.column_stack([np.zeros_like(found.size), found.below[:, target], found.size])
        stretch = (ranks[..., None] >= below[:, None, 1:5]).sum(axis=-1)
        sought = np.isnan(pairs) & (rate > 0)[:, None]
        tied = sought & (stretch % 2 == 1)
        pairs[tied] = np.take_along_axis(edges, stretch, axis=1)[tied]
        sought &= ~tied

        asked = np.flatnonzero(sought.any(axis=1))
        first = np.where(sought, stretch, 4).min(axis=1)[asked]
        last = np.where(sought, stretch, 0).max(axis=1)[asked] + 1
        cuts[asked] = np.column_stack([edges[asked, first]] * 2 + [edges[asked, last]] * 2)
        self.inside[column, asked, target] = below[asked, last] - below[asked, first]

        values, groups = found.between(target)
        if groups.codes is None and rate[0] == 1:  # Selecting is quicker than sorting.
            held, (lower, upper) = sought[0] & (stretch[0] == 2), ranks[0] - below[0, 2]
            if held.any():
                values.partition(at := lower if held[0] else upper)
                after = values[at] if upper == at or not held[1] else values[upper:].min()
                pairs[0] = np.where(held, [values[at], after], pairs[0])
            return
        for members, stack, finite in groups.sorted(values):
            within = ranks[members] - below[members, 2:3]
            held = sought[members] & (stretch[members] == 2)
            whole = held & (rate[members] == 1)[:, None]
            pairs[members] = np.where(whole, at_ranks(stack, within), pairs[members])
            thinned = (held & ~whole).any(axis=1) & (held == sought[members]).all(axis=1)
            if thinned.any():
                narrowed = members[thinned]
                share = within[thinned, 0] / self.inside[column, narrowed, target]
                cuts[narrowed], enclosed = _bracket(
                    stack[thinned], finite[thinned], share.clip(0, 1), edges[narrowed, 2:4]
                )
                self.inside[column, narrowed, target] *= enclosed
