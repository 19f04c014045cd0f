"""One Parquet or Arrow file as it is stored, read with PyArrow."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from farout.tables.columnar.intervals import decoded_intervals, with_intervals
from farout.tables.columnar.metadata import ARROW_SCHEMA
from farout.tables.files.content import Stored
from farout.tables.files.formats import Columnar

ROWS_AT_ONCE = 1 << 17
CODECS = ("uncompressed", "snappy", "gzip", "brotli", "zstd")
"""Those that both PyArrow and Polars write under the same name."""


@dataclass(frozen=True)
class Storage:
    """How a table was stored, where Arrow's schema does not say."""

    compression: str = "zstd"
    int96: str | None = None
    """If any timestamps are in Spark's old layout, the unit that holds them."""
    all_int96: bool = False
    """PyArrow writes that layout for all timestamps or for none."""
    stream: bool = False

    def format_for(self, format: str, out: Path) -> str:
        """A stream stays one, but not in a Feather file, which its readers expect to be whole."""
        stays = format == "arrow" and self.stream and out.suffix.lower() != ".feather"
        return "arrow-stream" if stays else format


@dataclass(frozen=True)
class ColumnarFile:
    stored: Stored
    format: Columnar
    storage: Storage = Storage()
    sizes: tuple[int, ...] = ()
    """The rows in each row group or batch."""
    mapped: bool = False
    """Whether buffers may point into the file, which must then stay as it is while they live."""
    intervals: tuple[str, ...] = ()
    """The paths of the columns of Parquet's type INTERVAL."""

    def described(self) -> tuple["ColumnarFile", Any]:
        """The file with its storage and sizes, and its schema."""
        if self.format != "parquet":
            with self._open() as opened:
                schema = self._arrow(opened).schema
                sizes = tuple(batch.num_rows for batch in _batches(self._arrow(opened, [0])))
            return replace(
                self, storage=Storage(stream=self.format != "arrow"), sizes=sizes
            ), schema
        with self._parquet() as parquet:
            footer, schema = parquet.metadata, parquet.schema_arrow
        first = footer.row_group(0).column(0) if footer.num_row_groups and len(schema) else None
        codec = first.compression.lower() if first else None
        old = [each.path for each in footer.schema if each.physical_type == "INT96"]
        sizes = tuple(footer.row_group(at).num_rows for at in range(footer.num_row_groups))
        file = replace(self, storage=Storage(codec if codec in CODECS else "zstd"), sizes=sizes)
        paths = (each.path for each in footer.schema if each.converted_type == "INTERVAL")
        file = replace(file, intervals=tuple(paths))
        if old:
            alone = not any(each.logical_type.type == "TIMESTAMP" for each in footer.schema)
            unit = self.storage.int96 or (
                "ns" if alone and not self._outlasts_nanoseconds(old, schema) else "us"
            )
            file = replace(file, storage=replace(file.storage, int96=unit, all_int96=alone))
            with file._parquet() as parquet:
                schema = parquet.schema_arrow
        schema = with_intervals(schema, set(file.intervals) & set(schema.names))
        metadata = {**(footer.metadata or {}), **(schema.metadata or {})}
        metadata.pop(ARROW_SCHEMA, None)
        return file, schema.with_metadata(metadata) if metadata else schema

    def in_unit(self, unit: str) -> "ColumnarFile":
        return replace(self, storage=replace(self.storage, int96=unit))

    def read(self, start: int, rows: int, names: Sequence[str]) -> Any:
        starts = list(accumulate(self.sizes, initial=0))
        groups = range(bisect_right(starts, start) - 1, bisect_left(starts, start + rows))
        skipped = start - starts[groups.start]
        if self.format == "parquet":
            with self._parquet() as parquet:
                schema = parquet.schema_arrow
                # A name also picks the columns that begin with it and a point.
                batches = (
                    batch.select(names)
                    for group in groups
                    for batch in parquet.iter_batches(ROWS_AT_ONCE, [group], list(names))
                )
                table = _among(batches, pa.schema(map(schema.field, names)), skipped, rows)
            return decoded_intervals(table, self.intervals)
        with self._open() as opened:
            wanted = list(map(self._arrow(opened).schema.get_field_index, names))
            reader = self._arrow(opened, sorted(wanted))
            if self.format == "arrow":
                return _among(map(reader.get_batch, groups), reader.schema, skipped, rows).select(
                    names
                )
            return _among(iter(reader), reader.schema, start, rows).select(names)

    def loses_nanoseconds(self, start: int, rows: int, table: Any) -> bool:
        """Whether these rows' old timestamps have digits that their unit has dropped."""
        names = [field.name for field in table.schema if pa.types.is_timestamp(field.type)]
        if self.storage.int96 != "us" or not names:
            return False
        fine = self.in_unit("ns").read(start, rows, names)
        # Where nanoseconds overflow, they do so alike on both sides.
        return any(
            fine[name].type != table[name].type
            and (_ticks(fine[name]) != _ticks(table[name]) * 1000).any()
            for name in names
        )

    def _outlasts_nanoseconds(self, paths: list[str], schema: Any) -> bool:
        """Whether a timestamp may lie outside 1677 to 2262, as 9999-12-31 does."""
        if not set(paths).issubset(schema.names):
            return True
        with self.in_unit("us")._parquet() as parquet:
            return any(
                (np.abs(_ticks(batch[name])) >= 2**63 // 1000).any()
                for batch in parquet.iter_batches(ROWS_AT_ONCE, columns=paths)
                for name in paths
            )

    def _open(self) -> Any:
        if isinstance(place := self.stored.place, bytes):
            return pa.BufferReader(place)
        return (pa.memory_map if self.mapped else pa.OSFile)(str(place))

    @contextmanager
    def _parquet(self) -> Iterator[Any]:
        with self._open() as file:
            yield pq.ParquetFile(file, coerce_int96_timestamp_unit=self.storage.int96)

    def _arrow(self, opened: Any, columns: list[int] | None = None) -> Any:
        opened.seek(0)
        reader = pa.ipc.open_file if self.format == "arrow" else pa.ipc.open_stream
        return reader(opened, options=pa.ipc.IpcReadOptions(included_fields=columns))


def _batches(reader: Any) -> Any:
    if isinstance(reader, pa.RecordBatchReader):
        return iter(reader)
    return map(reader.get_batch, range(reader.num_record_batches))


def _among(batches: Iterator[Any], schema: Any, start: int, rows: int) -> Any:
    kept = []
    for batch in batches:
        if start < batch.num_rows:
            kept.append(batch.slice(start, rows))
            if not (rows := rows - kept[-1].num_rows):
                break
        start = max(start - batch.num_rows, 0)
    return pa.Table.from_batches(kept, schema)


def _ticks(column: Any) -> Any:
    return column.cast(pa.int64()).drop_null().to_numpy()
