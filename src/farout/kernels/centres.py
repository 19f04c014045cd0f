"""Lloyd's algorithm. Points are laid out by column, so that the rows are the vector lanes.

A missing cell adds nothing to a distance or to a mean.
"""

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import kernel, step

# The rows and the centres that meet together: their distances stay in the first cache.
BLOCK, GROUP = 256, 8


@step
def _square(difference: float) -> float:
    square = difference * difference
    return square if square > 0 else 0.0


@kernel(_nrt=False, no_cpython_wrapper=True)
def _squares(columns: Floats, first: int, stop: int, centres: Floats, squares: Floats) -> None:
    """Fill a line of `squares` for each centre with the squared distances of these rows.

    Columns are taken four at a time, to save loads and stores, and are added in their order.
    """
    for label in range(len(centres)):
        for row in range(stop - first):
            squares[label, row] = 0.0
    whole = len(columns) - len(columns) % 4
    for at in range(0, whole, 4):
        a, b = columns[at, first:stop], columns[at + 1, first:stop]
        c, d = columns[at + 2, first:stop], columns[at + 3, first:stop]
        for label in range(len(centres)):
            line = squares[label]
            p, q = centres[label, at], centres[label, at + 1]
            r, s = centres[label, at + 2], centres[label, at + 3]
            for row in range(len(a)):
                half = line[row] + _square(a[row] - p) + _square(b[row] - q)
                line[row] = half + _square(c[row] - r) + _square(d[row] - s)
    for at in range(whole, len(columns)):
        a = columns[at, first:stop]
        for label in range(len(centres)):
            line, p = squares[label], centres[label, at]
            for row in range(len(a)):
                line[row] += _square(a[row] - p)


@kernel()
def nearest(columns: Floats, centres: Floats, weights: Floats) -> tuple[Ints, Floats, Ints, Floats]:
    """Each row's nearest centre and squared distance; then the same with the squares weighted.

    A centre of weight 0 takes no part in the second pair.
    """
    count = columns.shape[1]
    labels, squares = np.zeros(count, np.int64), np.full(count, np.inf)
    homes, weighted = np.zeros(count, np.int64), np.full(count, np.inf)
    lines = np.empty((min(GROUP, len(centres)), BLOCK))
    for first in range(0, count, BLOCK):
        stop = min(first + BLOCK, count)
        for at in range(len(centres)):
            if at % GROUP == 0:
                _squares(columns, first, stop, centres[at : at + GROUP], lines)
            part = lines[at % GROUP, : stop - first]
            _keep_least(part, 1.0, at, squares[first:stop], labels[first:stop])
            if weights[at] > 0:
                _keep_least(part, weights[at], at, weighted[first:stop], homes[first:stop])
    return labels, squares, homes, weighted


@step
def _keep_least(squares: Floats, weight: float, label: int, least: Floats, labels: Ints) -> None:
    for row in range(len(squares)):
        square, before = weight * squares[row], least[row]
        labels[row] = label if square < before else labels[row]
        least[row] = square if square < before else before


@kernel()
def settle(
    rows: Floats, columns: Floats, centres: Floats, steps: int, gain: float
) -> tuple[Ints, Floats]:
    """Move the centres to their rows' means until a step gains less than this share.

    `rows` and `columns` are the same points in both layouts. Returns each row's centre and
    squared distance.
    """
    unweighted, before = np.zeros(len(centres)), np.inf
    sums, counts = np.empty(centres.shape), np.empty(centres.shape)
    for taken in range(steps + 1):
        labels, squares, _, _ = nearest(columns, centres, unweighted)
        total = squares.sum()
        if taken == steps or total >= before * (1 - gain):
            break
        before = total
        sums.fill(0.0)
        counts.fill(0.0)
        for row in range(len(labels)):
            values, summed, counted = rows[row], sums[labels[row]], counts[labels[row]]
            for at in range(len(values)):
                value = values[at]
                summed[at] += value if value == value else 0.0
                counted[at] += 1.0 if value == value else 0.0
        for label in range(len(centres)):
            for at in range(len(columns)):
                if counts[label, at]:
                    centres[label, at] = sums[label, at] / counts[label, at]
    return labels, squares


@kernel()
def sow(columns: Floats, centres: Floats, squares: Floats, draws: Floats) -> None:
    """Greedy k-means++: fill `centres`, given the squared distances to those there already are.

    For each centre, a line of uniform `draws` picks rows by squared distance, and the best is kept.
    """
    candidates = np.empty((draws.shape[1], len(columns)))
    tried = np.empty((draws.shape[1], len(squares)))
    for at in range(len(centres)):
        running = np.cumsum(squares)
        for turn in range(len(candidates)):
            pick, target = 0, draws[at, turn] * running[-1]
            while pick < len(running) - 1 and running[pick] <= target:
                pick += 1
            for column in range(len(columns)):
                value = columns[column, pick]
                candidates[turn, column] = value if value == value else 0.0
        _squares(columns, 0, len(squares), candidates, tried)
        best, least = 0, np.inf
        for turn in range(len(candidates)):
            for row in range(len(squares)):
                tried[turn, row] = min(tried[turn, row], squares[row])
            total = tried[turn].sum()
            if total < least:
                best, least = turn, total
        for column in range(len(columns)):
            centres[at, column] = candidates[best, column]
        for row in range(len(squares)):
            squares[row] = tried[best, row]
