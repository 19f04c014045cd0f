"""The lines of the change log that people read: one for each changed cell or dropped record."""

import io
import json
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.files.plain import as_json, as_json_records
from farout.tables.files.writer import Patched
from farout.tables.patch import Drop, Edit
from farout.tables.source import as_floats, cells_at

CHANGES_AT_ONCE = 200_000
"""Bounds the text that is in memory when every cell changes."""


def change_lines(patched: Patched, first_row: int, file: str | None) -> Iterator[bytes]:
    """The part's changes in the order of its rows. `file` is named if there are several."""
    frame, edits, drop = patched.frame, patched.edits, patched.patch.drop
    if not len(rows := patched.touched):
        return
    lines = patched.part.lines(rows)
    # Columns of one type go together, since each call to Polars has a fixed cost.
    alike: dict[tuple[pl.DataType, pl.DataType], list[tuple[int, str]]] = {}
    for at, (name, edit) in enumerate(edits.items()):
        alike.setdefault((frame.get_column(name).dtype, edit.values.dtype), []).append((at, name))
    count = len(drop.rows) + sum(len(edit.rows) for edit in edits.values())
    for block in np.array_split(rows, min(count // CHANGES_AT_ONCE + 1, len(rows))):
        details = [_edited(patched, columns, block) for columns in alike.values()]
        if len(gone := drop.rows[span := _among(drop.rows, block)]):
            what, why = _dropped(frame[gone]), _reasons(drop, span)
            details.append(_reasoned(gone, np.zeros(len(gone), np.int64), what, why))
        changes = pl.concat(details).sort("row", "order")
        changed = changes.get_column("row").to_numpy()
        where = None if lines is None else lines[np.searchsorted(rows, changed)]
        yield _text(changed + first_row, where, file, changes.get_column("details"))


def _among(rows: Ints, block: Ints) -> slice:
    start, stop = np.searchsorted(rows, [block[0], block[-1] + 1]).tolist()
    return slice(start, stop)


def _edited(patched: Patched, columns: Sequence[tuple[int, str]], block: Ints) -> pl.DataFrame:
    """The edits to these rows of some columns, each given with its place in the order."""
    pieces = []
    for _, name in columns:
        edit = patched.edits[name]
        rows = edit.rows[span := _among(edit.rows, block)]
        cells = cells_at(patched.frame.get_column(name), rows)
        pieces.append((rows, cells, edit.values[span], _reasons(edit, span)))
    row_sets, *series = zip(*pieces, strict=True)
    old, new, reasons = (pl.concat(each, rechunk=True) for each in series)
    which = np.repeat(np.arange(len(columns)), list(map(len, row_sets)))
    names = pl.Series([json.dumps(name, ensure_ascii=False) for _, name in columns])[which]
    order = np.array([at for at, _ in columns])[which]
    return _reasoned(np.concatenate(row_sets), order, _set(names, old, new), reasons)


def _set(columns: pl.Series, old: pl.Series, new: pl.Series) -> pl.Expr:
    return pl.concat_str(
        pl.lit(',"column":'),
        columns,
        pl.lit(',"action":'),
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


def _reasons(change: Edit | Drop, span: slice) -> pl.Series:
    if isinstance(reason := change.reason, str):
        return pl.Series([reason]).new_from_index(0, len(change.rows[span]))
    return reason[span]


def _reasoned(rows: Ints, order: Ints, what: pl.Expr, reasons: pl.Series) -> pl.DataFrame:
    details = pl.concat_str(what, pl.lit(',"reason":'), as_json(reasons))
    changes = pl.DataFrame({"row": rows.astype(np.int64), "order": order})
    return changes.with_columns(details=details)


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
