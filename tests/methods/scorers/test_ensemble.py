import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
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


def test_a_broken_relation_between_ordinary_values_scores_highest():
    X = normal(2000, 8)
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    X[7] = [1, -1, 0, 0, 0, 0, 0, 0]
    assert farout.scan(X).scores.argmax() == 7


def test_a_rare_heap_of_zeros_in_a_skewed_column_ranks_high():
    X = np.exp(1.5 * normal(3000, 4))
    X[:90, 2] = 0
    assert roc_auc_score(np.arange(3000) < 90, farout.scan(X).scores) > 0.8


def test_wild_rows_leave_the_order_of_the_others_alone():
    X = normal(2000, 4)
    X[:, 1] += 3 * X[:, 0]
    X[:, 2] = X[:, 2].clip(min=-1.8)
    wild = X.copy()
    wild[:60, 3] = 1e12 * (1 + np.arange(60))
    before, after = farout.scan(X).scores, farout.scan(wild).scores
    assert after[:60].min() > after[60:].max()
    assert spearmanr(before[60:], after[60:]).statistic > 0.95


@pytest.mark.parametrize(("rows", "width"), [(40, 30), (60, 200), (150, 50)])
def test_new_rows_score_like_the_fitted_ones_in_a_short_wide_table(rows, width):
    model = farout.fit(normal(rows, width))
    assert 0.2 < np.median(model.p_values(normal(200, width, seed=1))) < 0.8


def test_a_value_a_thousand_times_too_large_outranks_the_tails_of_skewed_columns():
    X = np.column_stack([np.exp(1.5 * normal(3000, 20)), 50 + normal(3000, 1, seed=1)])
    X[11, -1] *= 1000
    assert farout.scan(X).scores.argmax() == 11


def test_a_rare_flag_does_not_outrank_a_row_that_is_rare_in_every_category():
    rng = np.random.default_rng(0)
    words = rng.choice(["a", "b", "c", "rare"], (6, 1000), p=[0.6, 0.3, 0.09, 0.01])
    words[:, 7] = "rare"
    table = pl.DataFrame(
        {"flag": rng.random(1000) < 0.12, **dict(zip("uvwxyz", words, strict=True))}
    )
    table = table.with_columns(size=5.0)
    assert farout.scan(table).scores.argmax() == 7


def test_every_member_is_saved_and_scores_a_row_alike_alone_and_in_a_batch(tmp_path):
    X = np.exp(normal(500, 3)).clip(min=0.2)
    X[::9, 1] = np.nan
    model = farout.fit(X)
    model.save(tmp_path / "model")
    loaded = farout.load(tmp_path / "model")
    assert [loaded.score(row)[0] for row in X[:80]] == list(model.score(X)[:80])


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
