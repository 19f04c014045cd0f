import polars as pl
import pytest
from shop import kinds, orders
from sqlalchemy import make_url

import farout
from farout.watching import fetching


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["by key", "by date"])
def test_a_watch_fetches_only_the_latest_rows_and_keeps_no_password(db, folder, monkeypatch, key):
    monkeypatch.setattr(fetching, "SMALL", 100)
    monkeypatch.setattr(fetching, "KEYS_BACK", 50)
    rows = orders(range(10)).select(pl.col("at").dt.to_string("%F %T"), "weight")
    values = [f"({id}, '{at}', {weight})" for id, (at, weight) in enumerate(rows.rows())]
    new, table = len(orders([9])), farout.Database(db.url, table="orders")
    db.run(
        f"CREATE TABLE orders (id INTEGER {key}, placed TIMESTAMP, weight DOUBLE PRECISION)",
        f"INSERT INTO orders VALUES {', '.join(values[:-new])}",
    )
    farout.watch(table, "state", "iqr", k=9)
    db.run(
        f"INSERT INTO orders VALUES {', '.join(values[-new:])}",
        "UPDATE orders SET weight = 5000 WHERE id = 0",
    )
    result = farout.watch(table, "state")
    assert (result.rows, kinds(result), len(result.findings)) == (new, [], 0)
    assert result.positions.max() < len(values) / 2
    assert farout.watch(table, "state", whole=True).findings["value"].to_list() == [5000]
    if "://" in db.url:
        assert make_url(db.url).password.encode() not in (folder / "state").read_bytes()
