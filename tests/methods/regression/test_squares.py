import numpy as np
import pytest
import statsmodels.api as sm
from regressing import batch_of, fitted, flagged


def statsmodels_band(terms, y, alpha, kind="obs"):
    fit = sm.OLS(y, sm.add_constant(terms)).fit()
    frame = fit.get_prediction().summary_frame(alpha=alpha)
    return frame[["mean", f"{kind}_ci_lower", f"{kind}_ci_upper"]].to_numpy().T


@pytest.mark.parametrize(("interval", "kind"), [("prediction", "obs"), ("confidence", "mean")])
@pytest.mark.parametrize("seed", range(4))
def test_interval_matches_statsmodels(seed, interval, kind):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(20, 200))
    a, b, shop = rng.normal(size=rows), rng.uniform(0, 9, rows), np.arange(rows) % 3
    y = a - b**2 + 4 * shop + rng.standard_t(3, rows)
    batch = batch_of({"shop": 3}, a=a, b=b, shop=shop, y=y)
    fit = fitted(batch, target="y", degree=2, alpha=0.1, interval=interval, robust=False)
    terms = np.column_stack([a, a**2, b, b**2, shop == 1, shop == 2])
    band = statsmodels_band(terms, y, 0.1, kind)
    np.testing.assert_allclose(fit.predict(batch, "y"), band, rtol=1e-9, atol=1e-9)
    assert flagged(batch, fit) == np.flatnonzero((y < band[1]) | (y > band[2])).tolist()


@pytest.mark.parametrize("degree", [1, 3])
def test_an_offset_of_1e12_costs_no_digits(degree):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 400, 300) / 4
    y = np.round(8 * (2 * x + rng.normal(size=300))) / 8
    batch = batch_of(x=x + 1e12, y=y + 1e12)
    fit = fitted(batch, 4, target="y", degree=degree, alpha=0.05, robust=False)
    band = statsmodels_band(np.vander(x, degree + 1)[:, :-1], y, 0.05)
    np.testing.assert_allclose(np.array(fit.predict(batch, "y")) - 1e12, band, atol=3e-4)


def test_collinear_and_constant_predictors_add_nothing():
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 60))
    y = a + b + rng.normal(size=60)
    batch = batch_of(a=a, b=b, total=a + b, twin=a, same=np.full(60, 0.1), y=y)
    fit = fitted(batch, target="y", alpha=0.05, robust=False)
    band = statsmodels_band(np.column_stack([a, b]), y, 0.05)
    np.testing.assert_allclose(fit.predict(batch, "y"), band, atol=1e-9)


@pytest.mark.parametrize("parts", [2, 7, 150])
def test_partitions_merge_to_the_whole_tables_fit(parts):
    rng = np.random.default_rng(2)
    x, shop = np.sort(rng.normal(size=300)), np.arange(300) // 100
    y = 3 * x + shop + rng.normal(size=300)
    y[:40] = np.nan
    batch = batch_of({"shop": 3}, x=x, shop=shop, y=y)
    whole, split = (fitted(batch, n, target="y", alpha=0.05, robust=False) for n in (1, parts))
    np.testing.assert_allclose(split.predict(batch, "y"), whole.predict(batch, "y"), atol=1e-12)
    assert flagged(batch, split) == flagged(batch, whole) != []


@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize("offset", [0, 1e12])
def test_an_exact_fit_flags_no_rounding_error(robust, offset):
    x = np.random.default_rng(3).lognormal(size=500) + offset
    assert flagged(batch_of(x=x, y=0.3 * x + 0.7), target="y", alpha=0.05, robust=robust) == []


def test_the_equation_is_in_the_columns_own_units():
    x = np.linspace(3, 40, 30)
    fit = fitted(batch_of(x=x, y=5 - 2 * x + 0.25 * x**2), target="y", degree=2, robust=False)
    assert fit.notes[0].startswith("y = 5 - 2 * x + 0.25 * x^2,")
