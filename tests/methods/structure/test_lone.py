"""The one cell of a small table that is far from what its row leads one to expect."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import farout
from farout.methods.structure.polish import polish


def listed(table):
    return farout.scan(table).findings.select("row", "column", "assessment").rows()


def test_a_low_value_in_a_short_column_is_listed_and_not_doubted():
    crowd = np.random.default_rng(0).lognormal(10, 0.4, 15).round()
    crowd[3] //= 10
    assert listed({"crowd": crowd}) == [(3, "crowd", "extreme")]


def test_a_value_is_set_against_the_few_others_with_its_key():
    time = np.repeat([55, 30, 85, 96, 50, 82], 3) + np.tile([-1, 0, 2], 6)
    time[1] = 5
    assert listed({"rail": np.repeat([*"abcdef"], 3), "time": time}) == [(1, "time", "extreme")]


@pytest.mark.parametrize("form", ["%b %d", "%d/%m", "%m月%d日", "%A, %B %d, %Y"])
def test_labels_that_are_read_as_no_date_still_order_the_rows(form):
    days = [(date(2020, 3, 1) + timedelta(at)).strftime(form) for at in range(60)]
    rng = np.random.default_rng(1)
    counts = np.rint(np.exp(np.linspace(3.5, 7.5, 60) + rng.normal(0, 0.04, 60).cumsum()))
    counts[40] *= 3
    table = pl.DataFrame({"when": days, "tests": counts}).sample(fraction=1, shuffle=True, seed=0)
    assert farout.scan(table).findings["value"].to_list() == [counts[40]]


def test_the_effect_of_a_key_is_the_shrunk_median_of_its_other_rows():
    rng = np.random.default_rng(2)
    codes = rng.integers(1, 6, 40)
    values = 3 * codes + rng.normal(0, 0.1, 40)
    values[7] = np.nan

    def effects(cells):
        others = [cells[(codes == codes[at]) & (np.arange(40) != at)] for at in range(40)]
        others = [each[~np.isnan(each)] for each in others]
        return np.array([np.median(each) * len(each) / (len(each) + 0.3) for each in others])

    once = values - effects(values)
    found = polish(values[None], ["x"], {"key": codes}, None)
    assert found.given == [["key"]]
    assert found.residuals[0] == pytest.approx(once - effects(once), nan_ok=True)
