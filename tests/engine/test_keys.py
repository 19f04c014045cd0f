import json
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import farout

ROWS, ODD = 60, 43
NUMBERS = np.arange(ROWS)
VALUES = np.where(NUMBERS == ODD, 900.5, np.random.default_rng(0).normal(50, 2, ROWS))
COUNTRIES = np.repeat(["Chad", "Peru", "Nepal", "Fiji", "Rwanda", "Oman"], 10)
TIMES = [datetime(2024, 3, 1, 0, 30) + timedelta(hours=int(n)) for n in NUMBERS]
COLOURS = np.tile(["red", "green", "blue"], 20)


def key_of(table):
    (key,) = farout.scan(table, "iqr", k=10).findings["key"]
    return key


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        ({"colour": COLOURS, "order_id": 7000 + NUMBERS}, "7043"),
        ({"Unnamed: 0": NUMBERS, "sku": [f"X{n}" for n in NUMBERS]}, "X43"),
        ({"colour": COLOURS, "model": [f"Mazda RX {n}" for n in NUMBERS]}, "Mazda RX 43"),
        ({"country": COUNTRIES, "year": 1991 + NUMBERS % 10, "c": COLOURS}, "Rwanda, 1994"),
        ({"at": TIMES, "colour": COLOURS}, "2024-03-02 19:30:00"),
        ({"colour": COLOURS, "InvoiceNo": [f"C{n // 3}" for n in NUMBERS]}, "C14, green"),
        ({"customer_id": 100.0 + NUMBERS // 10}, "104"),
        ({"colour": COLOURS}, None),
        ({"job": [f"job {min(n // 3, 18)}" for n in NUMBERS], "colour": COLOURS}, None),
        ({}, None),
    ],
)
def test_a_finding_names_its_row(columns, key):
    assert key_of(pl.DataFrame({**columns, "amount": VALUES})) == key


def test_a_column_that_is_mostly_blank_may_complete_a_key():
    country = [f"Land {name}" for name in [*"abcdefghijklmnopqrstuvwxyz", *"z" * 9]]
    province = [None] * 26 + [f"Shire {name}" for name in "abcdefghi"]
    table = {"province": province, "country": country, "amount": [*range(34), 900]}
    assert farout.scan(table, "iqr").findings["key"].to_list() == ["Land z, Shire i"]


def test_an_index_label_is_the_key():
    table = pl.DataFrame({"country": COUNTRIES, "n": NUMBERS % 10, "amount": VALUES}).to_pandas()
    assert key_of(table.set_index(["country", "n"])) == "Rwanda, 3"
    assert key_of(table[["amount"]].set_axis([f"s{n}" for n in NUMBERS])) == "s43"
    assert key_of(table[["amount"]].iloc[20:]) == "43"
    assert key_of(table.assign(id=NUMBERS + 500).iloc[20:]) == "543"


def test_a_model_names_a_lone_row_as_it_would_have_named_a_fitted_one():
    table = pl.DataFrame({"country": COUNTRIES, "year": 1991 + NUMBERS % 10, "amount": VALUES})
    model = farout.fit(table, "iqr", k=10)
    assert model.scan(table[ODD]).findings["key"].to_list() == ["Rwanda, 1994"]
    assert model.scan(table.select("amount")).findings["key"].to_list() == [None]


def test_kept_columns_follow_the_fields_in_their_own_types():
    table = pl.DataFrame({"at": TIMES, "value": VALUES, "kind": COLOURS})
    for result in (
        farout.scan(table, "iqr", k=10, keep=["KIND", "at"]),
        farout.fit(table, "iqr", k=10).scan(table, keep=["kind", "at"]),
    ):
        assert result.findings.select("kind", "kind_2", "at").rows() == [
            ("value", "green", TIMES[ODD])
        ]
    assert farout.scan(table, "iqr", k=1e6, keep="at").findings.schema["at"] == pl.Datetime("us")
    with pytest.raises(farout.ColumnError, match='"kind"'):
        farout.scan(table, keep="kinf")


def test_the_terminal_says_which_record_and_what_a_row_number_is():
    text = repr(farout.scan(pl.DataFrame({"sku": [f"X{n}" for n in NUMBERS], "a": VALUES}), "iqr"))
    assert " 43  X43 " in text
    assert "position, counted from 0" in text


def test_the_command_puts_the_key_and_kept_columns_in_every_output(run):
    line = "scan parcels.csv --method iqr --keep service"
    text = run(f"{line} --findings found.csv").stdout
    found = pl.read_csv("found.csv")
    parcels = pl.read_csv("parcels.csv")[found["row"]]
    assert found.select("key", "service").rows() == parcels.select("parcel_id", "service").rows()
    assert found["key"][0] in text
    assert "position" not in text
    first = json.loads(run(f"{line} --json").stdout)["findings"][0]
    assert (first["key"], first["service"]) == found.select("key", "service").row(0)


def test_cells_of_any_type_can_be_a_key_or_be_kept(run):
    table = pl.DataFrame({"uuid": [bytes([255, n]) for n in NUMBERS], "amount": VALUES})
    table.with_columns(tags=pl.Series([["a"]] * ROWS)).write_parquet("t.parquet")
    Path("rules.toml").write_text('unique = "uuid"')
    printed = run("scan t.parquet --rules rules.toml --keep uuid,tags --json").stdout
    (found,) = json.loads(printed)["findings"]
    assert (found["key"], found["uuid"], found["tags"]) == ("ff2b", "ff2b", ["a"])
