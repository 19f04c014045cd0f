"""A file of any format, written a piece at a time from Arrow tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from farout.tables.columnar.file import Storage
from farout.tables.columnar.metadata import range_column
from farout.tables.columnar.saving import read_back_as, save, save_piece, storable
from farout.tables.columnar.types import readable
from farout.tables.files.formats import COLUMNAR_FORMATS
from farout.tables.files.plain import MIXED, for_json
from farout.tables.files.writer import DIGEST, Record
from farout.tables.source import unnamed
from farout.tables.text.editing import concatenate
from farout.tables.writing.composed import as_text
from farout.tables.xlsx.cells import stored_as_text
from farout.tables.xlsx.new import write_workbook

AS_TEXT = 'Column "{}" is written as text, since the format has no one type for its values.'
SOME_AS_TEXT = 'Column "{}" has values that a workbook cannot hold, which are written as text.'
AS_MISSING = 'Column "{}" has {}, which the format lacks: written as missing, and kept in the log.'


class Put(NamedTuple):
    undo: Record
    kept: set[str]
    """The columns that reading the piece gives back exactly. Text and workbooks have none."""
    notes: list[str]


@dataclass(frozen=True)
class Target:
    format: str
    gzipped: bool = False
    storage: Storage = Storage()  # noqa: RUF009
    one_file: bool = True
    """Whether all the rows come from one file."""

    def put(self, table: Any, piece: Path, first: bool, last: bool) -> Put:
        if self.format in COLUMNAR_FORMATS:
            return self._put_columnar(table, piece, first and last)
        frame = readable(table, spelled=True)
        if self.format == "xlsx":
            for_json(frame).write_ipc(piece)
        else:
            piece.write_bytes(as_text(frame, self.format, header=first))
        return Put({}, set(), _unheld(frame, self.format))

    def join(self, pieces: Sequence[Path], file: Path) -> Path:
        if self.format == "xlsx":
            frames = [pl.scan_ipc(piece, glob=False, hive_partitioning=False) for piece in pieces]
            write_workbook(pl.concat(frames, how="vertical_relaxed"), file)
        elif self.format not in COLUMNAR_FORMATS:
            return concatenate(pieces, file, self.gzipped)
        elif len(pieces) == 1:
            return pieces[0]
        else:
            save(pieces, file, self.format, self.storage, self.one_file)
        return file

    def _put_columnar(self, table: Any, piece: Path, whole: bool) -> Put:
        stored, spelled = storable(table, self.format)
        digest = None
        if whole:
            digest = save([stored], piece, self.format, self.storage, self.one_file)
        else:
            save_piece(stored, piece)
        kept = {
            field.name
            for field, kind in zip(table.schema, stored.schema.types, strict=True)
            if read_back_as(kind, self.format) == field.type
        }
        undo = {DIGEST: digest} if digest else {}
        return Put(undo, kept - {range_column(table.schema)}, list(map(AS_TEXT.format, spelled)))


def _unheld(frame: pl.DataFrame, format: str) -> list[str]:
    """Notes on the values that text or a workbook has no place for."""
    notes = []
    for column in frame:
        name, values = column.name, unnamed(column)
        if values.dtype.is_float() and format in ("jsonl", "xlsx"):
            if values.is_nan().any():
                notes.append(AS_MISSING.format(name, "NaN"))
            if format == "jsonl" and values.is_infinite().any():
                notes.append(AS_MISSING.format(name, "infinity"))
        nested = values.dtype.is_nested() and values.dtype != MIXED
        if values.dtype == pl.Binary or (nested and format != "jsonl"):
            notes.append(AS_TEXT.format(name))
        elif format == "xlsx" and stored_as_text(values):
            notes.append(SOME_AS_TEXT.format(name))
    return notes
