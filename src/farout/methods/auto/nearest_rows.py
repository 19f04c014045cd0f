"""Rows that lie far from every ordinary row, though no one cell is to blame."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.engine.data import spaced
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.reading import read
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.distribution import fit_distributions
from farout.methods.auto.marginal.gaps import CLUMP_SHARE, POPULATION_ROWS, POPULATION_SHARE, bulk
from farout.methods.auto.marginal.levels import usual_for_a_level
from farout.methods.auto.marginal.samples import Samples
from farout.requiring import require_shape

FEWEST_ROWS, REFERENCE_ROWS, TRIAL_ROWS = 20, 384, 1536
# Most rows are near one of this many reference rows, and need not be compared with the rest.
FIRST_LOOK = 16
# An isolated row is at least this many times as far from the ordinary rows as 95% of rows are.
LEAST_RATIO = 2.0
# This many isolated rows together are a clump, whose members cannot vouch for one another.
CLUMP_ROWS = 4
# The share of a squared distance above which it is the doing of one column.
ONE_COLUMN = 0.8
# The outer twentieth or so of a column is its tail.
TAIL_SURPRISE = 3.0


@dataclass(frozen=True, eq=False)
class Isolation:
    reference: Floats
    """Ordinary rows as points, measures by rows."""
    clumps: Floats
    """The points of the clumps that the sample showed."""
    limit: float

    def suspects(self, cells: CellModel, columns: Floats) -> Bools:
        points = cells.points(columns)
        far = _squares(self.reference[:, :FIRST_LOOK], points).min(axis=0) > self.limit**2
        far[far] = _squares(self.reference, points[:, far]).min(axis=0) > self.limit**2
        return np.asarray(far)

    def find(self, cells: CellModel, grid: Grid) -> tuple[Ints, Floats, Floats]:
        """The isolated rows, their distances, and each measure's part in them."""
        rows = np.flatnonzero(self.suspects(cells, grid.values))
        if not len(rows):
            return rows, np.zeros(0), np.zeros((len(cells.measures), 0))
        points = cells.points(grid.values[:, rows])
        nearest = self.reference[:, _squares(self.reference, points).argmin(axis=0)]
        parts = np.nan_to_num(points - nearest) ** 2
        distances = np.sqrt(parts.sum(axis=0))
        main = parts.argmax(axis=0)
        # A value that is merely large has been judged already, by its column and its row.
        alone = parts.max(axis=0) > ONE_COLUMN * distances**2
        excused = alone | _is_foreseen(cells, grid.take(rows), main)
        excused &= (_squares(self.clumps, points) > self.limit**2).all(axis=0)
        return rows[~excused], distances[~excused], parts[:, ~excused]

    def check(self, measures: int) -> None:
        require_shape(self.reference, [measures, None])
        require_shape(self.clumps, [measures, None])
        if not (self.reference.size and self.limit > 0):
            raise ValueError("there are no ordinary rows")


def fit_isolation(
    points: Floats, categories: Mapping[int, Ints], rows: int, surprise: float
) -> Isolation | None:
    """From the points of a sample, in random order, of a table of `rows` rows."""
    if len(points) < 2 or points.shape[1] < FEWEST_ROWS:
        return None
    trial = spaced(points.shape[1], TRIAL_ROWS)
    points = points[:, trial]
    filled = np.nan_to_num(points)
    ordinary = _ordinary(filled, rows)
    squares = _squares(filled[:, ordinary], points)
    squares[np.arange(len(ordinary)), ordinary] = np.inf
    distances = np.sqrt(np.maximum(squares.min(axis=0), 0))
    usual = bulk(Samples.of([np.sort(distances)]))
    wide = usual.at(usual.count * 95 // 100).item()
    if wide < 1e-3:
        return None
    limit = max(float(fit_distributions(usual)[0].bounds(surprise)[1]), LEAST_RATIO * wide, 1.0)

    far = distances > limit
    own_kind = far & usual_for_a_level(far, {at: codes[trial] for at, codes in categories.items()})
    strays = filled[:, far & ~own_kind]
    together = (_squares(strays, strays) < limit**2).sum(axis=0) >= CLUMP_ROWS
    reference = filled[:, np.append(ordinary, np.flatnonzero(own_kind))]
    return Isolation(reference, strays[:, together], limit)


def _is_foreseen(cells: CellModel, grid: Grid, measure: Ints) -> Bools:
    """Whether one cell of each row is far out in its column, as the rest of the row suggests."""
    model, order = cells.predictive, np.argsort(measure, kind="stable")
    own = read(model, cells.rows(grid), measure[order], order).take(np.argsort(order))
    low, high = model.marginals.bounds(TAIL_SURPRISE)[:, measure]
    in_tail: Bools = (own.value < low) | (own.value > high)
    return in_tail & model.explains(own.predictions, own.value, own.likelihoods.surprise)


def _ordinary(points: Floats, rows: int) -> Ints:
    """Some points that have more company than the largest clump could give them."""
    picks = spaced(points.shape[1], REFERENCE_ROWS)
    clump = min(CLUMP_SHARE, max(POPULATION_SHARE, POPULATION_ROWS / rows))
    rank = int(clump * len(picks))
    loneliness = np.partition(_squares(points[:, picks], points[:, picks]), rank, axis=1)[:, rank]
    return picks[loneliness <= np.quantile(loneliness, 1 - min(1.5 * clump, 0.35))]


def _squares(reference: Floats, points: Floats) -> Floats:
    """Squared distances, reference rows by points, over the measures that each point has."""
    # One product gives all three parts of each square: the two lengths and the cross term.
    missing, ones = np.isnan(points), np.ones((1, reference.shape[1]))
    if missing.any():
        points, lengths, present = np.where(missing, 0.0, points), reference**2, ~missing
    else:
        lengths, present = (reference**2).sum(axis=0), np.ones(points.shape[1], bool)
    own = np.einsum("ij,ij->j", points, points)
    parts = np.vstack([-2 * reference, lengths, ones])
    return np.asarray(parts.T @ np.vstack([points, present, own]))
