"""A file's text as UTF-8 bytes that can be read by range, however the file stores it."""

import atexit
import codecs
import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, cast

from farout.errors import InputError
from farout.tables.files.limits import LONGEST_ROW, MEGABYTE, long_row, text_part_size
from farout.tables.files.options import Reading

GZIP_MAGIC = b"\x1f\x8b"
ENCODINGS = "ascii utf-8 utf-8-sig utf-16 cp1250 cp1251 cp1252 cp1254 cp932 cp949 gb18030".split()
"""What spreadsheets save text in. With rarer ones on offer, a few accents would mislead."""
ENCODING_SAMPLE = 8 * MEGABYTE
"""The bytes that decide whether text is UTF-8. More would slow every large file for a rare late
accent. chardet tells the code pages apart by the first 16 KB."""


@dataclass(frozen=True)
class Stored:
    """Bytes as they were given: a file, or what came down a pipe."""

    name: str
    path: Path | None
    """None for a pipe."""
    place: Path | bytes = field(repr=False)
    """Where the bytes are now."""

    def open(self) -> BinaryIO:
        return io.BytesIO(self.place) if isinstance(self.place, bytes) else self.place.open("rb")

    def stamp(self) -> tuple[int, int]:
        """The size and the time of the last change."""
        if isinstance(self.place, bytes):
            return len(self.place), 0
        status = self.place.stat()
        return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Content:
    """The file is `bom + text.encode(encoding)`, gzipped if it says so."""

    stored: Stored
    stamp: tuple[int, int]
    gzipped: bool
    encoding: str
    bom: bytes
    size: int = 0
    """Of the text as UTF-8."""
    unpacked: Path | None = None
    """A temporary UTF-8 copy of a packed file that is too large to unpack at every read."""

    @property
    def name(self) -> str:
        return self.stored.name

    @property
    def packed(self) -> bool:
        """Whether a range can only be reached by decoding the file from its start."""
        return self.unpacked is None and (self.gzipped or self.encoding != "utf-8")

    def read(self, start: int, stop: int) -> bytes:
        with explained(self.name):
            if self.stored.stamp() != self.stamp:
                raise InputError(f"{self.name} has changed since it was read. Run this again.")
            if self.packed:
                text = bytearray()
                for block in self.blocks():
                    text += block
                    if len(text) >= stop:
                        break
                return bytes(memoryview(text)[start:stop])
            with self.unpacked.open("rb") if self.unpacked else self.stored.open() as stream:
                stream.seek(start if self.unpacked else start + len(self.bom))
                return stream.read(stop - start)

    def blocks(self) -> Iterator[bytes]:
        return in_utf8(self._stored_blocks(), self.encoding)

    def _stored_blocks(self) -> Iterator[bytes]:
        with _unzipped(self.stored, self.gzipped) as stream:
            stream.read(len(self.bom))
            unbroken = 0
            while block := stream.read(MEGABYTE):
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
                if unbroken > 2 * LONGEST_ROW:
                    raise long_row(self.name)
                yield block


def open_content(stored: Stored, reading: Reading) -> Content:
    with explained(stored.name):
        with stored.open() as stream:
            gzipped = stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC
        with _unzipped(stored, gzipped) as stream:
            sample = stream.read(ENCODING_SAMPLE)
        encoding, bom = with_byte_order(encoding_of(sample, reading), sample)
        content = Content(stored, stored.stamp(), gzipped, encoding, bom)
        if not content.packed:
            return replace(content, size=content.stamp[0] - len(bom))
        size = 0
        for block in content.blocks():
            if (size := size + len(block)) > 2 * text_part_size():
                return _unpack(content)
        return replace(content, size=size)


def encoding_of(sample: bytes, reading: Reading) -> str:
    if reading.encoding:
        return reading.encoding
    # chardet takes a twentieth of a second to say the same. UTF-16 has a zero in each line end.
    if b"\0" not in sample:
        if sample.isascii():
            return reading.code_page or "utf-8"
        with suppress(UnicodeError):
            codecs.getincrementaldecoder("utf-8")().decode(sample)
            return "utf-8"
    import chardet

    found = chardet.detect(sample, max_bytes=ENCODING_SAMPLE, include_encodings=ENCODINGS)
    # ASCII is UTF-8 so far. The library names no encoding for text with many control characters.
    named = "utf-8" if found["encoding"] in ("ascii", None) else found["encoding"]
    unicode = str(found["encoding"]).lower().startswith("utf")
    return named if unicode else reading.code_page or named


def in_utf8(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """UTF-8 passes as it is, so that a stray byte can be written back."""
    return blocks if encoding == "utf-8" else map(str.encode, codecs.iterdecode(blocks, encoding))


def with_byte_order(encoding: str, start: bytes) -> tuple[str, bytes]:
    """The codec that writes the same text without a byte-order mark, and the text's own mark."""
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    orders = [f"{codec}-le", f"{codec}-be"] if codec in ("utf-16", "utf-32") else [codec]
    marks = {each: "\ufeff".encode(each, "ignore") for each in orders}
    return next(((each, m) for each, m in marks.items() if start.startswith(m)), (orders[0], b""))


def piped(stream: BinaryIO, name: str, start: bytes = b"") -> Stored:
    """Everything on a pipe, which can be read only once: in memory if it is small."""
    start += stream.read(text_part_size())
    if not (more := stream.read(1)):
        return Stored(name, None, start)
    with _temporary() as copy:
        copy.write(start + more)
        shutil.copyfileobj(stream, copy, MEGABYTE)
    return Stored(name, None, Path(copy.name))


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a failure to get at a file's text into an error that names the file."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name} is not all {getattr(error, 'encoding', 'one encoding of')} text. "
            "Name its encoding with --encoding, such as cp1252 or latin-1."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name}: {reason}.") from None


@contextmanager
def _unzipped(stored: Stored, gzipped: bool) -> Iterator[BinaryIO]:
    with stored.open() as stream:
        yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if gzipped else stream


def _unpack(content: Content) -> Content:
    with _temporary() as copy:
        copy.writelines(content.blocks())
        return replace(content, size=copy.tell(), unpacked=Path(copy.name))


@contextmanager
def _temporary() -> Iterator[BinaryIO]:
    """A private file that lasts as long as this process."""
    with tempfile.NamedTemporaryFile(prefix="farout-", delete=False) as file:
        atexit.register(Path(file.name).unlink, missing_ok=True)
        yield cast(BinaryIO, file)
