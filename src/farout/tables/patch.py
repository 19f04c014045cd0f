"""The changes that a treatment makes to one part of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.errors import InputError, OutputError
from farout.tables.source import as_floats, cells_at, is_quantity, present, unnamed
from farout.threads import on_threads

# In a shorter column, the thread pool costs more time than it saves.
EDITED_ALONE = 100_000
FLAG_COLUMNS = ("outlier", "outlier_score", "outlier_reason")
CHANGES_SCHEMA = pl.Schema(
    {
        "row": pl.Int64,
        "column": pl.String,
        "action": pl.String,
        "old": pl.Float64,
        "new": pl.Float64,
        "label": pl.String,
        "reason": pl.String,
    }
)


class Reasons(Protocol):
    """A sentence for each change: a series, or something that spells them when asked."""

    def __getitem__(self, chosen: slice | Ints, /) -> pl.Series: ...


@dataclass(frozen=True, eq=False)
class SomeReasons:
    reasons: Reasons
    picks: Ints

    def __getitem__(self, chosen: slice | Ints) -> pl.Series:
        return self.reasons[self.picks[chosen]]


class Edit(NamedTuple):
    """New values for some cells of one column. A value may equal the old one."""

    rows: Ints
    """Positions in the part, ascending and distinct."""
    values: pl.Series
    """Null blanks the cell. Of the column's own type, unless the column has to change type:
    Float64 for fractions in a column of integers, String for the labels of bins."""
    reason: Reasons | str


class Drop(NamedTuple):
    """Records to remove."""

    rows: Ints
    """Positions in the part, ascending and distinct. None of them is also edited."""
    reason: Reasons | str


@dataclass(frozen=True)
class Patch:
    edits: Mapping[str, Edit] = field(default_factory=dict)
    drop: Drop = field(default_factory=lambda: Drop(np.empty(0, np.int64), ""))
    added: pl.DataFrame | None = None
    """Columns to append, with a value for every row of the part."""

    def edited(self, column: pl.Series) -> pl.Series:
        """A copy of the column with its edits made."""
        rows, values, _ = self.edits[column.name]
        if len(rows) == len(column):
            return values.alias(column.name)
        rounded = _rounded(column, values.dtype)
        if rounded.any() and len(others := np.setdiff1d(rounded.arg_true(), rows)):
            raise OutputError(
                f'A new value would turn column "{column.name}" into floats, which cannot hold '
                f"{column[int(others[0])]}. Give a value that its type holds."
            )
        if column.dtype == pl.Duration and values.dtype == pl.String:
            column = unnamed(column).dt.to_string("iso").alias(column.name)
        return unnamed(column).cast(values.dtype).alias(column.name).scatter(rows, values)

    def changing(self, frame: pl.DataFrame) -> dict[str, Edit]:
        """The edits that change a value. A cell that stays missing keeps what is written in it."""
        edits = {}
        for name, edit in self.edits.items():
            rows, values, reason = edit
            old, new = present(cells_at(frame.get_column(name), rows)), present(values)
            comparable = is_quantity(old.dtype) == is_quantity(new.dtype)
            differs = _differs(old, new) if comparable else old.is_not_null() | new.is_not_null()
            if old.dtype != new.dtype:
                differs |= _rounded(old, new.dtype)
            if len(at := np.flatnonzero(differs.to_numpy())):
                why = reason if isinstance(reason, str) else SomeReasons(reason, at)
                edits[name] = Edit(rows[at], cells_at(new, at), why)
        return edits

    def kept(self, rows: int) -> Bools:
        """Which of the part's rows stay."""
        mask = np.ones(rows, np.bool_)
        mask[self.drop.rows] = False
        return mask

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        mapper = on_threads if frame.height >= EDITED_ALONE else map
        treated = frame.with_columns(mapper(self.edited, list(map(frame.get_column, self.edits))))
        if self.added is not None:
            treated = treated.hstack(self.added)
        return treated.filter(self.kept(frame.height)) if len(self.drop.rows) else treated

    def changes(self, frame: pl.DataFrame) -> pl.DataFrame:
        """One row for each edited cell and each dropped record, in the order of the part."""
        pieces = [pl.DataFrame(schema=CHANGES_SCHEMA)]
        for name, (rows, values, reason) in self.changing(frame).items():
            labels = values.dtype == pl.String
            pieces.append(
                pl.DataFrame({"row": rows}).with_columns(
                    column=pl.lit(name),
                    action=pl.when(values.is_null()).then(pl.lit("blank")).otherwise(pl.lit("set")),
                    old=as_floats(unnamed(frame.get_column(name)).gather(rows)),
                    reason=_spelled(reason),
                    **{"label": values} if labels else {"new": as_floats(values)},
                )
            )
        dropped = pl.DataFrame({"row": self.drop.rows})
        pieces.append(
            dropped.with_columns(action=pl.lit("drop"), reason=_spelled(self.drop.reason))
        )
        return pl.concat(pieces, how="diagonal").sort("row", maintain_order=True)


def _differs(old: pl.Series, new: pl.Series) -> pl.Series:
    """The operator spares a query, where it gives the same."""
    plain = old.dtype == new.dtype and not (old.has_nulls() or new.has_nulls())
    return old != new if plain else old.ne_missing(new)


def _rounded(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Which whole numbers or decimals would lose digits if the column took this type."""
    values = unnamed(column)
    if not (dtype.is_float() and (values.dtype.is_integer() or values.dtype.is_decimal())):
        return pl.Series([False])
    floats = values.cast(dtype)
    shown = floats.cast(pl.String) if values.dtype.is_decimal() else floats
    return shown.cast(values.dtype, strict=False).ne_missing(values)


def require_values(column: pl.Series, rows: Ints, values: Floats) -> None:
    """Raises unless the cells still hold the values that were judged. NaN names no value."""
    plain = column.dtype in (pl.Float64, pl.Float32) and not column.has_nulls()
    cells = column.to_numpy()[rows] if plain else as_floats(cells_at(column, rows)).to_numpy()
    if column.dtype == pl.Float32:
        cells, values = cells.astype(np.float32), values.astype(np.float32)
    if ((cells != values) & ~np.isnan(values)).any():
        raise InputError(
            f'Column "{column.name}" no longer holds the values that were judged, so the table has '
            "changed since it was read. Run this again."
        )


def _spelled(reason: Reasons | str) -> pl.Expr:
    return pl.lit(reason if isinstance(reason, str) else reason[:])
