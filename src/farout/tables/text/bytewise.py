"""Passes over the bytes of delimited text that cost far less than parsing it."""

import numpy as np

from farout.arrays import Bools
from farout.errors import InputError
from farout.tables.text.records import PIECE, QUOTE, Records

ZERO = ord("0")


def count_of(data: bytes, code: int) -> int:
    codes = np.frombuffer(data, np.uint8)
    starts = range(0, len(data), PIECE)
    return sum(int(np.count_nonzero(codes[at : at + PIECE] == code)) for at in starts)


def as_utf8(data: bytes) -> tuple[bytes, bool]:
    """The text with the replacement character for any stray byte, and whether there was one."""
    valid = data if data.isascii() else data.decode(errors="replace").encode()
    return valid, valid != data


def has_leading_zero(data: bytes, separator: str) -> bool:
    """Whether a field may start like 007, which an integer parser would read as 7."""
    codes = np.frombuffer(data, np.uint8)
    for at in range(0, len(data), PIECE):
        piece = codes[at : at + PIECE + 2]
        before = piece[:-2]
        found = (before == ord(separator)) | (before <= QUOTE)
        found &= piece[1:-1] == ZERO
        found &= piece[2:] - np.uint8(ZERO) < 10
        if found.any():
            return True
    return data[:1] == b"0" and data[1:2].isdigit()


def unused_marks(data: bytes, name: str) -> tuple[str, str]:
    """Two control characters that the text lacks."""
    unused = (chr(code) for code in (*range(1, 9), *range(14, 32)) if code not in data)
    first, second = next(unused, None), next(unused, None)
    if first is None or second is None:
        raise InputError(f"{name} holds binary data among its rows.")
    return first, second


def marked(data: bytes, records: Records, separator: str, line_end: str) -> bytes:
    """These records alone, with other characters for their separators and line ends."""
    if not len(records):
        return b""
    codes = np.append(np.frombuffer(data, np.uint8), np.uint8(0))
    codes[records.separators] = ord(separator)
    codes[records.ends] = ord(line_end)
    edges = np.column_stack([records.starts, records.ends + 1]).ravel()
    lengths = np.diff(edges, prepend=0, append=len(codes))
    kept: Bools = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return codes[kept].tobytes()
