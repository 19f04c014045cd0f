import numpy as np
import pytest

from farout.tables.text import records
from farout.tables.text.records import Dialect, split, split_some


@pytest.mark.parametrize("separator", ", ")
@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n\n"])
@pytest.mark.parametrize("lines", [5, 64, 160])
def test_some_records_lie_where_they_do_among_all(monkeypatch, separator, ending, lines):
    monkeypatch.setattr(records, "BYTES_PER_PICK", 0)
    monkeypatch.setattr(records, "PICKING_COST", 0)
    monkeypatch.setattr(records, "PIECE", 24)
    kinds = [b'1,"a,b",2\r', b",,", b"3", b'"x"",",4,,5', b"6,7," + b"8" * 150]
    data = b"\n".join((kinds * 32)[:lines]).replace(b",", separator.encode()) + ending
    dialect = Dialect(separator)
    for rows in map(np.array, ([0], [1, 3], [2, lines - 1], range(lines))):
        some, every = split_some(data, dialect, rows), split(data, dialect)
        np.testing.assert_array_equal(some.stops[some.entries(rows)], every.stops[rows])
        for field in range(5):
            found = some.field(some.entries(rows), field)
            np.testing.assert_array_equal(found, every.field(rows, field))
