"""Stepwise choice of predictors, from their cross products alone, for many targets at once."""

from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.stats.cholesky import PartialCholesky

MOST_TERMS = 24
ROWS_A_TERM = 6
# The least share of the remaining variance that a term must explain, however many rows there are.
LEAST_GAIN = 0.01
_COLLINEAR = 1e-9


class Choices(NamedTuple):
    """What each target may be predicted from."""

    gram: Ints
    """Which of the matrices of cross products is its own."""
    target: Ints
    """Its place in that."""
    offered: Bools
    preferred: Bools
    """Both are targets by terms. All the preferred terms that help are taken before any other."""
    penalty: Floats
    """Twice the log likelihood that a term must add."""
    rows: Ints
    floor: Floats
    """A sum of squares that rounding alone would leave, below which nothing is a gain."""


class Selection(NamedTuple):
    """Targets by MOST_TERMS. Past each one's `size`, the terms are -1 and the rest is 0."""

    size: Ints
    terms: Ints
    weights: Floats
    inverse: Floats
    """Of the terms' cross products."""


def select(grams: Floats, choices: Choices) -> Selection:
    return _pruned(grams, choices, *_forward(grams, choices))


def _forward(grams: Floats, choices: Choices) -> tuple[Ints, Floats]:
    """The chosen terms, and the sum of squares that one more would have had to explain."""
    steps, rows = np.arange(MOST_TERMS + 1), choices.rows[:, None]
    shares = -np.expm1(-choices.penalty[:, None] / np.maximum(rows - steps - 2, 1))
    shares, most = np.maximum(shares, LEAST_GAIN), np.clip(rows[:, 0] // ROWS_A_TERM, 1, MOST_TERMS)
    factor = PartialCholesky(grams, choices.gram, MOST_TERMS)
    chosen, needed = np.full((len(rows), MOST_TERMS), -1), np.zeros(len(rows))
    # From here on the arrays hold only the targets that are still choosing.
    live = own = np.arange(len(rows))
    shared, target, floor = grams[choices.gram, choices.target], choices.target, choices.floor
    least = np.where(choices.offered, _COLLINEAR * factor.residuals + 1e-9, np.inf)
    preferred, preferring = choices.preferred, True
    for step in steps.tolist():
        needed[live] = threshold = shares[:, step] * (abs(shared[own, target]) + floor)
        # A term that may not be chosen, or that the chosen ones give, has an endless variance.
        gains = shared * shared / np.where(factor.residuals > least, factor.residuals, np.inf)
        best = gains.argmax(axis=1)
        if preferring:
            first = (gains * preferred).argmax(axis=1)
            early = (gains[own, first] > threshold) & preferred[own, first]
            best, preferred = np.where(early, first, best), preferred & early[:, None]
            preferring = bool(np.count_nonzero(early))
        going = ((gains[own, best] > threshold) & (most > step)).nonzero()[0]
        if not len(going):
            break
        if len(going) < len(live):
            factor.keep(going)
            state = live, best, shares, most, shared, target, floor, least, preferred
            live, best, shares, most, shared, target, floor, least, preferred = (
                each[going] for each in state
            )
            own = own[: len(going)]
        added = factor.add(best)
        shared -= added * added[own, target, None]
        chosen[live, step] = best
    return chosen, needed


def _pruned(grams: Floats, choices: Choices, chosen: Ints, needed: Floats) -> Selection:
    """Without the early choices that later ones made needless."""
    count = np.count_nonzero(chosen >= 0, axis=1)
    weights, inverses = np.zeros(chosen.shape), np.zeros((*chosen.shape, MOST_TERMS))
    # A target that loses a term is looked at again, with those that have one fewer.
    for size in range(count.max(), 0, -1):
        if not len(own := (count == size).nonzero()[0]):
            continue
        gram, terms = choices.gram[own, None], chosen[own, :size]
        inverse = np.linalg.inv(grams[gram[..., None], terms[..., None], terms[:, None]])
        slopes = np.matvec(inverse, grams[gram, terms, choices.target[own, None]])
        losses = slopes * slopes / inverse.diagonal(axis1=1, axis2=2)
        weights[own, :size], inverses[own, :size, :size] = slopes, inverse
        if size > 1 and (weak := losses.min(axis=1) <= needed[own]).any():
            own, left = own[weak], np.arange(size) != losses[weak].argmin(axis=1)[:, None]
            chosen[own, : size - 1] = terms[weak][left].reshape(len(own), size - 1)
            chosen[own, size - 1], count[own], weights[own], inverses[own] = -1, size - 1, 0, 0
    return Selection(count, chosen, weights, inverses)
