"""From one part's findings and decisions to its patch."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.caching import cached_property
from farout.engine.groups import Groups
from farout.findings.events import IS_RIVAL, KEY
from farout.findings.store import Piece
from farout.findings.table import CELL, with_reasons
from farout.tables.frames.native import distinct
from farout.tables.patch import FLAG_COLUMNS, Drop, Edit, Patch, SomeReasons, require_values
from farout.treatment.matching import covered
from farout.treatment.plan import (
    ACTIONS,
    BLANK,
    DROP,
    FLAG,
    LEAVE,
    SET,
    Actions,
    Plan,
    action_names,
    positions,
)
from farout.treatment.rounding import in_type

OUTCOME = ["action", "new", "because"]


@dataclass(frozen=True, eq=False)
class _Sentences:
    """The reasons of some findings, which only a list of changes has to spell out."""

    findings: pl.DataFrame
    picks: Ints

    def __getitem__(self, chosen: slice | Ints) -> pl.Series:
        return self._spelled[chosen]

    @cached_property
    def _spelled(self) -> pl.Series:
        return with_reasons(self.findings.gather(self.picks))["reason"]


@dataclass(frozen=True, eq=False)
class Patcher:
    plan: Plan
    findings: Piece
    decided: pl.DataFrame
    """The expert's decisions on this part. They overrule the treatment."""
    start: int
    widened: Collection[str]
    """Columns whose type cannot hold a value that the expert typed."""

    def left(self) -> pl.DataFrame:
        """The findings that no decision covers and the treatment leaves as they are."""
        findings, (_, action, _) = self._treated()
        rows = findings["row"].to_numpy()
        return findings.filter((action == LEAVE) & ~np.isin(rows, rows[action == DROP]))

    def outcomes(self, cells: pl.DataFrame) -> pl.DataFrame:
        """For each `row` and `column`: the `action` on it or its row (null for none), its `new`
        value, and `because`, the column whose finding leads to that (null if a decision does)."""
        subjects, (column, action, new) = self._subjects()
        names = pl.Series([*self.plan.names, None], dtype=pl.String).gather(column)
        acts = subjects.select("row", "template").with_columns(
            column=names, action=action_names(action), new=pl.Series(new, nan_to_null=True)
        )
        by_expert = pl.col("template").is_in(self.decided["template"].implode())
        acts = acts.with_columns(because=pl.when(~by_expert).then("column"))
        # In order of strength: a dropped row has no cells, and an edit says more than a flag.
        reaching = [
            (acts.filter(action="drop").sort("because").drop("column"), ["row"]),
            (acts.filter(pl.col("action").is_in(["set", "blank"])), CELL),
            (acts.filter(action="flag").drop("column"), ["row"]),
        ]
        asked = cells.select(CELL).with_row_index("at")
        hits = pl.concat(
            asked.join(some, on, maintain_order="right").select("at", *OUTCOME)
            for some, on in reaching
        )
        return asked.join(hits.unique("at", keep="first"), "at", "left", maintain_order="left")[
            OUTCOME
        ]

    def __call__(self, frame: pl.DataFrame) -> Patch:
        subjects, (column, action, new) = self._subjects()
        rows = subjects["row"].to_numpy() - self.start
        dropped = _worst(subjects, rows, action == DROP)
        cells = np.flatnonzero((action == SET) | (action == BLANK))
        if len(dropped) and len(cells):
            cells = cells[~np.isin(rows[cells], rows[dropped])]
        cells = cells[np.argsort(column[cells] * frame.height + rows[cells], kind="stable")]
        cuts = np.searchsorted(column[cells], np.arange(len(self.plan.names) + 1)).tolist()
        values = pl.Series(new[cells], nan_to_null=True)
        sentences = _Sentences(subjects, cells)
        edits, judged = {}, subjects["value"].to_numpy()
        for name, first, stop in zip(self.plan.names, cuts, cuts[1:], strict=False):
            if first < stop or name in self.widened:
                dtype = pl.Float64() if name in self.widened else frame.get_column(name).dtype
                typed, own = in_type(values[first:stop], dtype), cells[first:stop]
                require_values(frame.get_column(name), rows[own], judged[own])
                edits[name] = Edit(rows[own], typed, SomeReasons(sentences, np.arange(first, stop)))
        added = None
        if self.plan.treat == "flag":
            flagged = _worst(subjects, rows, action == FLAG)
            added = _marks(subjects.gather(flagged), rows[flagged], frame)
        return Patch(edits, Drop(rows[dropped], _Sentences(subjects, dropped)), added)

    def _treated(self) -> tuple[pl.DataFrame, Actions]:
        """The findings that no decision has settled, and what the plan makes of each."""
        findings, decided = self.findings.unranked(), self.decided
        if not decided.height:
            return findings, self.plan.actions(findings)
        on_findings = decided.join(findings[*CELL, KEY, "kind", "treatable"], CELL)
        findings = undecided(findings, decided)
        # Once an expert has mended a rival, the cell that seemed likelier to be at fault is sound.
        mended = on_findings.filter(IS_RIVAL, pl.col("action").is_in(["set", "blank"]))
        if mended.height:
            sound = pl.struct("row", KEY).is_in(mended["row", KEY].to_struct().implode())
            findings = findings.with_columns(pl.col("treatable") & ~sound)
        return findings, self.plan.actions(findings, on_findings)

    def _subjects(self) -> tuple[pl.DataFrame, Actions]:
        """The undecided findings and the decisions, and what becomes of each."""
        findings, treated = self._treated()
        if not self.decided.height:
            return findings, treated
        given = self.decided.with_columns(score=0.0)
        if self.plan.treat == "flag":  # What is confirmed is flagged for its own reason.
            confirmed = given.filter(action="confirm").with_columns(action=pl.lit("flag"))
            own = self.findings.unranked()
            own = own.filter(covered(own, confirmed)).with_columns(action=pl.lit("flag"))
            given = pl.concat([given, confirmed, own], how="diagonal")
        ordered = Actions(
            positions(given["column"], self.plan.names),
            given["action"].replace_strict(ACTIONS | {"confirm": LEAVE}).to_numpy(),
            given["new"].to_numpy(),
        )
        subjects = pl.concat([findings, given.drop("action", "new")], how="diagonal")
        return subjects, Actions(*map(np.concatenate, zip(treated, ordered, strict=True)))


