"""How the fitted table's columns were written, for reading new rows in the same way."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import polars as pl

from farout.engine.table import Table
from farout.tables.cells.durations import DurationStyle
from farout.tables.cells.foot import SUBTOTAL
from farout.tables.cells.kinds import Kind
from farout.tables.cells.offsets import zone_of
from farout.tables.cells.scaled import ScaledStyle
from farout.tables.cells.spelling import MARK, MISSING_TEXT
from farout.tables.layout import Column, Layout
from farout.tables.notation import UNKNOWN, Notation
from farout.tables.partitions import unwrapped
from farout.tables.source import is_quantity, unnamed
from farout.tables.text.source import EditedText
from farout.tables.written import kinds_of


def notations_of(table: Table, roles: Layout, needed: Collection[str]) -> dict[str, Notation]:
    """`needed` are the columns that the model reads."""
    kinds, sample = kinds_of(table.source.parts[0]), {c.name: c for c in table.role_sample}
    notations = {}
    for column in roles:
        dtype, kind = table.source.schema[column.name], kinds.get(column.name)
        if dtype in (pl.String, pl.Categorical, pl.Enum):
            known = _of_text(column, unnamed(sample[column.name]).cast(pl.String), kind)
            known = replace(known, totals=_totals(table, sample[column.name]))
        else:
            known = _of_values(dtype, kind)
        if known.family == "numbers" and (column.levels or column.name not in needed):
            known = replace(known, open=not (kind and kind.strays))
        if known != UNKNOWN:
            notations[column.name] = known
    return notations


def code_page_of(table: Table) -> str | None:
    files = table.source.files if isinstance(table.source, EditedText) else ()
    return next((each.encoding for each in files if not each.encoding.startswith("utf")), None)


def _totals(table: Table, cells: pl.Series) -> Literal["", "read", "skipped"]:
    if unnamed(cells).cast(pl.String).str.contains(SUBTOTAL.pattern).sum() < 2:
        return ""
    rows = getattr(unwrapped(part := table.source.parts[0]), "subtotals", [])
    labels = unnamed(part.read([cells.name]).to_series()).gather(rows) if len(rows) else None
    skipped = labels is not None and labels.str.contains(SUBTOTAL.pattern).fill_null(False).all()
    return "skipped" if skipped else "read"


def _of_text(column: Column, cells: pl.Series, kind: Kind | None) -> Notation:
    if column.role == "date" or not cells.count():
        return UNKNOWN
    seen = set(cells.filter(cells.is_in(MISSING_TEXT)))
    lengths = cells.drop_nulls().str.len_bytes().unique()
    codes = len(lengths) == 1 and cells.str.contains("^[0-9]+$").all()
    return Notation(
        "text",
        missing=kind.missing if kind else tuple(each for each in MISSING_TEXT if each not in seen),
        width=lengths[0] if codes else 0,
        from_text=kind is not None,
    )


def _of_values(dtype: pl.DataType, kind: Kind | None) -> Notation:
    if dtype == pl.Boolean:
        return Notation("true or false")
    slips = any(re.search("[0-9]", c) and not MARK.match(c) for c in (kind.strays if kind else ()))
    if dtype in (pl.Date, pl.Datetime):
        usual = ("%Y-%m-%d",) if dtype == pl.Date else ("%Y-%m-%d %H:%M:%S%.f",)
        formats = (kind and kind.formats) or usual
        return Notation("dates", formats=formats, zone=zone_of(dtype), slips=slips)
    if not is_quantity(dtype):
        return UNKNOWN
    if kind is None:
        return Notation("numbers" if dtype.is_numeric() else "durations")
    if isinstance(style := kind.style, DurationStyle):
        return Notation("durations", pair=style.pair)
    return Notation(
        "numbers",
        decimal=style.decimal if kind.shows_decimal or slips else "",
        unit=style.unit,
        scaled=isinstance(style, ScaledStyle),
        minus=style.minus,
        slips=slips,
    )
