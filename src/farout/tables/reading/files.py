"""From a path to a table."""

from pathlib import Path

import polars as pl

from farout.errors import InputError
from farout.tables.reading.options import Reading
from farout.tables.source import FramePart, Source
from farout.threads import Mapper, on_threads


def open_path(path: str | Path, reading: Reading, mapper: Mapper = on_threads) -> Source:
    """The table in a file."""
    file = Path(path).absolute()
    if not file.is_file():
        raise InputError(f'No file "{path}".')
    if file.suffix == ".parquet":
        frame = pl.read_parquet(file, glob=False)
    else:
        frame = pl.read_csv(file, glob=False, infer_schema_length=None, null_values="NA")
    return Source(name=file.name, schema=frame.schema, parts=[FramePart(frame, file)])
