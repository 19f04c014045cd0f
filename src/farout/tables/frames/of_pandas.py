"""pandas frames and series, with any index and any column labels."""

from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from farout.tables.cells.offsets import is_zone, with_offsets
from farout.tables.frames.native import LONE_COLUMN, NativeSource, distinct, of_one_frame
from farout.tables.patch import Patch
from farout.tables.source import unnamed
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
        # Later edits by the caller stay theirs. From pandas 3, copy-on-write sees to that.
        table = given.copy(deep=pd.__version__.startswith("2."))
    table = in_native_order(table)
    notes: list[str] = []
    levels = index_levels(table)
    frame = from_pandas(table, levels, notes)

    def patched(patch: Patch) -> Any:
        treated = patched_pandas(table, frame, patch)
        return treated.iloc[:, 0].rename(name) if lone and treated.shape[1] == 1 else treated

    own = partial(own_cells, table, levels)
    about = {"notes": notes, "index": list(levels), "places": coarse_durations(table)}
    return of_one_frame(frame, patched, own, present=to_pandas, **about)


def coarse_durations(table: Any) -> dict[str, int]:
    """The decimal places of a second, where the judged copy has more."""
    places = {"timedelta64[s]": 0, "duration[s][pyarrow]": 0, "timedelta64[ms]": 3}
    types = zip(distinct(table.columns), table.dtypes, strict=True)
    return {
        name: places[str(dtype)]
        for name, dtype in types
        if dtype.kind == "m" and str(dtype) in places
    }


def in_native_order(table: Any) -> Any:
    """pandas cannot pick rows from a big-endian column, as FITS and NetCDF files give."""
    for at, dtype in enumerate(table.dtypes):
        if isinstance(dtype, np.dtype) and not dtype.isnative:
            table = table.copy(deep=False)
            table.isetitem(at, table.iloc[:, at].to_numpy().astype(dtype.newbyteorder("=")))
    return table


def index_levels(table: Any) -> dict[str, int]:
    """The levels that say more than the rows' numbers and the columns do, with their positions."""
    index = table.index
    if (
        index.names == [None]
        and index.dtype.kind in "iu"
        and index.equals(pd.RangeIndex(len(index)))
    ):
        return {}
    names = ["index" if name is None else name for name in index.names]
    return {
        unique: at
        for at, unique in enumerate(distinct(names, distinct(table.columns)))
        if not (names[at] in table.columns.tolist() and _level(table, at).equals(table[names[at]]))
    }


def _level(table: Any, at: int) -> Any:
    return pd.Series(table.index.get_level_values(at), index=table.index)


def _columns(table: Any, levels: Mapping[str, int]) -> dict[str, Any]:
    """The columns, and after them these levels of the index."""
    columns = dict(zip(distinct(table.columns), (each for _, each in table.items()), strict=True))
    return columns | {name: _level(table, at) for name, at in levels.items()}


def own_cells(table: Any, levels: Mapping[str, int]) -> Any:
    from farout.tables.frames.pandas_cells import pandas_to_arrow

    return pandas_to_arrow(_columns(table, levels), table.attrs)


def from_pandas(table: Any, levels: Mapping[str, int], notes: list[str]) -> pl.DataFrame:
    columns = _columns(table, levels)
    for name in levels:
        if isinstance(columns[name].dtype, pd.PeriodDtype):
            columns[name] = columns[name].dt.start_time
    return pl.DataFrame({name: _converted(name, each, notes) for name, each in columns.items()})


def to_pandas(frame: pl.DataFrame) -> Any:
    return pd.DataFrame({each.name: _as_array(each) for each in frame.get_columns()}, copy=False)


def patched_pandas(table: Any, frame: pl.DataFrame, patch: Patch) -> Any:
    treated = table.copy()
    for name in patch.edits:
        at = frame.get_column_index(name)
        column = _edited(table.iloc[:, at], frame.get_column(name), patch)
        treated.isetitem(at, pd.Series(column, index=table.index, dtype=column.dtype, copy=False))
    below = ("",) * (table.columns.nlevels - 1)
    for added in [] if patch.added is None else patch.added.get_columns():
        treated[(added.name, *below) if below else added.name] = _as_array(added)
    return treated.iloc[patch.kept(len(table))] if len(patch.drop.rows) else treated


