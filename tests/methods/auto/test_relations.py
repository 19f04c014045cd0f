"""Cells that disagree with their row, formulas, and rows that are odd as a whole."""

import numpy as np
import polars as pl
import pytest

import farout


def cells(result):
    return sorted(result.findings.select("row", "column").rows())


def invoices(rows=400):
    rng = np.random.default_rng(0)
    table = {
        "quantity": rng.integers(1, 12, rows) * 1.0,
        "price": rng.lognormal(3, 0.6, rows).round(2),
    }
    table["net"] = (table["quantity"] * table["price"]).round(2)
    table["freight"] = rng.gamma(6, 4, rows).round(2)
    table["total"] = (table["net"] + table["freight"]).round(2)
    return table


@pytest.mark.parametrize("size", [6, 20, 200])
def test_a_value_of_the_wrong_group_is_found_unaided(size):
    rng = np.random.default_rng(1)
    values = np.append(rng.normal(10, 1, size), rng.normal(100, 5, size)).round(1)
    values[2] = 100
    result = farout.scan(pl.DataFrame({"group": ["A"] * size + ["B"] * size, "v": values}))
    (finding,) = result.findings.to_dicts()
    assert (finding["row"], finding["kind"]) == (2, "relation")
    assert "group" in finding["reason"]


def test_each_of_many_levels_has_its_own_range_and_an_unseen_one_is_not_accused():
    rng = np.random.default_rng(2)
    shop = np.repeat(np.arange(60), 12)
    sales = rng.uniform(100, 900, 60)[shop] + rng.normal(0, 5, 720)
    sales[5] = sales[5] + 200 if sales[5] < 500 else sales[5] - 200
    table = pl.DataFrame({"shop": [f"shop {each}" for each in shop], "sales": sales})
    assert cells(farout.scan(table)) == [(5, "sales")]
    new = pl.DataFrame({"shop": ["new shop", None], "sales": [150.0, 850.0]})
    assert not farout.fit(table).scan(new).flagged.any()


def test_sums_and_products_are_written_out():
    notes = " ".join(farout.scan(pl.DataFrame(invoices())).notes)
    assert "total = net + freight" in notes
    assert "net = quantity * price" in notes or "price = net / quantity" in notes


def test_the_cell_that_breaks_two_formulas_is_blamed_and_recomputed():
    table = invoices()
    true = table["net"][9]
    table["net"][9] += 3.17
    (finding,) = farout.scan(pl.DataFrame(table)).findings.to_dicts()
    assert (finding["row"], finding["column"], finding["suggestion"]) == (9, "net", true)


def test_two_equally_suspect_cells_are_both_named_and_neither_is_corrected():
    rng = np.random.default_rng(3)
    minutes = rng.normal(180, 40, 500).round(1)
    charge = (0.17 * minutes).round(2)
    minutes[4], charge[4] = 160.0, 34.0
    result = farout.scan(pl.DataFrame({"minutes": minutes, "charge": charge}))
    finding = result.findings.row(0, named=True)
    other = {"minutes": "charge", "charge": "minutes"}[finding["column"]]
    assert f"{other} is about as suspect" in finding["reason"]
    assert result.findings["suggestion"].is_null().all()
    assert result.events.height == 1


def test_a_large_value_that_its_row_explains_is_extreme():
    rng = np.random.default_rng(4)
    x = rng.normal(50, 10, 500)
    y = 2 * x + rng.normal(0, 2, 500)
    x[:2], y[0] = 143, 286
    found = farout.scan(pl.DataFrame({"x": x, "y": y})).findings.sort("row", "column")
    assert found.select("row", "column", "assessment").rows() == [
        (0, "x", "extreme"),
        (0, "y", "extreme"),
        (1, "x", "suspect"),
    ]
    assert found["reason"][0].endswith("but it fits y.")


def test_another_relation_speaks_when_the_main_predictor_is_missing():
    rng = np.random.default_rng(5)
    size = rng.normal(100, 15, 800)
    a, b, c = (size + rng.normal(0, noise, 800) for noise in (0.5, 0.5, 1.5))
    b[:300] = np.nan
    a[0], c[0] = 85.0, 118.0
    assert {row for row, _ in cells(farout.scan(pl.DataFrame({"a": a, "b": b, "c": c})))} == {0}


