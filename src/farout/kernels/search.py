"""The three searches of a k-d tree: nearest rows, counts within a radius, and connected rows."""

import math

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels import walk
from farout.kernels.jit import kernel, step
from farout.kernels.kdtree import FIRST_TILE, RIGHT, START, STOP, Tree
from farout.kernels.lanes import TILE, bit_count, lowest_bit
from farout.kernels.walk import GROUP, MAYBE, NO_POSITION, Group

# Testing whether a whole box is within the radius pays when this many rows must be counted.
WHOLE_BOX_COUNT = 512


@step
def _sift(heaps: Floats, lane: int, size: int, distance: float, position: float) -> None:
    """Replace the worst of a lane's heap of (distance, position) pairs."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        other = min(child + 1, size - 1)
        left, right = heaps[lane, child, 0], heaps[lane, other, 0]
        child += (right > left) | (
            (right == left) & (heaps[lane, other, 1] > heaps[lane, child, 1])
        )
        worse, later = heaps[lane, child, 0], heaps[lane, child, 1]
        if (worse < distance) | ((worse == distance) & (later <= position)):
            break
        heaps[lane, at, 0], heaps[lane, at, 1] = worse, later
        at = child
    heaps[lane, at, 0], heaps[lane, at, 1] = distance, position


@step
def _offer(
    tree: Tree, group: Group, node: int, among: int, skip: Ints, heaps: Floats, missing: bool
) -> None:
    """Offer a leaf's rows to the heaps of some lanes."""
    count, tile = walk.activate(group, among), tree.nodes[node, FIRST_TILE]
    for start in range(tree.nodes[node, START], tree.nodes[node, STOP], TILE):
        walk.sieve(tree, group, tile, count, 1, missing)
        tile += 1
        for at in range(count):
            hits = group.hits[MAYBE, at] & walk.filled(tree, node, start)
            if not hits:
                continue
            lane = group.active[at]
            while hits:
                position = start + lowest_bit(hits)
                hits &= hits - 1
                distance = walk.distance(tree, group, lane, position, missing)
                worst = heaps[lane, 0, 0]
                better = distance < worst or (distance == worst and position < heaps[lane, 0, 1])
                if better and tree.order[position] != skip[lane]:
                    _sift(heaps, lane, heaps.shape[1], distance, float(position))
            walk.set_bound(tree, group, lane, heaps[lane, 0, 0], heaps[lane, 0, 1])


@step
def _gather(
    tree: Tree, group: Group, homes: Ints, skip: Ints, heaps: Floats, missing: bool
) -> None:
    """Fill a group's heaps. Each lane starts in its own leaf, which gives it a tight bound."""
    top = walk.set_out(group, len(homes))
    for lane in range(len(homes)):
        if lane == 0 or homes[lane] != homes[lane - 1]:
            top = walk.push(group, top, ~homes[lane], 0)
        group.stack[top - 1, 1] |= 1 << lane
    while top:
        top -= 1
        node, among = group.stack[top, 0], group.stack[top, 1]
        if node < 0:
            node = ~node
        else:
            among = walk.lanes_near(tree, group, node, among, whole=False)
            if among and tree.nodes[node, RIGHT]:
                top = walk.branch(tree, group, top, node, among)
                continue
            if homes[0] <= node <= homes[-1]:
                for lane in range(len(homes)):
                    among &= ~(int(homes[lane] == node) << lane)
        if among:
            _offer(tree, group, node, among, skip, heaps, missing)


@kernel()
def nearest(
    tree: Tree,
    queries: Floats,
    picks: Ints,
    homes: Ints,
    skip: Ints,
    k: int,
    distances: Floats,
    indices: Ints,
) -> None:
    """Write the farthest of the k nearest rows of each picked query, as many as there is room for.

    `homes`, which ascends, and `skip` have an entry for each pick. Equal distances are ranked by
    position, so the answer does not depend on the path that the walk took.
    """
    group = walk.new_group(queries.shape[1])
    heaps = np.empty((min(GROUP, len(picks)), k, 2))
    for first in range(0, len(picks), GROUP):
        last = min(first + GROUP, len(picks))
        missing = walk.board(tree, group, queries, picks[first:last], np.inf)
        for lane in range(last - first):
            for at in range(k):
                heaps[lane, at, 0], heaps[lane, at, 1] = np.inf, NO_POSITION
        _gather(tree, group, homes[first:last], skip[first:last], heaps, missing)
        for lane in range(last - first):
            query = picks[first + lane]
            for taken in range(1, distances.shape[1] + 1):
                distances[query, -taken] = math.sqrt(heaps[lane, 0, 0])
                indices[query, -taken] = tree.order[int(heaps[lane, 0, 1])]
                size = k - taken
                _sift(heaps, lane, size, heaps[lane, size, 0], heaps[lane, size, 1])


