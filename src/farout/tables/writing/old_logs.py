"""What only the change logs of formats 1 and 2 need."""

import base64
from collections.abc import Mapping, Sequence
from typing import IO, Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from farout.tables.columnar.file import ColumnarFile, Storage
from farout.tables.columnar.metadata import ARROW_SCHEMA
from farout.tables.columnar.types import (
    decoded,
    from_polars,
    is_plain,
    polars_reads,
    readable,
    to_arrow,
)
from farout.tables.files.formats import SEPARATORS
from farout.tables.files.writer import Record

READ_FROM_TEXT = (pl.String, pl.Boolean, pl.Date, pl.Datetime, pl.Categorical)


def left_in_text(
    file: IO[bytes],
    format: str,
    undo: Record,
    schema: Mapping[str, pl.DataType],
    names: Sequence[str],
) -> dict[str, Any]:
    """The next piece's columns that the log left out, since their text read back the same."""
    text = file.read(undo["header"] + undo["bytes"])[undo["header"] :]
    if not names:
        return {}
    wanted = {n: d for n, d in schema.items() if d.is_numeric() or d in READ_FROM_TEXT}
    if format == "jsonl":
        rows = pl.read_ndjson(text, schema=wanted, ignore_errors=True)
        return {name: to_arrow(rows.get_column(name)) for name in names}
    types: dict[str, pl.DataType] = {str(at): pl.String() for at in range(undo["width"])}
    types |= {str(at): wanted[name] for at, name in enumerate(schema) if name in wanted}
    rows = pl.read_csv(
        text, has_header=False, separator=SEPARATORS[format], schema=types, ignore_errors=True
    )
    return {name: to_arrow(rows.to_series(at)) for at, name in enumerate(schema) if name in names}


def plain_types(schema: Any) -> dict[str, pl.DataType]:
    """Each column in order, with Null for one that text does not give back."""
    frame = readable(pa.Table.from_batches([], schema))
    return {
        field.name: dtype if is_plain(field.type) and polars_reads(field) else pl.Null()
        for field, dtype in zip(schema, frame.dtypes, strict=True)
    }


class Format1:
    """It holds Polars' types and a Parquet footer."""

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
