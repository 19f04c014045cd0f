"""What each column can hold, and new values made to fit it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.tables.cells.durations import DurationStyle
from farout.tables.frames.native import NativeSource
from farout.tables.singles import as_printed
from farout.tables.source import Source
from farout.tables.styles import styles_of

# In a file, a computed value is written to this many digits, which hides binary rounding.
FILE_DIGITS = 14
# Powers of ten up to this one are exact.
MOST_PLACES = 22
# The decimal places of a second in each unit of a duration.
TICKS = {"ms": 3, "us": 6, "ns": 9}


class Rounding(NamedTuple):
    """An entry for each column, and a last one that holds nothing, for findings on whole rows."""

    places: Floats
    """Fixed decimal places, or NaN."""
    rigid: Bools
    """Whether the type itself fixes them, as integers and decimals do."""
    single: Bools
    bottom: Floats
    top: Floats
    in_file: bool

    @classmethod
    def of(cls, source: Source) -> "Rounding":
        known = {dtype: _of_type(dtype) for dtype in {*source.schema.values(), pl.Null()}}
        types = [*{**source.schema, **dict.fromkeys(source.fixed, pl.Null())}.values(), pl.Null()]
        places, single, bottom, top = np.array([known[dtype] for dtype in types]).T
        fixed = _duration_places(source) | dict(source.places)
        written = [fixed.get(name, np.nan) for name in source.schema]
        rigid, in_file = places >= 0, not isinstance(source, NativeSource)
        return cls(
            np.where(rigid, places, [*written, np.nan]), rigid, single > 0, bottom, top, in_file
        )

    def takes_numbers(self, column: Ints) -> Bools:
        return self.top[column] > 0

    def holds(self, column: Ints, values: Floats) -> Bools:
        """Whether each value, once in its column, reads as the same number."""
        as_typed = self._replace(in_file=False)
        held = as_typed.fitted(column, values, np.zeros(1), np.ones(1, np.bool_))
        with np.errstate(over="ignore"):
            spelled = as_printed(held.astype(np.float32))
        same: Bools = (held == values) | (self.single[column] & (spelled == values))
        return same

    def fitted(self, column: Ints, new: Floats, inward: Floats, exact: Bools) -> Floats:
        """Each value as its column can hold it, or NaN if it cannot.

        Rounding never goes against `inward`, so that a clipped value stays inside its limit. An
        `exact` value is rounded only if the type demands it.
        """
        with np.errstate(all="ignore"):
            held = new
            if self.in_file or (self.places > 0).any():
                finest = 10.0 ** np.clip(
                    FILE_DIGITS - 1 - np.floor(np.log10(np.abs(new))), 0, MOST_PLACES
                )
                held = np.round(new * finest) / finest if self.in_file else new
            if not np.isnan(self.places).all():
                unit = (10.0**self.places)[column]
                if (self.places > 0).any():  # Further places would only hold binary rounding.
                    held = np.where(unit > finest, np.round(new * finest) / finest, held)
                    unit = np.where(unit > finest, finest, unit)
                steps = np.round(new * unit)
                steps += np.where((steps / unit - held) * inward < 0, inward, 0)
                held = np.where(np.isnan(unit) | (exact & ~self.rigid[column]), held, steps / unit)
            if self.single.any():
                narrow = held.astype(np.float32)
                inside = np.nextafter(narrow, (inward * np.inf).astype(np.float32))
                printed = as_printed(narrow)
                outside = ((narrow - new) * inward < 0) | ((printed - new) * inward < 0)
                narrow = np.where(outside & (printed != new), inside, narrow)
                held = np.where(self.single[column], narrow, held)
        return np.where((held >= self.bottom[column]) & (held <= self.top[column]), held, np.nan)


def in_type(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Floats as a column of this type holds them. A decimal gets the digits that a float shows."""
    if isinstance(dtype, pl.Duration):
        ticks: pl.Series = values * 10 ** TICKS[dtype.time_unit]
        return ticks.round().cast(pl.Int64).cast(dtype)
    return (values.cast(pl.String) if dtype.is_decimal() else values).cast(dtype)


def _duration_places(source: Source) -> dict[str, float]:
    """Of a second: those that the column shows, or else those of its type."""
    places: dict[str, float] = {}
    for name, dtype in source.schema.items():
        if isinstance(dtype, pl.Duration):
            places[name] = TICKS[dtype.time_unit]
            if isinstance(style := styles_of(source).get(name), DurationStyle):
                places[name] = -np.log10(60) if style.short and style.pair == 60 else style.places
    return places


def _of_type(dtype: pl.DataType) -> tuple[float, bool, float, float]:
    """Its decimal places, whether it has single precision, and its range."""
    if dtype.is_integer():
        signed = dtype.is_signed_integer()
        span = 2.0 ** (int(str(dtype).lstrip("UInt")) - signed)
        return 0, False, -span * signed, min(span - 1, np.nextafter(span, 0))
    if isinstance(dtype, pl.Decimal):
        top = 10.0 ** (dtype.precision - dtype.scale) - 10.0**-dtype.scale
        return dtype.scale, False, -top, top
    if isinstance(dtype, pl.Duration):
        top = 2.0**62 / 10 ** TICKS[dtype.time_unit]
    else:
        top = float(np.finfo(np.float64).max) if dtype.is_float() else np.nan
    return np.nan, dtype == pl.Float32, -top, top
