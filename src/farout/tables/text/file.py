"""A text file as it was read, with all that is needed to write it back as it was."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from farout.arrays import Ints
from farout.tables.cells.survey import SurveyedPart
from farout.tables.files.content import Content
from farout.tables.text.chunks import Chunk
from farout.tables.text.records import Dialect, Records


@dataclass(frozen=True, eq=False)
class TextPart(SurveyedPart):
    block: Chunk

    def raw(self) -> bytes:
        """The part's text as UTF-8, empty rows included."""
        return self.block.raw()

    def records(self, raw: bytes, only: Ints | None = None) -> Records:
        """Where the data rows and their fields lie in those bytes, perhaps for `only` some rows."""
        return self.block.records(raw, only if self.consecutive else None)


@dataclass(frozen=True, kw_only=True)
class TextFile:
    """A file whose text is `above`, each part's bytes and `below`, all of them given as UTF-8."""

    path: Path | None
    """None for a pipe."""
    encoding: str
    """A codec that writes no byte-order mark."""
    bom: bytes
    gzipped: bool
    dialect: Dialect
    parts: Sequence[TextPart]
    above: bytes = b""
    below: bytes = b""
    header: tuple[int, int] | None = None
    """The span of the column names in `above`, without their line end."""
    totals: bool = False
    """Whether `below` has a totals row."""

    @classmethod
    def of(cls, content: Content, dialect: Dialect, parts: Sequence[SurveyedPart]) -> "TextFile":
        return cls(
            path=content.stored.path,
            encoding=content.encoding,
            bom=content.bom,
            gzipped=content.gzipped,
            dialect=dialect,
            parts=[TextPart(**vars(part)) for part in parts],
        )
