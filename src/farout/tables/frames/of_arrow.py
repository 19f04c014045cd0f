"""Arrow tables, record batches and arrays."""

from typing import Any

import pyarrow as pa

from farout.tables.columnar.editing import patched_table
from farout.tables.columnar.metadata import index_of, range_column, range_of, settled
from farout.tables.columnar.types import places_of, readable, with_schema
from farout.tables.frames.native import LONE_COLUMN, NativeSource, distinct, of_one_frame
from farout.tables.patch import Patch


def open_arrow(given: Any) -> NativeSource:
    lone = isinstance(given, pa.Array | pa.ChunkedArray)
    table = pa.table({LONE_COLUMN: given} if lone else given)
    names = dict(zip(distinct(table.column_names), table.column_names, strict=True))
    table = _renamed(table, list(names))
    if (labels := range_of(table.schema, table.num_rows)) and not labels.numbers_rows:
        table = labels.put_in(table)
    frame = readable(table)

    def patched(patch: Patch) -> Any:
        treated = patched_table(table, frame, patch, patch.changing(frame))
        schema = settled(treated.schema, treated.num_rows)
        treated = with_schema(treated, schema)
        treated = _renamed(treated, [names.get(name, name) for name in schema.names])
        if lone and treated.num_columns == 1:
            return treated[0].combine_chunks() if isinstance(given, pa.Array) else treated[0]
        if isinstance(given, pa.RecordBatch):
            columns = [column.combine_chunks() for column in treated.columns]
            return pa.RecordBatch.from_arrays(columns, schema=treated.schema)
        return treated

    index = [*index_of(table.schema), *filter(None, [range_column(table.schema)])]
    return of_one_frame(frame, patched, lambda: table, index=index, places=places_of(table.schema))


def _renamed(table: Any, names: list[str]) -> Any:
    fields = [field.with_name(name) for field, name in zip(table.schema, names, strict=True)]
    return pa.Table.from_arrays(table.columns, schema=pa.schema(fields, table.schema.metadata))