def undecided(findings: pl.DataFrame, decided: pl.DataFrame) -> pl.DataFrame:
    """The findings that have no decision of their own, in rows that no decision drops."""
    gone = pl.col("row").is_in(decided.filter(action="drop")["row"].implode())
    return findings.filter(~covered(findings, decided), ~gone)


def _worst(subjects: pl.DataFrame, rows: Ints, chosen: Bools) -> Ints:
    """The worst chosen subject of each row that has one, in the order of the rows."""
    picks = np.flatnonzero(chosen)
    if not len(picks):
        return picks
    picks = picks[Groups(rows[picks]).order]
    scores, starts = subjects["score"].to_numpy()[picks], np.diff(rows[picks], prepend=-1) > 0
    top = np.maximum.reduceat(scores, np.flatnonzero(starts))
    picks = picks[scores == top[starts.cumsum() - 1]]
    return np.asarray(picks[np.diff(rows[picks], prepend=-1) > 0])


def _marks(worst: pl.DataFrame, rows: Ints, frame: pl.DataFrame) -> pl.DataFrame:
    which = pl.Series([None], dtype=pl.UInt32).new_from_index(0, frame.height)
    which = which.scatter(rows, pl.int_range(len(rows), dtype=pl.UInt32, eager=True))
    scores, reasons = worst["score"].round_sig_figs(4), with_reasons(worst)["reason"]
    columns = which.is_not_null(), scores.gather(which), reasons.gather(which)
    return pl.DataFrame(dict(zip(distinct(FLAG_COLUMNS, frame.columns), columns, strict=True)))
