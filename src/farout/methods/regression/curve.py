"""One target's prediction curve, and the interval around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.findings.found import TOP_SCORE
from farout.methods.regression.squares import Solution, Squares
from farout.methods.regression.terms import Variable, design, owners
from farout.requiring import require_indices, require_shape
from farout.tables.layout import Layout

# Around an exact fit, a miss of this share of the value's distance from the mean is still
# rounding: it covers numbers that were once stored in single precision.
ROUNDING = 2e-7
# A term that moves the curve by less than this many spreads is the solver's rounding error.
NEGLIGIBLE = 1e-10
MOST_DEGREE = 10


class Band(NamedTuple):
    """For each row. NaN where the row has a level that the fit never saw."""

    expected: Floats
    reach: Floats
    """Half the width of the interval."""
    leverage: Floats
    blind: Bools
    """All the predictors are missing, so `expected` is only the target's mean."""

    def scores(self, values: Floats) -> Floats:
        """Distances from the curve in half-widths of the interval; 0 where there is none."""
        with np.errstate(over="ignore", invalid="ignore"):
            scores: Floats = np.abs(values - self.expected) / self.reach
        return np.minimum(np.fmax(scores, 0), TOP_SCORE)


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    target: Variable
    predictors: tuple[Variable, ...]
    squares: Squares
    scale: float
    """The residuals' standard deviation, in spreads of the target."""
    critical: float
    """The interval's half-width in standard errors."""
    single: bool
    """Whether the interval is for a single value, and not for the mean."""
    extents: Floats
    """How many standard deviations from its mean each predictor reached in the fit."""

    @cached_property
    def solution(self) -> Solution:
        return self.squares.solve()

    @cached_property
    def columns(self) -> list[int]:
        return [each.column for each in self.predictors]

    @cached_property
    def owners(self) -> Ints:
        return owners(self.predictors)

    @cached_property
    def strongest(self) -> list[int]:
        """The positions of the predictors that move the curve, from the one that does most."""
        deviations = self.squares.deviations
        moves = np.bincount(self.owners, np.square(self.solution.slopes * deviations[:-1]))
        order = np.argsort(-moves, kind="stable").tolist()
        return [at for at in order if moves[at] > (NEGLIGIBLE * min(deviations[-1], 1)) ** 2]

    def band(self, matrix: Floats) -> Band:
        """A row that lacks some predictors gets the fit to those it has, and a wider interval."""
        terms, missing = design(self.predictors, matrix), np.isnan(matrix[:, self.columns])
        expected, reach, leverage = np.empty((3, len(matrix)))
        for rows, absent in _patterns(missing):
            expected[rows], reach[rows], leverage[rows] = self._without(absent, terms[rows])
        for at, each in enumerate(self.predictors):
            if each.levels:
                own = self.owners == at
                seen = terms[:, own][:, self.squares.means[:-1][own] != 0].any(axis=1)
                expected[~seen & ~missing[:, at]] = np.nan
        centre, spread = self.target.centre, self.target.spread
        blind = np.logical_and(missing.all(axis=1), bool(self.predictors))
        with np.errstate(over="ignore"):
            return Band(centre + spread * expected, spread * reach, leverage, blind)

    def _without(self, absent: Bools, terms: Floats) -> tuple[Floats, Floats, Floats]:
        fit, unknown = self.solution, 0.0
        if absent.any():
            used = ~absent[self.owners]
            fit, terms = self.squares.solve(used), terms[:, used]
            # What the absent predictors would have explained need not be normal, so the
            # interval allows for the most extreme value that any of them took.
            lost = np.sqrt(max(fit.squares - self.solution.squares, 0) / fit.rows)
            unknown = lost * max(self.extents[absent].max(), self.critical)
        expected, leverage = fit.at(terms)
        rounding = ROUNDING * np.abs(expected - fit.level)
        error = np.maximum(self.scale * np.sqrt(leverage + self.single), rounding)
        return expected, np.hypot(self.critical * error, unknown), leverage

    def check(self, layout: Layout) -> None:
        variables = (self.target, *self.predictors)
        require_indices(np.array([each.column for each in variables]), len(layout))
        for each in variables:
            levels = len(layout[each.column].levels)
            if not (each.levels == levels and 1 <= each.degree <= MOST_DEGREE and each.spread > 0):
                raise ValueError("a variable does not match its column")
        width = sum(each.width for each in self.predictors) + 2
        require_shape(self.squares.factor, (width, width))
        require_shape(self.extents, (len(self.predictors),))
        factor, sizes = self.squares.factor, (self.squares.rows, self.scale, self.critical)
        if not (np.isfinite(factor).all() and factor[0, 0] and all(size > 0 for size in sizes)):
            raise ValueError("a curve has no spread")


def _patterns(missing: Bools) -> Iterator[tuple[Ints | slice, Bools]]:
    """The rows that lack the same predictors, and which those are."""
    if not missing.any():
        yield slice(None), np.zeros(missing.shape[1], np.bool_)
        return
    packed = np.packbits(missing, axis=1)
    order = np.lexsort(packed.T)
    changes = (packed[order[1:]] != packed[order[:-1]]).any(axis=1)
    for rows in np.split(order, np.flatnonzero(changes) + 1):
        yield rows, missing[rows[0]]
