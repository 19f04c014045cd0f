"""What the isolation forest, Mahalanobis distances and k-means all promise."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from fitting import batch, correlated, fitted, flagged, reasons, with_gaps

from farout.methods.protocol import TooFewRowsError
from farout.methods.rows.iforest import IsolationForest
from farout.methods.rows.kmeans import KMeans
from farout.methods.rows.mahalanobis import Mahalanobis

pytestmark = pytest.mark.parametrize(
    "method", [IsolationForest(), Mahalanobis(), KMeans()], ids=lambda method: method.name
)


@pytest.mark.parametrize("draw", ["uniform", "normal", "lognormal", "exponential", "poisson"])
def test_clean_data_flags_next_to_nothing(method, draw):
    make = getattr(np.random.default_rng(0), draw)
    assert sum(len(flagged(method, make(size=(1000, width)))) for width in (1, 3, 8)) <= 2


def test_a_hundred_uniform_values_flag_none(method):
    assert not flagged(method, np.random.default_rng(1).random(100))


def test_rows_with_missing_cells_are_judged_on_the_rest(method):
    random = np.random.default_rng(2)
    cells = with_gaps(random, correlated(random, 2000, 6), 0.3)
    cells[0], cells[1] = np.nan, [np.nan, 0, np.nan, 50, 0, np.nan]
    fit = fitted(method, cells)
    found = reasons(fit, cells)
    assert 0 not in found
    assert len(found) <= 2  # One clean row of this draw has a value 4.8 deviations out.
    assert found[1].endswith("because of c3.")
    assert np.isfinite(fit.score(batch(cells))).all()


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_row_scores_the_same_to_the_bit_alone_and_in_any_batch(method, missing):
    random = np.random.default_rng(3)
    cells = with_gaps(random, correlated(random, 1300, 11), missing)
    fit = fitted(method, cells)
    scores = fit.score(batch(cells))
    assert [fit.score(batch(row[None]))[0] for row in cells[:60]] == list(scores[:60])
    assert (fit.score(batch(cells[:6:-1])) == scores[:6:-1]).all()
    assert not len(fit.judge(batch(cells).take(slice(0))).scores)


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 2.0**-400), (0, 2.0**400)])
def test_units_change_no_finding(method, offset, scale):
    cells = np.round(correlated(np.random.default_rng(4), 800, 3) * 1024) / 1024
    cells[7, 1] = 60
    moved = cells * scale + offset
    assert flagged(method, moved) == [7]
    scores = [fitted(method, each).score(batch(each)) for each in (cells, moved)]
    assert np.corrcoef(*scores)[0, 1] > 0.97


@pytest.mark.parametrize(
    "values",
    [
        [0] * 16 + [1, 2, 3, 900],
        [5] * 8 + [5.1, 4.9, 80],
        [1] * 200 + [1.01, 50],
        [1, 2, 3] * 99 + [90],
    ],
)
def test_among_many_equal_values_the_far_one_comes_first(method, values):
    fit = fitted(method, values)
    scores = fit.score(batch(values))
    assert np.isfinite(scores).all()
    assert scores.argmax() == len(values) - 1
    assert list(reasons(fit, values)) == [len(values) - 1]


def test_more_than_half_the_rows_may_be_equal(method):
    cells = np.random.default_rng(5).normal(size=(500, 3))
    cells[200:], cells[0] = 0, 30
    assert flagged(method, cells) == [0]


def test_the_largest_numbers_are_flagged_with_finite_scores(method):
    cells = np.random.default_rng(6).normal(size=(200, 3))
    cells[0], cells[1, :2] = 1.7e308, [-1.7e308, np.nan]
    assert flagged(method, cells) == [0, 1]
    assert np.isfinite(fitted(method, cells).score(batch(cells))).all()


@pytest.mark.parametrize("spread", [0, 1])
def test_a_constant_column_is_skipped_until_a_new_row_departs_from_it(method, spread):
    cells = np.random.default_rng(7).normal(size=(100, 4)) * [0, spread, spread, np.nan] + 7
    fit = fitted(method, cells)
    assert any("Skipped" in note and "c0" in note for note in fit.notes)
    assert not reasons(fit, cells)
    assert list(found := reasons(fit, [[7, 7, 7, 1], [8, 7, 7, 1]])) == [1]
    assert "differs in c0" in found[1]


def test_too_few_rows_are_refused(method):
    with pytest.raises(TooFewRowsError, match="has 3 rows"):
        fitted(method, [1, 2, 3, np.nan, np.nan, np.nan])


def with_one_array_cut_short(state):
    for name in (each.name for each in fields(state)):
        value = getattr(state, name)
        if isinstance(value, np.ndarray):
            yield replace(state, **{name: value[1:]})
        elif is_dataclass(value):
            yield from (replace(state, **{name: each}) for each in with_one_array_cut_short(value))


def test_check_refuses_any_array_of_another_shape(method):
    cells = np.random.default_rng(8).normal(size=(100, 3))
    fit = fitted(method, cells)
    damaged = list(with_one_array_cut_short(fit))
    assert damaged
    for each in damaged:
        with pytest.raises(ValueError):
            each.check(batch(cells).layout)
    with pytest.raises(ValueError):
        fit.check(batch(cells[:, :2]).layout)
