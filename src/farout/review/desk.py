"""The review of one scan: what the page shows, and what each of its actions does."""

from typing import Any

import numpy as np

from farout.arrays import Ints
from farout.errors import OptionError
from farout.report.cards import WRITTEN_DIGITS, Cards, Plain
from farout.report.phrases import excerpt, place_of
from farout.requiring import require_choice, require_count
from farout.result import Result
from farout.review.deciding import Deciding, Order
from farout.review.ledger import Change, Ledger
from farout.review.listing import Filter, Listing
from farout.review.rows import Rows
from farout.text import counted
from farout.treatment.decision import Decision
from farout.treatment.decisions import Decisions

PAGE = 50
# Of the decisions whose row was not found, this many are named at a time, by this many cells.
MOST_STALE, NAMING_CELLS = 100, 8
DONE = {
    "keep": "Kept",
    "accept": "Accepted the suggestion for",
    "set": "Changed",
    "blank": "Blanked",
    "drop": "Dropped the row of",
    "reopen": "Reopened",
    "note": "Changed the note on",
}
WHY_NOT = {
    "accept": "There is no suggestion to accept.",
    "set": "Only a cell that holds a number can be changed.",
    "blank": "Only a cell that holds a number can be blanked.",
    "keep": "Nothing here is left to keep without undoing an earlier decision.",
    "drop": "No row here is left to drop without undoing an earlier decision.",
    "reopen": "There is no decision of its own here to reopen.",
    "note": "A note goes with a decision. Decide first.",
}