@pytest.mark.parametrize(("first", "factors"), [(5, [4] * 6), (1, [6] * 6 + [2])])
def test_a_quarter_of_a_short_series_off_its_trend_does_not_hide_itself(first, factors):
    year = np.arange(1990, 2014)
    calls = first + 0.8 * (year - 1990) + np.random.default_rng(6).normal(0, 0.4, 24)
    off = range(14, 14 + len(factors))
    calls[off] *= factors
    result = farout.scan(pl.DataFrame({"year": year, "calls": calls.round(2)}))
    assert cells(result) == [(row, "calls") for row in off]


def test_a_row_that_is_mildly_odd_everywhere_is_a_row_finding():
    table = np.random.default_rng(7).normal(size=(1000, 10))
    table[0] = 3.3
    assert farout.scan(table).findings.select("row", "kind").rows() == [(0, "row")]


@pytest.mark.parametrize(("rows", "clump"), [(75, 14), (1000, 20), (6000, 120)])
def test_a_small_clump_is_a_set_of_outliers(rows, clump):
    table = np.random.default_rng(8).normal(size=(rows, 3))
    table[:clump] = table[:clump] / 2 + 12
    assert np.flatnonzero(farout.scan(table).flagged).tolist() == list(range(clump))


@pytest.mark.parametrize(("columns", "shift"), [(3, 10), (12, 4)])
def test_a_sizeable_clump_is_a_second_population(columns, shift):
    table = np.random.default_rng(9).normal(size=(600, columns))
    table[:60] += shift
    result = farout.scan(table)
    assert not result.flagged.any()
    assert any("second population" in note and "10%" in note for note in result.notes)


def test_copies_of_one_far_row_are_no_population():
    table = np.random.default_rng(10).normal(size=(500, 3))
    table[:40] = 12
    assert np.flatnonzero(farout.scan(table).flagged).tolist() == list(range(40))


def test_a_small_clump_with_a_level_of_its_own_is_not_flagged():
    rng = np.random.default_rng(11)
    kind = np.array(["lorry"] * 15 + ["car"] * 585)
    weight, length = rng.normal(1400, 150, 600), rng.normal(4.4, 0.3, 600)
    weight[:15], length[:15] = rng.normal(9000, 150, 15), rng.normal(12, 0.3, 15)
    table = pl.DataFrame({"kind": kind, "weight": weight, "length": length})
    assert not farout.scan(table).flagged.any()


def test_a_table_wider_than_it_is_long_gives_up_its_one_error():
    rng = np.random.default_rng(12)
    table = rng.normal(size=(80, 3)) @ rng.normal(size=(3, 150)) + rng.normal(size=(80, 150))
    table[3, 77] = 90
    assert cells(farout.scan(table)) == [(3, "77")]


def test_a_level_too_rare_for_the_sample_is_not_judged_as_another():
    rng = np.random.default_rng(13)
    kind = rng.integers(0, 3, 40_000)
    value = 100.0 * kind + rng.normal(0, 5, 40_000)
    kind[:4], value[:4] = 3, [98, 203, 2, 199]
    table = pl.DataFrame({"kind": np.array(["a", "b", "c", "d"])[kind], "value": value})
    assert not farout.scan(table).flagged.any()


def test_a_curved_relation_is_followed():
    rng = np.random.default_rng(14)
    x = rng.uniform(0, 12, 800)
    y = 5 * np.sin(x) + rng.normal(0, 0.3, 800)
    x[0], y[0] = 1.6, -2.0
    assert np.flatnonzero(farout.scan(np.column_stack([x, y])).flagged).tolist() == [0]


def test_a_part_that_is_nearly_always_zero_belongs_to_its_sum():
    rng = np.random.default_rng(0)
    first, second = rng.integers(500, 2000, (2, 2000))
    attic = rng.integers(50, 900, 2000) * (rng.random(2000) < 0.012)
    table = {"first": first, "second": second, "attic": attic, "area": first + second + attic}
    result = farout.scan(table)
    assert "area = first + second + attic" in " ".join(result.notes)
    assert not result.flagged.any()


