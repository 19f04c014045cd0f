"""Exact neighbours from matrix products, for tables that are too small or too wide for a tree.

Every squared distance is estimated in float32, from |q - p|^2 = |q|^2 + |p|^2 - 2 q.p. The error
has a known bound, and the few pairs that it leaves in doubt are measured in float64.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from farout.arrays import Bools, Floats, Ints, Singles, counts_by_line
from farout.tables.batch import over_rows
from farout.threads import in_blocks, on_threads

# Pairs that are estimated at once, and cells that are measured at once: both stay in cache.
BLOCK_PAIRS, BLOCK_CELLS = 200_000, 50_000
# A product with fewer queries is limited by memory, not by arithmetic: for narrow and wide rows.
LEAST_QUERIES, LEAST_WIDE_QUERIES = 64, 256
# The limit on the pairs in a block, which bounds memory.
MOST_PAIRS = 8_000_000
# Among its own rows, a wide table's products are symmetric. Up to this many rows they are held
# whole, which saves computing half of them, in tiles of this side.
SYMMETRIC_COLUMNS, SYMMETRIC_ROWS, TILE = 100, 4096, 512
# Beyond this squared length, float32 could overflow; under the other, it loses digits.
LARGEST_SQUARE, UNDERFLOW = 1e30, 1e-30
# The bound on the error holds up to this width.
MOST_COLUMNS = 50_000
# Rows whose median is the origin, which puts typical rows where float32 is precise.
ORIGIN_ROWS = 15
# Measuring and ranking a pair costs about as much as this many further columns. It is given up for
# the tree if it would cost more than this many cells for each pair estimated.
RANKING_CELLS, AFFORDABLE_CELLS = 16, 4


class UnsettledError(Exception):
    """Too many pairs are in doubt: the rows are very large, or mostly equal, or far from the
    origin for their distance from one another."""


@dataclass(frozen=True, eq=False)
class Products:
    points: Floats
    origin: Floats
    singles: Singles
    halves: Singles
    """Half of each row's squared length."""

    @classmethod
    def of(cls, points: Floats) -> "Products":
        some = np.sort(points[:: len(points) // ORIGIN_ROWS + 1], axis=0)
        origin = some[len(some) // 2]
        singles, squares = _singles(points, origin)
        return cls(points, origin, singles, squares * np.float32(0.5))

    def nearest(
        self,
        queries: Floats,
        k: int,
        skip: Ints,
        found: tuple[Floats, Ints],
        ranks: Callable[[], Ints] | None,
    ) -> None:
        """Fill `found` with the farthest of each query's k nearest rows, as many as it holds.

        `ranks` gives the order in which rows at one distance come, if that matters.
        """
        distances, indices = found
        keep = distances.shape[1]

        def work(at: slice, estimates: Singles, squares: Floats) -> None:
            skipping = np.flatnonzero(skip[at] >= 0)
            estimates[skipping, skip[at][skipping]] = np.inf
            least = np.sort(np.partition(estimates, k - 1, axis=1)[:, :k], axis=1)
            first, last = (squares + 2 * least[:, rank] for rank in (k - keep, k - 1))
            low = first - 2 * self._error(squares, first)
            high = last + 2 * self._error(squares, last)
            nearer, lines, rows = self._between(estimates, squares, low, high, keep)
            exact = self._measured(queries[at], lines, rows)
            order = np.lexsort((exact, lines))
            if ranks and ((np.diff(exact[order]) == 0) & (lines[1:] == lines[:-1])).any():
                order = np.lexsort((ranks()[rows], exact, lines))
            starts = lines.searchsorted(np.arange(len(squares))) + k - keep - nearer
            chosen = order[starts[:, None] + np.arange(keep)]
            distances[at], indices[at] = np.sqrt(exact[chosen]), rows[chosen]

        self._by_block(work, queries)

    def count(self, queries: Floats, bound: float) -> Ints:
        """How many rows are within a squared distance of each query."""
        counts, limit = np.empty(len(queries), np.int64), min(bound, 100 * LARGEST_SQUARE)

        def work(at: slice, estimates: Singles, squares: Floats) -> None:
            error = self._error(squares, np.array(limit))
            nearer, lines, rows = self._between(estimates, squares, limit - error, limit + error, 0)
            within = lines[self._measured(queries[at], lines, rows) <= bound]
            counts[at] = nearer + np.bincount(within, minlength=len(squares))

        self._by_block(work, queries)
        return counts

    def _by_block(self, work: Callable[[slice, Singles, Floats], None], queries: Floats) -> None:
        """Run `work(which queries, estimates, their squared lengths)` on blocks of them.

        A pair's squared distance is about the query's squared length plus twice its estimate.
        """
        count, width = self.points.shape
        own = queries is self.points and width >= SYMMETRIC_COLUMNS and count <= SYMMETRIC_ROWS
        products = self._symmetric() if own else None

        def block(start: int, stop: int) -> None:
            at, halves = slice(start, stop), self.halves
            if products is not None:
                estimates, squares = products[at], 2 * halves[at]
            else:
                rows, missing = queries[at], np.isnan(queries[at])
                if missing.any():
                    rows = np.where(missing, self.origin, rows)
                    halves = (~missing * np.float32(0.5)) @ np.square(self.singles).T
                singles, squares = _singles(rows, self.origin)
                estimates = singles @ self.singles.T
            work(at, np.subtract(halves, estimates, out=estimates), squares.astype(np.float64))

        least = LEAST_WIDE_QUERIES if width >= SYMMETRIC_COLUMNS and not own else LEAST_QUERIES
        size = max(BLOCK_PAIRS // count, min(least, MOST_PAIRS // count), 1)
        in_blocks(block, len(queries), size, "Finding neighbours")

    def _symmetric(self) -> Singles:
        singles = self.singles
        products = np.empty((len(singles), len(singles)), np.float32)

        def tile(corner: tuple[int, ...]) -> None:
            down, across = (slice(first, first + TILE) for first in corner)
            np.matmul(singles[down], singles[across].T, out=products[down, across])
            if down != across:
                products[across, down] = products[down, across].T

        list(on_threads(tile, [*combinations_with_replacement(range(0, len(singles), TILE), 2)]))
        return products

    def _error(self, squares: Floats, distances: Floats) -> Floats:
        """The most by which an estimate of these squared distances can be wrong.

        Rounding costs at most (width + 4) / 2^23 of |q|^2 + |p|^2, which is no more than
        3 |q|^2 + 2 |q - p|^2. The rest allows for the distance being an estimate too.
        """
        share = 1.1 * (len(self.origin) + 16) * 2.0**-23
        return np.asarray(share * (3 * squares + 2 * np.maximum(distances, 0)) + UNDERFLOW)

    def _between(
        self, estimates: Singles, squares: Floats, low: Floats, high: Floats, wanted: int
    ) -> tuple[Ints, Ints, Ints]:
        """How many of each query's squared distances seem below `low`; then the query and the row
        of each pair from there to `high`, of which `wanted` a query are to be expected."""
        least, most = (((end - squares) / 2).astype(np.float32)[:, None] for end in (low, high))
        nearer: Bools = estimates < least
        pairs = np.flatnonzero((estimates <= most) ^ nearer)
        cost = (len(pairs) - 2 * wanted * len(squares)) * (len(self.origin) + RANKING_CELLS)
        if cost > AFFORDABLE_CELLS * max(estimates.size, BLOCK_PAIRS):
            raise UnsettledError
        return counts_by_line(nearer), *np.divmod(pairs, estimates.shape[1])

    def _measured(self, queries: Floats, lines: Ints, rows: Ints) -> Floats:
        """The squared distances of these pairs, summed in column order."""
        exact, size = np.empty(len(rows)), max(BLOCK_CELLS // len(self.origin), 1)
        gappy = np.isnan(queries).any()
        # NumPy adds whole lines one after another, unless each is one cell: hence the spare one.
        terms = np.zeros((len(self.origin), min(size, len(rows)) + 1))
        for first in range(0, len(rows), size):
            at = slice(first, first + size)
            gaps = queries.take(lines[at], axis=0)
            gaps -= self.points.take(rows[at], axis=0)
            gaps *= gaps
            terms[:, : len(gaps)] = (np.fmax(gaps, 0, out=gaps) if gappy else gaps).T
            exact[at] = terms.sum(axis=0)[: len(gaps)]
        return exact


def _singles(rows: Floats, origin: Floats) -> tuple[Singles, Singles]:
    """The rows from the origin, and their squared lengths."""
    singles, squares = np.empty(rows.shape, np.float32), np.empty(len(rows), np.float32)

    def convert(at: slice) -> None:
        with np.errstate(over="ignore"):
            block = np.subtract(rows[at], origin, out=singles[at])
            np.einsum("ij,ij->i", block, block, out=squares[at])

    over_rows(convert, rows)
    if not squares.max() <= LARGEST_SQUARE or len(origin) > MOST_COLUMNS:
        raise UnsettledError
    return singles, squares
