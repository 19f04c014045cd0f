import numpy as np
import pytest
import sklearn.cluster
from fitting import batch, fitted, flagged, reasons, with_gaps
from sklearn.metrics import adjusted_rand_score

import farout
from farout.methods.protocol import TooFewRowsError
from farout.methods.rows.kmeans import KMeans
from farout.stats.clustering import cluster

CENTRES = np.array([[0, 0, 0], [20, 0, 10], [0, 20, 20], [20, 20, -10], [40, 10, 30]])


def blobs(count, rows=600, spreads=(1,) * 5):
    truth = np.arange(rows) % count
    noise = np.random.default_rng(count).normal(size=(rows, 3))
    return CENTRES[truth] + noise * np.array(spreads)[truth, None], truth


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_it_picks_the_number_of_clusters_and_says_so(count):
    cells, truth = blobs(count, spreads=(1, 0.2, 2, 1, 1))
    fit = fitted(KMeans(scale="none"), cells)
    verdict = fit.judge(batch(cells))
    assert fit.picked == {"clusters": count}
    assert f"Picked {count} cluster" in fit.notes[-1]
    assert adjusted_rand_score(truth, verdict.labels["cluster"]) == 1
    assert not verdict.found


def test_the_squared_error_is_as_low_as_scikit_learns():
    points = np.random.default_rng(0).normal(size=(3000, 4))
    theirs = sklearn.cluster.KMeans(8, n_init=1, random_state=0).fit(points).inertia_
    assert cluster(points, 8, np.full(4, 1e-8)).squares.sum() < 1.02 * theirs


@pytest.mark.parametrize("missing", [0, 0.3])
def test_labels_and_scores_follow_their_definitions(missing):
    cells = with_gaps(np.random.default_rng(1), blobs(4)[0], missing)
    fit = fitted(KMeans(4), cells)
    verdict = fit.judge(batch(cells))
    squares = np.nansum((fit.space.place(cells)[:, None] - fit.centres) ** 2, axis=2)
    absent = np.isnan(cells).mean(axis=1)
    assert (verdict.labels["cluster"] == np.where(absent == 1, -1, squares.argmin(axis=1))).all()
    np.testing.assert_allclose(verdict.scores**2, (squares * fit.weights).min(axis=1) + absent)


@pytest.mark.parametrize("clusters", [None, 3])
def test_gross_outliers_neither_take_a_centre_nor_hide_a_row_between_clusters(clusters):
    cells, truth = blobs(3)
    cells[:3] = [[1e9, 0, 0], [0, -1e4, 0], [10, 10, 10]]
    fit = fitted(KMeans(clusters), cells)
    assert sorted(reasons(fit, cells)) == [0, 1, 2]
    assert adjusted_rand_score(truth[3:], fit.judge(batch(cells)).labels["cluster"][3:]) == 1


def test_the_rows_of_a_tiny_cluster_are_flagged_as_such():
    cells = blobs(3)[0]
    cells[:9, 0] += 200 - CENTRES[np.arange(9) % 3, 0]
    cells[:9, 1:] = 0
    found = reasons(fitted(KMeans(4), cells), cells)
    assert sorted(found) == list(range(9))
    assert all("tiny cluster" in reason and "of c0." in reason for reason in found.values())


def test_outliers_strewn_between_the_clusters_are_found():
    cells = blobs(3, 1000)[0]
    cells[:50] = np.random.default_rng(2).uniform(-20, 40, (50, 3))
    found = flagged(KMeans(), cells)
    assert len(found) >= 42
    assert max(found) < 50


def test_fewer_distinct_rows_than_clusters_is_said():
    assert "fill only 2 clusters of 4" in fitted(KMeans(4), [1, 5] * 10).notes[-1]


def test_more_clusters_than_rows_are_refused():
    with pytest.raises(TooFewRowsError, match="at least 31 rows"):
        fitted(KMeans(30), np.arange(20))


def test_a_far_cell_in_a_new_row_is_named_though_other_columns_are_wilder(tmp_path):
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(size=2000), rng.lognormal(sigma=2, size=(2000, 3))])
    farout.fit(table, "kmeans").save(tmp_path / "clusters.farout")
    new = np.array([[36.0, 1, 1, 1], [3.0, 1, 1, 1], [72.0, 1, 1, 1]])
    result = farout.load(tmp_path / "clusters.farout").scan(new)
    assert result.flagged.tolist() == [True, False, True]
    assert result.scores[2] > result.scores[0]
    assert "far outside the range of the rest" in result.findings["reason"][0]


def test_a_small_but_sizeable_cluster_far_along_one_column_is_in_reach():
    table = np.random.default_rng(0).normal(size=(2000, 2))
    table[:120, 0] += 60
    assert not farout.scan(table, "kmeans").flagged.any()


def test_rows_that_lack_a_column_do_not_make_a_cluster_with_its_wild_value():
    table = np.random.default_rng(0).normal(size=(400, 3))
    table[:150, 1] += 12
    table[:150, 0] = np.nan
    table[0, 0] = 36
    assert farout.scan(table, KMeans(2, scale="none")).flagged.nonzero()[0].tolist() == [0]


def test_missing_cells_are_no_obstacle_when_a_tiny_cluster_is_one_of_those_asked_for():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(400, 3))
    table[:3] += 60
    table[200:, 0] += 12
    table[10, 1] = np.nan
    assert np.flatnonzero(farout.scan(table, farout.KMeans(3)).flagged).tolist() == [0, 1, 2]
