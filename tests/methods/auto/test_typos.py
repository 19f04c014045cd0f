"""Keystrokes, exact sums and codes, as a scan reports them."""

import numpy as np
import polars as pl
import pytest

import farout


def stems(rows=400):
    rng = np.random.default_rng(0)
    before = rng.uniform(20, 90, rows).round(1)
    return {"before": before, "after": (before + rng.normal(1, 0.3, rows)).round(1)}


def votes(rows=300):
    rng = np.random.default_rng(1)
    table = {name: rng.lognormal(5, 0.5, rows).round() for name in ("early", "day")}
    table["mail"] = rng.poisson(0.3, rows) * 1.0
    return table | {"total": sum(table.values())}


def scan(table):
    return farout.scan(pl.DataFrame(table).fill_nan(None))


@pytest.mark.parametrize(("meant", "written"), [(63.4, 663.4), (63.4, 3.4), (63.4, 93.4)])
def test_the_value_that_a_keystroke_spoilt_is_offered(meant, written):
    table = stems()
    table["before"][3], table["after"][3] = 62.4, written
    table["age"] = 2 * np.where(np.arange(400) == 3, 62.4, table["before"]) + np.arange(400) % 3
    (finding,) = scan(table).findings.to_dicts()
    assert (finding["column"], finding["cause"], finding["suggestion"]) == ("after", "typo", meant)


def test_where_several_values_fit_they_are_alternatives_and_none_is_written():
    table = stems()
    table["before"][3], table["after"][3] = 70.1, 7.1
    result = scan(table)
    (finding,) = result.findings.to_dicts()
    assert finding["suggestion"] is None
    assert {71.0, 71.1} <= set(finding["alternatives"])
    assert result.clean("correct").changes.is_empty()


@pytest.mark.parametrize("listed", [183.65, 183.7])
def test_a_round_discount_is_not_taken_for_a_slipped_point(listed):
    price = np.random.default_rng(2).uniform(20, 400, 500).round(2)
    price[0] = listed
    result = scan({"price": price, "paid": np.append(18.37, price[1:])})
    assert result.flagged[0]
    assert result.clean("correct").changes.is_empty()


def test_a_sum_of_counts_that_is_off_by_one_is_one_event():
    table = votes()
    table["total"][7] += 1
    result = scan(table)
    assert result.events.select("assessment", "rows").rows() == [("suspect", 1)]
    assert "total = early + day + mail" in " ".join(result.notes)
    assert result.clean("blank").counts.blanked == 1


def test_the_edit_tells_which_part_of_a_sum_is_at_fault():
    table = votes()
    table["early"][7], table["day"][7], table["mail"][7], table["total"][7] = 783, 214, 0, 397
    (finding,) = scan(table).findings.filter(pl.col("suggestion").is_not_null()).to_dicts()
    assert (finding["column"], finding["cause"], finding["suggestion"]) == ("early", "typo", 183)


def test_a_blank_part_of_a_sum_counts_as_zero_where_the_table_says_so():
    table = votes()
    table["mail"][(table["mail"] == 0) & (np.arange(300) < 150)] = np.nan
    row = int(np.flatnonzero(np.isnan(table["mail"]))[0])
    table["total"][row] += 2
    assert np.flatnonzero(scan(table).flagged).tolist() == [row]


def test_rounded_parts_may_miss_their_total_by_one():
    parts = np.random.default_rng(3).lognormal(5, 0.5, (2, 400))
    table = {"a": parts[0].round(), "b": parts[1].round(), "total": parts.sum(axis=0).round()}
    assert (scan(table).findings["assessment"] == "extreme").all()


def test_many_cells_with_one_slip_are_one_event_with_their_true_values():
    rng = np.random.default_rng(4)
    kind = rng.integers(0, 4, 600)
    salt = (np.array([0.1, 0.7, 1.2, 2.1])[kind] * rng.lognormal(0, 0.3, 600)).round(2)
    true, app = salt[:18].tolist(), np.arange(600) < 100
    salt[:18] /= 1000
    result = scan({"kind": np.array([*"abcd"])[kind], "salt": salt, "app": app})
    found = result.findings.filter(pl.col("assessment") != "extreme").sort("row")
    assert found["suggestion"].to_list() == true
    assert found["event"].n_unique() == 1


@pytest.mark.parametrize("count", [1, 5])
def test_nines_that_a_price_could_be_are_not_blanked(count):
    price = np.random.default_rng(5).normal(300, 40, 800).round()
    price[:count] = 999
    result = scan({"price": price})
    assert result.flagged[:count].all()
    assert result.clean("correct").changes.is_empty()


def test_minus_nines_among_negative_quantities_are_not_a_code():
    rng = np.random.default_rng(6)
    quantity = np.ceil(rng.lognormal(2, 1.2, 20_000)) * np.where(rng.random(20_000) < 0.015, -1, 1)
    quantity[0] = -99
    assert "missing-code" not in scan({"quantity": quantity}).findings["cause"].to_list()


@pytest.mark.parametrize(("rows", "same"), [(1000, True), (1000, False), (300, False)])
def test_a_gross_value_is_listed_however_often_it_recurs(rows, same):
    rng = np.random.default_rng(7)
    x = rng.normal(50, 5, rows).round(1)
    y = (x + rng.normal(0, 3, rows)).round(1)
    x[:30], y[:30] = 120, y[0] if same else y[:30]
    result = scan({"x": x, "y": y})
    assert np.flatnonzero(result.flagged).tolist() == list(range(30))
    assert result.events.height == 1


def test_one_odd_value_between_the_groups_of_a_column_is_one_event_however_often_it_recurs():
    rng = np.random.default_rng(2)
    size = np.append(rng.normal(20, 1, 2000), rng.normal(90, 2, 2000)).round(1)
    size[:4] = 50.1
    result = scan({"size": size, "age": rng.normal(40, 9, 4000).round(1)})
    assert result.events["rows"].to_list() == [4]
