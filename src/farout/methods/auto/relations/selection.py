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

    def threshold() -> float:
        share = max(LEAST_GAIN, -math.expm1(-penalty / max(rows - len(chosen) - 2, 1)))
        return share * (abs(float(shared[target])) + floor)

    for allowed in stages:
        needed = np.where(allowed, least, np.inf)
        while len(chosen) < most:
            gains = shared * shared / np.where(variances > needed, variances, np.inf)
            best = int(gains.argmax())
            if gains[best] <= threshold():
                break
            row = factor.add(best)
            shared -= row * row[target]
            chosen.append(best)
    return _pruned(gram, target, np.array(chosen, np.int64), threshold())


def _pruned(gram: Floats, target: int, chosen: Ints, threshold: float) -> tuple[Ints, Floats]:
    """Without the early choices that later ones made needless."""
    while True:
        products = gram.take(chosen, 0)
        inverse = np.asarray(np.linalg.inv(products.take(chosen, 1)), np.float64)
        losses = (inverse @ products[:, target]) ** 2 / inverse.diagonal()
        if len(chosen) < 2 or losses[weakest := losses.argmin()] > threshold:
            return chosen, inverse
        chosen = chosen[chosen != chosen[weakest]]
