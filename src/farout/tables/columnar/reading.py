"""Parquet and Arrow files, whose columns keep the types that they were stored with."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from farout.tables.columnar.metadata import Range, index_of
from farout.tables.files.content import Stored
from farout.tables.files.formats import Columnar as Columnar
from farout.tables.files.formats import format_of, same_ending, zipped
from farout.tables.files.limits import check_columns, decoded_part_size, holds_decoded
from farout.tables.files.parts import FileSource, check_names, check_types
from farout.tables.files.writer import Record
from farout.threads import Mapper, in_blocks, on_threads

if TYPE_CHECKING:
    from farout.tables.columnar.part import ColumnarPart

WEIGHED_ROWS = 1000
"""The rows from which the size of text and nested columns is estimated."""
READ_CELLS = 1 << 21
"""The cells that make it worth opening a file again."""


@dataclass(frozen=True, kw_only=True)
class ColumnarSource(FileSource):
    format: Columnar
    files: Sequence["ColumnarPart"]
    """Each file as one part."""

    def stored_as(self, file: int, out: Path) -> tuple[str, Record]:
        own = self.files[file].file
        # Parts that Hive writes have no extension at all.
        stays = same_ending(own.stored.path, out) and not zipped(out)
        format = own.storage.format_for(self.format if stays else format_of(out), out)
        return format, asdict(own.storage)


def open_columnar(
    files: Sequence[Stored], format: Columnar, name: str, mapper: Mapper
) -> ColumnarSource:
    looks = list(mapper(partial(_look, format=format), files))
    if {"us", "ns"} <= {part.file.storage.int96 for part, _ in looks}:
        looks = list(mapper(partial(_look, format=format, int96="us"), files))
    whole, row_sizes = zip(*looks, strict=True)
    check_names({part.file.stored.name: list(part.schema) for part in whole})
    typed = {
        part.file.stored.name: {column: t for column, t in part.schema.items() if t != pl.Null}
        for part in whole
    }
    check_types(typed)
    schema = pl.Schema(whole[0].schema)
    for types in typed.values():
        schema.update(types)
    index, ranges = index_of(whole[0].fields), _ranges(whole)
    if ranges[0]:
        index.append(ranges[0].name)
        schema[ranges[0].name] = pl.Int64()
    unsplit = [replace(p, schema=schema, labels=r) for p, r in zip(whole, ranges, strict=True)]
    sized = list(zip(unsplit, row_sizes, strict=True))
    held = mapper is on_threads and holds_decoded(sum(part.rows * size for part, size in sized))
    if held:
        parts = list(on_threads(_held, unsplit, "Reading"))
    else:
        parts = [piece for part, row_size in sized for piece in _pieces(part, row_size)]
    return ColumnarSource(
        name=name,
        schema=schema,
        parts=parts,
        held=held,
        format=format,
        files=unsplit,
        index=index,
        places=whole[0].places,
    )


def _ranges(files: Sequence["ColumnarPart"]) -> list[Range | None]:
    """Each file's index of consecutive labels, unless all of them just number their rows."""
    name = next((p.labels.name for p in files if p.labels and not p.labels.numbers_rows), None)
    if name is None:
        return [None] * len(files)
    return [Range(name, part.labels.labels if part.labels else range(part.rows)) for part in files]


def _held(part: "ColumnarPart") -> "ColumnarPart":
    """In one piece, so that no later view of a column needs a copy; and a few columns at a time,
    so that the next few are decoded into the same memory."""
    names = part.schema.names()
    # A stream has to be read through for any column.
    step = len(names) if part.file.storage.stream else max(1, READ_CELLS // max(part.rows, 1))
    frames = in_blocks(
        lambda start, stop: part.read(names[start:stop]).rechunk(), len(names), step or 1
    )
    return replace(
        part, frame=pl.DataFrame({each.name: each for frame in frames for each in frame})
    )


def _look(
    stored: Stored, format: Columnar, int96: str | None = None
) -> tuple["ColumnarPart", float]:
    """The whole file as one part, and the bytes in a row once it is decoded."""
    from farout.tables.columnar.part import ColumnarPart

    part = ColumnarPart.whole(stored, format, int96)
    check_columns(len(part.schema), stored.name)
    varying = [name for name, t in part.schema.items() if not (t.is_numeric() or t.is_temporal())]
    # Polars keeps a 16-byte view of each text, which its estimate leaves out.
    row_size = 8.0 * (len(part.schema) + len(varying))
    if varying and part.rows:
        head = part.head(WEIGHED_ROWS).read(varying)
        row_size += head.estimated_size() / head.height
    return part, max(row_size, 1)


def _pieces(part: "ColumnarPart", row_size: float) -> list["ColumnarPart"]:
    """Runs of a power of two rows, which is where common writers end their row groups."""
    if part.file.storage.stream:
        return [part]
    step = 1 << max(0, int(1.5 * decoded_part_size() / row_size).bit_length() - 1)
    starts = range(0, part.rows or 1, step)
    return [replace(part, start=start, rows=min(step, part.rows - start)) for start in starts]
