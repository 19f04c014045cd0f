"""The original table, from a file of treated values and what its log kept."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from farout.arrays import Ints
from farout.tables.columnar.editing import joined, taken
from farout.tables.columnar.file import ColumnarFile, Storage
from farout.tables.columnar.types import as_type, with_schema
from farout.tables.files.content import Stored
from farout.tables.files.formats import COLUMNAR_FORMATS, open_bytes
from farout.tables.files.packing import unpack_ints, unpack_table
from farout.tables.files.writer import Record
from farout.tables.writing.old_logs import Format1, left_in_text, plain_types
from farout.tables.writing.target import Target


class Format2:
    """How a log's tables are read, from format 2 on."""

    def __init__(self, output: Record) -> None:
        self.storage = Storage(**output["storage"])

    unpack = staticmethod(unpack_table)

    def schema(self, undo: Record) -> Any:
        return unpack_table(undo["schema"]).schema

    def text_types(self, undo: Record) -> dict[str, Any]:
        return plain_types(self.schema(undo))

    def read(self, file: ColumnarFile, start: int, rows: int, names: list[str]) -> dict[str, Any]:
        return dict(zip(names, file.read(start, rows, names).columns, strict=True))

    def dressed(self, table: Any) -> Any:
        return table


def restore_values(
    cleaned: Path, output: Record, undos: Iterator[Record], to: Path, format: str, gzipped: bool
) -> None:
    log = Format1(output) if "footer" in output else Format2(output)
    target = Target(log.storage.format_for(format, to), gzipped, log.storage)
    with tempfile.TemporaryDirectory(dir=to.parent) as folder:
        pieces = [Path(folder, str(at)) for at in range(output["pieces"])]
        for piece, table in zip(pieces, _originals(cleaned, output, log, undos), strict=True):
            target.put(log.dressed(table), piece, piece == pieces[0], piece == pieces[-1])
        target.join(pieces, Path(folder, "whole")).replace(to)


def _originals(
    cleaned: Path, output: Record, log: Format1 | Format2, undos: Iterator[Record]
) -> Iterator[Any]:
    format, start = output["type"], 0
    file = ColumnarFile(
        Stored(cleaned.name, cleaned, cleaned.absolute()), format, log.storage, mapped=True
    )
    if format in COLUMNAR_FORMATS and isinstance(log, Format2):
        file, _ = file.described()
    with open_bytes(cleaned, "rb", output["gzip"]) as stream:
        for undo in undos:
            schema = log.schema(undo)
            whole = log.unpack(undo["columns"]) if "columns" in undo else pa.table({})
            columns = dict(zip(whole.schema.names, whole.columns, strict=True))
            names, treated = [name for name in schema.names if name not in columns], {}
            if "bytes" in undo:
                treated = left_in_text(stream, format, undo, log.text_types(undo), names)
            elif names:
                treated = log.read(file, start, undo["rows"], names)
            start += undo["rows"]
            columns |= _unedited(treated, undo, schema, log)
            yield with_schema(columns, schema)


def _unedited(
    treated: dict[str, Any], undo: Record, schema: Any, log: Format1 | Format2
) -> dict[str, Any]:
    def unpacked(rows: Record | None) -> list[tuple[Ints, Any]]:
        return [(np.cumsum(unpack_ints(rows["steps"])), log.unpack(rows["values"]))] if rows else []

    dropped = unpacked(undo.get("dropped"))
    stays = np.ones(undo["rows"] + sum(len(rows) for rows, _ in dropped), np.bool_)
    for rows, _ in dropped:
        stays[rows] = False
    columns = {}
    for name, column in treated.items():
        # Joined with others, a part's column may have been given a wider type.
        column = as_type(column, schema.field(name).type)
        order, changes = np.cumsum(stays) - 1, dropped + unpacked(undo["edited"].get(name))
        for rows, values in changes:
            order[rows] = len(column) + np.arange(len(rows))
            column = joined(column, values[name])
        columns[name] = taken(column, order) if changes else column
    return columns
