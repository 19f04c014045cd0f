"""A result as one line for every row, flagged or not."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.findings.table import with_reasons
from farout.models.calibration import p_values
from farout.result import Result
from farout.tables.frames.native import distinct
from farout.tables.layout import Names, match_names
from farout.tables.written import as_kept

SCHEMA = pl.Schema(
    {"row": int, "score": float, "p_value": float, "flagged": bool, "grade": str, "reason": str}
)


def verdicts(result: Result, calibration: Floats, keep: Names) -> Iterator[pl.DataFrame]:
    """For each part, a frame of `SCHEMA` and the columns to keep."""
    table = result.table
    kept = match_names(keep, table.source.schema, table.source.name)
    for part, piece, start in zip(
        table.source.parts, result.found.pieces, table.starts, strict=False
    ):
        scores = result.scores[start : start + part.rows]
        frame = pl.DataFrame(
            {
                "row": np.arange(start, start + part.rows),
                "score": scores,
                "p_value": p_values(calibration, scores),
                "flagged": result.flagged[start : start + part.rows],
            }
        )
        if len(piece):
            frame = frame.join(_by_row(piece.lazy()), "row", "left", maintain_order="left")
        else:
            frame = frame.with_columns(
                grade=pl.lit(None, pl.String), reason=pl.lit(None, pl.String)
            )
        if kept:
            names = distinct(kept, frame.columns)
            cells = as_kept(part, result.naming.key).read(kept)
            frame = frame.hstack([*map(pl.Series.alias, cells.get_columns(), names)])
        yield frame


def _by_row(findings: pl.LazyFrame) -> pl.DataFrame:
    """Each row's worst grade ("far" sorts before "out"), and all its reasons, worst first."""
    rows = with_reasons(findings.collect()).group_by("row")
    return rows.agg(pl.col("grade").min(), pl.col("reason").str.join(" "))
