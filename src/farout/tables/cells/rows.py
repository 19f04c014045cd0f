"""The few rows at either end of a table from which its shape is told."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from farout.caching import cached_property
from farout.tables.cells.dates import date_format
from farout.tables.cells.durations import DURATION
from farout.tables.cells.scaled import unscaled
from farout.tables.cells.spelling import CURRENCY, MARK, MINUS, MISSING, spelling_of

HEAD_ROWS = 1000
TAIL_ROWS = 200
"""Longer samples seldom change a guess, and one that the other rows contradict is revised."""


@dataclass(frozen=True)
class Row:
    cells: list[str]
    """Without quotes or padding."""
    line: int
    """From 1. At the tail of a large file, only the differences between lines are true."""
    last_line: int
    span: tuple[int, int, int] = (0, 0, 0)
    """In a text file, the offsets of the row's start, its line end and the next row."""

    @cached_property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @cached_property
    def reach(self) -> int:
        """The number of fields up to the last that is filled."""
        return next((at for at in range(len(self.cells), 0, -1) if self.cells[at - 1]), 0)

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    def __str__(self) -> str:
        text = ", ".join(filter(None, self.cells[:20]))
        return f'"{text[:40]}{"..." if len(text) > 40 else ""}"'


class Valued:
    """The columns that hold numbers or dates, in which a word suggests a header or a note."""

    def __init__(self, rows: Sequence[Row]) -> None:
        # The later rows of the sample lie below any title.
        body = rows[len(rows[:200]) // 2 : 200][-20:]
        self.sorts: dict[int, str] = {}
        for at in range(max((row.reach for row in body), default=0)):
            sorts = Counter(_sort(cell) for row in body if _says(cell := row.cell(at)))
            for sort, count in sorts.items():
                if sort is not None and 2 * count >= sorts.total():
                    self.sorts[at] = sort

    def count(self, row: Row) -> tuple[int, int]:
        """How many of the row's cells in these columns are such values, and how many are not."""
        cells = [(row.cell(at), sort) for at, sort in self.sorts.items()]
        fits = [_sort(cell) == sort for cell, sort in cells if _says(cell)]
        return sum(fits), len(fits) - sum(fits)

    def is_word(self, row: Row, at: int) -> bool:
        """Whether the row has a word where its column has values."""
        return at in self.sorts and _says(row.cell(at)) and _sort(row.cell(at)) is None

    def numbers(self, row: Row) -> list[float]:
        return [value for at in self.sorts if (value := amount(row.cell(at))) is not None]


def _says(cell: str) -> bool:
    """Whether a cell shows what its column holds, as a blank or a mark such as ND does not."""
    return cell not in MISSING and not MARK.match(cell)


def _sort(cell: str) -> str | None:
    """A date, a duration, a number in some unit, or None for a word."""
    if cell.removeprefix("-").replace(".", "", 1).isdecimal() and cell.isascii():
        return "number "
    if spelling := spelling_of(unscaled(cell)[0]):
        return "number " + CURRENCY.sub("", spelling.unit)
    if DURATION.match(cell):
        return "duration"
    return "date" if date_format(cell) else None


def amount(cell: str, decimal: str = ".", prefix: str = "") -> float | None:
    """A cell's number, read with this decimal mark if it can be."""
    if not (spelling := spelling_of(cell, prefix)):
        return None
    mark = decimal if decimal in spelling.decimals else spelling.decimals
    kept = (char for char in spelling.digits if char.isalnum() or char in f"{mark}+{MINUS}")
    size = float("".join(kept).replace(",", "."))
    return -size if spelling.is_negative() else size
