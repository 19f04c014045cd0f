"""The two cells of a swap, which are treated together or not at all.

Each cell holds the other's true value, so changing one alone loses that value. They are the
findings of one event, in one row, whose cause is a swap.
"""

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.findings.events import KEY
from farout.findings.table import CELL

SWAP = ["row", KEY]
IN_SWAP = pl.col("cause").eq_missing("swap")


def halves_in(findings: pl.DataFrame) -> Ints:
    """Where the findings that are half of a swap stand."""
    if not findings["cause"].count():
        return np.empty(0, np.int64)
    return findings.select(IN_SWAP.arg_true()).to_series().to_numpy().astype(np.int64)


def partners(findings: pl.DataFrame, halves: Ints) -> Ints:
    """Where the other half of each finding at `halves` stands in `findings`; -1 if it is absent."""
    at, paired = pl.col("at"), (pl.len().over(SWAP) == 2) & pl.col(KEY).is_not_null()
    other = pl.when(paired).then(at.sum().over(SWAP) - at).otherwise(-1)
    return findings[SWAP][halves].with_columns(at=halves).select(other).to_series().to_numpy()


def typed_in_partners(halves: pl.DataFrame, decided: pl.DataFrame | None) -> Floats:
    """The value that an expert set in the other cell of each undecided half, or NaN."""
    if decided is None:
        return np.full(halves.height, np.nan)
    typed = decided.filter(action="set").unique(SWAP)[*SWAP, "new"]
    return halves[SWAP].join(typed, SWAP, "left", maintain_order="left")["new"].to_numpy()


def partners_among(findings: pl.DataFrame, among: pl.DataFrame) -> pl.DataFrame:
    """The findings in `among` that are partners of `findings`, and not in `findings` already."""
    others = among.join(findings.filter(IN_SWAP), SWAP, "semi", maintain_order="left")
    return others.join(findings, CELL, "anti", maintain_order="left")
