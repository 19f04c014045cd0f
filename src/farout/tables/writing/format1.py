"""The values in a change log of format 1, which holds Polars' types and a Parquet footer."""

import base64
from collections.abc import Mapping
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from farout.tables.columnar.file import ColumnarFile, Storage
from farout.tables.columnar.metadata import ARROW_SCHEMA
from farout.tables.columnar.types import decoded, from_polars, to_arrow
from farout.tables.files.writer import Record


class Format1:
    storage = Storage()

    def __init__(self, output: Record) -> None:
        self._empty = _frame(output["schema"])
        self._categories = output["footer"]["categories"]
        pairs = output["footer"]["metadata"].items()
        self._metadata = {key.encode(): value.encode() for key, value in pairs}
        stored = self._metadata.pop(ARROW_SCHEMA, None)
        self._fields = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))) if stored else []

    def unpack(self, text: str) -> Any:
        return from_polars(_frame(text))

    def schema(self, undo: Record) -> Any:
        return from_polars(self._empty).schema

    def text_types(self, undo: Record) -> Mapping[str, pl.DataType]:
        return self._empty.schema

    def read(self, file: ColumnarFile, start: int, rows: int, names: list[str]) -> dict[str, Any]:
        scan = pl.scan_parquet if file.format == "parquet" else pl.scan_ipc
        frame = scan(file.stored.place, glob=False, hive_partitioning=False).slice(start, rows)
        columns = frame.collect().to_dict()
        return {n: to_arrow(columns[n].alias("").cast(self._empty.schema[n])) for n in names}

    def dressed(self, table: Any) -> Any:
        """With the original's metadata, its types of text, and the order of its categories."""
        old = {field.name: field for field in self._fields}
        for at, field in enumerate(table.schema):
            column, was = table.column(at), old.get(field.name)
            if field.name in self._categories:
                words = pa.array(self._categories[field.name], pa.large_string())
                codes = pc.index_in(decoded(column), words).combine_chunks()
                column = pa.DictionaryArray.from_arrays(codes, words)
                field = field.with_type(column.type).remove_metadata()
            if was and (was.type in (pa.string(), pa.binary()) or was.name in self._categories):
                field = was
            table = table.set_column(at, field, column.cast(field.type))
        return table.replace_schema_metadata(self._metadata or None)


def _frame(text: str) -> pl.DataFrame:
    return pl.read_ipc_stream(base64.b64decode(text))
