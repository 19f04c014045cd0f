"""A change of format that would leave something behind, whose log therefore keeps the original.

Titles, totals, other sheets and cells that could not be read are not among the table's values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from farout.tables.files.packing import pack_bytes
from farout.tables.files.writer import Patched, Record
from farout.tables.text.editing import TextWriter
from farout.tables.writing.values import ValuesWriter
from farout.tables.xlsx.sheet import SheetWriter


@dataclass(frozen=True)
class KeepingOriginal:
    values: ValuesWriter
    in_kind: TextWriter | SheetWriter

    def describe(self) -> Record:
        return self.values.describe() | {"original": self.in_kind.describe()["type"]}

    def write(self, patched: Patched, piece: Path) -> tuple[Record, list[str]]:
        undo, notes = self.values.write(patched, piece)
        return undo | {"original": pack_bytes(self.in_kind.original(patched))}, notes

    def join(self, pieces: Sequence[Path], file: Path) -> Path:
        return self.values.join(pieces, file)
