"""Rows as methods see them: every column as float64, with NaN for a missing cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints, frozen
from farout.errors import InputError
from farout.tables.layout import Column, Layout

UNSEEN = -1.0
"""The code of a category value that is not among the column's levels."""
MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True, eq=False)
class Batch:
    """Measures and running numbers are themselves, flags and categories with levels are codes,
    other flags are their two numbers, and dates are days since 1970."""

    layout: Layout
    cells: Floats | Sequence[Floats]
    """A matrix of rows by columns, or one array for each column, whichever needed no copy."""
    place: int | Ints | None = None
    """Where these rows stand in the table that was fitted: the first one's position, or each
    one's. None for new rows. A row is not its own neighbour, which is what this tells."""
    groups: Ints | None = None
    """With `by`, the number of each row's group; -1 for a group that the fit never saw."""

    def __len__(self) -> int:
        return len(self.cells) if isinstance(self.cells, np.ndarray) else len(self.cells[0])

    @property
    def positions(self) -> Ints | None:
        if isinstance(self.place, int):
            return np.arange(self.place, self.place + len(self))
        return self.place

    def column(self, position: int) -> Floats:
        """One column, read-only and contiguous, infinite values included."""
        if isinstance(self.cells, np.ndarray):
            return frozen(self.cells[:, position])
        return frozen(self.cells[position])

    @cached_property
    def _stacked(self) -> Floats:
        if isinstance(self.cells, np.ndarray):
            return frozen(self.cells, np.float64)
        return frozen(np.stack(self.cells, axis=1))

    @cached_property
    def infinite(self) -> tuple[Ints, Ints]:
        """The rows and columns of the infinite cells."""
        rows, columns = np.divmod(np.flatnonzero(np.isinf(self._stacked)), len(self.layout))
        return rows, columns

    @cached_property
    def matrix(self) -> Floats:
        """Rows by columns, read-only and contiguous. An infinite cell counts as missing."""
        if not len(self.infinite[0]):
            return self._stacked
        finite = self._stacked.copy()
        finite[self.infinite] = np.nan
        return frozen(finite)

    def take(self, rows: Ints | Bools | slice) -> "Batch":
        cells = self.cells
        if isinstance(self.place, int) and isinstance(rows, slice):
            place: int | Ints | None = self.place + rows.indices(len(self))[0]
        else:
            place = None if (positions := self.positions) is None else positions[rows]
        return Batch(
            self.layout,
            cells[rows] if isinstance(cells, np.ndarray) else [column[rows] for column in cells],
            place,
            None if self.groups is None else self.groups[rows],
        )

    def select(self, columns: Sequence[int]) -> "Batch":
        cells = self.cells
        return replace(
            self,
            layout=self.layout.take(columns),
            cells=cells[:, columns] if isinstance(cells, np.ndarray) else [cells[c] for c in columns],
        )

    def as_new(self) -> "Batch":
        """The same rows, to be judged as if the fit had never seen them."""
        return replace(self, place=None)


def joined(batches: Sequence[Batch]) -> Batch:
    """The rows of several batches of one table, in order."""
    first = batches[0]
    if len(batches) == 1:
        return first
    positions = [at for batch in batches if (at := batch.positions) is not None]
    groups = [batch.groups for batch in batches if batch.groups is not None]
    return Batch(
        first.layout,
        [np.concatenate([each.column(c) for each in batches]) for c in range(len(first.layout))],
        np.concatenate(positions) if positions else None,
        np.concatenate(groups) if groups else None,
    )


def as_labels(series: pl.Series) -> pl.Series:
    """Values as the text that names a level or a group, so that 3, 3.0 and "3" are one."""
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return series.cast(pl.String)


def encoded(series: pl.Series, column: Column) -> Floats:
    """A column's values as numbers."""
    if column.levels:
        labels = as_labels(series)
        codes = labels.cast(pl.Enum(column.levels), strict=False).to_physical().cast(pl.Float64)
        series = codes.fill_null(UNSEEN).set(labels.is_null(), None)
    elif series.dtype in (pl.Date, pl.Datetime):
        series = series.dt.epoch("us") / MICROSECONDS_A_DAY
    elif not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        if series.null_count() < len(series):
            raise InputError(f'Column "{column.name}" should hold numbers, not {series.dtype}.')
        return np.full(len(series), np.nan)
    return series.cast(pl.Float64).to_numpy()


def encode(frame: pl.DataFrame, layout: Layout) -> Batch:
    return Batch(layout, [encoded(frame.get_column(column.name), column) for column in layout])
