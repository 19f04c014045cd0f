"""What CSV and JSON Lines share as sources: a file that keeps its format is edited in place."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from farout.tables.files.formats import FORMATS, extension, same_ending, zipped
from farout.tables.files.parts import FileSource
from farout.tables.text.file import TextFile

if TYPE_CHECKING:
    from farout.tables.text.editing import Syntax, TextWriter

ANY_TEXT = ("", ".txt", ".dat", ".psv")
"""Extensions that promise no format, under which a text file stays as it is."""


@dataclass(frozen=True, kw_only=True)
class EditedText(FileSource, ABC):
    format: ClassVar[str]
    files: Sequence[TextFile]

    @abstractmethod
    def syntax(self, text: TextFile) -> "Syntax": ...

    def suits(self, text: TextFile, asked: str | None) -> bool:
        """Whether the file, as it is, may have a name that asks for this format."""
        return asked == self.format

    def editor(self, file: int, out: Path) -> "TextWriter | None":
        from farout.tables.text.editing import refuse_respelling

        text, ending = self.files[file], extension(out)
        any_name = same_ending(text.path, out) or ending in ANY_TEXT
        if not (any_name or self.suits(text, FORMATS.get(ending))):
            return None
        refuse_respelling(text.parts[0].block.content)
        return self.original(file, zipped(out))

    def original(self, file: int, gzipped: bool = False) -> "TextWriter":
        from farout.tables.text.editing import TextWriter

        text = self.files[file]
        return TextWriter(
            format=self.format,
            syntax=self.syntax(text),
            encoding=text.encoding,
            bom=text.bom,
            gzipped=gzipped,
            above=text.above,
            below=text.below,
            totals=text.totals,
        )

    @property
    def holds_more(self) -> bool:
        return bool(self.notes)
