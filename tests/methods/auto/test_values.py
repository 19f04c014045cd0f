"""Values that are far out in their own column, and columns that have none."""

import numpy as np
import polars as pl
import pytest

import farout


def glares(value, values):
    smaller = values[values < value]
    return len(smaller) > 0 and (value - smaller.mean()) ** 2 >= smaller.var() * len(smaller) / 2


def flagged(table):
    return np.flatnonzero(farout.scan(table).flagged).tolist()


@pytest.mark.parametrize(
    ("values", "rows"),
    [
        ([10, 11, 12, 13, 1e6], [4]),
        ([0] * 16 + [1, 2, 3, 900], [19]),
        ([5] * 8 + [5.1, 4.9, 80], [10]),
        ([*range(1, 10), 500, np.nan, np.nan], [9]),
        ([1, 2, 3, 4, 5, 6, 7, 12], []),
        ([1, 2.5, 3, 4, 1e308], [4]),
    ],
)
def test_a_short_column_gives_up_only_its_gross_values(values, rows):
    result = farout.scan(values)
    assert np.flatnonzero(result.flagged).tolist() == rows
    assert result.findings["score"].is_finite().all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(0, 1, 1000),
        lambda rng: rng.random(100),
        lambda rng: rng.exponential(3, 2000).round(1),
        lambda rng: rng.poisson(0.4, 2000),
        lambda rng: rng.pareto(1.5, 2000),
        lambda rng: rng.normal(2.5, 1, 1000),
        lambda rng: np.where(rng.random(2000) < 0.9, 0, rng.lognormal(3, 1, 2000)),
        lambda rng: rng.choice([20, 60], 2000) + rng.normal(0, 3, 2000),
        lambda rng: rng.normal(50, 5, 12),
    ],
)
def test_skew_bounds_counts_zeros_and_humps_are_not_outliers(draw):
    columns = [draw(np.random.default_rng(seed)) for seed in range(10)]
    found = [farout.scan(values).findings for values in columns]
    # A long tail may hold values that glare: each outweighs half of all the smaller ones.
    alarms = [
        assessment != "extreme"
        or not any(glares(v, values) for v in np.sort(values[values <= value])[-5:])
        for values, findings in zip(columns, found, strict=True)
        for value, assessment in findings.select("value", "assessment").iter_rows()
    ]
    assert sum(alarms) <= 2


def test_limits_widen_with_the_number_of_rows():
    values = np.random.default_rng(0).normal(size=200_000)
    few, many = farout.scan(values[:4000]), farout.scan(values)
    assert values.max() < many.limits["high"][0]
    assert 3 < few.limits["high"][0] < many.limits["high"][0] < 10
    assert not many.flagged.any()


def test_a_value_finding_carries_the_limits_of_its_column():
    values = np.random.default_rng(1).normal(50, 5, 500).round(1)
    values[3] = 93.7
    result = farout.scan(values)
    (finding,), (limits,) = result.findings.to_dicts(), result.limits.to_dicts()
    assert (finding["row"], finding["kind"], finding["cause"]) == (3, "value", None)
    assert (finding["low"], finding["high"]) == (limits["low"], limits["high"])
    assert finding["expected"] == pytest.approx(np.median(values), abs=0.06)


def test_a_value_between_two_humps_is_found():
    rng = np.random.default_rng(2)
    values = np.append(rng.normal(10, 1, 500), rng.normal(60, 2, 500))
    values[0] = 35
    assert flagged(values) == [0]


def test_a_constant_column_is_skipped_but_a_model_flags_a_departure():
    table = pl.DataFrame({"rate": [0.2] * 50, "x": np.random.default_rng(3).normal(size=50)})
    result = farout.scan(table)
    assert not result.flagged.any()
    assert any("rate" in note and "Constant" in note for note in result.notes)
    new = pl.DataFrame({"rate": [0.2, 0.3], "x": [0.0, 0.0]})
    assert farout.fit(table).scan(new).findings.select("row", "column").rows() == [(1, "rate")]


def test_one_departure_from_a_constant_counts_though_the_sample_misses_it():
    rng = np.random.default_rng(4)
    rate = np.full(60_000, 0.2)
    rate[41_234] = 2.0
    assert flagged(pl.DataFrame({"rate": rate, "x": rng.random(60_000)})) == [41_234]


@pytest.mark.parametrize("size", [1e-200, 1e-20, 1e20, 1e200])
def test_the_unit_of_a_column_does_not_matter(size):
    values = np.random.default_rng(5).normal(50, 5, 200)
    values[7] = 120
    assert flagged(values * size) == [7]


@pytest.mark.parametrize("offset", [1e6, 1e9, -1e12])
def test_nor_does_its_origin(offset):
    values = np.random.default_rng(6).normal(size=500)
    values[7] = 15
    assert flagged(values + offset) == [7]
