import numpy as np
import pytest
from regressing import batch_of, fitted, flagged, suggestions


def line(rows, seed=1):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    return x, 3 + 2 * x + rng.normal(size=rows)


@pytest.mark.parametrize("share", [0.02, 0.25, 0.4])
@pytest.mark.parametrize("offset", [0, 1e12])
def test_outliers_cannot_pull_the_curve(share, offset):
    x, y = line(300)
    bad = np.argsort(x)[-int(share * 300) :]
    y[bad] += 80
    found = suggestions(batch_of(x=x + offset, y=y + offset), target="y")
    assert sorted(found) == [(row, "y") for row in sorted(bad)]
    assert max(abs(found[row, "y"] - offset - 3 - 2 * x[row]) for row in bad) < 0.7


@pytest.mark.parametrize("predictors", [1, 5, 20])
def test_a_cluster_of_leverage_points_is_found(predictors):
    rng = np.random.default_rng(predictors)
    x = rng.normal(size=(400, predictors))
    y = x.sum(axis=1) + 0.3 * rng.normal(size=400)
    x[:80], y[:80] = rng.normal(10, 0.3, (80, predictors)), rng.normal(size=80)
    batch = batch_of(y=y, **{f"x{at}": column for at, column in enumerate(x.T)})
    assert flagged(batch, target="y") == list(range(80))


def test_a_far_point_on_the_curve_is_left_alone():
    x, y = line(50)
    x[0], y[0] = 200, 403
    assert flagged(batch_of(x=x, y=y), target="y") == []


@pytest.mark.parametrize(("rows", "predictors"), [(6, 1), (12, 1), (24, 2), (15, 4)])
def test_small_clean_samples_are_rarely_flagged(rows, predictors):
    rng = np.random.default_rng(rows)
    alarms = 0
    for _ in range(60):
        columns = {f"x{at}": rng.normal(size=rows) for at in range(predictors)}
        batch = batch_of(**columns, y=sum(columns.values()) + rng.normal(size=rows))
        alarms += bool(flagged(batch, target="y"))
    assert alarms <= 3


@pytest.mark.parametrize("alpha", [0.01, 0.05])
def test_a_given_alpha_is_the_share_of_good_rows_flagged(alpha):
    x, y = line(30_000)
    share = len(flagged(batch_of(x=x, y=y), target="y", alpha=alpha)) / 30_000
    assert share == pytest.approx(alpha, rel=0.15)


def test_many_small_levels_and_a_tight_slope():
    rng = np.random.default_rng(4)
    shop, day = np.arange(400) % 40, rng.integers(0, 3, 400)
    x = rng.normal(shop, 5)
    y = 10 * x + rng.normal(0, 100, 40)[shop] + 7 * day + rng.normal(0, 0.1, 400)
    y[:30] += rng.choice([-1, 1], 30) * rng.uniform(2, 500, 30)
    batch = batch_of({"shop": 40, "day": 3}, shop=shop, day=day, x=x, y=y)
    assert flagged(batch, target="y") == list(range(30))


def test_a_level_with_one_row_is_not_an_outlier():
    x, y = line(60)
    shop = np.minimum(np.arange(60), 5)
    assert flagged(batch_of({"shop": 6}, x=x, shop=shop, y=y + 90 * shop), target="y") == []


@pytest.mark.parametrize("seed", range(4))
def test_a_predictor_that_is_mostly_zero_keeps_its_slope(seed):
    x, y = line(1000, seed)
    extra = np.where(np.arange(1000) % 40 == 0, 1 + x[::-1], 0)
    y += 50 * extra
    y[1:9] += 400
    assert flagged(batch_of(x=x, extra=extra, y=y), target="y") == list(range(1, 9))


def test_errors_in_an_exact_sum_are_recomputed():
    a, b = np.random.default_rng(5).integers(0, 500, (2, 100))
    total = a + b + np.where(np.arange(100) < 3, [1, -20, 4000, 0] * 25, 0)
    found = suggestions(batch_of(a=a, b=b, total=total), target="total")
    assert found == pytest.approx({(row, "total"): a[row] + b[row] for row in range(3)})


def test_a_target_that_is_mostly_zero_keeps_its_other_values():
    x = np.random.default_rng(6).normal(size=20)
    assert flagged(batch_of(x=x, y=[0] * 16 + [1, 2, 3, 900]), target="y") == [19]


def test_a_target_with_no_median_deviation_has_finite_scores():
    batch = batch_of(x=np.arange(11) % 4, y=[5] * 8 + [5.1, 4.9, 80])
    fit = fitted(batch, target="y")
    assert flagged(batch, fit) == [10]
    assert np.isfinite(fit.score(batch)).all()


def test_mostly_equal_rows_do_not_condemn_the_rest():
    x, y = line(300)
    x[:200], y[:200] = 5, 13
    y[299] += 30
    assert flagged(batch_of(x=x, y=y), target="y") == [299]


def test_an_error_in_a_tariff_is_found():
    service = np.arange(200) % 3
    fee = np.array([4.5, 7.0, 12.0])[service]
    fee[0] = 45
    batch = batch_of({"service": 3}, service=service, fee=fee)
    assert suggestions(batch, target="fee") == pytest.approx({(0, "fee"): 4.5})


def test_amounts_that_are_mostly_zero_are_not_errors():
    x, y = line(2000)
    assert flagged(batch_of(x=x[::-1], y=np.where(np.arange(2000) % 10, 0, y)), target="y") == []


def test_a_code_that_fills_a_third_of_the_target_is_found():
    x, y = line(90)
    y[:30] = -999
    assert flagged(batch_of(x=x, y=y), target="y") == list(range(30))
    assert np.isnan([*suggestions(batch_of(x=x, y=y)).values()]).all()


@pytest.mark.parametrize("noise", [0.3, 0.5, 1])
def test_whole_numbers_one_step_off_the_curve_are_not_errors(noise):
    rng = np.random.default_rng(7)
    x = rng.integers(1, 8, 500)
    y = np.round(x + rng.normal(0, noise, 500))
    y[0] = 40
    assert flagged(batch_of(x=x, y=y), target="y") == [0]


def test_heavy_tails_widen_the_default_interval():
    x, _ = line(5000)
    y = 2 * x + np.random.default_rng(8).exponential(size=5000)
    y[0] += 100
    batch = batch_of(x=x, y=y)
    fit = fitted(batch, target="y")
    assert flagged(batch, fit) == [0]
    assert any("heavier tails" in note for note in fit.notes)


def test_without_a_target_a_long_unbroken_tail_is_left_alone():
    x, _ = line(2000)
    y = np.random.default_rng(9).lognormal(0, 1, 2000)
    y[0] = 5000
    found = flagged(batch_of(x=x, y=y))
    assert found[0] == 0
    assert len(found) <= 2


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("degree", [1, 3])
def test_a_huge_value_is_one_finding(column, degree):
    columns = dict(zip("xy", line(100), strict=True))
    columns[column][7] = -1.7e308
    batch = batch_of(**columns)
    fit = fitted(batch, degree=degree)
    assert list(suggestions(batch, fit)) == [(7, column)]
    assert np.isfinite(fit.score(batch)).all()
