"""Files written from the table's values: Parquet, Arrow, and any change of format."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.columnar.metadata import Footer, restate_schema
from farout.tables.files.formats import TEXT_FORMATS
from farout.tables.files.packing import pack_frame, pack_ints
from farout.tables.files.writer import Patched, Record
from farout.tables.source import unnamed
from farout.tables.text.editing import concatenate
from farout.tables.writing.composed import SEPARATORS, as_text, sink

READ_FROM_TEXT = (pl.String, pl.Boolean, pl.Date, pl.Datetime, pl.Categorical)
"""With numbers, the types that text usually gives back. Each part is checked all the same."""


@dataclass(frozen=True, kw_only=True)
class ValuesWriter:
    format: str
    gzipped: bool
    schema: pl.Schema
    footer: Footer = field(default_factory=Footer)

    def describe(self) -> Record:
        return {
            "kind": "values",
            "type": self.format,
            "gzip": self.gzipped,
            "schema": pack_frame(pl.DataFrame(schema=self.schema)),
            "footer": asdict(self.footer),
        }

    def write(self, patched: Patched, piece: Path) -> tuple[Record, list[str]]:
        treated = patched.patch.apply(patched.frame)
        undo: Record = {"rows": treated.height}
        kept = {name for name, dtype in self.schema.items() if treated.schema[name] == dtype}
        if self.format in TEXT_FORMATS:
            header = as_text(treated.clear(), self.format, header=patched.first)
            text = as_text(treated, self.format, header=False)
            piece.write_bytes(header + text)
            undo |= {"header": len(header), "bytes": len(text), "width": treated.width}
            kept &= _surviving(treated, from_text(text, self.format, self.schema, treated.width))
        elif patched.first and patched.last:
            self.sink(treated.lazy(), piece)
        else:
            treated.write_ipc(piece)
        undo |= _originals(patched, set() if self.format == "xlsx" else kept)
        return undo, self.footer.notes(
            treated.schema, self.schema
        ) if self.format == "parquet" else []

    def join(self, pieces: Sequence[Path], file: Path) -> Path:
        if self.format in TEXT_FORMATS:
            return concatenate(pieces, file, self.gzipped)
        if len(pieces) == 1:
            return pieces[0]
        self.sink(pl.scan_ipc(list(pieces), glob=False, hive_partitioning=False), file)
        return file

    def sink(self, table: pl.LazyFrame, file: Path) -> None:
        metadata = None
        if self.format in ("parquet", "arrow"):
            table, metadata = self.footer.dress(table, self.schema)
        sink(table, file, self.format, gzipped=self.gzipped, metadata=metadata)
        if self.format == "arrow" and metadata and find_spec("pyarrow"):
            restate_schema(file, metadata)


def from_text(text: bytes, format: str, schema: pl.Schema, width: int) -> dict[str, pl.Series]:
    """The schema's simple columns, as they read from rows that `as_text` wrote."""
    wanted = {n: d for n, d in schema.items() if d.is_numeric() or d in READ_FROM_TEXT}
    if not text or not wanted:
        return {}
    try:
        if format == "jsonl":
            return pl.read_ndjson(text, schema=wanted, ignore_errors=True).to_dict()
        types = {str(at): pl.String() for at in range(width)} | {
            str(at): wanted[name] for at, name in enumerate(schema) if name in wanted
        }
        separator = SEPARATORS[format]
        rows = pl.read_csv(
            text, has_header=False, separator=separator, schema=types, ignore_errors=True
        )
    except pl.exceptions.PolarsError:
        return {}
    return {name: rows.to_series(at) for at, name in enumerate(schema) if name in wanted}


def _surviving(treated: pl.DataFrame, read: dict[str, pl.Series]) -> set[str]:
    return {
        name
        for name, column in read.items()
        if unnamed(column).equals(unnamed(treated.get_column(name)), check_dtypes=True)
    }


def _originals(patched: Patched, kept: set[str]) -> Record:
    """The values that the output no longer holds: whole columns, dropped rows and edited cells."""
    frame, patch = patched.frame, patched.patch
    lost = [name for name in frame.columns if name not in kept]
    undo: Record = {"edited": {}}
    if lost:
        undo["columns"] = pack_frame(pl.DataFrame({name: frame.get_column(name) for name in lost}))
    if len(patch.drop.rows):
        undo["dropped"] = _rows(frame, patch.drop.rows)
    for name in sorted(kept.intersection(patch.edits)):
        undo["edited"][name] = _rows(frame.get_column(name).to_frame(), patch.edits[name].rows)
    return undo


def _rows(frame: pl.DataFrame, rows: Ints) -> Record:
    return {"steps": pack_ints(np.diff(rows, prepend=0)), "values": pack_frame(frame[rows])}
