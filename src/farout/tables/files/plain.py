"""Columns made plain enough for formats that hold only numbers, dates and text."""

import polars as pl
from polars.datatypes import DataTypeClass

from farout.tables.source import unnamed

RUNS_AS_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
HARMLESS = r"^\s*[+\-]([\d.,]*([eE][+\-]?\d+)?%?|inf)\s*$"
"""A signed number or a lone dash, which a spreadsheet shows and does not run."""
MIXED = pl.Struct({"farout.json": pl.String})
"""A column whose cells each have a type of their own, and are kept as JSON text."""


def mixed(json: pl.Series) -> pl.Series:
    cells = pl.when(pl.first().is_not_null()).then(pl.struct(pl.first()))
    return json.to_frame(MIXED.fields[0].name).select(cells).to_series()


def as_mixed_values(column: pl.Series) -> pl.Series:
    return mixed(as_json(column).set(unnamed(column).is_null(), None))


def unquoted(json: pl.Series) -> pl.Series:
    """JSON text, with each string as what it says."""
    strings = unnamed(json).str.starts_with('"').fill_null(False)
    return unnamed(json).set(~strings, None).str.json_decode(pl.String).zip_with(strings, json)


def as_json_records(frame: pl.DataFrame) -> pl.Series:
    if MIXED not in frame.dtypes:
        return for_json(frame).to_struct("record").struct.json_encode()
    keys = as_json(pl.Series(frame.columns))
    members = [f"{key}:" + as_json(each) for key, each in zip(keys, for_json(frame), strict=True)]
    return "{" + pl.select(pl.concat_str(*map(pl.lit, members), separator=",")).to_series() + "}"


def for_json(frame: pl.DataFrame) -> pl.DataFrame:
    """Bytes as hexadecimal text and maps as lists of pairs, however deep they lie."""
    return frame.select(_hexed(pl.nth(at), dtype) for at, dtype in enumerate(frame.dtypes))


def for_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Also lists and records as JSON, and durations and categories as text."""
    return pl.DataFrame({column.name: flat(unnamed(column)) for column in for_json(frame)})


def defused(column: pl.Series) -> pl.Series:
    """An apostrophe before each text that a spreadsheet would run on opening a CSV."""
    text = unnamed(column)
    runs = text.str.contains(RUNS_AS_FORMULA) & ~text.str.contains(HARMLESS)
    return ("'" + text).zip_with(runs, text).alias(column.name) if runs.any() else column


def as_json(column: pl.Series) -> pl.Series:
    """Each value as JSON text. JSON has no number for infinity, which becomes a string."""
    if column.dtype == MIXED:
        return unnamed(column).struct[0].fill_null("null")
    if column.dtype.is_numeric():
        text = unnamed(column).cast(pl.String).fill_null("null")
        if column.dtype.is_float() and (odd := ~unnamed(column).is_finite()).any():
            return ('"' + text + '"').zip_with(odd.fill_null(False), text)
        return text
    records = column.to_frame("v").to_struct("v").struct.json_encode()
    return records.str.strip_prefix('{"v":').str.strip_suffix("}")


def _hexed(values: pl.Expr, dtype: pl.DataType | DataTypeClass) -> pl.Expr:
    if not _holds_bytes(dtype):
        return values
    if isinstance(dtype, pl.BaseExtension):
        return _hexed(values.ext.storage(), dtype.ext_storage())
    if isinstance(dtype, pl.Map):
        return _hexed(values.map.entries(), _entries(dtype))
    if isinstance(dtype, pl.List | pl.Array):
        return values.cast(pl.List(dtype.inner)).list.eval(_hexed(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct):
        return values.struct.with_fields(
            _hexed(pl.field(field.name), field.dtype)
            for field in dtype.fields
            if _holds_bytes(field.dtype)
        )
    return values.bin.encode("hex")


def _holds_bytes(dtype: pl.DataType | DataTypeClass) -> bool:
    """Or anything else that Polars cannot write as JSON."""
    if isinstance(dtype, pl.BaseExtension | pl.Map):
        return True
    if isinstance(dtype, pl.List | pl.Array):
        return _holds_bytes(dtype.inner)
    if isinstance(dtype, pl.Struct):
        return any(_holds_bytes(field.dtype) for field in dtype.fields)
    return dtype == pl.Binary


def _entries(dtype: pl.Map) -> pl.DataType:
    return pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))


def flat(column: pl.Series) -> pl.Series:
    if column.dtype == MIXED:
        return unquoted(column.struct[0])
    if column.dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.f")
    if column.dtype.is_nested():
        return as_json(column).set(column.is_null(), None)
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    return column
