"""Building the k-d tree that `search` walks."""

from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints, Singles, frozen
from farout.kernels.jit import in_place, kernel, step
from farout.kernels.lanes import TILE

# The fields of a node. Its left child is the next node; a leaf's RIGHT is 0.
START, STOP, RIGHT, COLUMN, FIRST_TILE = range(5)
# Rows that choose a node's split: more choose better, and build more slowly.
SPLIT_SAMPLE = 48
# No leaf is smaller, which bounds the padding in the tiles.
LEAST_LEAF = 8
# From this depth nodes are halved, so that no data can make the tree deeper than MOST_DEPTH.
HALVING_DEPTH = 128
MOST_DEPTH = HALVING_DEPTH + 64
# Float32 coordinates stop here, so that a sum of their squares is finite.
LARGEST_SINGLE = 1e15


class Tree(NamedTuple):
    rows: Floats
    """The rows, leaf after leaf. A row's place here is its position."""
    order: Ints
    """The index that each position's row had when it was given."""
    nodes: Ints
    pivots: Floats
    boxes: Floats
    """Each node's lowest and highest value in each column."""
    tiles: Singles
    """Each leaf's rows as `(row - origin) * shrink`, TILE at a time, column by column."""
    origin: Floats
    shrink: float


def split(points: Floats, leaf: int) -> tuple[Ints, Ints, Floats, int]:
    """A tree's `order`, `nodes` and `pivots`, and how many tiles its leaves need."""
    order = np.arange(len(points))
    nodes = np.zeros((2 * (len(points) // LEAST_LEAF) + 1, 5), np.int64)
    pivots, sums = np.empty(len(nodes)), np.empty((2, points.shape[1]))
    waiting = np.empty((MOST_DEPTH + 2, 4), np.int64)
    used, tiles = _split(
        frozen(points), order, nodes, pivots, max(leaf, 2 * LEAST_LEAF), sums, waiting
    )
    return order, nodes[:used].copy(), pivots[:used].copy(), tiles


def build(points: Floats, leaf: int) -> Tree:
    """A tree of finite points, with at most `leaf` of them in a leaf."""
    count, width = points.shape
    order, nodes, pivots, tile_count = split(points, leaf)
    rows = frozen(points.take(order, axis=0))
    origin, shrink = _frame(rows[:: count // SPLIT_SAMPLE + 1])
    boxes = np.empty((len(nodes), 2, width))
    tiles = _aligned(tile_count * width * TILE).reshape(tile_count, width, TILE)
    _fill(rows, nodes, boxes, tiles, origin, shrink)
    return Tree(rows, order, nodes, pivots, boxes, tiles, origin, shrink)


def _frame(sample: Floats) -> tuple[Floats, float]:
    """An origin and a factor that put typical rows where float32 is precise."""
    origin = np.sort(sample, axis=0)[len(sample) // 2].copy()
    reach = np.abs(sample - origin).max(axis=1)
    return origin, 1 / max(float(np.median(reach[reach > 0])), 1e-140) if reach.any() else 1.0


def _aligned(size: int) -> Singles:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size]


@step
def _widest(
    points: Floats, order: Ints, start: int, stop: int, stride: int, sums: Floats
) -> tuple[int, float]:
    """The column that varies most in every `stride`th row, and its mean; -1 if none varies."""
    width, first, taken = points.shape[1], order[start], 0
    for column in range(width):
        sums[0, column] = sums[1, column] = 0.0
    for at in range(start, stop, stride):
        row = order[at]
        taken += 1
        for column in range(width):
            gap = points[row, column] - points[first, column]
            sums[0, column] += gap
            sums[1, column] += gap * gap
    best, most = -1, 0.0
    for column in range(width):
        scatter = sums[1, column] - sums[0, column] / taken * sums[0, column]
        if scatter > most:
            best, most = column, scatter
    return best, points[first, best] + sums[0, best] / taken


@step
def _partition(
    points: Floats, order: Ints, start: int, stop: int, column: int, pivot: float
) -> int:
    """Move the rows at or below the pivot to the front, without a branch to mispredict."""
    middle = start
    for at in range(start, stop):
        row = order[at]
        order[at] = order[middle]
        order[middle] = row
        middle += points[row, column] <= pivot
    return middle


@in_place
def _split(
    points: Floats, order: Ints, nodes: Ints, pivots: Floats, leaf: int, sums: Floats, waiting: Ints
) -> tuple[int, int]:
    """Lay out the nodes, and count them and their tiles.

    Splits are at a mean, not a median: it falls between a flag's two values, and so parts them.
    """
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, len(order), -1, 0
    used, tiles, top = 0, 0, 0
    while top >= 0:
        start, stop = waiting[top, 0], waiting[top, 1]
        parent, depth = waiting[top, 2], waiting[top, 3]
        node, used = used, used + 1
        nodes[node, START], nodes[node, STOP], nodes[node, FIRST_TILE] = start, stop, tiles
        if parent >= 0:
            nodes[parent, RIGHT] = node
        if stop - start <= leaf:
            tiles += (stop - start + TILE - 1) // TILE
            top -= 1
            continue
        stride = (stop - start) // SPLIT_SAMPLE + 1
        while True:
            column, pivot = _widest(points, order, start, stop, stride, sums)
            if column >= 0 or stride == 1:
                break
            stride = 1
        if column < 0 or depth >= HALVING_DEPTH:
            column, pivot, middle = 0, np.inf, (start + stop) // 2
        else:
            middle = _partition(points, order, start, stop, column, pivot)
            middle = min(max(middle, start + LEAST_LEAF), stop - LEAST_LEAF)
        nodes[node, COLUMN], pivots[node] = column, pivot
        waiting[top, 0], waiting[top, 2], waiting[top, 3] = middle, node, depth + 1
        top += 1
        waiting[top, 0], waiting[top, 1] = start, middle
        waiting[top, 2], waiting[top, 3] = -1, depth + 1
    return used, tiles


@in_place
def _fill(
    rows: Floats, nodes: Ints, boxes: Floats, tiles: Singles, origin: Floats, shrink: float
) -> None:
    """Each leaf's tiles, and each node's box from its children's."""
    width = rows.shape[1]
    for node in range(len(nodes) - 1, -1, -1):
        start, right = nodes[node, START], nodes[node, RIGHT]
        if right:
            for column in range(width):
                boxes[node, 0, column] = min(boxes[node + 1, 0, column], boxes[right, 0, column])
                boxes[node, 1, column] = max(boxes[node + 1, 1, column], boxes[right, 1, column])
            continue
        for column in range(width):
            low = high = rows[start, column]
            for at in range(nodes[node, STOP] - start):
                value = rows[start + at, column]
                low, high = min(low, value), max(high, value)
                single = min(
                    max((value - origin[column]) * shrink, -LARGEST_SINGLE), LARGEST_SINGLE
                )
                tiles[nodes[node, FIRST_TILE] + at // TILE, column, at % TILE] = single
            boxes[node, 0, column], boxes[node, 1, column] = low, high


@kernel()
def homes(nodes: Ints, pivots: Floats, queries: Floats) -> Ints:
    """The leaf in which each query falls. A missing cell goes left."""
    found = np.empty(len(queries), np.int64)
    for query in range(len(queries)):
        node = 0
        while nodes[node, RIGHT]:
            above = queries[query, nodes[node, COLUMN]] > pivots[node]
            node = nodes[node, RIGHT] if above else node + 1
        found[query] = node
    return found
