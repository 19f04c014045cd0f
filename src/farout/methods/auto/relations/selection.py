"""Stepwise choice of predictors, from their cross products alone."""

import math

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.stats.cholesky import PartialCholesky

MOST_TERMS = 24
ROWS_A_TERM = 6
# The least share of the remaining variance that a term must explain, however many rows there are.
LEAST_GAIN = 0.01
_COLLINEAR = 1e-9


def select(
    gram: Floats, target: int, stages: list[Bools], rows: int, floor: float
) -> tuple[Ints, Floats]:
    """The terms that predict `target`, taking all that help from each stage before the next, and
    the inverse of their cross products.

    `floor` is a sum of squares that rounding alone would leave, below which nothing is a gain.
    """
    penalty = 2 * math.log(len(gram)) + 3
    most = min(MOST_TERMS, max(1, rows // ROWS_A_TERM))
    factor = PartialCholesky(gram, most)
    variances, shared = factor.residuals, gram[target].copy()
    least = _COLLINEAR * variances + 1e-9
    chosen: list[int] = []

    needed = _threshold(penalty, rows) * (shared[target] + floor)
    for allowed in stages:
        # A term that may not be chosen, or that the chosen ones give, has an endless variance.
        least_here = np.where(allowed, least, np.inf)
        while len(chosen) < most:
            gains = shared * shared / np.where(variances > least_here, variances, np.inf)
            best = int(gains.argmax())
            if gains[best] <= needed:
                break
            row = factor.add(best)
            shared -= row * row[target]
            chosen.append(best)
            needed = _threshold(penalty, rows - len(chosen)) * (abs(shared.item(target)) + floor)
    return _pruned(gram, target, np.array(chosen, np.int64), needed)


def _threshold(penalty: float, rows: int) -> float:
    """The share of what is left that a term must explain."""
    return max(LEAST_GAIN, -math.expm1(-penalty / max(rows - 2, 1)))


def _pruned(gram: Floats, target: int, chosen: Ints, threshold: float) -> tuple[Ints, Floats]:
    """Without the early choices that later ones made needless."""
    while True:
        products = gram.take(chosen, 0)
        inverse = np.asarray(np.linalg.inv(products.take(chosen, 1)), np.float64)
        losses = (inverse @ products[:, target]) ** 2 / inverse.diagonal()
        if len(chosen) < 2 or losses[weakest := losses.argmin()] > threshold:
            return chosen, inverse
        chosen = chosen[chosen != chosen[weakest]]
