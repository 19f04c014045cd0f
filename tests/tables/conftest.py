from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from farout.tables.files.options import Reading
from farout.tables.opening import open_path
from farout.tables.patch import Drop, Edit, Patch
from farout.tables.source import Source
from farout.tables.writing.treated import write_treated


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


def share_of(edits, drop, added, start, frame):
    """The patch for the part that starts at this row of the table."""

    def inside(rows):
        return np.array(sorted(r - start for r in rows if 0 <= r - start < frame.height), np.int64)

    patch = {}
    for name, values in edits.items():
        if isinstance(values, pl.Series):
            patch[name] = Edit(np.arange(frame.height), values.slice(start, frame.height), "binned")
        else:
            new = [values[start + row] for row in inside(values).tolist()]
            patch[name] = Edit(inside(values), pl.Series(new, dtype=frame.schema[name]), "odd")
    columns = None if added is None else pl.DataFrame(added).slice(start, frame.height)
    return Patch(patch, Drop(inside(drop), "gone"), columns)


@pytest.fixture
def treat():
    """Writes a file or source with edits ({column: {row: value} or a whole Series}) made."""

    def treat(table, out, edits=None, drop=(), added=None, reading=None, **options):
        source = table if isinstance(table, Source) else open_path(table, reading or Reading())
        starts = np.cumsum([0, *(part.rows for part in source.parts)]).tolist()[:-1]
        patchers = [partial(share_of, edits or {}, drop, added, start) for start in starts]
        return write_treated(source, patchers, out, about={"treatment": "test"}, **options)

    return treat
