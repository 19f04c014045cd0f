"""Growing isolation trees, and finding the values that lie beyond their reach."""

import math

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints, Singles
from farout.kernels.jit import REORDER, in_place, kernel, step

# The fields of a node: its span of the tree's rows, its depth, and what its split tests.
START, STOP, DEPTH, COLUMN = range(4)
# Cells stop here, so that single precision holds the difference of any two.
LARGEST = 1e37


def grow(cells: Floats, size: int, seeds: Array) -> tuple[Ints, Singles, Ints]:
    """Grow a tree on `size` rows for each seed: the nodes, their thresholds, and how many nodes
    each tree has.

    A leaf's COLUMN is -1. After the root come the two children of each split in turn.
    """
    nodes = np.zeros((len(seeds), 2 * size, 4), np.int64)
    nodes[:, 0, STOP], nodes[:, :, COLUMN] = size, -1
    grown = nodes, np.zeros(nodes.shape[:2], np.float32), np.empty(len(seeds), np.int64)
    owner, rows = np.full(len(cells), -1), np.empty(size, np.int64)
    columns, values = np.empty(cells.shape[1], np.int64), np.empty(size, np.float32)
    _grow(cells, math.ceil(math.log2(size)), seeds.copy(), owner, rows, columns, values, *grown)
    return grown


@in_place
def _grow(
    cells: Floats,
    deepest: int,
    states: Array,
    owner: Ints,
    rows: Ints,
    columns: Ints,
    values: Singles,
    nodes: Ints,
    thresholds: Singles,
    counts: Ints,
) -> None:
    for tree in range(len(states)):
        state, own = states[tree:], nodes[tree]
        # Floyd's sample without replacement, which costs nothing for the rows that it leaves.
        for turn in range(len(rows)):
            last = len(owner) - len(rows) + turn
            row = np.int64(_uniform(state) * (last + 1))
            rows[turn] = drawn = last if owner[row] == tree else row
            owner[drawn] = tree
        for column in range(len(columns)):
            columns[column] = column
        node, count = 0, 1
        while node < count:
            start, stop, depth = own[node, START], own[node, STOP], own[node, DEPTH]
            if stop - start > 1 and depth < deepest:
                held = rows[start:stop]
                column, threshold = _draw_cut(state, cells, held, columns, values)
                if column >= 0:
                    own[node, COLUMN], thresholds[tree, node] = column, threshold
                    middle = start + _part(state, values, held, threshold)
                    own[count, START], own[count + 1, STOP] = start, stop
                    own[count, STOP] = own[count + 1, START] = middle
                    own[count, DEPTH] = own[count + 1, DEPTH] = depth + 1
                    count += 2
            node += 1
        counts[tree] = count


@step
def _uniform(state: Array) -> float:
    """SplitMix64, whose stream no library's version can change."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@step
def _draw_cut(
    state: Array, cells: Floats, rows: Ints, columns: Ints, values: Singles
) -> tuple[int, np.float32]:
    """A column in which the rows differ, or -1, and a point within their range. Their
    `values` in it are left in single precision."""
    for tried in range(len(columns)):
        pick = tried + np.int64(_uniform(state) * (len(columns) - tried))
        column = columns[pick]
        columns[pick], columns[tried] = columns[tried], column
        low, high = np.float32(np.inf), np.float32(-np.inf)
        for at in range(len(rows)):
            cell = cells[rows[at], column]
            cell = LARGEST if cell > LARGEST else cell
            values[at] = value = np.float32(-LARGEST if cell < -LARGEST else cell)
            low, high = value if value < low else low, value if value > high else high
        if low < high:
            cut = np.float32(low + _uniform(state) * (np.float64(high) - low))
            return column, cut if cut < high else low
    return -1, np.float32(0)


@step
def _part(state: Array, values: Singles, rows: Ints, threshold: np.float32) -> int:
    """Put the rows that go left first, and count them. Missing values divide as the rest do."""
    below, known = 0, 0
    for at in range(len(rows)):
        below += values[at] <= threshold
        known += values[at] == values[at]
    lefts = 0
    for at in range(len(rows)):
        value = values[at]
        left = value <= threshold if value == value else _uniform(state) * known < below
        rows[at], rows[lefts] = rows[lefts], rows[at]
        lefts += left
    return lefts


@kernel(_nrt=False, fastmath=REORDER)
def overshoots(
    rows: Floats, centre: Floats, reach: Floats, axes: Floats, worst: Floats, gappy: Bools
) -> None:
    """Over zeros, write how many times each row exceeds the `reach` of a column, or an ellipse with
    these `axes`, around a centre, and whether it has a NaN."""
    for row in range(len(rows)):
        most, radial, unusual = 0.0, 0.0, 0
        for column in range(len(centre)):
            apart = abs(rows[row, column] - centre[column])
            unusual += not apart <= reach[column]
            apart = apart / axes[column] if apart == apart else 0.0
            radial += apart * apart
        for column in range(len(centre) if unusual else 0):
            value, limit = rows[row, column], reach[column]
            apart = abs(value - centre[column])
            if not apart <= limit:
                gappy[row] |= value != value
                most = apart / limit if apart / limit > most else most
        worst[row] = math.sqrt(radial) if radial > 1 and math.sqrt(radial) > most else most
