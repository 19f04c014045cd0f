"""A robust covariance: the minimum covariance determinant, regularised and then reweighted.

Concentration steps (Rousseeuw and Van Driessen, 1999) find the tightest half of the rows. Then
every row that could belong with those is taken back, until no more can.
"""

import math
from dataclasses import replace

import numpy as np

from farout.arrays import Array, Bools, Floats
from farout.engine.data import SEED, spaced
from farout.stats.covariance import FARTHEST, Cloud
from farout.stats.spread import MAD_TO_SIGMA, tie_variances

# The least variance in any direction, in robust units: it lets exactly collinear columns invert,
# and a departure from their relation shows from about a thousandth of a spread.
THINNEST = 1e-8
# With fewer rows than this for each column, the covariance is shrunk towards the diagonal.
ROWS_PER_COLUMN = 4
# Random starts, the rows they are tried on, and the width beyond which a start is rarely clean.
STARTS = 40
START_ROWS = 400
START_COLUMNS = 16
# Steps after which the subset has all but settled.
CONCENTRATIONS = 4
REWEIGHTINGS = 12
# The share of a large clean sample that reweighting leaves out. A small one loses less, because
# its tightest half is a poor guide: a quarter of the share at this many rows for each column.
TRIM = 0.025
TRIM_ROWS_PER_COLUMN = 30
# If the fit keeps a smaller share of the rows than this, the rest are a second group, not outliers.
MAJORITY = 0.55


def robust_cloud(points: Floats) -> Cloud:
    """The cloud that most rows form. They are robustly centred and scaled, and may hold NaN."""
    points = points.clip(-FARTHEST, FARTHEST)
    count, width = points.shape
    ridge = tie_variances(points) + THINNEST
    if wide := is_wide(points):
        ridge += min(width / (2 * _worth(points) * count), 1.0)
    cloud, kept = _reweighted(points, *_tightest_half(points, ridge, wide), ridge, wide)
    if kept.mean() < MAJORITY:
        most = _nearest(cloud.distances(points, 0.5), (3 * count + 3) // 4)
        cloud, _ = _reweighted(points, cloud, most, ridge, wide)
    return cloud


def _reweighted(
    points: Floats, cloud: Cloud, kept: Bools, ridge: Floats, wide: bool
) -> tuple[Cloud, Bools]:
    """The reweighted estimate, and its rows: all that are consistent with the kept ones."""
    (count, width), worth = points.shape, _worth(points)
    level = TRIM / (1 + TRIM_ROWS_PER_COLUMN * width / (worth * count)) ** 2
    for _ in range(REWEIGHTINGS):
        cloud = _estimate(points[kept], None if wide else cloud, ridge, max(kept.mean(), 0.5))
        cloud, squares, seen = _held_out(points, kept, cloud, wide)
        admitted = squares <= cloud.limits(level)[seen] ** 2
        settled = (admitted != kept).sum() <= count // 1000
        if 2 * admitted.sum() <= count or (settled and (wide or worth == 1)):
            break
        kept = admitted
    cloud = _estimate(points[kept], None if wide else cloud, ridge, 1 - level)
    return _held_out(points, kept, cloud, wide)[0], kept


def is_wide(points: Floats) -> bool:
    """Whether there are too few rows to estimate a whole covariance."""
    return bool(_worth(points) * len(points) < ROWS_PER_COLUMN * points.shape[1])


def _worth(points: Floats) -> float:
    """The effective sample size of one row, given the missing cells: 1 if there are none."""
    present = 1 - np.isnan(points).mean()
    return max(float(present ** min(points.shape[1], 4)), 0.01)


def _tightest_half(points: Floats, ridge: Floats, wide: bool) -> tuple[Cloud, Bools]:
    """A first cloud, and the rows nearest it."""
    count, width = points.shape
    half = (3 * count + 3) // 4 if wide else (count + width + 1) // 2
    cloud = Cloud(np.zeros(width), np.eye(width), count)
    whole = points[~np.isnan(points).any(axis=1)]
    if width <= START_COLUMNS and 2 * len(whole) >= count and not is_wide(whole):
        cloud = _best_start(whole[spaced(len(whole), START_ROWS)], ridge)
        kept = _nearest(cloud.distances(points, 0.5), half)
    else:
        kept = _nearest(np.nansum(points**2, axis=1) / (~np.isnan(points)).sum(1).clip(1), half)
    for _ in range(0 if wide else CONCENTRATIONS):
        cloud = _estimate(points[kept], cloud, ridge, half / count)
        kept, before = _nearest(cloud.distances(points, 0.5), half), kept
        if (kept == before).all():
            break
    return cloud, kept


def _best_start(points: Floats, ridge: Floats) -> Cloud:
    """Concentrate many small subsets at once, and keep the one with the least determinant."""
    count, width = points.shape
    half = (count + width + 1) // 2
    subsets = np.random.default_rng(SEED).random((STARTS, count)).argpartition(width, axis=1)
    subsets = subsets[:, : width + 1]
    squares = (points**2).sum(axis=1)[None]
    for step in range(CONCENTRATIONS):
        chosen = points[subsets]
        centres = chosen.mean(axis=1, keepdims=True)
        chosen -= centres
        factors = _factor(chosen.mT @ chosen / subsets.shape[1], ridge)
        whitened = (points - centres) @ factors.mT
        found = np.einsum("sij,sij->si", whitened, whitened)
        # The rows nearest the median join in: they are clean even when no random start is.
        squares = found if step else np.concatenate([squares, found])
        subsets = squares.argpartition(half - 1, axis=1)[:, :half]
    best = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1).argmax()
    return Cloud(centres[best, 0], factors[best], count)


