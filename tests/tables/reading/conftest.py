from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from farout.tables.files.options import Reading
from farout.tables.opening import open_path
from farout.tables.source import Source


class Read(NamedTuple):
    source: Source
    frame: pl.DataFrame
    lines: list[int]

    @property
    def columns(self):
        return self.frame.to_dict(as_series=False)

    @property
    def notes(self):
        return " ".join(self.source.notes)


@pytest.fixture
def read_path():
    def read(path, **options):
        source = open_path(path, Reading(**options))
        frame = pl.concat([part.read() for part in source.parts])
        assert frame.schema == source.schema
        assert frame.height == source.rows
        lines = [part.lines(np.arange(part.rows)) for part in source.parts]
        return Read(source, frame, [n for each in lines if each is not None for n in each.tolist()])

    return read


@pytest.fixture
def read(tmp_path, read_path):
    """Read text or bytes as a file."""

    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_path(tmp_path / name, **options)

    return write_and_read
