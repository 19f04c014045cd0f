"""Exact neighbour search."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from farout.arrays import Floats, Ints, frozen
from farout.caching import cached_property
from farout.methods.rows.neighbours.products import Products, UnsettledError
from farout.methods.rows.space import LARGEST
from farout.progress import tracked
from farout.requiring import require_shape
from farout.threads import in_blocks, thread_count

if TYPE_CHECKING:
    from farout.kernels.kdtree import Tree

# Most rows in a leaf. Small leaves prune more rows; large ones need fewer boxes to be tested.
LEAF = 128
# Queries in a block. Ctrl-C is noticed between blocks, so a larger index, in which a query can cost
# more, gets smaller ones.
BLOCK_CELLS = 20_000_000_000
LEAST_BLOCK, MOST_BLOCK = 256, 2048
# From this width, and up to this many rows for each column, a tree prunes too little to beat
# matrix products.
WIDE, ROWS_PER_COLUMN = 64, 32
# A tree is quicker on other tables, but Numba must start, and the first time compile for seconds.
# So a process uses products until they have cost about as much as that start: this many pairs of
# rows, with each search counting as at least the second number.
UNCOMPILED_PAIRS, LEAST_PAIRS = 50_000_000, 100_000

_pairs_compared = 0


class Neighbours(NamedTuple):
    """For each query, its neighbours from nearest to farthest."""

    distances: Floats
    indices: Ints


@dataclass(frozen=True, eq=False)
class Index:
    """Complete rows to search. Only they are saved or sent; the rest is built where it is used.

    Distances are those of a plain float64 loop, bit for bit, and no answer depends on the other
    queries. A query's NaN cells are left out of its distances.
    """

    points: Floats

    def __len__(self) -> int:
        return len(self.points)

    def __getstate__(self) -> dict[str, Floats]:
        return {"points": self.points}

    @cached_property
    def _tree(self) -> "Tree":
        from farout.kernels.kdtree import build

        self.check(self.points.shape[1])
        return build(self.points, LEAF)

    @cached_property
    def _ranks(self) -> Ints:
        """Each row's position in the tree, by which rows at one distance are ranked."""
        from farout.kernels.kdtree import split

        return split(self.points, LEAF)[0].argsort()

    @cached_property
    def _products(self) -> Products:
        self.check(self.points.shape[1])
        return Products.of(self.points)

    def nearest(
        self, queries: Floats, k: int, *, skip: Ints | None = None, keep: int | None = None
    ) -> Neighbours:
        """The k nearest rows of each query, or only the farthest `keep` of those.

        `skip` is the index of a row that each query leaves out, itself as a rule, or -1 for none.
        """
        return self._nearest(queries, k, skip, k if keep is None else keep, lambda: self._ranks)

    def reach(self, queries: Floats, k: int, *, skip: Ints | None = None) -> Floats:
        """The distance from each query to its k-th nearest row."""
        return self._nearest(queries, k, skip, 1, None).distances[:, 0]

    def count(self, queries: Floats, squared_radius: float, enough: int) -> Ints:
        """How many rows are at or within the radius of each query. Counting stops at `enough`."""
        counts = np.zeros(len(queries), np.int64)
        if not (len(self) and len(queries)):
            return counts
        if self._suits_products(queries):
            with suppress(UnsettledError):
                return self._products.count(queries, float(squared_radius)).clip(max=enough)
        from farout.kernels import search

        def work(rows: Floats, picks: Ints, _: Ints) -> None:
            search.count(self._tree, rows, picks, float(squared_radius), int(enough), counts)

        self._by_leaf(work, queries, "Counting neighbours")
        return counts

    def components(self, squared_radius: float) -> Ints:
        """A number for each row, shared by the rows that steps within the radius connect."""
        from farout.kernels import search

        tree, bound = self._tree, float(squared_radius)
        free, spent = np.full(len(tree.tiles), -1), np.zeros(len(tree.nodes), np.int64)
        queue, labels, at = np.empty_like(tree.order), np.full(len(self), -1), np.zeros(3, np.int64)
        stops = [*range(self._block, len(self), self._block), len(self)]
        for stop in tracked(stops, "Joining clusters", len(stops)):
            search.connect(tree, bound, free, spent, queue, labels, at, stop)
        numbers = np.empty_like(labels)
        numbers[tree.order] = labels
        return numbers

    def check(self, width: int) -> None:
        """For `Fitted.check`. Every index that a kernel follows is derived from the points."""
        require_shape(self.points, [None, width])
        if not (self.points.size and -LARGEST <= self.points.min() <= self.points.max() <= LARGEST):
            raise ValueError("the rows to search are absent, missing or too large")

    def _nearest(
        self,
        queries: Floats,
        k: int,
        skip: Ints | None,
        keep: int,
        ranks: Callable[[], Ints] | None,
    ) -> Neighbours:
        skipped = np.full(len(queries), -1) if skip is None else np.asarray(skip, np.int64)
        if not 1 <= keep <= k <= len(self) - (skip is not None and bool((skip >= 0).any())):
            raise ValueError(f"cannot find {k} neighbours among {len(self)} rows")
        found = Neighbours(np.empty((len(queries), keep)), np.empty((len(queries), keep), np.int64))
        if not len(queries):
            return found
        if self._suits_products(queries):
            with suppress(UnsettledError):
                self._products.nearest(queries, int(k), skipped, found, ranks)
                return found
        from farout.kernels import search

        def work(rows: Floats, picks: Ints, homes: Ints) -> None:
            search.nearest(self._tree, rows, picks, homes, skipped[picks], int(k), *found)

        self._by_leaf(work, queries, "Finding neighbours")
        return found

    def _suits_products(self, queries: Floats) -> bool:
        global _pairs_compared
        count, width = self.points.shape
        require_shape(queries, [None, width])
        if width >= WIDE and count <= ROWS_PER_COLUMN * width:
            return True
        _pairs_compared += max(count * len(queries), LEAST_PAIRS)
        return _pairs_compared <= UNCOMPILED_PAIRS

    @property
    def _block(self) -> int:
        return min(max(BLOCK_CELLS // self.points.size, LEAST_BLOCK), MOST_BLOCK)

    def _by_leaf(
        self, work: Callable[[Floats, Ints, Ints], None], queries: Floats, label: str
    ) -> None:
        """Run `work(queries, picks, their leaves)` on blocks of queries that lie close together."""
        from farout.kernels import kdtree

        rows = frozen(queries, np.float64)
        homes = kdtree.homes(self._tree.nodes, self._tree.pivots, rows)
        picks = homes.argsort()
        homes = homes[picks]
        if len(rows) <= LEAST_BLOCK:
            work(rows, picks, homes)
        else:
            size = min(self._block, max(-(-len(rows) // thread_count()), LEAST_BLOCK))
            in_blocks(lambda a, b: work(rows, picks[a:b], homes[a:b]), len(rows), size, label)


def squared(radius: float) -> float:
    """The greatest sum of squares whose root is within the radius, which rounding can put on either
    side of `radius ** 2`."""
    bound = radius * radius
    while math.sqrt(bound) > radius:
        bound = math.nextafter(bound, 0)
    while math.sqrt(above := math.nextafter(bound, math.inf)) <= radius:
        bound = above
    return bound
