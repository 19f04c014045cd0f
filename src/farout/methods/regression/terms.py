"""Columns as the terms of a regression: powers of a number, or one indicator for each level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.stats.spread import median_distance
from farout.tables.layout import Column

# Terms are held below this, so that sums of their squares stay finite.
LARGEST_TERM = 1e100


@dataclass(frozen=True)
class Variable:
    """A column, centred on one of its own values so that an offset of 1e12 costs no digits."""

    column: int
    centre: float = 0.0
    spread: float = 1.0
    degree: int = 1
    levels: int = 0
    """The number of a category's levels; 0 for a number."""
    discrete: bool = False
    """A category or a flag."""

    @classmethod
    def of(cls, position: int, column: Column, values: Floats, degree: int) -> "Variable":
        if column.levels:
            return cls(position, levels=len(column.levels), discrete=True)
        known = values[np.isfinite(values)]
        if not len(known):
            return cls(position)
        centre = float(np.quantile(known, 0.5, method="lower"))
        halves = known[known != centre] / 2  # So that no distance can overflow.
        spread = median_distance(halves, centre / 2) if len(halves) else abs(centre)
        flag = column.role == "flag"
        return cls(position, centre, spread or 1.0, 1 if flag else degree, discrete=flag)

    @property
    def width(self) -> int:
        return self.levels or self.degree

    def standard(self, values: Floats) -> Floats:
        largest = LARGEST_TERM ** (1 / self.degree)
        with np.errstate(over="ignore"):
            return np.clip((values - self.centre) / self.spread, -largest, largest)

    def terms(self, values: Floats) -> Floats:
        if self.levels:
            return np.equal.outer(values, np.arange(self.levels)).astype(np.float64)
        standard = self.standard(values)
        if self.degree == 1:
            return standard[:, None]
        return np.vander(standard, self.degree + 1, increasing=True)[:, 1:]


def design(predictors: Sequence[Variable], matrix: Floats) -> Floats:
    """Rows by terms, without the intercept."""
    terms = [each.terms(matrix[:, each.column]) for each in predictors]
    return np.hstack([np.empty((len(matrix), 0)), *terms])


def owners(predictors: Sequence[Variable]) -> Ints:
    """For each term, the position of its predictor."""
    return np.repeat(np.arange(len(predictors)), [each.width for each in predictors])


def complete(variables: Sequence[Variable], matrix: Floats) -> Bools:
    """The rows that have a usable value of every variable."""
    usable = np.ones(len(matrix), np.bool_)
    for each in variables:
        values = matrix[:, each.column]
        usable &= values >= 0 if each.levels else ~np.isnan(values)
    return usable
