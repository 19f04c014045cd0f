"""Which character separates the fields of a text file."""

import re
from collections import Counter

from farout.tables.cells.dates import date_format
from farout.tables.cells.spelling import spelling_of
from farout.tables.text.records import Dialect, split

SEPARATORS = "\t;|,"
"""In order of preference: where a comma fits no better than another, it is a decimal mark."""
SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', re.IGNORECASE)
ROWS_TRIED = 100


def dialect_of(head: bytes, separator: str | None) -> Dialect:
    line_end = _line_end(head)
    if separator is None and (declared := SEPARATOR_LINE.match(head)):
        separator = declared[1].decode()
    if separator is not None:
        return Dialect(separator, line_end)
    lines = [
        line.decode(errors="replace") for line in head.splitlines()[:ROWS_TRIED] if line.strip()
    ]
    values = (_is_value(line.strip()) for line in lines[1:])
    if len(lines) > 1 and not re.search("[,\t]", lines[0]) and sum(values) > 0.8 * len(lines[1:]):
        # A header of one field means one column, so any comma below is part of a number.
        return _single_column(head, line_end)
    fits = {
        each: _fit(_rows(head, Dialect(each, line_end)))
        for each in SEPARATORS
        if each.encode() in head
    }
    if any(fits.values()):
        return Dialect(max(fits, key=fits.__getitem__), line_end)
    if _spaced(_rows(head, Dialect(" ", line_end))):
        return Dialect(" ", line_end)
    return _single_column(head, line_end)


def _is_value(cell: str) -> bool:
    return bool(spelling_of(cell) or date_format(cell))


def _line_end(head: bytes) -> str:
    # A few carriage returns without line feeds are more likely inside cells than line ends.
    if 10 * len(re.findall(rb"\r(?![\r\n])", head)) > head.count(b"\n"):
        return "\r"
    return "\r\n" if head.partition(b"\n")[0].endswith(b"\r") else "\n"


def _rows(head: bytes, dialect: Dialect) -> list[list[str]]:
    records = split(head, dialect)
    rows = (records.cells(head, row) for row in range(min(len(records), ROWS_TRIED)))
    return [cells for cells in rows if any(cells)]


def _fit(rows: list[list[str]]) -> float:
    """High if the rows are of one width and their cells are values, or hold no rival separator."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    if len(rows[0]) != width and widths.total() < max(2, len(rows) / 3):
        return 0
    rival = re.compile(r"[\t;|]|(?<![0-9]),(?! )|,[0-9]*[.,a-zA-Z]")
    cells = [cell for row in rows for cell in row[:50]]
    clean = sum(not rival.search(cell) for cell in cells) / len(cells)
    # The wrong separator leaves numbers stuck to their neighbours.
    valued = sum(any(map(_is_value, row[:50])) for row in rows[-10:]) / len(rows[-10:])
    return count / len(rows) + clean / 2 + valued / 2


def _spaced(rows: list[list[str]]) -> bool:
    """Whether these are columns set apart by spaces, rather than one column of phrases."""
    rows = [[cell for cell in row if cell] for row in rows]
    if len(rows) < 2:
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    # R writes no name over its row names.
    count += len(rows[0]) == width - 1 > 1
    numbers = sum(any(map(spelling_of, row)) for row in rows)
    return width > 1 and min(count, numbers + 1) > 0.8 * len(rows)


def _single_column(head: bytes, line_end: str) -> Dialect:
    """A separator that the file does not use."""
    unused = (each for each in ",;\t|" if each.encode() not in head)
    return Dialect(next(unused, ";"), line_end)
