"""The fitted rows, among which every row's neighbours are sought."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.caching import cached_property
from farout.engine.data import Data
from farout.methods.protocol import TooFewRowsError
from farout.methods.rows.neighbours.index import Index
from farout.methods.rows.neighbours.products import BLOCK_CELLS
from farout.methods.rows.space import LARGEST, Scale, Space
from farout.requiring import require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import counted
from farout.threads import in_blocks

# The sample that stands for a table too large for memory: more is closer to the table's own
# density, and slower to search and to send to a worker.
SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 2_000_000
# A fitted row's missing cell is filled with the median of DONORS complete rows, the nearest in a
# sample of DONOR_ROWS. One donor would do, but for the chance that it is an outlier.
DONORS = 5
DONOR_ROWS = 10_000
# The most neighbours that a row is compared with to see which columns set it apart.
COMPARED = 10


@dataclass(frozen=True, eq=False)
class Reference:
    """A row is judged on the cells that it has. As a neighbour of others it needs a whole place, so
    there its missing cells are filled in. Rows with no cells are nobody's neighbour."""

    space: Space
    index: Index
    positions: Ints
    """Where each of the index's rows stands in the table."""
    rows: int
    """The table's rows that have any cell. If the index holds a sample, this is an estimate."""

    @classmethod
    def fit(cls, data: Data, scale: Scale | None) -> tuple["Reference", Floats]:
        """The reference, and its rows as queries, with their missing cells."""
        space = Space.fit(data, scale)
        # A sample's order comes from its content, so shuffling the table breaks no tie differently.
        drawn = data.sample(data.rows if data.held else _bounded(SAMPLE_ROWS, data))
        queries, positions = coordinates(space, drawn), drawn.positions
        if positions is None:
            positions = np.full(len(drawn), -1)
        points = queries
        if np.isnan(queries).any() or not len(space.varying):
            some = has_cells(space, drawn)
            queries, positions = queries[some], positions[some]
            points = filled(queries, donors(data, space))
        if len(points) < 2:
            raise TooFewRowsError(
                f"Comparing rows with their neighbours needs 2 rows with values, and"
                f" {data.layout.table} has {len(points)}."
            )
        rows = -(-len(points) * data.rows // len(drawn))
        return cls(space, Index(points), positions, rows), queries

    @property
    def whole(self) -> bool:
        return len(self.index) == self.rows

    def queries(self, batch: Batch) -> Floats:
        return coordinates(self.space, batch)

    def own(self, batch: Batch) -> Ints:
        """Each row's own place in the index; -1 if it is new or was not sampled."""
        positions = batch.positions
        if positions is None:
            return np.full(len(batch), -1)
        order, ascending = self._by_position
        at = ascending.searchsorted(positions).clip(max=len(order) - 1)
        return np.where(ascending[at] == positions, order[at], -1)

    def neighbours(self, asked: int | None, usual: int) -> int:
        """The number of neighbours to use: the one asked for, or as near `usual` as rows allow."""
        if asked is None:
            return max(min(usual, (len(self.index) - 1) // 2), 1)
        if asked >= len(self.index):
            raise TooFewRowsError(
                f"k = {asked} needs more than {counted(asked, 'row')}, and there are"
                f" {len(self.index):,}. Lower k, or leave it out."
            )
        return int(asked)

    def check(self, layout: Layout) -> None:
        self.space.check(layout)
        self.index.check(len(layout))
        require_shape(self.positions, [len(self.index)], np.int64)
        if not 2 <= len(self.index) <= self.rows:
            raise ValueError("the count of fitted rows is wrong")

    @cached_property
    def _by_position(self) -> tuple[Ints, Ints]:
        order = self.positions.argsort()
        return order, self.positions[order]


def coordinates(space: Space, batch: Batch) -> Floats:
    """Rows in the space. Unscaled rows are not centred either, which could round a tie apart."""
    placed = space.place(batch.matrix) if space.scaled else batch.matrix.clip(-LARGEST, LARGEST)
    placed[:, np.isnan(space.centre)] = 0.0
    return placed


def has_cells(space: Space, batch: Batch) -> Ints:
    """The rows that have a value in a column that varies, or in any column if none does."""
    cells = batch.matrix[:, space.varying] if len(space.varying) else batch.matrix
    return np.flatnonzero(~np.isnan(cells).all(axis=1))


def donors(data: Data, space: Space) -> Index:
    """Complete rows to fill others from, or just the centre if they are too few to trust."""
    sample = coordinates(space, data.sample(_bounded(DONOR_ROWS, data)))
    complete = sample[~np.isnan(sample).any(axis=1)]
    if len(complete) >= 2 * DONORS:
        return Index(complete)
    return Index(coordinates(space, Batch(data.layout, space.centre[None])))


def filled(queries: Floats, donors: Index) -> Floats:
    rows, columns = np.nonzero(np.isnan(queries))
    wanting, picks = np.unique(rows, return_inverse=True)
    nearest = donors.nearest(queries[wanting], min(DONORS, len(donors))).indices
    points = queries.copy()
    points[rows, columns] = np.median(donors.points[nearest[picks], columns[:, None]], axis=1)
    return points


def contrasts(
    index: Index, queries: Floats, k: int, skip: Ints | None = None
) -> tuple[Floats, Floats]:
    """Each query's distance to its k-th nearest row, and what each column adds to such distances.

    Only the outer neighbours count, because the inner ones may be fellow outliers.
    """
    outer = index.nearest(queries, k, skip=skip, keep=min((k + 1) // 2, COMPARED))
    total = np.zeros(queries.shape)

    def add(start: int, stop: int) -> None:
        for neighbour in outer.indices[start:stop].T:
            total[start:stop] += (queries[start:stop] - index.points[neighbour]) ** 2

    in_blocks(add, len(queries), max(BLOCK_CELLS // queries.shape[1], 1))
    return outer.distances[:, -1], total


def _bounded(rows: int, data: Data) -> int:
    return max(min(rows, SAMPLE_CELLS // len(data.layout)), 2 * DONORS)
