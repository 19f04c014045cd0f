"""The two cells of a swap, which are treated together or not at all.

Each cell holds the other's true value, so changing one alone loses that value.
"""

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints

CELL = ["row", "column"]
PARTNERS_CELL = ["row", "partner"]
LINKED = pl.col("partner").is_not_null()


def partners(findings: pl.DataFrame, linked: Ints) -> Ints:
    """Where the partner of each finding at `linked` stands in `findings`; -1 if it is absent."""
    halves = findings["row", "column", "partner"][linked].with_columns(at=linked)
    others = halves.select("row", "at", column="partner", partner="column")
    paired = halves.drop("at").join(others, [*CELL, "partner"], "left", maintain_order="left")
    return paired["at"].fill_null(-1).to_numpy()


def typed_in_partners(halves: pl.DataFrame, decided: pl.DataFrame | None) -> Floats:
    """The value that an expert set in each finding's other cell, or NaN."""
    if decided is None:
        return np.full(halves.height, np.nan)
    typed = decided.filter(action="set").select("row", "new", partner="column")
    joined = halves[PARTNERS_CELL].join(typed, PARTNERS_CELL, "left", maintain_order="left")
    return joined["new"].to_numpy()


def partners_among(findings: pl.DataFrame, among: pl.DataFrame) -> pl.DataFrame:
    """The findings in `among` that are partners of `findings`, and not in `findings` already."""
    wanted = findings.filter(LINKED).select("row", column="partner", partner="column")
    others = among.join(wanted, wanted.columns, "semi", maintain_order="left")
    return others.join(findings, CELL, "anti", maintain_order="left")
