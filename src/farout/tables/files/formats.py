"""The formats that can be written, and which one a file's name asks for."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal, cast, get_args

from farout.errors import OptionError

FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".arrows": "arrow-stream",
    ".xlsx": "xlsx",
}
TEXT_FORMATS = ("csv", "tsv", "jsonl")
SEPARATORS = {"csv": ",", "tsv": "\t"}
Columnar = Literal["parquet", "arrow", "arrow-stream"]
COLUMNAR_FORMATS = get_args(Columnar)
OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"

GZIP_LEVEL = 4
"""Higher levels save a few percent of a table's size and take several times as long."""


def zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def extension(path: Path) -> str:
    """The extension in lower case, looking past ".gz"."""
    return Path(path.stem if zipped(path) else path.name).suffix.lower()


def same_ending(path: Path | None, out: Path) -> bool:
    return path is not None and extension(path) == extension(out)


def format_of(path: Path) -> str:
    """The format that the name asks for."""
    format = FORMATS.get(extension(path))
    if format is None or (zipped(path) and format not in TEXT_FORMATS):
        raise OptionError(
            f'Cannot tell which format to write from the name "{path.name}". End it in .csv, '
            ".tsv, .jsonl (each with or without .gz), .parquet, .arrow or .xlsx."
        )
    return format


@contextmanager
def open_bytes(path: Path, mode: Literal["rb", "wb"], gzipped: bool) -> Iterator[BinaryIO]:
    """The file's content. Gzip's header gets no name or time, so equal tables give equal files."""
    with path.open(mode) as file:
        if not gzipped:
            yield file
            return
        with gzip.GzipFile("", mode, GZIP_LEVEL, file, mtime=0) as content:
            yield cast(BinaryIO, content)
