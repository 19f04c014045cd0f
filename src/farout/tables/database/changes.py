"""The changes to a table in a database, row by row, and the log that holds them exactly."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from farout.errors import OutputError
from farout.tables.cells.edits import spelled
from farout.tables.database.catalog import Cell
from farout.tables.database.cells import as_cell
from farout.tables.database.fetched import FetchedPart
from farout.tables.database.reading import DatabaseSource
from farout.tables.files.writer import Patched, Record
from farout.tables.patch import Drop, Edit, Patch
from farout.tables.styles import styles_of
from farout.text import printable

Cells: TypeAlias = Mapping[str, Cell]
Patchers: TypeAlias = Sequence[Callable[[pl.DataFrame], Patch]]

ROWS_AT_ONCE = 10_000
"""Bounds the Python objects that are in memory."""


class Change(NamedTuple):
    """To one row. None stands for a row that is not there, whose other side is the whole record."""

    key: Cells
    old: Cells | None
    new: Cells | None

    def reversed(self) -> "Change":
        return Change(self.key, self.new, self.old)

    @property
    def row(self) -> str:
        """As a message names it."""
        pairs = (
            f"{name} = {'NULL' if cell is None else repr(cell)}" for name, cell in self.key.items()
        )
        return printable(f"the row with {' and '.join(pairs)}")


def log_lines(source: DatabaseSource, patchers: Patchers) -> Iterator[Record]:
    """One for each changed cell or dropped row, in the order of the rows."""
    starts = accumulate((part.rows for part in source.parts), initial=0)
    for part, fetched, patcher, start in zip(
        source.parts, source.fetched, patchers, starts, strict=False
    ):
        frame = part.read()
        patched = Patched(part, frame, patcher(frame), first=False, last=False)
        _refuse_reshaping(source, patched)
        for at in range(0, len(patched.touched), ROWS_AT_ONCE):
            yield from _lines(
                source, fetched, patched, patched.touched[at : at + ROWS_AT_ONCE], start
            )


def _refuse_reshaping(source: DatabaseSource, patched: Patched) -> None:
    if patched.patch.added is not None:
        raise OutputError(
            f"The marks of flag are new columns, which farout does not add to {source.name}. "
            "Write a file with -o, or list the rows with --findings."
        )
    for name, edit in patched.edits.items():
        loose = source.database.dialect == "sqlite" or name in styles_of(source)
        # DuckDB would round a value to the stated scale, and find the two equal afterwards.
        field = source.fetched[0].typings[name].field
        unscaled = field.kind == "decimal" and field.precision is None
        if edit.values.dtype != source.schema[name] and not (loose or unscaled):
            raise OutputError(
                f'Column "{name}" of {source.name} cannot hold a new value as it was given. '
                "Give one that its type holds."
            )


def _lines(
    source: DatabaseSource, part: FetchedPart, patched: Patched, rows: Any, start: int
) -> Iterator[Record]:
    def among(change: Edit | Drop) -> tuple[slice, dict[int, Any]]:
        span = slice(*np.searchsorted(change.rows, [rows[0], rows[-1] + 1]).tolist())
        chosen, reason = change.rows[span].tolist(), change.reason
        reasons = [reason] * len(chosen) if isinstance(reason, str) else reason[span].to_list()
        return span, dict(zip(chosen, reasons, strict=True))

    dropped, edits = among(patched.patch.drop)[1], {}
    for name, edit in patched.edits.items():
        span, reasons = among(edit)
        new = _as_cells(source, name, Edit(edit.rows[span], edit.values[span], ""))
        edits[name] = dict(zip(reasons, zip(new, reasons.values(), strict=True), strict=True))
    # A trigger may change any cell of the row, so then the log has them all.
    triggered = any(each.event == "UPDATE" for each in source.catalog.triggers)
    names = source.schema if dropped or triggered else dict.fromkeys([*source.key, *edits])
    for row, record in zip(rows.tolist(), part.cells(rows, list(names)), strict=True):
        where = {"row": start + row, "key": _packed({name: record[name] for name in source.key})}
        if row in dropped:
            what = {"column": None, "action": "drop", "old": _packed(record), "new": None}
            yield where | what | {"reason": dropped[row]}
        for name in (name for name, edit in edits.items() if row in edit):
            cell, reason = edits[name][row]
            line = where | {"column": name, "action": "blank" if cell is None else "set"}
            line |= _packed({"old": record[name], "new": cell}) | {"reason": reason}
            yield line | ({"record": _packed(record)} if triggered else {})


def _as_cells(source: DatabaseSource, name: str, edit: Edit) -> list[Cell]:
    """A column that holds its numbers as text gets text, spelled like the rest."""
    typing, style = source.fetched[0].typings[name], styles_of(source).get(name)
    if style and not any(each.is_numeric() for each in typing.held):
        edit = spelled(edit, style)
    single = typing.field.kind == "single"
    values = (edit.values.cast(pl.Float32) if single else edit.values).to_list()
    if typing.field.kind == "decimal":
        values = [None if each is None else Decimal(str(each)) for each in values]
    return list(map(as_cell, values))


def changes_in(log: Path) -> Iterator[Change]:
    with log.open("rb") as file:
        lines = (json.loads(text) for text in file if text.startswith(b'{"row":'))
        for _, same in groupby(lines, lambda line: line["row"]):
            first, *_ = cells = list(same)
            if first["action"] == "drop":
                yield Change(_unpacked(first["key"]), _unpacked(first["old"]), None)
            else:
                old, new = ({c["column"]: c[side] for c in cells} for side in ("old", "new"))
                yield Change(*map(_unpacked, (first["key"], old, new)))


def _packed(cells: Cells) -> Record:
    """JSON has no bytes, infinity or NaN."""

    def packed(cell: Cell) -> object:
        if isinstance(cell, bytes):
            return {"bytes": cell.hex()}
        return (
            {"float": repr(cell)} if isinstance(cell, float) and not math.isfinite(cell) else cell
        )

    return {name: packed(cell) for name, cell in cells.items()}


def _unpacked(record: Record) -> Cells:
    def unpacked(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return bytes.fromhex(value["bytes"]) if "bytes" in value else float(value["float"])

    return {name: unpacked(value) for name, value in record.items()}
