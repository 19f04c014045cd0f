"""Arrow's types against Polars': a copy to judge, a copy to spell as text, and the way back."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time
from importlib.util import find_spec
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl
import pyarrow as pa

from farout.tables.cells.offsets import is_zone
from farout.tables.files.plain import MIXED, mixed

MIXED_TYPE = pa.struct([(MIXED.fields[0].name, pa.large_string())])
EXTENSION = b"ARROW:extension:name"
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def inner_types(kind: Any) -> list[Any]:
    if pa.types.is_dictionary(kind):
        return [kind.value_type]
    return [kind.field(at).type for at in range(kind.num_fields)]


def is_plain(kind: Any) -> bool:
    """Whether Polars holds every value of the type just as Arrow does."""
    if pa.types.is_timestamp(kind):
        return kind.unit != "s" and not _has_offset(kind)
    simple = (*TEXT_TYPES, pa.bool_(), pa.float32(), pa.float64(), pa.date32())
    return kind in simple or pa.types.is_integer(kind)


def polars_reads(field: Any) -> bool:
    """Whether Polars takes the column, if under a type of its own. It panics at some others."""
    return EXTENSION not in (field.metadata or {}) and _polars_reads(field.type)


def _polars_reads(kind: Any) -> bool:
    types = pa.types
    if types.is_dictionary(kind):
        return kind.value_type in TEXT_TYPES
    lists = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    if lists or types.is_struct(kind) or types.is_map(kind):
        return kind.num_fields > 0 and all(map(_polars_reads, inner_types(kind)))
    if types.is_decimal(kind):
        return not types.is_decimal256(kind) and 0 <= kind.scale <= kind.precision
    if types.is_interval(kind) or types.is_date64(kind) or _has_offset(kind):
        return False
    binary = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return (
        bool(
            binary
            or types.is_fixed_size_binary(kind)
            or types.is_primitive(kind)
            or kind in TEXT_TYPES
        )
        or kind == pa.null()
    )


def _has_offset(kind: Any) -> bool:
    return bool(pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")))


def places_of(schema: Any) -> dict[str, int]:
    """The decimal places of the columns whose judged copy has more."""
    wide = {field.name: field.type.scale for field in schema if pa.types.is_decimal256(field.type)}
    return wide | {field.name: 0 for field in schema if field.type == pa.duration("s")}


def readable(table: Any, *, spelled: bool = False) -> pl.DataFrame:
    """The table in Polars. What Polars has no type for is approximated, to be judged; or, if
    `spelled`, it is written out in full."""
    pairs = zip(table.schema, table.columns, strict=True)
    return pl.DataFrame({field.name: _series(field, column, spelled) for field, column in pairs})


def readable_column(column: Any) -> pl.Series:
    return _series(pa.field("", column.type), column, spelled=False)


def _series(field: Any, column: Any, spelled: bool) -> pl.Series:
    kind = field.type
    if polars_reads(field):
        return pl.Series(column)
    if isinstance(kind, pa.BaseExtensionType):
        about = getattr(kind, "__arrow_ext_serialize__", bytes)()
        return _extended(kind.extension_name, about, storage_of(column), spelled)
    if name := (field.metadata or {}).get(EXTENSION):
        about = field.metadata.get(b"ARROW:extension:metadata", b"")
        return _extended(name.decode(), about, column, spelled)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _series(pa.field("", kind.value_type), decoded(column), spelled)
    if _has_offset(kind):
        if spelled or not is_zone(kind.tz):  # As text, it is read like the offsets of a CSV.
            return pl.Series(column.cast(pa.string())).str.replace(" ", "T")
        return pl.Series(column.cast(pa.timestamp(kind.unit, "UTC"))).dt.convert_time_zone(kind.tz)
    if pa.types.is_decimal(kind):
        text = pl.Series(column.cast(pa.string()))
        return mixed(text) if spelled else text.cast(pl.Float64)
    if pa.types.is_date64(kind):
        with suppress(pa.ArrowInvalid):
            return pl.Series(column.cast(pa.date32()))
        return pl.Series(column.cast(pa.timestamp("ms")))
    return as_mixed(column.to_pylist())


def _extended(name: str, about: bytes, storage: Any, spelled: bool) -> pl.Series:
    values = _series(pa.field("", storage.type), storage, spelled)
    if name == "arrow.uuid":
        return pl.Series([each and str(UUID(bytes=each)) for each in values], dtype=pl.String)
    if name == "arrow.bool8":
        return values != 0
    if name == "pandas.period" and find_spec("pandas"):
        import pandas as pd

        ordinals = values.fill_null(0).to_numpy()
        periods = pd.PeriodIndex.from_ordinals(ordinals, freq=json.loads(about)["freq"])
        shown = periods.astype(str).tolist() if spelled else periods.start_time.to_numpy()
        return pl.Series(shown, dtype=pl.String if spelled else None).set(values.is_null(), None)
    return values


def storage_of(column: Any) -> Any:
    """What a column of an extension type is made of."""
    return pa.chunked_array([each.storage for each in column.chunks], column.type.storage_type)


def decoded(column: Any) -> Any:
    """A column of dictionary codes or of runs, with each value in its place."""
    if pa.types.is_run_end_encoded(column.type):
        import pyarrow.compute as pc

        return pc.run_end_decode(column)
    if pa.types.is_dictionary(column.type):
        chunks = [chunk.dictionary_decode() for chunk in column.chunks]
        return pa.chunked_array(chunks, column.type.value_type)
    return column


def as_mixed(cells: list[Any]) -> pl.Series:
    """Python values of any types, each as JSON."""
    texts = (
        None if cell is None else json.dumps(_jsonable(cell), ensure_ascii=False) for cell in cells
    )
    return mixed(pl.Series(list(texts), dtype=pl.String))


def _jsonable(cell: Any) -> Any:
    if isinstance(cell, dict):
        return {str(_jsonable(key)): _jsonable(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple | set | frozenset):
        return list(map(_jsonable, cell))
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bytes | bytearray):
        return cell.hex()
    if isinstance(cell, np.ndarray | np.number | np.bool_) and cell.dtype.kind not in "mM":
        cell = cell.tolist()
        if isinstance(cell, list):
            return _jsonable(cell)
    if cell is None or isinstance(cell, int) or (isinstance(cell, float) and cell - cell == 0):
        return cell
    # A lone surrogate, as in an undecodable file name, is no UTF-8.
    return str(cell).encode(errors="backslashreplace").decode()


def from_polars(frame: pl.DataFrame) -> Any:
    """The frame in Arrow, which has no integers of 128 bits."""
    for at, column in enumerate(frame):
        if column.dtype in (pl.Int128, pl.UInt128):
            text = column.alias("").cast(pl.String)
            fits = not (text.str.strip_prefix("-").str.len_bytes() > 38).any()
            whole = text.cast(pl.Decimal(38, 0)) if fits else mixed(text)
            frame = frame.clone().replace_column(at, whole.alias(column.name))
    return frame.to_arrow()


def as_type(column: Any, kind: Any) -> Any:
    if column.type == kind:
        return column
    if kind == pa.null():
        return pa.chunked_array([pa.nulls(len(column))])
    if kind == pa.string_view():  # PyArrow's own cast makes views that crash it on export.
        text = pl.Series(column.cast(pa.large_string()))
        return text.to_frame().to_arrow(compat_level=pl.CompatLevel.newest()).column(0)
    return column.cast(kind)


def with_schema(columns: Mapping[str, Any], schema: Any) -> Any:
    """A table of those columns that the schema names, in its types."""
    return pa.Table.from_arrays([as_type(columns[f.name], f.type) for f in schema], schema=schema)


def to_arrow(column: pl.Series) -> Any:
    if column.dtype in (pl.Float64, pl.Int64):  # Several times quicker than by way of a frame.
        return pa.chunked_array([piece.to_arrow() for piece in column.get_chunks()])
    return from_polars(column.to_frame("")).column(0)
