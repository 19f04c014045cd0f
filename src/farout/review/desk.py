"""The review of one scan: what the page shows, and what each of its actions does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.errors import OptionError
from farout.report.cards import WRITTEN_DIGITS, Cards, Plain
from farout.report.phrases import excerpt, place_of
from farout.requiring import require_choice, require_count
from farout.result import Result
from farout.review.deciding import Act, Deciding, Order
from farout.review.learning import Learning
from farout.review.ledger import Cell, Change, Ledger
from farout.review.listing import Filter, Listing
from farout.review.rows import Rows
from farout.text import counted
from farout.treatment.decision import Decision
from farout.treatment.decisions import Decisions
from farout.treatment.outcomes import tallied

PAGE = 50
# Of the decisions whose row was not found, this many are named at a time, by this many cells.
MOST_STALE, NAMING_CELLS = 100, 8
DONE = {
    "keep": "Kept",
    "confirm": "Confirmed",
    "choose": "Changed",
    "accept": "Accepted the suggestion for",
    "set": "Changed",
    "blank": "Blanked",
    "drop": "Dropped the row of",
    "reopen": "Reopened",
    "note": "Changed the note on",
}
RESCALED = {1: "Scale up the {:,} smaller", -1: "Scale down the {:,} larger"}
WHY_NOT = {
    "accept": "There is no suggestion to accept.",
    "choose": "There is no such alternative.",
    "confirm": "Nothing here is left to confirm without undoing an earlier decision.",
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
        self.result, self.ledger = result, Ledger(decisions, result)
        self.listing = Listing(result, self.ledger)
        self.cards, self._rows = Cards(result), Rows(result.table)
        self._deciding = Deciding(result, self.listing, self.ledger, self._rows)
        self.learning = Learning(result, self.listing, self.ledger)
        self._worded: dict[int, Plain] = {}
        self._fixes: dict[int, str] = {}
        self.revision = 0
        """Rises with each change, which tells other tabs to look again."""

    def view(self, wanted: Filter, at: int | None = None, step: int = 0) -> Plain:
        """An entry, by default the first undecided, and the page of the list that it is on.

        It stays in view even if it no longer passes the filter, so that the screen does not
        change while the expert is reading it.
        """
        listing = self.listing
        listing.require_entry(at)
        if at is None and not listing.reordered:  # A review resumes from its earlier answers.
            self.learning.reorder(None)
        matching = listing.matching(wanted)
        at = self._landing(matching, None if at is None else listing.as_listed(at, wanted), step)
        view = self._tally(wanted, matching) | self.learning.shown(at)
        if at is None:
            return view | {"at": None, "first": 0, "listed": 0, "lines": []}
        place = int(np.searchsorted(listing.places(matching), listing.places([at])[0]))
        listed = matching if at in matching[place : place + 1] else np.insert(matching, place, at)
        first = place - place % PAGE
        likely, shown = listing.shown(listed[first : first + self._rows.ahead]), listing.shown([at])
        row = self._rows.fetch(shown["row"][0], likely["row"].to_numpy())
        self.cards.drawing.cover(shown, likely.head(4 * PAGE))
        (detail,) = self.cards.details(shown, row)
        lines = self._lines(listed[first : first + 2 * PAGE].tolist())
        other = int(listing.partner[listing.lead(at)]) if listing.is_single(at) else -1
        ways = self._deciding.to_one_scale(listing.members([at])).items()
        return view | {
            "at": at,
            "first": first,
            "listed": len(listed),
            "lines": lines,
            "other": None if other < 0 else self._lines([-1 - other])[0],
            "rescalings": [RESCALED[way].format(_values_in(acts)) for way, acts in ways],
            "detail": detail,
            "backdrop": self.cards.drawing.backdrop([detail]),
        }

    def decide(
        self,
        wanted: Filter,
        at: int | None,
        *given: Any,
        notes: Mapping[str, str] | None = None,
        **named: Any,
    ) -> Plain:
        """Carries out an `Order` on one entry or, given none, on all that pass the filter and are
        still undecided. `notes` wait for their entries, by name, to be decided."""
        listing, order = self.listing, Order(*given, **named)
        require_choice("action", order.action, list(DONE))
        listing.require_entry(at)
        matching = listing.matching(wanted)
        chosen = listing.members(matching if at is None else [at])
        state = listing.decided if order.action == "reopen" else listing.open_to_all(wanted)
        open_to_it = chosen[state[chosen]]
        if at is None:
            acts = self._deciding.on_many(open_to_it, order)
        else:
            acts = self._deciding.on_entry(at, order)
        if not acts:
            raise OptionError(WHY_NOT[order.action])
        change, noted = self._deciding.noted(self._deciding.change(acts, order.note), notes or {})
        dropped = {row for row, _ in change if self.ledger.drops(row)}
        self._apply(change)
        said = self._said(at, order, acts)
        state = listing.decided if order.action == "reopen" else listing.undecided
        if order.action != "note" and (spared := np.count_nonzero(state[open_to_it])):
            said += f" Left {spared:,} that it does not suit, or whose row is partly decided."
        if back := sum(not self.ledger.drops(row) for row in dropped):
            said += f" That brings back {counted(back, 'row')} that had been dropped."
        at = None if at is None else listing.as_listed(at, wanted)
        if order.action not in ("reopen", "note"):
            if wanted.event is None and wanted.state != "alike":
                self.learning.offer_like(at)
                self.learning.reorder(at)
            following = listing.next_undecided(listing.matching(wanted), at)
            at = at if following is None else following
        return self.view(wanted, at) | {"said": f"{said} Saved.", "noted": noted}

    def explore(self) -> Plain:
        """Goes on from the findings into the rows with the highest scores."""
        if not self.learning.can_explore:
            raise OptionError("There are no other rows to rank.")
        self.learning.exploring = True
        self.learning.reorder(None)
        self.revision += 1
        return self.view(Filter())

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
        return self._gone_to(wanted, self.ledger.undo(), "Undone")

    def redo(self, wanted: Filter) -> Plain:
        if not self.ledger.can_redo:
            raise OptionError("There is nothing to redo.")
        return self._gone_to(wanted, self.ledger.redo(), "Redone")

    def _gone_to(self, wanted: Filter, cells: list[Cell], done: str) -> Plain:
        self._settle(cells)
        if not len(own := self.listing.in_rows([cells[0][0]])):
            return self.view(wanted) | {"said": f"{done} for {counted(len(cells), 'decision')}."}
        at = int(own[np.argmax([each == cells[0] for each in self.listing.cells(own)])])
        rows = len({row for row, _ in cells})
        subject = self._named(at) if rows == 1 else counted(rows, "row")
        return self.view(wanted, -1 - at) | {"said": f"{done} for {subject}. Saved."}

    def _said(self, entry: int | None, order: Order, acts: Mapping[int, Act]) -> str:
        typed = order.action in ("set", "choose")
        causes = self.listing.findings["cause"]
        if order.action == "choose" and len(acts) > 1 and causes[min(acts)] == "scale":
            rest = ", and kept the rest of the event" * (_values_in(acts) < len(acts))
            return f"Changed {counted(_values_in(acts), 'value')}{rest}."
        if entry is None or not (typed or self.listing.is_single(entry)):
            if order.action == "drop":
                return f"Dropped {counted(len(set(self.listing.rows[list(acts)])), 'row')}."
            return f"{DONE[order.action]} {counted(len(acts), 'finding')}."
        at = self.listing.lead(entry)
        said = f"{DONE[order.action]} {self._named(at)}"
        if typed:
            said += f", to {self._spelled(at, acts[at][1])}"
        for other in acts.keys() - {at}:
            if self.listing.partner[at] == other:
                said += f", and {self._column(other)} with it: a swap is decided together"
            else:
                said += f", and kept {self._column(other)}"
        return f"{said}."

    def _apply(self, change: Change) -> None:
        self.ledger.apply(change)
        self._settle(list(change))

    def _settle(self, cells: list[Cell]) -> None:
        self.listing.settle(row for row, _ in cells)
        self.learning.hear(row for row, _ in cells)
        self.revision += 1

    def _tally(self, wanted: Filter, matching: Ints) -> Plain:
        listing, stale = self.listing, list(self.ledger.stale.items())
        events = listing.order
        raised, decided = (
            listing.having(events, listing.raised),
            listing.in_state(events, "decided"),
        )
        waiting = listing.members(matching)
        counts = {
            "total": raised,
            "decided": decided & raised,
            "unraised": listing.having(events, listing.changed & ~listing.raised & ~listing.queued),
            "ruled": listing.ruled,
            "partly": listing.in_state(events, "partly"),
            "undecided_here": listing.open_to_all(wanted)[waiting],
            "decided_here": listing.decided[waiting],
        }
        return {name: int(np.count_nonzero(each)) for name, each in counts.items()} | {
            "can_undo": self.ledger.can_undo,
            "stale_count": len(stale),
            "stale": [self._stale(row, decision) for (row, _), decision in stale[:MOST_STALE]],
        }

    def _landing(self, matching: Ints, at: int | None, step: int) -> int | None:
        require_count("step", step, -PAGE, PAGE)
        if not len(matching) or (at is not None and not step):
            return at
        if at is None:
            first = self.listing.next_undecided(matching)
            return int(matching[0]) if first is None else first
        places, own = self.listing.places(matching), self.listing.places([at])[0]
        place = np.searchsorted(places, own, "right" if step > 0 else "left") + step - (step > 0)
        return int(matching[np.clip(place, 0, len(matching) - 1)])

    def _lines(self, entries: list[int]) -> list[Plain]:
        """The first page of these. The second is worded with it, at no extra cost, and cached."""
        if not self._worded.keys() >= set(entries[:PAGE]):
            self._worded = {each: self._worded[each] for each in self._worded.keys() & {*entries}}
            new = [each for each in entries if each not in self._worded]
            self._worded |= zip(new, self.cards.lines(self.listing.shown(new)), strict=True)
        return [self._worded[entry] | self._state(entry) for entry in entries[:PAGE]]

    def _state(self, entry: int) -> Plain:
        """What is decided on an entry, and what the export does with it."""
        listing = self.listing
        at, members = listing.lead(entry), listing.members([entry])
        column, decided = listing.findings["column"][at], members[listing.decided[members]]
        state = {
            "at": entry,
            "name": listing.name(entry),
            "single": listing.is_single(entry),
            "editable": column in self._deciding.editable,
            "decided": len(decided) == len(members),
            "waiting": len(members) - len(decided),
            "decision": self._plain(column, listing.decision(at)),
            "outcome": self.cards.outcome(column, listing.outcomes[at].tolist()),
        }
        return state if len(members) == 1 else state | self._of_several(entry, members, decided)

    def _of_several(self, entry: int, members: Ints, decided: Ints) -> Plain:
        listing, state = self.listing, dict[str, Any]()
        if not listing.is_single(entry):
            if entry not in self._fixes:
                self._fixes[entry] = self._offered(members)
            state["fix_all"], state["decision"] = self._fixes[entry], None
        if len(decided) and not state.get("decision", listing.decision(listing.lead(entry))):
            made = list(filter(None, map(listing.decision, decided.tolist())))
            actions = {each.action for each in made}
            note = next((each.note for each in made if each.note), "")
            state["decision"] = {
                "action": actions.pop() if len(actions) == 1 else "mixed",
                "value": "",
                "note": note,
            }
        state["outcome"] = None
        if listing.changed[members].any():
            action, _, because = listing.outcomes[members].T.tolist()
            own = pl.DataFrame(
                {"row": listing.rows[members], "action": action}, {"row": int, "action": str}
            )
            counts = tallied(own.with_columns(entry=entry), "entry").row(0)[1:]
            ruling = self.cards.labels.get(next(filter(None, because), ""))
            state["outcome"] = {**(self.cards.outcomes(counts) or {}), "because": ruling}
        return state

    def _offered(self, members: Ints) -> str:
        """What accepting an event's suggestions would do, in a few words."""
        acts = self._deciding.suggested(members)
        fixes = [(at, new) for at, (action, new) in acts.items() if action != "keep"]
        if len(fixes) == 1:
            ((at, new),) = fixes
            return f"{self._spelled(at, new) or 'blank'} for {self._column(at)}"
        if fixes and all(new is None for _, new in fixes):
            return counted(len(fixes), "blank")
        return counted(len(fixes), "value") if fixes else ""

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
            "change": excerpt(self.ledger.changes.get(-1 - number, ""), 200),
        }


def _values_in(acts: Mapping[int, Act]) -> int:
    return sum(action == "set" for action, _ in acts.values())
