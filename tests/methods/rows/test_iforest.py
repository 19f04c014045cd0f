from dataclasses import replace

import numpy as np
import pytest
import sklearn.ensemble
from fitting import batch, correlated, fitted, flagged, reasons
from scipy.stats import spearmanr

from farout.errors import OptionError
from farout.methods.rows.iforest import IsolationForest


def test_scores_agree_with_scikit_learns():
    cells = np.exp(correlated(np.random.default_rng(0), 1000, 3) / 4)
    ours = fitted(IsolationForest(trees=400), cells).score(batch(cells))
    theirs = (
        -sklearn.ensemble.IsolationForest(n_estimators=400, random_state=0)
        .fit(cells)
        .score_samples(cells)
    )
    assert spearmanr(ours, theirs).statistic > 0.98
    assert np.abs(ours - theirs).mean() < 0.01


def test_three_rows_are_isolated_at_the_depths_that_their_gaps_imply():
    # Of 0, 1 and 4, the first cut isolates 0 a quarter of the time and 4 otherwise.
    fit = fitted(IsolationForest(trees=4000, sample=6), [0, 1, 4] * 2)
    lengths = fit.forest.total(np.array([[0.0], [1], [4]])) / 4000
    pair = 1
    np.testing.assert_allclose(lengths, np.array([1.75, 2, 1.25]) + pair, atol=0.03)


def test_one_gross_value_that_the_samples_miss_is_flagged_and_named():
    cells = np.random.default_rng(1).normal(size=(60_000, 10))
    cells[777, 6] = 40
    found = reasons(fitted(IsolationForest(), cells), cells)
    assert list(found) == [777]
    assert found[777].endswith("because of c6.")


def test_scores_keep_rising_beyond_the_training_range():
    fit = fitted(IsolationForest(), np.random.default_rng(2).random((500, 2)))
    new = [[0.5, value] for value in (0.5, 1, 10, 1e3, 1e100)]
    assert (np.diff(fit.score(batch(new))) > 0).all()
    assert list(reasons(fit, new)) == [2, 3, 4]


def test_a_row_that_is_only_odd_as_a_whole_is_isolated():
    cells = np.random.default_rng(3).normal(size=(1000, 12))
    cells[5] = 3.2
    fit = fitted(IsolationForest(), cells)
    assert list(reasons(fit, cells)) == [5]
    by_trees_alone = reasons(
        replace(fit, reach=replace(fit.reach, axes=np.full(12, np.inf))), cells
    )
    assert list(by_trees_alone) == [5]
    assert "random cuts" in by_trees_alone[5]


def test_rows_far_out_in_different_directions_do_not_hide_each_other():
    random = np.random.default_rng(0)
    cells = random.normal(size=(2000, 5))
    cells[:20] *= random.uniform(8, 15, (20, 1)) / np.linalg.norm(cells[:20], axis=1, keepdims=True)
    assert sorted(flagged(IsolationForest(), cells)) == list(range(20))


def test_amounts_that_are_mostly_zero_are_not_flagged():
    random = np.random.default_rng(4)
    assert not flagged(IsolationForest(), random.lognormal(size=1000) * (random.random(1000) < 0.1))


@pytest.mark.parametrize(
    "options", [{"trees": 0}, {"trees": None}, {"sample": 1}, {"trees": 10**5, "sample": 10**5}]
)
def test_options_out_of_range_are_refused(options):
    with pytest.raises(OptionError):
        IsolationForest(**options)
