"""Standing out and being wrong are two questions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import farout

PARCELS = pl.read_csv("examples/parcels.csv")


def assessed(table, **options):
    found = farout.scan(table, **options).findings
    return sorted(found.select("row", "column", "assessment").rows())


def changes(table, **options):
    return farout.scan(table).clean("correct", **options).changes.height


@pytest.mark.parametrize(
    ("values", "rows"),
    [
        ([51, 45, 87, 32, 139, 321, 74, 59, 12, 54, 65, 77, 121], [5]),
        ([1, 2, 3, 3, 4, 5, 7, 9, 14, 22, 1000000], [10]),
        ([0.2] * 8 + [0.3], []),
        ([0.2] * 80 + [0.3], []),
    ],
)
def test_what_anyone_can_see_is_listed_and_nothing_else(values, rows):
    assert assessed(values) == [(row, "value", "extreme") for row in rows]
    assert changes(values) == 0


@pytest.mark.parametrize(("rows", "far", "least"), [(20, 8, 20), (100, 8, 20), (300, 6, 17)])
def test_a_value_far_out_among_normal_ones_is_listed(rows, far, least):
    def listed(seed):
        values = np.random.default_rng(seed).normal(50, 5, rows + 1).round(1)
        values[0] = 50 + 5 * far * (-1) ** seed
        return farout.scan(values).flagged[0]

    assert sum(map(listed, range(20))) >= least


def test_two_glaring_values_in_a_long_tail_do_not_hide_each_other():
    quantity = np.ceil(np.random.default_rng(0).pareto(1.4, 60_000) * 3).clip(max=4000)
    quantity[:1500] *= -1
    quantity[[7, 30_000]] = 74_215, -74_215
    assert {7, 30_000} <= set(np.flatnonzero(farout.scan(quantity).flagged))


def test_a_total_does_not_vouch_for_the_part_that_it_was_computed_from():
    table = PARCELS.with_columns(
        PARCELS["surcharge"].clone().scatter(0, 167),
        PARCELS["total_fee"].clone().scatter(0, round(PARCELS["base_fee"][0] + 167, 2)),
    )
    reasons = dict(farout.scan(table).findings.filter(row=0).select("column", "reason").rows())
    assert "fits" not in reasons["surcharge"]
    assert reasons["total_fee"].endswith("but it fits total_fee = base_fee + surcharge.")


def test_a_slip_that_only_its_column_suggests_is_left_unless_asked_for():
    ages = np.random.default_rng(1).integers(25, 70, 500) * 1.0
    ages[3] = 0.45
    (finding,) = farout.scan(ages).findings.to_dicts()
    assert (finding["assessment"], finding["suggestion"]) == ("suspect", 45)
    assert changes(ages) == 0
    assert changes(ages, only=["wrong", "suspect"]) == changes(ages, only="decimal-slip") == 1


def test_only_chooses_among_findings_for_any_treatment():
    result = farout.scan(PARCELS)
    assert result.clean("drop", only="missing-code").counts.dropped == 4
    assert result.clean("blank", only=["extreme"]).counts.blanked == 0
    with pytest.raises(farout.OptionError, match='Did you mean "suspect"'):
        result.clean("drop", only="suspekt")


def test_no_value_is_swapped_for_the_zero_that_fills_its_neighbour():
    rng = np.random.default_rng(2)
    fare = rng.gamma(3, 4, 3000).round(1) + 3
    cash = rng.random(3000) < 0.3
    tip = np.where(cash, 0, (0.2 * fare + rng.normal(0, 0.3, 3000)).round(2))
    toll = 5.76 * (rng.random(3000) < 0.05)
    toll[np.flatnonzero(cash)[:8]] = [12.5, 10.5, 11.52, 9.5, 12.5, 13, 2.64, 10.5]
    assert assessed({"fare": fare, "cash": cash, "tip": tip, "toll": toll}) == []


def loans(rows):
    rng = np.random.default_rng(3)
    amount = rng.integers(10, 400, rows) * 100.0
    paid = (amount * rng.uniform(0.02, 0.6, rows)).round(2)
    status = rng.choice(["current", "late", "grace"], rows).astype(object)
    return {"status": status, "amount": amount, "paid": paid, "balance": (amount - paid).round(2)}


@pytest.mark.parametrize("rows", [1000, 30_000])
def test_exceptions_that_a_category_accounts_for_are_one_note(rows):
    table = loans(rows)
    table["status"][:7], table["balance"][:7] = "written off", 0
    table["balance"][20] *= 10
    result = farout.scan(pl.DataFrame(table | {"status": table["status"].tolist()}))
    assert result.findings["row"].to_list() == [20]
    assert any('status is "written off"' in note for note in result.notes)


def test_exceptions_that_a_sparse_column_accounts_for_are_not_corrected():
    table = loans(3000)
    table["fees"] = np.zeros(3000)
    table["fees"][:20] = np.random.default_rng(4).uniform(15, 40, 20).round(2)
    table["balance"][:20] += np.random.default_rng(5).uniform(50, 900, 20).round(2)
    del table["status"]
    result = farout.scan(table)
    assert set(result.findings["assessment"]) <= {"extreme"}
    assert any("fees is above 0" in note for note in result.notes)


@pytest.mark.parametrize(("refunds", "listed"), [(8, 8), (60, 0), (100, 0), (400, 0)])
def test_negatives_that_recur_are_never_corrected(refunds, listed):
    rng = np.random.default_rng(6)
    quantity, price = rng.integers(1, 30, 5000), rng.lognormal(3, 0.5, 5000).round(2)
    total = (quantity * price).round(2)
    total[:refunds] *= -1
    result = farout.scan({"quantity": quantity, "price": price, "total": total})
    assert result.clean("correct").changes.is_empty()
    assert result.findings.filter(pl.col("assessment") != "extreme").height == listed


def test_negative_codes_do_not_make_refunds_errors():
    rng = np.random.default_rng(6)
    sold = rng.lognormal(3, 0.3, 3000).round(2)
    sold[:40] *= -1
    sold[2000:] = -999
    result = farout.scan({"sold": sold, "other": rng.normal(size=3000)})
    assert not result.flagged[:40].any()


def test_an_era_that_differs_is_one_note():
    rng = np.random.default_rng(7)
    year = np.repeat(np.arange(1880, 2000), 20)
    size = rng.normal(100, 10, 2400)
    table = {name: size + rng.normal(0, 1, 2400) for name in "abcd"}
    for values in table.values():
        values[:100] += rng.choice([-40, 40, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], 100)
    result = farout.scan({"founded": year, **table})
    assert result.flagged.sum() <= 2
    assert any("founded is 1884 or less" in note for note in result.notes)


def test_common_zeros_far_from_their_column_are_a_question():
    rng = np.random.default_rng(8)
    gust = np.where(rng.random(2000) < 0.3, 0, rng.normal(25, 3, 2000).round(1))
    tips = np.where(rng.random(2000) < 0.3, 0, rng.exponential(3, 2000).round(2))
    result = farout.scan({"gust": gust, "tips": tips})
    assert not result.flagged.any()
    assert [each.column for each in result.questions] == ["gust"]


def test_a_rare_zero_with_nothing_else_against_it_is_only_suspect():
    units = np.random.default_rng(9).normal(15, 2, 300).round()
    units[:2] = 0
    assert assessed({"units": units}) == [(0, "units", "suspect"), (1, "units", "suspect")]


@pytest.mark.parametrize("seed", range(6))
def test_ranges_are_believable_and_exclude_their_value(seed):
    rng = np.random.default_rng(seed)
    count = rng.geometric(0.2, 400) * np.ceil(rng.pareto(1, 400))
    table = {"ID": np.arange(400), "count": count, "cost": count * rng.lognormal(0, 0.4, 400)}
    result = farout.scan(table)
    assert result.limits["low"].min() >= 0
    assert result.limits["high"].max() < 100 * table["cost"].max()
    found = result.findings.drop_nulls("column")
    assert not found.select(pl.col("value").is_between("low", "high").any()).item()
    assert not found["reason"].str.contains("ID").any()


@pytest.mark.parametrize(
    "prices", [[5, 9, 12, 15, 19, 25, 29, 99], [19, 29, 49, 79, 129, 149, 199, 249, 299, 999]]
)
def test_a_top_price_of_nines_is_kept(prices):
    usual = np.random.default_rng(0).choice(prices[:-1], 300)
    result = farout.scan(pd.DataFrame({"price": [*usual, prices[-1], prices[-1]]}))
    assert result.flagged[-2:].all()
    assert result.clean("correct").changes.empty


def test_rows_with_a_status_of_their_own_are_not_recomputed():
    rng = np.random.default_rng(0)
    amount = rng.integers(10, 400, 2000) * 100.0
    paid = (amount * rng.uniform(0.02, 0.4, 2000)).round(2)
    loans = pd.DataFrame({"amount": amount, "paid": paid, "balance": (amount - paid).round(2)})
    loans["status"] = rng.choice(["current", "late"], 2000)
    loans.loc[:1, ["status", "balance"]] = "written off", 0
    result = farout.scan(loans)
    assert result.findings["assessment"].tolist() == ["suspect"] * 2
    assert result.clean("correct").changes.empty


def test_a_formula_of_single_precision_gives_zero_and_not_its_rounding():
    rng = np.random.default_rng(0)
    parts = (rng.exponential(2, (2, 3000)) * (rng.random((2, 3000)) < 0.5)).astype(np.float32)
    parts[:, 9] = 0
    table = pd.DataFrame({"a": parts[0], "b": parts[1], "total": parts.sum(axis=0)}, dtype=float)
    table.loc[9, "total"] = 75
    assert farout.scan(table).findings.set_index("row")["expected"][9] == 0


def test_one_error_in_a_shop_that_the_sample_missed_is_no_kind_of_record():
    table = loans(40_000)
    table["status"] = [f"shop {at}" for at in np.arange(40_000) % 900]
    rows = np.arange(40) * 7
    table["balance"][rows] = (table["balance"][rows] + 70_000.37).round(2)
    result = farout.scan(table)
    assert result.flagged[rows].all()
    assert not any("shop" in note for note in result.notes)


def test_a_zero_beside_another_error_is_not_wrong():
    table = loans(1000) | {"age": np.random.default_rng(1).normal(45, 8, 1000).round()}
    table["balance"][5], table["age"][5] = 0, 4500
    assert "wrong" not in [level for row, _, level in assessed(table) if row == 5]


@pytest.mark.parametrize(("centre", "blanks"), [(-50, 0), (0, 0), (2, 240)])
def test_errors_in_a_column_that_is_often_negative_are_no_kind_of_record(centre, blanks):
    rng = np.random.default_rng(11)
    first = rng.normal(centre, 10, 400).round(1)
    second = (first + rng.normal(0, 1, 400)).round(1)
    rows = np.flatnonzero(first < -5)[:6]
    second[rows] -= [20, 25, 30, 35, 40, 45]
    second[len(second) - blanks :] = np.nan
    result = farout.scan({"first": first, "second": second})
    assert np.flatnonzero(result.flagged).tolist() == rows.tolist()
    assert not any("is negative" in note for note in result.notes)


def test_a_slip_that_only_its_decimals_show_is_listed_among_other_slips():
    rng = np.random.default_rng(12)
    # Months are mostly told in whole years, so that the column's values lie far apart.
    months = np.where(
        rng.random(1000) < 0.7, 12 * rng.geometric(0.5, 1000), rng.integers(1, 99, 1000)
    )
    months, income = months.astype(float), rng.normal(3000, 300, 1000).round()
    months[0], income[1:13] = 4.2, income[1:13] * np.tile([10, 0.1], 6)
    assert (0, "months", "suspect") in assessed({"months": months, "income": income})
