"""Bytes, whole numbers and typed tables as text that a line of JSON can hold exactly."""

import base64
import io
import zlib
from typing import Any

import numpy as np

from farout.arrays import Ints

QUICKEST = 1
"""zlib's level. The log is written on every run and seldom read."""


def pack_bytes(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, QUICKEST)).decode()


def unpack_bytes(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))


def pack_ints(numbers: Ints) -> str:
    return pack_bytes(numbers.astype("<i8").tobytes())


def unpack_ints(text: str) -> Ints:
    return np.frombuffer(unpack_bytes(text), "<i8").astype(np.int64)


def pack_table(table: Any) -> str:
    import pyarrow as pa

    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(stream := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table)
    return base64.b64encode(stream.getbuffer()).decode()


def unpack_table(text: str) -> Any:
    import pyarrow as pa

    return pa.ipc.open_stream(base64.b64decode(text)).read_all()
