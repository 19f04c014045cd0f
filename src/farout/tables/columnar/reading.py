"""Parquet and Arrow files, whose columns keep the types that they were stored with."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

from farout.arrays import Ints
from farout.errors import InputError
from farout.tables.files.content import Stored
from farout.tables.files.limits import check_columns, decoded_part_size, holds_decoded
from farout.tables.files.parts import FileSource, check_names, check_types
from farout.tables.source import FramePart, Part
from farout.threads import Mapper, on_threads

Columnar = Literal["parquet", "arrow", "arrow-stream"]

WEIGHED_ROWS = 1000
"""The rows from which the size of text and nested columns is estimated."""


@dataclass(frozen=True, kw_only=True)
class ColumnarSource(FileSource):
    format: Columnar


@dataclass(frozen=True)
class ColumnarPart:
    stored: Stored
    format: Columnar
    schema: pl.Schema
    start: int
    rows: int

    @property
    def path(self) -> Path | None:
        return self.stored.path

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        with _explained(self.stored, self.format):
            rows = _scan(self.stored, self.format).slice(self.start, self.rows)
            if columns is not None:
                positions = {name: at for at, name in enumerate(self.schema)}
                rows = rows.select(pl.nth([positions[name] for name in columns]))
            frame = rows.collect()
        # A column that is all null in one file takes its type from the others.
        untyped = (each for each in frame if each.dtype != self.schema[each.name])
        return frame.with_columns([each.cast(self.schema[each.name]) for each in untyped])

    def lines(self, rows: Ints) -> None:
        return None


def open_columnar(
    files: Sequence[Stored], format: Columnar, name: str, mapper: Mapper
) -> ColumnarSource:
    looks = list(mapper(partial(_look, format=format), files))
    check_names({part.stored.name: list(part.schema) for part, _ in looks})
    typed = {
        part.stored.name: {column: t for column, t in part.schema.items() if t != pl.Null}
        for part, _ in looks
    }
    check_types(typed)
    schema = pl.Schema(looks[0][0].schema)
    for types in typed.values():
        schema.update(types)
    whole = [(replace(part, schema=schema), row_size) for part, row_size in looks]
    held = mapper is on_threads and holds_decoded(sum(part.rows * size for part, size in whole))
    parts: Sequence[Part]
    if held:
        # In one piece each, so that every later view of a column needs no copy.
        frames = on_threads(lambda each: _in_one_piece(each[0].read()), whole, "Reading")
        parts = [FramePart(frame, file.path) for frame, file in zip(frames, files, strict=True)]
    else:
        parts = [piece for part, row_size in whole for piece in _pieces(part, row_size)]
    index = [level for level in _index(files[0], format) if level in list(schema)]
    return ColumnarSource(
        name=name, schema=schema, parts=parts, held=held, format=format, index=index
    )


def _index(stored: Stored, format: Columnar) -> list[str]:
    if format != "parquet":
        return []
    with stored.open() as file:
        described = pl.read_parquet_metadata(file).get("pandas", "{}")
    return list(json.loads(described).get("index_columns", []))


def _in_one_piece(frame: pl.DataFrame) -> pl.DataFrame:
    """A column at a time, so that memory never holds the table twice."""
    for at in range(frame.width):
        frame.replace_column(at, frame.to_series(at).rechunk())
    return frame


def _look(stored: Stored, format: Columnar) -> tuple[ColumnarPart, float]:
    """The whole file as one part, and the bytes in a row once it is decoded."""
    with _explained(stored, format):
        table = _scan(stored, format)
        schema = table.collect_schema()
        check_columns(len(schema), stored.name)
        rows = table.select(pl.len()).collect().item()
        varying = [
            at for at, t in enumerate(schema.values()) if not (t.is_numeric() or t.is_temporal())
        ]
        # Polars keeps a 16-byte view of each text, which its estimate leaves out.
        row_size = 8.0 * (len(schema) + len(varying))
        if varying and rows:
            head = table.select(pl.nth(varying)).head(WEIGHED_ROWS).collect()
            row_size += head.estimated_size() / head.height
    return ColumnarPart(stored, format, schema, 0, rows), max(row_size, 1)


def _pieces(part: ColumnarPart, row_size: float) -> list[ColumnarPart]:
    """Runs of a power of two rows, which is where common writers end their row groups."""
    if part.format == "arrow-stream":
        return [part]
    step = 1 << max(0, int(1.5 * decoded_part_size() / row_size).bit_length() - 1)
    starts = range(0, part.rows or 1, step)
    return [replace(part, start=start, rows=min(step, part.rows - start)) for start in starts]


def _scan(stored: Stored, format: Columnar) -> pl.LazyFrame:
    if format == "arrow-stream":
        with stored.open() as stream:
            return pl.read_ipc_stream(stream).lazy()
    scan = pl.scan_parquet if format == "parquet" else pl.scan_ipc
    return scan(stored.place, glob=False, hive_partitioning=False)


@contextmanager
def _explained(stored: Stored, format: Columnar) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        kind = "Parquet" if format == "parquet" else "Arrow"
        raise InputError(f"Cannot read {stored.name} as {kind}: {reason}.") from None