def test_a_trend_in_a_date_is_not_carried_far_beyond_the_fitted_dates():
    rng = np.random.default_rng(15)
    days = np.arange(1460) // 2
    load = 100 + 20 * np.sin(days * 2 * np.pi / 365) + rng.normal(0, 1, 1460)
    table = pl.DataFrame({"day": np.datetime64("2020-01-01") + days, "load": load})
    model, later = farout.fit(table.head(360)), table.tail(730)
    same_season = later.head(360)
    assert not model.scan(same_season).flagged.any()
    assert cells(model.scan(same_season.head(1).with_columns(load=900.0))) == [(0, "load")]
    assert cells(model.scan(table[170:171].with_columns(load=102.0))) == [(0, "load")]


def test_rows_of_zeros_do_not_show_that_a_formula_is_exact():
    rng = np.random.default_rng(16)
    first = rng.uniform(0.1, 5, 3000).round(2) * (np.arange(3000) < 100)
    second = first * 2
    second[:6] = (first[:6] * rng.uniform(0.3, 0.6, 6)).round(2)
    result = farout.scan({"first": first, "second": second, "other": rng.normal(9, 1, 3000)})
    assert "wrong" not in result.findings["assessment"].to_list()


def test_a_column_that_mostly_repeats_another_is_not_overwritten_with_it():
    rng = np.random.default_rng(17)
    due = rng.lognormal(4, 0.5, 2000).round(2)
    paid = np.concatenate([[2500, 1.37, due[2] * 100], due[3:]])
    result = farout.scan({"due": due, "paid": paid, "age": rng.normal(40, 9, 2000).round()})
    assert cells(result) == [(0, "paid"), (1, "paid"), (2, "paid")]
    assert result.clean("correct").data["paid"][:3] == [2500, 1.37, due[2]]


def test_the_order_of_the_columns_does_not_matter():
    rng = np.random.default_rng(18)
    shared = rng.normal(size=6000)
    table = pl.DataFrame({name: shared + 0.2 * rng.standard_t(3, 6000) for name in "abc"})
    first, second = (farout.scan(table.select(*order)) for order in ("abc", "bac"))
    assert cells(first) == cells(second)
    assert first.limits.sort("column").equals(second.limits.sort("column"))


@pytest.mark.parametrize("seed", [12, 15])
def test_two_random_walks_may_go_where_they_have_not_been(seed):
    rng = np.random.default_rng(seed)
    hours = np.datetime64("2024-01-01", "ms") + np.arange(1200) * np.timedelta64(1, "h")
    walks = {name: rng.normal(size=1200).cumsum().round(2) for name in "ab"}
    table = pl.DataFrame({"at": hours, **walks})
    assert farout.fit(table.head(1000), time="at").scan(table.tail(200)).flagged.sum() <= 2


def test_a_few_huge_rows_neither_bend_their_relation_nor_lengthen_its_tail():
    rng = np.random.default_rng(0)
    area = rng.lognormal(7.2, 0.3, 2500).round()
    price = (90 * area * np.exp(0.06 * rng.standard_t(4, 2500))).round(-2)
    area[:3], price[:3] = [5600, 5100, 4700], [110_000, 125_000, 120_000]
    result = farout.scan(pl.DataFrame({"area": area, "price": price}))
    assert result.flagged[:3].all()
    assert result.clean("correct").changes.is_empty()


@pytest.mark.parametrize("seed", range(4))
def test_ties_between_predictors_and_between_swapped_cells_do_not_fall_by_position(seed):
    rng = np.random.default_rng(seed)
    size = rng.normal(50, 10, 600).round()
    left, right = (size + rng.normal(shift, 3, 600).round(1) for shift in (0, 30))
    left[:6], right[:6] = right[:6].copy(), left[:6].copy()
    left[6] += 35
    table = pl.DataFrame({"size": size, "left": left, "right": right, "rest": 100 - size})
    first, second = (farout.scan(table.select(table.columns[::way])).findings for way in (1, -1))
    assert len(first)
    assert sorted(first.select("row", "reason").rows()) == sorted(
        second.select("row", "reason").rows()
    )
