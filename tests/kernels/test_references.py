import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

from farout.arrays import frozen
from farout.kernels import references
from farout.methods.scorers.whitening import RIDGE, Whitening


def made(count, width, seed=0):
    """Rows with some missing cells, a reference, and the distances between them."""
    rng = np.random.default_rng(seed)
    rows = np.where(rng.random((30, width)) < 0.1, np.nan, rng.normal(size=(30, width)))
    rows, reference = frozen(rows, np.float32), frozen(rng.normal(size=(width, count)), np.float32)
    return rows, reference, np.nansum(np.abs(rows[:, :, None] - reference), axis=1, dtype=float)


@pytest.mark.parametrize("width", [1, 4, 7, 13])
def test_distances_are_l1_over_the_cells_that_are_there(width):
    rows, reference, distances = made(70, width)
    np.testing.assert_allclose(references.distance_matrix(rows, reference), distances, rtol=1e-5)


@pytest.mark.parametrize(("count", "small", "large"), [(9, 8, 8), (100, 8, 8), (1024, 32, 8)])
def test_draws_are_every_nth_reference_row(count, small, large):
    rows, reference, distances = made(count, 5)

    def mean(draws):
        nearest = [distances[:, first::draws].min(axis=1) for first in range(draws)]
        return np.sort(nearest, axis=0)[1:].mean(axis=0)

    found = references.nearest_in_draws(rows, reference, small, large)
    np.testing.assert_allclose(found, np.sqrt(mean(small) * mean(large)), rtol=1e-5)


@pytest.mark.parametrize(("count", "draws"), [(9, 4), (64, 8), (500, 15)])
@pytest.mark.parametrize("own", [False, True])
def test_neighbours_are_those_that_sorting_finds(count, draws, own):
    rows, reference, distances = made(count, 6)
    if own:
        rows = frozen(reference.T)
        distances = np.abs(rows[:, :, None] - reference).sum(axis=1) + np.diag([np.inf] * count)
    spacing, order = frozen(np.arange(count) + 1.0), np.argsort(distances, axis=1)[:, :8]
    near, around, wide, means = references.among_neighbours(
        rows, reference, spacing, 8, 3, draws, own
    )
    nearest = np.sort([distances[:, first::draws].min(axis=1) for first in range(draws)], axis=0)
    np.testing.assert_allclose(wide, nearest[1:].mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(near, np.sort(distances)[:, :3].mean(axis=1), rtol=1e-5)
    np.testing.assert_allclose(around, spacing[order].mean(axis=1))
    np.testing.assert_allclose(means, reference.T[order].mean(axis=1), atol=1e-6)


def test_smooth_terms_follow_their_formula():
    rows, landmarks, _ = made(40, 5)
    rows = frozen(np.nan_to_num(rows))
    distances = np.abs(rows[:, :, None] - landmarks).sum(axis=1) / 3.0
    slopes, weights = frozen(np.arange(5.0)), frozen(np.linspace(-1, 1, 40))
    odds, apart = references.smooth_terms(rows, slopes, 1.5, landmarks, weights, 3.0, 6)
    expected = rows.clip(-1.5, 1.5) @ slopes + (1 + distances) ** -2 @ weights
    np.testing.assert_allclose(odds, expected, atol=1e-5)
    np.testing.assert_allclose(apart, 1 / np.mean(1 / (distances[:, :6] + 0.01), axis=1), rtol=1e-5)


def test_whitened_lengths_are_mahalanobis_distances_over_the_cells_that_are_there():
    cloud = (np.random.default_rng(0).normal(size=(500, 4)) @ np.tri(4)).astype(np.float32)
    covariance = np.cov(cloud.T, bias=True)
    floor = RIDGE * np.trace(covariance) / 4
    covariance = covariance / floor + np.eye(4)
    rows = np.float32([[1, -2, 3, 0.5], [1, np.nan, 3, 0.5], [np.nan, 2, np.nan, -1]])
    for row, length in zip(rows, Whitening.fit(cloud).lengths(rows), strict=True):
        there = ~np.isnan(row)
        inverse = np.linalg.inv(covariance[np.ix_(there, there)])
        expected = mahalanobis(row[there], cloud.mean(axis=0)[there], inverse)
        assert length == pytest.approx(expected, rel=1e-3)
