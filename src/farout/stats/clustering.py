"""k-means that outliers cannot derail, and the choice of how many clusters to use."""

import math
import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints, frozen
from farout.engine.data import SEED, spaced
from farout.tables.batch import over_rows, taken_rows
from farout.threads import on_threads

# Rows on which starts and numbers of clusters are compared; only the winner sees the whole sample.
TRIAL_ROWS = 1500
TRIAL_ROWS_PER_CLUSTER = 20
# With the number of clusters given, a wide table's trials have no more cells than this.
TRIAL_CELLS = 250_000
STARTS = 3
CANDIDATES = 4
# Lloyd's steps, and the share of the squared error that one must gain, for a trial and at the end.
TRIAL_STEPS, TRIAL_GAIN = 20, 3e-3
FINAL_STEPS, FINAL_GAIN = 100, 1e-4
# In a wide table, a step must rather gain this share of the error for each column.
COLUMN_GAIN = 2e-6
# The bounds on a picked number of clusters.
MOST_PICKED = 20
ROWS_PER_PICKED = 6
# Up to this width, the choice allows for correlation between the columns.
CORRELATED_COLUMNS = 50
# Fits made without the tiny clusters of the last one, since gross outliers hide lesser ones.
REFITS = 3
# A tiny cluster's share of the rows is below 2 / sqrt(rows), held within these bounds, and below
# a quarter of an equal share.
TINY_SHARES = (0.01, 0.05)
LEAST_SIZE = 3


class Clustering(NamedTuple):
    centres: Floats
    labels: Ints
    squares: Floats
    """Each row's squared distance from its centre."""

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.labels, minlength=len(self.centres))

    @property
    def least_size(self) -> int:
        """The fewest rows that count as a group. The largest cluster always does."""
        rows, sizes = len(self.labels), self.sizes
        share = min(np.clip(2 / math.sqrt(rows), *TINY_SHARES), 1 / (4 * len(sizes)))
        return math.ceil(min(max(share * rows, LEAST_SIZE), sizes.max()))

    @property
    def tiny(self) -> Bools:
        return self.sizes < self.least_size


class _Points(NamedTuple):
    """Distances are summed along the columns, and means along the rows."""

    rows: Floats
    columns: Floats

    @classmethod
    def of(cls, points: Floats) -> "_Points":
        return cls(frozen(points), by_column(points))


def cluster(points: Floats, count: int | None, ties: Floats) -> Clustering:
    """Clusters of centred rows, which may hold NaN. `ties` is each column's least variance."""
    rows, whole = points, _Points.of(points)
    best = _fitted(whole, count, ties)
    for _ in range(REFITS):
        rest = ~best.tiny[best.labels]
        if rest.all() or rest.sum() < max(count or 0, len(points) / 2):
            break
        kept = taken_rows(rows, np.flatnonzero(rest))
        again = _fitted(_Points.of(kept), count, ties)
        # A requested number of clusters may include the tiny ones; a refit would then split a real
        # one.
        before = Clustering(best.centres, best.labels[rest], best.squares[rest])
        length = partial(_description_length, kept, ties=ties)
        if count and operator.le(*on_threads(length, [before, again])):
            break
        rows, best = kept, again
    largest_first = np.argsort(-best.sizes, kind="stable")[: np.count_nonzero(best.sizes)]
    return _settled(whole, _supported(rows, best)[largest_first], 0, 0.0)


def _supported(points: Floats, clustering: Clustering) -> Floats:
    """The centres, at the median in each column where a sizeable cluster has too few values.

    Rows that lack a column fit any centre in it, so they would make a group with a wild value.
    """
    centres, missing = clustering.centres.copy(), np.isnan(points)
    for label in np.flatnonzero(~clustering.tiny) if missing.any() else ():
        lacking = missing[clustering.labels == label].sum(axis=0)
        known = clustering.sizes[label] - lacking
        centres[label, (known < LEAST_SIZE) & (lacking > known)] = 0
    return centres


