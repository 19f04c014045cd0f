"""A review in progress: what the page shows, and what each of its actions does."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.errors import OptionError
from farout.report.cards import Cards, Plain
from farout.report.phrases import excerpt, place_of, spelled
from farout.requiring import require_choice, require_count
from farout.result import Result
from farout.review.ledger import Cell, Ledger
from farout.review.listing import Filter, Listing
from farout.review.rows import Rows
from farout.text import counted
from farout.treatment.decision import Decision
from farout.treatment.decisions import Decisions
from farout.treatment.links import CELL, LINKED, PARTNERS_CELL

PAGE = 50
DONE = {
    "keep": "Kept",
    "accept": "Accepted the suggestion for",
    "set": "Changed",
    "blank": "Blanked",
    "drop": "Dropped the row of",
    "reopen": "Reopened",
}
WHY_NOT = {
    "accept": "There is no suggestion to accept.",
    "set": "Only a cell that holds a number can be changed.",
    "blank": "Only a cell that holds a number can be blanked.",
    "keep": "Nothing is left undecided here.",
    "drop": "Nothing is left undecided here.",
    "reopen": "Nothing is decided here.",
}


class Desk:
    """One thread at a time may use it."""

    def __init__(self, result: Result, decisions: Decisions) -> None:
        self.result, table = result, result.table
        self.listing, self.ledger = Listing(result), Ledger(decisions, table)
        self._cards, self._rows = Cards(result), Rows(table)
        self._editable = [name for name in table.source.schema if table.is_numeric(name)]
        self._worded: dict[int, tuple[str | None, Plain]] = {}
        self.revision = 0
        """Rises with each change, which tells other tabs to look again."""
        self._settle(self.ledger.rows)

    def view(self, wanted: Filter, at: int | None = None, step: int = 0) -> Plain:
        """A finding, by default the first undecided, and the page of the list that it is on.

        It stays in view even if it no longer passes the filter, so that the screen does not
        change while the expert is reading it.
        """
        listing = self.listing
        matching = listing.matching(wanted)
        undecided = int(np.count_nonzero(~listing.decided[matching]))
        view = {
            "revision": self.revision,
            "total": len(listing.rows),
            "decided": int(np.count_nonzero(listing.decided)),
            "undecided_here": undecided,
            "decided_here": len(matching) - undecided,
            "can_undo": self.ledger.can_undo,
        }
        if (at := self._landing(matching, at, step)) is None:
            return view | {"at": None, "first": 0, "listed": 0, "lines": []}
        place = int(np.searchsorted(matching, at))
        listed = matching if at in matching[place : place + 1] else np.insert(matching, place, at)
        first = place - place % PAGE
        likely = listing.rows[listed[first : first + self._rows.ahead]]
        row = self._rows.fetch(int(listing.rows[at]), likely)
        (detail,) = self._cards.details(listing.findings.slice(at, 1), row)
        return view | {
            "at": at,
            "first": first,
            "listed": len(listed),
            "lines": self._lines(listed[first : first + 2 * PAGE].tolist()),
            "detail": detail,
            "backdrop": self._cards.backdrop([detail]),
        }

    def decide(
        self, wanted: Filter, at: int | None, action: str, value: str = "", note: str = ""
    ) -> Plain:
        """On one finding; or, given none, on all that pass the filter and are still undecided."""
        require_choice("action", action, list(DONE))
        require_count("at", at, 0, len(self.listing.rows) - 1)
        matching = self.listing.matching(wanted)
        waiting = matching[self.listing.decided[matching] == (action == "reopen")]
        chosen = waiting if at is None else np.array([at])
        acts = self._acts(chosen, action, value, overrule=at is not None)
        if not acts.height:
            raise OptionError(WHY_NOT[action])
        self._record(acts, note)
        subject = counted(acts.height, "finding") if at is None else self._named(at)
        if action != "reopen":
            following = self.listing.next_undecided(matching, -1 if at is None else at)
            at = at if following is None else following
        return self.view(wanted, at) | {"said": f"{DONE[action]} {subject}."}

    def undo(self, wanted: Filter) -> Plain:
        """Takes back the latest action, from whichever tab, and goes to its finding."""
        if not self.ledger.can_undo:
            raise OptionError("There is nothing to undo. R reopens an earlier decision.")
        cells = self.ledger.undo()
        self._settle(row for row, _ in cells)
        own = self.listing.in_rows([cells[0][0]])
        same = self.listing.findings["column"].gather(own).eq_missing(cells[0][1])
        at = int(own[same.to_numpy().argmax()])
        rows = len({row for row, _ in cells})
        subject = self._named(at) if rows == 1 else counted(rows, "row")
        return self.view(wanted, at) | {"said": f"Undone for {subject}."}

    def _landing(self, matching: Ints, at: int | None, step: int) -> int | None:
        require_count("at", at, 0, len(self.listing.rows) - 1)
        require_count("step", step, -PAGE, PAGE)
        if not len(matching) or (at is not None and not step):
            return at
        if at is None:
            first = self.listing.next_undecided(matching)
            return int(matching[0]) if first is None else first
        place = np.searchsorted(matching, at, "right" if step > 0 else "left") + step - (step > 0)
        return int(matching[np.clip(place, 0, len(matching) - 1)])

    def _acts(self, chosen: Ints, action: str, value: str, overrule: bool) -> pl.DataFrame:
        """The `row`, `column`, `action` and `new` value that an action means for each finding."""
        findings = self.listing.findings[chosen]
        if action == "accept":
            return self._accepted(findings, overrule)
        if action in ("set", "blank"):
            findings = findings.filter(pl.col("column").is_in(self._editable))
        if action == "reopen":
            findings = findings.filter(self.listing.decided[chosen])
        new = self._number(value) if action == "set" else None
        return findings.with_columns(action=pl.lit(action), new=pl.lit(new, pl.Float64))

    def _accepted(self, findings: pl.DataFrame, overrule: bool) -> pl.DataFrame:
        """Both halves of a swap are accepted, or in bulk neither if one is decided already."""
        if not overrule:
            decided = self.listing.findings[CELL].filter(self.listing.decided)
            findings = findings.join(
                decided, left_on=PARTNERS_CELL, right_on=CELL, how="anti", maintain_order="left"
            )
        return self.result.corrections.with_partners(findings).drop_nulls("action")

    def _accepted_partners(self, acts: pl.DataFrame) -> list[Cell]:
        """The other cells of the accepted swaps of which these acts keep or reopen one cell."""
        taken_back = acts.filter(LINKED, pl.col("action").is_in(["keep", "reopen"]))
        halves = self.result.corrections.with_partners(taken_back).drop_nulls("new")
        accepted = {
            (row, column): (row, partner)
            for row, column, partner, new in halves[*CELL, "partner", "new"].iter_rows()
            if any(each.value == new for each in self.ledger.standing(row, column)[-1:])
        }
        return [partner for partner in accepted.values() if partner in accepted]

    def _number(self, text: str) -> float:
        """A comma is a decimal mark only where the table's is: 1,500 must not turn into 1.5."""
        comma = getattr(self.result.table.source, "decimal", ".") == ","
        mark, example = (",", "-12,5") if comma else (r"\.", "-12.5")
        text = str(text).strip()
        if not re.fullmatch(rf"[-+]?(\d+({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?", text):
            raise OptionError(f'"{excerpt(text)}" is not a plain number, such as {example}.')
        return float(text.replace(",", "."))

    def _record(self, acts: pl.DataFrame, note: str) -> None:
        change: dict[Cell, tuple[Decision, ...]] = {}
        identities = self._rows.identities(acts["row"].to_numpy())
        each = acts.select(*CELL, "action", "new", pl.col("run").is_not_null()).iter_rows()
        for (row, column, action, new, is_run), (cells, copy) in zip(each, identities, strict=True):
            if action == "drop":
                change.setdefault((row, column), self.ledger.standing(row, column))
                column = column if is_run else None  # Naming the finding drops its whole run.
            else:  # Any other decision on a dropped row brings the row back.
                change.setdefault((row, column), ())
                change.update({(row, drop.column): () for drop in self.ledger.drops(row)})
            if action != "reopen":
                change[row, column] = (Decision(cells, column, action, new, note, copy),)
        if acts["partner"].count():
            change |= {cell: () for cell in self._accepted_partners(acts) if cell not in change}
        self.ledger.apply(change)
        self._settle(row for row, _ in change)

    def _settle(self, rows: Iterable[int]) -> None:
        numbers = self.listing.in_rows(list(set(rows)))
        cells = self.listing.findings.select("row", "column")[numbers].iter_rows()
        self.listing.decided[numbers] = [self.ledger.on(*cell) is not None for cell in cells]
        self.revision += 1

    def _lines(self, numbers: list[int]) -> list[Plain]:
        """The first page of these. The second is worded with it, at no extra cost, and cached."""
        if not self._worded.keys() >= set(numbers[:PAGE]):
            findings = self.listing.findings[numbers]
            worded = zip(findings["column"], self._cards.lines(findings), strict=True)
            self._worded = dict(zip(numbers, worded, strict=True))
        return [
            line
            | {"at": at, "editable": column in self._editable}
            | {"decision": _plain(self.ledger.on(line["row"], column))}
            for at in numbers[:PAGE]
            for column, line in [self._worded[at]]
        ]

    def _named(self, at: int) -> str:
        finding = self.listing.findings.row(at, named=True)
        column = "" if finding["column"] is None else f"{excerpt(finding['column'])}, "
        return column + place_of(finding)


def _plain(decision: Decision | None) -> dict[str, Any] | None:
    if decision is None:
        return None
    return {"action": decision.action, "value": spelled(decision.value), "note": decision.note}
