"""How a file is written: edited as it stands if it keeps its format, or else from its values."""

import codecs
import gzip
import hashlib
from collections.abc import Callable, Collection
from io import BufferedIOBase
from pathlib import Path
from typing import TypeAlias, cast

import polars as pl

from farout.caching import cached_property
from farout.errors import OutputError
from farout.tables.cells.survey import SurveyedPart
from farout.tables.columnar.reading import ColumnarSource
from farout.tables.files.content import Content
from farout.tables.files.formats import FORMATS, extension, format_of, zipped
from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.files.writer import Writer
from farout.tables.frames.native import NativeSource
from farout.tables.partitions import unwrapped
from farout.tables.source import Source
from farout.tables.styles import styles_of
from farout.tables.text.delimited import TextFile, TextSource
from farout.tables.text.delimited_edits import Delimited
from farout.tables.text.editing import Syntax, TextWriter
from farout.tables.text.json_edits import JsonLines
from farout.tables.text.json_lines import JsonSource
from farout.tables.writing.spelled import SpelledCells
from farout.tables.xlsx.new import refuse_oversize
from farout.tables.xlsx.sheet import SheetWriter
from farout.tables.xlsx.workbook import SheetSource
from farout.threads import Mapper

Keys: TypeAlias = Callable[[], Collection[str]]
"""Gives the columns that name things, whose text a change of format must keep."""

ANY_TEXT = ("", ".txt", ".dat", ".psv")
"""Extensions that promise no format, under which a text file stays as it is."""
ONE_SPELLING = ("utf-8", "utf-16-le", "utf-16-be", "cp1252")
"""The usual encodings, each of which has only one way to write a character."""


class Choice:
    """Chooses the writer for each file of one output."""

    def __init__(
        self,
        source: Source,
        folder: bool,
        values_only: bool,
        keys: Keys,
        mapper: Mapper | None,
    ) -> None:
        self.source, self.folder, self.values_only = source, folder, values_only
        self._keys, self._mapper = keys, mapper
        self.notes: list[str] = []

    def writer(self, file: int | None, out: Path) -> Writer:
        """For the source's `file`, or for all of several files if that is None."""
        source = self.source
        if isinstance(source, SheetSource):
            if not self.values_only and _is_editable(source, out):
                return _sheet_writer(source)
            return self._values_writer(file, out, _sheet_writer(source))
        if isinstance(source, TextSource | JsonSource) and file is not None:
            text = source.files[file]
            in_kind = _text_writer(source, text, zipped(out))
            whole = self.folder or not source.partitioned
            stays = _same_ending(text.path, out) or _stays_text(source, text, out)
            if stays and whole and not self.values_only:
                _refuse_respelling(text.parts[0].block.content)
                return in_kind
            return self._values_writer(file, out, in_kind if whole else None)
        return self._values_writer(file, out, None)

    def _values_writer(
        self, file: int | None, out: Path, in_kind: TextWriter | SheetWriter | None
    ) -> Writer:
        from farout.tables.columnar.file import Storage
        from farout.tables.writing.target import Target
        from farout.tables.writing.values import ValuesWriter

        source, storage = self.source, Storage()
        if isinstance(source, ColumnarSource):
            stored = source.files[file or 0].file
            storage = stored.storage
            # Parts that Hive writes have no extension at all.
            format = (
                source.format
                if _same_ending(stored.stored.path, out) and not zipped(out)
                else format_of(out)
            )
            format = storage.format_for(format, out)
        else:
            format = format_of(out)
        if format == "xlsx":
            refuse_oversize(source.rows, len(source.schema))
        if objects := [name for name, dtype in source.schema.items() if dtype == pl.Object]:
            raise OutputError(
                f'Column "{objects[0]}" holds Python objects, which no file can store.'
            )
        text = self._text if isinstance(unwrapped(source.parts[0]), SurveyedPart) else None
        self.notes += text.notes(format) if text else []
        return ValuesWriter(
            target=Target(format, zipped(out), storage, one_file=file is not None),
            first=source.index if isinstance(source, NativeSource) else (),
            last=() if self.folder else source.partitioned,
            styles=styles_of(source),
            text=text,
            in_kind=in_kind,
        )

    @cached_property
    def _text(self) -> SpelledCells:
        if self._mapper is None:
            return SpelledCells({})
        return SpelledCells.of_parts(self.source.parts, self._keys(), self._mapper)


def _same_ending(path: Path | None, out: Path) -> bool:
    return path is not None and extension(path) == extension(out)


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
    syntax: Syntax = JsonLines(styles_of(source))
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
