"""Every finding, for programs: as JSON or as a table file, in bounded memory."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import polars as pl
import polars.selectors as cs

from farout.findings.events import public_events
from farout.findings.table import FIELDS, OPTIONAL_FIELDS, public
from farout.tables.files.scratch import Scratch
from farout.view import View

JSON_FORMAT = 1
FINDINGS_HEADER = FIELDS[: FIELDS.index("reason") + 1]
"""How the findings file of every release begins."""


def json_pieces(result: View) -> Iterator[str]:
    """One JSON object, a piece at a time."""
    head = {
        "format": JSON_FORMAT,
        "rows": result.rows,
        "method": result.method.name,
        "options": asdict(result.method) | dict(result.picked),
        "shifts": result.shift_table.to_dicts(),
        "notes": result.notes,
        "questions": [asdict(question) for question in result.questions],
        "columns": result.column_table.to_dicts(),
    }
    yield json.dumps(head, default=str)[:-1]
    yield f', "limits": [{_objects(result.limit_table)}], "events": ['
    yield from _array(map(public_events, result.found.events()))
    yield '], "findings": ['
    yield from _array(map(public, result.found.in_rank_order()))
    yield "]}\n"


def write_findings(result: View, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    from farout.tables.files.atomic import refuse_inputs
    from farout.tables.writing.composed import write_table
    from farout.tables.writing.replacing import refuse_other_table

    refuse_inputs(Path(path), result.table.source)
    if not overwrite:
        others = {*FIELDS, *OPTIONAL_FIELDS, "position", *result.table.source.schema}
        refuse_other_table(Path(path), FINDINGS_HEADER, "findings", others)
    if result.data.held:
        write_table(public(result.found.numbered()), Path(path))
        return
    scratch, files = Scratch(), []
    for findings in result.found.in_rank_order():
        files.append(scratch.new(".parquet"))
        public(findings).write_parquet(files[-1], compression="lz4")
    write_table(pl.scan_parquet(files, glob=False), Path(path))


def _array(frames: Iterator[pl.DataFrame]) -> Iterator[str]:
    """The objects of a JSON array, one on each line."""
    before = "\n"
    for frame in frames:
        if frame.height:
            yield before + _objects(frame)
            before = ",\n"
    yield "\n"


def _objects(frame: pl.DataFrame) -> str:
    """JSON has no infinity, so the largest finite number stands for it."""
    largest = 1.7976931348623157e308
    legal = cs.float().clip(-largest, largest), cs.binary().bin.encode("hex")
    text = frame.with_columns(legal).write_ndjson()
    # These are legal in JSON as they stand, but some terminals obey them.
    for control in () if text.isascii() and "\x7f" not in text else map(chr, range(0x7F, 0xA0)):
        text = text.replace(control, f"\\u{ord(control):04x}")
    return text.rstrip("\n").replace("\n", ",\n")
