"""A time with a zone is an instant and a local clock. Polars has no type with an offset for each
time, so such a column holds the instants, and its text gives the offsets."""

import re
from typing import Literal

import polars as pl

OFFSET = r"(?:Z|([-+])([0-9]{2})(?::?([0-9]{2}))?)$"
_MOMENT = "%Y-%m-%d %H:%M:%S%.f"


def zone_of(dtype: pl.DataType) -> str:
    return getattr(dtype, "time_zone", None) or ""


def unit_of(dtype: pl.DataType | None) -> Literal["ns", "us", "ms"]:
    return dtype.time_unit if isinstance(dtype, pl.Datetime) else "us"


def is_zone(name: str) -> bool:
    """Whether Polars knows it, as it does Europe/Berlin and +02:00, but not +05:30."""
    try:
        pl.Series(dtype=pl.Datetime("us", "UTC")).dt.convert_time_zone(name)
    except pl.exceptions.PolarsError:
        return False
    return True


def local_clock(times: pl.Series, text: pl.Series | None = None) -> pl.Series:
    """What the clock on the wall showed. `text` is the cells, if the times were read from text."""
    clock = times.dt.replace_time_zone(None)
    if text is None:
        return clock
    cells = text.str.strip_chars()
    # The last two digits of 2023-06-09 are no offset.
    ends = cells.str.tail(len("+00:00")).set(~cells.str.contains(":", literal=True), None)
    minutes = {end: _minutes(end) for end in ends.drop_nulls().unique()}
    if zone_of(times.dtype) != "UTC":  # A model knows the zone of times that are stored in UTC.
        minutes = {end: each or None for end, each in minutes.items()}
    ahead = ends.replace_strict(minutes, default=None, return_dtype=pl.Int64) * 60_000
    moved: pl.Series = in_utc(times) + ahead.cast(pl.Duration("ms")).cast(
        pl.Duration(unit_of(times.dtype))
    )
    return moved.fill_null(clock)


def in_utc(times: pl.Series) -> pl.Series:
    """The instants, without their zone."""
    return times.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def with_offsets(instants: pl.Series, clock: pl.Series) -> pl.Series:
    """As text such as 2023-06-09 00:00:00+02:00. Neither series has a zone."""
    minutes = (clock - instants).dt.total_minutes()
    offsets = {
        each: f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}"
        for each in minutes.drop_nulls().unique()
    }
    ends = minutes.replace_strict(offsets, default=None, return_dtype=pl.String)
    text: pl.Series = clock.dt.to_string(_MOMENT) + ends
    return text


def as_moment_text(times: pl.Series) -> pl.Series:
    """With no more digits than each time needs, whatever the column's unit."""
    if zone_of(times.dtype):
        return times.alias("").dt.to_string(f"{_MOMENT}%:z")
    return times.alias("").dt.to_string(_MOMENT).str.strip_suffix(" 00:00:00")


def _minutes(end: str) -> int | None:
    if not (offset := re.search(OFFSET, end)):
        return None
    sign, hours, minutes = offset.groups("0")
    return (int(hours) * 60 + int(minutes)) * (-1 if sign == "-" else 1)
