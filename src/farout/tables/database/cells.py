"""Cells as a database holds them, and as they are judged.

What is fetched is kept exactly, since a change names the value that it replaces. A column that
mixes types, as SQLite's may, is a struct with a field for each.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from dataclasses import field as default
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import polars as pl

from farout.tables.database.catalog import Cell, Field, Kind
from farout.tables.source import unnamed

DTYPES: dict[type, pl.DataType] = {
    bool: pl.Boolean(),
    int: pl.Int64(),
    float: pl.Float64(),
    str: pl.String(),
    bytes: pl.Binary(),
}
KINDS: dict[type, Kind] = {
    Decimal: "decimal",
    date: "date",
    datetime: "timestamp",
    timedelta: "interval",
}
FROM_TEXT = ("decimal", "date", "timestamp", "instant", "interval")
MOST_DIGITS, WHOLE_DIGITS, FLOAT_DIGITS = 38, 18, 15
"""Those that a decimal, a 64-bit integer and a float are sure to hold."""
DAY = 86_400_000_000
MICROSECONDS = {"year": 365 * DAY + DAY // 4, "mon": 30 * DAY, "day": DAY}
"""As PostgreSQL counts them."""
INTERVAL = r"^(?:[+-]?\d+ (?:year|mon|month|day)s? ?)*(?:([+-]?)(\d+):(\d+):([\d.]+))?$"


def as_cell(value: Any) -> Cell:
    if value is None or type(value) in DTYPES:
        cell: Cell = value
        return cell
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, timedelta):
        minutes, rest = divmod(abs(value), timedelta(minutes=1))
        sign, fraction = "-" * (value.days < 0), f".{rest.microseconds:06}".rstrip(".0")
        return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{rest.seconds:02}{fraction}"
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)


def kind_of(values: Sequence[Any]) -> Kind:
    """For a driver that gives Python's types, and says nothing of the database's."""
    first = next((value for value in values if value is not None), None)
    return (
        "instant"
        if isinstance(first, datetime) and first.tzinfo
        else KINDS.get(type(first), "plain")
    )


def exact_column(values: Sequence[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if not types <= DTYPES.keys():
        return exact_column(list(map(as_cell, values)))
    if len(types) > 1:
        each = {t.__name__: [v if type(v) is t else None for v in values] for t in types}
        return pl.DataFrame({name: exact_column(some) for name, some in each.items()}).to_struct()
    if types != {int}:
        return pl.Series(values, dtype=DTYPES[types.pop()] if types else pl.Null)
    with suppress(TypeError, OverflowError):
        return pl.Series(values, dtype=pl.Int64)
    return pl.Series(values, dtype=pl.Int128)


def _strands(exact: pl.Series) -> list[pl.Series]:
    """The column's cells of each type."""
    mixed = exact.dtype == pl.Struct
    return unnamed(exact).struct.unnest().get_columns() if mixed else [unnamed(exact)]


def cells_of(exact: pl.Series) -> list[Cell]:
    by_type = zip(*(each.to_list() for each in _strands(exact)), strict=True)
    return [next((cell for cell in cells if cell is not None), None) for cells in by_type]


