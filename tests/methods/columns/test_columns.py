"""The column methods, against slow and obvious implementations and published examples."""

import statistics

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.stattools import medcouple

import farout

TEXTBOOK = [51, 45, 87, 32, 139, 321, 74, 59, 12, 54, 65, 77, 121]
COLUMN_METHODS = ["iqr", "zscore", "chebyshev", "mad", "adjusted-iqr", "esd"]
# Rosner (1983), Technometrics 25(2), table 4: his 54 values, of which three are outliers.
ROSNER = [
    *(-0.25, 0.68, 0.94, 1.15, 1.20, 1.26, 1.26, 1.34, 1.38, 1.43, 1.49, 1.49, 1.55, 1.56, 1.58),
    *(1.65, 1.69, 1.70, 1.76, 1.77, 1.81, 1.91, 1.94, 1.96, 1.99, 2.06, 2.09, 2.10, 2.14, 2.15),
    *(2.23, 2.24, 2.26, 2.35, 2.37, 2.40, 2.47, 2.54, 2.62, 2.64, 2.90, 2.92, 2.92, 2.93, 3.21),
    *(3.26, 3.30, 3.59, 3.68, 4.30, 4.64, 5.34, 5.42, 6.01),
]


def samples(count=40):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        size = int(rng.integers(5, 120))
        values = [rng.normal(size=size), rng.lognormal(size=size), -rng.exponential(size=size)]
        values = np.round(values[seed % 3] * 10, seed % 2 * 6)
        values[: seed % 4] *= 9
        yield values


def limit(result):
    return result.limits.row(0, named=True)


def flagged_values(values, *method, **options):
    return sorted(farout.scan(values, *method, **options).findings["value"])


def halves(values, keep_median=False):
    ordered, half = sorted(values), (len(values) + keep_median) // 2
    return statistics.median(ordered[:half]), statistics.median(ordered[-half:])


def slow_medcouple(values):
    centre = np.median(values)
    upper, lower = np.sort(values[values >= centre]), np.sort(values[values <= centre])
    ties = int((values == centre).sum())
    kernels = [
        ((u - centre) - (centre - v)) / (u - v) if u != v else np.sign(i + j - len(lower) + 1)
        for i, u in enumerate(upper)
        for j, v in enumerate(lower)
    ]
    assert kernels.count(0) >= ties
    return np.median(kernels)


def slow_esd(values, alpha, most):
    left, removed, outliers = list(values), [], 0
    for step in range(1, most + 1):
        n, mean, std = len(left), np.mean(left), np.std(left, ddof=1)
        farthest = max(left, key=lambda value: (abs(value - mean), value))
        t = stats.t.ppf(1 - alpha / (2 * n), n - 2)
        if std and abs(farthest - mean) / std > (n - 1) * t / np.sqrt((n - 2 + t * t) * n):
            outliers = step
        left.remove(farthest)
        removed.append(farthest)
    return set(removed[:outliers])


def test_the_textbook_example_has_one_outlier():
    result = farout.scan(TEXTBOOK, "iqr")
    fences = {"q1": 48, "median": 65, "q3": 104, "low": -36, "high": 188}
    assert fences.items() <= limit(result).items()
    assert result.findings.select("row", "value", "grade").rows() == [(5, 321, "far")]


@pytest.mark.parametrize(
    ("name", "definition"),
    [
        ("halves", halves),
        ("hinges", lambda values: halves(values, keep_median=True)),
        ("inclusive", lambda values: np.quantile(values, [0.25, 0.75])),
        ("exclusive", lambda values: np.quantile(values, [0.25, 0.75], method="weibull")),
    ],
)
def test_iqr_follows_each_definition_of_a_quartile(name, definition):
    for values in samples():
        q1, q3 = definition(values)
        result = farout.scan(values, farout.IQR(k=1.2, quartiles=name))
        assert (limit(result)["q1"], limit(result)["q3"]) == pytest.approx((q1, q3))
        beyond = np.maximum(q1 - values, values - q3) / (q3 - q1)
        clear = np.abs(beyond % 1.2 - 0.6) < 0.6 - 1e-9
        assert (result.flagged == (beyond > 1.2))[clear].all()
        far = result.findings.filter(grade="far")["row"]
        assert (np.isin(np.arange(len(values)), far) == (beyond > 2.4))[clear].all()


@pytest.mark.parametrize(
    ("name", "fence"), [("halves", 12.5), ("inclusive", 11.5), ("exclusive", 13.5)]
)
def test_the_fence_for_one_to_seven_and_twelve_depends_on_the_named_rule(name, fence):
    assert limit(farout.scan([1, 2, 3, 4, 5, 6, 7, 12], "iqr", quartiles=name))["high"] == fence


def test_a_value_on_the_fence_is_inside():
    assert flagged_values([1, 2, 3, 4, 5, 6, 7, 12.5], "iqr") == []


def test_zscore_and_chebyshev_match_scipy():
    for values in samples():
        z = np.abs(stats.zscore(values, ddof=1))
        normal = farout.scan(values, farout.ZScore(0.05))
        np.testing.assert_allclose(normal.scores, z, atol=1e-12)
        np.testing.assert_array_equal(normal.flagged, z > stats.norm.isf(0.025))
        np.testing.assert_array_equal(
            farout.scan(values, "chebyshev", alpha=0.2).flagged, z > 0.2**-0.5
        )


