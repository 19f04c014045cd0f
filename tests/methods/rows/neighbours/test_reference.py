"""What the four neighbour methods must all do."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from neighbouring import batch_of, data_of, flagged, flagged_by, with_holes

import farout
from farout.errors import InputError
from farout.methods.rows.neighbours.index import Index


@pytest.fixture(params=["KNN", "LOF", "Distance", "DBSCAN"])
def method(request):
    return getattr(farout, request.param)()


def cloud(rows=600, columns=3):
    return np.random.default_rng(0).normal(size=(rows, columns))


@pytest.mark.parametrize(
    "values", [[0] * 16 + [1, 2, 3, 900], [5] * 8 + [5.1, 4.9, 80], [10, 11, 12, 13, 1e6]]
)
def test_the_last_value_alone_is_flagged_in_a_small_or_tied_column(method, values):
    assert flagged(method, values) == [len(values) - 1]


@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal", "poisson"])
def test_clean_tables_have_next_to_no_findings(method, draw):
    sample = getattr(np.random.default_rng(1), draw)
    counts = [len(flagged(method, sample(size=(rows, 3)))) for rows in [20, 100, 2000] * 5]
    assert np.mean(counts) < 1


@pytest.mark.parametrize("name", ["KNN", "Distance", "DBSCAN"])
def test_scattered_outliers_that_leave_no_gap_are_found(name):
    table = cloud(1000, 2)
    table[:50] = np.random.default_rng(4).uniform(-15, 15, (50, 2))
    far = np.flatnonzero(np.linalg.norm(table, axis=1) > 7)
    found = flagged(getattr(farout, name)(), table)
    # By chance a few lie together, which makes them a cluster to DBSCAN.
    assert np.isin(far, found).mean() > 0.8
    assert max(found) < 50


def test_a_finding_names_the_columns_that_set_the_row_apart(method):
    table = cloud()
    table[7, 1] = 15
    table[9] = [-14, 0, 14]
    frame = pl.DataFrame(table, schema=["a", "{b}", "c"])
    findings = farout.scan(frame, method).findings.sort("row")
    assert findings["row"].to_list() == [7, 9]
    assert findings["kind"].to_list() == ["row", "row"]
    assert findings["reason"][0].endswith("because of {b}.")
    assert findings["reason"][1].endswith(("because of a and c.", "because of c and a."))


def test_rows_with_missing_cells_are_judged_on_the_rest(method):
    table = with_holes(np.linspace(-2, 2, 2000)[:, None] + 0.3 * cloud(2000, 4))
    table[3] = [np.nan, 15, np.nan, 0]
    table[4] = np.nan
    assert flagged(method, table) == [3]


def test_a_table_without_a_complete_row_is_still_judged(method):
    table = cloud()
    table[np.arange(600), np.arange(600) % 3] = np.nan
    table[0, 1] = 15
    assert flagged(method, table) == [0]


def test_an_empty_column_changes_nothing(method):
    table = np.vstack([cloud(), [[15, 0, 0]]])
    assert flagged(method, np.column_stack([table, np.full(601, np.nan)])) == [600]


def test_huge_and_infinite_values_are_found_with_finite_scores(method):
    table = cloud()
    table[[1, 2, 3, 4], 0] = [1e30, -1.7e308, np.inf, 15]
    result = farout.scan(table, method)
    assert np.flatnonzero(result.flagged).tolist() == [1, 2, 3, 4]
    assert np.isfinite(result.scores).all()


def test_a_new_row_that_departs_from_a_constant_column_is_flagged(method):
    fitted = method.fit(data_of(np.column_stack([cloud(), np.full(600, 5.0)])))
    new = batch_of([[0, 0, 0, 5], [0, 0, 0, 5.001], [0, 0, 0, np.nan]])
    assert flagged_by(fitted, new) == [1]
    assert fitted.score(new).argmax() == 1


def test_equal_rows_have_no_outliers(method):
    assert flagged(method, np.ones((30, 2))) == []


def test_a_far_row_scores_the_same_alone_and_among_its_copies(method):
    fitted = method.fit(data_of(cloud()))
    copies = batch_of(np.full((100, 3), 9.0))
    assert set(fitted.score(copies)) == set(fitted.score(copies.take(slice(1))))
    assert len(flagged_by(fitted, copies)) == 100


def test_shuffling_a_table_full_of_ties_changes_no_score(method):
    table = np.random.default_rng(2).integers(0, 12, (900, 3)).astype(float)
    order = np.random.default_rng(3).permutation(900)
    scores = farout.scan(table, method).scores
    assert np.array_equal(farout.scan(table[order], method).scores, scores[order])


def test_one_row_is_too_few(method):
    with pytest.raises(InputError, match="needs 2 rows"):
        method.fit(data_of([[1.0, 2.0]]))


@pytest.mark.parametrize("points", [np.zeros((600, 2)), np.zeros((5, 3)), np.full((600, 3), 1e200)])
def test_check_refuses_altered_rows(method, points):
    data = data_of(cloud())
    fitted = method.fit(data)
    fitted.check(data.layout)
    altered = replace(fitted, reference=replace(fitted.reference, index=Index(points)))
    with pytest.raises(ValueError, match=r"shape|too large"):
        altered.check(data.layout)
