"""Values as the XML of a worksheet's cells. Text is always a string, never a formula."""

from datetime import datetime

import polars as pl

from farout.errors import OutputError
from farout.tables.files.plain import MIXED, flat
from farout.tables.source import present

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
MOST_DIGITS = 15
"""Excel keeps no more of a number, so a longer whole number or decimal is stored as text."""

DAY_ZERO = datetime(1899, 12, 30)
FIRST_TRUE_DAY = 61
"""Excel counts a 29 February 1900, so the days before this one are stored as text."""
END_OF_DAYS = 2_958_466
"""The year 10000."""
FINEST = 10**6
"""The nanoseconds in a millisecond, to which readers round a cell's time."""

ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(32), 0xFFFE, 0xFFFF) if chr(code) not in "\t\n"
}


def contents(column: pl.Series) -> pl.Series:
    """What follows `<c r="A1"` for each value of a plain column; null for a missing one."""
    values = present(column)
    if values.dtype == pl.Boolean:
        return ' t="b"><v>' + values.cast(pl.UInt8).cast(pl.String) + "</v></c>"
    numbers = "><v>" + _numbers(values).cast(pl.String) + "</v></c>"
    if numbers.null_count() == values.null_count():
        return numbers
    text = _escaped(flat(values).cast(pl.String), column.name)
    return numbers.fill_null(' t="inlineStr"><is><t xml:space="preserve">' + text + "</t></is></c>")


def stored_as_text(column: pl.Series) -> bool:
    """Whether some of the column's numbers or times have no cell of their kind."""
    values = present(column)
    typed = values.dtype.is_numeric() or values.dtype.is_temporal()
    return typed and _numbers(values).null_count() > values.null_count()


def _numbers(values: pl.Series) -> pl.Series:
    """The values that a cell can hold as numbers; null for the others."""
    dtype = values.dtype
    if dtype.is_float():
        return values.set(values.is_infinite(), None)
    if dtype.is_numeric() or dtype == MIXED:
        text = values.struct[0] if dtype == MIXED else values.cast(pl.String)
        digits = text.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "$1").str.replace_all(
            r"^[-0.]+|\.", ""
        )
        # A float has the same digits when it is read again, however many it shows.
        exact = (digits.str.len_bytes() <= MOST_DIGITS) | (
            text.cast(pl.Float64, strict=False).cast(pl.String) == text
        )
        return text.set(~(text.str.contains(r"^-?[0-9]") & exact).fill_null(False), None)
    if dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None):
        days = (values.cast(pl.Datetime("us")) - DAY_ZERO).dt.total_microseconds() / 86_400e6
        finer = dtype != pl.Date and values.dt.nanosecond() % FINEST != 0
        return days.set((days < FIRST_TRUE_DAY) | (days >= END_OF_DAYS) | finer, None)
    if dtype == pl.Duration:
        days = values.dt.total_milliseconds() / 86_400e3
        finer = values.cast(pl.Duration("ms")).cast(dtype) != values
        return days.set((days < 0) | (days >= END_OF_DAYS) | finer, None)
    return pl.repeat(None, len(values), dtype=pl.Float64, eager=True)


def _escaped(text: pl.Series, column: str) -> pl.Series:
    if (text.str.len_chars() > MOST_CHARACTERS).any():
        raise OutputError(
            f'Column "{column}" has text longer than the {MOST_CHARACTERS:,} characters that '
            "a workbook's cell holds. Write .csv or .parquet instead."
        )
    literal = text.str.replace_all(r"_(x[0-9A-Fa-f]{4}_)", "_x005F_${1}")
    return literal.str.replace_many(ESCAPES)