class Desk:
    """One thread at a time may use it."""

    def __init__(self, result: Result, decisions: Decisions) -> None:
        self.result, self.ledger = result, Ledger(decisions, result.table)
        self.listing = Listing(result, self.ledger)
        self.cards, self._rows = Cards(result), Rows(result.table)
        self._deciding = Deciding(result, self.listing, self.ledger, self._rows)
        self._worded: dict[int, tuple[str | None, Plain]] = {}
        self.revision = 0
        """Rises with each change, which tells other tabs to look again."""

    def view(self, wanted: Filter, at: int | None = None, step: int = 0) -> Plain:
        """An entry, by default the first undecided, and the page of the list that it is on.

        It stays in view even if it no longer passes the filter, so that the screen does not
        change while the expert is reading it.
        """
        listing = self.listing
        matching = listing.matching(wanted)
        view = self._tally(matching)
        if (at := self._landing(matching, at, step)) is None:
            return view | {"at": None, "first": 0, "listed": 0, "lines": []}
        place = int(np.searchsorted(matching, at))
        listed = matching if at in matching[place : place + 1] else np.insert(matching, place, at)
        first = place - place % PAGE
        likely, finding = listed[first : first + self._rows.ahead], listing.findings.slice(at, 1)
        row = self._rows.fetch(int(listing.rows[at]), listing.rows[likely])
        self.cards.cover(finding, listing.findings[likely[: 4 * PAGE]])
        (detail,) = self.cards.details(finding, row)
        lines, other = self._lines(listed[first : first + 2 * PAGE].tolist()), listing.partner[at]
        return view | {
            "at": at,
            "first": first,
            "listed": len(listed),
            "lines": lines,
            "other": None if other < 0 else self._lines([int(other)])[0],
            "detail": detail,
            "backdrop": self.cards.backdrop([detail]),
        }

    def decide(self, wanted: Filter, at: int | None, *given: Any, **named: Any) -> Plain:
        """Carries out an `Order` on one entry or, given none, on all that pass the filter and are
        still undecided."""
        listing, order = self.listing, Order(*given, **named)
        require_choice("action", order.action, list(DONE))
        require_count("at", at, 0, len(listing.rows) - 1)
        matching = listing.matching(wanted)
        if at is None:
            state = listing.decided if order.action == "reopen" else listing.undecided
            chosen = matching[state[matching]]
            acts = self._deciding.on_many(chosen, order)
            said = f"{DONE[order.action]} {counted(len(acts), 'finding')}."
            if spared := len(set(chosen.tolist()) - acts.keys()):
                said += f" Left {spared:,} that it does not suit, or whose row is partly decided."
        else:
            acts = self._deciding.on_one(at, order)
            said = f"{DONE[order.action]} {self._named(at)}"
            if acts and order.action == "set":
                said += f", to {self._spelled(at, acts[at][1])}"
            if listing.is_run[at] and order.action in ("blank", "drop"):
                said += ", and the rest of its run"
            for other in acts.keys() - {at}:
                said += f", and {self._column(other)} with it: a swap is decided together"
            said += "."
        if not acts:
            raise OptionError(WHY_NOT[order.action])
        self._apply(self._deciding.change(acts, order.note))
        if order.action not in ("reopen", "note"):
            following = listing.next_undecided(matching, -1 if at is None else at)
            at = at if following is None else following
        return self.view(wanted, at) | {"said": f"{said} Saved."}

    def withdraw(self, wanted: Filter, at: int | None, stale: int | None) -> Plain:
        """Withdraws one of the decisions whose row was not found or, given none, all of them."""
        cells = [cell for cell in self.ledger.stale if stale in (None, cell[0])]
        if not cells:
            raise OptionError("That decision is withdrawn already.")
        view = self.view(wanted, at)
        self._apply(dict.fromkeys(cells, ()))
        said = f"Withdrew {counted(len(cells), 'decision')}. Saved."
        return self.view(wanted, view["at"]) | {"said": said}

    def undo(self, wanted: Filter) -> Plain:
        """Takes back the latest action, from whichever tab, and goes to its entry."""
        if not self.ledger.can_undo:
            raise OptionError("There is nothing to undo. R reopens an earlier decision.")
        cells = self.ledger.undo()
        self._settle(cells)
        if not len(own := self.listing.in_rows([cells[0][0]])):
            return self.view(wanted) | {"said": f"Restored {counted(len(cells), 'decision')}."}
        same = self.listing.findings["column"].gather(own).eq_missing(cells[0][1])
        at = int(own[same.to_numpy().argmax()])
        rows = len({row for row, _ in cells})
        subject = self._named(at) if rows == 1 else counted(rows, "row")
        return self.view(wanted, at) | {"said": f"Undone for {subject}. Saved."}

    def _apply(self, change: Change) -> None:
        self.ledger.apply(change)
        self._settle(list(change))

    def _settle(self, cells: list[tuple[int, str | None]]) -> None:
        self.listing.settle(row for row, _ in cells)
        self.revision += 1

    def _tally(self, matching: Ints) -> Plain:
        listing, stale = self.listing, list(self.ledger.stale.items())
        counts = {
            "total": listing.raised,
            "decided": listing.decided & listing.raised,
            "unraised": listing.decided & ~listing.raised,
            "ruled": listing.ruled,
            "undecided_here": listing.undecided[matching],
            "decided_here": listing.decided[matching],
        }
        return {name: int(np.count_nonzero(each)) for name, each in counts.items()} | {
            "can_undo": self.ledger.can_undo,
            "stale_count": len(stale),
            "stale": [self._stale(row, decision) for (row, _), decision in stale[:MOST_STALE]],
        }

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

    def _lines(self, numbers: list[int]) -> list[Plain]:
        """The first page of these. The second is worded with it, at no extra cost, and cached."""
        listing = self.listing
        if not self._worded.keys() >= set(numbers[:PAGE]):
            findings = listing.findings[numbers]
            worded = zip(findings["column"], self.cards.lines(findings), strict=True)
            self._worded = dict(zip(numbers, worded, strict=True))
        return [
            line
            | {"at": at, "editable": column in self._deciding.editable}
            | {
                "decided": bool(listing.decided[at]),
                "decision": self._plain(column, listing.decision(at)),
            }
            | {"outcome": self.cards.outcome(column, listing.outcomes[at].tolist())}
            for at in numbers[:PAGE]
            for column, line in [self._worded[at]]
        ]

    def _spelled(self, at: int, value: float | None) -> str:
        return self.cards.spelled(self.listing.findings["column"][at], value, WRITTEN_DIGITS)

    def _column(self, at: int) -> str | None:
        return self.cards.labels.get(self.listing.findings["column"][at])

    def _named(self, at: int) -> str:
        place = place_of(self.listing.findings.row(at, named=True))
        return ", ".join(filter(None, [self._column(at), place]))

    def _plain(self, column: str | None, decision: Decision | None) -> Plain | None:
        if decision is None:
            return None
        value = decision.value if decision.action == "set" else None
        spelled = self.cards.spelled(column, value, WRITTEN_DIGITS)
        return {"action": decision.action, "value": spelled, "note": decision.note}

    def _stale(self, number: int, decision: Decision) -> Plain:
        cells = [f"{excerpt(n)} {excerpt(str(cell))}" for n, cell in decision.row.items() if cell]
        return {
            "number": number,
            "column": decision.column and excerpt(decision.column),
            "row": ", ".join(cells[:NAMING_CELLS]),
            "decision": self._plain(decision.column, decision),
        }
