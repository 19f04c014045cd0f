"""A range of delimited text as columns: one typed parse if it is tidy, more care if it is not."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Bools
from farout.errors import InputError
from farout.tables.reading.chunks import Chunk
from farout.tables.reading.content import explained
from farout.tables.reading.limits import LONGEST_ROW, MEGABYTE, long_row
from farout.tables.reading.records import LF, QUOTE, Records, blank
from farout.tables.reading.tally import Cells, Kinds

ZERO = ord("0")


@dataclass(frozen=True)
class DelimitedChunk(Chunk):
    positions: Mapping[str, int]
    """Each column's field, for every field up to the last in use."""
    fields: int
    """In the usual row, counting any empty ones at its end."""
    awkward: bool
    """Whether the dialect is one that a plain CSV parser would misread."""

    @property
    def filler(self) -> bytes:
        quote = b'"' if len(self.positions) > 1 else b""
        return super().filler + self.dialect.separator.encode() + quote

    def cells(self, kinds: Kinds, regular: bool = False) -> Cells:
        data = self.raw()
        types = {name: kind.parsed_as for name, kind in kinds.items()}
        if regular:
            wanted = sorted(self.positions[name] for name in kinds)
            if (frame := self._parse(data, kinds, types, columns=wanted)) is not None:
                return Cells(self._named(frame, kinds), frame.height, frame.height)
        if pl.Int64 in types.values() and _has_leading_zero(data, self.dialect.separator):
            types = {name: pl.String() if t == pl.Int64 else t for name, t in types.items()}
        cells = self._tidy(data, kinds, types) or self._untidy(data, kinds, types)
        texts = (column for column in cells.columns.values() if column.dtype == pl.String)
        if len(data) > LONGEST_ROW and any((t.str.len_bytes() > LONGEST_ROW).any() for t in texts):
            raise long_row(self.content.name)
        return cells

    def _tidy(self, data: bytes, kinds: Kinds, types: Mapping[str, pl.DataType]) -> Cells | None:
        """The cells, if every line is a full row."""
        quoted = b'"' in data
        if self.awkward or not data or (quoted and _count(data, QUOTE) % 2):
            return None
        frame = self._parse(data, kinds, types)
        typed = frame is not None
        if frame is None and (frame := self._parse(data, kinds, {})) is None:
            return None
        width, rows = len(self.positions), frame.height
        if any(extra.null_count() < rows for extra in frame.get_columns()[width:]):
            return None
        cells = Cells(self._named(frame, kinds), rows, rows, regular=typed)
        # The parser pads short and blank lines with nulls, so their last cell is empty.
        unfinished = _empty(frame.to_series(width - 1))
        if not unfinished.any():
            if not quoted or _count(data, LF) + (data[-1] != LF) == rows:
                return cells
        elif not (
            quoted
            or (unfinished & _empty(frame.to_series(0))).any()
            or _count(data, ord(self.dialect.separator)) < rows * (self.fields - 1)
        ):
            return cells
        records = self.records(data)
        if len(records) != rows or (records.widths < width).any():
            return None
        return _with_lines(cells, records)

    def _untidy(self, data: bytes, kinds: Kinds, types: Mapping[str, pl.DataType]) -> Cells:
        """The cells, parsed from a copy in which only true separators and line ends count."""
        records = self.records(data)
        ragged = self._ragged(data, records)
        separator, line_end = _unused_marks(data, self.content.name)
        copy = _marked(data, records.take(~ragged), separator, line_end)
        # A first line of the right width tells the parser how many fields to expect.
        copy = (separator * (self.fields - 1) + line_end).encode() + copy
        marks = {"separator": separator, "eol_char": line_end, "quote_char": None}
        options = {**marks, "truncate_ragged_lines": True}
        frame = self._parse(copy, kinds, types, **options)
        if frame is None and (frame := self._parse(copy, kinds, {}, **options)) is None:
            with explained(self.content.name):
                data.decode()
            raise InputError(f"Cannot read {self.content.name} as delimited text.")
        frame = frame[np.where(ragged, 0, np.cumsum(~ragged))] if ragged.any() else frame[1:]
        columns = self._named(frame, kinds)
        if b'"' in data:
            columns = {name: _unquoted(column) for name, column in columns.items()}
        return _with_lines(Cells(columns, len(records), 0, ragged=np.flatnonzero(ragged)), records)

    def _ragged(self, data: bytes, records: Records) -> Bools:
        width = len(self.positions)
        ragged = records.widths < width
        long = np.flatnonzero(records.widths > width)
        beyond, _ = records.field(long, width)
        ragged[long] = ~blank(data, beyond, records.ends[long], self.filler + b'"')
        return ragged

    def _parse(
        self, data: bytes, kinds: Kinds, types: Mapping[str, pl.DataType], **options: Any
    ) -> pl.DataFrame | None:
        """None if Polars refuses. Columns without a type are read as text."""
        schema: dict[str, pl.DataType] = {str(at): pl.String() for at in range(self.fields)}
        schema |= {str(self.positions[name]): dtype for name, dtype in types.items()}
        missing = {
            str(self.positions[name]): kinds[name].style.missing
            for name, dtype in types.items()
            if dtype.is_numeric() and kinds[name].style.missing
        }
        options.setdefault("separator", self.dialect.separator)
        try:
            return pl.read_csv(
                data, has_header=False, schema=schema, null_values=missing or None, **options
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return None

    def _named(self, frame: pl.DataFrame, kinds: Kinds) -> dict[str, pl.Series]:
        return {name: frame.get_column(str(self.positions[name])).alias("") for name in kinds}


def _with_lines(cells: Cells, records: Records) -> Cells:
    return replace(cells, lines=records.offsets, line_count=records.line_count)


def _empty(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return (column.str.strip_chars(' \t\r"') == "").fill_null(True)


def _unquoted(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    text = pl.first().str.strip_chars()
    wrapped = text.str.starts_with('"') & text.str.ends_with('"') & (text != '"')
    inner = text.str.strip_prefix('"').str.strip_suffix('"')
    unquoted = pl.when(wrapped).then(inner.str.replace_all('""', '"', literal=True)).otherwise(text)
    return column.to_frame().select(unquoted).to_series()


def _count(data: bytes, code: int) -> int:
    codes = np.frombuffer(data, np.uint8)
    starts = range(0, len(data), MEGABYTE)
    return sum(int(np.count_nonzero(codes[at : at + MEGABYTE] == code)) for at in starts)


def _has_leading_zero(data: bytes, separator: str) -> bool:
    """Whether a field may start like 007, which an integer parser would read as 7."""
    codes = np.frombuffer(data, np.uint8)
    # In pieces that stay in the processor's cache.
    for at in range(0, len(data), MEGABYTE // 4):
        piece = codes[at : at + MEGABYTE // 4 + 2]
        before = piece[:-2]
        found = (before == ord(separator)) | (before <= QUOTE)
        found &= piece[1:-1] == ZERO
        found &= piece[2:] - np.uint8(ZERO) < 10
        if found.any():
            return True
    return data[:1] == b"0" and data[1:2].isdigit()


def _unused_marks(data: bytes, name: str) -> tuple[str, str]:
    """Two control characters that the text lacks."""
    unused = (chr(code) for code in (*range(1, 9), *range(14, 32)) if code not in data)
    first, second = next(unused, None), next(unused, None)
    if first is None or second is None:
        raise InputError(f"{name} holds binary data among its rows.")
    return first, second


def _marked(data: bytes, records: Records, separator: str, line_end: str) -> bytes:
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
