"""Where the rows and fields of delimited text lie in its bytes."""

import re
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from farout.arrays import Bools, Ints

Bytes = NDArray[np.uint8]
LF, CR, QUOTE = b'\n\r"'
PIECE = 2**18
"""The bytes compared at once: few enough to stay in the processor's cache."""
PICKING_COST, BYTES_PER_PICK = 8, 2000
"""How many bytes can be split in the time that it takes to pick out one byte, and one record."""


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    """A space stands for any run of spaces."""
    line_end: str = "\n"
    """The first one in the file. "\\n" always ends a line; a lone "\\r" only if it is this."""
    quoting: bool = True
    fields: int = 0
    """In the usual row, once that is known."""


@dataclass(frozen=True)
class Records:
    """Byte offsets, one entry for each record."""

    starts: Ints
    ends: Ints
    """Before the line end."""
    stops: Ints
    """After the line end."""
    lines: Ints
    """The 0-based line on which the record starts."""
    widths: Ints
    """The number of fields."""
    firsts: Ints
    """Where the record's separators begin in `separators`."""
    separators: Ints
    """The offset of every separator in the bytes that is not inside quotes."""
    line_count: int
    picked: bool = False
    """Whether these are only some records of the bytes, each numbered by its line."""

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def offsets(self) -> Ints | None:
        """The lines, or None if they are simply 0, 1, 2 and so on."""
        return self.lines if len(self) and self.lines[-1] >= len(self) else None

    def take(self, rows: Ints | Bools | slice) -> "Records":
        each = ("starts", "ends", "stops", "lines", "widths", "firsts")
        return replace(self, **{name: getattr(self, name)[rows] for name in each})

    def entries(self, rows: Ints) -> Ints:
        """Where these records of the bytes are in the arrays."""
        return np.searchsorted(self.lines, rows) if self.picked else rows

    def field(self, rows: Ints, position: int) -> tuple[Ints, Ints]:
        """The spans of one field, quotes and padding included; empty where a row is too short."""
        starts, ends = self.ends[rows], self.ends[rows]
        widths, after = self.widths[rows], self.firsts[rows] + position
        ends[widths > position + 1] = self.separators[after[widths > position + 1]]
        if position == 0:
            return self.starts[rows], ends
        starts[widths > position] = self.separators[after[widths > position] - 1] + 1
        return starts, ends

    def without(self, separators: Ints) -> "Records":
        """These records, with the separators at these offsets as ordinary characters."""
        rest = np.setdiff1d(self.separators, separators, assume_unique=True)
        firsts = np.searchsorted(rest, self.starts)
        widths = np.searchsorted(rest, self.ends) - firsts + 1
        return replace(self, separators=rest, firsts=firsts, widths=widths)

    def cells(self, data: bytes, row: int) -> list[str]:
        """One record's fields as text, without quotes or padding."""
        first, text = self.firsts[row], data[self.starts[row] : self.ends[row]]
        if self.widths[row] > 1 and b'"' not in text:
            plain = text.decode(errors="replace").split(chr(data[self.separators[first]]))
            if len(plain) == self.widths[row]:
                return list(map(str.strip, plain))
        inner = self.separators[first : first + self.widths[row] - 1].tolist()
        edges = pairwise([int(self.starts[row]) - 1, *inner, int(self.ends[row])])
        cells = [data[before + 1 : end].decode(errors="replace").strip() for before, end in edges]
        return [
            cell[1:-1].replace('""', '"').strip() if cell[:1] == '"' == cell[1:][-1:] else cell
            for cell in cells
        ]


def split(data: bytes, dialect: Dialect) -> Records:
    """Every record, blank ones included."""
    codes = np.frombuffer(data, np.uint8)
    all_breaks = _breaks(codes, dialect)
    quotes = _without_runaways(data, _quotes(data, dialect), dialect)
    breaks = _outside(all_breaks, quotes)
    if len(data) > (breaks[-1] + 1 if len(breaks) else 0):
        breaks = np.append(breaks, len(data))
    starts = np.concatenate([[0], breaks + 1])[:-1]
    lines = np.searchsorted(all_breaks, starts) if len(quotes) else np.arange(len(starts))
    separators = _separators(codes, _offsets(codes, ord(dialect.separator)), quotes, dialect)
    return _records(codes, starts, breaks, lines, separators, len(all_breaks))


