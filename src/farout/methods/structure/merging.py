"""One finding for each cell, where the cell model and the table's structure both have one."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.engine.data import Data
from farout.findings.found import ASSESSMENTS, MISSING_CODE, Found
from farout.findings.table import CELL, as_frame
from farout.methods.auto.fitted import AutoFit
from farout.methods.auto.pooled import Pooled
from farout.methods.protocol import Fitted
from farout.tables.batch import Batch
from farout.tables.layout import Layout

SAID = [*CELL, "assessment", "suggestion", "score", "cause", "low", "high"]


def said_by(found: Sequence[Found]) -> pl.DataFrame:
    return as_frame(found).select(SAID)


def said_of(fit: Fitted, data: Data, rows: Ints) -> pl.DataFrame:
    """The fit's findings in these rows of the table."""
    return pl.concat(data.map(partial(_findings_in, fit, rows))).select(SAID)


def in_formulas(fit: Fitted, layout: Layout) -> set[str]:
    """The measures that the cell model holds to a formula."""
    names = set()
    for main in fit.main_fits(layout):
        own = main.fit.fit if isinstance(main.fit, Pooled) else main.fit
        for measure in own.examiner.cells.measures if isinstance(own, AutoFit) else ():
            if any(each.formula for each in measure.relations):
                names.add(main.layout.names[measure.column])
    return names


def merged(found: list[Found], theirs: pl.DataFrame) -> tuple[list[Found], pl.DataFrame]:
    """Those of `found` that say most of their cells, and those cells. `theirs` are the cell
    model's findings."""
    ours = said_by(found).with_row_index("at")
    rank = pl.col("assessment").replace_strict(ASSESSMENTS, range(len(ASSESSMENTS)))
    doubted, repaired = rank < 2, pl.col("suggestion").is_not_null()
    # Half of a swap cannot be taken from the other, and a code needs no other explanation.
    firm = doubted & pl.col("cause").is_in(["swap", MISSING_CODE, "impossible"])
    exact = repaired & (pl.col("low").eq_missing(pl.col("high")))
    ranked = pl.concat(
        [
            theirs.with_columns(order=pl.when(firm).then(0).when(doubted).then(2).otherwise(4)),
            ours.with_columns(order=pl.when(exact).then(1).when(doubted).then(3).otherwise(5)),
        ],
        how="diagonal",
    ).sort("order", rank, -pl.col("score"), maintain_order=True)
    winners = ranked.unique(CELL, keep="first").drop_nulls("at")
    kept = np.isin(np.arange(ours.height), winners["at"].to_numpy())
    cuts = np.cumsum([len(each.row) for each in found])[:-1]
    found = [each.take(own) for each, own in zip(found, np.split(kept, cuts), strict=True)]
    return [each for each in found if len(each.row)], winners.select(CELL)


def _findings_in(fit: Fitted, rows: Ints, batch: Batch) -> pl.DataFrame:
    assert batch.positions is not None
    own = np.flatnonzero(np.isin(batch.positions, rows))
    frame = as_frame(fit.verdict(batch.take(own)).found if len(own) else [])
    return frame.with_columns(row=pl.Series(batch.positions[own][frame["row"].to_numpy()]))
