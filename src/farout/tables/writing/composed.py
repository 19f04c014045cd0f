"""Tables that farout lays out itself: findings, scores, and rows in another format."""

import io
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import polars as pl

from farout.tables.cells.durations import DurationStyle
from farout.tables.files.atomic import delivered, disk_errors
from farout.tables.files.formats import SEPARATORS, format_of, open_bytes, zipped
from farout.tables.files.plain import as_json_records, defused, flat, for_cells
from farout.tables.source import unnamed
from farout.tables.xlsx.new import write_workbook

ROWS_AT_ONCE = 100_000
"""Bounds the text that is in memory."""


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: str | Path) -> None:
    """Write a table, whole or not at all, in the format that the name asks for.

    A lazy frame is streamed. In a CSV, text that a spreadsheet would run gets an apostrophe.
    """
    format, table = format_of(Path(path)), frame.lazy()
    # The oldest level has no string views, which many Arrow readers do not know.
    oldest = pl.CompatLevel.oldest()
    with delivered(path) as draft, disk_errors():
        if format == "xlsx":
            write_workbook(table, draft)
        elif format == "arrow":
            table.sink_ipc(draft, compat_level=oldest)
        elif format == "arrow-stream":
            table.collect().write_ipc_stream(draft, compat_level=oldest)
        elif format == "parquet":
            table.sink_parquet(draft)
        else:
            header = pl.DataFrame(schema=table.collect_schema())
            with open_bytes(draft, "wb", zipped(draft)) as file:
                for batch in chain([header], table.collect_batches(chunk_size=ROWS_AT_ONCE)):
                    file.write(as_text(batch, format, header=batch is header, defuse=True))


def as_text(frame: pl.DataFrame, format: str, *, header: bool, defuse: bool = False) -> bytes:
    """Rows as CSV, TSV or JSON Lines, in UTF-8."""
    text, frame = io.BytesIO(), pl.DataFrame({c.name: _on_the_clock(c) for c in frame})
    if format == "jsonl":
        lines = as_json_records(frame).to_frame()
        lines.write_csv(text, include_header=False, quote_style="never")
        return text.getvalue()
    guard: Callable[[pl.Series], pl.Series] = defused if defuse else lambda column: column
    names = pl.DataFrame([guard(pl.Series(frame.columns)).to_list()], orient="row")
    cells = pl.DataFrame(
        {c.name: guard(c) if c.dtype == pl.String else c for c in for_cells(frame)}
    )
    # An empty line is no row to most readers, so a lone missing cell is written as "".
    missing = '""' if frame.width == 1 else ""
    for rows in [names, cells] if header else [cells]:
        rows.write_csv(text, separator=SEPARATORS[format], include_header=False, null_value=missing)
    return text.getvalue()


def _on_the_clock(column: pl.Series) -> pl.Series:
    """Durations as h:mm:ss, or in ISO's spelling where that would not read back the same."""
    if column.dtype != pl.Duration:
        return column
    style, values = DurationStyle(), unnamed(column)
    clock = style.spell(values)
    exact = style.parse(clock).cast(values.dtype, strict=False) == values
    return clock.zip_with(exact.fill_null(False), flat(values))
