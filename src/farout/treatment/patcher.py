"""From one part's findings and decisions to its patch."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from farout.findings.store import Piece
from farout.findings.table import with_reasons
from farout.tables.frames.native import distinct
from farout.tables.patch import Drop, Edit, Patch
from farout.treatment.plan import Plan

FLAG_COLUMNS = ("outlier", "outlier_score", "outlier_reason")
ACTION_FIELDS = ("row", "column", "action", "new", "reason")


@dataclass(frozen=True, eq=False)
class Patcher:
    plan: Plan
    findings: Piece
    decided: pl.DataFrame
    """The expert's decisions on this part, in `ACTION_FIELDS`. They overrule the treatment."""
    start: int
    widened: Collection[str]
    """Columns whose type cannot hold a value that the expert typed."""

    def undecided(self) -> pl.DataFrame:
        """The findings that no decision covers, each with what the treatment makes of it."""
        findings = self.findings.lazy().collect()
        if self.decided.height:
            dropped = self.decided.filter(pl.col("action") == "drop")
            findings = findings.join(
                self.decided, ["row", "column"], "anti", nulls_equal=True, maintain_order="left"
            ).join(dropped, "row", "anti", maintain_order="left")
        return self.plan.actions(findings)

    def __call__(self, frame: pl.DataFrame) -> Patch:
        treated = with_reasons(self.undecided().filter(pl.col("action").is_not_null()))
        treated = treated.with_columns(pl.col("row") - self.start)
        decided = self.decided.with_columns(pl.col("row") - self.start)
        actions = pl.concat([decided, treated.select(ACTION_FIELDS)])
        dropped = _first_of_each_row(actions.filter(pl.col("action") == "drop"))
        cells = actions.filter(pl.col("action").is_in(["set", "blank"])).join(
            dropped, "row", "anti"
        )
        columns = cells.sort("row").partition_by("column", as_dict=True)
        edits = {
            name: self._edit(
                columns.get((name,), cells.clear()), pl.Float64() if name in self.widened else dtype
            )
            for name, dtype in frame.schema.items()
            if (name,) in columns or name in self.widened
        }
        flagged = treated.filter(pl.col("action") == "flag")
        added = _marks(_first_of_each_row(flagged), frame) if self.plan.treat == "flag" else None
        return Patch(edits, Drop(dropped["row"].to_numpy(), dropped["reason"]), added)

    @staticmethod
    def _edit(cells: pl.DataFrame, dtype: pl.DataType) -> Edit:
        new = cells.select(pl.when(pl.col("action") == "set").then("new")).to_series()
        return Edit(cells["row"].to_numpy(), new.cast(dtype), cells["reason"])


def _first_of_each_row(actions: pl.DataFrame) -> pl.DataFrame:
    return actions.unique("row", keep="first").sort("row")


def _marks(worst: pl.DataFrame, frame: pl.DataFrame) -> pl.DataFrame:
    rows = pl.int_range(frame.height, eager=True).to_frame("row")
    marks = rows.join(worst, "row", "left", maintain_order="left")
    marks = marks.select(
        pl.col("action").is_not_null(), pl.col("score").round_sig_figs(4), "reason"
    )
    return marks.rename(
        dict(zip(marks.columns, distinct(FLAG_COLUMNS, frame.columns), strict=True))
    )
