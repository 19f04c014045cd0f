"""Exact k-means on a line: the bins with the least sum of squared deviations from their means.

Dynamic programming over every position would take bins * values steps and as much memory.
Instead each break's positions are grouped in cells. A cell is ruled out when a lower bound on
its cost is above that of some known binning, and the rest are halved until they are single.
"""

import math

import numpy as np

from farout.arrays import Bools, Floats, Ints, frozen
from farout.errors import OptionError

# The cells that each break starts with. Up to this many values, one round settles everything.
FIRST_CELLS = 256
# Steps across the range that also start cells. They resolve a long tail, where the cost lies.
RANGE_CELLS = 256
# The cells that survive number about sqrt(bins**3 * values), so this bounds time and memory.
MOST_WORK = 2e14
EPSILON = float(np.finfo(np.float64).eps)


def optimal_breaks(values: Floats, weights: Floats, bins: int) -> Ints:
    """The position at which each bin but the first starts, among more ascending distinct values
    than there are bins."""
    from farout.kernels.breaks import bound_cells, running_sums

    count = len(values)
    if bins**3 * count > MOST_WORK:
        most = int((MOST_WORK / count) ** (1 / 3))
        raise OptionError(
            f"Optimal binning of {count:,} different values takes up to {most:,} bins, not "
            f"{bins:,}. Ask for fewer, or for hierarchical binning."
        )
    values = _conditioned(values, weights, bins)
    sums = frozen(running_sums(frozen(values), frozen(weights)))
    rounding = 8 * bins * EPSILON * sums[-1, 2]
    cells = _first_cells(values)
    low = np.concatenate([[0], np.tile(cells, bins - 1), [count]])
    high = np.concatenate([[0], np.tile(np.append(cells[1:], count) - 1, bins - 1), [count]])
    starts = np.concatenate([[0], 1 + len(cells) * np.arange(bins), [len(low)]])
    best, by_value = math.inf, True
    while True:
        bounds, breaks, cost = bound_cells(sums, frozen(low), frozen(high), frozen(starts))
        if (low == high).all():
            return np.unique(breaks[1:-1])
        best = min(best, cost)
        low, high, starts = _halved(values, low, high, starts, bounds <= best + rounding, by_value)
        by_value = not by_value


def _first_cells(values: Floats) -> Ints:
    """Where the cells start: each is short both in positions and in range."""
    count = len(values)
    if count <= FIRST_CELLS:
        return np.arange(1, count)
    by_position = np.linspace(1, count - 1, FIRST_CELLS).astype(np.int64)
    by_range = np.searchsorted(values, np.linspace(values[0], values[-1], RANGE_CELLS))
    return np.unique(np.clip(np.concatenate([by_position, by_range - 1, by_range]), 1, count - 1))


def _halved(
    values: Floats, low: Ints, high: Ints, starts: Ints, alive: Bools, by_value: bool
) -> tuple[Ints, Ints, Ints]:
    """The cells that are alive, each split in two. Halving the range of values in every other
    round soon isolates the few values of a long tail, which make up most of the cost."""
    copies = alive.astype(np.int8) + (alive & (low < high))
    starts = np.concatenate([[0], np.cumsum(np.add.reduceat(copies, starts[:-1], dtype=np.int64))])
    first, last = low[copies == 2], high[copies == 2]
    middle = (first + last) // 2
    if by_value:
        by_range = np.searchsorted(values, (values[first - 1] + values[last]) / 2)
        middle = np.clip(by_range, first, last - 1)
    seconds = np.cumsum(copies, dtype=np.int64)[copies == 2] - 1
    low, high = np.repeat(low, copies), np.repeat(high, copies)
    high[seconds - 1], low[seconds] = middle, middle + 1
    return low, high, starts


def _conditioned(values: Floats, weights: Floats, bins: int) -> Floats:
    """Values with the same best breaks, whose sums of squares do not cancel or overflow.

    They are centred and scaled, and a gap that no best bin could span is closed to just that.
    """
    halves = values / 2
    gaps = np.diff(halves)
    widest = np.sort(np.argpartition(gaps, -(bins - 1))[-(bins - 1) :]) + 1
    gaps, ends = gaps[widest - 1], np.concatenate([[0], widest, [len(values)]])
    unit = (halves[ends[1:] - 1] - halves[ends[:-1]]).max() or 1.0
    sizes = np.diff(ends)
    halves -= np.repeat(halves[ends[:-1]], sizes)
    halves /= unit
    weighted = halves * weights
    totals, masses = (np.add.reduceat(each, ends[:-1]) for each in (weighted, weights))
    cost = max(weighted @ halves - (totals**2 / masses).sum(), 1.0)
    # A bin across a gap costs at least half its square, which is then more than this binning.
    with np.errstate(over="ignore"):
        closed = np.minimum(gaps / unit, 2 * math.sqrt(cost))
    origins = np.concatenate([[0], np.cumsum(halves[widest - 1] + closed)])
    halves += np.repeat(origins - (totals.sum() + masses @ origins) / masses.sum(), sizes)
    return halves
