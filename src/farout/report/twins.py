"""The earlier row whose key a row repeats."""

from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.source import Part
from farout.view import View


def twins_of(result: View, findings: pl.DataFrame) -> dict[int, pl.DataFrame]:
    """For each row with a repeated key, the first row with that key, if the table holds it.

    A finding's `figure` is that row's line, or its position in a table that has no lines.
    """
    repeats, table = findings.filter(cause="duplicate"), result.table
    if not repeats.height:
        return {}
    places = repeats["figure"].cast(pl.Int64).to_numpy()
    jobs = list(zip(table.source.parts, table.starts.tolist(), strict=False))
    candidates = pl.concat(table.mapper(partial(_at_places, places), jobs, "Sampling"))
    pairs = repeats.select("row", place=pl.Series(places)).join(candidates, "place")
    pairs = pairs.filter(pl.col("twin") < pl.col("row")).sort("twin", descending=True)
    own, twins = (table.take(pairs[name].to_numpy()).iter_slices(1) for name in ("row", "twin"))
    # Several files have the same line, so the keys are compared too.
    return {
        row: twin
        for row, cells, twin in zip(pairs["row"], own, twins, strict=True)
        if any(all(cells[n].equals(twin[n]) for n in key) for key in result.row_rules.unique)
    }


def _at_places(wanted: Ints, job: tuple[Part, int]) -> pl.DataFrame:
    part, start = job
    rows = np.arange(part.rows)
    places = start + rows if (lines := part.lines(rows)) is None else lines.astype(np.int64)
    chosen = np.isin(places, wanted)
    return pl.DataFrame({"twin": start + rows[chosen], "place": places[chosen]})
