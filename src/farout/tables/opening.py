"""From a path to a table."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from farout.errors import InputError, OptionError
from farout.tables.database.address import dialect_of_start
from farout.tables.files.content import Content, Stored, explained, open_content, piped
from farout.tables.files.formats import OLD_WORKBOOK, Columnar
from farout.tables.files.limits import holds_text
from farout.tables.files.options import Reading
from farout.tables.files.parts import FileSource, files_in
from farout.tables.files.stores import DELTA_LOG, Mirror
from farout.tables.partitions import partitioned
from farout.text import counted, listed
from farout.threads import Mapper, on_threads
from farout.urls import in_store

T = TypeVar("T")
Format = Columnar | Literal["workbook", "text"]

STANDARD_INPUT = "standard input"
SIGNATURES: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow-stream",
    b"PK\x03\x04": "workbook",
    OLD_WORKBOOK: "workbook",
}
BINARY_SUFFIXES: dict[str, Format] = {
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".xlsx": "workbook",
}
"""For a file without a signature, so that a damaged one is not taken for text."""


def open_path(path: str | Path, reading: Reading, mapper: Mapper = on_threads) -> FileSource:
    """The table in a file, a folder or glob of parts, a Delta folder, or standard input ("-")."""
    if str(path) == "-":
        return open_stored([piped(sys.stdin.buffer, STANDARD_INPUT)], reading, mapper)
    if in_store(path):
        return _open_objects(path, reading, mapper)
    file = Path(path).expanduser().absolute()
    with explained(str(path)):
        if (file / DELTA_LOG).is_dir():
            return replace(_open_delta(str(file), str(path), reading, mapper), home=file)
        if file.is_file():
            return open_stored([Stored(file.name, file, file)], reading, mapper)
        if file.is_fifo() or file == Path("/dev/stdin"):
            with file.open("rb") as stream:
                return open_stored([piped(stream, str(path))], reading, mapper)
        folder, found = files_in(str(path))
        files = [Stored(str(each.relative_to(folder)), each, each) for each in found]
    return _open_parts(files, folder, str(path), reading, mapper)


def _open_objects(path: str | Path, reading: Reading, mapper: Mapper) -> FileSource:
    place = (mirror := Mirror()).place(path)
    url, home = mirror.url(place), Path(re.sub(r"[*?[\]]", "_", place.name))
    if mirror.is_delta(place):
        return replace(_open_delta(url, url, reading, mapper), home=home)
    mirror.fetch_table(place)
    with mirror.explained():
        source = open_path(place, reading, mapper)
    return replace(source, name=url if source.folder else source.name, mirror=mirror, home=home)


def _open_delta(location: str, name: str, reading: Reading, mapper: Mapper) -> FileSource:
    from farout.tables.delta import copy_delta

    copy = (mirror := Mirror()).scratch.new(".parquet")
    copy_delta(location, copy)
    return replace(open_stored([Stored(name, copy, copy)], reading, mapper), mirror=mirror)


def _open_parts(
    files: Sequence[Stored], folder: Path, name: str, reading: Reading, mapper: Mapper
) -> FileSource:
    notes = []
    # Spark writes a text part without rows as a file without bytes.
    if empty := [file.name for file in files if _is_empty_text(file)]:
        files = [file for file in files if file.name not in empty] or files
        notes.append(f"Skipped {counted(len(empty), 'empty file')}: {listed(empty)}.")
    source = open_stored(files, reading, mapper, name)
    return partitioned(replace(source, folder=folder, notes=[*notes, *source.notes]))


def _is_empty_text(file: Stored) -> bool:
    with explained(file.name):
        return not file.stamp()[0] and Path(file.name).suffix.lower() not in BINARY_SUFFIXES


def open_stored(
    files: Sequence[Stored], reading: Reading, mapper: Mapper, name: str | None = None
) -> FileSource:
    return replace(_opened(files, reading, mapper, name or files[0].name), reading=reading)


def _opened(files: Sequence[Stored], reading: Reading, mapper: Mapper, name: str) -> FileSource:
    """Each format's reader is imported only for a file that needs it."""
    format = _one_of(files, [_format(file) for file in files])
    if format == "workbook":
        if len(files) > 1:
            raise InputError(f"{name} holds several workbooks. Name one, such as {files[0].name}.")
        from farout.tables.xlsx.workbook import open_workbook

        return open_workbook(files[0], reading)
    if reading.sheet is not None:
        raise OptionError(f"{name} is not a workbook, so it has no sheet to choose.")
    if format != "text":
        from farout.tables.columnar.reading import open_columnar
        from farout.tables.frames.strings import with_strings_read

        return with_strings_read(open_columnar(files, format, name, mapper), mapper, reading)
    return _open_text(files, reading, mapper, name)


def _open_text(files: Sequence[Stored], reading: Reading, mapper: Mapper, name: str) -> FileSource:
    from farout.tables.cells.survey import Surveyor

    contents, formats = zip(*mapper(partial(_text, reading=reading), files), strict=True)
    hold = mapper is on_threads and holds_text(sum(content.size for content in contents))
    surveyor = Surveyor(name=name, reading=reading, hold=hold, mapper=mapper)
    if _one_of(files, formats) == "JSON Lines":
        from farout.tables.text.json_lines import open_json_lines

        source: FileSource = open_json_lines(contents, surveyor)
    else:
        from farout.tables.text.delimited import open_delimited

        source = open_delimited(contents, surveyor)
    if reading.encoding or not (guessed := sorted({c.encoding for c in contents} - {"utf-8"})):
        return source
    advice = "If its letters look wrong, give the --encoding, such as utf-8."
    note = f"Read the text as {listed(guessed)}, since some bytes are not UTF-8. {advice}"
    return replace(source, notes=[note, *source.notes])


def format_by_signature(start: bytes) -> Format | None:
    return next((format for mark, format in SIGNATURES.items() if start.startswith(mark)), None)


def text_format(start: bytes, name: str) -> str:
    if dialect_of_start(start):
        raise InputError(f"{name} is a database, which is read only as a local file, by its name.")
    if b"\0" in start[:16]:
        raise InputError(
            f"{name} is not Parquet, Arrow, a workbook or text. If it is text, give its "
            "--encoding, such as utf-16-le."
        )
    if re.match(rb"\s*(?:\[\s*[{\[]|\{[ \t\r]*\n)", start):
        raise InputError(f"{name} is one JSON document. Save it with one object on each line.")
    if re.match(rb"(?i)\s*<(?:html|table|!doctype|\?xml)\b", start):
        raise InputError(f"{name} is HTML or XML. Open it in a spreadsheet and save it as xlsx.")
    return "JSON Lines" if re.match(rb'\s*\{\s*(?:"(?:[^"\\]|\\.)*"\s*:|\})', start) else "CSV"


def _format(file: Stored) -> Format:
    with explained(file.name), file.open() as stream:
        start = stream.read(8)
    if not start:
        raise InputError(f"{file.name} is empty.")
    return format_by_signature(start) or BINARY_SUFFIXES.get(Path(file.name).suffix.lower(), "text")


def _text(file: Stored, reading: Reading) -> tuple[Content, str]:
    content = open_content(file, reading)
    return content, text_format(content.read(0, 4096), file.name)


def _one_of(files: Sequence[Stored], formats: Sequence[T]) -> T:
    for file, format in zip(files, formats, strict=True):
        if format != formats[0]:
            raise InputError(
                f"{file.name} is {format}, but {files[0].name} is {formats[0]}. "
                'Name the parts of one table with a pattern, such as "folder/*.csv".'
            )
    return formats[0]
