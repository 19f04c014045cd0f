"""Arrow tables, record batches and arrays."""

from typing import Any

import polars as pl
import pyarrow as pa

from farout.tables.frames.native import LONE_COLUMN, NativeSource, distinct, of_one_frame
from farout.tables.patch import Patch


def open_arrow(given: Any) -> NativeSource:
    lone = isinstance(given, pa.Array | pa.ChunkedArray)
    table = pa.table({LONE_COLUMN: given} if lone else given)
    names = distinct(table.column_names)
    frame = pl.DataFrame(table.rename_columns(names))

    def patched(patch: Patch) -> Any:
        treated = table
        for name in patch.edits:
            at, edited = names.index(name), patch.edited(frame.get_column(name))
            field, values = table.field(at), edited.to_arrow()
            if edited.dtype == frame.schema[name]:
                values = values.cast(field.type)
            field = field.with_type(values.type).with_nullable(field.nullable or edited.has_nulls())
            treated = treated.set_column(at, field, values)
        for column in [] if patch.added is None else patch.added.get_columns():
            treated = treated.append_column(column.name, column.to_arrow())
        if len(patch.drop.rows):
            treated = treated.filter(patch.kept(frame.height))
        if lone and treated.num_columns == 1:
            return treated[0].combine_chunks() if isinstance(given, pa.Array) else treated[0]
        if isinstance(given, pa.RecordBatch):
            columns = [column.combine_chunks() for column in treated.columns]
            return pa.RecordBatch.from_arrays(columns, schema=treated.schema)
        return treated

    return of_one_frame(frame, patched)
