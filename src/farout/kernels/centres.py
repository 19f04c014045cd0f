"""Lloyd's algorithm. Points are laid out by column, so that the rows are the vector lanes.

A missing cell adds nothing to a distance or to a mean.
"""

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import kernel

# Rows that meet every centre together: they and their distances stay in the first cache.
BLOCK = 256


@kernel()
def _squares(columns: Floats, first: int, centre: Floats, squares: Floats) -> None:
    """The squared distances to a centre of the rows from `first` on."""
    for row in range(len(squares)):
        squares[row] = 0.0
    for at in range(len(centre)):
        values, middle = columns[at, first : first + len(squares)], centre[at]
        for row in range(len(squares)):
            square = (values[row] - middle) ** 2
            squares[row] += square if square == square else 0.0


@kernel()
def nearest(columns: Floats, centres: Floats, weights: Floats) -> tuple[Ints, Floats, Ints, Floats]:
    """Each row's nearest centre and squared distance; then the same with the squares weighted.

    A centre of weight 0 takes no part in the second pair.
    """
    count = columns.shape[1]
    labels, squares = np.zeros(count, np.int64), np.full(count, np.inf)
    homes, weighted = np.zeros(count, np.int64), np.full(count, np.inf)
    line = np.empty(BLOCK)
    for first in range(0, count, BLOCK):
        stop = min(first + BLOCK, count)
        part = line[: stop - first]
        for at in range(len(centres)):
            _squares(columns, first, centres[at], part)
            _keep_least(part, 1.0, at, squares[first:stop], labels[first:stop])
            if weights[at] > 0:
                _keep_least(part, weights[at], at, weighted[first:stop], homes[first:stop])
    return labels, squares, homes, weighted


@kernel()
def _keep_least(squares: Floats, weight: float, label: int, least: Floats, labels: Ints) -> None:
    for row in range(len(squares)):
        square, before = weight * squares[row], least[row]
        labels[row] = label if square < before else labels[row]
        least[row] = square if square < before else before


@kernel()
def settle(columns: Floats, centres: Floats, steps: int, gain: float) -> tuple[Ints, Floats]:
    """Move the centres to their rows' means until a step gains less than this share.

    Returns each row's centre and squared distance.
    """
    unweighted, before = np.zeros(len(centres)), np.inf
    sums, counts = np.empty(centres.shape), np.empty(centres.shape)
    for step in range(steps + 1):
        labels, squares, _, _ = nearest(columns, centres, unweighted)
        total = squares.sum()
        if step == steps or total >= before * (1 - gain):
            break
        before = total
        sums.fill(0.0)
        counts.fill(0.0)
        for row in range(len(labels)):
            own = np.uint64(labels[row])
            for at in range(len(columns)):
                value = columns[at, row]
                sums[own, at] += value if value == value else 0.0
                counts[own, at] += value == value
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
    tried, best, centre = np.empty(len(squares)), np.empty(len(squares)), np.empty(len(columns))
    for at in range(len(centres)):
        running, least = np.cumsum(squares), np.inf
        for draw in draws[at]:
            pick, target = 0, draw * running[-1]
            while pick < len(running) - 1 and running[pick] <= target:
                pick += 1
            for column in range(len(centre)):
                value = columns[column, pick]
                centre[column] = value if value == value else 0.0
            _squares(columns, 0, centre, tried)
            for row in range(len(tried)):
                tried[row] = min(tried[row], squares[row])
            total = tried.sum()
            if total < least or least == np.inf:
                least, best, tried = total, tried, best
                for column in range(len(centre)):
                    centres[at, column] = centre[column]
        for row in range(len(squares)):
            squares[row] = best[row]
