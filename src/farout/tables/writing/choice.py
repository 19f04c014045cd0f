"""How a file is written: edited as it stands if it keeps its format, or else from its values."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from farout.caching import cached_property
from farout.errors import OutputError
from farout.tables.cells.survey import SurveyedPart
from farout.tables.files.formats import format_of, zipped
from farout.tables.files.parts import FileSource
from farout.tables.files.writer import Record, Writer
from farout.tables.partitions import unwrapped
from farout.tables.source import Source
from farout.tables.styles import styles_of
from farout.tables.writing.spelled import SpelledCells
from farout.threads import Mapper

if TYPE_CHECKING:
    from farout.tables.writing.values import ValuesWriter

Keys: TypeAlias = Callable[[], Collection[str]]
"""Gives the columns that name things, whose text a change of format must keep."""

VALUES_ALONE = (
    "{} holds the table alone, without any titles, totals, formats, other sheets or rows that "
    "could not be read."
)


class Choice:
    """Chooses the writer for each file of one output."""

    def __init__(
        self,
        source: Source,
        folder: bool,
        values_only: bool,
        keys: Keys,
        mapper: Mapper | None,
        ranges: bool,
    ) -> None:
        self.source, self.folder, self.values_only = source, folder, values_only
        self._keys, self._mapper, self._ranges = keys, mapper, ranges
        self.notes: list[str] = []

    def writer(self, file: int | None, out: Path) -> Writer:
        """For the source's `file`, or for all of several files if that is None."""
        source = self.source
        if not isinstance(source, FileSource):
            return self._values_writer(out, format_of(out), {}, True, first=source.index)
        # The names of its folders give a lone file more columns, so that it too is laid out afresh.
        whole = file if self.folder or not source.partitioned else None
        if whole is not None and not self.values_only and (editor := source.editor(whole, out)):
            return editor
        if source.holds_more and not self.notes:
            self.notes.append(VALUES_ALONE.format(out.name))
        one_file = file is not None and self._ranges
        values = self._values_writer(out, *source.stored_as(file or 0, out), one_file)
        if whole is None or (original := source.original(whole)) is None:
            return values
        from farout.tables.writing.copied import CopyKeeper

        keys = self._keys() if self._mapper else ()
        return CopyKeeper(values, original, source.reading.given(), sorted(keys))

    def _values_writer(
        self, out: Path, format: str, storage: Record, one_file: bool, first: Sequence[str] = ()
    ) -> "ValuesWriter":
        from farout.tables.columnar.file import Storage
        from farout.tables.writing.target import Target
        from farout.tables.writing.values import ValuesWriter

        source = self.source
        if format == "xlsx":
            from farout.tables.xlsx.new import refuse_oversize

            refuse_oversize(source.rows, len(source.schema))
        if objects := [name for name, dtype in source.schema.items() if dtype == pl.Object]:
            raise OutputError(
                f'Column "{objects[0]}" holds Python objects, which no file can store.'
            )
        text = self._text if isinstance(unwrapped(source.parts[0]), SurveyedPart) else None
        self.notes += text.notes(format) if text else []
        return ValuesWriter(
            target=Target(format, zipped(out), Storage(**storage), one_file),
            first=first,
            last=() if self.folder else source.partitioned,
            styles=styles_of(source),
            text=text,
        )

    @cached_property
    def _text(self) -> SpelledCells:
        if self._mapper is None:
            return SpelledCells({})
        return SpelledCells.of_parts(self.source.parts, self._keys(), self._mapper)
