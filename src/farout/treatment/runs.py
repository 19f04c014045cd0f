"""A finding that stands for a run of rows: what is done to its own row is done to the others."""

import polars as pl

from farout.findings.found import verbatim
from farout.findings.store import Findings
from farout.findings.table import ranked, with_reasons
from farout.treatment.links import CELL
from farout.treatment.matching import NO_ACTIONS
from farout.treatment.plan import Plan, action_names

WHOLE_RUN = ["flag", "blank", "drop"]
IS_RUN = pl.col("run").is_not_null()


def rest_of_runs(plan: Plan, found: Findings, decided: pl.DataFrame) -> pl.DataFrame:
    """The actions on the other rows of every run, in the order of those rows.

    They have the form of decisions, and a `score`. A decision on a run's finding stands for the
    whole run. One on another of its cells takes that cell out of it, and a row that holds any
    decision is not dropped with the run.
    """
    pieces = [piece.unranked().filter(IS_RUN) for piece in found.pieces if piece.has_runs]
    if not any(map(len, pieces)):
        return NO_ACTIONS
    runs = ranked(pl.concat(pieces))
    reasons = pl.Series(map(verbatim, with_reasons(runs)["reason"]), dtype=pl.String)
    treated = runs.select(
        *CELL, "run", "score", action=action_names(plan.actions(runs).action), template=reasons
    )
    rest = _overruled(treated, decided).filter(pl.col("action").is_in(WHOLE_RUN)).explode("run")
    rest = rest.filter(pl.col("run") != pl.col("row")).with_columns(row="run").drop("run")
    whole_rows = decided.filter(pl.col("column").is_null())
    spared = (pl.col("action") == "drop") & pl.col("row").is_in(decided["row"].implode())
    return (
        rest.filter(~spared)
        .join(decided, CELL, "anti", nulls_equal=True, maintain_order="left")
        .join(whole_rows, "row", "anti", maintain_order="left")
        .unique([*CELL, "action"], keep="first", maintain_order=True)
        .with_columns(new=pl.lit(None, pl.Float64))
        .sort("row", maintain_order=True)
    )


def _overruled(treated: pl.DataFrame, decided: pl.DataFrame) -> pl.DataFrame:
    """With the action and reason of the decision on each finding that has one."""
    both = treated.join(decided, CELL, "left", nulls_equal=True, maintain_order="left")
    chosen = (pl.coalesce(f"{name}_right", name).alias(name) for name in ("action", "template"))
    return both.with_columns(chosen).select(treated.columns)
