"""Running totals, and the newest row of a series."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import farout

HOURS = pd.date_range("2024-03-01", periods=720, freq="h")
STEPS = np.random.default_rng(0).uniform(0.2, 0.6, 720)


def meter(values):
    return pd.DataFrame({"at": HOURS[: len(values)], "state": np.round(values, 3)})


def found(table):
    findings = farout.scan(table).findings
    return sorted(zip(findings["row"], findings["cause"], strict=True))


def test_each_dip_is_a_decrease():
    values = 210 + STEPS.cumsum()
    values[[140, 388, 719]] -= 1
    assert found(meter(values)) == [(row, "decrease") for row in (140, 388, 719)]


@pytest.mark.parametrize("row", [96, 97, 104, 119])
def test_a_reset_is_no_fall_and_a_leap_is_blamed_for_the_fall_after_it(row):
    values = (10 * STEPS).reshape(-1, 24).cumsum(axis=1).ravel()
    values[row] += 2**32 / 1000
    assert [row for row, _ in found(meter(values))] == [row]


def test_a_new_meter_is_a_reset_but_one_that_was_off_line_is_not():
    values = 210 + STEPS.cumsum()
    values[500:] -= values[500]
    values[200:230] = 0
    assert [row for row, _ in found(meter(values))] == list(range(200, 230))


def test_standing_still_is_not_being_stuck():
    steps = STEPS.copy()
    steps[300:400] = 0
    assert found(meter(210 + steps.cumsum())) == []


def test_a_count_that_is_revised_down_is_listed_but_not_changed():
    deaths = np.random.default_rng(1).poisson([[0.5], [3], [40]], (3, 200)).cumsum(axis=1)
    deaths[0, 120:] -= 9
    deaths[2, 50:] -= 300
    days = np.tile(pd.date_range("2020-03-01", periods=200), 3)
    table = pd.DataFrame({"day": days, "land": np.repeat([*"abc"], 200), "deaths": deaths.ravel()})
    assert found(table) == [(120, "decrease"), (450, "decrease")]
    assert farout.scan(table).clean("blank").changes.empty


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("share", [0.03, 0.9])
def test_a_total_that_has_only_just_fallen_may_have_been_revised(rows, share):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        cases = 5000 + rng.poisson(40, 200).cumsum()
        table = meter(cases).assign(tests=20 * cases + rng.poisson(40, 200).cumsum())
        table.loc[200 - rows :, "state"] -= int(share * cases[-rows])
        result = farout.scan(table)
        assert (200 - rows, "decrease") in found(table)
        assert result.clean("correct").changes.empty
        assert result.clean("blank").changes.empty


def test_the_newest_row_is_expected_to_carry_on_the_slope_and_ranks_first():
    values = (20_000 + 300 * np.arange(100) + 20 * STEPS[:100]).round()
    true, values[40], values[-1] = values[-1], 2 * values[40], values[-1] / 2
    first = farout.scan(meter(values)).findings.iloc[0]
    assert first["row"] == 99
    assert first["expected"] == pytest.approx(true, abs=20)


def test_a_model_lists_a_fall_and_not_a_reset():
    values = (10 * STEPS).reshape(-1, 24).cumsum(axis=1).ravel()
    values[620] = values[618] - 0.5
    table = meter(values)
    findings = farout.fit(table[:480], time="at").scan(table[480:]).findings
    assert list(zip(findings["row"], findings["cause"], strict=True)) == [(140, "decrease")]


def test_a_swap_or_a_code_in_the_last_reading_of_a_total_is_no_revision():
    random = np.random.default_rng(0)
    total = 1000.0 + random.integers(1, 9, 300).cumsum()
    part, other = ((total * k + random.normal(0, 1, 300)).round() for k in (0.3, 2))
    when = np.arange(300).astype("datetime64[D]")
    for last, cause, count in (
        ((part[-1], total[-1]), "swap", 2),
        ((-999, part[-1]), "missing-code", 1),
    ):
        values = np.array([total, part])
        values[:, -1] = last
        table = pl.DataFrame({"when": when, "total_count": values[0], "u": values[1], "w": other})
        found = farout.scan(table, time="when").findings.filter(row=299)
        assert found.select("assessment", "cause").rows() == [("wrong", cause)] * count
