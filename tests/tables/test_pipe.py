import gzip
import io

import numpy as np
import pytest

from farout.errors import InputError
from farout.tables.files.options import Reading
from farout.tables.pipe import arriving


class Drip(io.BytesIO):
    """A pipe that gives a few bytes at a time."""

    def __init__(self, data, size):
        super().__init__(data)
        self.size = size

    def read1(self, _=-1):
        return super().read1(self.size)


def rows_and_lines(sources):
    parts = [part for source in sources for part in source.parts]
    rows = [row for part in parts for row in part.read().rows()]
    return rows, [line for part in parts for line in part.lines(np.arange(part.rows)).tolist()]


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rows_read_the_same_however_they_are_cut(size, encoding):
    text = 'Report\r\nnote;x\r\né;3\r\n"b\r\nc";1.234,5\r\n\r\nd;lost\r\ne\r\nf;2,5'
    sources = list(arriving(Drip(text.encode(encoding), size), Reading(), ["X"]))
    rows, lines = rows_and_lines(sources)
    assert rows == [("é", 3), ("b\r\nc", 1234.5), ("d", None), (None, None), ("f", 2.5)]
    assert lines == [3, 4, 7, 8, 9]
    assert any('"lost" on line 7' in note for source in sources for note in source.notes)


@pytest.mark.parametrize("lines", [[b"x,y\n", b"1,2\n"], [b'{"x": 1, "y": 2}\n']])
def test_a_row_is_given_before_the_next_is_read(lines):
    first = b"".join(lines)
    pipe = Drip(first + lines[-1] * 5, len(lines[0]))
    assert next(arriving(pipe, Reading(), ["x", "y"])).parts[0].read().rows() == [(1, 2)]
    assert pipe.tell() == len(first)


def test_a_packed_pipe_comes_as_one_table():
    [source] = arriving(Drip(gzip.compress(b"x\n1\n2\n"), 5), Reading())
    assert source.rows == 2


def test_an_empty_pipe_is_refused():
    with pytest.raises(InputError, match="standard input is empty"):
        list(arriving(io.BytesIO(), Reading()))
