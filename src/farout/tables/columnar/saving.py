"""Arrow tables saved as one Parquet or Arrow file."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, cast

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from farout.errors import OutputError
from farout.tables.columnar.file import Storage
from farout.tables.columnar.intervals import declare_intervals, encoded_intervals, is_interval
from farout.tables.columnar.metadata import ARROW_SCHEMA, restated, settled
from farout.tables.columnar.types import (
    MIXED_TYPE,
    TEXT_TYPES,
    decoded,
    inner_types,
    is_plain,
    polars_reads,
    readable,
    to_arrow,
    with_schema,
)
from farout.tables.files.atomic import Draft, disk_errors
from farout.tables.files.plain import for_cells

UNIFIED = pa.ipc.IpcWriteOptions(unify_dictionaries=True)
"""An Arrow file has one dictionary for each column."""


def storable(table: Any, format: str) -> tuple[Any, list[str]]:
    """The table with text for the columns that the format has no type for, and their names."""
    stored, spelled = table, []
    for at, field in enumerate(table.schema):
        column = table.column(at)
        if format == "parquet" and pa.types.is_run_end_encoded(field.type):
            column = decoded(column)
        typed = is_interval(field) or read_back_as(column.type, format) is not None
        if column.type == MIXED_TYPE or not typed:
            column = to_arrow(for_cells(readable(table.select([at]), spelled=True)).to_series())
            spelled.append(field.name)
        if column.type != field.type:
            stored = stored.set_column(at, field.with_type(column.type), column)
    return stored.replace_schema_metadata(restated(table.schema, stored.schema)), spelled


def read_back_as(kind: Any, format: str) -> Any:
    """The type that a reader finds in the file, or None if the format has none for it."""
    if format != "parquet" or is_plain(kind):
        return kind
    try:
        pq.write_table(pa.table({"": pa.nulls(1, kind)}), file := pa.BufferOutputStream())
        return pq.ParquetFile(pa.BufferReader(file.getvalue())).read().schema.types[0]
    except (pa.ArrowException, OSError):
        return None


def save_piece(table: Any, piece: Path) -> None:
    with pa.ipc.new_file(str(piece), table.schema, options=UNIFIED) as file:
        file.write_table(table)


def save(
    pieces: Sequence[Any], file: Path, format: str, storage: Storage, one_file: bool
) -> str | None:
    """`pieces` are tables, or files from `save_piece`. Unless they come from `one_file`, an index
    that was a range is no longer one. Gives the file's digest, if it was worked out on the way."""
    shapes = [(table.schema, table.num_rows) for table in map(_loaded, pieces)]
    schemas, rows = [schema for schema, _ in shapes], sum(count for _, count in shapes)
    schema = settled(_unified(schemas), rows if one_file else None)
    tables = (with_schema(table, schema) for table in map(_loaded, pieces))
    if format == "parquet":
        alike = all(each.types == schemas[0].types for each in schemas)
        if (
            alike
            and not storage.all_int96
            and all(is_plain(f.type) and polars_reads(f) for f in schema)
        ):
            return _save_plain(pieces, schema, file, storage)
        stored = encoded_intervals(pa.Table.from_batches([], schema)).schema
        _save_parquet(map(encoded_intervals, tables), stored, file, storage)
        if intervals := [field.name for field in schema if is_interval(field)]:
            declare_intervals(file, intervals)
        return None
    if format == "arrow" and any(map(_has_dictionary, schema.types)):
        tables = (table for table in [pa.concat_tables(tables)])
    new = pa.ipc.new_file if format == "arrow" else pa.ipc.new_stream
    with new(str(file), schema, options=UNIFIED) as writer:
        for table in tables:
            writer.write_table(table)
    return None


def _loaded(piece: Any) -> Any:
    if not isinstance(piece, Path):
        return piece
    with pa.memory_map(str(piece)) as file:
        return pa.ipc.open_file(file).read_all()


def _unified(schemas: list[Any]) -> Any:
    """A blank may have made a column nullable in one piece, or a value may have widened it."""
    if all(each.equals(schemas[0]) for each in schemas):
        return schemas[0]
    try:
        unified = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise OutputError(f"The parts of the table have no types in common: {error}.") from None
    return unified.with_metadata(restated(schemas[0], unified) or {})


def _has_dictionary(kind: Any) -> bool:
    return pa.types.is_dictionary(kind) or any(map(_has_dictionary, inner_types(kind)))


def _save_plain(pieces: Sequence[Any], schema: Any, file: Path, storage: Storage) -> str:
    """Polars encodes on all cores, where PyArrow uses one."""
    if isinstance(pieces[0], Path):
        table = pl.scan_ipc(list(pieces), glob=False, hive_partitioning=False)
        places = {name: at for at, name in enumerate(table.collect_schema())}
        table = table.select(pl.nth([places[name] for name in schema.names]))
    else:
        whole = pa.concat_tables(pieces)
        columns = {name: pl.from_arrow(whole[name], rechunk=False) for name in schema.names}
        table = pl.DataFrame(columns).lazy()
    pairs = {**(schema.metadata or {}), ARROW_SCHEMA: base64.b64encode(schema.serialize())}
    fields = [f.with_type(pa.string_view()) if f.type in TEXT_TYPES else f for f in schema]
    with disk_errors(), Draft(file) as draft:
        table.sink_parquet(
            cast(BinaryIO, draft),
            compression=cast(Any, storage.compression),
            arrow_schema=pa.schema(fields),
            metadata={
                k.decode(errors="replace"): v.decode(errors="replace") for k, v in pairs.items()
            },
        )
    return draft.sha256


def _save_parquet(tables: Iterator[Any], schema: Any, file: Path, storage: Storage) -> None:
    with pq.ParquetWriter(
        file,
        schema,
        compression=storage.compression.replace("uncompressed", "none"),
        use_deprecated_int96_timestamps=storage.all_int96,
    ) as writer:
        for table in tables:
            writer.write_table(table)
