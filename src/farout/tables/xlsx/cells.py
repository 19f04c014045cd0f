"""Values as the XML of a worksheet's cells. Text is always a string, never a formula."""

from datetime import datetime

import polars as pl

from farout.errors import OutputError
from farout.tables.source import present

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
MOST_EXACT = 10**15
"""Excel keeps 15 digits of a number, so a longer whole number is stored as text."""

DAY_ZERO = datetime(1899, 12, 30)
FIRST_TRUE_DAY = 61
"""Excel counts a 29 February 1900, so the days before this one are stored as text."""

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
    text = _escaped(values.cast(pl.String), column.name)
    return numbers.fill_null(' t="inlineStr"><is><t xml:space="preserve">' + text + "</t></is></c>")


def _numbers(values: pl.Series) -> pl.Series:
    """The values that a cell can hold as numbers; null for the others."""
    dtype = values.dtype
    if dtype.is_float():
        return values.set(values.is_infinite(), None)
    if dtype.is_numeric():
        return values.cast(pl.String).set(values.cast(pl.Float64).abs() >= MOST_EXACT, None)
    if dtype == pl.Date or (isinstance(dtype, pl.Datetime) and dtype.time_zone is None):
        days = (values.cast(pl.Datetime("us")) - DAY_ZERO).dt.total_microseconds() / 86_400e6
        return days.set(days < FIRST_TRUE_DAY, None)
    return pl.repeat(None, len(values), dtype=pl.Float64, eager=True)


def _escaped(text: pl.Series, column: str) -> pl.Series:
    if (text.str.len_chars() > MOST_CHARACTERS).any():
        raise OutputError(
            f'Column "{column}" has text longer than the {MOST_CHARACTERS:,} characters that '
            "a workbook's cell holds. Write .csv or .parquet instead."
        )
    literal = text.str.replace_all(r"_(x[0-9A-Fa-f]{4}_)", "_x005F_${1}")
    return literal.str.replace_many(ESCAPES)
