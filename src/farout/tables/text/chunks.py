"""Cutting a text file into ranges of whole rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from farout.arrays import Ints
from farout.tables.cells.tally import Cells, Kinds
from farout.tables.files.content import Content
from farout.tables.files.limits import LONGEST_ROW, long_row, text_part_size
from farout.tables.text.records import Dialect, Records, blank, split, whole_records


@dataclass(frozen=True)
class Chunk(ABC):
    content: Content
    dialect: Dialect
    start: int
    stop: int

    @property
    def path(self) -> Path | None:
        return self.content.stored.path

    @property
    def filler(self) -> bytes:
        """The bytes that an empty row may have. In a single column, "" is a missing value."""
        return b" \t\r"

    def raw(self) -> bytes:
        return self.content.read(self.start, self.stop)

    def records(self, raw: bytes, only: Ints | None = None) -> Records:
        """One for each data row. If every line is a row, it may be enough to find `only` some."""
        records = split(raw, self.dialect)
        empty = blank(raw, records.starts, records.ends, self.filler)
        return records.take(~empty) if empty.any() else records

    def lines(self) -> Ints:
        return self.records(self.raw()).lines

    @abstractmethod
    def cells(self, kinds: Kinds, regular: bool = False) -> Cells: ...


def ranges(content: Content, dialect: Dialect, start: int, stop: int) -> list[tuple[int, int]]:
    """At least one range, each about the size of a part, that together run from start to stop."""
    cuts, size = [start], text_part_size()
    reach = size
    while not content.packed and cuts[-1] + reach < stop:
        if length := _whole_length(content, dialect, cuts[-1], cuts[-1] + reach):
            cuts.append(cuts[-1] + length)
            reach = size
        elif reach > LONGEST_ROW:
            raise long_row(content.name)
        else:
            reach *= 2
    return list(pairwise([*cuts, stop]))


def _whole_length(content: Content, dialect: Dialect, start: int, stop: int) -> int:
    """The length of the whole rows in a range, told from its last bytes where they suffice."""
    near = max(start, stop - LONGEST_ROW)
    window = content.read(near, stop)
    end = window.rfind(b"\n") + 1
    quote = window.rfind(b'"', 0, end) if dialect.quoting else -1
    # Inside a quoted field, the last quote would be the one that opened it or half of a pair.
    closed = quote < 0 or (quote > 0 and chr(window[quote - 1]) not in f'{dialect.separator} "\r\n')
    if end and closed:
        return near + end - start
    return whole_records(content.read(start, stop), dialect)
