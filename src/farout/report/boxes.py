"""The numbers behind every box plot: the very quartiles and limits that the method used."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.groups import Groups
from farout.engine.passes import BLOCK_ROWS, column_pass
from farout.engine.summary import Summary
from farout.engine.tails import tails_beyond
from farout.methods.columns.quartiles import quartiles_of
from farout.tables.batch import Batch
from farout.view import View

ENDS = ("min", "whisker_low", "whisker_high", "max")


def boxes(result: View, columns: Sequence[str], *, pooled: bool = False) -> pl.DataFrame:
    """For each of these columns, and each group unless pooled: `q1`, `median`, `q3`, the limits
    `low` and `high` (null if the method has none), the extreme values inside them (`whisker_low`,
    `whisker_high`), and the finite `min` and `max`."""
    data = result.data
    chosen = [data.layout.find(name) for name in columns]
    data = data.select(chosen)
    limits = result.limit_table
    if data.groups is not None:
        data = data.derive(Batch.in_known_groups)
        if pooled:
            data, limits = data.ungrouped(), limits.clear()
    cells = pl.DataFrame({"column": columns}).join(
        pl.Series("group", data.groups or [None], pl.String).to_frame(),
        how="cross",
        maintain_order="left_right",
    )
    used = [name for name in ("low", "high", "q1", "median", "q3") if name in limits.columns]
    cells = cells.join(
        limits.select("column", "group", *used),
        ["column", "group"],
        "left",
        nulls_equal=True,
        maintain_order="left",
    )
    if "q1" not in used or cells["q1"].has_nulls():
        own = zip(("q1", "median", "q3"), quartiles_of(Summary(data)), strict=True)
        cells = cells.with_columns(
            pl.coalesce(*[name] * (name in used), pl.Series(values.ravel())).alias(name)
            for name, values in own
        )
    low = cells["low"].fill_null(-np.inf).to_numpy().reshape(len(columns), -1)
    high = cells["high"].fill_null(np.inf).to_numpy().reshape(len(columns), -1)
    work = partial(_ends, low, high)
    if tails := tails_beyond(result.data, low[:, 0], high[:, 0], chosen):
        found = [work(at, tails.values_of(c), Groups(None)) for at, c in enumerate(chosen)]
    else:
        found = column_pass(data, work, _merged_ends, block=2 * BLOCK_ROWS)
    ends = np.concatenate(found, axis=1)
    cells = cells.with_columns(pl.Series(name, end) for name, end in zip(ENDS, ends, strict=True))
    return cells.filter(pl.col("min").is_finite()).with_columns(
        pl.when(pl.col(name).is_finite()).then(name).otherwise("median") for name in ENDS[1:3]
    )


def _ends(low: Floats, high: Floats, column: int, values: Floats, groups: Groups) -> Floats:
    def extremes(chosen: Floats) -> tuple[Floats, Floats]:
        return groups.reduce(np.fmin, chosen, np.inf), groups.reduce(np.fmax, chosen, -np.inf)

    least, most = extremes(values)
    if (least == -np.inf).any() or (most == np.inf).any():
        values = np.where(np.isinf(values), np.nan, values)
        least, most = extremes(values)
    beyond = values < groups.each(low[column])
    beyond |= values > groups.each(high[column])
    if not len(rows := np.flatnonzero(beyond)):
        return np.array([least, least, most, most])
    inside = values.copy()
    inside[rows] = np.nan
    return np.array([least, *extremes(inside), most])


def _merged_ends(pieces: Sequence[Floats]) -> Floats:
    stacked = np.array(pieces)
    return np.concatenate([stacked[:, :2].min(axis=0), stacked[:, 2:].max(axis=0)])
