import statistics

import numpy as np
import pytest
from neighbouring import batch_of, data_of
from scipy.stats import median_abs_deviation

from farout.methods.rows.scaling import measured
from farout.methods.rows.space import Space


def test_the_spread_is_the_mad_when_values_differ():
    table = np.random.default_rng(0).lognormal(size=(1001, 2)) * [1, 1e6]
    space = Space.fit(data_of(table))
    np.testing.assert_array_equal(space.centre, np.median(table, axis=0))
    np.testing.assert_allclose(space.spread, median_abs_deviation(table, scale="normal"), rtol=1e-4)


def test_a_spread_stands_in_for_a_mad_of_zero_and_says_so():
    space = Space.fit(data_of([0] * 16 + [1, 2, 3, 900]))
    assert space.spread[0] == pytest.approx(2 * 1.4826)
    assert "MAD of a is 0" in space.notes[1]


@pytest.mark.parametrize("ones", [1, 500, 25_000])
def test_a_flags_two_values_are_one_unit_apart_however_rare_one_is(ones):
    space = Space.fit(data_of(np.repeat([3, 7], [50_000 - ones, ones])))
    assert np.ptp(space.place(np.array([[3.0], [7.0]]))) == 1


def test_a_column_that_differs_only_by_rounding_is_constant():
    space = Space.fit(data_of([[0.3, 1], [0.1 + 0.2, 2], [0.3, 4]]))
    assert space.varying.tolist() == [1]
    assert "Skipped as constant or empty: a." in space.notes
    new = np.array([[0.1 + 0.2, 9], [0.31, 2], [np.nan, 2]])
    assert space.departing(new).tolist() == [False, True, False]


def test_swamping_units_are_pointed_out_only_without_scaling():
    data = data_of(np.random.default_rng(1).normal(size=(200, 3)) * [1, 1000, 2])
    assert "units of b swamp" in Space.fit(data, "none").notes[-1]
    assert "swamp" not in " ".join(Space.fit(data).notes)


def test_findings_name_the_fewest_columns_that_explain_each_row():
    table = np.random.default_rng(2).normal(size=(9, 3))
    found = Space.fit(data_of(table)).findings(
        batch_of(table),
        np.arange(3),
        np.array([[1, 90, 9], [40, 1, 59], [np.nan, 0, 2]]),
        score=np.ones(3),
        far=np.zeros(3, bool),
        reason="Odd",
    )
    reasons = [found.reason.options[pick] for pick in found.reason.picks]
    assert reasons == [f"Odd, mostly because of {names}." for names in ("b", "c and a", "c")]
    assert found.against.picks.tolist() == [1, 2, 2]


def test_columns_measured_together_match_the_definition():
    rng = np.random.default_rng(3)
    table = (rng.normal(size=(900, 150)) * 10 ** rng.uniform(0.3, 4, 150)).round()
    table[:, 120:][rng.random((900, 30)) < 0.2] = np.nan
    (centres, spreads, grids, _), _ = measured(table)
    for column, centre, spread, grid in zip(table.T, centres, spreads, grids, strict=True):
        values = column[~np.isnan(column)]
        apart, gaps = np.abs(values - centre), np.diff(np.unique(values))
        assert centre == statistics.median_high(values)
        assert spread == 1.4826 * statistics.median_low(apart[apart > 0])
        assert grid == (gaps.min() if 2 * len(gaps) < len(values) else 0)
    assert 0 < np.count_nonzero(grids) < 150
