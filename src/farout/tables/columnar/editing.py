"""A patch applied to an Arrow table, whose other cells stay in the buffers that they came in."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from farout.arrays import Ints
from farout.tables.columnar.metadata import restated
from farout.tables.columnar.types import (
    MIXED_TYPE,
    TEXT_TYPES,
    as_type,
    decoded,
    from_polars,
    readable,
    storage_of,
    to_arrow,
)
from farout.tables.files.plain import as_mixed_values
from farout.tables.patch import EDITED_ALONE, Edit, Patch
from farout.threads import on_threads

ROWS_PER_SPLICE = 5000
"""The cells that can be copied in the time that one splice costs."""


def patched_table(
    table: Any,
    frame: pl.DataFrame,
    patch: Patch,
    edits: Mapping[str, Edit],
    *,
    cellwise: bool = False,
    spliced: bool = False,
) -> Any:
    """`frame` is the copy that was judged, and `edits` are those that change it. If `cellwise`,
    the table is for a format in which each cell has a type of its own. If `spliced`, a column
    may come in many small chunks, which spares copying it for a few edits."""

    def edited(name: str) -> Any:
        column, values = table[name], patch.edits[name].values
        loose = column.type == MIXED_TYPE or column.type in TEXT_TYPES
        if values.dtype != frame.get_column(name).dtype and not loose:
            if not (cellwise and values.dtype.is_numeric()):
                return to_arrow(patch.edited(frame.get_column(name)))
            column = to_arrow(as_mixed_values(readable(table.select([name]), spelled=True)[:, 0]))
        return _edited(column, edits[name], spliced) if name in edits else column

    mapper = on_threads if frame.height >= EDITED_ALONE else map
    fields, columns = list(table.schema), table.columns
    for name, column in zip(patch.edits, mapper(edited, list(patch.edits)), strict=True):
        field = fields[at := table.schema.get_field_index(name)]
        nullable = field.nullable or column.null_count > 0
        fields[at], columns[at] = field.with_type(column.type).with_nullable(nullable), column
    treated = pa.Table.from_arrays(columns, schema=pa.schema(fields, table.schema.metadata))
    if patch.added is not None:
        added = from_polars(patch.added)
        for field, column in zip(added.schema, added.columns, strict=True):
            treated = treated.append_column(field, column)
    if len(patch.drop.rows):
        treated = rows_of(treated, np.flatnonzero(patch.kept(frame.height)))
    return treated.replace_schema_metadata(restated(table.schema, treated.schema))


def rows_of(table: Any, rows: Ints) -> Any:
    return pa.Table.from_arrays([taken(each, rows) for each in table.columns], schema=table.schema)


def taken(column: Any, rows: Ints) -> Any:
    try:
        return column.take(pl.Series(rows).to_arrow())
    except pa.ArrowNotImplementedError:  # Views and runs can only be sliced.
        if column.type in TEXT_TYPES:
            return as_type(taken(column.cast(pa.large_string()), rows), column.type)
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1) if len(rows) else []
        chunks = [chunk for run in runs for chunk in column.slice(run[0], len(run)).chunks]
        return pa.chunked_array(chunks, column.type)


def replaced(column: Any, rows: Ints, values: Any) -> Any:
    """The column with these ascending rows set to values of its own type."""
    if pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64()):
        new = pl.Series(values)
        return to_arrow(new if len(rows) == len(column) else pl.Series(column).scatter(rows, new))
    order = np.arange(len(column))
    order[rows] = len(column) + np.arange(len(rows))
    return taken(joined(column, values), order)


def joined(first: Any, second: Any) -> Any:
    return pa.chunked_array([*first.chunks, *second.chunks], first.type)


def _edited(column: Any, edit: Edit, spliced: bool = False) -> Any:
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        storage = storage_of(column)
        edited = _edited(storage, edit)
        return kind.wrap_array(edited) if edited.type == storage.type else edited
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        edited = _edited(decoded(column), edit)
        if pa.types.is_dictionary(kind):
            return edited.dictionary_encode()
        return pc.run_end_encode(edited, run_end_type=kind.run_end_type)
    if kind == MIXED_TYPE:
        return replaced(column, edit.rows, to_arrow(as_mixed_values(edit.values)))
    new = to_arrow(edit.values)
    if pa.types.is_decimal(kind) and edit.values.dtype.is_float():
        new = _decimals(edit.values, kind)
    try:
        new = as_type(new, kind)
    except pa.ArrowInvalid:  # Such as half a second among whole ones: the type gives way.
        schemas = [pa.schema({"": each}) for each in (kind, new.type)]
        wider = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        column, new = column.cast(wider), new.cast(wider)
    few = spliced and len(edit.rows) * ROWS_PER_SPLICE < len(column)
    return (_spliced if few else replaced)(column, edit.rows, new)


def _spliced(column: Any, rows: Ints, values: Any) -> Any:
    chunks, start = [], 0
    for at, row in enumerate(rows.tolist()):
        chunks += column.slice(start, row - start).chunks + values.slice(at, 1).chunks
        start = row + 1
    return pa.chunked_array(chunks + column.slice(start).chunks, column.type)


def _decimals(values: pl.Series, kind: Any) -> Any:
    """Floats as the decimals that they print as."""
    cells = [None if value is None else Decimal(f"{value:.15g}") for value in values]
    exact = pa.array(cells, None if values.count() else kind)
    return pa.chunked_array([exact])
