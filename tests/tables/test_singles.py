import numpy as np
import polars as pl
import pytest

import farout
from farout.tables.singles import as_printed


def test_each_value_is_the_shortest_decimal_that_rounds_to_it():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 2**32, 1000, dtype=np.uint32).view(np.float32)
    usual = rng.normal(size=3000) * 10.0 ** rng.integers(-5, 9, 3000)
    edges = [*2.0 ** np.arange(-20, 30), 0, np.inf, np.nan, 52.6, 999.9, 2**21 + 0.25]
    values = np.concatenate([any_bits, usual.astype(np.float32), np.float32(edges)])
    expected = np.array([float(str(each)) for each in values])
    np.testing.assert_array_equal(as_printed(values), expected)
    np.testing.assert_array_equal(as_printed(values[-6:]), expected[-6:])
    turned = np.asfortranarray(values.reshape(-1, 2))
    np.testing.assert_array_equal(as_printed(turned), expected.reshape(-1, 2))


@pytest.fixture(scope="module")
def orders():
    rng = np.random.default_rng(5)
    units, price = rng.integers(1, 9, 300), rng.uniform(2, 40, 300).round(2)
    total, height = (units * price).round(2), rng.normal(170, 6, 300).round(1)
    total[50] = round(total[50] * 10, 1)
    total[60] = round(total[60] + 0.9, 2)
    height[[20, 30, 40]] = 999.9
    frame = pl.DataFrame({"units": units, "price": price, "total": total, "height": height})
    return frame.cast({pl.Float64: pl.Float32})


def test_single_precision_gives_the_findings_and_corrections_of_its_csv(orders, tmp_path):
    orders.write_csv(tmp_path / "a.csv")
    orders.write_parquet(tmp_path / "a.parquet")
    text = farout.scan(tmp_path / "a.csv")
    assert {20, 50, 60} <= set(text.findings["row"])
    for table in (orders, tmp_path / "a.parquet"):
        result = farout.scan(table)
        assert result.findings.drop("line").equals(text.findings.drop("line"))
        assert result.clean("correct").changes["new"].equals(text.clean("correct").changes["new"])


def test_a_model_scores_a_few_single_precision_rows_as_it_does_their_csv(orders, tmp_path):
    orders.write_csv(tmp_path / "a.csv")
    model = farout.fit(tmp_path / "a.csv", "iqr")
    expected = model.score(tmp_path / "a.csv")[:3]
    for rows in (orders.head(3), orders.head(3).to_pandas(), orders.head(3).cast(pl.Float32)):
        np.testing.assert_array_equal(model.score(rows), expected)


def test_a_value_that_is_clipped_to_a_rule_prints_as_that_rule():
    table = pl.DataFrame({"x": [0.1, 0.2, 0.3, 0.15, 0.35]}, {"x": pl.Float32})
    result = farout.scan(table, "iqr", rules={"columns": {"x": {"max": 0.3, "treat": "clip"}}})
    assert result.clean("clip").data["x"].cast(pl.String)[-1] == "0.3"
