"""From a target and its predictors to a curve: by least squares on every row, or robustly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats
from farout.engine.data import Data
from farout.methods.regression.curve import ROUNDING, Curve
from farout.methods.regression.robust import TABLE_ALPHA, trusted
from farout.methods.regression.squares import Squares, critical
from farout.methods.regression.tails import tail_reach
from farout.methods.regression.terms import Variable, complete, design, owners
from farout.tables.batch import Batch
from farout.threads import in_blocks, on_threads

# Rows are factored in blocks of about this many terms, which stay in the processor's cache.
BLOCK_CELLS = 100_000
# Random starts for each target: a budget shared among the targets, within these bounds.
START_BUDGET, FEWEST_STARTS, MOST_STARTS = 3000, 30, 500
EPSILON = float(np.finfo(np.float64).eps)


class Formula(NamedTuple):
    target: Variable
    predictors: tuple[Variable, ...]

    def complete(self, matrix: Floats) -> Floats:
        usable = complete([self.target, *self.predictors], matrix)
        return matrix if usable.all() else matrix[usable]

    def response(self, matrix: Floats) -> Floats:
        return self.target.standard(matrix[:, self.target.column])

    def squares(self, matrix: Floats) -> Squares:
        return Squares.of(design(self.predictors, matrix), self.response(matrix))


class Fit(NamedTuple):
    curve: Curve
    widened: float = 1.0
    """How many times wider the interval is than it would be for normal residuals."""


@dataclass(frozen=True)
class Level:
    """What the interval must hold."""

    alpha: float | None
    cells: int
    """How many values will be checked."""
    single: bool
    unasked: bool
    """No target was named, so nobody has vouched that a curve suits these columns."""

    @property
    def each(self) -> float:
        return TABLE_ALPHA / self.cells if self.alpha is None else self.alpha


def plain_fits(formulas: Sequence[Formula], data: Data, sample: Floats, level: Level) -> list[Fit]:
    """Least squares on all the complete rows, in one pass."""
    parts = data.map(partial(_batch_squares, formulas), "Fitting")
    fits = []
    for formula, squares in zip(formulas, reduce(_merged, parts), strict=True):
        fit = squares.solve()
        rows = formula.complete(sample)
        fits.append(Fit(_curve(formula, squares, rows, fit.scale, fit.freedom, level)))
    return fits


def _batch_squares(formulas: Sequence[Formula], batch: Batch) -> list[Squares]:
    matrix = batch.matrix
    widest = max(len(owners(formula.predictors)) for formula in formulas) + 2

    def block(start: int, stop: int) -> list[Squares]:
        return [formula.squares(formula.complete(matrix[start:stop])) for formula in formulas]

    size = max(BLOCK_CELLS // widest, 20 * widest)
    return reduce(_merged, in_blocks(block, max(len(batch), 1), size))


def _merged(these: list[Squares], those: list[Squares]) -> list[Squares]:
    return [this.merged(that) for this, that in zip(these, those, strict=True)]


def robust_fits(formulas: Sequence[Formula], sample: Floats, level: Level) -> list[Fit]:
    """Least squares on the rows of the sample that follow the majority's curve."""
    starts = min(max(START_BUDGET // len(formulas), FEWEST_STARTS), MOST_STARTS)
    return list(on_threads(partial(_robust_fit, sample, level, starts), formulas, "Fitting"))


def _robust_fit(sample: Floats, level: Level, starts: int, whole: Formula) -> Fit:
    # Only this formula's columns are copied, or a wide table would be copied for every target.
    variables = (whole.target, *whole.predictors)
    target, *predictors = (replace(each, column=at) for at, each in enumerate(variables))
    formula = Formula(target, tuple(predictors))
    rows = formula.complete(sample[:, [each.column for each in variables]])
    response = formula.response(rows)
    floor = ROUNDING + EPSILON * abs(target.centre) / target.spread
    trust = trusted(predictors, rows, response, starts, floor, level.unasked)
    kept = rows[trust.kept]
    squares = formula.squares(kept)
    fit = squares.solve()
    residuals = response - fit.at(design(predictors, rows))[0]
    # Ties may have drawn the curve away from the rows that show the scatter.
    shown = residuals[trust.kept & trust.telling]
    scale = max(trust.scale, fit.scale, float(np.sqrt(shown @ shown / max(len(shown), 1))))
    curve = _curve(formula, squares, kept, scale, trust.freedom, level)
    usual = reach = curve.critical
    if level.alpha is None and level.single:
        standard = residuals[trust.telling] / curve.scale
        reach = max(usual, tail_reach(standard, level.each, level.unasked))
    curve = replace(curve, target=whole.target, predictors=whole.predictors, critical=reach)
    return Fit(curve, reach / usual)


def _curve(
    formula: Formula, squares: Squares, rows: Floats, scale: float, freedom: int, level: Level
) -> Curve:
    target, predictors = formula
    owner, deviations = owners(predictors), squares.deviations
    away = np.abs(design(predictors, rows) - squares.means[:-1]).max(axis=0, initial=0)
    extents = np.zeros(len(predictors))
    np.maximum.at(extents, owner, away / np.maximum(deviations[:-1], EPSILON))
    # Even an exact fit is off by the rounding of its inputs, which grows with their offsets.
    offsets = np.array([abs(each.centre) / each.spread for each in (*predictors, target)])
    carried = np.abs(squares.solve().slopes) @ offsets[owner] + offsets[-1]
    floor = EPSILON * float(1 + carried) + ROUNDING * min(float(deviations[-1]), 1)
    return Curve(
        target=target,
        predictors=predictors,
        squares=squares,
        scale=max(scale, floor),
        critical=critical(level.each, freedom),
        single=level.single,
        extents=extents,
    )
