"""Cells as their owner wrote them, where the values that methods judge have lost something.

A float does not tell version 1.10 from 1.1, an instant has no local clock, and >5000 is no number.
Each view here is a part of the same rows, so whatever reads a part can read a view instead.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from farout.arrays import Ints
from farout.tables.batch import as_cell_text, as_labels
from farout.tables.cells.kinds import Kind
from farout.tables.cells.meaning import named_as_key, named_as_version
from farout.tables.cells.offsets import as_moment_text, in_utc, local_clock, with_offsets, zone_of
from farout.tables.cells.spelling import MISSING
from farout.tables.partitions import unwrapped
from farout.tables.source import DerivedPart, Part, StoredPart, some_rows, unnamed

TYPED = Kind("nothing")
"""Of a column that came with a type of its own."""


def kinds_of(part: Part) -> Mapping[str, Kind]:
    """Of the columns that were read from text."""
    return getattr(unwrapped(part), "kinds", {})


def text_of(part: Part, name: str, rows: Ints | None = None) -> pl.Series | None:
    """The cells behind a column's values, null where blank. None if they were never text."""
    if (kind := kinds_of(part).get(name)) is None or kind.is_text:
        return None
    cells: pl.Series = unwrapped(part).written(name)  # type: ignore[attr-defined]
    cells = cells if rows is None else cells.gather(rows)
    if cells.dtype != pl.String:
        return None
    cells = cells.str.strip_chars()
    return cells.set(cells.is_in(list(MISSING)), None)


def beside(column: str, what: str = "text") -> str:
    """The name under which something of a column stands next to it in a frame."""
    return f"{column}\x1f{what}"


class Cells(NamedTuple):
    """Of one column."""

    name: str
    values: pl.Series
    kind: Kind
    text: Callable[[], pl.Series | None]
    """Only called where it matters, since it may read the file again."""


@dataclass(frozen=True, eq=False)
class View(DerivedPart):
    change: Callable[[Cells], pl.Series]

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return self._changed(self.part.read(columns), None)

    def take(self, rows: Ints, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return self._changed(some_rows(self.part, rows, columns), rows)

    def _changed(self, frame: pl.DataFrame, rows: Ints | None) -> pl.DataFrame:
        kinds, changed = kinds_of(self.part), {}
        for each in frame:
            name, text = each.name, partial(text_of, self.part, each.name, rows)
            changed[name] = self.change(Cells(name, unnamed(each), kinds.get(name, TYPED), text))
        return pl.DataFrame(changed)

    def arrow(self, frame: pl.DataFrame) -> Any:
        own = self.part.read()
        return self.part.arrow(own) if isinstance(self.part, StoredPart) else own.to_arrow()


def on_local_clock(part: Part) -> View:
    """Times that have a zone or an offset, as the clock on the wall showed them."""
    return View(part, _local)


def in_binary(part: Part) -> View:
    """Numbers in single precision by their binary values, and not as they print."""
    return View(part, _binary)


def as_compared(part: Part) -> View:
    """Cells are equal here just if they name the same thing. Times do by their instant."""
    return View(part, _compared)


def as_written(part: Part) -> View:
    """For a reader: as they are compared, but times with their own offsets."""
    return View(part, _shown)


def as_kept(part: Part, keys: Collection[str] = ()) -> View:
    """For a program: with the types of their values, unless that would respell a name or a time.
    `keys` are known to name things."""
    return View(part, partial(_kept, keys, not isinstance(unwrapped(part), StoredPart)))


def shown_time(times: pl.Series, text: pl.Series) -> pl.Series:
    return with_offsets(in_utc(times), local_clock(times, text)).fill_null(text)


def or_text(values: pl.Series, text: pl.Series) -> pl.Series:
    """The values spelled out, and the text of each cell that has none."""
    return spelled_cells(values).fill_null(text)


def spelled_cells(column: pl.Series) -> pl.Series:
    """Cells of any type, as a person would read them."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return pl.repeat("not shown", len(column), eager=True)
    if column.dtype == pl.Binary:
        return unnamed(column).bin.encode("hex")
    if column.dtype == pl.Duration:
        return as_labels(column)
    return as_moment_text(column) if column.dtype == pl.Datetime else as_cell_text(column)


def digits_of(name: str, text: pl.Series) -> pl.Series:
    """pandas writes 1001.0 for the whole numbers of a column with a blank."""
    return text if named_as_version(name) else text.str.strip_suffix(".0")


def _local(cells: Cells) -> pl.Series:
    return local_clock(cells.values, cells.text()) if zone_of(cells.values.dtype) else cells.values


def _binary(cells: Cells) -> pl.Series:
    return cells.values.cast(pl.Float64) if cells.values.dtype == pl.Float32 else cells.values


def _shown(cells: Cells) -> pl.Series:
    if zone_of(cells.values.dtype) and (text := cells.text()) is not None:
        return shown_time(cells.values, text)
    return _compared(cells)


def _compared(cells: Cells) -> pl.Series:
    name, values, kind, _ = cells
    digits = kind.dtype.is_numeric() and kind.style.bare
    respelled = digits and (kind.dtype.is_float() or kind.style.width > 1)
    if not (respelled or kind.strays) or (text := cells.text()) is None:
        return values
    return digits_of(name, text) if digits else or_text(values, text)


def _kept(keys: Collection[str], all_text: bool, cells: Cells) -> pl.Series:
    name, values, kind, _ = cells
    if kind.formats and not (all_text or name in keys) and (text := cells.text()) is not None:
        return text
    naming = name in keys or named_as_version(name) or named_as_key(name)
    if naming or kind.uneven or kind.style.width > 1 or zone_of(kind.dtype):
        return values if kind.family == "durations" else _shown(cells)
    return values
