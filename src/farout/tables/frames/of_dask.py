"""Dask DataFrames: each of their partitions is a part."""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl

from farout.arrays import Ints
from farout.errors import InputError
from farout.tables.frames.native import LONE_COLUMN, NativeSource, distinct
from farout.tables.frames.of_pandas import (
    coarse_durations,
    from_pandas,
    in_native_order,
    index_levels,
    own_cells,
    patched_pandas,
    to_pandas,
)
from farout.tables.patch import Patch
from farout.tables.source import FramePart, present, unnamed

REORDERING = re.compile("Shuffle|P2P|Broadcast")
"""The steps of a Dask plan after which rows arrive in no fixed order."""


class _Seen(NamedTuple):
    rows: int
    checksum: int
    counts_from: int | None
    """The first label, if the index just counts up."""
    types: pl.DataFrame
    """The columns that have values, without any rows."""


@dataclass(frozen=True, eq=False)
class DaskPart:
    partition: Any
    """A delayed pandas frame. On a worker, the cluster's mapper has put the frame in its place."""
    rows: int
    checksum: int
    number: int
    schema: pl.Schema
    levels: Mapping[str, int]
    path: Path | None = None

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        frame = from_pandas(self._computed(), self.levels, [])
        if frame.columns != self.schema.names():
            raise InputError(f"Partition {self.number} has other columns than the DataFrame.")
        try:
            return FramePart(_cast(frame, self.schema)).read(columns)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"Partition {self.number} has other types: {error}") from None

    def arrow(self, frame: pl.DataFrame) -> Any:
        return own_cells(self._computed(), self.levels)

    def lines(self, rows: Ints) -> Ints | None:
        return None

    def _computed(self) -> Any:
        (table,) = dask.compute(self.partition, scheduler="sync")
        return _confirmed(table, self.checksum)


def open_dask(given: Any) -> NativeSource:
    lone = isinstance(given, dd.Series)
    table = given.to_frame(LONE_COLUMN if given.name is None else given.name) if lone else given
    # Findings name rows by position, so a shuffle must happen once and not on every pass.
    if any(REORDERING.search(type(step).__name__) for step in table.optimize(False).expr.walk()):
        table = table.persist()
    partitions = table.to_delayed()
    seen = dask.compute(*map(dask.delayed(_seen), partitions))
    levels = _levels(table._meta_nonempty, seen)
    schema = _schema(from_pandas(table._meta_nonempty, levels, []).schema, seen)

    def restore(patchers: Sequence[Callable[[pl.DataFrame], Patch]]) -> Any:
        treated = [
            dask.delayed(_patched)(
                each,
                was.checksum,
                levels,
                dask.delayed(partial(_in_types, patcher, schema), traverse=False),
            )
            for each, was, patcher in zip(partitions, seen, patchers, strict=True)
        ]
        frame = dd.from_delayed(treated, divisions=table.divisions, verify_meta=False)
        return frame[table.columns[0]].rename(given.name) if lone and frame.shape[1] == 1 else frame

    return NativeSource(
        name="the table",
        schema=schema,
        parts=[
            DaskPart(each, was.rows, was.checksum, at, schema, levels)
            for at, (each, was) in enumerate(zip(partitions, seen, strict=True))
        ],
        held=False,
        restore=restore,
        present=to_pandas,
        index=list(levels),
        places=coarse_durations(table),
    )


def _levels(example: Any, seen: Sequence[_Seen]) -> dict[str, int]:
    if example.index.names != [None] or example.index.dtype.kind not in "iu":
        return index_levels(example)
    # Row numbers may run through the table, or start again in each partition.
    starts = accumulate((each.rows for each in seen), initial=0)
    numbered = all(each.counts_from in (0, at) for each, at in zip(seen, starts, strict=False))
    return {} if numbered else {distinct(["index"], distinct(example.columns))[0]: 0}


def _seen(table: Any) -> _Seen:
    index = table.index
    first = int(index[0]) if len(index) and index.dtype.kind in "iu" else 0
    counts = index.equals(pd.RangeIndex(first, first + len(index)))
    columns = from_pandas(in_native_order(table), {}, [])
    filled = pl.DataFrame({each.name: each.clear() for each in columns if present(each).count()})
    return _Seen(len(table), _checksum(table), first if counts else None, filled)


def _schema(guessed: pl.Schema, seen: Sequence[_Seen]) -> pl.Schema:
    """Dask only guesses its types: a merge or a function may give floats where it says integers."""
    try:
        found = pl.concat([each.types for each in seen], how="diagonal_relaxed").schema
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The partitions have no types in common: {error}") from None
    return pl.Schema({name: found.get(name, dtype) for name, dtype in guessed.items()})


def _in_types(
    patcher: Callable[[pl.DataFrame], Patch], schema: pl.Schema, frame: pl.DataFrame
) -> Patch:
    return patcher(_cast(frame, schema))


def _cast(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """A column without values may have any type."""
    columns = {}
    for each in frame:
        dtype, cells = schema[each.name], unnamed(each)
        blank = each.dtype != dtype and not present(cells).count()
        columns[each.name] = pl.Series(dtype=dtype).clear(len(each)) if blank else cells.cast(dtype)
    return pl.DataFrame(columns)


def _checksum(table: Any) -> int:
    """Of the numbers, in their order."""
    checksum = len(table)
    for _, column in table.items():
        if column.dtype.kind in "iuf":
            values = np.ascontiguousarray(column.to_numpy("f8", na_value=np.nan))
            checksum = zlib.crc32(values.data, checksum)
    return checksum


def _confirmed(table: Any, checksum: int) -> Any:
    if _checksum(table) != checksum:
        raise InputError(
            "The Dask DataFrame gives other rows, or another order, each time that it is "
            "computed. Fix them with .persist(), or save it as Parquet, and scan that."
        )
    return in_native_order(table)


def _patched(
    table: Any, checksum: int, levels: Mapping[str, int], patcher: Callable[[pl.DataFrame], Patch]
) -> Any:
    table = _confirmed(table, checksum)
    frame = from_pandas(table, levels, [])
    return patched_pandas(table, frame, patcher(frame))
