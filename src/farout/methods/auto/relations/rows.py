"""Rows as relations read them, perhaps with trial repairs that are never written into a copy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.grid import Baseline, Grid
from farout.methods.auto.relations.terms import Term, evaluate


class Change(NamedTuple):
    """A new value for one cell of each row."""

    column: Ints
    """-1 leaves the row as it is."""
    value: Floats
    terms: Floats
    """The terms of that column, in their order, by rows."""


class Terms:
    """A model's terms, and where each stands among those of its column."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms
        self.of_column: dict[int, list[Term]] = {}
        self.columns = np.array([term.column for term in terms], np.int64)
        self.places = np.zeros(len(terms), np.int64)
        for at, term in enumerate(terms):
            own = self.of_column.setdefault(term.column, [])
            self.places[at] = len(own)
            own.append(term)

    def rows(self, grid: Grid) -> "Rows":
        return Rows(self, grid, evaluate(self.terms, grid))


@dataclass(frozen=True, eq=False)
class Rows:
    model: Terms
    grid: Grid
    values: Floats
    """Terms by rows. Both are as they were before any pick or change."""
    picks: Ints | None = None
    changes: tuple[Change, ...] = ()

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
        terms = np.zeros((self.model.places.max(initial=0) + 1, len(column)))
        order = np.argsort(column, kind="stable")
        changed, starts = np.unique(column[order], return_index=True)
        for at, picks in zip(changed.tolist(), np.split(order, starts[1:]), strict=False):
            for place, term in enumerate(self.model.of_column.get(at, ())):
                terms[place, picks] = term.of(value[picks], self.grid, self.origins(picks))
        return replace(self, changes=(*self.changes, Change(column, value, terms)))

    def column(self, at: int) -> Floats:
        values: Floats = self.grid.values[at][slice(None) if self.picks is None else self.picks]
        for change in self.changes:
            values = np.where(change.column == at, change.value, values)
        return values

    def baseline(self, at: int) -> Baseline:
        return self.grid.baseline(at, slice(None) if self.picks is None else self.picks)

    def terms(self, which: Ints) -> Floats:
        """A copy of some terms, by rows."""
        if self.picks is None:
            return self.values[which]
        values: Floats = self.values.take(which[:, None] * self.values.shape[1] + self.picks)
        for change in self.changes:
            hit = self.model.columns[which][:, None] == change.column
            np.copyto(values, change.terms[self.model.places[which]], where=hit)
        return values
