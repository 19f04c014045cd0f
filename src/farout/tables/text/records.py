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
PICKING_COST = 8
"""How many bytes can be searched in the time that it takes to pick out one."""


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

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def offsets(self) -> Ints | None:
        """The lines, or None if they are simply 0, 1, 2 and so on."""
        return self.lines if len(self) and self.lines[-1] >= len(self) else None

    def take(self, rows: Ints | Bools | slice) -> "Records":
        each = ("starts", "ends", "stops", "lines", "widths", "firsts")
        return replace(self, **{name: getattr(self, name)[rows] for name in each})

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
        first = self.firsts[row]
        inner = self.separators[first : first + self.widths[row] - 1].tolist()
        edges = pairwise([int(self.starts[row]) - 1, *inner, int(self.ends[row])])
        cells = [data[before + 1 : end].decode(errors="replace").strip() for before, end in edges]
        return [
            cell[1:-1].replace('""', '"').strip() if cell[:1] == '"' == cell[1:][-1:] else cell
            for cell in cells
        ]


def split(data: bytes, dialect: Dialect, only: Ints | None = None) -> Records:
    """Every record, blank ones included. The fields may be found in `only` those ascending
    records, and the others then seem to have one."""
    codes = np.frombuffer(data, np.uint8)
    all_breaks = _breaks(codes, dialect)
    quotes = _without_runaways(data, _quotes(data, dialect), all_breaks, dialect)
    breaks = _outside(all_breaks, quotes)
    stops = breaks + 1
    if len(data) > (stops[-1] if len(stops) else 0):
        stops, breaks = np.append(stops, len(data)), np.append(breaks, len(data))
    starts = np.concatenate([[0], stops])[:-1]
    spans = None if only is None else (starts[only], stops[only])
    separators = _outside(_separators(codes, dialect, spans), quotes)
    if len(separators) < len(starts):  # Seek the few among the many.
        within = np.searchsorted(starts, separators, "right")
        firsts = np.bincount(within, minlength=len(starts) + 1).cumsum()[:-1]
    else:
        firsts = np.searchsorted(separators, starts)
    return Records(
        starts=starts,
        ends=breaks - ((breaks > starts) & (codes[breaks - 1] == CR)) if CR in data else breaks,
        stops=stops,
        lines=np.searchsorted(all_breaks, starts) if len(quotes) else np.arange(len(starts)),
        widths=np.diff(firsts, append=len(separators)) + 1,
        firsts=firsts,
        separators=separators,
        line_count=len(all_breaks),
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


def _separators(codes: Bytes, dialect: Dialect, spans: tuple[Ints, Ints] | None) -> Ints:
    if spans and (sizes := spans[1] - spans[0]).sum() * PICKING_COST < len(codes):
        inside = np.repeat(spans[1] - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        found: Ints = inside[codes[inside] == ord(dialect.separator)]
    else:
        found = _offsets(codes, ord(dialect.separator))
    if dialect.separator == " ":
        return found[(found > 0) & ~_byte_set(b" \r\n")[codes[found - 1]]]
    return found


def _outside(offsets: Ints, quotes: Ints) -> Ints:
    return offsets[np.searchsorted(quotes, offsets) & 1 == 0] if len(quotes) else offsets


def _without_runaways(data: bytes, quotes: Ints, breaks: Ints, dialect: Dialect) -> Ints:
    """The quotes, less each pair whose lines are all records by themselves: its first quote was
    never closed, and the second is an inch or ditto mark."""
    if dialect.fields < 2 or len(quotes) % 2:
        return quotes
    pairs = quotes.reshape(-1, 2)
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
