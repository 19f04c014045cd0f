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


class Attribution(NamedTuple):
    culprits: Bools
    """Rows by curves: the cells at fault."""
    rivals: Ints
    """Rows by curves: another column that could as well be the one at fault, or NOBODY."""
    rest: Floats
    """The rows, with the cells at fault missing."""


class _Links:
    """Which curves' targets predict which, by their positions among the curves."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        self.targets = np.array([curve.target.column for curve in curves])
        place = {curve.target.column: at for at, curve in enumerate(curves)}
        self.sources = [[place[c] for c in curve.columns if c in place] for curve in curves]
        self.dependants: list[list[int]] = [[] for _ in curves]
        for at, sources in enumerate(self.sources):
            for source in sources:
                self.dependants[source].append(at)

    def neighbours(self, at: int) -> Ints:
        return np.unique([at, *self.sources[at], *self.dependants[at]])


def blame(curves: Sequence[Curve], matrix: Floats, scores: Floats) -> Attribution:
    """Share out the blame in rows that are off a curve. `scores` is rows by curves."""
    links, rest, scores = _Links(curves), matrix.copy(), scores.copy()
    culprits, rivals = np.zeros(scores.shape, np.bool_), np.full(scores.shape, NOBODY)
    suspects = scores > 1
    while suspects.any():
        leaders, seconds = _leaders(links, _gains(curves, links, rest, scores, suspects))
        culprits |= leaders
        suspects &= ~leaders
        rows, blamed = np.nonzero(leaders)
        rest[rows, links.targets[blamed]], scores[leaders] = np.nan, 0
        for at, curve in enumerate(curves):
            if len(changed := np.flatnonzero(leaders[:, links.sources[at]].any(axis=1))):
                band = curve.band(rest[changed])
                scores[changed, at] = band.scores(rest[changed, curve.target.column])
                suspects[changed, at] &= (scores[changed, at] > 1) & ~band.blind
        # A close second that is still off its curve is a second error, not a rival.
        second = seconds[rows, blamed]
        close = (second != NOBODY) & ~suspects[rows, second]
        rivals[rows[close], blamed[close]] = links.targets[second[close]]
    return Attribution(culprits, rivals, rest)


def _gains(
    curves: Sequence[Curve], links: _Links, matrix: Floats, scores: Floats, suspects: Bools
) -> Floats:
    """How much misfit goes if each suspect cell does; minus infinity for the other cells."""
    gains = np.full(scores.shape, -np.inf)
    for at in np.flatnonzero(suspects.any(axis=0)).tolist():
        rows = np.flatnonzero(suspects[:, at])
        gains[rows, at] = _misfit(curves[at], scores[rows, at])
        rows = rows[suspects[np.ix_(rows, links.neighbours(at))].sum(axis=1) > 1]
        without = _blanked(matrix[rows], links.targets[at])
        for other in links.dependants[at] if len(rows) else ():
            curve = curves[other]
            after = curve.band(without).scores(without[:, curve.target.column])
            gains[rows, at] += _misfit(curve, scores[rows, other]) - _misfit(curve, after)
    return gains


def _leaders(links: _Links, gains: Floats) -> tuple[Bools, Ints]:
    """The suspects that gain more than any they predict or are predicted by, and for each a
    close second or NOBODY. Unrelated errors in a wide row are thus settled in one round."""
    leaders, seconds = np.zeros(gains.shape, np.bool_), np.full(gains.shape, NOBODY)
    for at in np.flatnonzero(np.isfinite(gains).any(axis=0)).tolist():
        rows, near = np.flatnonzero(np.isfinite(gains[:, at])), links.neighbours(at)
        around = gains[np.ix_(rows, near)]
        leaders[rows, at] = near[around.argmax(axis=1)] == at
        around[:, near == at] = -np.inf
        close = gains[rows, at] - around.max(axis=1) < CLEAR_LEAD
        seconds[rows[close], at] = near[around.argmax(axis=1)[close]]
    return leaders, seconds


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
