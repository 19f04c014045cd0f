"""The search for the curve that most rows follow: an S-estimate from many small starts.

An S-estimate minimises a scale of the residuals that up to half of them cannot inflate, wherever
their predictors lie. Indicators make small subsets singular, so levels are first swept out by
their medians, and join the fit once the slopes are roughly right.
"""

import math
from collections.abc import Sequence

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints
from farout.engine.data import SEED, spaced
from farout.stats.spread import MAD_TO_SIGMA

# Tukey's bisquare with this cut-off has a mean loss of one half on standard normal residuals.
BISQUARE = 1.5476
# Rows on which the starts compete. More tell close rivals apart, at a cost for every start.
SEARCH_ROWS = 400
FINALISTS = 5
FIRST_STEPS, FINAL_STEPS, POLISH_STEPS = 2, 10, 6
# Enough starts are drawn that, when only GOOD_SHARE of the rows are good, the chance that every
# start holds an outlier is MISS.
GOOD_SHARE, MISS = 0.55, 1e-4
# A step leaves alone any coefficient that the weighted rows say nothing about.
RIDGE = 1e-12


def resistant_residuals(
    terms: Floats, target: Floats, smooth: Bools, groups: Sequence[Ints], starts: int, floor: float
) -> tuple[Floats, float]:
    """The residuals from the S-estimate, and their scale, which is at least `floor`.

    `smooth` marks the terms that are not indicators; `groups` has the codes of those that are.
    """
    ones = np.ones((len(target), 1))
    swept = np.column_stack([ones, *(_swept(term, groups) for term in terms.T[smooth])])
    residuals = _swept(target, groups)
    with np.errstate(over="ignore", invalid="ignore"):
        if smooth.any():
            rows = spaced(len(target), max(SEARCH_ROWS, 10 * swept.shape[1]))
            residuals = residuals - swept @ _best_start(swept[rows], residuals[rows], starts, floor)
        whole = np.hstack([ones, terms])
        rank = swept.shape[1] + sum(int(codes.max()) for codes in groups)
        for _ in range(POLISH_STEPS):
            residuals = _swept(residuals, groups)
            scale = _scales(residuals[None], rank, floor)
            residuals = residuals - whole @ _steps(whole, residuals[None], scale)[0]
        residuals = _swept(residuals, groups)
        return residuals, float(_scales(residuals[None], rank, floor)[0, 0])


def _swept(values: Floats, groups: Sequence[Ints]) -> Floats:
    """The values less the median of their level, for one category after another."""
    for codes in groups:
        order = np.argsort(values)
        ordered = values[order[np.argsort(codes[order], kind="stable")]]
        counts = np.bincount(codes)
        first = np.cumsum(counts) - counts
        medians = (ordered[first + (counts - 1) // 2] + ordered[first + counts // 2]) / 2
        values = values - medians[codes]
    return values


def _best_start(terms: Floats, target: Floats, most: int, floor: float) -> Floats:
    width = terms.shape[1]
    weights = np.vstack([_central(terms, target), _subsets(terms, most)])
    fits = _weighted(terms, weights, np.broadcast_to(target, weights.shape))
    for steps, survivors in ((FIRST_STEPS, FINALISTS), (FINAL_STEPS, 1)):
        for _ in range(steps):
            residuals = target - fits @ terms.T
            fits += _steps(terms, residuals, _scales(residuals, width, floor, rounds=1))
        scales = _scales(target - fits @ terms.T, width, floor)
        fits = fits[np.argsort(scales[:, 0], kind="stable")[:survivors]]
    best: Floats = fits[0]
    return best


def _central(terms: Floats, target: Floats) -> Bools:
    """Deterministic starts, for when terms are many: the rows nearest the middle."""
    away = np.abs(np.column_stack([terms, target]))
    away /= np.maximum(np.quantile(away, 0.75, axis=0), np.finfo(float).eps)
    distance = np.square(away).sum(axis=1)
    central: Bools = distance <= np.quantile(distance, [0.5, 0.75, 0.9, 1])[:, None]
    return central


def _subsets(terms: Floats, most: int) -> Floats:
    """Random sets of as many rows as there are terms, as weights of 0 and 1."""
    rows, width = terms.shape
    needed = -math.log(MISS) / max(GOOD_SHARE**width, 1 / most)
    # A term that is mostly zero has a slope only in a set that holds one of its other rows.
    varies = terms != 0
    counts = varies.sum(axis=0)
    chances = 1 + varies @ np.where(counts < rows / 2, rows / width / np.maximum(counts, 1), 0)
    clocks = np.random.default_rng(SEED).exponential(size=(min(int(needed), most), rows)) / chances
    last = min(width, rows) - 1
    chosen: Bools = clocks <= np.partition(clocks, last, axis=1)[:, last, None]
    return chosen.astype(np.float64)


def _scales(residuals: Floats, rank: int, floor: float, rounds: int = 8) -> Floats:
    """For each fit, the scale at which the bisquare loss sums to half the degrees of freedom."""
    rows = residuals.shape[1]
    sizes = np.nan_to_num(np.abs(residuals), nan=np.inf)
    middle = min((rows + rank) // 2, rows - 1)
    scales = np.maximum(MAD_TO_SIGMA * np.partition(sizes, middle, axis=1)[:, middle, None], floor)
    for _ in range(rounds):
        near = _nearness(sizes, scales)
        loss = rows - (near * near * near).sum(axis=1, keepdims=True)
        scales = np.maximum(scales * np.sqrt(2 * loss / max(rows - rank, 1)), floor)
    found: Floats = scales
    return found


def _nearness(residuals: Floats, scales: Floats) -> Floats:
    near: Floats = np.fmax(1 - np.square(residuals / (BISQUARE * scales)), 0)
    return near


def _steps(terms: Floats, residuals: Floats, scales: Floats) -> Floats:
    """One step of reweighted least squares for each fit."""
    return _weighted(terms, np.square(_nearness(residuals, scales)), residuals)


def _weighted(terms: Floats, weights: Array, targets: Floats) -> Floats:
    """The least-squares coefficients for each row of weights and of targets."""
    grams = (terms.T * weights[:, None, :]) @ terms
    sizes = np.sqrt(np.einsum("stt->st", grams))
    sizes[sizes == 0] = 1
    grams = grams / sizes[:, :, None] / sizes[:, None, :] + RIDGE * np.eye(terms.shape[1])
    moments = np.where(weights > 0, weights * targets, 0) @ terms / sizes
    fits: Floats = np.linalg.solve(grams, moments[..., None])[..., 0] / sizes
    return fits
