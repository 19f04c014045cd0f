"""The steps of exact k-means on a line. A break at i puts the first i values below it."""

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import kernel

# Halving a range of fewer than 2**62 cells never leaves more than this many halves waiting.
DEPTH = 64


@kernel()
def running_sums(values: Floats, weights: Floats) -> Floats:
    """Before each position: the sums of the weights, the values and their squares.

    Each sum carries its rounding error along, so that ten million terms lose no more than one.
    """
    sums, lost = np.zeros((len(values) + 1, 3)), np.zeros(3)
    for at in range(len(values)):
        term = weights[at]
        for power in range(3):
            step = term - lost[power]
            sums[at + 1, power] = sums[at, power] + step
            lost[power] = (sums[at + 1, power] - sums[at, power]) - step
            term *= values[at]
    return sums


@kernel(inline="always")
def _squares(sums: Floats, start: int, stop: int) -> float:
    """The sum of squared deviations of a run of values; 0 if it is empty."""
    if stop <= start:
        return 0.0
    total = sums[stop, 1] - sums[start, 1]
    squares: float = (
        sums[stop, 2] - sums[start, 2] - total * total / (sums[stop, 0] - sums[start, 0])
    )
    return squares


@kernel()
def _extend(
    sums: Floats, here: Ints, costs: Floats, there: Ints, forward: bool, out: Floats
) -> None:
    """For each break `there`, the least cost of reaching it by one bin from a break `here`.

    The best break here never moves back as the one there moves on, so each middle one that is
    settled splits the search for the others.
    """
    waiting = np.empty((DEPTH, 4), np.int64)
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, len(there), 0, len(here) - 1
    depth = 1
    while depth:
        depth -= 1
        start, stop = waiting[depth, 0], waiting[depth, 1]
        first, last = waiting[depth, 2], waiting[depth, 3]
        while start < stop:
            middle = (start + stop) // 2
            best, least, end = first, np.inf, there[middle]
            for at in range(first, last + 1):
                run = _squares(sums, here[at], end) if forward else _squares(sums, end, here[at])
                if costs[at] + run < least:
                    best, least = at, costs[at] + run
            out[middle] = least
            waiting[depth, 0], waiting[depth, 1] = middle + 1, stop
            waiting[depth, 2], waiting[depth, 3] = best, last
            depth += 1
            stop, last = middle, best


@kernel()
def bound_cells(sums: Floats, low: Ints, high: Ints, starts: Ints) -> tuple[Floats, Ints, float]:
    """For each cell, a lower bound on the cost of any binning that has its break there.

    Break j lies in one of the cells starts[j]:starts[j + 1], each from `low` to `high`; the first
    and last breaks are the two ends. The bound leaves out the values inside the cells, so it is
    exact once they hold one position each. Also gives the breaks that it favours, and their cost.
    """
    bins = len(starts) - 2
    bounds = np.zeros(len(low))
    for j in range(bins):
        a, b, c = starts[j], starts[j + 1], starts[j + 2]
        _extend(sums, high[a:b], bounds[a:b], low[b:c], True, bounds[b:c])

    breaks, cell, cost = np.empty(bins + 1, np.int64), len(low) - 1, 0.0
    breaks[bins] = low[cell]
    for j in range(bins - 1, -1, -1):
        end, least = low[cell], np.inf
        for at in range(starts[j], starts[j + 1]):
            reached = bounds[at] + _squares(sums, high[at], end)
            if reached < least:
                cell, least = at, reached
        breaks[j] = (low[cell] + high[cell]) // 2
        cost += _squares(sums, breaks[j], breaks[j + 1])

    after = np.zeros(1)
    for j in range(bins - 1, 0, -1):
        a, b, c = starts[j], starts[j + 1], starts[j + 2]
        rest = np.empty(b - a)
        _extend(sums, low[b:c], after, high[a:b], False, rest)
        for at in range(a, b):
            bounds[at] += rest[at - a]
        after = rest
    bounds[0] = bounds[len(low) - 1] = 0.0
    return bounds, breaks, cost
