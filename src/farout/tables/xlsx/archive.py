"""What a workbook's XML shows and its loaded cells do not: its size, and its failed formulas."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO

from farout.errors import InputError
from farout.tables.files.content import Stored
from farout.tables.files.limits import LARGEST_WORKBOOK, MEGABYTE, MOST_CELLS, check_extent
from farout.tables.xlsx.ods import TimeCell, time_cells
from farout.tables.xlsx.package import WORKBOOK, Package
from farout.text import counted

_MAIN_PART = re.compile(r"workbook\.(?:xml|bin)$|^content\.xml$")
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+[0-9]+:([A-Z]+)([0-9]+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')
_ERROR = re.compile(
    rb' t="e"[^>]*>(?:<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[^>]*>))?<(?:\w+:)?v>(#[^<]*)<'
)
_NO_RESULT = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_REFERENCE = re.compile(rb' r="([A-Z]+[0-9]+)"')
TRUSTED_ABOVE = 16 * MEGABYTE
"""A larger sheet is taken at its word about its extent, since a search would slow its reading."""


def checked(stored: Stored) -> Stored:
    """The workbook, if it is within the limits; a copy, if its parts' names have backslashes."""
    with stored.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        if not any(map(_MAIN_PART.search, archive.namelist())):
            raise InputError(f"{stored.name} is an archive but no workbook. Unpack it.")
        if (size := sum(member.file_size for member in members)) > LARGEST_WORKBOOK:
            raise InputError(
                f"{stored.name} unpacks to {size // MEGABYTE:,} MB, and the limit is "
                f"{LARGEST_WORKBOOK // MEGABYTE:,}. Save the sheet as CSV."
            )
        for member in members:
            if re.search(r"worksheets[/\\][^/\\]+\.xml$", member.filename):
                with archive.open(member) as sheet:
                    _check_extent(sheet, member.file_size, stored.name)
        if not any("\\" in member.filename for member in members):
            return stored
        with zipfile.ZipFile(copy := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as mended:
            for member in members:
                mended.writestr(member.filename.replace("\\", "/"), archive.read(member))
    return replace(stored, place=copy.getvalue())


def is_xlsx(stored: Stored) -> bool:
    with stored.open() as stream:
        return zipfile.is_zipfile(stream) and WORKBOOK in zipfile.ZipFile(stream).namelist()


def _check_extent(sheet: IO[bytes], size: int, name: str) -> None:
    """One value in a far corner makes a tiny file into a sheet that fits in no memory."""
    columns = rows = 0
    for block in _blocks(sheet):
        stated = size > TRUSTED_ABOVE and not rows and _DIMENSION.search(block)
        if stated and _number(stated[1]) * int(stated[2]) <= MOST_CELLS:
            return
        if cells := _FILLED_CELL.findall(block):
            columns = max(columns, *map(_number, {letters for letters, _ in cells}))
            rows = max(rows, int(cells[-1][1]))
        check_extent(rows, columns, name)


def ods_times(stored: Stored) -> Mapping[str, Sequence[TimeCell]]:
    """By sheet, if all are within the limit."""
    with stored.open() as stream, zipfile.ZipFile(stream) as archive:
        return time_cells(archive.open("content.xml"), stored.name)


def formula_notes(stored: Stored, sheet: str) -> list[str]:
    """On the cells that load as empty though they are not. #N/A is meant as missing."""
    counts, first = Counter[str](), dict[str, str]()
    with stored.open() as stream, zipfile.ZipFile(stream) as archive:
        part = Package(archive).sheets().get(sheet)
        for block in _blocks(archive.open(part)) if part else ():
            for found in (*_ERROR.finditer(block), *_NO_RESULT.finditer(block)):
                cell = block[block.rfind(b' r="', 0, found.end()) : found.end()]
                if (what := _failure(found, cell)) is not None:
                    counts[what] += 1
                    if what not in first and (reference := _REFERENCE.match(cell)):
                        first[what] = f", starting at {reference[1].decode()}"
    return [
        f"Read as missing {counted(count, 'cell')} with {what}{first.get(what, '')}."
        for what, count in counts.items()
    ]


def _failure(found: re.Match[bytes], cell: bytes) -> str | None:
    if found.re is _NO_RESULT:
        return None if b' t="str"' in cell else "a formula that no spreadsheet has calculated yet"
    return None if found[1] == b"#N/A" else f"the error {found[1][:20].decode(errors='replace')}"


def _blocks(sheet: IO[bytes]) -> Iterator[bytes]:
    """The XML in runs that end with a row, so that no cell is cut."""
    rest = b""
    while more := sheet.read(MEGABYTE):
        block = rest + more
        end = block.rfind(b"row>") + 1 or len(block)
        yield block[:end]
        rest = block[end:]
    yield rest


def _number(letters: bytes) -> int:
    return sum((code - ord("@")) * 26**power for power, code in enumerate(reversed(letters)))
