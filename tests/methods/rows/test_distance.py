import numpy as np
import pytest
from neighbouring import SHAPES, batch_of, data_of, flagged, plain_distances

import farout
from farout.errors import OptionError


@pytest.mark.parametrize("shape", ["normal", "offset", "grid", "decimals", "mostly equal", "wild"])
@pytest.mark.parametrize("percent", [7, 50, 90, 99])
def test_outliers_are_those_of_the_definition(shape, percent):
    table = SHAPES[shape](np.random.default_rng(percent), (300, 3))
    every = plain_distances(table, table)
    for d in np.quantile(every[every > 0], [0.01, 0.1, 0.5, 0.9], method="lower"):
        expected = np.flatnonzero(100 * (every > d).sum(axis=1) >= percent * len(table))
        assert flagged(farout.Distance(percent / 100, d), table) == expected.tolist()


def test_a_row_at_exactly_d_is_not_far():
    table = [[0, 0]] * 9 + [[3, 4]]
    assert flagged(farout.Distance(0.9, 5), table) == []
    assert flagged(farout.Distance(0.9, 4.999), table) == [9]


def test_scores_are_above_d_for_the_outliers_alone():
    result = farout.scan(np.random.default_rng(0).normal(size=(5000, 3)), "distance", p=0.95, d=1.5)
    assert result.flagged.any()
    assert np.array_equal(result.scores > 1.5, result.flagged)


@pytest.mark.parametrize("typed", ["99.9%", " 99.9 % ", "0.999"])
def test_p_may_be_typed_as_a_percentage(typed):
    assert farout.Distance(p=typed) == farout.Distance(p=0.999)


@pytest.mark.parametrize("p", [0, 1, 99, "100%", "most", "%", float("nan"), True])
def test_p_outside_its_range_is_refused(p):
    with pytest.raises(OptionError, match="p must be"):
        farout.Distance(p=p)


def test_a_given_d_is_in_the_tables_units_unless_scaling_is_asked_for():
    table = 1000 * np.random.default_rng(1).normal(size=(200, 2))
    assert len(flagged(farout.Distance(0.99, 5), table)) == 200
    assert flagged(farout.Distance(0.99, 5, "robust"), table) == []


def test_picked_options_are_reported_and_repeat_the_result():
    table = np.vstack([np.random.default_rng(2).normal(size=(60, 2)), [[12, 12]]])
    fitted = farout.Distance().fit(data_of(table))
    assert f"Picked d = {fitted.picked['d']:g} from the data." in fitted.notes
    again = farout.Distance(**fitted.picked, scale="robust").fit(data_of(table))
    assert np.array_equal(fitted.score(batch_of(table, 0)), again.score(batch_of(table, 0)))


def test_a_p_that_no_row_can_meet_is_pointed_out():
    notes = farout.Distance(0.99, 1).fit(data_of(np.arange(50))).notes
    assert any("none can be an outlier" in note for note in notes)
