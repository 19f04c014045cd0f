"""Bytes, whole numbers and typed tables as text that a line of JSON can hold exactly."""

import base64
import io
import zlib

import numpy as np
import polars as pl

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


def pack_frame(frame: pl.DataFrame) -> str:
    frame.write_ipc_stream(stream := io.BytesIO(), compression="zstd")
    return base64.b64encode(stream.getbuffer()).decode()


def unpack_frame(text: str) -> pl.DataFrame:
    return pl.read_ipc_stream(base64.b64decode(text))
