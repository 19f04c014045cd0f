"""Parquet's INTERVAL, which PyArrow reads as twelve bare bytes and cannot write.

The bytes are three counts: months, days and milliseconds.
"""

import re
import struct
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa

FROM_PARQUET = {b"farout": b"interval"}
"""Marks a column of intervals that Parquet can hold."""
_COUNTS = struct.Struct("<III")
_NANOSECONDS = 10**6


def with_intervals(schema: Any, names: Collection[str]) -> Any:
    for name in names:
        at = schema.get_field_index(name)
        field = schema.field(at).with_type(pa.month_day_nano_interval())
        schema = schema.set(at, field.with_metadata({**(field.metadata or {}), **FROM_PARQUET}))
    return schema


def is_interval(field: Any) -> bool:
    return FROM_PARQUET.items() <= (field.metadata or {}).items()


def decoded_intervals(table: Any, names: Collection[str]) -> Any:
    for name in set(names) & set(table.schema.names):
        counts = (cell and _COUNTS.unpack(cell) for cell in table[name].to_pylist())
        cells = [each and (each[0], each[1], each[2] * _NANOSECONDS) for each in counts]
        at, field = table.schema.get_field_index(name), with_intervals(table.schema, [name])
        table = table.set_column(at, field.field(at), pa.array(cells, field.types[at]))
    return table


def encoded_intervals(table: Any) -> Any:
    for at, field in enumerate(table.schema):
        if is_interval(field):
            cells = [
                each and _COUNTS.pack(each.months, each.days, each.nanoseconds // _NANOSECONDS)
                for each in table.column(at).to_pylist()
            ]
            rest = dict(field.metadata.items() - FROM_PARQUET.items())
            bare = field.with_type(pa.binary(_COUNTS.size)).with_metadata(rest)
            table = table.set_column(at, bare, pa.array(cells, bare.type))
    return table


def declare_intervals(file: Path, names: Collection[str]) -> None:
    """Give these columns the converted type INTERVAL in the footer, which is in Thrift's compact
    form. There each field starts with its type and with how far its number is from the last one's.
    """
    with file.open("r+b") as stream:
        stream.seek(-8, 2)
        size = int.from_bytes(stream.read(4), "little")
        start = stream.seek(-8 - size, 2)
        footer = stream.read(size)
        for name in map(str.encode, names):
            # Fixed length, 12, any repetition, the name; then the end, or a field ID.
            column = rb"\x15\x0e\x15\x18\x15.\x18[\x80-\xff]?.%s(?=[\x00\x55])" % re.escape(name)
            if found := re.search(column, footer, re.DOTALL):
                rest = footer[found.end() :]
                rest = b"\x35" + rest[1:] if rest[0] else rest
                footer = footer[: found.end()] + b"\x25\x2a" + rest
        stream.seek(start)
        stream.write(footer + len(footer).to_bytes(4, "little") + b"PAR1")
