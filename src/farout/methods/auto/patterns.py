"""Odd cells that have something in common, and so are a kind of record rather than many errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints

ANY = -1
"""As a pattern's measure, every measure; as its column, every row."""


@dataclass(frozen=True)
class Pattern:
    """In the rows whose `column` lies from `low` to `high`, odd cells of `measure` are assessed no
    more harshly than `ceiling`. A low of NaN stands for the rows in which the column is missing."""

    measure: int
    column: int
    low: float
    high: float
    ceiling: int
    rows: int = 0
    """How many rows showed it."""
    shown_by: tuple[int, ...] = ()
    """The measures that showed it, most often first."""
    typical: bool = False
    """Whether it is a level of a category in which nearly every row is odd, as lorries are."""

    def holds(self, values: Floats) -> Bools:
        if np.isnan(self.low):
            return np.isnan(values)
        return (self.low <= values) & (values <= self.high)

    def is_of_negatives(self, positions: Ints) -> bool:
        return bool(self.measure != ANY and self.column == positions[self.measure])

    def covers(self, measure: Ints, values: Floats, traits: Floats, positions: Ints) -> Bools:
        """Of some cells. `traits` hold the row of each, and `positions` each measure's column."""
        covered: Bools = (measure == self.measure) | (self.measure == ANY)
        if self.column != ANY:
            covered &= self.holds(
                values if self.is_of_negatives(positions) else traits[self.column]
            )
        return covered


def traits_of(columns: Floats, column: Ints, row: Ints, doubted: Bools) -> Floats:
    """Columns by odd cells: the row of each, with doubted cells blank, as they are no traits."""
    traits = columns.copy()
    traits[column[doubted], row[doubted]] = np.nan
    return traits[:, row]


def mildest(
    patterns: Sequence[Pattern], measure: Ints, values: Floats, traits: Floats, positions: Ints
) -> Ints:
    """For each cell, the pattern with the mildest ceiling among those that cover it, or -1."""
    found = np.full(len(measure), -1)
    for at in sorted(range(len(patterns)), key=lambda at: (patterns[at].ceiling, -at)):
        found[patterns[at].covers(measure, values, traits, positions)] = at
    return found
