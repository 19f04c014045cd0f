"""From what the expert does on the page to the decisions that it stands for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.errors import OptionError
from farout.findings.events import IS_RIVAL
from farout.findings.found import MOST_ALTERNATIVES
from farout.result import Result
from farout.review.ledger import Cell, Change, Ledger
from farout.review.listing import Listing
from farout.review.rows import Rows
from farout.review.typed import typed_value
from farout.treatment.decision import WHOLE_ROW, Decision
from farout.treatment.swaps import IN_SWAP

Act = tuple[Any, float | None]
"""A decision's action, or "reopen", and its value."""
KEEP: Act = ("keep", None)


class Order(NamedTuple):
    action: str
    value: str = ""
    """As typed or, to choose an alternative, its number from 0."""
    note: str | None = None
    """None keeps the note that is there."""
    other: str = ""
    """The value for the other half of a swap."""


class Deciding:
    def __init__(self, result: Result, listing: Listing, ledger: Ledger, rows: Rows) -> None:
        self._result, self._listing, self._ledger, self._rows = result, listing, ledger, rows
        self.editable = list(filter(result.table.is_numeric, result.table.source.columns))

    def on_entry(self, entry: int, order: Order) -> dict[int, Act]:
        listing = self._listing
        if entry < 0 and order.action == "accept" and listing.partner[-1 - entry] < 0:
            return self._with_rivals(self.suggested(listing.members([entry]), alone=True))
        if listing.is_single(entry):
            return self._on_one(listing.lead(entry), order)
        members = listing.members([entry])
        if order.action == "choose" and (ways := self.to_one_scale(members)):
            return {str(key): acts for key, acts in enumerate(ways.values())}.get(order.value, {})
        if order.action in ("set", "choose"):
            if listing.in_long_event[members[0]]:
                raise OptionError("A value is for one cell. Open this event row by row.")
            return self._on_one(listing.lead(entry), order)
        if order.action not in ("reopen", "note") and not listing.decided[members].all():
            return self.on_many(members[~listing.decided[members]], order)
        # Deciding again changes the event's own decisions, but never a value that was typed.
        own = [at for at in members.tolist() if self._standing(at)] or members.tolist()
        if order.action not in ("reopen", "note"):
            suggested = self.suggested(members)
            own = [at for at in own if not self._is_typed(at, suggested)]
        chosen = np.array(own, np.int64)
        return self._acts(self._droppable(chosen) if order.action == "drop" else chosen, order)

    def _on_one(self, at: int, order: Order) -> dict[int, Act]:
        """The act on this finding, and on the other half if it is half of a swap."""
        acts = self._acts(np.array([at]), order)
        other = int(self._listing.partner[at])
        if not acts or other < 0 or order.action == "drop":
            return self._with_rivals(acts)
        suggested = self.suggested(np.array([other]))
        if order.action in ("set", "choose"):
            if not order.other.strip():
                return acts if self._standing(other) else acts | suggested
            value = self._typed(order.other, other)
            same = value == self._listing.findings["value"][other]
            return acts | {other: KEEP if same else ("set", value)}
        # A value that the expert typed is never replaced from the other half.
        if self._is_typed(other, suggested) and order.action != "reopen":
            return acts
        return acts | self._acts(np.array([other]), order)

    def _with_rivals(self, acts: dict[int, Act]) -> dict[int, Act]:
        """To give one cell a value is to keep the undecided ones that were blamed in its place."""
        listing = self._listing
        for at in [at for at, (action, _) in acts.items() if action == "set"]:
            own = listing.in_rows([int(listing.rows[at])])
            own = own[listing.event_of[own] == listing.event_of[at]]
            if len(own) > 1 and listing.findings[own].select(IS_RIVAL.any()).item():
                acts |= dict.fromkeys(own[(own != at) & ~listing.decided[own]].tolist(), KEEP)
        return acts

    def on_many(self, chosen: Ints, order: Order) -> dict[int, Act]:
        """The acts on these findings and their other halves, sparing every earlier decision."""
        listing = self._listing
        if order.action == "drop":
            return self._acts(self._droppable(chosen), order)
        if order.action != "reopen":
            others = listing.partner[chosen]
            chosen = chosen[(others < 0) | ~listing.decided[others]]
        others = listing.partner[chosen]
        return self._acts(np.union1d(chosen, others[others >= 0]), order)

    def suggested(self, chosen: Ints, alone: bool = False) -> dict[int, Act]:
        """Where either of two cells may be at fault, the likelier is mended and its rival is kept,
        unless the rival is chosen `alone`."""
        listing = self._listing
        findings = listing.findings[chosen].with_columns(at=chosen)
        whole = ~IN_SWAP | pl.lit(listing.partner[chosen] >= 0)
        fixes = self._result.corrections.of(findings.with_columns(pl.col("treatable") | alone))
        fixes = fixes.filter(whole).drop_nulls("action")
        rivals = findings.filter(IS_RIVAL).join(fixes, ["row", "event"], "semi")
        kept = dict.fromkeys(rivals["at"], KEEP)
        return kept | {at: (fix, new) for at, fix, new in fixes["at", "action", "new"].iter_rows()}

    def to_one_scale(self, members: Ints) -> dict[int, dict[int, Act]]:
        """The ways to mend an undecided event in two units by its alternatives: 1 raises its
        smaller values, and -1 lowers its larger ones. There are none for any other event."""
        listing = self._listing
        if listing.findings["cause"][int(members[0])] != "scale" or listing.decided[members].any():
            return {}
        other, value = pl.col("alternatives").list.first(), pl.col("value")
        sides = listing.findings[members].select(
            at=members, new=other, way=(other.abs() - value.abs()).sign()
        )
        ways = {way: sides.filter(way=way)["at", "new"].rows() for way in (1, -1)}
        kept = dict.fromkeys(members.tolist(), KEEP)
        return {
            way: kept | {at: ("set", new) for at, new in own} for way, own in ways.items() if own
        }

    def change(self, acts: dict[int, Act], note: str | None) -> Change:
        ledger, listing, numbers = self._ledger, self._listing, np.array(list(acts))
        change: dict[Cell, tuple[Decision, ...]] = {}
        each = zip(
            acts.values(),
            listing.cells(numbers),
            listing.in_long_event[numbers].tolist(),
            self._rows.identities(listing.rows[numbers]),
            strict=True,
        )
        for (action, new), (row, about), in_long_event, (cells, copy) in each:
            before, standing = ledger.on(row, about), ledger.standing(row, about)
            if action == "note":
                assert before is not None
                change.setdefault((row, about), standing)
                change[row, before.about] = (replace(before, note=note or ""),)
                continue
            if action == "drop":
                change.setdefault((row, about), standing)
                # Naming the cell ties the drop to its event, which may later grow.
                about = about if in_long_event else WHOLE_ROW
            else:  # Any other decision on a dropped row brings the row back.
                change.setdefault((row, about), ())
                for drop in [] if in_long_event and standing else ledger.drops(row):
                    change.setdefault((row, drop.about), ())
            if action != "reopen":
                text = (before.note if before else "") if note is None else note
                column, check = about
                made = Decision(cells, column, action, new, text, copy, check=check)
                change[row, about] = (made,)
        return change

    def noted(self, change: Change, notes: Mapping[str, str]) -> tuple[Change, list[str]]:
        """With the notes that wait on the entries that it decides, and the names of those."""
        listing, change, used = self._listing, dict(change), []
        drops = {
            cell[0]: cell for cell, each in change.items() if each and each[-1].action == "drop"
        }
        for name, note in notes.items():
            if (entry := listing.named(name)) is None:
                continue
            cells = listing.cells(listing.members([entry]))
            decided = [cell for cell in {drops.get(c[0], c) for c in cells} if change.get(cell)]
            used += [name] * bool(decided)
            for cell in decided:
                *earlier, last = change[cell]
                joined = "; ".join(dict.fromkeys(filter(None, [note, last.note])))
                change[cell] = (*earlier, replace(last, note=joined))
        return change, used

    def _standing(self, at: int) -> tuple[Decision, ...]:
        return self._ledger.standing(*self._listing.cell(at))[-1:]

    def _is_typed(self, at: int, suggested: Mapping[int, Act]) -> bool:
        standing = self._standing(at)
        return any(d.action == "set" and ("set", d.value) != suggested.get(at) for d in standing)

    def _droppable(self, chosen: Ints) -> Ints:
        """Those whose row holds no decision but theirs."""
        cells = self._listing.cells(chosen)
        own = set(cells)
        free = [
            all((row, d.about) in own or d.action == "drop" for d in self._ledger.in_row(row))
            for row, _ in cells
        ]
        return chosen[np.array(free, np.bool_)]

    def _acts(self, chosen: Ints, order: Order) -> dict[int, Act]:
        listing, action = self._listing, order.action
        if action in ("reopen", "note"):
            return {at: (action, None) for at in chosen.tolist() if listing.decision(at)}
        if action == "accept":
            return self.suggested(chosen)
        findings = listing.findings[chosen].with_columns(at=chosen)
        if action in ("set", "choose", "blank"):
            findings = findings.filter(pl.col("column").is_in(self.editable))
        if action == "set":
            return {at: (action, self._typed(order.value, at)) for at in findings["at"]}
        if action == "choose":
            nth = int(order.value) if order.value in ("0", "1", "2") else MOST_ALTERNATIVES
            offered = findings.select("at", pl.col("alternatives").list.get(nth, null_on_oob=True))
            return {at: ("set", new) for at, new in offered.drop_nulls().iter_rows()}
        return dict.fromkeys(findings["at"], (action, None))

    def _typed(self, text: str, at: int) -> float:
        return typed_value(text, self._listing.findings["column"][at], self._result.table.source)
