"""What an OpenDocument's XML shows and its loaded cells do not: its extent, and its times.

One cell may stand for millions of equal ones, and fastexcel gives a time cell no text.
"""

import re
from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple
from xml.parsers import expat

from farout.errors import InputError
from farout.tables.files.limits import check_extent

_CELLS = ("table:table-cell", "table:covered-table-cell")
_ISO = re.compile(r"(-?)P(?:0+Y)?(?:0+M)?(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d*\.?\d+)S)?")


class TimeCell(NamedTuple):
    rows: slice
    columns: range
    """Both from 0."""
    seconds: float


def time_cells(content: IO[bytes], name: str) -> Mapping[str, Sequence[TimeCell]]:
    """By sheet. Raises InputError if a sheet is too large to load."""
    reader, parser = _Reader(name), expat.ParserCreate()
    parser.StartElementHandler = reader.start
    try:
        parser.ParseFile(content)
    except (expat.ExpatError, ValueError) as error:
        raise InputError(f"Cannot read {name} as a workbook: {error}.") from None
    return reader.sheets


class _Reader:
    def __init__(self, name: str) -> None:
        self.sheets: dict[str, list[TimeCell]] = {}
        self._name, self._times = name, list[TimeCell]()
        self._rows, self._columns, self._width = slice(0, 0), range(0), 0

    def start(self, tag: str, about: Mapping[str, str]) -> None:
        if tag in _CELLS:
            first = self._columns.stop
            self._columns = range(first, first + int(about.get("table:number-columns-repeated", 1)))
            if any(key.startswith("office:") for key in about):
                self._width = max(self._width, self._columns.stop)
                check_extent(self._rows.stop, self._width, self._name)
            if time := _ISO.fullmatch(about.get("office:time-value", "")):
                days, hours, minutes, seconds = map(float, time.groups("0")[1:])
                size = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
                self._times.append(TimeCell(self._rows, self._columns, -size if time[1] else size))
        elif tag == "table:table-row":
            first = self._rows.stop
            self._rows = slice(first, first + int(about.get("table:number-rows-repeated", 1)))
            self._columns = range(0)
        elif tag == "table:table":
            self._times = self.sheets.setdefault(about.get("table:name", ""), [])
            self._rows, self._width = slice(0, 0), 0
