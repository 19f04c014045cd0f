"""Rows of different runs as one table, though each run's file may have typed them differently."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from farout.arrays import Bools, Ints
from farout.engine.table import Table
from farout.tables.batch import as_cell_text
from farout.tables.cells.dates import formats_of, parse_dates
from farout.tables.excerpts import ExcerptPart, split
from farout.tables.frames.of_polars import open_polars
from farout.tables.source import unnamed
from farout.tables.written import beside
from farout.watching.state import State


@dataclass(frozen=True, eq=False)
class Marked:
    """Some of the user's rows, and beside them what the watch knows of each."""

    rows: pl.DataFrame
    marks: pl.DataFrame

    @classmethod
    def stored(cls, state: State, name: str) -> "Marked":
        return cls(state.frame(f"{name} rows"), state.frame(f"{name} marks"))

    def store(self, state: State, name: str) -> None:
        state.store(f"{name} rows", self.rows)
        state.store(f"{name} marks", self.marks)

    def __len__(self) -> int:
        return self.marks.height

    def where(self, kept: pl.Expr | Bools) -> "Marked":
        mask = self.marks.with_columns(_kept=kept).get_column("_kept")
        return Marked(self.rows.filter(mask), self.marks.filter(mask))

    def take(self, positions: Ints | pl.Series) -> "Marked":
        return Marked(self.rows[positions], self.marks[positions])

    def marking(self, **marks: Any) -> "Marked":
        return Marked(self.rows, self.marks.with_columns(**marks))

    def then(self, later: "Marked") -> "Marked":
        marks = later.marks.select(self.marks.columns)
        return Marked(
            stacked(self.rows, later.rows), pl.concat([self.marks, marks], how="vertical_relaxed")
        )


def table_of(rows: pl.DataFrame, lines: pl.Series | None = None, **facts: Any) -> Table:
    """These rows just as they are, even if there are none. `facts` are fields of a `Source`."""
    own, texts = split(rows)
    places = None if lines is None or lines.has_nulls() else lines.to_numpy()
    source = replace(
        open_polars(own), parts=[ExcerptPart(own, texts=texts, places=places)], **facts
    )
    return Table(replace(source, restore=lambda patchers: source.present(source.restore(patchers))))


def stacked(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """A column that was all blank takes the later type."""
    columns = [
        each.cast(later.schema[each.name], strict=False)
        if each.null_count() == len(each) and each.name in later.schema
        else each
        for each in earlier
    ]
    return pl.concat([pl.DataFrame(columns), later], how="diagonal_relaxed")


def conformed(
    rows: pl.DataFrame,
    names: Sequence[str],
    types: Mapping[str, pl.DataType],
    measures: Collection[str],
) -> pl.DataFrame:
    """These columns, in the `types` that earlier rows had. One that is absent is blank."""
    columns = {}
    for name in names:
        cells = rows.get_column(name, default=None)
        cells = pl.Series(dtype=pl.String).clear(rows.height) if cells is None else unnamed(cells)
        if cells.dtype in (pl.Categorical, pl.Enum, pl.Null):
            cells = cells.cast(pl.String)
        columns[name] = _as_type(cells, types.get(name, cells.dtype), name in measures)
        if (text := rows.get_column(beside(name), default=None)) is not None:
            columns[beside(name)] = text
    return pl.DataFrame(columns)


def _as_type(cells: pl.Series, dtype: pl.DataType, is_measure: bool) -> pl.Series:
    if cells.dtype == dtype or (cells.dtype.is_numeric() and dtype.is_numeric()):
        return cells
    if not cells.count():
        return pl.Series(dtype=dtype).clear(len(cells))
    if cells.dtype == pl.String and dtype in (pl.Date, pl.Datetime):
        cells = parse_dates(cells, formats_of(cells.drop_nulls().unique()))
    if is_measure or dtype.is_temporal() or dtype == pl.Boolean:
        with suppress(pl.exceptions.PolarsError):
            return cells.cast(pl.Float64 if dtype.is_numeric() else dtype, strict=False)
    return as_cell_text(cells)
