"""Files written from the source's own cells: Parquet, Arrow, and any change of format."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from farout.arrays import Ints
from farout.errors import OutputError
from farout.tables.cells.edits import spelled
from farout.tables.cells.numbers import NumberStyle
from farout.tables.columnar.editing import patched_table, rows_of
from farout.tables.columnar.types import TEXT_TYPES, from_polars, to_arrow
from farout.tables.files.formats import COLUMNAR_FORMATS
from farout.tables.files.packing import pack_ints, pack_table
from farout.tables.files.writer import Patched, Record
from farout.tables.source import StoredPart
from farout.tables.writing.spelled import SpelledCells
from farout.tables.writing.target import Target


@dataclass(frozen=True, kw_only=True)
class ValuesWriter:
    target: Target
    first: Sequence[str] = ()
    """Columns that go before the others."""
    last: Sequence[str] = ()
    """Columns that the part's own file lacks, and that go after the others."""
    styles: Mapping[str, NumberStyle] = field(default_factory=dict)
    """Of the columns whose numbers the source has as text."""
    text: SpelledCells | None = None
    """How cells that were read from text go into a format."""

    def describe(self) -> Record:
        target = self.target
        about = {"kind": "values", "type": target.format, "gzip": target.gzipped}
        return about | {"storage": asdict(target.storage)}

    def write(
        self, patched: Patched, piece: Path, undoable: bool = True
    ) -> tuple[Record, list[str]]:
        with _explained(self.target.format):
            own = self._cells(patched)
            treated = self._treated(own, patched)
            undo, kept, notes = self.target.put(treated, piece, patched.first, patched.last)
            if undoable:
                alike = {f.name for f in own.schema if treated.field(f.name).type == f.type}
                undo |= {"rows": treated.num_rows} | _originals(own, patched, kept & alike)
        return undo, notes

    def join(self, pieces: Sequence[Path], file: Path) -> Path:
        with _explained(self.target.format):
            return self.target.join(pieces, file)

    def _cells(self, patched: Patched) -> Any:
        part, frame = patched.part, patched.frame
        if self.text:
            table = from_polars(self.text.of(part, frame, self.target.format))
        else:
            table = part.arrow(frame) if isinstance(part, StoredPart) else from_polars(frame)
        for name in self.last:
            table = table.append_column(name, to_arrow(frame.get_column(name)))
        if not self.first:
            return table
        return table.select([*self.first, *(n for n in table.schema.names if n not in self.first)])

    def _treated(self, own: Any, patched: Patched) -> Any:
        edits = {
            name: spelled(edit, self.styles.get(name))
            if own.field(name).type in TEXT_TYPES
            else edit
            for name, edit in patched.edits.items()
        }
        cellwise = self.target.format not in COLUMNAR_FORMATS
        spliced = self.target.format == "parquet" and patched.first and patched.last
        return patched_table(
            own, patched.frame, patched.patch, edits, cellwise=cellwise, spliced=spliced
        )


@contextmanager
def _explained(format: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowException as error:
        raise OutputError(f"The table cannot be written as {format}: {error}.") from error


def _originals(own: Any, patched: Patched, kept: set[str]) -> Record:
    """The values that the output no longer holds: whole columns, dropped rows and edited cells."""
    undo: Record = {"schema": pack_table(pa.Table.from_batches([], own.schema)), "edited": {}}
    bare = own.replace_schema_metadata()
    if lost := [name for name in own.schema.names if name not in kept]:
        undo["columns"] = pack_table(bare.select(lost))
    if kept and len(patched.patch.drop.rows):
        undo["dropped"] = _rows(bare.drop_columns(lost), patched.patch.drop.rows)
    for name in sorted(kept.intersection(patched.edits)):
        undo["edited"][name] = _rows(bare.select([name]), patched.edits[name].rows)
    return undo


def _rows(table: Any, rows: Ints) -> Record:
    return {
        "steps": pack_ints(np.diff(rows, prepend=0)),
        "values": pack_table(rows_of(table, rows)),
    }
