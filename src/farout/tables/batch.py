"""Rows as methods see them: every column as float64, with NaN for a missing cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from farout.arrays import Array, Bools, Floats, Ints, frozen
from farout.caching import cached_property
from farout.errors import InputError
from farout.tables.cells.dates import parse_dates
from farout.tables.context import Context
from farout.tables.layout import Column, Layout
from farout.tables.singles import as_printed
from farout.tables.source import as_floats, unnamed
from farout.threads import in_blocks, on_threads

UNSEEN = -1.0
"""The code of a category value that is not among the column's levels."""
MICROSECONDS_A_DAY = 86_400e6
# Cells turned from rows to columns, or back, at a time: few enough to stay in cache.
TRANSPOSED_CELLS = 1 << 16
# Cells that repay handing one pass over them to a thread.
TASK_CELLS = 1 << 18
# With fewer rows than this, the thread pool costs more time than it saves.
GATHERED_ALONE = 20_000
# With more columns than this, cells are stacked a block of columns at a time: at least this many.
WIDE, LEAST_STACKED = 100, 32
# Up to this length, copying a column is quicker than asking Polars for a view of it.
COPIED_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Batch:
    """Measures and running numbers are themselves, flags and categories with levels are codes,
    other flags are their two numbers, durations are seconds, and dates are days since 1970."""

    layout: Layout
    cells: Floats | Sequence[Floats]
    """A matrix of rows by columns, or one array for each column, whichever needed no copy."""
    place: int | Ints | None = None
    """Where these rows stand in the table that was fitted: the first one's position, or each
    one's. None for new rows. A row is not its own neighbour, which is what this tells."""
    groups: Ints | None = None
    """With `by`, the number of each row's group; -1 for a group that the fit never saw."""
    context: Context | None = None
    """What other rows expect of some of the measures."""

    def __len__(self) -> int:
        return len(self.cells) if isinstance(self.cells, np.ndarray) else len(self.cells[0])

    @property
    def positions(self) -> Ints | None:
        if isinstance(self.place, int):
            return np.arange(self.place, self.place + len(self))
        return self.place

    def column(self, position: int) -> Floats:
        """One column, read-only and contiguous, infinite values included."""
        return self.columns[position]

    @cached_property
    def columns(self) -> Sequence[Floats]:
        cells = self.cells
        if not isinstance(cells, np.ndarray):
            return [frozen(column) for column in cells]
        if cells.flags.f_contiguous:
            return list(frozen(cells.T))
        turned = np.empty(cells.shape[::-1])
        self._in_blocks(lambda rows: np.copyto(turned[:, rows], cells[rows].T))
        return list(frozen(turned))

    def _in_blocks(self, work: Callable[[slice], object]) -> None:
        size = max(64, TRANSPOSED_CELLS // len(self.layout))

        def span(start: int, stop: int) -> None:
            for first in range(start, stop, size):
                work(slice(first, first + size))

        in_blocks(span, len(self), 32 * size)

    @cached_property
    def _stacked(self) -> Floats:
        cells = self.cells
        if isinstance(cells, np.ndarray):
            if len(self.layout) <= WIDE or cells.flags.c_contiguous:
                return frozen(cells, np.float64)
            cells = cells.T
        stacked = np.empty((len(self), len(cells)))
        if len(cells) > WIDE:
            # Here a call for each column and block of rows would cost more than the copy.
            def stack(start: int, stop: int) -> None:
                stacked[:, start:stop] = np.asarray(cells[start:stop]).T

            in_blocks(stack, len(cells), max(TASK_CELLS // max(len(self), 1), LEAST_STACKED))
            return frozen(stacked)
        self._in_blocks(lambda rows: np.stack([c[rows] for c in cells], axis=1, out=stacked[rows]))
        return frozen(stacked)

    @cached_property
    def infinite(self) -> tuple[Ints, Ints]:
        """The rows and columns of the infinite cells."""
        if isinstance(self.cells, np.ndarray) or len(self) < GATHERED_ALONE:
            cells = self._stacked.ravel()
            blocks = in_blocks(
                lambda start, stop: start + np.flatnonzero(np.isinf(cells[start:stop])),
                len(cells),
                TASK_CELLS,
            )
            rows, columns = np.divmod(np.concatenate([np.empty(0, int), *blocks]), len(self.layout))
            return rows, columns
        found = list(on_threads(lambda values: np.flatnonzero(np.isinf(values)), self.columns))
        return np.concatenate(found), np.repeat(
            np.arange(len(found)), [len(each) for each in found]
        )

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
        if isinstance(rows, np.ndarray) and rows.dtype == np.bool_:
            rows = np.flatnonzero(rows)
        place: int | Ints | None
        if isinstance(self.place, int) and isinstance(rows, np.ndarray):
            place = self.place + rows.astype(np.int64)
        elif isinstance(self.place, int) and isinstance(rows, slice) and rows.step is None:
            place = self.place + rows.indices(len(self))[0]
        else:
            place = None if (positions := self.positions) is None else positions[rows]
        if len(self.layout) > WIDE and isinstance(rows, np.ndarray) and 2 * len(rows) > len(self):
            cells = self._stacked
        if isinstance(cells, np.ndarray):
            taken: Floats | Sequence[Floats] = (
                taken_rows(cells, rows)
                if isinstance(rows, np.ndarray) and cells.flags.c_contiguous
                else cells[rows]
            )
        elif isinstance(rows, slice) or len(rows) < GATHERED_ALONE:
            taken = [column[rows] for column in cells]
        else:
            taken = self.mapped(lambda _, values: values.take(rows)).cells
        return Batch(
            self.layout,
            taken,
            place,
            None if self.groups is None else self.groups[rows],
            self.context and self.context.take(rows),
        )

    def select(self, columns: Sequence[int]) -> "Batch":
        cells = [self.columns[at] for at in columns]
        context = self.context and self.context.select(columns)
        return replace(self, layout=self.layout.take(columns), cells=cells, context=context)

    def mapped(self, change: Callable[[int, Floats], Floats]) -> "Batch":
        """The same rows, with each column replaced by `change(position, values)`."""
        columns = self.columns
        together = max(1, TRANSPOSED_CELLS * 4 // max(len(self), 1))
        changed = in_blocks(
            lambda start, stop: [change(at, columns[at]) for at in range(start, stop)],
            len(columns),
            together,
        )
        cells = [column for block in changed for column in block]
        return replace(self, cells=cells) if cells else self

    def in_known_groups(self) -> "Batch":
        """For summaries: a row of a group that the fit never saw is all missing."""
        if self.groups is None or not (unseen := self.groups < 0).any():
            return self
        known = self.mapped(lambda _, values: np.where(unseen, np.nan, values))
        return replace(known, groups=np.maximum(self.groups, 0))

    def without_context(self) -> "Batch":
        return replace(self, context=None) if self.context else self

    def as_new(self) -> "Batch":
        """The same rows, to be judged as if the fit had never seen them."""
        return replace(self, place=None)


def over_rows(work: Callable[[slice], object], matrix: Floats) -> None:
    """`work(rows)` for each block of a matrix's rows, on the pool if there are several."""
    tasks = max(round(matrix.size / TASK_CELLS), 1)
    size = -(-len(matrix) // tasks) or 1
    in_blocks(lambda start, stop: work(slice(start, stop)), len(matrix), size)


def taken_rows(matrix: Floats, rows: Array) -> Floats:
    if len(rows) * matrix.shape[1] <= TASK_CELLS:
        return matrix.take(rows, axis=0)
    taken = np.empty((len(rows), matrix.shape[1]), matrix.dtype)
    # In the usual mode, NumPy would copy each block a second time.
    over_rows(lambda at: matrix.take(rows[at], 0, taken[at], "wrap"), taken)
    return taken


def joined(batches: Sequence[Batch]) -> Batch:
    """The rows of several batches of one table, in order."""
    first = batches[0]
    if len(batches) == 1:
        return first
    positions = [at for batch in batches if (at := batch.positions) is not None]
    groups = [batch.groups for batch in batches if batch.groups is not None]
    contexts = [batch.context for batch in batches if batch.context]
    return Batch(
        first.layout,
        [np.concatenate([each.column(c) for each in batches]) for c in range(len(first.layout))],
        np.concatenate(positions) if positions else None,
        np.concatenate(groups) if groups else None,
        Context.joined(contexts) if contexts else None,
    )


def as_labels(series: pl.Series) -> pl.Series:
    """Values as the text that names a level or a group, so that 3, 3.0 and "3" are one."""
    series = unnamed(series)
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if series.dtype == pl.Duration:
        return series.dt.to_string("polars")
    return series.cast(pl.String)


def as_cell_text(column: pl.Series) -> pl.Series:
    """The same text for the same value, whichever format or library it came through."""
    column = unnamed(column)
    if column.dtype in (pl.Datetime, pl.Duration):
        return column.dt.to_string("iso").str.replace(r"( 00:00:00)?\.0+$", "")
    return as_labels(column.cast(pl.Float64) if column.dtype.is_decimal() else column)


def encoded(series: pl.Series, column: Column) -> Floats:
    """A column's values as numbers."""
    if column.formats and not series.dtype.is_temporal():
        series = parse_dates(as_labels(series), column.formats)
    if not column.levels and isinstance(dtype := series.dtype, pl.Float64 | pl.Float32):
        values = _as_floats(series)
        return values if isinstance(dtype, pl.Float64) else as_printed(values)
    series = unnamed(series)
    if column.levels and not series.dtype.is_nested():
        labels = as_labels(series)
        codes = labels.cast(pl.Enum(column.levels), strict=False).to_physical().cast(pl.Float64)
        series = codes.fill_null(UNSEEN).set(labels.is_null(), None)
    elif series.dtype in (pl.Date, pl.Datetime):
        series = series.dt.epoch("us") / MICROSECONDS_A_DAY
    elif series.dtype in (pl.Duration, pl.Time):
        series = as_floats(series.cast(pl.Duration("ns")) if series.dtype == pl.Time else series)
    elif not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        if series.null_count() < len(series):
            raise InputError(f'Column "{column.name}" should hold numbers, not {series.dtype}.')
        return np.full(len(series), np.nan)
    return _as_floats(series.cast(pl.Float64))


def _as_floats(series: pl.Series) -> Floats:
    # Filling the nulls first is several times quicker than letting the conversion do it.
    return (unnamed(series).fill_null(np.nan) if series.null_count() else series).to_numpy()


def encode(frame: pl.DataFrame, layout: Layout) -> Batch:
    if (
        len(layout) > WIDE
        and frame.height <= COPIED_ROWS
        and tuple(frame.columns) == layout.names
        and set(map(type, frame.dtypes)) == {pl.Float64}
        and not any(column.levels or column.formats for column in layout)
    ):
        return Batch(layout, frame.to_numpy())
    mapper = map if frame.height < GATHERED_ALONE else on_threads
    return Batch(
        layout, list(mapper(lambda c: encoded(frame.get_column(c.name), c), layout.columns))
    )
