"""The lines of the change log that people read: one for each changed cell or dropped record."""

import io
import json
from collections.abc import Iterator

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.files.plain import as_json, as_json_records
from farout.tables.files.writer import Patched
from farout.tables.patch import Drop, Edit
from farout.tables.source import as_floats, unnamed

CHANGES_AT_ONCE = 200_000
"""Bounds the text that is in memory when every cell changes."""


def change_lines(patched: Patched, first_row: int, file: str | None) -> Iterator[bytes]:
    """The part's changes in the order of its rows. `file` is named if there are several."""
    frame, edits, drop = patched.frame, patched.edits, patched.patch.drop
    touched = np.zeros(frame.height, np.bool_)
    touched[drop.rows] = True
    for edit in edits.values():
        touched[edit.rows] = True
    if not len(rows := np.flatnonzero(touched)):
        return
    lines = patched.part.lines(rows)
    step = max(CHANGES_AT_ONCE // max(len(edits), 1), 1)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        details = []
        for name, edit in edits.items():
            at = _among(edit.rows, block)
            old = unnamed(frame.get_column(name)).gather(edit.rows[at])
            details.append(_reasoned(_edited(name, old, edit.values[at]), edit, at))
        at = _among(drop.rows, block)
        if len(drop.rows[at]):
            details.append(_reasoned(_dropped(frame[drop.rows[at]]), drop, at))
        changes = pl.concat(details).sort("row", maintain_order=True)
        changed = changes.get_column("row").to_numpy()
        where = None if lines is None else lines[np.searchsorted(rows, changed)]
        yield _text(changed + first_row, where, file, changes.get_column("details"))


def _among(rows: Ints, block: Ints) -> slice:
    start, stop = np.searchsorted(rows, [block[0], block[-1] + 1]).tolist()
    return slice(start, stop)


def _edited(column: str, old: pl.Series, new: pl.Series) -> pl.Expr:
    return pl.concat_str(
        pl.lit(f',"column":{json.dumps(column, ensure_ascii=False)},"action":'),
        pl.when(new.is_null()).then(pl.lit('"blank"')).otherwise(pl.lit('"set"')),
        pl.lit(',"old":'),
        as_json(_in_seconds(old)),
        pl.lit(',"new":'),
        as_json(_in_seconds(new)),
    )


def _in_seconds(values: pl.Series) -> pl.Series:
    return as_floats(values) if values.dtype == pl.Duration else values


def _dropped(records: pl.DataFrame) -> pl.Expr:
    return pl.concat_str(
        pl.lit(',"column":null,"action":"drop","old":'),
        as_json_records(records),
        pl.lit(',"new":null'),
    )


def _reasoned(what: pl.Expr, change: Edit | Drop, at: slice) -> pl.DataFrame:
    reason = change.reason
    why = json.dumps(reason, ensure_ascii=False) if isinstance(reason, str) else as_json(reason[at])
    details = pl.concat_str(what, pl.lit(',"reason":'), pl.lit(why))
    return pl.DataFrame({"row": change.rows[at].astype(np.int64)}).with_columns(details=details)


def _text(rows: Ints, lines: Ints | None, file: str | None, details: pl.Series) -> bytes:
    whole = pl.concat_str(
        pl.lit('{"row":'),
        pl.Series(rows),
        pl.lit(',"line":' if file is None else f',"file":{json.dumps(file)},"line":'),
        pl.lit("null" if lines is None else pl.Series(lines)),
        details,
        pl.lit("}"),
    )
    pl.select(whole).write_csv(text := io.BytesIO(), include_header=False, quote_style="never")
    return text.getvalue()
