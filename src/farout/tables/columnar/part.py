"""A run of a Parquet or Arrow file's rows: as they are judged, and as they are stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from farout.arrays import Ints
from farout.errors import InputError, OutputError, first_line
from farout.tables.columnar.file import ColumnarFile, Storage
from farout.tables.columnar.metadata import Range, range_of
from farout.tables.columnar.types import (
    is_plain,
    places_of,
    polars_reads,
    readable,
    to_arrow,
    with_schema,
)
from farout.tables.files.content import Stored
from farout.tables.files.formats import Columnar
from farout.tables.files.unsafe import refuse_changed
from farout.tables.source import FramePart

FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, OSError)


@dataclass(frozen=True, eq=False)
class ColumnarPart:
    file: ColumnarFile
    stamp: tuple[int, int]
    fields: Any
    """The file's own Arrow schema."""
    schema: pl.Schema
    start: int
    rows: int
    labels: Range | None = None
    """The index, if the file keeps it as a range."""
    frame: pl.DataFrame | None = None
    """The rows, if they are held."""

    @classmethod
    def whole(cls, stored: Stored, format: Columnar, int96: str | None) -> "ColumnarPart":
        with _explained(stored, format):
            stamp = stored.stamp()
            file, fields = ColumnarFile(stored, format, Storage(int96=int96)).described()
            rows = sum(file.sizes)
            if len(set(fields.names)) < len(fields):
                raise InputError(f"Two columns of {stored.name} have the same name. Rename one.")
            schema = readable(pa.Table.from_batches([], fields)).schema
        return cls(file, stamp, fields, schema, 0, rows, range_of(fields, rows))

    @property
    def path(self) -> Path | None:
        return self.file.stored.path

    @property
    def places(self) -> dict[str, int]:
        return places_of(self.fields)

    def lines(self, rows: Ints) -> None:
        return None

    def head(self, rows: int) -> "ColumnarPart":
        frame = None if self.frame is None else self.frame.head(rows)
        return replace(self, rows=min(rows, self.rows), frame=frame)

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if self.frame is not None:
            return FramePart(self.frame).read(columns)
        names = self.schema.names() if columns is None else columns
        in_file = set(self.fields.names)
        with self._unchanged():
            read = self._judged([name for name in names if name in in_file]).to_dict()
            if self.labels:
                read[self.labels.name] = self.labels.column(self.start, self.rows)
            # A column that is all null in one file takes its type from the others.
            return pl.DataFrame({name: _typed(read[name], self.schema[name]) for name in names})

    def arrow(self, frame: pl.DataFrame) -> Any:
        """Only the columns that the judged copy may not hold exactly are read again."""
        again = [
            field.name
            for field in self.fields
            if not is_plain(field.type)
            or not polars_reads(field)
            or (self.file.storage.int96 and pa.types.is_timestamp(field.type))
        ]
        columns = {}
        if again:
            with self._unchanged():
                stored = self.file.read(self.start, self.rows, again)
                if self.file.loses_nanoseconds(self.start, self.rows, stored):
                    raise OutputError(
                        f"{self.file.stored.name} has INT96 timestamps with nanoseconds, beside "
                        "others that need microseconds. Save them all in microseconds."
                    )
            columns = dict(zip(again, stored.columns, strict=True))
        for name in set(self.fields.names) - columns.keys():
            columns[name] = to_arrow(frame.get_column(name))
        table = with_schema(columns, self.fields)
        return self.labels.put_in(table, self.start) if self.labels else table

    def _judged(self, names: list[str]) -> pl.DataFrame:
        if not names:
            return pl.DataFrame()
        file = self.file
        usual = not (file.storage.int96 or file.storage.stream or file.intervals)
        if usual and all(map(polars_reads, self.fields)):
            scan = pl.scan_parquet if file.format == "parquet" else pl.scan_ipc
            # Polars is quicker, but does not know every encoding.
            with suppress(pl.exceptions.PolarsError):
                rows = scan(file.stored.place, glob=False, hive_partitioning=False)
                wanted = pl.nth([self.fields.get_field_index(name) for name in names])
                return rows.slice(self.start, self.rows).select(wanted).collect(engine="in-memory")
        return readable(file.read(self.start, self.rows, names))

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """Checked afterwards too, since the file may be replaced while it is read."""
        with _explained(self.file.stored, self.file.format):
            refuse_changed(self.file.stored, self.stamp)
            yield
            refuse_changed(self.file.stored, self.stamp)


def _typed(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    return column if column.dtype == dtype else column.alias("").cast(dtype)


@contextmanager
def _explained(stored: Stored, format: Columnar) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        reason = first_line(getattr(error, "strerror", None) or error)
        kind = "Parquet" if format == "parquet" else "Arrow"
        raise InputError(f"Cannot read {stored.name} as {kind}: {reason}.") from None
