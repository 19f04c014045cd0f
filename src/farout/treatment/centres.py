"""The values that replace outliers. Cells with findings do not count towards them."""

from collections.abc import Collection
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.engine.summary import Summary
from farout.findings.store import Findings, Piece
from farout.methods.auto.marginal.digits import rounded
from farout.methods.structure.columns import Columns
from farout.preparing import Prepared
from farout.tables.batch import Batch
from farout.treatment.plan import NO_VALUES, positions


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
        summary = Summary(_usable(prepared, found).derive(Batch.in_known_groups))
        known = {name: getattr(summary, name) for name in wanted}
    names = list(prepared.table.source.schema)
    centres = {name: np.full((len(names) + 1, data.group_count + 1), np.nan) for name in wanted}
    for name, table in centres.items():
        table[positions(pl.Series(data.layout.names), names), :-1] = known[name]
    return centres


def interpolated(prepared: Prepared, found: Findings) -> pl.DataFrame:
    """The `row`, `column` and value `between` its neighbours of each cell in a series that has a
    finding but no expected value, as when a rule hid it from the method."""
    structure, timeline = prepared.structure, prepared.time.timeline if prepared.time else None
    periods = [each.names for each in structure.periods] if structure else []
    courses = timeline.courses if timeline else ()
    followed = [each.measure for each in courses if each.predictable or each.total]
    if not (prepared.rules and (periods or followed)):
        return NO_VALUES
    unexpected = pl.col("expected").fill_nan(None).is_null()
    cells = pl.concat(p.unranked().filter(unexpected)["row", "column"] for p in found.pieces)
    usable, named, filled = _usable(prepared, found), set(cells["column"]), [NO_VALUES]
    rows = np.arange(prepared.table.rows)
    for names in [*([name] for name in followed), *periods]:
        if named.isdisjoint(names):
            continue
        own = usable.select([*map(usable.layout.find, names)])
        columns = Columns(prepared.table, prepared.roles, own, timeline)
        places = np.arange(len(names)).repeat(len(rows))
        if len(names) == 1:
            series, time = columns.placed
        else:  # Each row of a wide table is a series.
            series, time = np.tile(rows, len(names)), places.astype(float)
        values = _between(np.concatenate(columns.values), series, time)
        stacked = {
            "row": np.tile(rows, len(names)),
            "column": pl.Series(names).gather(places),
            "between": rounded(values, min(map(columns.step, range(len(names))))),
        }
        filled.append(pl.DataFrame(stacked).join(cells, cells.columns, "semi"))
    return pl.concat(filled)


def _between(values: Floats, series: Ints, time: Floats) -> Floats:
    """With each blank on the line between its neighbours, or at a series' end, like the nearest."""
    readings = pl.DataFrame({"x": values, "series": series, "time": time}, nan_to_null=True)
    placed = readings.with_row_index().drop_nulls("time").sort("series", "time", "x")
    line = pl.col("x").interpolate_by("time").fill_nan(None).forward_fill().backward_fill()
    filled = values.copy()
    filled[placed["index"]] = placed.select(line.over("series")).to_series()
    return filled


def without_findings(batch: Batch, findings: pl.DataFrame, start: int = 0) -> Batch:
    """The batch with each finding's cell missing. Its first row is the findings' row `start`."""
    cells = findings.filter("treatable")["column", "row"].partition_by("column", as_dict=True)

    def blanked(column: int, values: Floats) -> Floats:
        if (found := cells.get((batch.layout.names[column],))) is not None:
            values = values.copy()
            values[found["row"].to_numpy() - start] = np.nan
        return values

    return batch.mapped(blanked)


def _usable(prepared: Prepared, found: Findings) -> Data:
    jobs = zip(found.pieces, prepared.table.starts.tolist(), strict=False)
    return prepared.records.derive([partial(_sound, *job) for job in jobs])


def _sound(findings: Piece, start: int, batch: Batch) -> Batch:
    return without_findings(batch, findings.unranked(), start)
