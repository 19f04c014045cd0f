"""A change of format that would leave something behind, whose log therefore keeps the original.

Titles, totals, other sheets and cells that could not be read are not among the table's values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from farout.tables.writing.packing import pack_bytes
from farout.tables.writing.text_file import TextWriter
from farout.tables.writing.values import ValuesWriter
from farout.tables.writing.workbook.sheet import SheetWriter
from farout.tables.writing.writer import Patched, Record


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
