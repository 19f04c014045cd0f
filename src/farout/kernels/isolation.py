"""Growing isolation trees, and finding the values that lie beyond their reach."""

import math

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints, Singles
from farout.kernels.jit import kernel


@kernel()
def grow(
    cells: Singles, size: int, seeds: Array, unsplit: Floats, links: Array, numbers: Floats
) -> Ints:
    """Grow a tree on `size` rows for each seed, and return where each tree's nodes start.

    A node's `links` are its left child, right child and column; its `numbers` are its threshold,
    path length and the share of its rows that went right. `unsplit[n]` is the path length that n
    rows left in one leaf stand for.
    """
    deepest = math.ceil(math.log2(size))
    firsts = np.zeros(len(seeds) + 1, np.int64)
    owner, rows = np.full(len(cells), -1), np.empty(size, np.int64)
    columns, spans = np.empty(cells.shape[1], np.int64), np.empty((2 * size, 3), np.int64)
    state = np.empty(1, np.uint64)
    for tree in range(len(seeds)):
        state[0] = seeds[tree]
        _draw_rows(state, owner, tree, rows)
        for column in range(len(columns)):
            columns[column] = column
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, size, 0
        node, nodes = 0, 1
        while node < nodes:
            start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
            at, column, threshold = firsts[tree] + node, -1, np.float32(0)
            if stop - start > 1 and depth < deepest:
                column, threshold = _draw_cut(state, cells, rows[start:stop], columns)
            links[at, 0], links[at, 1], links[at, 2] = -1, -1, column
            numbers[at, 0], numbers[at, 1] = threshold, depth + unsplit[stop - start]
            if column >= 0:
                middle = start + _part(state, cells, rows[start:stop], column, threshold)
                links[at, 0], links[at, 1] = nodes, nodes + 1
                numbers[at, 2] = (stop - middle) / (stop - start)
                spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = start, middle, depth + 1
                nodes += 1
                spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = middle, stop, depth + 1
                nodes += 1
            node += 1
        firsts[tree + 1] = firsts[tree] + nodes
    return firsts


@kernel()
def _uniform(state: Array) -> float:
    """SplitMix64, whose stream no library's version can change."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@kernel()
def _draw_rows(state: Array, owner: Ints, tree: int, rows: Ints) -> None:
    """Floyd's sample without replacement, which costs nothing for the rows that it leaves."""
    for turn in range(len(rows)):
        last = len(owner) - len(rows) + turn
        row = int(_uniform(state) * (last + 1))
        rows[turn] = last if owner[row] == tree else row
        owner[rows[turn]] = tree


@kernel()
def _draw_cut(state: Array, cells: Singles, rows: Ints, columns: Ints) -> tuple[int, np.float32]:
    """A column in which the rows differ, or -1, and a point within their range."""
    for tried in range(len(columns)):
        pick = tried + int(_uniform(state) * (len(columns) - tried))
        column = columns[pick]
        columns[pick], columns[tried] = columns[tried], column
        low, high = np.float32(np.inf), np.float32(-np.inf)
        for row in rows:
            value = cells[row, column]
            low, high = value if value < low else low, value if value > high else high
        if low < high:
            cut = np.float32(low + _uniform(state) * (np.float64(high) - low))
            return column, cut if cut < high else low
    return -1, np.float32(0)


@kernel()
def _part(state: Array, cells: Singles, rows: Ints, column: int, threshold: np.float32) -> int:
    """Put the rows that go left first, and count them. Missing values divide as the rest do."""
    below, known = 0, 0
    for row in rows:
        below += cells[row, column] <= threshold
        known += cells[row, column] == cells[row, column]
    lefts = 0
    for at in range(len(rows)):
        value = cells[rows[at], column]
        left = value <= threshold if value == value else _uniform(state) * known < below
        rows[at], rows[lefts] = rows[lefts], rows[at]
        lefts += left
    return lefts


@kernel()
def overshoots(rows: Floats, centre: Floats, reach: Floats, axes: Floats) -> tuple[Floats, Bools]:
    """How many times each row exceeds the `reach` of a column, or an ellipse with these `axes`,
    around a centre (0 within both), and whether it has a NaN."""
    worst, gappy = np.zeros(len(rows)), np.zeros(len(rows), np.bool_)
    for row in range(len(rows)):
        radial = 0.0
        for column in range(rows.shape[1]):
            apart = abs(rows[row, column] - centre[column])
            if not apart <= reach[column]:
                gappy[row] |= rows[row, column] != rows[row, column]
                if apart != apart:
                    continue
                worst[row] = max(worst[row], apart / reach[column])
            radial += (apart / axes[column]) ** 2
        if radial > 1:
            worst[row] = max(worst[row], math.sqrt(radial))
    return worst, gappy
