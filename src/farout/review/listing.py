"""All that is under review: each finding or earlier decision, and what the export does with it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.errors import OptionError
from farout.report.topics import SURENESS, TOPIC
from farout.requiring import require_choice
from farout.result import Result
from farout.review.ledger import Ledger
from farout.review.search import Search
from farout.treatment.cleaning import plan_of
from farout.treatment.decision import Decision
from farout.treatment.links import CELL, LINKED, partners
from farout.treatment.outcomes import UNRAISED, outcomes_in_rows, unraised
from farout.treatment.patcher import OUTCOME

# Findings held in memory for a review. Any beyond these are counted, and not shown.
MOST_FINDINGS = 1_000_000
STATES = ("undecided", "decided", "changed", "ruled")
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

    def __post_init__(self) -> None:
        if not all(isinstance(each, str | None) for each in vars(self).values()):
            raise OptionError("A filter is made of text.")
        require_choice("state", self.state or STATES[0], STATES)


class Listing:
    """Entries are numbered from 0: the surest errors first, and then the worst first."""

    def __init__(self, result: Result, ledger: Ledger) -> None:
        self._ledger, self._plan = ledger, plan_of(result.prepared, result.found)
        earlier = unraised(
            ledger.actions(ledger.rows), result.found, result.table, result.grouping, result.naming
        )
        worst = _worst(result).sort(SURENESS, maintain_order=True)
        self.findings = pl.concat([worst, earlier], rechunk=True).with_columns(TOPIC)
        self.rows: Ints = self.findings["row"].to_numpy()
        self.raised: Bools = (self.findings["kind"] != UNRAISED).to_numpy()
        self.is_run: Bools = self.findings["run"].is_not_null().to_numpy()
        self.partner: Ints = np.full(len(self.rows), -1)
        """The number of the other half of a swap, or -1."""
        linked = self.findings.select(LINKED.arg_true()).to_series().to_numpy().astype(np.int64)
        self.partner[linked] = partners(self.findings, linked)
        self.decided, self.changed = np.zeros((2, len(self.rows)), np.bool_)
        self.outcomes = np.full((len(self.rows), len(OUTCOME)), None)
        """What the export does to each entry's cell or row, as `Patcher.outcomes` gives it."""
        self._in_runs = set(self.findings["run"].drop_nulls().explode().to_list())
        self._search = Search(self.findings, result.table)
        self._passing = lru_cache(8)(self._passes)
        self.settle(self.rows.tolist() if self._plan.by_column else ledger.rows)

    @property
    def undecided(self) -> Bools:
        """An earlier decision that was withdrawn leaves nothing to decide."""
        return self.raised & ~self.decided

    @property
    def ruled(self) -> Bools:
        """The entries that a rule treats, for want of a decision."""
        return self.changed & ~self.decided

    def decision(self, at: int) -> Decision | None:
        return self._ledger.on(int(self.rows[at]), self.findings["column"][at], self.is_run[at])

    def settle(self, rows: Iterable[int]) -> None:
        """Brings the entries in these rows up to date with the ledger."""
        reached = {row for row in rows if row >= 0} | self._in_runs
        numbers = self.in_rows(list(reached))
        if not len(numbers):
            return
        entries, runs = self.findings[numbers], self.is_run[numbers]
        findings = entries.filter(self.raised[numbers])
        outcomes = outcomes_in_rows(self._plan, findings, self._ledger.actions(reached), entries)
        vague = [name for name, treat in self._plan.by_column.items() if treat in BY_CENTRE]
        exact = ~pl.col("because").is_in(vague).fill_null(False)
        self.outcomes[numbers] = outcomes.with_columns(new=pl.when(exact).then("new")).rows()
        self.changed[numbers] = changed = outcomes["action"].is_not_null().to_numpy()
        cells = zip(entries[CELL].iter_rows(), runs.tolist(), strict=True)
        own = np.array([self._ledger.on(row, name, run) is not None for (row, name), run in cells])
        with_a_run = changed & outcomes["because"].is_null().to_numpy() & ~runs
        self.decided[numbers] = own | with_a_run

    def matching(self, wanted: Filter) -> Ints:
        passing = self._passing(replace(wanted, state=None, search=""))
        if search := (wanted.search or "").strip().lower():
            passing = passing & (self._search.matches(search) | self._in_decisions(search))
        return np.flatnonzero(passing & getattr(self, wanted.state) if wanted.state else passing)

    def in_rows(self, rows: Ints | list[int]) -> Ints:
        return np.flatnonzero(np.isin(self.rows, rows))

    def next_undecided(self, among: Ints, after: int = -1) -> int | None:
        """Going round to the start if need be."""
        waiting = among[self.undecided[among]]
        if not len(waiting):
            return None
        return int(waiting[np.searchsorted(waiting, after, "right") % len(waiting)])

    def _passes(self, wanted: Filter) -> Bools:
        passing = np.ones(len(self.rows), np.bool_)
        for name in ("assessment", "topic", "column", "grade"):
            if (value := getattr(wanted, name)) is not None:
                passing &= self.findings[name].eq_missing(value).to_numpy()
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
    if len(result.found) <= MOST_FINDINGS:
        return result.found.top()
    frames: list[pl.DataFrame] = []
    for frame in result.found.in_rank_order():
        frames.append(frame)
        if sum(map(len, frames)) >= MOST_FINDINGS:
            break
    return pl.concat(frames, rechunk=True).head(MOST_FINDINGS)
