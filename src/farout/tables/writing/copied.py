"""A text file or workbook written in another format. Its log holds a copy of the original."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from farout.tables.files.packing import pack_bytes
from farout.tables.files.writer import Original, Patched, Record
from farout.tables.writing.values import ValuesWriter


@dataclass(frozen=True)
class CopyKeeper:
    values: ValuesWriter
    original: Original
    reading: Record
    keys: Sequence[str]
    """With `reading`, what it takes to convert the original again, if undoing is asked to."""

    def describe(self) -> Record:
        target = self.values.target
        about = {"kind": "copy", "type": target.format, "gzip": target.gzipped}
        return about | {
            "original": self.original.format,
            "reading": self.reading,
            "keys": self.keys,
        }

    def write(self, patched: Patched, piece: Path) -> tuple[Record, list[str]]:
        undo, notes = self.values.write(patched, piece, undoable=False)
        return undo | {"original": pack_bytes(self.original.original(patched))}, notes

    def join(self, pieces: Sequence[Path], file: Path) -> Path:
        return self.values.join(pieces, file)
