"""Polars frames and series."""

import polars as pl

from farout.tables.frames.native import LONE_COLUMN, NativeSource, of_one_frame
from farout.tables.patch import Patch


def open_polars(table: pl.DataFrame | pl.Series | pl.LazyFrame) -> NativeSource:
    if isinstance(table, pl.Series):
        frame = table.to_frame(table.name or LONE_COLUMN)
    else:
        frame = table.collect() if isinstance(table, pl.LazyFrame) else table.clone()

    def patched(patch: Patch) -> pl.DataFrame | pl.Series | pl.LazyFrame:
        treated = patch.apply(frame)
        if isinstance(table, pl.Series) and treated.width == 1:
            return treated.to_series().alias(table.name)
        return treated.lazy() if isinstance(table, pl.LazyFrame) else treated

    return of_one_frame(frame, patched)