@step
def _tally(tree: Tree, group: Group, size: int, enough: int, counts: Ints, missing: bool) -> None:
    """Count the rows within a group's bounds, dropping each lane once it has enough."""
    top = walk.set_out(group, size)
    unsettled = group.stack[0, 1]
    while top and unsettled:
        top -= 1
        node = group.stack[top, 0]
        among = walk.lanes_near(tree, group, node, group.stack[top, 1] & unsettled, whole=False)
        first, stop = tree.nodes[node, START], tree.nodes[node, STOP]
        if enough >= WHOLE_BOX_COUNT and tree.nodes[node, RIGHT]:
            inside = walk.lanes_near(tree, group, node, among, whole=True)
            among &= ~inside
            for at in range(walk.activate(group, inside)):
                counts[group.active[at]] += stop - first
                unsettled &= ~(int(counts[group.active[at]] >= enough) << group.active[at])
        if not among:
            continue
        if tree.nodes[node, RIGHT]:
            top = walk.branch(tree, group, top, node, among)
            continue
        count, tile = walk.activate(group, among), tree.nodes[node, FIRST_TILE]
        for start in range(first, stop, TILE):
            walk.sieve(tree, group, tile, count, 2, missing)
            tile += 1
            rows = walk.filled(tree, node, start)
            for at in range(count):
                lane = group.active[at]
                counts[lane] += bit_count(walk.settled(tree, group, at, start, rows, missing))
                unsettled &= ~(int(counts[lane] >= enough) << lane)


@kernel()
def count(tree: Tree, queries: Floats, picks: Ints, bound: float, enough: int, out: Ints) -> None:
    """Write how many rows are within a squared distance of each picked query, up to `enough`."""
    group = walk.new_group(queries.shape[1])
    counts = np.empty(GROUP, np.int64)
    for first in range(0, len(picks), GROUP):
        size = min(GROUP, len(picks) - first)
        missing = walk.board(tree, group, queries, picks[first : first + size], bound)
        counts[:] = 0
        _tally(tree, group, size, enough, counts, missing)
        for lane in range(size):
            out[picks[first + lane]] = min(counts[lane], enough)


@step
def _claim(
    tree: Tree, group: Group, size: int, free: Ints, spent: Ints, queue: Ints, tail: int
) -> int:
    """Queue the free rows within a group's bounds. A node with none left is not visited again."""
    top = walk.set_out(group, size)
    while top:
        top -= 1
        node, among = group.stack[top, 0], group.stack[top, 1]
        among = 0 if spent[node] else walk.lanes_near(tree, group, node, among, whole=False)
        if not among:
            continue
        if tree.nodes[node, RIGHT]:
            spent[node] = spent[node + 1] & spent[tree.nodes[node, RIGHT]]
            top = walk.branch(tree, group, top, node, among)
            continue
        count, tile, left = walk.activate(group, among), tree.nodes[node, FIRST_TILE], 0
        for start in range(tree.nodes[node, START], tree.nodes[node, STOP], TILE):
            walk.sieve(tree, group, tile, count, 2, missing=False)
            free[tile] &= walk.filled(tree, node, start)
            for at in range(count):
                reached = walk.settled(tree, group, at, start, free[tile], missing=False)
                free[tile] &= ~reached
                while reached:
                    queue[tail] = start + lowest_bit(reached)
                    reached &= reached - 1
                    tail += 1
            left |= free[tile]
            tile += 1
        spent[node] = left == 0
    return tail


@kernel()
def connect(
    tree: Tree,
    bound: float,
    free: Ints,
    spent: Ints,
    queue: Ints,
    labels: Ints,
    at: Ints,
    stop: int,
) -> None:
    """Flood from row to row within a squared distance, until `stop` rows have passed the queue.

    A position's label is the position at which its flood began. `at` carries the queue's head and
    tail, and that position, from call to call.
    """
    group = walk.new_group(tree.rows.shape[1])
    head, tail = at[0], at[1]
    while head < stop:
        size = min(GROUP, tail - head)
        while not size and labels[at[2]] >= 0:
            at[2] += 1
        picks = queue[head : head + size] if size else at[2:]
        walk.board(tree, group, tree.rows, picks, bound)
        reached = _claim(tree, group, len(picks), free, spent, queue, tail)
        for place in range(tail, reached):
            labels[queue[place]] = at[2]
        head, tail = head + size, reached
    at[0], at[1] = head, tail
