"""A treated sheet written back into its workbook, and the workbook restored."""

import io
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from farout.tables.cells.edits import spelled
from farout.tables.cells.numbers import NumberStyle
from farout.tables.files.content import Stored
from farout.tables.files.packing import pack_bytes, unpack_bytes
from farout.tables.files.unsafe import UnsafeEditError, refuse_changed
from farout.tables.files.writer import STALE_TOTALS, Patched, Record
from farout.tables.xlsx.cells import contents
from farout.tables.xlsx.editing import SheetChanges, edit_workbook
from farout.tables.xlsx.package import Package, copy_package

STALE_FORMULAS = (
    "The workbook's formulas keep the results stored before the change, which may now be stale. "
    "Excel recalculates them on opening; other readers see the old results until it saves the file."
)


@dataclass(frozen=True, kw_only=True)
class SheetWriter:
    format: str
    """Only xlsx can be edited; the others can be kept as originals."""
    stored: Stored
    stamp: tuple[int, int]
    sheet: str
    header: int | None
    columns: Mapping[str, int]
    """Each column's place in the sheet, from 1."""
    styles: Mapping[str, NumberStyle]
    """Of the columns whose numbers are stored as text."""
    totals: bool

    def describe(self) -> Record:
        return {"kind": "workbook", "type": "xlsx"}

    def write(self, patched: Patched, piece: Path) -> tuple[Record, list[str]]:
        try:
            with zipfile.ZipFile(io.BytesIO(self.original(patched))) as archive:
                package = Package(archive)
                stale = edit_workbook(package, self._changes(patched))
                package.save(piece)
                originals = {name: pack_bytes(archive.read(name)) for name in package.changed}
        except (KeyError, zipfile.BadZipFile, zlib.error) as error:
            raise UnsafeEditError(f"Part of {self.stored.name} is damaged ({error}).") from error
        undo = {"parts": archive.namelist(), "originals": originals}
        notes = [STALE_TOTALS] if self.totals and patched.changes_values else []
        return undo, [*notes, STALE_FORMULAS] if stale else notes

    def join(self, pieces: Sequence[Path], file: Path) -> Path:
        (whole,) = pieces
        return whole

    def original(self, patched: Patched) -> bytes:
        refuse_changed(self.stored, self.stamp)
        with self.stored.open() as stream:
            return stream.read()

    def _changes(self, patched: Patched) -> SheetChanges:
        lines = patched.part.lines(np.arange(patched.frame.height))
        assert lines is not None
        edited: dict[int, dict[int, str | None]] = {}
        for name, edit in patched.edits.items():
            rows, values, _ = spelled(edit, self.styles[name]) if name in self.styles else edit
            cells = contents(values)
            for row, cell in zip(lines[rows].tolist(), cells, strict=True):
                edited.setdefault(row, {})[self.columns[name] - 1] = cell
        rows, columns = patched.added()
        added: dict[int, Sequence[str | None]] = {}
        if columns.width:
            by_row = zip(*map(contents, columns), strict=True)
            added.update(zip(lines[rows].tolist(), by_row, strict=True))
            if self.header is not None:
                added[self.header] = contents(pl.Series(columns.columns)).to_list()
        names = [] if self.header is None else columns.columns
        dropped = lines[patched.patch.drop.rows].tolist()
        return SheetChanges(self.sheet, edited, dropped, added, names)


def restore_workbook(cleaned: Path, undo: Record, to: Path) -> None:
    originals = {name: unpack_bytes(packed) for name, packed in undo["originals"].items()}
    with zipfile.ZipFile(cleaned) as archive:
        copy_package(archive, to, undo["parts"], originals)
