"""How much is read at once, and how much is refused."""

import os

from farout.errors import InputError, OptionError

MEGABYTE = 2**20

MOST_COLUMNS = 100_000
LONGEST_ROW = 4 * MEGABYTE
"""The bytes in one row of a text file. It bounds the search for a place to cut a file."""
LARGEST_WORKBOOK = 2048 * MEGABYTE
"""Unpacked, since a small archive can unpack to any size."""
MOST_CELLS = 50_000_000
"""In the rectangle from a sheet's A1 to its last value, all of which is held in memory."""


def memory() -> float:
    """The bytes by which the other sizes scale: FAROUT_MEMORY megabytes, or a gibibyte."""
    asked = os.environ.get("FAROUT_MEMORY") or "1024"
    if not asked.replace(".", "", 1).isdecimal() or not float(asked):
        raise OptionError(f'FAROUT_MEMORY must be a positive number of megabytes, not "{asked}".')
    return float(asked) * MEGABYTE


def holds_text(size: int) -> bool:
    return size <= 1.2 * memory()


def holds_decoded(size: float) -> bool:
    return size <= 0.5 * memory()


def decoded_part_size() -> int:
    return max(1, int(memory() / 16))


def text_part_size() -> int:
    """Half a decoded part, because the text and its values are in memory together."""
    return max(1, int(memory() / 33))


def check_columns(count: int, name: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(
            f"{name} has {count:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Save the columns that you need, or give each record a row of its own."
        )


def check_extent(rows: int, columns: int, name: str) -> None:
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"A sheet of {name} spans {rows:,} rows by {columns:,} columns, and the limit is "
            f"{MOST_CELLS:,} cells. Clear any cell far from the table, or save it as CSV."
        )


def long_row(name: str) -> InputError:
    return InputError(
        f"{name} has a row of more than {LONGEST_ROW // MEGABYTE} MB, which is the limit. "
        "Check that it is a table and that its quotes close, or save it as Parquet."
    )
