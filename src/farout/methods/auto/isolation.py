"""Rows that lie far from every ordinary row, though no one cell is to blame."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.engine.data import spaced
from farout.methods.auto.cells import EXPLAINED_SHARE, EXPLAINED_SURPRISE, Cells
from farout.methods.auto.distribution import bulk, fit_distribution
from farout.methods.auto.tails import CLUMP_SHARE, POPULATION_ROWS, POPULATION_SHARE
from farout.methods.protocol import require_shape

FEWEST_ROWS, REFERENCE_ROWS, TRIAL_ROWS = 20, 384, 1536
# Most rows are near one of this many reference rows, and need not be compared with the rest.
FIRST_LOOK = 16
# An isolated row is at least this many times as far from the ordinary rows as 95% of rows are.
LEAST_RATIO = 2.0
# A large row that its relations explain is rare, not wrong, up to this many times the limit.
EXPLAINED_REACH = 8.0


@dataclass(frozen=True, eq=False)
class Isolation:
    reference: Floats
    """Ordinary rows as points, measures by rows."""
    limit: float

    def suspects(self, cells: Cells, columns: Floats) -> Bools:
        points = as_points(cells, columns)
        far = np.ones(points.shape[1], bool)
        far &= _squares(self.reference[:, :FIRST_LOOK], points).min(axis=0) > self.limit**2
        far[far] = _squares(self.reference, points[:, far]).min(axis=0) > self.limit**2
        return far

    def check(self, measures: int) -> None:
        require_shape(self.reference, [measures, None])
        if not (self.reference.size and self.limit > 0):
            raise ValueError("there are no ordinary rows")

    def find(self, cells: Cells, columns: Floats) -> tuple[Ints, Floats, Floats]:
        """The isolated rows, their distances, and each measure's share in them."""
        points = as_points(cells, columns)
        squares = _squares(self.reference, points)
        distances = np.sqrt(np.maximum(squares.min(axis=0), 0))
        far = distances > self.limit
        rows, distances = np.flatnonzero(far), distances[far]
        nearest = self.reference[:, squares[:, far].argmin(axis=0)]
        shares = np.nan_to_num(points[:, rows] - nearest) ** 2
        shares /= shares.sum(axis=0) + 1e-300
        if not len(rows):
            return rows, distances, shares
        excused = _explained(cells, columns[:, rows])[shares.argmax(axis=0), np.arange(len(rows))]
        kept = ~excused | (distances > EXPLAINED_REACH * self.limit)
        return rows[kept], distances[kept], shares[:, kept]


def as_points(cells: Cells, columns: Floats) -> Floats:
    """Measures by rows, each on its own scale in units of its spread. A mass point is left out."""
    points = np.empty((len(cells.measures), columns.shape[1]))
    for at, measure in enumerate(cells.measures):
        profile, values = measure.profile, columns[measure.column]
        hump = max(profile.humps, key=lambda each: each.share)
        scale = hump.scale
        spread = hump.shape.spread
        if len(profile.humps) > 1:
            scale, spread = profile.scales[0], profile.spread / profile.scales[0].unit / 2
        middle = scale.forward(np.array(profile.median if len(profile.humps) > 1 else 0.0))
        middle = middle if len(profile.humps) > 1 else hump.shape.centre
        points[at] = (scale.forward(values) - middle) / spread
        if profile.mass_share:
            points[at, values == profile.mass] = np.nan
    return np.clip(points, -1e30, 1e30, out=points)


def fit_isolation(cells: Cells, columns: Floats, rows: int, surprise: float) -> Isolation | None:
    """From a sample of a table of `rows` rows, in random order."""
    if len(cells.measures) < 2 or columns.shape[1] < FEWEST_ROWS:
        return None
    points = as_points(cells, columns[:, spaced(columns.shape[1], TRIAL_ROWS)])
    picks = spaced(points.shape[1], REFERENCE_ROWS)
    pool = np.nan_to_num(points[:, picks])
    clump = min(CLUMP_SHARE, max(POPULATION_SHARE, POPULATION_ROWS / rows))
    rank = int(clump * len(picks))
    loneliness = np.partition(_squares(pool, pool), rank, axis=1)[:, rank]
    ordinary = np.flatnonzero(loneliness <= np.quantile(loneliness, 1 - min(1.5 * clump, 0.35)))
    squares = _squares(pool[:, ordinary], points)
    squares[np.arange(len(ordinary)), picks[ordinary]] = np.inf
    distances = np.sort(np.sqrt(np.maximum(squares.min(axis=0), 0)))
    distances = distances[bulk(distances)]
    usual = float(distances[len(distances) * 95 // 100])
    if usual < 1e-3:
        return None
    shape = fit_distribution(distances)
    limit = max(float(shape.bounds(surprise)[1]), LEAST_RATIO * usual, 1.0)
    return Isolation(pool[:, ordinary], limit)


def _squares(reference: Floats, points: Floats) -> Floats:
    """Squared distances, reference rows by points, over the measures that each point has."""
    missing = np.isnan(points)
    if missing.any():
        points = np.where(missing, 0.0, points)
        lengths = (reference**2).T @ (1.0 - missing)
    else:
        lengths = (reference**2).sum(axis=0)[:, None]
    squares = (-2 * reference.T) @ points
    squares += lengths
    squares += np.einsum("ij,ij->j", points, points)
    return squares


def _explained(cells: Cells, columns: Floats) -> Bools:
    """Measures by rows: whether the cell is extreme in its column but foreseen by its row."""
    reading = cells.read(columns)
    explained = reading.surprise < EXPLAINED_SURPRISE
    for at, outlook in enumerate(reading.outlooks):
        values, profile = reading.values[at], outlook.measure.profile
        low, high = profile.bounds(3.0)
        near = np.abs(values - outlook.expected) < EXPLAINED_SHARE * np.abs(values - profile.median)
        explained[at] &= near & ((values < low) | (values > high))
    return explained
