"""New rows, lined up with the columns that a model was fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Array, Floats
from farout.engine.table import Table
from farout.errors import ColumnError, OptionError, hint
from farout.tables.files.options import Reading
from farout.tables.frames.native import LONE_COLUMN, NativeSource
from farout.text import counted, listed

# A frame of up to this many rows is tried as an array, which is wasted if it holds any text.
FEW_ROWS = 64


def as_matrix(table: Any, names: Sequence[str]) -> Array | None:
    """Plain numbers in just these columns, without the cost of opening a table; otherwise None."""
    cells = table if type(table) is np.ndarray else _few_cells(table, names)
    if cells is None or cells.dtype.kind not in "biuf":
        return None
    if cells.ndim == 1:
        cells = cells[:, None] if len(names) == 1 else cells[None]
    return cells if cells.shape[1:] == (len(names),) else None


def _few_cells(table: Any, names: Sequence[str]) -> Array | None:
    """One row of numbers in a list or dictionary, or a short frame of just these columns."""
    if isinstance(table, dict):
        table = [table.get(name) for name in names]
    if isinstance(table, list):
        return np.array(table) if all(isinstance(cell, int | float) for cell in table) else None
    if hasattr(table, "to_numpy") and hasattr(table, "columns") and len(table) <= FEW_ROWS:
        if tuple(table.columns) != names:
            return None
        cells = np.asarray(table.to_numpy())
        return None if cells.dtype == np.float64 and _has_singles(table, cells) else cells
    return None


def _has_singles(table: Any, cells: Floats) -> bool:
    """Whether the array may have widened a Float32, and so lost how it prints. The cells are asked
    first, since pandas is slow to give its types."""
    low_bits = cells.view(np.uint64) & np.uint64(2**29 - 1)
    long = (low_bits == 0) & (cells * 4 != np.floor(cells * 4))
    return bool(long.any()) and any("float32" in str(each).lower() for each in table.dtypes)


def opened(
    table: Any,
    inputs: Sequence[str],
    needed: Sequence[str],
    reading: Reading,
    others: dict[str, Any],
) -> Table:
    """The table, under the model's names. `inputs` are all the fitted columns, in order."""
    client = others.pop("client", None)
    if others:
        raise OptionError(
            f"A model has its own method, columns and rules, so it cannot take {listed([*others])}."
            " Leave that out, or fit a new model."
        )
    orders = [list(inputs), [name for name in inputs if name in needed]]
    new = Table.open(_as_rows(table, orders), reading, client)
    names, source = new.source.columns, new.source
    missing = [name for name in needed if name not in source.schema]
    nameless = isinstance(source, NativeSource) and (source.bare or names == [LONE_COLUMN])
    fitted_nameless = orders[0] in ([LONE_COLUMN], [str(at) for at in range(len(inputs))])
    if (nameless and names not in orders) or (fitted_nameless and len(missing) == len(needed)):
        return _named(new, orders, reading)
    if missing:
        near = hint(missing[0], [name for name in names if name not in needed])
        quoted = listed([f'"{name}"' for name in missing])
        raise ColumnError(
            f"The model needs {'the column' if len(missing) == 1 else 'the columns'} {quoted},"
            f" which {source.name} lacks. "
            + (near if near.startswith("Did") else "Add it; a cell may be blank.")
        )
    return new


def has_pandas_zone(table: Any) -> bool:
    """Whether it is a pandas or Dask table with a zone in the type of a column or of its index."""
    table = getattr(table, "_meta", table)
    if not hasattr(table, "iloc"):
        return False
    return any(hasattr(each, "tz") for each in table[:0].reset_index(allow_duplicates=True).dtypes)


def _as_rows(table: Any, orders: list[list[str]]) -> Any:
    """One row that was given flat, as a table of one row."""
    if isinstance(table, Number):
        return [table]
    if hasattr(table, "iloc") and not hasattr(table, "columns"):
        # A pandas series is a row if its index holds the names, and otherwise a column.
        table = table.to_dict() if set(orders[1]) <= set(table.index) else table
    if isinstance(table, Mapping) and all(np.ndim(cell) == 0 for cell in table.values()):
        return {name: [cell] for name, cell in table.items()}
    listing = isinstance(table, list | tuple) and all(isinstance(x, Number) for x in table[:1])
    if listing or (isinstance(table, np.ndarray) and table.ndim == 1 and not table.dtype.names):
        return np.asarray(table)[None] if len(orders[1]) > 1 else table
    return table


def _named(table: Table, orders: list[list[str]], reading: Reading) -> Table:
    """Columns without names, which are either all the fitted ones or just those needed."""
    width = len(table.source.columns)
    for names in orders:
        if len(names) == width:
            frame = pl.concat(part.read(table.source.columns) for part in table.source.parts)
            frame = pl.DataFrame(dict(zip(names, frame.get_columns(), strict=True)))
            named = Table.open(frame, Reading(notations=reading.notations))
            return Table(replace(named.source, name=table.source.name))
    raise ColumnError(
        f"The model was fitted to {counted(len(orders[0]), 'column')} ({listed(orders[0])}), but"
        f" {table.source.name} has {width:,}. Give them all, in that order, or a frame with names."
    )
