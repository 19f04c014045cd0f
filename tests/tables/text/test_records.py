import numpy as np
import pytest

from farout.tables.text import records
from farout.tables.text.records import Dialect, split


@pytest.mark.parametrize("separator", ", ")
@pytest.mark.parametrize("cost", [0, 1000], ids=["picked", "searched"])
def test_the_fields_of_some_rows_lie_where_they_do_among_all(monkeypatch, separator, cost):
    monkeypatch.setattr(records, "PICKING_COST", cost)
    monkeypatch.setattr(records, "PIECE", 7)
    data = b'1,"a,b",2\r\n,,\n3\n"x"",",4,,5\n6,7,8'.replace(b",", separator.encode())
    dialect = Dialect(separator)
    for rows in map(np.array, ([0], [1, 3], [2, 4], [0, 1, 2, 3, 4])):
        some, every = split(data, dialect, rows), split(data, dialect)
        for field in range(5):
            np.testing.assert_array_equal(some.field(rows, field), every.field(rows, field))
