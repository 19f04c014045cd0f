"""Tables that farout lays out itself: findings, scores, and conversions to another format."""

import io
from collections.abc import Callable, Mapping
from itertools import chain
from pathlib import Path

import polars as pl

from farout.tables.files.atomic import atomically
from farout.tables.files.formats import format_of, open_bytes, zipped
from farout.tables.files.plain import defused, for_cells, for_json
from farout.tables.xlsx.new import write_workbook

SEPARATORS = {"csv": ",", "tsv": "\t"}
ROWS_AT_ONCE = 100_000
"""Bounds the text that is in memory."""


def write_table(frame: pl.DataFrame | pl.LazyFrame, path: str | Path) -> None:
    """Write a table, whole or not at all, in the format that the name asks for.

    A lazy frame is streamed. In a CSV, text that a spreadsheet would run gets an apostrophe.
    """
    format = format_of(Path(path))
    with atomically(path) as draft:
        sink(frame.lazy(), draft, format, gzipped=zipped(draft), defuse=True)


def sink(
    table: pl.LazyFrame,
    path: Path,
    format: str,
    *,
    gzipped: bool = False,
    defuse: bool = False,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Stream a table to a file. `metadata` is for Parquet's footer."""
    if format == "xlsx":
        write_workbook(table, path)
    elif format == "arrow":
        # The oldest level has no string views, which many Arrow readers do not know.
        table.sink_ipc(path, compat_level=pl.CompatLevel.oldest())
    elif format == "parquet":
        _sink_parquet(table, path, dict(metadata or {}))
    else:
        header = pl.DataFrame(schema=table.collect_schema())
        batches = chain([header], table.collect_batches(chunk_size=ROWS_AT_ONCE))
        with open_bytes(path, "wb", gzipped) as file:
            for batch in batches:
                file.write(as_text(batch, format, header=batch is header, defuse=defuse))


def as_text(frame: pl.DataFrame, format: str, *, header: bool, defuse: bool = False) -> bytes:
    """Rows as CSV, TSV or JSON Lines, in UTF-8."""
    text = io.BytesIO()
    if format == "jsonl":
        for_json(frame).write_ndjson(text)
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


def _sink_parquet(table: pl.LazyFrame, path: Path, metadata: dict[str, str]) -> None:
    try:
        table.sink_parquet(path, metadata=metadata or None)
    except pl.exceptions.ComputeError as error:
        # Polars reports a full disk as a fault in the Parquet format.
        if reason := str(error).partition("underlying IO error: ")[2]:
            raise OSError(reason) from error
        raise
