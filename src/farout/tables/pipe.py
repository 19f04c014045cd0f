"""Rows as they arrive on a pipe, without waiting for its end."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from farout.errors import InputError
from farout.tables.cells.durations import DURATION
from farout.tables.cells.header import DEEPEST_HEADER
from farout.tables.cells.rows import HEAD_ROWS, Row
from farout.tables.cells.spelling import spelling_of
from farout.tables.cells.survey import Run, Surveyor
from farout.tables.files.content import (
    GZIP_MAGIC,
    Content,
    Stored,
    encoding_of,
    explained,
    in_utf8,
    piped,
    with_byte_order,
)
from farout.tables.files.limits import LONGEST_ROW, MEGABYTE, long_row
from farout.tables.files.options import Reading
from farout.tables.opening import STANDARD_INPUT, format_by_signature, open_stored, text_format
from farout.tables.source import Source
from farout.tables.text.dialect import dialect_of
from farout.tables.text.json_lines import LINES, open_json_lines
from farout.tables.text.outline import Outline, outline_of, rows_in
from farout.tables.text.records import Dialect, split, whole_records
from farout.threads import on_threads


def arriving(stream: BinaryIO, reading: Reading, numbers: Collection[str] = ()) -> Iterator[Source]:
    """A small table for each run of whole rows, as soon as it has come.

    The columns named in `numbers` read as numbers, however few rows there are to tell by. No
    row is taken for totals, since none is known to be the last. A format that cannot be read in
    pieces comes as one table at the end.
    """
    blocks = iter(lambda: getattr(stream, "read1", stream.read)(MEGABYTE), b"")
    start = b""
    for block in blocks:
        start += block
        if b"\n" in block or b"\r" in block or len(start) > LONGEST_ROW:
            break
    if not start or format_by_signature(start) or start.startswith(GZIP_MAGIC):
        yield open_stored([piped(stream, STANDARD_INPUT, start)], reading, on_threads)
        return
    texts = _as_utf8(start, blocks, reading)
    first = next(texts, b"")
    texts = chain([first], texts)
    surveyor = Surveyor(name=STANDARD_INPUT, reading=reading, numbers=numbers)
    if text_format(first, STANDARD_INPUT) == "JSON Lines":
        for line, rows in _whole(texts, LINES, 1):
            yield open_json_lines([_content(rows)], surveyor, line)
    else:
        yield from _delimited(texts, surveyor)


def _delimited(texts: Iterator[bytes], surveyor: Surveyor) -> Iterator[Source]:
    outline, received = _outlined(texts, replace(surveyor.reading, footer=0))
    shape, notes = outline.shape, outline.shape.notes
    labels = next(
        (name for name in surveyor.reading.totals("skipped") if name in shape.names), None
    )
    surveyor = replace(surveyor, separator=outline.dialect.separator, subtotals=labels)
    sample: list[Row] = []
    rows_seen = False
    texts = chain([received[len(outline.above) :]], texts)
    for line, rows in _whole(texts, outline.dialect, outline.first_line):
        chunk = outline.chunk(_content(rows), 0, len(rows))
        if len(sample) < HEAD_ROWS:
            new = rows_in(rows, chunk.records(rows).take(slice(HEAD_ROWS)))
            sample += filter(shape.fits, new)
        columns = {name: [row.cell(at) for row in sample] for name, at in chunk.positions.items()}
        survey = surveyor.survey([Run(STANDARD_INPUT, line, [chunk])], columns)
        [parts] = survey.parts
        if parts[0].rows:
            rows_seen = True
            yield Source(
                name=STANDARD_INPUT, parts=parts, notes=notes + survey.notes, **survey.described()
            )
            notes = []
    if not rows_seen:
        raise InputError(f"There are no rows in {STANDARD_INPUT}.")


def _outlined(texts: Iterator[bytes], reading: Reading) -> tuple[Outline, bytes]:
    """The table's shape, as soon as a row with a number shows it, and the bytes so far."""
    received = b""
    for text in texts:
        received += text
        dialect = Dialect(reading.separator or ",", dialect_of(received, ",").line_end)
        head = received[: whole_records(received, dialect)]
        if not head and len(received) > LONGEST_ROW:
            raise long_row(STANDARD_INPUT)
        if len(head.splitlines()) > max(1, reading.header or 0) and head.strip():
            outline = outline_of(_content(head), reading)
            cells = chain.from_iterable(outline.shape.sample.values())
            valued = any(spelling_of(cell) or DURATION.match(cell) for cell in cells)
            if valued or len(head.splitlines()) > DEEPEST_HEADER:
                return outline, received
    if not received.strip():
        raise InputError(f"{STANDARD_INPUT} is empty.")
    return outline_of(_content(received), reading), received


def _whole(texts: Iterator[bytes], dialect: Dialect, line: int) -> Iterator[tuple[int, bytes]]:
    """Runs of whole rows, each with its first line."""
    waiting = b""
    for text in chain(texts, [None]):
        waiting += text or b""
        length = len(waiting) if text is None else whole_records(waiting, dialect)
        rows, waiting = waiting[:length], waiting[length:]
        if len(waiting) > LONGEST_ROW:
            raise long_row(STANDARD_INPUT)
        if rows.strip():
            yield line, rows
        line += split(rows, dialect).line_count


def _as_utf8(start: bytes, blocks: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    encoding, bom = with_byte_order(encoding_of(start, reading), start)
    with explained(STANDARD_INPUT):
        yield from in_utf8(chain([start[len(bom) :]], blocks), encoding)


def _content(text: bytes) -> Content:
    stored = Stored(STANDARD_INPUT, None, text)
    return Content(stored, stored.stamp(), False, "utf-8", b"", len(text))
