import numpy as np
import pandas as pd
import pytest
from sensors import changed, sensors

import farout


def naive(values, window, k):
    rolling = pd.Series(values).rolling(window, center=True, min_periods=1)
    mad = rolling.apply(lambda each: np.median(np.abs(each - np.median(each))), raw=True)
    return (np.abs(values - rolling.median()) > k * 1.4826 * mad).to_numpy(), rolling.median()


@pytest.mark.parametrize(("window", "k"), [(3, 3), (7, 3), (21, 2)])
def test_it_is_the_textbook_filter(window, k):
    values = np.random.default_rng(0).standard_t(3, 300).cumsum()
    flagged, medians = naive(values, window, k)
    result = farout.scan(values, farout.Hampel(window, k))
    assert np.array_equal(result.flagged, flagged)
    found = result.findings.sort("row")
    assert found["expected"].to_list() == pytest.approx(medians[flagged].tolist())
    assert set(found["assessment"]) <= {"extreme"}


def test_each_series_is_filtered_in_time_order():
    table = changed(sensors(), 523, lambda value: value + 10)
    expected = np.concatenate(
        [naive(each, 7, 3)[0] for each in table["temp"].to_numpy().reshape(3, -1)]
    )
    order = np.random.default_rng(1).permutation(len(table))
    assert expected[523]
    assert np.array_equal(farout.scan(table[order], "hampel").flagged, expected[order])


def test_a_window_needs_a_middle():
    with pytest.raises(farout.OptionError, match="odd"):
        farout.Hampel(window=6)
