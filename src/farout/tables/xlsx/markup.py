"""XML read and written with its names as they are spelled.

Excel rejects a part whose namespace prefixes were renamed, as ElementTree's own parser would do.
So expat runs without namespaces, and a tag is "row" or "x:row" just as in the file.
"""

from collections.abc import Callable, Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from farout.errors import InputError

DECLARATION = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
BYTES_AT_ONCE = 1 << 16
"""Bounds the rows that exist as elements at one time."""


def local(name: str) -> str:
    return name.rpartition(":")[2]


def prefix(element: Element) -> str:
    return element.tag.removesuffix(local(element.tag))


def named(root: Element, *tags: str) -> list[Element]:
    """The elements, at any depth, with one of these tags."""
    return [element for element in root.iter() if local(element.tag) in tags]


def parse(part: IO[bytes]) -> Element:
    *_, root = _growing(part)
    return root


def serialise(root: Element) -> bytes:
    return DECLARATION + _markup(root)


def rewrite_sheet(
    part: IO[bytes], each_row: Callable[[Element], bool], the_rest: Callable[[Element], None]
) -> bytes:
    """A worksheet with its rows changed one at a time; a row stays if `each_row` says so.

    `the_rest` then changes the sheet around its rows.
    """
    written, rows = [], None
    for root in _growing(part):
        rows = rows if rows is not None else next(iter(named(root, "sheetData")), None)
        if rows is not None:
            # The last row may be half read.
            written.append(_rewritten(rows[:-1], each_row))
            del rows[:-1]
    if rows is None:
        return serialise(root)
    written.append(_rewritten(rows[:], each_row))
    rows.clear()
    the_rest(root)
    before, _, after = serialise(root).partition(_markup(rows))
    return b"".join([before, f"<{rows.tag}>".encode(), *written, f"</{rows.tag}>".encode(), after])


def _rewritten(rows: list[Element], each_row: Callable[[Element], bool]) -> bytes:
    kept = Element("_")
    kept.extend([row for row in rows if each_row(row)])
    return _markup(kept)[len("<_>") : -len("</_>")] if len(kept) else b""


def _markup(element: Element) -> bytes:
    # A parser turns a bare carriage return into a line feed.
    return tostring(element, "unicode").replace("\r", "&#13;").encode()


def _growing(part: IO[bytes]) -> Iterator[Element]:
    """The root element, again after each stretch of the part has been added to it."""
    builder = TreeBuilder()
    document = builder.start("document", {})
    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.StartDoctypeDeclHandler = _refuse_doctype
    try:
        while stretch := part.read(BYTES_AT_ONCE):
            parser.Parse(stretch)
            yield from document
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InputError(f"The workbook is damaged ({error}). Save it again in Excel.") from error
    yield from document


def _refuse_doctype(*_: object) -> None:
    # Entities are declared there, and no spreadsheet program writes one.
    raise InputError("The workbook's XML declares a document type. Save it again in Excel.")
