"""Rows through binary trees, a block at a time and without a branch on any row's values.

A place in a tree is the number of a split, or the bitwise complement of the number of a leaf.
"""

from typing import NamedTuple

import numpy as np

from farout.arrays import Array, Floats, Singles
from farout.kernels.jit import in_place, step

# Rows that move together. More spread the cost of starting a loop; fewer stay in the first cache.
BLOCK = 512
# Testing every split on vectors of rows beats following each row's own path up to about this many
# splits in a tree, and from about this many rows in a block.
SWEEP_SPLITS = 256
SWEEP_ROWS = 32
# Rows with missing cells keep a number for each split, so fewer of them fit in the cache.
GAPPY_BLOCK = 256


class Trees(NamedTuple):
    """The fields of `stats.trees.Forest`, read-only."""

    centre: Floats
    scale: Floats
    roots: Array
    starts: Array
    feature: Array
    threshold: Singles
    children: Array
    missing: Singles
    value: Floats


def leaf_sums(trees: Trees, rows: Floats, sums: Floats) -> None:
    """Write the sum of each row's leaves over zeros. A missing value takes the likelier side.

    Sweeping and walking reach the same leaf, so the choice between them changes no result.
    """
    block = np.empty((rows.shape[1], min(BLOCK, len(rows))), np.float32)
    places = np.empty(block.shape[1], np.int32)
    swept = len(rows) >= SWEEP_ROWS and np.diff(trees.starts).max() <= SWEEP_SPLITS
    if not (swept and _leaf_sums(trees, rows, sums, block, places, None)):
        sums[:] = 0
        _leaf_sums(trees, rows, sums, block, places, np.empty(len(places), np.uint32))


@in_place
def _leaf_sums(
    trees: Trees, rows: Floats, sums: Floats, block: Singles, places: Array, moving: Array | None
) -> bool:
    """Without `moving`, no walk is compiled, and it gives up at the first missing value."""
    for first in range(0, len(rows), BLOCK):
        part = sums[first : first + BLOCK]
        count = len(part)
        complete = _load(trees, rows[first : first + count], block)
        if moving is None and not complete:
            return False
        for tree in range(len(trees.roots)):
            root, start, stop = trees.roots[tree], trees.starts[tree], trees.starts[tree + 1]
            for row in range(count):
                places[row] = root
            sweeps = complete and count >= SWEEP_ROWS and stop - start <= SWEEP_SPLITS
            if moving is not None and not sweeps and start < stop:
                _walk(trees, block, places, count, moving)
            else:
                _sweep(trees, start, stop, block, places, count)
            for row in range(count):
                part[row] += trees.value[np.uint32(~places[row])]
    return True


@step
def _load(trees: Trees, rows: Floats, block: Singles) -> bool:
    """Lay the rows out by column in single precision, and say whether no cell is missing."""
    complete = True
    for column in range(rows.shape[1]):
        centre, scale = trees.centre[column], trees.scale[column]
        for row in range(len(rows)):
            block[column, row] = (rows[row, column] - centre) / scale
            complete &= rows[row, column] == rows[row, column]
    return complete


@step
def _sweep(trees: Trees, start: int, stop: int, block: Singles, places: Array, count: int) -> None:
    """Offer each split to every row, parents first. With no look-ups by row, this vectorises.

    Four splits share one pass over the places; offering the last split again moves nobody.
    """
    for split in range(start, stop, 4):
        a = _split(trees, split)
        b = _split(trees, min(split + 1, stop - 1))
        c = _split(trees, min(split + 2, stop - 1))
        d = _split(trees, min(split + 3, stop - 1))
        for row in range(count):
            place = _moved(places[row], a, block[a[0], row])
            place = _moved(place, b, block[b[0], row])
            place = _moved(place, c, block[c[0], row])
            places[row] = _moved(place, d, block[d[0], row])


Split = tuple[np.uint32, np.float32, np.int32, np.int32, np.int32]


@step
def _split(trees: Trees, at: int) -> Split:
    left, right = trees.children[at, 0], trees.children[at, 1]
    return np.uint32(trees.feature[at]), trees.threshold[at], np.int32(at), left, right


