"""What each treatment makes of each finding."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from farout.findings.found import MISSING_CODE
from farout.rules.rule import Treatment
from farout.tables.frames.native import NativeSource
from farout.tables.source import Source

# In a file, a computed value is written to this many digits, which hides binary rounding.
FILE_DIGITS = 14
SINGLE_STEP = float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class Plan:
    treat: Treatment | None
    by_column: Mapping[str, str]
    """Treatments that rules set for single columns."""
    only_far: bool
    holds: pl.DataFrame
    """What each column can hold: see `what_columns_hold`."""
    centres: pl.DataFrame | None = None
    """The `median` and `mean` of each column, and group, where a treatment needs them."""

    def actions(self, findings: pl.DataFrame) -> pl.DataFrame:
        """The findings with an `action` (set, blank, drop, flag, or null to leave it) and `new`."""
        frame = findings.join(self.holds, "column", "left", maintain_order="left")
        if self.centres is None:
            frame = frame.with_columns(median=None, mean=None)
        else:
            keys = [key for key in ("column", "group") if key in self.centres.columns]
            frame = frame.join(self.centres, keys, "left", maintain_order="left")
        own = pl.col("column").replace_strict(
            dict(self.by_column), default=None, return_dtype=pl.String
        )
        treat = own.fill_null(pl.lit(self.treat, pl.String))
        if self.only_far:
            treat = pl.when(pl.col("grade") == "far").then(treat)
        frame = frame.with_columns(treat=treat).with_columns(new=_replacement())
        return frame.with_columns(new=_as_held()).with_columns(action=_action())


def what_columns_hold(source: Source) -> pl.DataFrame:
    """For each column of numbers: its fixed decimal `places`, if any, and its type's range."""
    rows = []
    for name, dtype in source.schema.items():
        places, top, bottom = source.places.get(name), np.inf, -np.inf
        if dtype.is_integer():
            bits = int(str(dtype).lstrip("UInt")) - dtype.is_signed_integer()
            places, top = 0, min(2.0**bits - 1, np.nextafter(2.0**bits, 0))
            bottom = -(2.0**bits) * dtype.is_signed_integer()
        elif isinstance(dtype, pl.Decimal):
            places = dtype.scale
            top = 10.0 ** (dtype.precision - places) - 10.0**-places
            bottom = -top
        if dtype.is_numeric():
            rows.append((name, places, not dtype.is_float(), dtype == pl.Float32, bottom, top))
    schema = {
        "column": str,
        "places": int,
        "rigid": bool,
        "single": bool,
        "bottom": float,
        "top": float,
    }
    in_file = not isinstance(source, NativeSource)
    return pl.DataFrame(rows, schema, orient="row").with_columns(in_file=in_file)


def _replacement() -> pl.Expr:
    value, low, high, treat = pl.col("value"), pl.col("low"), pl.col("high"), pl.col("treat")
    return (
        pl.when(treat == "correct").then("suggestion")
        .when(treat == "expected").then(pl.coalesce("expected", "median"))
        .when(treat == "median").then("median")
        .when(treat == "mean").then("mean")
        .when((treat == "clip") & (value < low)).then(low)
        .when((treat == "clip") & (value > high)).then(high)
        .cast(pl.Float64)
    )  # fmt: skip


def _as_held() -> pl.Expr:
    """The new value as its column can hold it. A clipped value is rounded to stay inside."""
    new, clipping = pl.col("new"), pl.col("treat") == "clip"
    inward = (new - pl.col("value")).sign()
    free_places = (FILE_DIGITS - 1 - new.abs().log10().floor()).clip(0, 22)
    # Undoing a named cause gives an exact value, which only a rigid type may round.
    exact = (pl.col("treat") == "correct") & pl.col("cause").is_not_null() & ~pl.col("rigid")
    fixed = pl.when(~exact).then("places")
    unit = pl.lit(10.0).pow(fixed.fill_null(pl.when("in_file").then(free_places)).cast(pl.Float64))

    def slips_out(value: pl.Expr) -> pl.Expr:
        return clipping & ((value - new) * inward < 0)

    steps = (new * unit).round()
    inside = pl.when(fixed.is_not_null()).then((steps + inward) / unit)
    rounded = pl.when(slips_out(steps / unit)).then(inside).otherwise(steps / unit).fill_null(new)
    too_coarse = pl.col("single") & slips_out(rounded.cast(pl.Float32).cast(pl.Float64))
    held = rounded + pl.when(too_coarse).then(inward * new.abs() * SINGLE_STEP).otherwise(0)
    return pl.when(held.is_finite() & held.is_between("bottom", "top")).then(held)


def _action() -> pl.Expr:
    treat, new = pl.col("treat"), pl.col("new")
    coded = (treat == "correct") & (pl.col("cause") == MISSING_CODE)
    return (
        pl.when(treat.is_in(["drop", "flag"])).then(treat)
        .when(new != pl.col("value")).then(pl.lit("set"))
        .when(pl.col("rigid").is_not_null() & ((treat == "blank") | coded)).then(pl.lit("blank"))
    )  # fmt: skip
