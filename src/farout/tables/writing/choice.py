"""How a file is written: edited as it stands if it keeps its format, or else from its values."""

import codecs
import gzip
import hashlib
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import polars as pl

from farout.errors import OutputError
from farout.tables.columnar.metadata import Footer
from farout.tables.columnar.reading import ColumnarSource
from farout.tables.files.content import Content
from farout.tables.files.formats import FORMATS, extension, format_of, zipped
from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.files.writer import Writer
from farout.tables.source import Source
from farout.tables.text.delimited import TextFile, TextSource
from farout.tables.text.delimited_edits import Delimited
from farout.tables.text.editing import Syntax, TextWriter
from farout.tables.text.json_edits import JsonLines
from farout.tables.text.json_lines import JsonSource
from farout.tables.writing.original import KeepingOriginal
from farout.tables.writing.values import ValuesWriter
from farout.tables.xlsx.new import refuse_oversize
from farout.tables.xlsx.sheet import SheetWriter
from farout.tables.xlsx.workbook import SheetSource

ANY_TEXT = ("", ".txt", ".dat", ".psv")
"""Extensions that promise no format, under which a text file stays as it is."""
ONE_SPELLING = ("utf-8", "utf-16-le", "utf-16-be", "cp1252")
"""The usual encodings, each of which has only one way to write a character."""


def writer_for(
    source: Source, parts: range, file: int | None, out: Path, values_only: bool
) -> Writer:
    """The writer for these parts, which make up the source's `file`, or None if several files."""
    paths = list(dict.fromkeys(path for at in parts if (path := source.parts[at].path)))
    same_ending = bool(paths) and extension(paths[0]) == extension(out)
    if isinstance(source, SheetSource):
        if not values_only and _is_editable(source, out):
            return _sheet_writer(source)
        return KeepingOriginal(_values_writer(source, format_of(out), out), _sheet_writer(source))
    if isinstance(source, TextSource | JsonSource) and file is not None:
        text = source.files[file]
        in_kind = _text_writer(source, text, zipped(out))
        if not values_only and (same_ending or _stays_text(source, text, out)):
            _refuse_respelling(text.parts[0].block.content)
            return in_kind
        if source.notes:
            return KeepingOriginal(_values_writer(source, format_of(out), out), in_kind)
    if isinstance(source, ColumnarSource):
        # Parts that Hive writes have no extension at all.
        format = source.format.removesuffix("-stream") if same_ending else format_of(out)
        footer = Footer.of(paths, source.format, pl.Schema(source.schema)) if paths else None
        return _values_writer(source, format, out, footer)
    return _values_writer(source, format_of(out), out)


def _values_writer(
    source: Source, format: str, out: Path, footer: Footer | None = None
) -> ValuesWriter:
    schema = pl.Schema(source.schema)
    if format == "xlsx":
        refuse_oversize(source.rows, len(schema))
    if objects := [name for name, dtype in schema.items() if dtype == pl.Object]:
        raise OutputError(f'Column "{objects[0]}" holds Python objects, which no file can store.')
    return ValuesWriter(
        format=format, gzipped=zipped(out), schema=schema, footer=footer or Footer()
    )


def _stays_text(source: TextSource | JsonSource, text: TextFile, out: Path) -> bool:
    """Whether the name suits the file as it is. Only a .tsv that becomes a .csv changes dialect."""
    if extension(out) in ANY_TEXT:
        return True
    asked = FORMATS.get(extension(out))
    if isinstance(source, JsonSource):
        return asked == "jsonl"
    if asked == "tsv":
        return text.dialect.separator == "\t"
    return asked == "csv" and not (text.path and FORMATS.get(extension(text.path)) == "tsv")


def _is_editable(source: SheetSource, out: Path) -> bool:
    """A workbook with macros must keep its extension, or Excel will not open it."""
    macros = source.path is not None and source.path.suffix.lower() == ".xlsm"
    return out.suffix.lower() == (".xlsm" if macros else ".xlsx")


def _text_writer(source: TextSource | JsonSource, text: TextFile, gzipped: bool) -> TextWriter:
    syntax: Syntax = JsonLines()
    if isinstance(source, TextSource):
        syntax = Delimited(
            dialect=text.dialect,
            header=text.header,
            fields=source.fields,
            styles=source.styles,
            decimal=source.decimal,
        )
    return TextWriter(
        format="csv" if isinstance(source, TextSource) else "jsonl",
        syntax=syntax,
        encoding=text.encoding,
        bom=text.bom,
        gzipped=gzipped,
        above=text.above,
        below=text.below,
        totals=text.totals,
    )


def _sheet_writer(source: SheetSource) -> SheetWriter:
    return SheetWriter(
        stored=source.stored,
        stamp=source.stamp,
        sheet=source.sheet,
        header=source.header,
        columns=source.positions,
        styles=source.styles,
        totals=source.totals,
    )


def _refuse_respelling(content: Content) -> None:
    """Some encodings, such as cp932, have two codes for one character, and write only one."""
    if content.encoding in ONE_SPELLING:
        return
    again, encoder = hashlib.sha256(content.bom), codecs.getincrementalencoder(content.encoding)()
    decoder = codecs.getincrementaldecoder("utf-8")()
    for block in content.blocks():
        again.update(encoder.encode(decoder.decode(block)))
    with content.stored.open() as stream:
        unzipped = gzip.GzipFile(fileobj=stream) if content.gzipped else stream
        original = hashlib.file_digest(cast(BufferedIOBase, unzipped), "sha256")
    if again.digest() != original.digest():
        raise UnsafeEditError(
            f"{content.name} has characters that {content.encoding} would write with other bytes."
        )