def _nearest(distances: Floats, count: int) -> Bools:
    return np.asarray(distances <= np.partition(distances, count - 1)[count - 1])


def _factor(covariance: Array, ridge: Floats) -> Floats:
    """The whitening factor of each covariance, once it is safely positive definite."""
    steps = np.arange(len(ridge))
    covariance[..., steps, steps] += ridge + 1e-12 * covariance[..., steps, steps]
    return np.tril(np.linalg.inv(np.linalg.cholesky(covariance)))


def _estimate(points: Floats, before: Cloud | None, ridge: Floats, share: float) -> Cloud:
    """The cloud of which these rows are the inner share.

    Missing cells take one EM step from `before`. Without one they are filled from no other cell,
    which keeps a row of a wide table from confirming itself.
    """
    from scipy.special import gammainc, gammaincinv

    count, width = points.shape
    if before is None:
        centre, offsets = np.zeros(width), np.nan_to_num(points)
        conditional = np.diag(np.isnan(points).sum(axis=0, dtype=float))
    else:
        centre, conditional = before.centre, np.zeros((width, width))
        offsets, _ = before.completed(points, conditional)
    shift = offsets.mean(axis=0)
    offsets -= shift
    consistency = share / gammainc(width / 2 + 1, gammaincinv(width / 2, share))
    covariance = (consistency * (offsets.T @ offsets) + conditional) / max(count - 1, 1)
    # Hotelling's law for a row that took no part in the estimate.
    worth = _worth(points) * count
    rows = max(worth - width, 1)
    scale = max(worth**2 - 1, 1) / (worth * rows)
    return Cloud(centre + shift, _factor(covariance, ridge), rows, scale=scale)


def _held_out(points: Floats, kept: Bools, cloud: Cloud, wide: bool) -> tuple[Cloud, Floats, Array]:
    """Each row's squared distance from an estimate made without it, and the cells that it has.

    A shrunk covariance has no exact law, so the cloud gets one that matches those distances.
    """
    squares, seen = cloud.squares(points)
    if not wide:
        return cloud, squares, seen
    count = max(int(kept.sum()), 3)
    leverage = (squares[kept] * count / (count - 1) ** 2).clip(max=1 - 1e-9)
    squares[kept] *= count * (count - 2) / (count - 1) ** 3 * count / (1 - leverage)
    # The cube root of a chi-squared variable is close to normal (Wilson and Hilferty, 1931).
    roots = np.cbrt(squares / seen.clip(min=1))
    middle = max(float(np.median(roots)), THINNEST)
    spread = MAD_TO_SIGMA * np.median(np.abs(roots / middle - 1)) * (1 + 3 / math.sqrt(len(roots)))
    cells = max(float(np.median(seen)), 1)
    freedom = max(2 / max(9 * spread**2, 2 / cells), 1)
    scale = middle**3 / (1 - 2 / (9 * freedom)) ** 3
    return replace(cloud, rows=1e6, freedom=freedom / cells, scale=scale), squares, seen
