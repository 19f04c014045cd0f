import numpy as np
import pandas as pd
import pytest

from farout.methods.time.sequences import SORTED_WINDOW, Sequences


def test_a_spread_is_the_rolling_quantile_of_a_row_nearby_in_its_series():
    rows = Sequences(np.repeat([0, 1], [23, 40]), np.arange(63.0))
    sizes = np.random.default_rng(0).random(63)
    nearby = np.minimum(rows.span[0] + (np.arange(63) - rows.span[0]) // 5 * 5 + 2, rows.span[1])
    np.testing.assert_allclose(rows.spread(sizes, 11, 0.8), rows.rolling(sizes, 11, 0.8)[nearby])


@pytest.mark.parametrize("share", [0.5, 0.8])
@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("window", [1, 7, SORTED_WINDOW - 1, SORTED_WINDOW + 1])
def test_rolling_quantiles_are_those_of_pandas_within_each_series(window, centred, share):
    rng = np.random.default_rng(0)
    series = np.repeat([0, 2, 3], [4000, 1, 90])
    values = np.where(rng.random(len(series)) < 0.3, np.nan, rng.normal(size=len(series)))
    values[100:200] = np.nan
    windows = pd.Series(values).groupby(series).rolling(window, min_periods=1, center=centred)
    rows = Sequences(series, np.arange(len(series), dtype=float))
    np.testing.assert_allclose(
        rows.rolling(values, window, share, centred), windows.quantile(share)
    )


@pytest.mark.parametrize("lag", [-9, -1, 1, 2, 9])
def test_a_shift_stays_within_each_series(lag):
    series, values = np.repeat([0, 1, 5], [4, 1, 3]), np.arange(8.0)
    expected = pd.Series(values).groupby(series).shift(lag)
    np.testing.assert_array_equal(Sequences(series, values).shifted(values, lag), expected)
