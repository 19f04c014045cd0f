"""From what the expert does on the page to the decisions that it stands for."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.result import Result
from farout.review.ledger import Cell, Change, Ledger
from farout.review.listing import Listing
from farout.review.rows import Rows
from farout.review.typed import typed_value
from farout.treatment.decision import Decision
from farout.treatment.links import CELL

Act = tuple[Any, float | None]
"""A decision's action, or "reopen", and its value."""


class Order(NamedTuple):
    action: str
    value: str = ""
    note: str | None = None
    """None keeps the note that is there."""
    other: str = ""
    """The value for the other half of a swap."""


class Deciding:
    def __init__(self, result: Result, listing: Listing, ledger: Ledger, rows: Rows) -> None:
        self._result, self._listing, self._ledger, self._rows = result, listing, ledger, rows
        self.editable = list(filter(result.table.is_numeric, result.table.source.columns))

    def on_one(self, at: int, order: Order) -> dict[int, Act]:
        """The act on this entry, and on the other half if it is half of a swap."""
        acts = self._acts(np.array([at]), order)
        other = int(self._listing.partner[at])
        if not acts or other < 0 or order.action == "drop":
            return acts
        suggested = self._acts(np.array([other]), Order("accept"))
        standing = self._ledger.standing(*self._listing.findings[CELL].row(other))[-1:]
        if order.action == "set":
            if not order.other.strip():
                return acts if standing else acts | suggested
            value = self._typed(order.other, other)
            same = value == self._listing.findings["value"][other]
            return acts | {other: ("keep", None) if same else ("set", value)}
        # A value that the expert typed is never replaced from the other half.
        typed = any(
            d.action == "set" and ("set", d.value) != suggested.get(other) for d in standing
        )
        if typed and order.action != "reopen":
            return acts
        return acts | self._acts(np.array([other]), order)

    def on_many(self, chosen: Ints, order: Order) -> dict[int, Act]:
        """The acts on these entries and their other halves, sparing every earlier decision."""
        listing = self._listing
        if order.action == "drop":
            free = [not self._ledger.in_row(row) for row in listing.rows[chosen].tolist()]
            return self._acts(chosen[np.array(free, np.bool_)], order)
        if order.action != "reopen":
            others = listing.partner[chosen]
            chosen = chosen[(others < 0) | ~listing.decided[others]]
        others = listing.partner[chosen]
        return self._acts(np.union1d(chosen, others[others >= 0]), order)

    def change(self, acts: dict[int, Act], note: str | None) -> Change:
        ledger, numbers = self._ledger, np.array(list(acts))
        change: dict[Cell, tuple[Decision, ...]] = {}
        each = zip(
            acts.values(),
            self._listing.findings[CELL][numbers].iter_rows(),
            self._listing.is_run[numbers].tolist(),
            self._rows.identities(self._listing.rows[numbers]),
            strict=True,
        )
        for (action, new), (row, column), is_run, (cells, copy) in each:
            before = ledger.on(row, column, is_run)
            if action == "note":
                assert before is not None
                change[row, column] = ledger.standing(row, column)
                change[row, before.column] = (replace(before, note=note or ""),)
                continue
            if action == "drop":
                change.setdefault((row, column), ledger.standing(row, column))
                column = column if is_run else None  # Naming the finding drops its whole run.
            else:  # Any other decision on a dropped row brings the row back.
                change.setdefault((row, column), ())
                for drop in [] if is_run else ledger.drops(row):
                    change.setdefault((row, drop.column), ())
            if action != "reopen":
                text = (before.note if before else "") if note is None else note
                change[row, column] = (Decision(cells, column, action, new, text, copy),)
        return change

    def _acts(self, chosen: Ints, order: Order) -> dict[int, Act]:
        listing, action = self._listing, order.action
        if action in ("reopen", "note"):
            return {at: (action, None) for at in chosen.tolist() if listing.decision(at)}
        findings = listing.findings[chosen].with_columns(at=chosen)
        if action == "accept":
            whole = pl.col("partner").is_null() | pl.lit(listing.partner[chosen] >= 0)
            fixes = self._result.corrections.of(findings).filter(whole).drop_nulls("action")
            return {at: (fix, new) for at, fix, new in fixes["at", "action", "new"].iter_rows()}
        if action in ("set", "blank"):
            findings = findings.filter(pl.col("column").is_in(self.editable))
        if action == "set":
            return {at: (action, self._typed(order.value, at)) for at in findings["at"]}
        return dict.fromkeys(findings["at"], (action, None))

    def _typed(self, text: str, at: int) -> float:
        return typed_value(text, self._listing.findings["column"][at], self._result.table.source)
