"""The rule that a column never falls within its series."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import farout

RISES = {"columns": {"kwh": {"rises": True, "missing": [-1]}}}


def meters():
    """Two meters, read in turn. The first is far below the second."""
    days = [date(2024, 1, 1) + timedelta(at // 2) for at in range(80)]
    return pl.DataFrame(
        {"day": days, "meter": ["a", "b"] * 40, "kwh": np.arange(80.0) + [0, 500] * 40}
    )


def falls(result):
    return result.findings.filter(cause="decrease", assessment="wrong").sort("row")


@pytest.mark.parametrize("method", ["auto", "iqr"])
def test_a_dip_a_peak_and_a_reset_are_one_finding_each_in_any_order_of_rows(method):
    kwh = meters()["kwh"].to_numpy().copy()
    kwh[20], kwh[41], kwh[30] = 15, 900, -1
    kwh[61::2] -= 300
    table = meters().with_columns(kwh=kwh).sample(fraction=1, shuffle=True, seed=0)
    result = farout.scan(table, method, rules=RISES)
    assert sorted(falls(result)["value"]) == [15, 261, 900]
    changes = result.clean("expected", only="decrease").changes
    assert dict(changes.select("old", "new").rows()) == {15: 20, 900: 541}


def test_without_a_time_the_rows_keep_their_order_and_may_stand_still():
    result = farout.scan({"kwh": [1, 2, 2, 2, None, 3, 5, 4]}, "iqr", rules=RISES)
    assert falls(result)["row"].to_list() == [7]


def test_a_saved_model_keeps_the_rule(tmp_path):
    farout.fit(meters()[:40], "iqr", rules=RISES).save(tmp_path / "m.farout")
    new = meters()[40:]
    new[10, "kwh"] = 45
    assert falls(farout.load(tmp_path / "m.farout").scan(new))["row"].to_list() == [10]


@pytest.mark.parametrize(
    ("column", "value", "words"), [("kwh", "yes", "true or false"), ("meter", True, "numbers")]
)
def test_a_mistaken_rule_is_refused(column, value, words):
    with pytest.raises(farout.FormatError, match=f"columns.{column}.rises.*{words}"):
        farout.scan(meters(), rules={"columns": {column: {"rises": value}}})
