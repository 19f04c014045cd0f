"""What each column can hold, and new values made to fit it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.tables.frames.native import NativeSource
from farout.tables.source import Source

# In a file, a computed value is written to this many digits, which hides binary rounding.
FILE_DIGITS = 14
# Powers of ten up to this one are exact.
MOST_PLACES = 22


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
        written = [source.places.get(name, np.nan) for name in source.schema]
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
        # Single precision holds 52.6 in the sense that its shortest spelling is still 52.6.
        spelled = pl.Series(held).cast(pl.Float32).cast(pl.String).cast(pl.Float64).to_numpy()
        same: Bools = (held == values) | (self.single[column] & (spelled == values))
        return same

    def fitted(self, column: Ints, new: Floats, inward: Floats, exact: Bools) -> Floats:
        """Each value as its column can hold it, or NaN if it cannot.

        Rounding never goes against `inward`, so that a clipped value stays inside its limit. An
        `exact` value is rounded only if the type demands it.
        """
        with np.errstate(all="ignore"):
            held = new
            if self.in_file:
                unit = 10.0 ** np.clip(
                    FILE_DIGITS - 1 - np.floor(np.log10(np.abs(new))), 0, MOST_PLACES
                )
                held = np.round(new * unit) / unit
            if not np.isnan(self.places).all():
                unit = (10.0**self.places)[column]
                steps = np.round(new * unit)
                steps += np.where((steps / unit - held) * inward < 0, inward, 0)
                held = np.where(np.isnan(unit) | (exact & ~self.rigid[column]), held, steps / unit)
            if self.single.any():
                narrow = held.astype(np.float32)
                inside = np.nextafter(narrow, (inward * np.inf).astype(np.float32))
                narrow = np.where((narrow - new) * inward < 0, inside, narrow)
                held = np.where(self.single[column], narrow, held)
        return np.where((held >= self.bottom[column]) & (held <= self.top[column]), held, np.nan)


def _of_type(dtype: pl.DataType) -> tuple[float, bool, float, float]:
    """Its decimal places, whether it has single precision, and its range."""
    if dtype.is_integer():
        signed = dtype.is_signed_integer()
        span = 2.0 ** (int(str(dtype).lstrip("UInt")) - signed)
        return 0, False, -span * signed, min(span - 1, np.nextafter(span, 0))
    if isinstance(dtype, pl.Decimal):
        top = 10.0 ** (dtype.precision - dtype.scale) - 10.0**-dtype.scale
        return dtype.scale, False, -top, top
    top = float(np.finfo(np.float64).max) if dtype.is_float() else np.nan
    return np.nan, dtype == pl.Float32, -top, top