def split_some(data: bytes, dialect: Dialect, rows: Ints) -> Records:
    """At least these ascending records, of bytes that have one on each line."""
    if dialect.line_end == "\r" or len(rows) * BYTES_PER_PICK > len(data):
        return split(data, dialect)
    codes = np.frombuffer(data, np.uint8)
    before, breaks = _line_feeds(codes, np.concatenate([rows - 1, rows])).reshape(2, -1)
    starts = np.where(rows > 0, before + 1, 0)
    if (sizes := breaks - starts).sum() * PICKING_COST > len(data):
        return split(data, dialect)
    inside = np.repeat(breaks - sizes.cumsum(), sizes) + np.arange(sizes.sum())
    quotes = _without_runaways(data, _quotes(data, dialect), dialect)
    found = _separators(codes, inside[codes[inside] == ord(dialect.separator)], quotes, dialect)
    return replace(_records(codes, starts, breaks, rows, found, 0), picked=True)


def _records(
    codes: Bytes, starts: Ints, breaks: Ints, lines: Ints, separators: Ints, line_count: int
) -> Records:
    firsts = np.searchsorted(separators, starts)
    return Records(
        starts=starts,
        ends=breaks - ((breaks > starts) & (codes[breaks - 1] == CR)),
        stops=np.minimum(breaks + 1, len(codes)),
        lines=lines,
        widths=np.diff(firsts, append=len(separators)) + 1,
        firsts=firsts,
        separators=separators,
        line_count=line_count,
    )


def whole_records(data: bytes, dialect: Dialect) -> int:
    """The length of the records that are complete in bytes that were cut off anywhere."""
    breaks = _breaks(np.frombuffer(data, np.uint8), dialect)
    breaks = _outside(breaks, _quotes(data, dialect, cut_off=True))
    if data.endswith(b"\r"):
        breaks = breaks[breaks < len(data) - 1]
    return int(breaks[-1]) + 1 if len(breaks) else 0


def blank(data: bytes, starts: Ints, ends: Ints, filler: bytes) -> Bools:
    """Which spans hold nothing but filler bytes."""
    codes, is_filler = np.frombuffer(data, np.uint8), _byte_set(filler)
    found = starts >= ends
    unsure = np.flatnonzero(~found)
    # Nearly every span is settled by a byte near one of its ends.
    for step in range(4):
        unsure = unsure[is_filler[codes[starts[unsure] + step]]]
        unsure = unsure[is_filler[codes[ends[unsure] - 1 - step]]]
        found[unsure[ends[unsure] - starts[unsure] <= 2 * step + 2]] = True
        unsure = unsure[~found[unsure]]
    spans = zip(starts[unsure].tolist(), ends[unsure].tolist(), strict=True)
    found[unsure] = [not data[start:end].strip(filler) for start, end in spans]
    return found


def _byte_set(members: bytes) -> Bools:
    table = np.zeros(256, np.bool_)
    table[list(members)] = True
    return table


def _breaks(codes: Bytes, dialect: Dialect) -> Ints:
    """The offset of the last byte of each line end."""
    if dialect.line_end != "\r":
        return _offsets(codes, LF)
    breaks = codes == LF
    breaks |= (codes == CR) & ~np.append(breaks[1:], False)
    return np.flatnonzero(breaks)


def _offsets(codes: Bytes, code: int) -> Ints:
    starts = range(0, len(codes) or 1, PIECE)
    return np.concatenate([np.flatnonzero(codes[at : at + PIECE] == code) + at for at in starts])


