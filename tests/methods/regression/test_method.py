import datetime as dt

import numpy as np
import polars as pl
import pytest

import farout


@pytest.fixture
def sales():
    rng = np.random.default_rng(1)
    day, shop = np.arange(120), np.arange(120) % 3
    amount = 100 + 2 * day + 50 * shop + rng.normal(size=120)
    amount[7] += 40
    return pl.DataFrame(
        {
            "when": [dt.date(2024, 1, 1) + dt.timedelta(int(each)) for each in day],
            "shop": np.array(["north", "south", "east"])[shop],
            "remark": [f"sale no {each}" for each in day],
            "amount {net}": amount,
        }
    )


def test_dates_and_categories_predict_and_correct_uses_the_curve(sales):
    result = farout.scan(sales, "regression")
    (finding,) = result.findings.iter_rows(named=True)
    assert (finding["row"], finding["column"], finding["kind"]) == (7, "amount {net}", "relation")
    assert finding["low"] < finding["suggestion"] == finding["expected"] < finding["high"]
    assert result.clean("correct").data["amount {net}"][7] == pytest.approx(164, abs=1)


def test_a_running_number_predicts_a_trend_with_a_run_of_bad_years():
    calls = 0.4 + 0.11 * np.arange(24) + np.random.default_rng(1).normal(0, 0.1, 24)
    calls[14:20] *= 7
    result = farout.scan(pl.DataFrame({"year": range(1950, 1974), "calls": calls}), "regression")
    assert np.flatnonzero(result.flagged).tolist() == list(range(14, 20))


def test_a_named_target_is_checked_whatever_its_role():
    code = 3 * np.arange(100, 200)
    code[5] = 9001
    frame = pl.DataFrame({"id": np.arange(100, 200), "code": code})
    result = farout.scan(frame, farout.Regression(target="CODE", predictors="id"))
    assert result.findings["suggestion"].to_list() == pytest.approx([315])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "shop"}, "must hold numbers"),
        ({"target": "amount"}, "No column"),
        ({"predictors": "remark"}, "is text"),
        ({"target": "amount {net}", "predictors": ["amount {net}"]}, "cannot predict itself"),
        ({"predictors": []}, "empty"),
        ({"degree": 0}, "degree"),
        ({"alpha": 1}, "alpha"),
        ({"interval": "wide"}, "interval"),
        ({"robust": "no"}, "robust"),
    ],
)
def test_bad_options_are_explained(sales, options, message):
    with pytest.raises(farout.OptionError, match=message):
        farout.scan(sales, "regression", **options)


def test_too_few_rows_or_columns_are_explained():
    with pytest.raises(farout.InputError, match="Too few complete rows"):
        farout.scan({"x": [1.5, 2.5, 4.0], "y": [1.0, 2.0, 3.5]}, "regression", predictors="x")
    with pytest.raises(farout.InputError, match="a column to predict it"):
        farout.scan([1.5, 2.5, 4.0, 7.0], "regression")
