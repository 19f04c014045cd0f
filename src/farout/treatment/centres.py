"""The medians and means that replace outliers. Cells with findings do not count towards them."""

from collections.abc import Collection
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.summary import Summary
from farout.findings.store import Findings, Piece
from farout.preparing import Prepared
from farout.tables.batch import Batch
from farout.treatment.plan import positions


def centres_for(
    treats: Collection[str | None], prepared: Prepared, found: Findings
) -> dict[str, Floats]:
    """The "median" and "mean" by column and group, as far as these treatments need them."""
    data, wanted = prepared.data, {"median", "mean"}.intersection(treats)
    if "expected" in treats and prepared.rules:
        wanted.add("median")
    if not wanted:
        return {}
    known = prepared.centres
    if known is None:
        starts = prepared.table.starts.tolist()
        steps = [partial(_usable, *job) for job in zip(found.pieces, starts, strict=False)]
        summary = Summary(data.derive(steps))
        known = {name: getattr(summary, name) for name in wanted}
    names = list(prepared.table.source.schema)
    centres = {name: np.full((len(names) + 1, data.group_count + 1), np.nan) for name in wanted}
    for name, table in centres.items():
        table[positions(pl.Series(data.layout.names), names), :-1] = known[name]
    return centres


def without_findings(batch: Batch, findings: pl.DataFrame, start: int = 0) -> Batch:
    """The batch with each finding's cell missing. Its first row is the findings' row `start`."""
    cells = findings.filter("treatable")["column", "row"].partition_by("column", as_dict=True)

    def blanked(column: int, values: Floats) -> Floats:
        if (found := cells.get((batch.layout.names[column],))) is not None:
            values = values.copy()
            values[found["row"].to_numpy() - start] = np.nan
        return values

    return batch.mapped(blanked)


def _usable(findings: Piece, start: int, batch: Batch) -> Batch:
    return without_findings(batch, findings.unranked(), start).in_known_groups()