@dataclass
class Typing:
    """How one column is read. It sees all the cells first, so that every part has one type."""

    field: Field
    zone: str = "UTC"
    held: set[pl.DataType] = default(default_factory=set)
    digits: int = 0
    """Before the point, in the longest decimal."""
    scales: set[int] = default(default_factory=set)
    inexact: bool = False
    """Whether the judged copy would lose something, were it written to a file."""

    def see(self, exact: pl.Series) -> None:
        strands = [each for each in _strands(exact) if each.dtype != pl.Null]
        self.held.update(each.dtype for each in strands)
        if self.field.kind == "decimal" and not self._declared:
            halves = self._one_type(exact, pl.String()).str.split_exact(".", 1).struct.unnest()
            whole, fraction = (each.str.len_bytes() for each in halves)
            self.digits = max([self.digits, *whole.drop_nulls().unique()])
            self.scales.update(fraction.filter(whole.is_not_null()).fill_null(0).unique())
        elif self.field.kind == "interval":  # A month has no one length.
            self.inexact |= self._one_type(exact, pl.String()).str.contains("year|mon").any()
        elif self.field.kind == "plain":
            wholes = (each for each in strands if each.dtype.is_integer())
            self.digits = max([self.digits, *(len(str(each.abs().max())) for each in wholes)])

    @property
    def dtype(self) -> pl.DataType:
        _, kind, precision, scale = self.field
        if kind == "decimal":
            if not self._declared:
                whole = self.scales == {0} and self.digits <= WHOLE_DIGITS
                return pl.Int64() if whole else pl.Float64()
            whole = not scale and (precision or 0) <= WHOLE_DIGITS
            return pl.Int64() if whole else pl.Decimal(precision, scale or 0)
        declared: dict[str, pl.DataType] = {
            "double": pl.Float64(),
            "single": pl.Float64(),
            "date": pl.Date(),
            "timestamp": pl.Datetime("us"),
            "instant": pl.Datetime("us", self.zone),
            "interval": pl.Duration("us"),
        }
        if kind in declared:
            return declared[kind]
        if len(self.held) == 1:
            return next(iter(self.held))
        if self.held and all(each.is_numeric() for each in self.held):
            return pl.Float64() if pl.Float64() in self.held else pl.Int128()
        return pl.String()

    @property
    def places(self) -> int | None:
        """The decimal places that every value has, where its type in Polars does not say."""
        if not self.dtype.is_float():
            return None
        if self.field.kind != "decimal":
            return self.field.scale
        return min(self.scales) if len(self.scales) == 1 else None

    def judged(self, exact: pl.Series) -> pl.Series:
        """A value that the type lacks, such as the date `infinity`, is missing."""
        if self.field.kind == "single":  # As the database shows it: 1.1, and not 1.10000002.
            return self._one_type(exact, pl.Float32()).cast(pl.String).cast(pl.Float64)
        if self.field.kind not in FROM_TEXT:
            return self._one_type(exact, self.dtype)
        text = self._one_type(exact, pl.String())
        return _READERS.get(self.field.kind, _numbers)(text, self.dtype)

    @property
    def differs(self) -> bool:
        """Whether a file needs other cells than the judged ones."""
        long = self.digits + max(self.scales, default=0) > FLOAT_DIGITS
        return self.inexact or (long and self.dtype == pl.Float64)

    def own(self, exact: pl.Series) -> pl.Series:
        """Those cells: long decimals as decimals, and anything else as its text."""
        text, scale = self._one_type(exact, pl.String()), max(self.scales, default=MOST_DIGITS)
        fits = not self.inexact and self.digits + scale <= MOST_DIGITS
        return text.cast(pl.Decimal(MOST_DIGITS, scale)) if fits else text

    @property
    def _declared(self) -> bool:
        _, _, precision, scale = self.field
        return precision is not None and 0 <= (scale or 0) <= precision <= MOST_DIGITS

    @staticmethod
    def _one_type(exact: pl.Series, dtype: pl.DataType) -> pl.Series:
        if exact.dtype == dtype:
            return unnamed(exact)
        spelled = dtype == pl.String
        strands = (
            s.bin.encode("hex") if spelled and s.dtype == pl.Binary else s for s in _strands(exact)
        )
        return pl.select(pl.coalesce(*(each.cast(dtype) for each in strands))).to_series()


def _numbers(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    return text.cast(dtype, strict=False)


def _dates(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    return text.str.to_date("%Y-%m-%d", strict=False, cache=False)


def _timestamps(text: pl.Series, dtype: Any) -> pl.Series:
    format = "%Y-%m-%d %H:%M:%S%.f" + ("%#z" if dtype.time_zone else "")
    zone = dtype.time_zone
    return text.str.to_datetime(format, time_unit="us", time_zone=zone, strict=False, cache=False)


def _intervals(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    sign, hours, minutes, seconds = text.str.extract_groups(INTERVAL).struct.unnest()
    clock = (hours.cast(pl.Int64) * 60 + minutes.cast(pl.Int64)) * 60_000_000
    clock += (seconds.cast(pl.Float64) * 1e6).round().cast(pl.Int64)
    total = (clock * (1 - 2 * (sign == "-").cast(pl.Int64))).fill_null(0)
    for unit, length in MICROSECONDS.items():
        total += text.str.extract(rf"(-?\d+) {unit}").cast(pl.Int64).fill_null(0) * length
    return total.set(~text.str.contains(INTERVAL).fill_null(False), None).cast(dtype)


_READERS: dict[str, Callable[[pl.Series, pl.DataType], pl.Series]] = {
    "date": _dates,
    "timestamp": _timestamps,
    "instant": _timestamps,
    "interval": _intervals,
}
