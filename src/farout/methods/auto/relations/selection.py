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


def select(gram: Floats, target: int, stages: list[Bools], rows: int, floor: float) -> Ints:
    """The terms that predict `target`, taking all that help from each stage before the next.

    `floor` is a sum of squares that rounding alone would leave, below which nothing is a gain.
    """
    penalty = 2 * math.log(len(gram)) + 3
    most = min(MOST_TERMS, max(1, rows // ROWS_A_TERM))
    factor = PartialCholesky(gram, most)
    least = _COLLINEAR * factor.residuals + 1e-9
    shared = gram[target].copy()
    chosen: list[int] = []
    for allowed in stages:
        while len(chosen) < most:
            variances = factor.residuals
            gains = shared**2 / np.maximum(variances, least) * (allowed & (variances > least))
            best = int(gains.argmax())
            if gains[best] <= _worth(penalty, rows - len(chosen)) * (abs(shared[target]) + floor):
                break
            row = factor.add(best)
            shared -= row * row[target]
            chosen.append(best)
    threshold = _worth(penalty, rows - len(chosen)) * (abs(shared[target]) + floor)
    return _pruned(gram, target, np.array(chosen, np.int64), threshold)


def _worth(penalty: float, rows: int) -> float:
    return max(LEAST_GAIN, -math.expm1(-penalty / max(rows - 2, 1)))


def _pruned(gram: Floats, target: int, chosen: Ints, threshold: float) -> Ints:
    """Without the early choices that later ones made needless."""
    while len(chosen) > 1:
        inverse = np.linalg.inv(gram[chosen[:, None], chosen])
        losses = (inverse @ gram[chosen, target]) ** 2 / inverse.diagonal()
        if losses.min() > threshold:
            break
        chosen = np.delete(chosen, losses.argmin())
    return chosen
