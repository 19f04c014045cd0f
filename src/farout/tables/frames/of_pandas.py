"""pandas frames and series, with any index and any column labels."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from farout.tables.frames.native import LONE_COLUMN, NativeSource, distinct, of_one_frame
from farout.tables.patch import Patch
from farout.text import listed

# An object column with at least this share of numbers is a column of numbers with stray words.
MOSTLY = 0.8


def open_pandas(given: Any) -> NativeSource:
    lone = not isinstance(given, pd.DataFrame)
    if lone:
        table = pd.DataFrame(
            {LONE_COLUMN if (name := getattr(given, "name", None)) is None else name: given}
        )
    else:
        table = given.copy(deep=False)  # With copy-on-write, later edits by the caller stay theirs.
    notes: list[str] = []
    frame = from_pandas(table, notes)

    def patched(patch: Patch) -> Any:
        treated = patched_pandas(table, frame, patch)
        return treated.iloc[:, 0].rename(name) if lone and treated.shape[1] == 1 else treated

    return of_one_frame(frame, patched, present=to_pandas, notes=notes)


def from_pandas(table: Any, notes: list[str]) -> pl.DataFrame:
    columns = zip(distinct(table.columns), table.items(), strict=True)
    return pl.DataFrame({name: _converted(name, column, notes) for name, (_, column) in columns})


def to_pandas(frame: pl.DataFrame) -> Any:
    return pd.DataFrame({each.name: _as_array(each) for each in frame.get_columns()}, copy=False)


def patched_pandas(table: Any, frame: pl.DataFrame, patch: Patch) -> Any:
    treated = table.copy()
    for name, (rows, values, _) in patch.edits.items():
        at = frame.get_column_index(name)
        column = table.iloc[:, at].array.copy()
        keeps_type = values.dtype == frame.schema[name]
        native = isinstance(column, pd.arrays.NumpyExtensionArray)
        if keeps_type and not (native and values.dtype.is_integer() and values.has_nulls()):
            column = column.to_numpy() if native else column
            column[rows] = (
                values.to_numpy() if native and values.dtype.is_float() else values.to_list()
            )
        else:  # Labels, fractions among integers, or a blank where NumPy's integers have none.
            column = _as_array(patch.edited(frame.get_column(name)))
        treated.isetitem(at, pd.Series(column, index=table.index, dtype=column.dtype, copy=False))
    for added in [] if patch.added is None else patch.added.get_columns():
        treated[added.name] = _as_array(added)
    return treated.iloc[patch.kept(len(table))] if len(patch.drop.rows) else treated


def _as_array(series: pl.Series) -> Any:
    if series.dtype.is_integer() and series.has_nulls():
        filled = series.fill_null(0).to_numpy(writable=True)
        return pd.arrays.IntegerArray(filled, series.is_null().to_numpy(writable=True))
    return series.to_numpy(writable=True)


def _converted(name: str, column: Any, notes: list[str]) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        values = column.to_numpy()
        return pl.Series(
            name, values.astype(f"{dtype.kind}8[us]") if dtype.kind in "mM" else values
        )
    if isinstance(dtype, pd.CategoricalDtype):
        levels = pl.Series(name, [str(level) for level in dtype.categories], pl.String)
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return levels.cast(pl.Categorical).gather(codes)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _converted(name, column.dt.tz_localize(None), notes)
    if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(name, column.array.__arrow_array__())
    if isinstance(dtype, pd.SparseDtype):
        return _converted(name, column.sparse.to_dense(), notes)
    if dtype.kind in "biuf":
        values = pl.Series(name, column.to_numpy(dtype.numpy_dtype, na_value=0))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    return _objects(name, column, notes)


def _objects(name: str, column: Any, notes: list[str]) -> pl.Series:
    kind = pd.api.types.infer_dtype(column)
    if kind in ("datetime", "date"):
        return _converted(name, pd.to_datetime(column, utc=True, errors="coerce"), notes)
    if kind == "boolean":
        return _converted(name, column.astype("boolean"), notes)
    if kind in ("integer", "floating", "decimal") or kind.startswith("mixed"):
        numbers = pd.to_numeric(column, errors="coerce", dtype_backend="numpy_nullable")
        strays = np.flatnonzero(numbers.isna().to_numpy() & column.notna().to_numpy())
        if numbers.dtype.kind in "iuf" and len(strays) <= (1 - MOSTLY) * column.count():
            if len(strays):
                notes.append(f'"{name}" holds no number in row {listed(strays.tolist())}.')
            return _converted(name, numbers, notes)
    texts = column.astype(str).to_numpy(object)
    return pl.Series(name, np.where(column.isna(), None, texts).tolist(), pl.String)
