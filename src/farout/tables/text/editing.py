"""Text files changed where they must be and nowhere else, and changed back."""

import codecs
import gzip
import hashlib
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, Protocol, TypeAlias, cast

from farout.errors import FormatError
from farout.tables.files.content import Content
from farout.tables.files.formats import open_bytes
from farout.tables.files.packing import pack_bytes, pack_ints, unpack_bytes, unpack_ints
from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.files.writer import STALE_TOTALS, Patched, Record
from farout.tables.text.file import TextPart
from farout.tables.text.records import Records
from farout.tables.text.splices import Replacements, Splices

Stretches: TypeAlias = Sequence[bytes | memoryview]

COUNTS = ("kept", "removed", "inserted")
WRITTEN_AT_ONCE = 1 << 20
ONE_SPELLING = ("utf-8", "utf-16-le", "utf-16-be", "cp1252")
"""The usual encodings, each of which has only one way to write a character."""


class Syntax(Protocol):
    """Where a text format keeps its cells, and how it spells them."""

    def in_rows(self, raw: bytes, records: Records, patched: Patched) -> list[Replacements]:
        """The edited cells, and the added ones of the rows that stay."""

    def above(self, text: bytes, added: Sequence[str]) -> list[Replacements]:
        """What added columns change in the text above the rows."""

    def below(self, text: bytes, added: Sequence[str]) -> list[Replacements]: ...


@dataclass(frozen=True, kw_only=True)
class TextWriter:
    """Works on the text in UTF-8, and writes it in the file's own encoding."""

    format: str
    syntax: Syntax
    encoding: str
    bom: bytes
    gzipped: bool
    above: bytes
    below: bytes
    totals: bool

    def describe(self) -> Record:
        return {
            "kind": "text",
            "type": self.format,
            "encoding": self.encoding,
            "bom": len(self.bom),
            "gzip": self.gzipped,
        }

    def write(self, patched: Patched, piece: Path) -> tuple[Record, list[str]]:
        text, undo, notes = self.edited(patched)
        with piece.open("wb", WRITTEN_AT_ONCE) as file:
            file.writelines(text)
        return undo, notes

    def edited(self, patched: Patched) -> tuple[Stretches, Record, list[str]]:
        """The piece's bytes, what undoing them needs, and notes for the user."""
        original, replacements = self._replacements(patched)
        stretches, back = Splices.of(replacements).stretches(original)
        try:
            if self.encoding != "utf-8":
                stretches = [_recoded(b"".join(stretches), "utf-8", self.encoding)]
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise UnsafeEditError(
                f'The file\'s encoding, {self.encoding}, has no "{character}".'
            ) from None
        size = sum(map(len, stretches))
        undo = {"bytes": size, "crc32": zlib.crc32(original), "text": pack_bytes(back.text)}
        undo |= {name: pack_ints(getattr(back, name)) for name in COUNTS}
        notes = [STALE_TOTALS] if self.totals and patched.changes_values else []
        return [self.bom * patched.first, *stretches], undo, notes

    def join(self, pieces: Sequence[Path], file: Path) -> Path:
        return concatenate(pieces, file, self.gzipped)

    def original(self, patched: Patched) -> bytes:
        """The bytes that the part's piece would have if nothing changed."""
        encoded = _recoded(b"".join(self._text(patched)), "utf-8", self.encoding)
        return self.bom + encoded if patched.first else encoded

    def _text(self, patched: Patched) -> tuple[bytes, bytes, bytes]:
        """The part's text, between the file's head and foot if it borders them."""
        raw = cast(TextPart, patched.part).raw()
        return self.above if patched.first else b"", raw, self.below if patched.last else b""

    def _replacements(self, patched: Patched) -> tuple[bytes, list[Replacements]]:
        part, patch = cast(TextPart, patched.part), patched.patch
        above, raw, below = self._text(patched)
        added = [] if patch.added is None else patch.added.columns
        found = self.syntax.above(above, added) if added and above else []
        if patched.frame.height and (added or patched.changes_values):
            records = part.records(raw, None if added else patched.touched)
            gone = records.entries(patch.drop.rows)
            inside = self.syntax.in_rows(raw, records, patched)
            inside.append(Replacements.deleting(records.starts[gone], records.stops[gone]))
            found += [group.shifted(len(above)) for group in inside]
        if added and below:
            foot = self.syntax.below(below, added)
            found += [group.shifted(len(above) + len(raw)) for group in foot]
        return above + raw + below, found


def concatenate(pieces: Sequence[Path], file: Path, gzipped: bool) -> Path:
    if len(pieces) == 1 and not gzipped:
        return pieces[0]
    with open_bytes(file, "wb", gzipped) as whole:
        for piece in pieces:
            with piece.open("rb") as part:
                shutil.copyfileobj(part, whole, WRITTEN_AT_ONCE)
    return file


def restore_text(cleaned: Path, output: Record, undos: Iterator[Record], to: BinaryIO) -> None:
    encoding = output["encoding"]
    with open_bytes(cleaned, "rb", output["gzip"]) as file:
        to.write(file.read(output["bom"]))
        for undo in undos:
            kept, removed, inserted = (unpack_ints(undo[name]) for name in COUNTS)
            back = Splices(kept, removed, inserted, unpack_bytes(undo["text"]))
            original, _ = back.apply(_recoded(file.read(undo["bytes"]), encoding, "utf-8"))
            if zlib.crc32(original) != undo["crc32"]:
                raise FormatError(f'The change log does not lead back from "{cleaned}".')
            to.write(_recoded(original, "utf-8", encoding))


def refuse_respelling(content: Content) -> None:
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


def _recoded(text: bytes, old: str, new: str) -> bytes:
    return text if old == new else text.decode(old).encode(new)
