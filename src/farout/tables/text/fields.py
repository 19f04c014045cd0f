"""A range of delimited text as columns: one typed parse if it is tidy, more care if it is not."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.errors import InputError
from farout.tables.cells.tally import Cells, Kinds
from farout.tables.files.limits import LONGEST_ROW, long_row
from farout.tables.source import unnamed
from farout.tables.text.bytewise import as_utf8, count_of, has_leading_zero, marked, unused_marks
from farout.tables.text.chunks import Chunk
from farout.tables.text.records import LF, QUOTE, Records, blank, split_some

_IN_PROSE = re.compile(rb"(?<=[^0-9,]), [A-Za-z\x80-\xff]")


@dataclass(frozen=True)
class DelimitedChunk(Chunk):
    positions: Mapping[str, int]
    """Each column's field, for every field up to the last in use."""
    needed: int
    """The fields that a row must have. It may leave out the others."""
    awkward: bool
    """Whether the dialect is one that a plain CSV parser would misread."""

    @property
    def filler(self) -> bytes:
        quote = b'"' if len(self.positions) > 1 else b""
        return super().filler + self.dialect.separator.encode() + quote

    def records(self, raw: bytes, only: Ints | None = None) -> Records:
        """In a row that is too long by just that, the comma of Smith, John separates nothing."""
        records = super().records(raw) if only is None else split_some(raw, self.dialect, only)
        strays = []
        extra = records.widths - self.dialect.fields
        for row in np.flatnonzero(extra > 0).tolist() if self.dialect.separator == "," else ():
            first = records.firsts[row]
            commas = records.separators[first : first + records.widths[row] - 1].tolist()
            spoken = [at for at in commas if _IN_PROSE.match(raw, at)]
            strays += spoken if len(spoken) == extra[row] < len(commas) else []
        return records.without(np.array(strays)) if strays else records

    def cells(self, kinds: Kinds, regular: bool = False) -> Cells:
        data = self.raw()
        types = self._types(kinds)
        if regular and not _decimal_comma(kinds, types):
            wanted = sorted(self.positions[name] for name in kinds)
            if (frame := self._parse(data, kinds, types, columns=wanted)) is not None:
                return Cells(self._named(frame, kinds), frame.height, frame.height)
        if pl.Int64 in types.values() and has_leading_zero(data, self.dialect.separator):
            types = {name: dtype for name, dtype in types.items() if dtype != pl.Int64}
        cells = self._tidy(data, kinds, types) or self._untidy(data, kinds, types)
        texts = (column for column in cells.columns.values() if column.dtype == pl.String)
        if len(data) > LONGEST_ROW and any((t.str.len_bytes() > LONGEST_ROW).any() for t in texts):
            raise long_row(self.content.name)
        return cells

    def _types(self, kinds: Kinds) -> dict[str, pl.DataType]:
        """The columns that the parser can type. It takes one decimal mark for all of them."""
        bare = {name: kind for name, kind in kinds.items() if kind.bare_numbers}
        pointed = {name: kind for name, kind in bare.items() if kind.style.decimal == "."}
        chosen = pointed if pointed or self.dialect.separator == "," else bare
        return {name: kind.dtype for name, kind in chosen.items()}

    def _tidy(self, data: bytes, kinds: Kinds, types: Mapping[str, pl.DataType]) -> Cells | None:
        """The cells, if every line is a full row."""
        quoted = b'"' in data
        if self.awkward or not data or (quoted and count_of(data, QUOTE) % 2):
            return None
        frame = self._parse(data, kinds, types)
        typed = frame is not None
        if frame is None and (frame := self._parse(data, kinds, {})) is None:
            return None
        width, rows = len(self.positions), frame.height
        if any(extra.null_count() < rows for extra in frame.get_columns()[width:]):
            return None
        cells = Cells(self._named(frame, kinds), rows, rows, regular=typed)
        if self._all_full(data, frame) and (
            not quoted or count_of(data, LF) + (data[-1] != LF) == rows
        ):
            return cells
        records = self.records(data)
        if len(records) != rows or (records.widths < self.needed).any():
            return None
        return _with_lines(cells, records)

    def _all_full(self, data: bytes, frame: pl.DataFrame) -> bool:
        """True only if no row is short or blank. The parser pads those with nulls."""
        unfinished = _empty(frame.to_series(len(self.positions) - 1))
        if not unfinished.any():
            return True
        if _empty(frame.to_series(0).filter(unfinished)).any():
            return False
        separators = _outside_text(data, frame, self.dialect.separator)
        return separators == frame.height * (self.dialect.fields - 1)

    def _untidy(self, data: bytes, kinds: Kinds, types: Mapping[str, pl.DataType]) -> Cells:
        """The cells, parsed from a copy in which only true separators and line ends count."""
        records = self.records(data)
        ragged = self._ragged(data, records)
        separator, line_end = unused_marks(data, self.content.name)
        copy = marked(data, records.take(~ragged), separator, line_end)
        copy, garbled = as_utf8(copy)
        # A first line of the right width tells the parser how many fields to expect.
        copy = (separator * (self.dialect.fields - 1) + line_end).encode() + copy
        marks = {"separator": separator, "eol_char": line_end, "quote_char": None}
        options = {**marks, "truncate_ragged_lines": True}
        frame = self._parse(copy, kinds, types, **options)
        if frame is None and (frame := self._parse(copy, kinds, {}, **options)) is None:
            raise InputError(f"Cannot read {self.content.name} as delimited text.")
        frame = frame[np.where(ragged, 0, np.cumsum(~ragged))] if ragged.any() else frame[1:]
        columns = self._named(frame, kinds)
        if b'"' in data:
            columns = {name: _unquoted(column) for name, column in columns.items()}
        cells = Cells(columns, len(records), 0, ragged=np.flatnonzero(ragged), garbled=garbled)
        return _with_lines(cells, records)

    def _ragged(self, data: bytes, records: Records) -> Bools:
        width = len(self.positions)
        ragged = records.widths < self.needed
        long = np.flatnonzero(records.widths > width)
        beyond, _ = records.field(long, width)
        ragged[long] = ~blank(data, beyond, records.ends[long], self.filler + b'"')
        return ragged

    def _parse(
        self, data: bytes, kinds: Kinds, types: Mapping[str, pl.DataType], **options: Any
    ) -> pl.DataFrame | None:
        """None if Polars refuses. Columns without a type are read as text."""
        schema: dict[str, pl.DataType] = {str(at): pl.String() for at in range(self.dialect.fields)}
        schema |= {str(self.positions[name]): dtype for name, dtype in types.items()}
        missing = {
            str(self.positions[name]): kinds[name].style.missing
            for name in types
            if kinds[name].style.missing
        }
        commas = _decimal_comma(kinds, types)
        options = {"separator": self.dialect.separator, "decimal_comma": commas, **options}
        try:
            frame = pl.read_csv(
                data, has_header=False, schema=schema, null_values=missing or None, **options
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return None
        # Told of decimal commas, Polars still takes the point in 1.234 for a decimal one.
        return None if commas and _outside_text(data, frame, ".") else frame

    def _named(self, frame: pl.DataFrame, kinds: Kinds) -> dict[str, pl.Series]:
        return {name: unnamed(frame.get_column(str(self.positions[name]))) for name in kinds}


def _decimal_comma(kinds: Kinds, types: Mapping[str, pl.DataType]) -> bool:
    return any(kinds[name].style.decimal == "," for name in types)


def _outside_text(data: bytes, frame: pl.DataFrame, char: str) -> int:
    """How often a character is in the bytes but not in a text column parsed from them."""
    texts = (column for column in frame if column.dtype == pl.String)
    inside = sum(int(text.str.count_matches(char, literal=True).sum()) for text in texts)
    return count_of(data, ord(char)) - inside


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