def test_mad_matches_scipy():
    for values in samples():
        z = np.abs(values - np.median(values)) / stats.median_abs_deviation(values, scale="normal")
        result = farout.scan(values, "mad")
        np.testing.assert_allclose(result.scores, z, atol=1e-12)
        np.testing.assert_array_equal(result.flagged, z > 3.5)


def test_adjusted_fences_follow_hubert_and_vandervieren():
    for values in samples():
        skew, (q1, q3) = slow_medcouple(values), halves(values)
        below, above = (-4, 3) if skew >= 0 else (-3, 4)
        found = limit(farout.scan(values, "adjusted-iqr"))
        assert found["medcouple"] == pytest.approx(skew, abs=1e-12)
        assert found["low"] == pytest.approx(q1 - 1.5 * np.exp(below * skew) * (q3 - q1))
        assert found["high"] == pytest.approx(q3 + 1.5 * np.exp(above * skew) * (q3 - q1))


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_the_medcouple_of_a_long_column_matches_statsmodels(decimals):
    values = np.random.default_rng(decimals).gamma(2, 4, 3001).round(decimals)
    found = limit(farout.scan(values, "adjusted-iqr"))["medcouple"]
    assert found == pytest.approx(float(medcouple(values, use_fast=False)), abs=1e-12)


def test_esd_finds_rosners_three_outliers_which_mask_each_other_from_grubbs():
    result = farout.scan(ROSNER, farout.ESD(most=10))
    assert sorted(result.findings["value"]) == [5.34, 5.42, 6.01]
    assert "R = 3.119 against 3.159" in result.steps()
    assert "R = 3.179 against 3.144" in result.steps()
    assert flagged_values(ROSNER, "esd", most=1) == []


@pytest.mark.parametrize("most", [1, 3, 200])
def test_esd_matches_removing_one_value_at_a_time(most):
    for values in samples():
        values = values + np.random.default_rng(0).normal(0, 1e-3, len(values))
        expected = slow_esd(values, 0.1, min(most, len(values) - 2))
        assert set(flagged_values(values, "esd", alpha=0.1, most=most)) == expected


def test_esd_is_not_blinded_by_a_huge_outlier():
    values = [*np.random.default_rng(0).normal(size=50), 9, 1e200]
    assert flagged_values(values, "esd") == [9, 1e200]


@pytest.mark.parametrize("method", ["iqr", "mad", "adjusted-iqr"])
def test_a_spread_stands_in_for_one_of_zero(method):
    result = farout.scan([0] * 16 + [1, 2, 3, 900], method)
    assert result.findings["value"].to_list() == [900]
    assert "stood in" in " ".join(result.notes)
    assert flagged_values([5] * 10 + [80], method) == [80]


@pytest.mark.parametrize("method", COLUMN_METHODS)
def test_scores_stay_finite_when_most_values_are_equal(method):
    scores = farout.scan([5] * 8 + [5.1, 4.9, 80], method).scores
    assert np.isfinite(scores).all()
    assert scores.argmax() == 10


def test_zscore_says_when_no_value_could_pass():
    result = farout.scan([10, 11, 12, 13, 1e6], "zscore")
    assert not result.flagged.any()
    assert any("5 values" in note and "never pass" in note for note in result.notes)


def test_zscore_says_what_chance_would_flag_and_which_columns_are_no_bell():
    rng = np.random.default_rng(1)
    table = pl.DataFrame({"bell": rng.normal(size=1000), "skewed": rng.lognormal(size=1000)})
    chance, shape = farout.scan(table, "zscore").notes
    assert "about 100 of these 2,000" in chance
    assert '"skewed"' in shape and '"bell"' not in shape


@pytest.mark.parametrize("method", COLUMN_METHODS)
def test_groups_are_judged_as_tables_of_their_own(method):
    rng = np.random.default_rng(2)
    groups = np.minimum(rng.geometric(0.3, 900), 9)
    table = pl.DataFrame({"g": groups, "x": rng.standard_t(2, 900) + 50 * groups})
    result = farout.scan(table, method, by="g")
    for group in range(1, 10):
        alone = farout.scan(table.filter(g=group)["x"], method)
        np.testing.assert_array_equal(result.flagged[groups == group], alone.flagged)
        np.testing.assert_allclose(result.scores[groups == group], alone.scores, atol=1e-9)
    assert result.flagged.any()


def test_by_finds_what_pooled_fences_miss_and_names_a_small_group():
    table = {
        "g": ["A"] * 9 + ["B"] * 9 + ["tiny", "tiny"],
        "x": [9, 10, 11, 10, 9, 11, 10, 12, 100, 99, 100, 101, 98, 102, 100, 99, 101, 100, 1, 9e9],
    }
    result = farout.scan(table, "iqr", by="g")
    assert result.findings.select("row", "group").rows() == [(8, "A")]
    assert result.limits["group"].to_list() == ["A", "B"]
    assert '"tiny"' in result.notes[0]
    assert not farout.scan(table, "iqr").flagged[8]


def test_steps_show_the_halves_and_fences():
    steps = farout.scan(TEXTBOOK, "iqr").steps()
    for line in ("12, 32, 45, 51, 54, 59\n", "104 - 48 = 56", "48 - 1.5 x 56 = -36", "= 188"):
        assert line in steps
