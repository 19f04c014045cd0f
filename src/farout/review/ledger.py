"""The decisions on one table by row and column, with the way back from each change."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

import polars as pl

from farout.result import Result
from farout.treatment.decision import WHOLE_ROW, About, Decision
from farout.treatment.decisions import Decisions
from farout.treatment.format1 import store_whole_runs
from farout.treatment.matching import Matched

Cell: TypeAlias = tuple[int, About]
"""A row's position, and what in it. Decisions whose row was not found stand at positions below 0,
one to each."""
Change: TypeAlias = Mapping[Cell, tuple[Decision, ...]]
"""What is to stand on each cell. A file may hold several decisions on one; the last wins."""


class Ledger:
    def __init__(self, decisions: Decisions, result: Result) -> None:
        self._decisions = decisions
        self._rows: dict[int, dict[About, tuple[Decision, ...]]] = {}
        self._history: list[Change] = []
        self._undone: list[Change] = []
        self.edits = 0
        """How many changes were made, not counting those by undo and redo."""
        matched = result.matched(decisions) or Matched()
        store_whole_runs(decisions, matched)
        self.changes = matched.changes
        unplaced = [(-1 - at, decision) for at, decision in enumerate(matched.stale)]
        self._unplaced = [(row, decision.about) for row, decision in unplaced]
        for row, decision in [*matched.placed, *unplaced]:
            own = self._rows.setdefault(row, {})
            own[decision.about] = (*own.get(decision.about, ()), decision)

    @property
    def rows(self) -> list[int]:
        """The rows that have, or had, a decision, the latest last."""
        return [row for row in self._rows if row >= 0]

    @property
    def stale(self) -> dict[Cell, Decision]:
        """The decisions in force whose row has changed, is gone or cannot be told from another."""
        return {cell: each[-1] for cell in self._unplaced if (each := self.standing(*cell))}

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def standing(self, row: int, about: About) -> tuple[Decision, ...]:
        return self._rows.get(row, {}).get(about, ())

    def in_row(self, row: int) -> list[Decision]:
        return [each[-1] for each in self._rows.get(row, {}).values() if each]

    def answer(self, row: int) -> bool | None:
        """Whether any of a row was confirmed, changed or dropped; None if it has no decision."""
        decided = self.in_row(row)
        return any(each.action != "keep" for each in decided) if decided else None

    def drops(self, row: int) -> list[Decision]:
        return [decision for decision in self.in_row(row) if decision.action == "drop"]

    def on(self, row: int, about: About) -> Decision | None:
        """The decision that settles a finding. Dropping a row settles all of its findings."""
        return next(iter(self.drops(row) or self.standing(row, about)[-1:]), None)

    def covering(self, row: int, about: About) -> About:
        """Where the decision on a finding stands. One on a whole row covers each of its checks."""
        whole = about[0] is None and self.standing(row, WHOLE_ROW)
        return WHOLE_ROW if whole and whole[-1].action != "drop" else about

    def actions(self, rows: Iterable[int]) -> pl.DataFrame:
        """The decisions on these rows, as cleaning takes them."""
        return Matched([(row, each) for row in rows for each in self.in_row(row)]).actions

    def apply(self, change: Change) -> None:
        """Returns once the change is on disk. If that fails, nothing has changed."""
        self._history.append(self._write(change))
        self.forget_undone()

    def forget_undone(self) -> None:
        self._undone.clear()
        self.edits += 1

    def undo(self) -> list[Cell]:
        """Takes back the latest change, and gives the cells that it was on."""
        self._undone.append(self._write(self._history[-1]))
        return list(self._history.pop())

    def redo(self) -> list[Cell]:
        self._history.append(self._write(self._undone[-1]))
        return list(self._undone.pop())

    def _write(self, change: Change) -> Change:
        """Gives the change that takes this one back."""
        before = {cell: self.standing(*cell) for cell in change}
        lines = []
        for cell, decisions in change.items():
            lines += [
                replace(old, action="undecided", note="")
                for old in self.standing(*cell)
                if all(old.subject != new.subject for new in decisions)
            ]
            lines += decisions
        self._decisions.add(lines)
        for (row, about), decisions in change.items():
            self._rows[row] = self._rows.pop(row, {}) | {about: decisions}
        return before
