"""Findings and scores replace an earlier file of their own kind, and no other."""

import csv
import io
import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl

from farout.errors import OutputError
from farout.tables.changelog.publishing import TO_REPLACE
from farout.tables.files.formats import SEPARATORS, format_of, open_bytes, zipped
from farout.tables.files.stores import fetched
from farout.urls import in_store

LONGEST_HEADER = 1 << 22


def refuse_other_table(
    path: Path, header: Sequence[str], what: str, others: Collection[str] | None = None
) -> None:
    """Raise if `path` holds anything but a table whose columns begin with `header`.

    Given `others`, any further column must be one of them: someone else has added the rest.
    """
    format = format_of(path)
    with fetched(path) as file:
        if not file.is_file() or not file.stat().st_size:
            return
        try:
            names = _column_names(file, format)
        except Exception:
            names = []
    shown = in_store(path) or path
    if names is None:
        return
    if names[: len(header)] != list(header):
        raise OutputError(f'"{shown}" already exists, and does not hold {what}. {TO_REPLACE}')
    for name in () if others is None else names[len(header) :]:
        # A name may have been defused for a spreadsheet, or numbered to tell it from a field.
        if others is not None and {name, re.sub(r"^'|_\d+$", "", name)}.isdisjoint(others):
            raise OutputError(f'"{shown}" has gained the column "{name}". {TO_REPLACE}')


def _column_names(path: Path, format: str) -> list[str] | None:
    """None for text that is empty once it is unpacked."""
    if format == "parquet":
        return pl.scan_parquet(path, glob=False).collect_schema().names()
    if format in ("arrow", "arrow-stream"):
        from pyarrow import ipc

        with (ipc.open_file if format == "arrow" else ipc.open_stream)(str(path)) as reader:
            return list(reader.schema.names)
    if format == "xlsx":
        import fastexcel

        book = fastexcel.read_excel(path)
        columns = book.load_sheet(0, n_rows=0).available_columns()
        return [column.name for column in columns] if len(book.sheet_names) == 1 else []
    with open_bytes(path, "rb", zipped(path)) as file:
        start = file.read(LONGEST_HEADER).decode("utf-8-sig", "replace")
    if not start:
        return None
    if format == "jsonl":
        return list(json.loads(start.partition("\n")[0]))
    return next(csv.reader(io.StringIO(start, newline=""), delimiter=SEPARATORS[format]))
