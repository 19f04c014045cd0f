"""The size of a workbook, checked before any of it is loaded."""

import re
import zipfile
from typing import IO

from farout.errors import InputError
from farout.tables.reading.content import Stored
from farout.tables.reading.limits import LARGEST_WORKBOOK, MEGABYTE, MOST_CELLS

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+[0-9]+:([A-Z]+)([0-9]+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')
TRUSTED_ABOVE = 16 * MEGABYTE
"""A larger sheet is taken at its word about its extent, since a search would slow its reading."""


def check_workbook(stored: Stored) -> None:
    with stored.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        if not any(member.filename.endswith("workbook.xml") for member in members):
            raise InputError(
                f"{stored.name} is an archive but no xlsx workbook. Unpack it, or save it as xlsx."
            )
        if (size := sum(member.file_size for member in members)) > LARGEST_WORKBOOK:
            raise InputError(
                f"{stored.name} unpacks to {size // MEGABYTE:,} MB, and the limit is "
                f"{LARGEST_WORKBOOK // MEGABYTE:,}. Save the sheet as CSV."
            )
        for member in members:
            if re.search(r"worksheets/[^/]+\.xml$", member.filename):
                with archive.open(member) as sheet:
                    _check_extent(sheet, member.file_size, stored.name)


def _check_extent(sheet: IO[bytes], size: int, name: str) -> None:
    """One value in a far corner makes a tiny file into a sheet that fits in no memory."""
    block = sheet.read(MEGABYTE)
    stated = _DIMENSION.search(block)
    if size > TRUSTED_ABOVE and stated and _number(stated[1]) * int(stated[2]) <= MOST_CELLS:
        return
    columns = rows = 0
    while block:
        if cells := _FILLED_CELL.findall(block):
            columns = max(columns, *map(_number, {letters for letters, _ in cells}))
            rows = max(rows, int(cells[-1][1]))
        if columns * rows > MOST_CELLS:
            raise InputError(
                f"A sheet of {name} spans {rows:,} rows by {columns:,} columns, and the limit is "
                f"{MOST_CELLS:,} cells. Clear any cell far from the table, or save it as CSV."
            )
        more = sheet.read(MEGABYTE)
        block = more and block[-200:] + more


def _number(letters: bytes) -> int:
    return sum((code - ord("@")) * 26**power for power, code in enumerate(reversed(letters)))
