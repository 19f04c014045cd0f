import numpy as np
import pandas as pd
import polars as pl
import pytest

import farout
from farout.engine import repeats

ORDERS = pl.DataFrame(
    {
        "invoice": ["A", "A", "B", "A", None, None, "A"],
        "item": [1.0, 2.0, 1.0, 1.0, 1.0, 1.0, 1.0],
        "price": [2.5, 3.5, 2.5, 2.6, np.nan, None, 2.5],
    }
)


def repeated(unique, table=ORDERS):
    return farout.scan(table, "iqr", k=1000, columns="price", rules={"unique": unique})


@pytest.mark.parametrize(
    ("unique", "rows"),
    [
        ("INVOICE", [1, 3, 6]),
        (["invoice", "item"], [3, 6]),
        ([["invoice", "item"], ["price"]], [2, 6, 3, 6]),
        ([], []),
    ],
)
def test_each_later_copy_of_a_key_is_a_finding_and_a_blank_key_is_not(unique, rows):
    findings = repeated(unique).findings
    assert findings["row"].to_list() == rows
    assert set(findings.select("cause", "assessment").rows()) <= {("duplicate", "wrong")}


def test_a_repeat_says_where_its_key_came_first_and_dropping_keeps_that_row(tmp_path):
    ORDERS.write_csv(tmp_path / "orders.csv")
    said = "The row repeats the invoice and item of {}: invoice is A and item is 1."
    for table, place in ((ORDERS, "position 0"), (tmp_path / "orders.csv", "line 2")):
        assert set(repeated(["invoice", "item"], table).findings["reason"]) == {said.format(place)}
    cleaned = repeated(["invoice", "item"]).clean("drop", only="duplicate")
    assert cleaned.data.equals(ORDERS[[0, 1, 2, 4, 5]])


@pytest.mark.parametrize("unique", [["invoce"], True, [[]], [{"columns": "item"}]])
def test_a_mistake_in_a_key_is_reported(unique):
    with pytest.raises(farout.FormatError, match="at unique"):
        repeated(unique)


def test_every_scan_notes_the_exact_duplicates():
    def notes(table):
        return [note for note in farout.scan(table, "iqr").notes if "duplicate" in note]

    assert notes(ORDERS) == ["2 rows are exact duplicates of an earlier row."]
    assert notes(ORDERS.to_pandas().iloc[::-1]) == notes(ORDERS)
    assert notes(ORDERS.head(4)) == notes([1, 2, 2, 3]) == []
    assert notes(ORDERS.to_pandas().set_axis(list("abcdefg"))) == []


@pytest.mark.parametrize("copies", [0, 700])
def test_the_count_is_exact_when_it_is_screened_and_spilled(copies, monkeypatch, tmp_path):
    monkeypatch.setattr(repeats, "HELD_HASHES", 500)
    monkeypatch.setattr(repeats, "SCREENED_CELLS", 0)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 5)), columns=list("abcde"))
    table = pd.concat([table, table.sample(copies, replace=True, random_state=0)])
    table.iloc[-1, -1] = 0
    for at in range(0, len(table), 400):
        pl.from_pandas(table[at : at + 400]).write_parquet(tmp_path / f"{at:04}.parquet")
    assert farout.scan(tmp_path, "iqr").duplicates == table.duplicated().sum()
