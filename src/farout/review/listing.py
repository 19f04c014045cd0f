"""All that is under review: each event or earlier decision, and what the export does with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.errors import OptionError
from farout.findings.events import described
from farout.report.topics import QUEUED, TOPIC
from farout.requiring import require_choice, require_count
from farout.result import Result
from farout.review.ledger import Cell, Ledger
from farout.review.search import Search, words_of
from farout.treatment.cleaning import plan_of
from farout.treatment.decision import Decision
from farout.treatment.outcomes import UNRAISED, outcomes_in_rows, unraised
from farout.treatment.patcher import OUTCOME
from farout.treatment.swaps import halves_in, partners

# Findings held in memory for a review. Any beyond these are counted, and not shown.
MOST_FINDINGS = 1_000_000
STATES = ("undecided", "partly", "decided", "changed", "ruled", "alike")
QUEUED_REASON = "By its score and your answers, it is the next most likely to be amiss."
# What these treatments write depends on which values are kept, so the list gives no number.
BY_CENTRE = ("median", "mean", "expected")


@dataclass(frozen=True)
class Filter:
    """None, or an empty search, lets everything through."""

    assessment: str | None = None
    topic: str | None = None
    column: str | None = None
    grade: str | None = None
    state: str | None = None
    search: str = ""
    event: int | None = None
    """Lists this event's findings, in place of the events."""

    def __post_init__(self) -> None:
        if not all(isinstance(each, str | None) for each in {**vars(self), "event": None}.values()):
            raise OptionError("A filter is made of text.")
        require_choice("state", self.state or STATES[0], STATES)
        require_count("event", self.event, 0)


