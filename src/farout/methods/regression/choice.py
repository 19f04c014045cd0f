"""Which columns predict a target, when the user has not said."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats
from farout.caching import cached_property
from farout.engine.data import spaced
from farout.methods.regression.terms import Variable, complete, owners
from farout.stats.cholesky import PartialCholesky

# A category with more levels than this predicts only when it is named.
MOST_LEVELS = 60
# Bounds the table of correlations. The columns with the fewest terms are considered first.
MOST_OFFERED_TERMS = 4000
# Each further predictor is one more cell whose error can upset a row's verdict.
MOST_CHOSEN = 8
CHOICE_ROWS = 4000
# Values are winsorised at these quantiles, so that outliers do not make or hide a correlation.
WINSOR = (0.02, 0.98)
# The chance that an unrelated column is chosen for a target.
SPURIOUS = 0.05
NO_VARIANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Candidates:
    """The columns that could predict, and a sample of rows to try them on."""

    variables: Sequence[Variable]
    matrix: Floats

    @classmethod
    def among(cls, variables: Sequence[Variable], matrix: Floats) -> "Candidates":
        usable = [v for v in variables if v.levels <= MOST_LEVELS and complete([v], matrix).any()]
        usable.sort(key=lambda each: each.width)
        fitting = np.cumsum([each.width for each in usable]) <= MOST_OFFERED_TERMS
        return cls(sorted(usable[: fitting.sum()], key=lambda each: each.column), matrix)

    def predictors(self, target: Variable, most_terms: int, rows_a_term: int) -> list[Variable]:
        """All the others if they are few and leave enough complete rows, or else the best."""
        others = [each for each in self.variables if each.column != target.column]
        few = sum(each.width for each in others) <= most_terms
        if not others or (few and self._affords(target, others, rows_a_term)):
            return others
        return self._forward(target, rows_a_term)

    def _affords(self, target: Variable, predictors: list[Variable], rows_a_term: int) -> bool:
        rows = complete([target, *predictors], self.matrix).sum()
        terms = sum(each.width - bool(each.levels) for each in predictors)
        known = complete([target], self.matrix).sum()
        return bool(rows >= max(rows_a_term * terms + 2, known / 2))

    @cached_property
    def _rows(self) -> Floats:
        return self.matrix[spaced(len(self.matrix), CHOICE_ROWS)]

    @cached_property
    def _terms(self) -> Floats:
        return np.hstack([_unit_terms(each, self._rows) for each in self.variables])

    @cached_property
    def _correlations(self) -> Floats:
        return self._terms.T @ self._terms

    def _forward(self, target: Variable, rows_a_term: int) -> list[Variable]:
        """Add the predictor that explains most of what is left, while that is beyond chance."""
        owner = owners(self.variables)
        widths = np.bincount(owner)
        surprise = math.log(len(widths) / SPURIOUS)
        by_chance = widths + 2 * np.sqrt(widths * surprise) + surprise
        rows = complete([target], self._rows).sum()
        shared = _unit_terms(target, self._rows)[:, 0] @ self._terms
        most = int(np.sort(widths)[-MOST_CHOSEN:].sum())
        factor = PartialCholesky(self._correlations[None], np.zeros(1, np.int64), most)
        (residuals,) = factor.residuals
        left = 1.0
        untried = np.array([each.column != target.column for each in self.variables])
        chosen: list[Variable] = []
        while len(chosen) < MOST_CHOSEN and left > NO_VARIANCE:
            gains = np.bincount(owner, np.square(shared) / np.maximum(residuals, NO_VARIANCE))
            evidence = -rows * np.log(np.maximum(1 - gains / left, NO_VARIANCE))
            margins = np.where(untried, evidence - by_chance, 0)
            best = int(margins.argmax())
            if margins[best] <= 0:
                break
            untried[best] = False
            if not self._affords(target, [*chosen, self.variables[best]], rows_a_term):
                continue
            chosen.append(self.variables[best])
            for term in np.flatnonzero(owner == best).tolist():
                if residuals[term] > NO_VARIANCE:
                    explained = shared[term] / math.sqrt(residuals[term])
                    shared = shared - explained * factor.add(np.array([term]))[0]
                    left -= explained**2
        return chosen


def _unit_terms(variable: Variable, matrix: Floats) -> Floats:
    """A variable's terms, centred and of length 1, with the mean for a missing cell."""
    known = complete([variable], matrix)
    terms = np.zeros((len(matrix), variable.width))
    if known.any():
        values = matrix[known, variable.column]
        if not variable.discrete:
            low = np.quantile(values, WINSOR[0], method="higher")
            values = np.clip(values, low, np.quantile(values, WINSOR[1], method="lower"))
        own = variable.terms(values)
        terms[known] = (own - own.mean(axis=0)) * (np.ptp(own, axis=0) > 0)
    sizes = np.linalg.norm(terms, axis=0)
    unit: Floats = terms / np.where(sizes > 0, sizes, 1)
    return unit
