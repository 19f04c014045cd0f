"""Lloyd's algorithm. Points are laid out by column, so that the rows are the vector lanes.

A missing cell adds nothing to a distance or to a mean.
"""

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import in_place, kernel, step

# The rows and the centres that meet together: their distances stay in the first cache.
BLOCK, GROUP = 256, 8


@step
def _square(difference: float) -> float:
    square = difference * difference
    return square if square > 0 else 0.0


@kernel(_nrt=False, no_cpython_wrapper=True)
def _squares(
    columns: Floats, first: int | np.int64, stop: int, centres: Floats, squares: Floats
) -> None:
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


def nearest(columns: Floats, centres: Floats, weights: Floats) -> tuple[Ints, Floats, Ints, Floats]:
    """Each row's nearest centre and squared distance; then the same with the squares weighted.

    A centre of weight 0 takes no part in the second pair.
    """
    labels, squares = np.empty((2, columns.shape[1]), np.int64), np.empty((2, columns.shape[1]))
    _nearest(columns, centres, weights, np.empty((GROUP, BLOCK)), labels, squares)
    return labels[0], squares[0], labels[1], squares[1]


@in_place
def _nearest(
    columns: Floats, centres: Floats, weights: Floats, lines: Floats, labels: Ints, squares: Floats
) -> None:
    count = columns.shape[1]
    for pair in range(2):
        for row in range(count):
            labels[pair, row], squares[pair, row] = 0, np.inf
    for first in range(0, count, BLOCK):
        stop = first + BLOCK if first + BLOCK < count else count
        for at in range(len(centres)):
            if at % GROUP == 0:
                _squares(columns, first, stop, centres[at : at + GROUP], lines)
            part = lines[at % GROUP, : stop - first]
            for pair in range(2 if weights[at] > 0 else 1):
                weight = weights[at] if pair else 1.0
                _keep_least(part, weight, at, squares[pair, first:stop], labels[pair, first:stop])


@step
def _keep_least(squares: Floats, weight: float, label: int, least: Floats, labels: Ints) -> None:
    for row in range(len(squares)):
        square, before = weight * squares[row], least[row]
        labels[row] = label if square < before else labels[row]
        least[row] = square if square < before else before


def settle(
    rows: Floats, columns: Floats, centres: Floats, steps: int, gain: float
) -> tuple[Ints, Floats]:
    """Move the centres to their rows' means until a step gains less than this share.

    `rows` and `columns` are the same points in both layouts. Returns each row's centre and
    squared distance.
    """
    labels, squares = np.empty((2, len(rows)), np.int64), np.empty((2, len(rows)))
    lines, tallies = np.empty((GROUP, BLOCK)), np.empty((2, *centres.shape))
    unweighted = np.zeros(len(centres))
    _settle(rows, columns, centres, steps, gain, unweighted, lines, tallies, labels, squares)
    return labels[0], squares[0]


@in_place
def _settle(
    rows: Floats,
    columns: Floats,
    centres: Floats,
    steps: int,
    gain: float,
    unweighted: Floats,
    lines: Floats,
    tallies: Floats,
    labels: Ints,
    squares: Floats,
) -> None:
    before = np.inf
    for taken in range(steps + 1):
        _nearest(columns, centres, unweighted, lines, labels, squares)
        total = _total(squares[0])
        if taken == steps or total >= before * (1 - gain):
            break
        before = total
        _move(rows, labels[0], tallies[0], tallies[1], centres)


@step
def _total(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@step
def _move(rows: Floats, labels: Ints, sums: Floats, counts: Floats, centres: Floats) -> None:
    """Put each centre at its rows' mean."""
    for label in range(len(centres)):
        for at in range(centres.shape[1]):
            sums[label, at] = counts[label, at] = 0.0
    for row in range(len(labels)):
        values, summed, counted = rows[row], sums[labels[row]], counts[labels[row]]
        for at in range(len(values)):
            value = values[at]
            summed[at] += value if value == value else 0.0
            counted[at] += 1.0 if value == value else 0.0
    for label in range(len(centres)):
        for at in range(centres.shape[1]):
            if counts[label, at]:
                centres[label, at] = sums[label, at] / counts[label, at]


def sow(columns: Floats, centres: Floats, squares: Floats, draws: Floats) -> None:
    """Greedy k-means++: fill `centres`, given the squared distances to those there already are.

    For each centre, a line of uniform `draws` picks rows by squared distance, and the best is kept.
    """
    candidates = np.empty((draws.shape[1], len(columns)))
    _sow(columns, centres, squares, draws, candidates, np.empty((draws.shape[1], len(squares))))


@in_place
def _sow(
    columns: Floats,
    centres: Floats,
    squares: Floats,
    draws: Floats,
    candidates: Floats,
    tried: Floats,
) -> None:
    for at in range(len(centres)):
        whole = _total(squares)
        for turn in range(len(candidates)):
            pick, running = 0, squares[0]
            while pick < len(squares) - 1 and running <= draws[at, turn] * whole:
                pick += 1
                running += squares[pick]
            for column in range(len(columns)):
                value = columns[column, pick]
                candidates[turn, column] = value if value == value else 0.0
        # A bare 0 has a type of its own, for which the function would be compiled again.
        _squares(columns, np.int64(0), len(squares), candidates, tried)
        best, least = 0, np.inf
        for turn in range(len(candidates)):
            line = tried[turn]
            for row in range(len(squares)):
                square, before = line[row], squares[row]
                line[row] = before if before < square else square
            total = _total(line)
            if total < least:
                best, least = turn, total
        for column in range(len(columns)):
            centres[at, column] = candidates[best, column]
        for row in range(len(squares)):
            squares[row] = tried[best, row]
