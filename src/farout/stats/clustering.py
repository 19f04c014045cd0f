"""k-means that outliers cannot derail, and the choice of how many clusters to use."""

import math
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints, frozen
from farout.engine.data import SEED, spaced

# Rows on which starts and numbers of clusters are compared; only the winner sees the whole sample.
TRIAL_ROWS = 1500
TRIAL_ROWS_PER_CLUSTER = 20
STARTS = 3
CANDIDATES = 4
# Lloyd's steps, and the share of the squared error that one must gain, for a trial and at the end.
TRIAL_STEPS, TRIAL_GAIN = 20, 3e-3
FINAL_STEPS, FINAL_GAIN = 100, 1e-4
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
    def tiny(self) -> Bools:
        """The clusters too small to count as a group. The largest never is."""
        rows, sizes = len(self.labels), self.sizes
        share = min(np.clip(2 / math.sqrt(rows), *TINY_SHARES), 1 / (4 * len(sizes)))
        return np.asarray(sizes < min(max(share * rows, LEAST_SIZE), sizes.max()))


def cluster(points: Floats, count: int | None, ties: Floats) -> Clustering:
    """Clusters of centred rows, which may hold NaN. `ties` is each column's least variance."""
    rows = points
    best = _fitted(rows, count, ties)
    for _ in range(REFITS):
        rest = ~best.tiny[best.labels]
        if rest.all() or rest.sum() < max(count or 0, len(points) / 2):
            break
        again = _fitted(rows[rest], count, ties)
        # A requested number of clusters may include the tiny ones; a refit would then split a real
        # one.
        before = Clustering(best.centres, best.labels[rest], best.squares[rest])
        old, new = (_description_length(rows[rest], each, ties) for each in (before, again))
        if count and old <= new:
            break
        rows, best = rows[rest], again
    largest_first = np.argsort(-best.sizes, kind="stable")[: np.count_nonzero(best.sizes)]
    return _settled(by_column(points), best.centres[largest_first], 0, 0.0)


def by_column(points: Floats) -> Floats:
    return frozen(points.T)


def _fitted(points: Floats, count: int | None, ties: Floats) -> Clustering:
    trial = points[spaced(len(points), max(TRIAL_ROWS, TRIAL_ROWS_PER_CLUSTER * (count or 0)))]
    columns, random = by_column(trial), np.random.default_rng(SEED)
    if count:
        firsts = np.nan_to_num(trial[random.integers(len(trial), size=(STARTS, 1))])
        seeds = [_settled(columns, first, 0, 0.0) for first in firsts]
        trials = [_extended(columns, seed, count - 1, random) for seed in seeds]
        best = min(trials, key=lambda each: each.squares.sum())
    else:
        trials = [_settled(columns, np.zeros((1, len(columns))), 1, 0.0)]
        while len(trials) < min(MOST_PICKED, len(trial) // ROWS_PER_PICKED):
            trials.append(_extended(columns, trials[-1], 1, random))
        best = min(trials, key=lambda each: _description_length(trial, each, ties))
    return _settled(by_column(points), best.centres, FINAL_STEPS, FINAL_GAIN)


def _extended(
    columns: Floats, start: Clustering, more: int, random: np.random.Generator
) -> Clustering:
    from farout.kernels.centres import sow

    added = np.empty((more, len(columns)))
    sow(columns, added, start.squares.copy(), random.random((more, CANDIDATES)))
    return _settled(columns, np.concatenate([start.centres, added]), TRIAL_STEPS, TRIAL_GAIN)


def _settled(columns: Floats, centres: Floats, steps: int, gain: float) -> Clustering:
    from farout.kernels.centres import settle

    centres = centres.copy()
    return Clustering(centres, *settle(columns, centres, steps, gain))


def _description_length(points: Floats, clustering: Clustering, ties: Floats) -> float:
    """The BIC of a mixture of normal clusters of one shape and any size, with hard assignments.

    It includes the cost of coding each row's cluster, so cutting one normal cloud in two does not
    improve it.
    """
    count, width = points.shape
    residuals = points - clustering.centres[clustering.labels]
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
    return float((1 - missing.mean()) * count * volume / 2 + naming + parameters)


def _pooled(residuals: Floats, ties: Floats) -> tuple[float, Floats]:
    """The log determinant of the covariance, and each row's mean square after whitening."""
    count, width = residuals.shape
    variances = np.einsum("ij,ij->j", residuals, residuals) / count * (1 + 1e-9) + ties
    volume, standard = np.log(variances).sum(), residuals / np.sqrt(variances)
    if width <= min(CORRELATED_COLUMNS, count // 5):
        correlation = standard.T @ standard / count
        np.fill_diagonal(correlation, 1)
        factor = np.linalg.cholesky(correlation)
        volume += 2 * np.log(np.diag(factor)).sum()
        standard = standard @ np.linalg.inv(factor).T
    return volume, np.einsum("ij,ij->i", standard, standard) / width
