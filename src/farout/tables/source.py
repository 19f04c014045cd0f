"""A table as the rest of farout sees it: a schema, and parts that are read one at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.singles import as_printed


def unnamed(column: pl.Series) -> pl.Series:
    """Many of a series' methods fail if its name reads as a pattern, as "*" and "^a$" do."""
    return column.alias("")


def is_simple(dtype: pl.DataType) -> bool:
    """Whether values of this type can name a row or a group: not lists, bytes or objects."""
    return not dtype.is_nested() and dtype not in (pl.Binary, pl.Object)


def is_quantity(dtype: pl.DataType) -> bool:
    """Whether values of this type can be judged: numbers, and durations as their seconds."""
    return dtype.is_numeric() or dtype == pl.Duration


def as_floats(column: pl.Series) -> pl.Series:
    """A column of quantities, as they are judged."""
    values = unnamed(column)
    if values.dtype == pl.Duration:
        return values.dt.total_seconds(fractional=True)
    if values.dtype == pl.Float32:
        printed = pl.Series(as_printed(values.to_numpy()))
        return printed.set(values.is_null(), None) if values.has_nulls() else printed
    return values.cast(pl.Float64)


def present(column: pl.Series) -> pl.Series:
    """The column, unnamed, with null as its only way to be missing."""
    return unnamed(column).fill_nan(None) if may_hold_nan(column) else unnamed(column)


def may_hold_nan(column: pl.Series) -> bool:
    """Told from the sum, which costs far less than a search, in short columns and in long."""
    return column.dtype.is_float() and isnan(column.sum())


def cells_at(column: pl.Series, rows: Ints) -> pl.Series:
    """Unnamed. Indexing spares the query that `gather` plans, and these indices any checks."""
    return unnamed(column)[pl.Series(rows.astype(np.uint32))]


class Part(Protocol):
    """A run of data rows that fits in memory. A part pickles, so that a worker can read it."""

    @property
    def rows(self) -> int: ...

    @property
    def path(self) -> Path | None:
        """The file that holds the part, if any."""

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """The rows, typed as in the source's schema; missing cells are null or NaN."""

    def lines(self, rows: Ints) -> Ints | None:
        """The file's 1-based line, or the sheet's row, of each of these rows of the part."""


@runtime_checkable
class StoredPart(Protocol):
    """A part whose own cells may hold more than the frame that is judged."""

    def arrow(self, frame: pl.DataFrame) -> Any:
        """Those cells as an Arrow table, given that frame."""


def first_rows(part: Part, rows: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
    """Without reading the others, if the part has a `head` that spares that."""
    shorter: Part = part.head(rows) if hasattr(part, "head") else part
    return shorter.read(columns).head(rows)


def some_rows(part: Part, rows: Ints, columns: Sequence[str] | None = None) -> pl.DataFrame:
    """Without working on the others, if the part has a `take` that spares that."""
    return part.take(rows, columns) if hasattr(part, "take") else part.read(columns).gather(rows)


@dataclass(frozen=True, eq=False)
class DerivedPart:
    """The rows of another part, read in another way."""

    part: Part

    @property
    def rows(self) -> int:
        return self.part.rows

    @property
    def path(self) -> Path | None:
        return self.part.path

    def lines(self, rows: Ints) -> Ints | None:
        return self.part.lines(rows)


@dataclass(frozen=True)
class FramePart:
    """A part that is already in memory and has no lines."""

    frame: pl.DataFrame
    path: Path | None = None

    @property
    def rows(self) -> int:
        return self.frame.height

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if columns is None or list(columns) == self.frame.columns:
            return self.frame
        # Not `select`, which would read a name such as "^a.*$" as a pattern.
        return self.frame[list(dict.fromkeys(columns))] if columns else pl.DataFrame()

    def lines(self, rows: Ints) -> Ints | None:
        return None


@dataclass(frozen=True, kw_only=True)
class Source:
    """A table. Each file format subclasses it to add what writing the table back needs."""

    name: str
    """What messages call the table, such as "sales.csv"."""
    schema: Mapping[str, pl.DataType]
    """Unique column names, in order, with the types that every part reads as."""
    parts: Sequence[Part]
    held: bool = True
    """Whether the table is in memory whole. If not, each pass reads the parts again."""
    notes: Sequence[str] = ()
    """What the reader skipped, assumed or could not read, a sentence each."""
    later_notes: Callable[[], Sequence[str]] = tuple
    """The same, of the columns that are parsed only once they are needed."""
    places: Mapping[str, int] = field(default_factory=dict)
    """Decimal places of the columns that are written with a fixed number, as money is."""
    index: Sequence[str] = ()
    """The columns that are levels of a pandas index, outermost first. A level without a name is
    called "index", or "__index_level_0__" in a file. Mere row numbers, from 0, are no column."""
    partitioned: Sequence[str] = ()
    """The columns that come from the names of folders, such as year=2024."""
    key: Sequence[str] = ()
    """The columns that a database, or its user, declares to name a row."""
    linked: Sequence[str] = ()
    """The columns of a database's primary and foreign keys. With `key`, they are never measures."""
    home: Path | None = None
    """What decisions and rules are named after, if not the table's own file or folder."""

    @property
    def fixed(self) -> list[str]:
        """The columns that place a row. They may group and predict, and are never treated."""
        return [*self.index, *self.partitioned]

    @property
    def columns(self) -> list[str]:
        """All the other columns."""
        fixed = self.fixed
        return [name for name in self.schema if name not in fixed]

    @property
    def durations(self) -> list[str]:
        return [name for name, dtype in self.schema.items() if dtype == pl.Duration]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)