def by_column(points: Floats) -> Floats:
    columns = np.empty(points.shape[::-1])
    over_rows(lambda rows: np.copyto(columns[:, rows], points[rows].T), points)
    return frozen(columns)


def _fitted(points: _Points, count: int | None, ties: Floats) -> Clustering:
    total, width = points.rows.shape
    most = min(TRIAL_ROWS, TRIAL_CELLS // width) if count else TRIAL_ROWS
    size = min(max(most, TRIAL_ROWS_PER_CLUSTER * (count or 0)), total)
    trial = points if size == total else _Points.of(points.rows[spaced(total, size)])
    random = np.random.default_rng(SEED)
    if count:
        firsts = np.nan_to_num(trial.rows[random.integers(size, size=(STARTS, 1))])
        draws = random.random((STARTS, count - 1, CANDIDATES))
        trials = list(
            on_threads(
                lambda at: _extended(trial, _settled(trial, firsts[at], 0, 0.0), draws[at]),
                range(STARTS),
            )
        )
        best = min(trials, key=lambda each: each.squares.sum())
    else:
        trials = [_settled(trial, np.zeros((1, width)), 1, 0.0)]
        while len(trials) < min(MOST_PICKED, size // ROWS_PER_PICKED):
            trials.append(_extended(trial, trials[-1], random.random((1, CANDIDATES))))
        best = min(trials, key=lambda each: _description_length(trial.rows, each, ties))
    gain = min(max(width * COLUMN_GAIN, FINAL_GAIN), TRIAL_GAIN)
    return _settled(points, best.centres, FINAL_STEPS, gain)


def _extended(points: _Points, start: Clustering, draws: Floats) -> Clustering:
    """With a further centre for each line of random numbers."""
    from farout.kernels.centres import sow

    added = np.empty((len(draws), len(points.columns)))
    sow(points.columns, added, start.squares.copy(), draws)
    return _settled(points, np.concatenate([start.centres, added]), TRIAL_STEPS, TRIAL_GAIN)


def _settled(points: _Points, centres: Floats, steps: int, gain: float) -> Clustering:
    from farout.kernels.centres import settle

    centres = centres.copy()
    return Clustering(centres, *settle(*points, centres, steps, gain))


def _description_length(points: Floats, clustering: Clustering, ties: Floats) -> float:
    """The BIC of a mixture of normal clusters of one shape and any size, with hard assignments.

    It includes the cost of coding each row's cluster, so cutting one normal cloud in two does not
    improve it.
    """
    count, width = points.shape
    residuals = clustering.centres[clustering.labels]
    np.subtract(points, residuals, out=residuals)
    missing = np.isnan(residuals)
    residuals[missing] = 0
    volume, lengths = _pooled(residuals, ties)
    sizes = clustering.sizes
    # The variance that ties add belongs to every cluster alike.
    spreads = np.bincount(clustering.labels, lengths + 1 - lengths.mean(), len(sizes))
    volume += width * np.dot(sizes, np.log((spreads + 1) / (sizes + 1))) / count
    sizes = sizes[sizes > 0]
    naming = -np.dot(sizes, np.log(sizes / count))
    parameters = len(sizes) * (width + 2) * math.log(count) / 2
    return float(
        (1 - np.count_nonzero(missing) / missing.size) * count * volume / 2 + naming + parameters
    )


def _pooled(residuals: Floats, ties: Floats) -> tuple[float, Floats]:
    """The log determinant of the covariance, and each row's mean square after whitening.

    It overwrites the residuals.
    """
    count, width = residuals.shape
    variances = np.einsum("ij,ij->j", residuals, residuals) / count * (1 + 1e-9) + ties
    volume, standard = np.log(variances).sum(), np.divide(residuals, np.sqrt(variances), residuals)
    if width <= min(CORRELATED_COLUMNS, count // 5):
        correlation = standard.T @ standard / count
        np.fill_diagonal(correlation, 1)
        factor = np.linalg.cholesky(correlation)
        volume += 2 * np.log(np.diag(factor)).sum()
        standard = standard @ np.linalg.inv(factor).T
    return volume, np.einsum("ij,ij->i", standard, standard) / width
