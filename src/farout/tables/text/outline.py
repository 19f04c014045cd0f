"""A delimited file's dialect and shape, decided from its head and its tail."""

import re
from dataclasses import dataclass, replace

import numpy as np

from farout.tables.cells.rows import HEAD_ROWS, TAIL_ROWS, Row
from farout.tables.cells.shape import Shape, shape_of
from farout.tables.files.content import Content, explained
from farout.tables.files.limits import LONGEST_ROW, check_columns, long_row
from farout.tables.files.options import Reading
from farout.tables.text.dialect import SEPARATOR_LINE, dialect_of
from farout.tables.text.fields import DelimitedChunk
from farout.tables.text.records import Dialect, Records, blank, split, whole_records

WINDOW = 2**17
"""The bytes looked at from each end, doubled while they hold fewer than FEWEST_LINES."""
FEWEST_LINES = 30
SAMPLED_CELLS = 100_000
"""Of a wide table, this many are read at each end, in no fewer rows than FEWEST_LINES."""


@dataclass(frozen=True)
class Outline:
    content: Content
    dialect: Dialect
    shape: Shape
    above: bytes
    below: bytes
    first_line: int
    awkward: bool

    def chunk(self, content: Content, start: int, stop: int) -> DelimitedChunk:
        positions = {name: at for at, name in enumerate(self.shape.names)}
        # Between spaces an empty cell leaves no trace, so a short row may lack any of them.
        needed = len(positions) if self.dialect.separator == " " else self.shape.needed
        return DelimitedChunk(content, self.dialect, start, stop, positions, needed, self.awkward)


def outline_of(content: Content, reading: Reading) -> Outline:
    head = _head(content)
    with explained(content.name):
        dialect = dialect_of(_lines_only(head, content), reading.separator)
        if len(head) < content.size:
            head = head[: whole_records(head, dialect)] or _lines_only(head, content)
        records = _filled(head, dialect)
        if b'"' in head and len(records):
            dialect = replace(dialect, fields=int(np.bincount(records.widths).argmax()))
            records = _filled(head, dialect)
        check_columns(width := int(records.widths.max(initial=1)), content.name)
        declared = SEPARATOR_LINE.match(head) is not None
        if len(head) < content.size:
            most = max(SAMPLED_CELLS // width, FEWEST_LINES)
            first = rows_in(head, records.take(slice(declared, min(HEAD_ROWS, most))))
            last = _tail(content, dialect, len(head), min(TAIL_ROWS, most))
        else:
            first = rows_in(head, records.take(slice(declared, HEAD_ROWS)))
            last = rows_in(
                head, records.take(slice(max(HEAD_ROWS, len(records) - TAIL_ROWS), None))
            )
    complete = len(head) == content.size and len(records) <= HEAD_ROWS + TAIL_ROWS
    row_names = dialect.separator != "," or head.startswith(b'"')
    shape = shape_of(first, last, complete, reading, content.name, row_names=row_names)
    dialect = replace(dialect, fields=shape.fields)
    if shape.last_above:
        start, line = shape.last_above.span[2], shape.last_above.last_line + 1
    else:
        start, line = (int(records.stops[0]), 2) if declared else (0, 1)
    below = content.read(shape.first_below.span[0], content.size) if shape.first_below else b""
    padded_quote = re.escape(dialect.separator).encode() + rb' +"|\r\r\n'
    awkward = dialect.separator == " " or dialect.line_end == "\r" or re.search(padded_quote, head)
    return Outline(content, dialect, shape, head[:start], below, line, bool(awkward))


def rows_in(data: bytes, records: Records, offset: int = 0) -> list[Row]:
    spans = zip(records.starts.tolist(), records.ends.tolist(), records.stops.tolist(), strict=True)
    rows = (
        Row(
            records.cells(data, row),
            line,
            line + data.count(b"\n", start, end),
            (offset + start, offset + end, offset + stop),
        )
        for row, (line, (start, end, stop)) in enumerate(
            zip((records.lines + 1).tolist(), spans, strict=True)
        )
    )
    return [row for row in rows if row.filled]


def _filled(data: bytes, dialect: Dialect) -> Records:
    records = split(data, dialect)
    filler = b' \t\r"' + dialect.separator.encode()
    return records.take(~blank(data, records.starts, records.ends, filler))


def _head(content: Content) -> bytes:
    size = WINDOW
    while True:
        head = content.read(0, size)
        lines = max(head.count(b"\n"), head.count(b"\r"))
        if lines >= FEWEST_LINES or len(head) == content.size or size > LONGEST_ROW:
            return head
        size *= 2


def _lines_only(head: bytes, content: Content) -> bytes:
    """Without a last line that is cut short."""
    if len(head) == content.size:
        return head
    if not (end := max(head.rfind(b"\n"), head.rfind(b"\r")) + 1):
        raise long_row(content.name)
    return head[:end]


def _tail(content: Content, dialect: Dialect, head: int, most: int) -> list[Row]:
    """The last rows that are not empty, however many empty ones a spreadsheet left below."""
    size = 2 * head
    while True:
        start = max(head, content.size - size)
        tail = content.read(start, content.size)
        records = _filled(tail, dialect)
        if start == head or len(records) > 2 or size > 4 * LONGEST_ROW:
            # The first record is cut off, unless it follows the head.
            first = max(len(records) - most, start > head)
            return rows_in(tail, records.take(slice(first, None)), start)
        size *= 4
