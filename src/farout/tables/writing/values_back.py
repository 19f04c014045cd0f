"""The original table, from a file of treated values and what its log kept."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.columnar.metadata import Footer
from farout.tables.files.formats import TEXT_FORMATS, open_bytes
from farout.tables.files.packing import unpack_frame, unpack_ints
from farout.tables.files.writer import Record
from farout.tables.source import unnamed
from farout.tables.writing.values import ValuesWriter, from_text


def restore_values(
    cleaned: Path, output: Record, undos: Iterator[Record], to: Path, format: str, gzipped: bool
) -> None:
    schema = unpack_frame(output["schema"]).schema
    with tempfile.TemporaryDirectory(dir=to.parent) as folder:
        pieces: list[Path] = []
        for columns, undo in _treated_parts(cleaned, output, schema, undos):
            pieces.append(Path(folder, str(len(pieces))))
            _original(columns, undo, schema).write_ipc(pieces[-1])
        footer = Footer(**output["footer"])
        writer = ValuesWriter(format=format, gzipped=gzipped, schema=schema, footer=footer)
        writer.sink(pl.scan_ipc(pieces, glob=False, hive_partitioning=False), to)


def _treated_parts(
    cleaned: Path, output: Record, schema: pl.Schema, undos: Iterator[Record]
) -> Iterator[tuple[dict[str, pl.Series], Record]]:
    """Each part's columns as the file holds them. The log holds all of a workbook's."""
    format = output["type"]
    if format in TEXT_FORMATS:
        with open_bytes(cleaned, "rb", output["gzip"]) as file:
            for undo in undos:
                file.read(undo["header"])
                yield from_text(file.read(undo["bytes"]), format, schema, undo["width"]), undo
    elif format == "xlsx":
        yield from (({}, undo) for undo in undos)
    else:
        scan = pl.scan_parquet if format == "parquet" else pl.scan_ipc
        table, start = scan(cleaned.absolute(), glob=False, hive_partitioning=False), 0
        for undo in undos:
            yield table.slice(start, undo["rows"]).collect().to_dict(), undo
            start += undo["rows"]


def _original(treated: dict[str, pl.Series], undo: Record, schema: pl.Schema) -> pl.DataFrame:
    columns = unpack_frame(undo["columns"]).to_dict() if "columns" in undo else {}
    dropped = _unpacked(undo["dropped"]) if "dropped" in undo else None
    stays = np.ones(undo["rows"] + (len(dropped[0]) if dropped else 0), np.bool_)
    if dropped:
        stays[dropped[0]] = False
    for name in schema.keys() - columns.keys():
        column = unnamed(treated[name]).cast(schema[name])
        edited = _unpacked(undo["edited"][name]) if name in undo["edited"] else None
        # Appending and gathering works for every type, where setting in place does not.
        order = np.cumsum(stays) - 1
        for rows, values in filter(None, (dropped, edited)):
            order[rows] = len(column) + np.arange(len(rows))
            column = pl.concat([column, unnamed(values.get_column(name))])
        columns[name] = column.gather(order) if dropped or edited else column
    return pl.DataFrame({name: columns[name] for name in schema})


def _unpacked(rows: Record) -> tuple[Ints, pl.DataFrame]:
    return np.cumsum(unpack_ints(rows["steps"])), unpack_frame(rows["values"])