def _line_feeds(codes: Bytes, lines: Ints) -> Ints:
    """Where each of these lines ends. Counting 64 bytes at a time spares listing all the others."""
    bits = np.zeros(len(codes) // 64 + 1, np.uint64).view(np.uint8)
    for at in range(0, len(codes), PIECE):
        packed = np.packbits(codes[at : at + PIECE] == LF)
        bits[at // 8 : at // 8 + len(packed)] = packed
    bits[len(codes) // 8] |= 128 >> len(codes) % 8  # The last line may have no end of its own.
    counts = np.bitwise_count(bits.view(np.uint64)).cumsum(dtype=np.int32)
    words = counts.searchsorted(lines.astype(np.int32), "right")
    within = np.unpackbits(bits.reshape(-1, 8)[words], axis=1).cumsum(axis=1, dtype=np.int8)
    earlier = counts[words] - within[:, -1]
    return np.asarray(64 * words + (within > (lines - earlier)[:, None]).argmax(axis=1))


def _separators(codes: Bytes, found: Ints, quotes: Ints, dialect: Dialect) -> Ints:
    """Of the offsets at which the separator is `found`, those where it parts two fields."""
    if dialect.separator == " ":
        found = found[(found > 0) & ~_byte_set(b" \r\n")[codes[found - 1]]]
    return _outside(found, quotes)


def _outside(offsets: Ints, quotes: Ints) -> Ints:
    return offsets[np.searchsorted(quotes, offsets) & 1 == 0] if len(quotes) else offsets


def _without_runaways(data: bytes, quotes: Ints, dialect: Dialect) -> Ints:
    """The quotes, less each pair whose lines are all records by themselves: its first quote was
    never closed, and the second is an inch or ditto mark."""
    if dialect.fields < 2 or len(quotes) % 2 or not len(quotes):
        return quotes
    pairs, breaks = quotes.reshape(-1, 2), _breaks(np.frombuffer(data, np.uint8), dialect)
    lines, edges = np.searchsorted(breaks, pairs), np.concatenate([[-1], breaks, [len(data)]])
    kept = np.ones(len(pairs), np.bool_)
    for at in np.flatnonzero(lines[:, 0] < lines[:, 1]).tolist():
        text = data[edges[lines[at, 0]] + 1 : edges[lines[at, 1] + 1]]
        rows = [row.split(dialect.separator.encode()) for row in text.splitlines() if row]
        if all(len(row) == dialect.fields for row in rows):
            numbers = (sum(map(_is_number, cells)) for cells in zip(*rows, strict=True))
            kept[at] = max(numbers) < 0.8 * len(rows)
    return pairs[kept].ravel()


def _is_number(cell: bytes) -> bool:
    return cell.translate(None, b" +-.,").isdigit()


def _quotes(data: bytes, dialect: Dialect, cut_off: bool = False) -> Ints:
    """The offsets at which quoting turns on and off in turn.

    A quote that does not wrap a whole field, as in `5" pipe`, is an ordinary character.
    """
    if not dialect.quoting or b'"' not in data:
        return np.empty(0, np.int64)
    codes = np.frombuffer(data, np.uint8)
    quotes = _offsets(codes, QUOTE)
    opening, closing = quotes[::2], quotes[1::2]
    edge = _byte_set(b'\r\n"' + dialect.separator.encode())
    if (
        (cut_off or len(opening) == len(closing))
        and edge[codes[opening[opening > 0] - 1]].all()
        and edge[codes[closing[closing < len(data) - 1] + 1]].all()
    ):
        return quotes
    edges = re.escape(dialect.separator) + r"\r\n"
    unclosed = r"|\Z" if cut_off else ""
    quoted = rf'(?<![^{edges}]) *+("(?:[^"]++|"")*+(?:"(?= *(?![^{edges}])){unclosed}))'
    spans = (match.span(1) for match in re.finditer(quoted.encode(), data))
    turns = np.fromiter(chain.from_iterable(spans), np.int64)
    # A span ends after its closing quote, which is where a separator may stand.
    turns[1::2] -= (turns[1::2] < len(data)) | (not cut_off)
    return turns