@step
def _moved(place: np.int32, split: Split, value: np.float32) -> np.int32:
    _, threshold, at, left, right = split
    child = right if value > threshold else left
    return child if place == at else place


@step
def _walk(trees: Trees, block: Singles, places: Array, count: int, moving: Array) -> None:
    """Take one step with each row that is not yet at a leaf, so that their loads overlap."""
    for row in range(count):
        moving[row] = row
    while count:
        left_over = np.uint64(0)
        for turn in range(count):
            row = moving[turn]
            at = np.uint32(places[row])
            value = block[np.uint32(trees.feature[at]), row]
            right = (value > trees.threshold[at]) | ((value != value) & (trees.missing[at] > 0.5))
            child = trees.children[at, np.uint32(right)]
            places[row] = child
            moving[left_over] = row
            left_over += np.uint64(child >= 0)
        count = int(left_over)


def expected_sums(trees: Trees, rows: Floats, sums: Floats) -> None:
    """Like `leaf_sums`, but a missing value goes both ways, in the shares that its split gives."""
    block = np.empty((rows.shape[1], min(GAPPY_BLOCK, len(rows))), np.float32)
    below = np.empty((2 + np.diff(trees.starts).max(), block.shape[1]), np.float32)
    _expected_sums(trees, rows, sums, block, below)


@in_place
def _expected_sums(
    trees: Trees, rows: Floats, sums: Floats, block: Singles, below: Singles
) -> None:
    for first in range(0, len(rows), GAPPY_BLOCK):
        part = sums[first : first + GAPPY_BLOCK]
        count = len(part)
        _load(trees, rows[first : first + count], block)
        for tree in range(len(trees.roots)):
            start = trees.starts[tree]
            for at in range(trees.starts[tree + 1] - 1, start - 1, -1):
                lefts = _slot(trees, trees.children[at, 0], start, 0, below)
                rights = _slot(trees, trees.children[at, 1], start, 1, below)
                column, threshold, _, _, _ = _split(trees, at)
                own, share = np.uint32(2 + at - start), trees.missing[at]
                for row in range(count):
                    value, left, right = block[column, row], below[lefts, row], below[rights, row]
                    known = right if value > threshold else left
                    below[own, row] = known if value == value else left + share * (right - left)
            root = _slot(trees, trees.roots[tree], start, 0, below)
            for row in range(count):
                part[row] += below[root, row]


@step
def _slot(trees: Trees, place: int, start: int, spare: int, below: Singles) -> np.uint32:
    """The line of `below` with what each row expects from a place; a leaf fills a spare one."""
    if place < 0:
        value = np.float32(trees.value[~place])
        for row in range(below.shape[1]):
            below[spare, row] = value
    return np.uint32(spare if place < 0 else 2 + place - start)


def credits(trees: Trees, rows: Floats, credit: Floats) -> None:
    """Add to each cell's `credit` how far its splits moved the sum that its row could expect."""
    means, reach = np.zeros((2, len(trees.feature)))
    _credits(trees, rows, credit, np.empty((rows.shape[1], 1), np.float32), means, reach)


@in_place
def _credits(
    trees: Trees, rows: Floats, credit: Floats, block: Singles, means: Floats, reach: Floats
) -> None:
    for at in range(len(means) - 1, -1, -1):
        left = _mean(trees, means, trees.children[at, 0])
        means[at] = left + trees.missing[at] * (_mean(trees, means, trees.children[at, 1]) - left)
    for row in range(len(rows)):
        _load(trees, rows[row : row + 1], block)
        for root in trees.roots:
            if root >= 0:
                reach[root] = 1.0
        for at in range(len(means)):
            weight = reach[at]
            if weight > 0:
                reach[at] = 0.0
                value = block[trees.feature[at], 0]
                share = np.float32(value > trees.threshold[at])
                share = share if value == value else trees.missing[at]
                for side in range(2):
                    child, going = trees.children[at, side], weight * (share if side else 1 - share)
                    if child >= 0:
                        reach[child] += going
                    if value == value:
                        moved = _mean(trees, means, child) - means[at]
                        credit[row, trees.feature[at]] += going * moved


@step
def _mean(trees: Trees, means: Floats, place: int) -> float:
    mean: float = means[place] if place >= 0 else trees.value[~place]
    return mean
