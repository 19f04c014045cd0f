"""A sheet's cells as text, with its true numbers kept at full precision."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.tables.cells.durations import DurationStyle
from farout.tables.cells.rows import HEAD_ROWS, TAIL_ROWS, Row
from farout.tables.source import unnamed
from farout.tables.xlsx.ods import TimeCell

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_AS_NUMBERS_PRINT = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]{0,8}[1-9])?$"
"""fastexcel gives a number as text to nine decimals, without padding."""
_NO_TIME = r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$"
_FIRST_DAYS = r"^(?:1899-12|1900-0[1-9]|1904-01)-[0-9]{2} "
"""A duration or a time of day comes as a moment soon after the workbook's first day."""
_EARLY_DAYS = r"^(?:1899|19[0-8][0-9])-[0-9]{2}-[0-9]{2} "
"""Up to 780,000 hours. Only the cell's format tells such a duration from a date."""


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty."""

    texts: Sequence[pl.Series]
    numbers: Sequence[pl.Series]
    """Null where a cell is not stored as a number."""
    lines: Ints
    """The sheet's row for each, from 1."""
    first_column: int
    visible: bool
    elapsed: Sequence[int] = ()
    """The columns that are formatted as [h]:mm, which no time of day is."""

    @classmethod
    def load(
        cls, book: "ExcelReader", name: str, commas: bool, times: Sequence[TimeCell]
    ) -> "Grid":
        """With `commas`, the user has said that numbers stored as text have a decimal comma."""

        def cells(dtype: Literal["float", "boolean", "duration"]) -> list[pl.Series]:
            loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
            return loaded.to_polars().get_columns()

        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.width:
            return cls([], [], np.empty(0, np.int64), 1, False)
        frame = sheet.to_polars()
        stored = [text.str.contains(_AS_NUMBERS_PRINT).fill_null(False) for text in frame]
        if commas or any(text.str.contains("^[^,]*[0-9],[0-9]|^[0-9]{16}").any() for text in frame):
            # Here the text 1.234 is not the number 1.234, or long digits are a code. Only true
            # numbers convert to booleans.
            stored = [a & b.is_not_null() for a, b in zip(stored, cells("boolean"), strict=True)]
        numbers = [column.set(~a, None) for column, a in zip(cells("float"), stored, strict=True)]
        first_column = sheet.selected_columns[0].absolute_index + 1
        elapsed = _elapsed(book, name, frame, first_column - 1)
        timed = [
            at
            for at, text in enumerate(frame)
            if at in elapsed
            or 2 * text.str.contains(_FIRST_DAYS).sum() > text.str.contains("^[0-9]{4}-").sum()
        ]
        lengths = {
            at: each for at, each in enumerate(cells("duration") if timed else ()) if at in timed
        }
        for at, each in (lengths | _seconds(times, first_column - 1, frame.height)).items():
            spelled = DurationStyle(width=2).spell(each).zip_with(each.is_not_null(), frame[:, at])
            frame.replace_column(at, spelled.alias(frame.columns[at]))
        frame = frame.select(pl.all().str.replace(_NO_TIME, "$1"))
        written = pl.any_horizontal(pl.all().str.strip_chars() != "")
        filled = frame.select(written).to_series().fill_null(False)
        lines = np.arange(1, frame.height + 1)
        visible = sheet.visible == "visible"
        grid = cls(frame.get_columns(), numbers, lines, first_column, visible, elapsed)
        return grid._take(np.flatnonzero(filled.to_numpy()))

    def _take(self, rows: Ints) -> "Grid":
        return replace(
            self,
            texts=[unnamed(column.gather(rows)) for column in self.texts],
            numbers=[unnamed(column.gather(rows)) for column in self.numbers],
            lines=self.lines[rows],
        )

    def _sampled(self) -> Ints:
        rows = np.arange(len(self.lines))
        return rows[(rows < HEAD_ROWS) | (rows >= len(rows) - TAIL_ROWS)]

    def ends(self) -> tuple[list[Row], list[Row]]:
        """The first rows and the last, which do not overlap."""
        ends = self._take(self._sampled())
        cells = zip(*(each.fill_null("").str.strip_chars() for each in ends.texts), strict=True)
        rows = [Row(list(row), n, n) for row, n in zip(cells, ends.lines.tolist(), strict=True)]
        return rows[:HEAD_ROWS], rows[HEAD_ROWS:]

    def between(self, above: Row | None, below: Row | None) -> "Grid":
        after = self.lines > (above.line if above else 0)
        return self._take(np.flatnonzero(after & (self.lines < (below.line if below else np.inf))))

    def column(self, position: int, decimal: str) -> pl.Series:
        """The cells as text, with fractions spelled in full and with this decimal mark."""
        texts, numbers = self.texts[position], self.numbers[position]
        spelled = numbers.cast(pl.String).str.replace(".", decimal, literal=True)
        return spelled.zip_with((numbers != numbers.floor()).fill_null(False), texts)

    def sample(self, position: int) -> list[str]:
        """Some cells. True numbers say nothing of a decimal mark, so floats stand as 1e0."""
        rows = self._sampled()
        texts = self.texts[position].gather(rows).str.strip_chars()
        pairs = zip(texts, self.numbers[position].gather(rows), strict=True)
        return ["1e0" if x and (x % 1 or abs(x) > 2**53) else text or "" for text, x in pairs]

    def is_text(self, position: int) -> bool:
        """Whether most of the column's cells are stored as text."""
        return 2 * self.numbers[position].count() < self.texts[position].count()


def _elapsed(book: "ExcelReader", name: str, texts: pl.DataFrame, first: int) -> list[int]:
    """The columns that are formatted as durations. Each look at a row costs a reading of the
    sheet, so it settles all the columns that it can."""
    early = {at: text.str.contains(_EARLY_DAYS) for at, text in enumerate(texts)}
    unsure, found = [at for at, each in early.items() if each.any()], []
    while unsure:
        rows = early[unsure[0]].arg_true()
        row = rows[len(rows) // 2]
        # Only these, since fastexcel complains on standard error of a blank's unknown type.
        asked = [first + at for at in unsure if early[at][row]]
        sheet = book.load_sheet(name, header_row=None, skip_rows=row, n_rows=1, use_columns=asked)
        found += [c.absolute_index - first for c in sheet.selected_columns if c.dtype == "duration"]
        unsure = [at for at in unsure if not early[at][row]]
    return found


def _seconds(times: Sequence[TimeCell], first_column: int, rows: int) -> dict[int, pl.Series]:
    columns = defaultdict[int, Floats](lambda: np.full(rows, np.nan))
    for cell in times:
        for at in cell.columns:
            columns[at - first_column][cell.rows] = cell.seconds
    return {at: pl.Series(seconds, nan_to_null=True) for at, seconds in columns.items()}
