"""What a column of text holds, and its cells as values of that kind."""

from dataclasses import dataclass, field

import polars as pl

from farout.tables.cells.dates import in_zone, parse_dates
from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.spelling import MISSING, MISSING_TEXT
from farout.tables.notation import Family
from farout.tables.source import is_quantity, may_hold_nan

# So few cells are looked at in Python sooner than Polars has planned a query.
FEW_CELLS = 32


@dataclass(frozen=True)
class Kind:
    family: Family
    """What the cells look like. Codes look like numbers and are still read as text."""
    dtype: pl.DataType = field(default_factory=pl.String)
    style: NumberStyle = field(default_factory=NumberStyle)
    formats: tuple[str, ...] = ()
    """Of the dates, commonest first."""
    missing: tuple[str, ...] = MISSING_TEXT
    """What stands for a missing cell, if the column is text."""
    rounded: bool = False
    """Whether the numbers are padded to their places with zeros, as money is."""
    uneven: bool = False
    """Whether some end in a zero that the others show to be no padding, as 1.10 beside 1.9."""
    counterexample: str | None = None
    """A pattern for the cells that would change this guess if the rest of the file had any."""
    ambiguous: str | None = None
    """A cell such as 1,234, if nothing shows what its mark means."""
    marks: tuple[str, ...] = ()
    """The column's own words for a number that is not given. Any number of cells may have one."""
    watched: bool = False
    """Whether a counterexample may be a plain number, which a typed parse would not show."""
    note: str | None = None
    """Why a column of mostly numbers is text: the end of a sentence about the column."""
    strays: tuple[str, ...] = field(default=(), compare=False)
    """The first few cells that are not blank and were read as missing, once all are read."""

    @property
    def is_text(self) -> bool:
        return self.dtype == pl.String

    @property
    def shows_decimal(self) -> bool:
        """Whether some of the numbers have a decimal or thousands mark."""
        return self.counterexample is None or self.watched

    @property
    def bare_numbers(self) -> bool:
        """Whether a CSV parser can be asked for the values themselves."""
        return self.dtype.is_numeric() and self.style.bare and not (self.ambiguous or self.watched)

    def reads_like(self, other: "Kind") -> bool:
        """Whether both give the same values, but for integers against floats."""
        if self.dtype.is_numeric() and other.dtype.is_numeric():
            ours, theirs = (
                (type(style), style.decimal, style.unit, style.minus, kind.ambiguous is None)
                for kind, style in ((self, self.style), (other, other.style))
            )
            return ours == theirs
        return self == other

    def convert(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is missing or is not of this kind. An integer column that turns out
        to hold a fraction comes back as floats."""
        if cells.dtype == pl.Datetime == self.dtype:
            values = in_zone(cells, self.dtype)
        elif cells.dtype.is_numeric() and self.is_text:
            values = cells.cast(pl.String).str.strip_suffix(".0").replace("NaN", None)
            values = values.str.zfill(self.style.width)
        elif cells.dtype != pl.String:
            values = cells
        elif is_quantity(self.dtype):
            values = self.style.parse(cells, whole=self.dtype.is_integer())
        elif self.dtype == pl.Boolean:
            words = cells.str.strip_chars().str.to_lowercase()
            values = (words == "true").set(~words.is_in(["true", "false"]), None)
        elif self.formats:
            values = parse_dates(cells, self.formats, self.dtype)
        elif len(cells) <= FEW_CELLS and all(map(self._is_tidy, cells.to_list())):
            values = cells
        else:
            values = cells.str.strip_chars()
            values = values.set(values.is_in(self.missing), None)
        return values.fill_nan(None) if may_hold_nan(values) else values

    def _is_tidy(self, cell: str | None) -> bool:
        return cell is None or (cell == cell.strip() and cell not in self.missing)


def strays(cells: pl.Series, values: pl.Series) -> pl.Series:
    """The rows whose cell became null though it is no spelling of missing."""
    if cells.dtype != pl.String or values.null_count() == cells.null_count():
        return pl.Series(dtype=pl.UInt32)
    lost = (values.is_null() & cells.is_not_null()).arg_true()
    return lost.filter(~cells.gather(lost).str.strip_chars().is_in(list(MISSING)))


def too_many_strays(count: int, filled: int) -> bool:
    """Whether a column is text after all. Two slips are forgiven in a short one."""
    return 2 * count >= filled > 0 or count > max(2, filled / 5)
