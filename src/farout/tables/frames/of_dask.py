"""Dask DataFrames: each of their partitions is a part."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import polars as pl

from farout.arrays import Ints
from farout.errors import InputError
from farout.tables.frames.native import LONE_COLUMN, NativeSource
from farout.tables.frames.of_pandas import from_pandas, index_levels, patched_pandas, to_pandas
from farout.tables.patch import Patch
from farout.tables.source import FramePart


@dataclass(frozen=True, eq=False)
class DaskPart:
    partition: Any
    """A delayed pandas frame. On a worker, the cluster's mapper has put the frame in its place."""
    rows: int
    number: int
    schema: pl.Schema
    levels: Mapping[str, int]
    path: Path | None = None

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        (table,) = dask.compute(self.partition, scheduler="sync")
        frame = from_pandas(table, self.levels, [])
        if frame.columns != self.schema.names():
            raise InputError(f"Partition {self.number} has other columns than the DataFrame.")
        try:
            return FramePart(frame.cast(self.schema)).read(columns)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"Partition {self.number} has other types: {error}") from None

    def lines(self, rows: Ints) -> Ints | None:
        return None


def open_dask(given: Any) -> NativeSource:
    lone = isinstance(given, dd.Series)
    table = given.to_frame(LONE_COLUMN if given.name is None else given.name) if lone else given
    partitions = table.to_delayed()
    sizes = dask.compute(*map(dask.delayed(len), partitions))
    meta = table._meta_nonempty
    # Dask numbers the rows of each partition anew, so numbers without a name say nothing.
    numbered = meta.index.names == [None] and meta.index.dtype.kind in "iu"
    levels = {} if numbered else index_levels(meta)
    schema = from_pandas(meta, levels, []).schema

    def restore(patchers: Sequence[Callable[[pl.DataFrame], Patch]]) -> Any:
        treated = [
            dask.delayed(_patched)(partition, levels, dask.delayed(patcher, traverse=False))
            for partition, patcher in zip(partitions, patchers, strict=True)
        ]
        frame = dd.from_delayed(treated, divisions=table.divisions, verify_meta=False)
        return frame[table.columns[0]].rename(given.name) if lone and frame.shape[1] == 1 else frame

    parts = [DaskPart(each, sizes[at], at, schema, levels) for at, each in enumerate(partitions)]
    keyed = table.index.name not in (None, *table.columns)
    return NativeSource(
        name="the table",
        schema=schema,
        parts=parts,
        held=False,
        restore=restore,
        present=to_pandas,
        index=list(levels),
        with_index=(lambda: open_dask(table.reset_index())) if keyed else None,
    )


def _patched(
    table: Any, levels: Mapping[str, int], patcher: Callable[[pl.DataFrame], Patch]
) -> Any:
    frame = from_pandas(table, levels, [])
    return patched_pandas(table, frame, patcher(frame))
