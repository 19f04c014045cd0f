import pickle

import numpy as np
import pytest
from neighbouring import SHAPES, plain_distances, with_holes
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from farout.methods.rows.neighbours import index as searching
from farout.methods.rows.neighbours.index import Index, squared


@pytest.fixture(params=["tree", "products"])
def route(request, monkeypatch):
    monkeypatch.setattr(searching, "UNCOMPILED_PAIRS", 0 if request.param == "tree" else np.inf)


@pytest.fixture(params=SHAPES)
def tables(request):
    rng = np.random.default_rng(0)
    sizes = [(2, 1), (33, 2), (700, 1), (900, 3), (600, 21)]
    return [SHAPES[request.param](rng, size) for size in sizes]


def test_nearest_rows_are_those_of_a_plain_loop(tables, route):
    for points in tables:
        for queries in (points, with_holes(points)):
            k, own = min(7, len(points) - 1), np.arange(len(points))
            every = plain_distances(queries, points)
            np.fill_diagonal(every, np.inf)
            distances, indices = Index(points).nearest(queries, k, skip=own)
            assert np.array_equal(distances, np.sort(every)[:, :k])
            assert np.array_equal(distances, np.take_along_axis(every, indices, axis=1))
            assert (np.diff(np.sort(indices)) > 0).all()


def test_counts_include_ties_and_stop_at_enough(tables, route):
    for points in tables:
        for queries in (points, with_holes(points)):
            every = plain_distances(queries, points)
            for share, enough in [(0.02, 5), (0.3, 10_000), (0.9, 550)]:
                radius = np.quantile(every, share, method="lower")
                counts = Index(points).count(queries, squared(radius), enough)
                assert np.array_equal(counts, (every <= radius).sum(axis=1).clip(max=enough))


def test_components_are_those_of_the_radius_graph(tables):
    for points in tables:
        every = plain_distances(points, points)
        for share in (0.003, 0.02, 0.6):
            radius = np.quantile(every, share, method="lower")
            count, expected = connected_components(every <= radius)
            found = Index(points).components(squared(radius))
            assert len(set(found)) == len(set(zip(found, expected, strict=True))) == count


def test_tied_neighbours_do_not_depend_on_the_other_queries(tables):
    for points in tables[2:]:
        index = Index(points)
        together = index.nearest(points, 9).indices
        for row in range(0, len(points), 37):
            assert np.array_equal(index.nearest(points[[row]], 9).indices[0], together[row])


def test_products_rank_tied_neighbours_as_the_tree_does(tables, monkeypatch):
    for points in tables[1:]:
        found = []
        for pairs in (0, np.inf):
            monkeypatch.setattr(searching, "UNCOMPILED_PAIRS", pairs)
            found.append(Index(points).nearest(with_holes(points), 9, keep=4).indices)
        assert np.array_equal(*found)


@pytest.mark.parametrize("shape", ["normal", "offset", "grid", "decimals"])
def test_a_wide_table_is_searched_exactly_without_a_tree(shape):
    points = SHAPES[shape](np.random.default_rng(4), (600, 100))
    every, index = plain_distances(points, points), Index(points)
    assert np.array_equal(index.reach(points, 11), np.sort(every)[:, 10])
    assert np.array_equal(index.reach(points[:1], 11), np.sort(every)[:1, 10])
    radius = np.sort(every[0])[20]
    assert np.array_equal(index.count(points, squared(radius), 600), (every <= radius).sum(axis=1))
    assert "_tree" not in vars(index)


def test_reach_is_the_distance_to_the_kth_row_even_the_last(route):
    rng = np.random.default_rng(2)
    points, queries = rng.normal(size=(500, 4)), 3 * rng.normal(size=(70, 4))
    for k in (1, 200, 500):
        expected = np.sort(cdist(queries, points))[:, k - 1]
        np.testing.assert_allclose(Index(points).reach(queries, k), expected, rtol=1e-14)


def test_equal_rows_are_not_compared_pair_by_pair():
    # Forty billion pairs would not finish.
    points = np.repeat([[0.0, 0.0], [3.0, 4.0]], [200_000, 1], axis=0)
    index = Index(points)
    assert index.reach(points, 3).sum() == 5
    assert len(np.unique(index.components(1.0))) == 2


def test_more_neighbours_than_rows_are_refused():
    points = np.eye(3)
    with pytest.raises(ValueError, match="3 neighbours among 3"):
        Index(points).nearest(points, 3, skip=np.arange(3))


def test_a_pickled_index_leaves_its_tree_behind():
    points = np.random.default_rng(3).normal(size=(1000, 3))
    index = Index(points)
    expected = index.reach(points, 2)
    packed = pickle.dumps(index)
    assert len(packed) < 1.1 * points.nbytes
    assert np.array_equal(pickle.loads(packed).reach(points, 2), expected)


def test_rows_that_a_kernel_could_not_rank_are_refused():
    with pytest.raises(ValueError, match="missing"):
        Index(np.array([[0.0], [np.nan]])).nearest(np.zeros((1, 1)), 2)
