import numpy as np
import polars as pl
import pytest

import farout
from farout.engine.data import SUMMED_COLUMNS, Data
from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout


def sample_of(matrix):
    layout = Layout(tuple(Column(str(at), "measure") for at in range(matrix.shape[1])))
    return Data.of(Batch(layout, matrix)).sample(30).matrix


@pytest.mark.parametrize("kind", ["fractions", "one flag in each row"])
def test_a_wide_sample_depends_on_no_order_and_no_sign_of_zero(kind):
    rng = np.random.default_rng(0)
    matrix = np.eye(SUMMED_COLUMNS)[rng.integers(0, SUMMED_COLUMNS, 100)]
    if kind == "fractions":
        matrix[:, 5:] += rng.normal(size=matrix[:, 5:].shape)
    matrix[::7, 9] = np.nan
    other = np.where(matrix == 0, -0.0, matrix)[rng.permutation(100)]
    np.testing.assert_array_equal(sample_of(other), sample_of(matrix))
    if kind == "fractions":
        np.testing.assert_array_equal(sample_of(other[:, ::-1])[:, ::-1], sample_of(matrix))


@pytest.mark.parametrize("method", ["iforest", "kmeans", "knn", "iqr"])
def test_a_wide_table_scores_alike_in_any_layout_and_on_any_threads(method, monkeypatch):
    matrix = np.random.default_rng(0).normal(size=(1300, 900))
    matrix[3, 700], matrix[1200, 5], matrix[40, 40] = 90, -70, np.inf
    found = farout.scan(pl.DataFrame(matrix), method)
    assert found.flagged[[3, 40, 1200]].all()
    monkeypatch.setenv("FAROUT_THREADS", "1")
    np.testing.assert_array_equal(farout.scan(matrix, method).scores, found.scores)
