"""What becomes of each finding, and the decisions that stand where there is none.

The review page and the report both read this, and it reads the patcher that writes the table.
"""

import numpy as np
import polars as pl

from farout.engine.grouping import Grouping
from farout.engine.table import Table
from farout.findings.naming import Naming
from farout.findings.store import Findings, Held
from farout.findings.table import CELL, SUBJECT
from farout.tables.source import as_floats, is_quantity
from farout.treatment.patcher import Patcher
from farout.treatment.plan import Plan

UNRAISED = "decided"
"""In place of an assessment and a kind, for a decision on what the scan does not raise."""
UNRAISED_REASON = "This scan does not raise it, but it was decided on earlier."


def outcomes_in_rows(
    plan: Plan, findings: pl.DataFrame, decided: pl.DataFrame, cells: pl.DataFrame
) -> pl.DataFrame:
    """`Patcher.outcomes` for a few rows, given all their findings and decisions."""
    return Patcher(plan, Held.of(findings), decided, 0, ()).outcomes(cells)


def tallied(outcomes: pl.DataFrame, by: str) -> pl.DataFrame:
    """From each finding's `row` and `action`: the cells that are set and blanked, the rows that are
    dropped and flagged, and the findings that are left."""
    action = pl.col("action")
    cells = {name: (action == name).sum() for name in ("set", "blank")}
    rows = {name: pl.col("row").filter(action == name).n_unique() for name in ("drop", "flag")}
    return outcomes.group_by(by).agg(**cells, **rows, left=action.null_count())


def unraised(
    decided: pl.DataFrame, found: Findings, table: Table, grouping: Grouping | None, naming: Naming
) -> pl.DataFrame:
    """The decisions that no finding shows, in the form of findings and in the table's order."""
    cells = decided
    for piece in found.pieces if decided.height else ():
        findings = piece.unranked()
        row_dropped = pl.col("column").is_null() & (pl.col("action") == "drop")
        whole = findings[CELL].with_columns(check=pl.lit(None, pl.String))
        shown = pl.concat([findings[SUBJECT], whole])
        cells = cells.join(shown, SUBJECT, "anti", nulls_equal=True, maintain_order="left")
        cells = cells.filter(~(row_dropped & pl.col("row").is_in(findings["row"].implode())))
    cells, empty = cells.select(SUBJECT).sort("row", maintain_order=True), found.top(0)
    if not cells.height:
        return empty
    rows = table.take(cells["row"].to_numpy())
    entries = cells.hstack(_places(cells, table)).with_columns(
        value=_values(cells, rows),
        kind=pl.lit(UNRAISED),
        assessment=pl.lit(UNRAISED),
        template=pl.lit(UNRAISED_REASON),
        score=0.0,
        treatable=True,
        **naming.fields(table.viewed(naming.view).take(cells["row"].to_numpy())),
    )
    if grouping is not None:
        labels = pl.Series([*grouping.labels, None], dtype=pl.String)
        entries = entries.with_columns(group=labels.gather(grouping.codes(rows)))
    return pl.concat([empty, entries], how="diagonal").select(empty.columns)


def _places(cells: pl.DataFrame, table: Table) -> pl.DataFrame:
    parts = zip(table.by_part(cells["row"].to_numpy()), table.files, strict=True)
    return pl.concat(
        pl.DataFrame({"at": own}).select(
            "at", line=pl.lit(part.lines(own), pl.Int64), file=pl.lit(file, pl.String)
        )
        for (part, own), file in parts
        if len(own)
    ).drop("at")


def _values(cells: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    values = np.full(cells.height, np.nan)
    for name in cells["column"].drop_nulls().unique():
        if is_quantity((column := rows.get_column(name)).dtype):
            own = cells["column"].eq_missing(name).to_numpy()
            values[own] = as_floats(column).to_numpy()[own]
    return pl.Series(values, nan_to_null=True)
