"""The steps by which a group of nearby queries walks a k-d tree together.

Each query has a lane, and a set of lanes is the bits of an integer. Boxes are tested in float64,
exactly. A leaf's rows are sieved in float32 with room for its rounding, and whatever the sieve
cannot settle is measured in float64. The disk cache of `search` does not see edits made here:
touch that file too.
"""

import math
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints, Singles
from farout.kernels import lanes
from farout.kernels.jit import kernel, step
from farout.kernels.kdtree import COLUMN, LARGEST_SINGLE, MOST_DEPTH, RIGHT, START, STOP, Tree
from farout.kernels.lanes import BOX_LANES, TILE, TOGETHER, lowest_bit

# Queries that share a walk, and so each leaf's trip through the cache. At most 64.
GROUP = 64
# The two sides of the sieve: rows that may be within a bound, and rows that surely are.
MAYBE, SURELY = 0, 1
SINGLE_EPSILON = 2.0**-23
NO_POSITION = 2.0**62


class Group(NamedTuple):
    rows: Floats
    columns: Floats
    singles: Singles
    slack: Floats
    """How far rounding a query, and the rows near it, to float32 can move their distance."""
    bound: Floats
    """The greatest distance still of interest, squared."""
    worst: Floats
    """The position before which a row at exactly the bound is still of interest."""
    limits: Singles
    """The bound for each side of the sieve."""
    active: Ints
    hits: Ints
    stack: Ints
    """The nodes still to visit, each with its lanes."""


@kernel()
def new_group(width: int) -> Group:
    return Group(
        np.empty((GROUP, width)),
        np.zeros((width, GROUP)),
        np.empty((GROUP, width), np.float32),
        np.empty(GROUP),
        np.empty(GROUP),
        np.empty(GROUP),
        np.empty((2, GROUP), np.float32),
        np.empty(GROUP + TOGETHER, np.int64),
        np.empty((2, GROUP + TOGETHER), np.int64),
        np.empty((MOST_DEPTH + GROUP + 2, 2), np.int64),
    )


@step
def _seat(tree: Tree, group: Group, lane: int, query: Floats) -> bool:
    """Put a query in a lane, and say whether it has a missing cell."""
    norm, missing = 0.0, False
    for column in range(len(query)):
        value = single = query[column]
        if value == value:
            single = (value - tree.origin[column]) * tree.shrink
            single = min(max(single, -LARGEST_SINGLE), LARGEST_SINGLE)
            norm += single * single
        else:
            missing = True
        group.rows[lane, column] = group.columns[column, lane] = value
        group.singles[lane, column] = single
    # The constant covers the squares that underflow.
    group.slack[lane] = 2 * SINGLE_EPSILON * math.sqrt(norm) + 1e-17
    return missing


@step
def set_bound(tree: Tree, group: Group, lane: int, bound: float, worst: float) -> None:
    group.bound[lane], group.worst[lane] = bound, worst
    reach = math.sqrt(bound) * tree.shrink
    error = reach * (tree.rows.shape[1] + 8) * SINGLE_EPSILON + group.slack[lane]
    outer, inner = reach + error, reach - error
    group.limits[MAYBE, lane] = outer * outer
    # A clipped coordinate makes a row look nearer than it is.
    unclipped = inner > 0 and outer < LARGEST_SINGLE * SINGLE_EPSILON
    group.limits[SURELY, lane] = inner * inner if unclipped else -1.0


@step
def board(tree: Tree, group: Group, queries: Floats, picks: Ints, bound: float) -> bool:
    """Give the picked queries the first lanes and one bound; say whether any cell is missing."""
    missing = False
    for lane in range(len(picks)):
        missing |= _seat(tree, group, lane, queries[picks[lane]])
        set_bound(tree, group, lane, bound, NO_POSITION)
    return missing


@step
def lanes_near(tree: Tree, group: Group, node: int, among: int, whole: bool) -> int:
    """The lanes within whose bound some of a node's box lies, or with `whole`, all of it."""
    columns, bound, worst, boxes = group.columns, group.bound, group.worst, tree.boxes
    start, width, near = float(tree.nodes[node, START]), len(columns), 0
    for lane in range(0, GROUP, BOX_LANES):
        if not (among >> lane) & ((1 << BOX_LANES) - 1):
            continue
        if whole:
            bits = lanes.box_inside(columns, lane, boxes, node, bound, worst, start, width)
        else:
            bits = lanes.box_near(columns, lane, boxes, node, bound, worst, start, width)
        near |= bits << lane
    return near & among


@step
def push(group: Group, top: int, node: int, among: int) -> int:
    group.stack[top, 0], group.stack[top, 1] = node, among
    return top + 1


@step
def set_out(group: Group, count: int) -> int:
    """Stack the root with the first `count` lanes, and give the stack's height."""
    return push(group, 0, 0, ~(-2 << (count - 1)))


@step
def branch(tree: Tree, group: Group, top: int, node: int, among: int) -> int:
    """Stack a node's children, so that the one on the first lane's side is visited first."""
    near, far = node + 1, tree.nodes[node, RIGHT]
    if group.rows[lowest_bit(among), tree.nodes[node, COLUMN]] > tree.pivots[node]:
        near, far = far, near
    return push(group, push(group, top, far, among), near, among)


@step
def activate(group: Group, among: int) -> int:
    """List the lanes in `group.active`, padded to a whole tile's worth, and count them."""
    count = 0
    while among:
        group.active[count] = lowest_bit(among)
        among &= among - 1
        count += 1
    for spare in range(TOGETHER):
        group.active[count + spare] = group.active[0]
    return count


@step
def sieve(tree: Tree, group: Group, tile: int, count: int, sides: int, missing: bool) -> None:
    """Set `group.hits` to the rows of a tile that pass each active lane's limits."""
    tiles, singles, active, limits = tree.tiles, group.singles, group.active, group.limits
    hits, width = group.hits, singles.shape[1]
    for at in range(0, count, TOGETHER):
        if missing:
            lanes.tile_near_missing(tiles, tile, singles, active, at, limits, hits, sides, width)
        else:
            lanes.tile_near(tiles, tile, singles, active, at, limits, hits, sides, width)


@step
def filled(tree: Tree, node: int, start: int) -> int:
    """The bits of the rows, as against padding, in a leaf's tile from position `start`."""
    return int((1 << min(tree.nodes[node, STOP] - start, TILE)) - 1)


@step
def distance(tree: Tree, group: Group, lane: int, position: int, missing: bool) -> float:
    """Summed in column order without fusing, so that it is the same on every machine."""
    total = 0.0
    if not missing:
        for column in range(tree.rows.shape[1]):
            gap = group.rows[lane, column] - tree.rows[position, column]
            total += gap * gap
        return total
    for column in range(tree.rows.shape[1]):
        gap = group.rows[lane, column] - tree.rows[position, column]
        total += gap * gap if gap == gap else 0.0
    return total


@step
def settled(tree: Tree, group: Group, at: int, start: int, among: int, missing: bool) -> int:
    """Those of a sieved tile's rows `among` that are within the bound of the `at`th active lane."""
    lane, within = group.active[at], group.hits[SURELY, at] & among
    doubtful = group.hits[MAYBE, at] & among & ~within
    while doubtful:
        bit = lowest_bit(doubtful)
        doubtful &= doubtful - 1
        if distance(tree, group, lane, start + bit, missing) <= group.bound[lane]:
            within |= 1 << bit
    return int(within)
