import numpy as np
import pytest
from neighbouring import batch_of, data_of, flagged
from sklearn.neighbors import LocalOutlierFactor

import farout


@pytest.mark.parametrize("k", [1, 5, 20])
@pytest.mark.parametrize("offset", [0, 1e12])
def test_factors_match_scikit_learn(k, offset):
    table = 100 * np.random.default_rng(k).lognormal(size=(500, 3)) + offset
    expected = -LocalOutlierFactor(k).fit(table - offset).negative_outlier_factor_
    scores = farout.scan(table, farout.LOF(k, scale="none")).scores
    np.testing.assert_allclose(scores, expected, rtol=1e-8)


def test_factors_of_new_rows_match_scikit_learn():
    table, new = np.random.default_rng(0).normal(size=(2, 300, 4))
    expected = -LocalOutlierFactor(novelty=True).fit(table).score_samples(2 * new)
    fitted = farout.LOF(scale="none").fit(data_of(table))
    np.testing.assert_allclose(fitted.score(batch_of(2 * new)), expected, rtol=1e-8)


def test_a_row_beside_many_equal_ones_is_not_an_outlier():
    table = [1.0] * 100 + [1.01, 50.0]
    scores = farout.LOF().fit(data_of(table)).score(batch_of(table, 0))
    assert scores[:100].tolist() == [1.0] * 100
    assert scores[100] < 3
    assert flagged(farout.LOF(), table) == [101]


def test_a_row_near_a_tight_cluster_is_found_beside_a_loose_one():
    rng = np.random.default_rng(1)
    tight, loose = 0.02 * rng.normal(size=(300, 2)), 10 + 2 * rng.normal(size=(300, 2))
    table = np.vstack([[[0.5, 0.5]], tight, loose])
    assert flagged(farout.LOF(), table) == [0]
    assert flagged(farout.KNN(), table) == []
