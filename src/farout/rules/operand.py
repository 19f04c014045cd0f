"""A column as a condition reads it: by its values, and by its text where that says more."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from farout.rules.times import as_times_of_day, offset_name
from farout.tables.batch import as_labels
from farout.tables.cells.dates import formats_of, parse_dates
from farout.tables.cells.kinds import Kind
from farout.tables.cells.offsets import in_utc, local_clock, zone_of
from farout.tables.cells.spelling import BOUND
from farout.tables.source import Part, as_floats, present, unnamed
from farout.tables.written import beside, digits_of, kinds_of, or_text, shown_time, text_of

Holds: TypeAlias = Literal["numbers", "words", "dates", "times", "durations", "other"]
TYPES: Mapping[Holds, pl.DataType] = {
    "numbers": pl.Float64(),
    "words": pl.String(),
    "dates": pl.Datetime("us"),
}
_ENDS = r"^(?:(?<sign>[<>≤≥]=?) ?(?<limit>.+)|(?<least>[^+]+?) ?\+(?<unit>.*))$"
FAR = 1e100
"""Stands for the open end of a bound, and can still be multiplied."""


@dataclass(frozen=True)
class Operand:
    """A column as a condition reads it, whatever type it arrives in."""

    name: str
    """As the condition spells it."""
    column: str
    holds: Holds
    codes: tuple[float, ...] = ()
    """Values that stand for missing."""
    formats: tuple[str, ...] = ()
    """How dates are spelled, if they come as text or digits."""

    def typed(self, frame: pl.DataFrame) -> pl.Series:
        """Times that have a zone are given by their local clock."""
        cells, text = unnamed(frame.get_column(self.column)), _next_to(frame, self.column, "text")
        if self.holds == "words" and text is not None:
            return digits_of(self.column, text) if cells.dtype.is_numeric() else text
        if self.holds == "words":
            return as_labels(cells)
        if zone_of(cells.dtype):
            return local_clock(cells, text)
        if cells.dtype == pl.Float32 and self.holds == "numbers":
            return as_floats(cells)
        if self.holds in ("other", held(cells.dtype)):
            # Small and unsigned integers would wrap around.
            narrow = cells.dtype.is_integer() and cells.dtype not in (pl.Int64, pl.Int128)
            wide = pl.Int128 if cells.dtype == pl.UInt64 else pl.Int64
            return cells.cast(wide) if narrow else cells
        if self.holds in ("times", "durations"):
            times = as_times_of_day(as_labels(cells)) if cells.dtype != pl.Duration else cells
            return times if self.holds == "times" else times.cast(pl.Duration("us"))
        if not present(cells).count():
            return pl.Series(dtype=TYPES[self.holds]).clear(len(cells))
        if self.holds == "dates":
            texts = as_labels(cells)
            return parse_dates(texts, self.formats or formats_of(texts.drop_nulls().unique()))
        return cells.cast(pl.Float64)

    def known(self, frame: pl.DataFrame) -> pl.Series:
        """With null for NaN and for the codes."""
        cells = present(self.typed(frame))
        if not self.codes:
            return cells
        return cells.set(cells.cast(pl.Float64).is_in(list(self.codes)).fill_null(False), None)

    def offsets(self, frame: pl.DataFrame, clock: pl.Series) -> dict[str, pl.Series]:
        """How far the `typed` times are ahead of UTC, under the name that the SQL gives that."""
        cells = unnamed(frame.get_column(self.column))
        if self.holds == "words" or not zone_of(cells.dtype):
            return {}
        return {offset_name(self.name): (clock - in_utc(cells)).fill_null(strategy="zero")}

    def bounds(self, frame: pl.DataFrame) -> tuple[pl.Series, pl.Series] | None:
        """The least and the most that each cell such as >5000 stands for, and null for the rest."""
        low, high = (_next_to(frame, self.column, end) for end in ("low", "high"))
        usable = self.holds == "numbers" and low is not None and low.count()
        return (low, high) if usable and low is not None and high is not None else None


def held(dtype: pl.DataType) -> Holds:
    if dtype.is_numeric():
        return "numbers"
    if dtype in (pl.Date, pl.Datetime):
        return "dates"
    return "words" if dtype in (pl.String, pl.Categorical, pl.Enum) else "other"


def cells_for(part: Part, names: Sequence[str], operands: Iterable[Operand]) -> pl.DataFrame:
    """These columns, and beside them what the operands need of their text."""
    frame, kinds, more = part.read(names), kinds_of(part), {}
    wordy = {each.column for each in operands if each.holds == "words"}
    for name in kinds.keys() & set(names):
        kind = kinds[name]
        needed = kind.strays or zone_of(kind.dtype) or name in wordy
        if needed and (text := text_of(part, name)) is not None:
            more[beside(name, "text")] = text
            if kind.strays and kind.dtype.is_numeric():
                more[beside(name, "low")], more[beside(name, "high")] = _bounds(text, kind)
    return pl.DataFrame(frame.to_dict() | more) if more else frame


def quoted(frame: pl.DataFrame, operands: Iterable[Operand]) -> pl.DataFrame:
    """For a reason: with times as written, and the text of any cell that has no value."""
    columns = {}
    for each in operands:
        cells, text = unnamed(frame.get_column(each.column)), _next_to(frame, each.column, "text")
        if text is not None and each.holds == "words":
            cells = each.typed(frame)
        elif text is not None:
            cells = shown_time(cells, text) if zone_of(cells.dtype) else or_text(cells, text)
        columns[each.column] = cells
    return pl.DataFrame(columns)


def _next_to(frame: pl.DataFrame, column: str, what: str) -> pl.Series | None:
    found = frame.get_column(beside(column, what), default=None)
    return None if found is None else unnamed(found)


def _bounds(text: pl.Series, kind: Kind) -> tuple[pl.Series, pl.Series]:
    rows = text.str.contains(BOUND).arg_true()
    sign, limit, least, unit = text.gather(rows).str.extract_groups(_ENDS).struct.unnest()
    limits = kind.style.parse(limit.fill_null(least + unit), whole=False).to_numpy()
    below = sign.str.contains("[<≤]").fill_null(False).to_numpy()
    strict = sign.is_in(["<", ">"]).fill_null(False).to_numpy()
    near = np.where(strict, np.nextafter(limits, np.where(below, -math.inf, math.inf)), limits)
    ends = np.full((2, len(text)), np.nan)
    ends[:, rows] = np.where(below, -FAR, near), np.where(below, near, FAR)
    ends[:, np.isnan(ends).any(axis=0)] = np.nan
    return pl.Series(ends[0], nan_to_null=True), pl.Series(ends[1], nan_to_null=True)