def _edited(column: Any, converted: pl.Series, patch: Patch) -> Any:
    rows, values, _ = patch.edits[converted.name]
    if isinstance(column.dtype, pd.SparseDtype):
        dense = _edited(column.sparse.to_dense(), converted, patch)
        return pd.array(dense, column.dtype) if dense.dtype == column.dtype.subtype else dense
    native = isinstance(column.dtype, np.dtype)
    new = values.to_numpy() if native and column.dtype != object else values.to_list()
    if column.dtype == object:  # It can hold anything, and its other cells stay what they are.
        if values.dtype.is_numeric() and pd.api.types.infer_dtype(column) == "decimal":
            new = [None if value is None else Decimal(f"{value:.15g}") for value in new]
    elif values.dtype != converted.dtype or (
        native and values.dtype.is_integer() and values.has_nulls()
    ):  # Labels, fractions among integers, or a blank where NumPy's integers have none.
        return _as_array(patch.edited(converted))
    cells = column.to_numpy(copy=True) if native else column.array.copy()
    cells[rows] = new
    return cells


def _as_array(series: pl.Series) -> Any:
    if series.dtype.is_integer() and series.has_nulls():
        filled = series.fill_null(0).to_numpy(writable=True)
        return pd.arrays.IntegerArray(filled, series.is_null().to_numpy(writable=True))
    return series.to_numpy(writable=True)


def _converted(name: str, column: Any, notes: list[str]) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        # Polars has no long doubles, no times in whole seconds, and only this machine's byte order.
        unit = "[ns]" if dtype.name.endswith("[ns]") else "[us]" * (dtype.kind in "mM")
        held = f"{dtype.kind}{min(dtype.itemsize, 8)}{unit}"
        return pl.Series(name, column.to_numpy().astype(held, copy=False))
    if isinstance(dtype, pd.CategoricalDtype):
        levels = pl.Series(name, [str(level) for level in dtype.categories], pl.String)
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return levels.cast(pl.Categorical).gather(codes)
    if isinstance(dtype, pd.DatetimeTZDtype):
        instants = _converted(name, column.dt.tz_convert(None), notes)
        if is_zone(zone := str(dtype.tz).removeprefix("UTC") or "UTC"):
            return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return _with_offsets(name, instants, column.dt.tz_localize(None))
    if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", None) == "pyarrow":
        from farout.tables.columnar.types import readable_column

        return readable_column(column.array.__arrow_array__()).alias(name)
    if isinstance(dtype, pd.SparseDtype):
        return _converted(name, column.sparse.to_dense(), notes)
    if dtype.kind in "biuf":
        values = pl.Series(name, column.to_numpy(dtype.numpy_dtype, na_value=0))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    return _objects(name, column, notes)


def _with_offsets(name: str, instants: pl.Series, clock: Any) -> pl.Series:
    """Times in no zone that Polars knows become text, to be read as that of a CSV is."""
    return with_offsets(unnamed(instants), _converted("", clock, [])).alias(name)


def _objects(name: str, column: Any, notes: list[str]) -> pl.Series:
    # Text with no blank cell is spared the slow search for blanks below.
    filled = column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string"
    kind = "string" if filled else pd.api.types.infer_dtype(column)
    if kind in ("datetime", "date"):
        instants = pd.to_datetime(column, utc=True, errors="coerce").dt.tz_convert(None)
        if not any(getattr(cell, "tzinfo", None) for cell in column):
            return _converted(name, instants, notes)
        offsets = column.map(lambda cell: cell.utcoffset(), na_action="ignore")
        clock = instants + pd.to_timedelta(offsets).fillna(pd.Timedelta(0))
        return _with_offsets(name, _converted(name, instants, notes), clock)
    if kind == "timedelta":
        return _converted(name, pd.to_timedelta(column, errors="coerce"), notes)
    # A zone or a fraction of a second would be lost from a time's text, so those stay text.
    if kind == "time" and not any(cell.tzinfo or cell.microsecond for cell in column.dropna()):
        return pl.Series(name, column.to_numpy(object, na_value=None).tolist(), pl.Time)
    if kind == "boolean":
        return _converted(name, column.astype("boolean"), notes)
    if kind in ("integer", "floating", "decimal") or kind.startswith("mixed"):
        numbers = pd.to_numeric(column, errors="coerce", dtype_backend="numpy_nullable")
        strays = np.flatnonzero(numbers.isna().to_numpy() & column.notna().to_numpy())
        if numbers.dtype.kind in "iuf" and len(strays) <= (1 - MOSTLY) * column.count():
            if len(strays):
                notes.append(f'"{name}" holds no number in row {listed(strays.tolist())}.')
            return _converted(name, numbers, notes)
    texts = (column if filled else column.to_numpy(object, na_value=None)).tolist()
    if kind != "string":
        texts = [None if cell is None else str(cell) for cell in texts]
    try:
        return pl.Series(name, texts, pl.String)
    except UnicodeEncodeError:  # Lone surrogates, as in undecodable file names.
        return pl.Series(name, [t and t.encode(errors="backslashreplace").decode() for t in texts])
