"""Rows as relations read them, perhaps with trial repairs that are never written into a copy."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.grid import Grid
from farout.methods.auto.relations.terms import Terms


class Change(NamedTuple):
    """A new value for one cell of each row."""

    column: Ints
    """-1 leaves the row as it is."""
    value: Floats
    terms: Floats
    """The terms of that column, in their order, by rows."""


@dataclass(frozen=True, eq=False)
class Rows:
    model: Terms
    grid: Grid
    values: Floats
    """Terms by rows. Both are as they were before any pick or change."""
    picks: Ints | None = None
    changes: tuple[Change, ...] = ()

    @classmethod
    def of(cls, model: Terms, grid: Grid) -> "Rows":
        return cls(model, grid, model.evaluate(grid))

    def origins(self, picks: Ints) -> Ints:
        """Where some of these rows are in the grid."""
        return picks if self.picks is None else self.picks[picks]

    def take(self, picks: Ints) -> "Rows":
        changes = tuple(
            Change(each.column[picks], each.value[picks], each.terms.take(picks, axis=1))
            for each in self.changes
        )
        return Rows(self.model, self.grid, self.values, self.origins(picks), changes)

    def changed(self, column: Ints, value: Floats) -> "Rows":
        """With one more cell of each row changed."""
        terms = self.model.of_cells(column, value, self.grid, self.origins(np.arange(len(column))))
        return replace(self, changes=(*self.changes, Change(column, value, terms)))

    def column(self, at: int) -> Floats:
        values: Floats = self.grid.values[at][slice(None) if self.picks is None else self.picks]
        for change in self.changes:
            values = np.where(change.column == at, change.value, values)
        return values

    def terms(self, which: Ints) -> Floats:
        """A copy of some terms, by rows."""
        if self.picks is None:
            return self.values.take(which, axis=0)
        values: Floats = self.values.take(which[:, None] * self.values.shape[1] + self.picks)
        for change in self.changes:
            hit = self.model.columns[which][:, None] == change.column
            np.copyto(values, change.terms[self.model.places[which]], where=hit)
        return values
