"""One Parquet or Arrow file as it is stored, read with PyArrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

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
    """If timestamps are in Spark's old layout, the unit that holds them."""
    stream: bool = False


@dataclass(frozen=True)
class ColumnarFile:
    stored: Stored
    format: Columnar
    storage: Storage = Storage()

    def described(self) -> tuple["ColumnarFile", Any, int]:
        """The file with its storage, its schema, and the number of its rows."""
        if self.format != "parquet":
            with self._batches() as (schema, batches):
                rows = sum(batch.num_rows for batch in batches)
            return replace(self, storage=Storage(stream=self.format != "arrow")), schema, rows
        with self._parquet() as parquet:
            footer, schema = parquet.metadata, parquet.schema_arrow
        first = footer.row_group(0).column(0) if footer.num_row_groups and len(schema) else None
        codec = first.compression.lower() if first else None
        old = [each.path for each in footer.schema if each.physical_type == "INT96"]
        file = replace(self, storage=Storage(codec if codec in CODECS else "zstd"))
        if old:
            file = file.in_unit("us" if self._outlasts_nanoseconds(old, schema) else "ns")
            with file._parquet() as parquet:
                schema = parquet.schema_arrow
        metadata = {**(footer.metadata or {}), **(schema.metadata or {})}
        metadata.pop(ARROW_SCHEMA, None)
        return file, schema.with_metadata(metadata) if metadata else schema, footer.num_rows

    def in_unit(self, unit: str) -> "ColumnarFile":
        return replace(self, storage=replace(self.storage, int96=unit))

    def read(self, start: int, rows: int, names: Sequence[str]) -> Any:
        if self.format != "parquet":
            with self._batches() as (schema, batches):
                return _among(batches, schema, start, rows).select(names)
        with self._parquet() as parquet:
            sizes = [parquet.metadata.row_group(g).num_rows for g in range(parquet.num_row_groups)]
            starts = list(accumulate(sizes, initial=0))
            groups = [
                at
                for at in range(len(sizes))
                if starts[at] < start + rows and start < starts[at + 1]
            ]
            schema = pa.schema([parquet.schema_arrow.field(name) for name in names])
            # A name also picks the columns that begin with it and a point.
            batches = (
                batch.select(names)
                for group in groups
                for batch in parquet.iter_batches(ROWS_AT_ONCE, [group], list(names))
            )
            return _among(batches, schema, start - starts[groups[0] if groups else 0], rows)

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
        place = self.stored.place
        return pa.BufferReader(place) if isinstance(place, bytes) else pa.memory_map(str(place))

    @contextmanager
    def _parquet(self) -> Iterator[Any]:
        with self._open() as file:
            yield pq.ParquetFile(file, coerce_int96_timestamp_unit=self.storage.int96)

    @contextmanager
    def _batches(self) -> Iterator[tuple[Any, Iterator[Any]]]:
        with self._open() as file:
            if self.format == "arrow":
                reader = pa.ipc.open_file(file)
                yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))
            else:
                reader = pa.ipc.open_stream(file)
                yield reader.schema, iter(reader)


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
