"""Plain Python: a list of numbers, of rows or of records, or a dictionary of columns."""

from typing import Any

import numpy as np
import polars as pl

from farout.errors import InputError
from farout.tables.frames.native import LONE_COLUMN, NativeSource, distinct, of_one_frame
from farout.tables.patch import Patch

ROW_TYPES = (list, tuple, np.ndarray)
PANDAS_BLANKS = ("NAType", "NaTType")


def open_lists(given: Any) -> NativeSource:
    keys, columns = _columns(given)
    if len({len(column) for column in columns}) > 1:
        raise InputError("The columns differ in length.")
    names = distinct(keys)
    frame = pl.DataFrame({n: _series(n, values) for n, values in zip(names, columns, strict=True)})
    first = None if isinstance(given, dict) or not len(given) else given[0]

    def patched(patch: Patch) -> Any:
        # From the caller's own values, so that an untouched 3 does not come back as 3.0.
        treated = {name: list(column) for name, column in zip(names, columns, strict=True)}
        for name, edit in patch.edits.items():
            for row, value in zip(edit.rows, edit.values, strict=True):
                treated[name][row] = value
        added = {} if patch.added is None else patch.added.to_dict(as_series=False)
        kept = np.flatnonzero(patch.kept(frame.height))
        cells = [[column[row] for row in kept] for column in (treated | added).values()]
        if isinstance(given, dict):
            return dict(zip([*keys, *added], cells, strict=True))
        rows = zip(*cells, strict=True)
        if isinstance(first, dict):
            records: list[Any] = [dict(zip([*keys, *added], row, strict=True)) for row in rows]
        elif isinstance(first, ROW_TYPES) or added:
            records = [row if isinstance(first, tuple) else list(row) for row in rows]
        else:
            records = cells[0]
        return tuple(records) if isinstance(given, tuple) else records

    def own() -> Any:
        import pyarrow as pa

        from farout.tables.frames.objects import objects_to_arrow

        cells = [[None if _is_absent(cell) else cell for cell in column] for column in columns]
        return pa.table(list(map(objects_to_arrow, cells)), names)

    bare = not isinstance(given, dict) and not isinstance(first, dict)
    return of_one_frame(frame, patched, own, bare=bare)


def _is_absent(cell: Any) -> bool:
    return type(cell).__name__ in PANDAS_BLANKS


def _columns(given: Any) -> tuple[list[Any], list[Any]]:
    try:
        if isinstance(given, dict):
            return list(given), [list(column) for column in given.values()]
        if len(given) and isinstance(given[0], dict):
            keys = list({key: None for record in given for key in record})
            return keys, [[record.get(key) for record in given] for key in keys]
        if len(given) and isinstance(given[0], ROW_TYPES):
            return list(range(len(given[0]))), list(zip(*given, strict=True))
    except (AttributeError, TypeError, ValueError):
        raise InputError("The rows or columns are not all of one kind and length.") from None
    return [LONE_COLUMN], [list(given)]


def _series(name: str, values: Any) -> pl.Series:
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    kinds = set(map(type, plain))
    if absent := {kind for kind in kinds if kind.__name__ in PANDAS_BLANKS}:
        plain = [None if type(value) in absent else value for value in plain]
    if str in kinds and kinds & {int, float}:
        row = next(at for at, value in enumerate(plain) if isinstance(value, str))
        if any(isinstance(value, int | float) and value == value for value in plain):
            raise InputError(
                f'"{name}" mixes numbers with text, such as {plain[row]!r} in row {row}.'
            )
        plain = [value if isinstance(value, str) else None for value in plain]
    if int in kinds and any(type(value) is int and abs(value) >= 2**127 for value in plain):
        plain = [float(value) if type(value) is int else value for value in plain]
    return pl.Series(name, plain, pl.Float64 if float in kinds else None, strict=False)
