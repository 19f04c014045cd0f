import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import farout


def normal(rows, width, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width))


def test_a_tight_cluster_of_anomalies_does_not_vouch_for_itself():
    X = normal(3000, 4)
    X[:150] = 4 + 0.05 * X[:150]
    assert roc_auc_score(np.arange(3000) < 150, farout.scan(X).scores) > 0.99


def test_a_row_in_the_gap_between_clusters_scores_highest():
    X = 0.3 * normal(2000, 3) + np.repeat([[-5.0], [5.0]], 1000, axis=0)
    X[7] = 0
    assert farout.scan(X).scores.argmax() == 7


def test_a_value_a_thousand_times_too_large_outranks_the_tails_of_skewed_columns():
    X = np.column_stack([np.exp(1.5 * normal(3000, 20)), 50 + normal(3000, 1, seed=1)])
    X[11, -1] *= 1000
    assert farout.scan(X).scores.argmax() == 11


def test_units_do_not_matter():
    X = normal(1500, 3)
    scores, scaled = farout.scan(X).scores, farout.scan(X * [1e-9, 1, 1e9] + [0, 1e6, 0]).scores
    assert np.corrcoef(scores, scaled)[0, 1] > 0.97


def test_a_blank_cell_makes_a_row_no_odder():
    X = normal(1000, 1) + 0.05 * normal(1000, 4, seed=1)
    model, blank = farout.fit(X), X.copy()
    blank[:, 2] = np.nan
    assert (model.score(blank) <= model.score(X) + 1e-6).all()


@pytest.mark.parametrize(
    "values",
    [
        [10, 11, 12, 13, 1e6],
        [5] * 8 + [5.1, 4.9, 80],
        [0] * 16 + [1, 2, 3, 900],
        [1, 2.5, 3, 4, 1e308],
    ],
)
def test_small_tied_and_huge_values_get_finite_scores_with_the_outlier_first(values):
    scores = farout.scan(values).scores
    assert np.isfinite(scores).all()
    assert scores.argmax() == len(values) - 1