class Listing:
    """An entry is an event, numbered from 0, or one finding of an event, numbered down from -1.

    Those numbers hold for as long as the scan does. `order` says which event is shown first.
    """

    def __init__(self, result: Result, ledger: Ledger) -> None:
        self._result, self._ledger, self._plan = (
            result,
            ledger,
            plan_of(result.prepared, result.found),
        )
        earlier = self._unraised(ledger.actions(ledger.rows))
        findings = pl.concat([_worst(result), earlier], how="diagonal")
        findings = findings.with_columns(TOPIC, event=pl.col("leads").cast(pl.Int64).cum_sum() - 1)
        self.findings = findings.sort("event", "row", maintain_order=True).rechunk()
        self.events = described(self.findings.filter("leads"), result.found.shared)
        self.partner: Ints = np.full(findings.height, -1)
        """Where the other half of a swap stands in `findings`, or -1."""
        halves = halves_in(self.findings)
        self.partner[halves] = partners(self.findings, halves)
        self.decided, self.changed, self.alike = np.zeros((3, findings.height), np.bool_)
        self.outcomes = np.full((findings.height, len(OUTCOME)), None)
        """What the export does to each finding's cell or row, as `Patcher.outcomes` gives it."""
        self.order, self.reordered = np.arange(self.events.height), False
        self._index()
        self.settle(self.rows.tolist() if self._plan.by_column else ledger.rows)

    def extend(self, rows: Sequence[int]) -> None:
        """Adds an entry, not yet in `order`, for each of some rows that have no finding."""
        cells = pl.DataFrame({"row": rows}).with_columns(
            **dict.fromkeys(("column", "check"), pl.lit(None, pl.String)), action=pl.lit("keep")
        )
        new = self._unraised(cells).with_columns(
            **dict.fromkeys(("kind", "assessment", "topic"), pl.lit(QUEUED)),
            template=pl.lit(QUEUED_REASON),
            event=pl.int_range(pl.len()) + self.events.height,
        )[self.findings.columns]
        self.findings = pl.concat([self.findings, new])
        self.events = pl.concat([self.events, described(new, self._result.found.shared)])
        self.partner = np.pad(self.partner, (0, new.height), constant_values=-1)
        marks = np.pad([self.decided, self.changed, self.alike], [(0, 0), (0, new.height)])
        self.decided, self.changed, self.alike = marks
        self.outcomes = np.vstack([self.outcomes, np.full((new.height, len(OUTCOME)), None)])
        self._index()

    def put_next(self, events: Ints, after: int | None) -> None:
        """Moves these to just after an event, or given none, to after all that are decided.

        Rows with no finding leave the list again once they are no longer picked.
        """
        order, first = self.order, self.in_state(self.order, "decided")
        if after is not None:
            first = np.arange(len(order)) <= self._rank[after]
        events = events[~np.isin(events, order[first])]
        passed_over = self.having(order, self.queued & ~self.decided & ~self.alike)
        self.order = np.r_[
            order[first], events, order[~first & ~passed_over & ~np.isin(order, events)]
        ]
        self.reordered = True
        self._rank_events()

    def mark_alike(self, events: Ints) -> None:
        self.alike[:] = False
        self.alike[self.members(events)] = True
        self.order = np.r_[self.order, events[~np.isin(events, self.order)]]
        self._rank_events()

    @property
    def undecided(self) -> Bools:
        """An earlier decision that was withdrawn leaves nothing to decide."""
        return (self.raised | self.queued) & ~self.decided

    @property
    def ruled(self) -> Bools:
        """The findings that a rule treats, for want of a decision."""
        return self.changed & ~self.decided

    def open_to_all(self, wanted: Filter) -> Bools:
        """The findings that deciding all may decide. Rows with no finding must be asked for."""
        return self.undecided & (self.raised | (wanted.state == "alike"))

    def cell(self, at: int) -> Cell:
        return self.cells([at])[0]

    def cells(self, numbers: Ints | Sequence[int]) -> list[Cell]:
        """Where the decision on each of these findings stands, or would."""
        rows = zip(self.rows[numbers].tolist(), self._about[numbers].rows(), strict=True)
        return [(row, self._ledger.covering(row, about)) for row, about in rows]

    def decision(self, at: int) -> Decision | None:
        return self._ledger.on(*self.cell(at)) if self.decided[at] else None

    def require_entry(self, entry: int | None) -> None:
        require_count("at", entry, -len(self.rows), len(self._leads) - 1)

    def lead(self, entry: int) -> int:
        """Where the finding that an entry shows stands in `findings`."""
        return int(self._leads[entry]) if entry >= 0 else -1 - entry

    def members(self, entries: Ints | Sequence[int]) -> Ints:
        """Where all the findings of these entries stand."""
        first, stop = self._spans(np.asarray(entries, np.int64))
        sizes = stop - first
        return np.asarray(np.repeat(stop - sizes.cumsum(), sizes) + np.arange(sizes.sum()))

    def is_single(self, entry: int) -> bool:
        """Whether it is one finding, or the two halves of one swap."""
        swap = entry >= 0 and self.partner[self.lead(entry)] >= 0
        return len(self.members([entry])) == (2 if swap else 1)

    def shown(self, entries: Ints | Sequence[int]) -> pl.DataFrame:
        """A row for each of some entries, which are all events or all findings."""
        numbers = np.asarray(entries, np.int64)
        return self.events[numbers] if (numbers >= 0).all() else self.findings[-1 - numbers]

    def having(self, entries: Ints, marked: Bools) -> Bools:
        """Which entries have a finding that is marked."""
        first, stop = self._spans(entries)
        before = np.r_[0, marked.cumsum()]
        return np.asarray(before[stop] > before[first])

    def in_state(self, entries: Ints, state: str) -> Bools:
        if state == "decided":
            return ~self.having(entries, ~self.decided)
        if state == "partly":
            return self.having(entries, self.decided) & self.having(entries, self.undecided)
        return self.having(entries, getattr(self, state))

    def places(self, entries: Ints | Sequence[int]) -> Ints:
        """Numbers that rise down the list."""
        numbers = np.asarray(entries, np.int64)
        return np.where(numbers >= 0, self._rank[np.maximum(numbers, 0)], -1 - numbers)

    def as_listed(self, entry: int, wanted: Filter) -> int | None:
        """The entry that stands for this one under a filter, if any does."""
        at = self.lead(entry)
        if wanted.event is None:
            return int(self.event_of[at])
        return -1 - at if self.event_of[at] == wanted.event else None

    def name(self, entry: int) -> str:
        """Unlike its number, it is the same in another scan of the table."""
        at = self.lead(entry)
        about = next(filter(None, self._about.row(at)), "")
        return f"{self.rows[at]} {'event' if entry >= 0 else 'finding'} {about}"

    def named(self, name: str) -> int | None:
        row = name.partition(" ")[0][:18]
        own = self.in_rows([int(row)]).tolist() if row.isascii() and row.isdecimal() else []
        entries = [entry for at in own for entry in (int(self.event_of[at]), -1 - at)]
        return next((entry for entry in entries if self.name(entry) == name), None)

    def settle(self, rows: Iterable[int]) -> None:
        """Brings the findings in these rows up to date with the ledger."""
        reached = {row for row in rows if row >= 0}
        numbers = self.in_rows(list(reached))
        if not len(numbers):
            return
        entries = self.findings[numbers]
        findings = entries.filter(self.raised[numbers])
        outcomes = outcomes_in_rows(self._plan, findings, self._ledger.actions(reached), entries)
        vague = [name for name, treat in self._plan.by_column.items() if treat in BY_CENTRE]
        exact = ~pl.col("because").is_in(vague).fill_null(False)
        self.outcomes[numbers] = outcomes.with_columns(new=pl.when(exact).then("new")).rows()
        self.changed[numbers] = outcomes["action"].is_not_null().to_numpy()
        self.decided[numbers] = [self._ledger.on(*each) is not None for each in self.cells(numbers)]

    def matching(self, wanted: Filter) -> Ints:
        """The entries that pass a filter, in the order of the list."""
        require_count("event", wanted.event, 0, len(self._leads) - 1)
        entries = self.order if wanted.event is None else -1 - self.members([wanted.event])
        passing = self._passing(replace(wanted, state=None, search=""))
        for word in words_of(wanted.search or ""):
            passing = passing & (self._search.matches(word) | self._in_decisions(word))
        entries = entries[self.having(entries, passing)]
        return entries[self.in_state(entries, wanted.state)] if wanted.state else entries

    def in_rows(self, rows: Ints | list[int]) -> Ints:
        return np.flatnonzero(np.isin(self.rows, rows))

    def next_undecided(self, among: Ints, after: int | None = None) -> int | None:
        """Going round to the start if need be."""
        waiting = among[self.in_state(among, "undecided")]
        if not len(waiting):
            return None
        passed = -1 if after is None else self.places([after])[0]
        return int(waiting[np.searchsorted(self.places(waiting), passed, "right") % len(waiting)])

    def _unraised(self, decided: pl.DataFrame) -> pl.DataFrame:
        result = self._result
        entries = unraised(decided, result.found, result.table, result.grouping, result.naming)
        return entries.with_columns(leads=True)

    def _index(self) -> None:
        findings = self.findings
        self.rows: Ints = findings["row"].to_numpy()
        self.event_of: Ints = findings["event"].to_numpy()
        self.queued: Bools = (findings["kind"] == QUEUED).to_numpy()
        self.raised: Bools = (findings["kind"] != UNRAISED).to_numpy() & ~self.queued
        self.in_long_event: Bools = (self.events["rows"] > 1).to_numpy()[self.event_of]
        self._leads, self._about = np.flatnonzero(findings["leads"]), findings["column", "check"]
        self._starts = np.r_[0, np.bincount(self.event_of).cumsum()]
        self._search = Search(findings, self.events, self._result.table)
        self._passing = lru_cache(8)(self._passes)
        self._rank_events()

    def _rank_events(self) -> None:
        self._rank = np.full(self.events.height, len(self.order))
        self._rank[self.order] = np.arange(len(self.order))

    def _spans(self, entries: Ints) -> tuple[Ints, Ints]:
        if (entries >= 0).all():
            return self._starts[entries], self._starts[entries + 1]
        return -1 - entries, -entries

    def _passes(self, wanted: Filter) -> Bools:
        """An event has all its columns, and otherwise goes by its worst finding."""
        passing = np.ones(len(self.rows), np.bool_)
        for name in ("assessment", "topic", "column", "grade"):
            if (value := getattr(wanted, name)) is not None:
                own = self.findings[name].eq_missing(value).to_numpy()
                by_lead = wanted.event is None and name != "column"
                passing &= own[self._leads][self.event_of] if by_lead else own
        return passing

    def _in_decisions(self, search: str) -> Bools:
        """Where a note or a typed value holds the text."""
        rows = [
            row
            for row in self._ledger.rows
            for each in self._ledger.in_row(row)
            if search in f"{each.note.lower()}\n{'' if each.value is None else each.value}"
        ]
        return np.isin(self.rows, rows) & self.decided


def _worst(result: Result) -> pl.DataFrame:
    frames: list[pl.DataFrame] = []
    for frame in result.found.in_rank_order():
        frames.append(frame)
        if sum(map(len, frames)) >= MOST_FINDINGS:
            break
    return pl.concat(frames, rechunk=True).head(MOST_FINDINGS)
