"""The decisions on one table by row and column, with the way back from each change."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from farout.engine.table import Table
from farout.treatment.decision import Decision
from farout.treatment.decisions import Decisions

Cell: TypeAlias = tuple[int, str | None]
"""A row's position and a column; None for the whole row."""
Change: TypeAlias = Mapping[Cell, tuple[Decision, ...]]
"""What is to stand on each cell. A file may hold several decisions on one; the last wins."""


class Ledger:
    def __init__(self, decisions: Decisions, table: Table) -> None:
        self._decisions = decisions
        self._rows: dict[int, dict[str | None, tuple[Decision, ...]]] = {}
        self._history: list[Change] = []
        matched = decisions.match(table)
        self.notes = matched.notes
        for row, decision in matched.placed:
            own = self._rows.setdefault(row, {})
            own[decision.column] = (*own.get(decision.column, ()), decision)

    @property
    def rows(self) -> Iterable[int]:
        """The rows that have, or had, a decision."""
        return self._rows.keys()

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def drops(self, row: int) -> list[Decision]:
        standing = (each[-1] for each in self._rows.get(row, {}).values() if each)
        return [decision for decision in standing if decision.action == "drop"]

    def on(self, row: int, column: str | None) -> Decision | None:
        """The decision that settles a finding. Dropping a row settles all of its findings."""
        return next(iter(self.drops(row) or self.standing(row, column)[-1:]), None)

    def apply(self, change: Change) -> None:
        """Returns once the change is on disk. If that fails, nothing has changed."""
        before = {cell: self.standing(*cell) for cell in change}
        self._write(change)
        self._history.append(before)

    def undo(self) -> list[Cell]:
        """Takes back the latest change, and gives the cells that it was on."""
        self._write(self._history[-1])
        return list(self._history.pop())

    def standing(self, row: int, column: str | None) -> tuple[Decision, ...]:
        return self._rows.get(row, {}).get(column, ())

    def _write(self, change: Change) -> None:
        lines = []
        for cell, decisions in change.items():
            lines += [
                replace(old, action="undecided", note="")
                for old in self.standing(*cell)
                if all(old.subject != new.subject for new in decisions)
            ]
            lines += decisions
        self._decisions.add(lines)
        for (row, column), decisions in change.items():
            self._rows.setdefault(row, {})[column] = decisions
