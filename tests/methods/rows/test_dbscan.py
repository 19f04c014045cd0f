import pickle

import numpy as np
import pytest
from neighbouring import SHAPES, batch_of, data_of, flagged_by, plain_distances
from sklearn import cluster

import farout


@pytest.mark.parametrize("shape", ["normal", "offset", "grid", "mostly equal", "far clusters"])
@pytest.mark.parametrize("min_samples", [1, 4, 12])
def test_noise_and_clusters_match_scikit_learn(shape, min_samples):
    table = SHAPES[shape](np.random.default_rng(min_samples), (700, 3))
    every = plain_distances(table, table)
    for eps in (0.05, 0.3, 0.5, 1.0):
        expected = cluster.DBSCAN(eps, min_samples=min_samples, metric="precomputed").fit(every)
        result = farout.scan(table, farout.DBSCAN(eps, min_samples))
        assert np.array_equal(result.flagged, expected.labels_ == -1)
        assert np.array_equal(result.clusters, expected.labels_)
        assert np.array_equal(result.scores > eps, result.flagged)


def test_a_picked_eps_keeps_clusters_apart_and_leaves_the_stray_out():
    blobs = np.random.default_rng(0).normal(size=(3, 200, 2)) + 14 * np.arange(3)[:, None, None]
    result = farout.scan(np.vstack([*blobs, [[40, -20]]]), "dbscan")
    assert np.array_equal(result.clusters, np.repeat([0, 1, 2, -1], [200, 200, 200, 1]))


def test_a_new_row_is_noise_unless_a_core_row_is_within_eps():
    fitted = farout.DBSCAN(1, 3).fit(data_of([0, 1, 2, 10, 11, 12]))
    new = batch_of([0.5, 2.5, 12])
    assert flagged_by(fitted, new) == [1]
    clusters = pickle.loads(pickle.dumps(fitted.judge(new).labels["cluster"]))
    assert clusters().tolist() == [0, -1, 1]


def test_a_wide_eps_does_not_list_the_pairs():
    # Ten billion pairs are within eps.
    result = farout.scan(np.random.default_rng(1).random((100_000, 3)), farout.DBSCAN(5, 10))
    assert not result.clusters.any()
