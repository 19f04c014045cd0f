"""Which cell of a row is at fault.

One wrong cell takes its row off every curve that it helps to predict. The culprit is the cell
whose removal leaves the most ordinary row; the rest of the row is then judged without it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.regression.curve import Curve

NOBODY = -1
# Misfit is that of Student's t with this many degrees of freedom: nearly the squared error
# inside the interval, but slow to grow outside, where curves differ mostly in their scales.
FREEDOM = 30
# The culprit is clear if it leads the runner-up by this much misfit: odds of about 7 to 1.
CLEAR_LEAD = 4.0
# A predictor is wild beyond this many standard deviations from what the other predictors imply,
# and this many times as far out as it ever was in the fit.
WILD_SDS, WILD_EXTENTS = 4.0, 1.25


class Blame(NamedTuple):
    culprits: Bools
    """Rows by curves: the cells at fault."""
    rivals: Ints
    """Rows by curves: another column that could as well be the one at fault, or NOBODY."""
    rest: Floats
    """The rows, with the cells at fault missing."""


def blame(curves: Sequence[Curve], matrix: Floats, scores: Floats) -> Blame:
    """Share out the blame in rows that are off a curve. `scores` is rows by curves."""
    rest, scores = matrix.copy(), scores.copy()
    targets = np.array([curve.target.column for curve in curves])
    dependants: dict[int, list[int]] = {int(column): [] for column in targets}
    for at, curve in enumerate(curves):
        for column in dependants.keys() & curve.columns:
            dependants[column].append(at)
    culprits, rivals = np.zeros(scores.shape, np.bool_), np.full(scores.shape, NOBODY)
    suspects = scores > 1
    while len(rows := np.flatnonzero(suspects.any(axis=1))):
        gains = _gains(curves, dependants, rest[rows], scores[rows], suspects[rows])
        each, best = np.arange(len(rows)), gains.argmax(axis=1)
        most = gains[each, best]
        gains[each, best] = -np.inf
        second = gains.argmax(axis=1)
        culprits[rows, best], suspects[rows, best] = True, False
        rest[rows, targets[best]] = np.nan
        for at in np.unique(best):
            changed = rows[best == at]
            for other in dependants[targets[at]]:
                band = curves[other].band(rest[changed])
                scores[changed, other] = band.scores(rest[changed, targets[other]])
                suspects[changed, other] &= (scores[changed, other] > 1) & ~band.blind
            scores[changed, at] = 0
        close = (most - gains[each, second] < CLEAR_LEAD) & ~suspects[rows, second]
        rivals[rows[close], best[close]] = targets[second[close]]
    return Blame(culprits, rivals, rest)


def _gains(
    curves: Sequence[Curve],
    dependants: dict[int, list[int]],
    matrix: Floats,
    scores: Floats,
    suspects: Bools,
) -> Floats:
    """How much misfit goes if each suspect cell does."""
    gains = np.full(scores.shape, -np.inf)
    for at in np.flatnonzero(suspects.any(axis=0)).tolist():
        rows, column = np.flatnonzero(suspects[:, at]), curves[at].target.column
        without = _blanked(matrix[rows], column)
        gains[rows, at] = _misfit(curves[at], scores[rows, at])
        for other in dependants[column]:
            curve = curves[other]
            after = curve.band(without).scores(without[:, curve.target.column])
            gains[rows, at] += _misfit(curve, scores[rows, other]) - _misfit(curve, after)
    return gains


def _misfit(curve: Curve, scores: Floats) -> Floats:
    misfit: Floats = FREEDOM * np.log1p(np.square(scores * curve.critical) / FREEDOM)
    return misfit


def wild_predictors(curve: Curve, matrix: Floats, values: Floats) -> Ints:
    """For rows off the curve: the column of a predictor that is itself far out, and without
    which the target's value is ordinary; or NOBODY."""
    wild, farthest = np.full(len(matrix), NOBODY), np.zeros(len(matrix))
    leverage = curve.band(matrix).leverage
    for each, extent in zip(curve.predictors, curve.extents, strict=True):
        if each.discrete:
            continue
        without = curve.band(_blanked(matrix, each.column))
        away = np.sqrt(np.maximum(leverage - without.leverage, 0) * curve.squares.rows)
        away /= max(WILD_SDS, WILD_EXTENTS * extent) * np.sqrt(each.width)
        found = (away > np.maximum(farthest, 1)) & (without.scores(values) <= 1)
        wild[found], farthest[found] = each.column, away[found]
    return wild


def _blanked(matrix: Floats, column: int) -> Floats:
    blanked = matrix.copy()
    blanked[:, column] = np.nan
    return blanked
