from itertools import combinations

import numpy as np
import pytest
from fitting import correlated, fitted, flagged, reasons, with_gaps
from scipy import stats

from farout.errors import InputError
from farout.methods.rows.mahalanobis import Mahalanobis
from farout.stats.mcd import _tightest_half, robust_cloud


@pytest.mark.parametrize("missing", [0, 0.4])
def test_a_distance_is_the_textbook_one_on_the_cells_present(missing):
    random = np.random.default_rng(0)
    cloud = robust_cloud(correlated(random, 300, 7))
    covariance = np.linalg.inv(cloud.factor.T @ cloud.factor)
    rows = with_gaps(random, correlated(random, 200, 7), missing)
    slow = []
    for row in rows - cloud.centre:
        seen = ~np.isnan(row)
        slow.append(row[seen] @ np.linalg.solve(covariance[np.ix_(seen, seen)], row[seen]))
    np.testing.assert_allclose(cloud.squares(rows)[0], slow, rtol=1e-9)
    np.testing.assert_allclose((cloud.whitened(rows) ** 2).sum(axis=1), slow, rtol=1e-9)


def test_the_limit_is_hotellings_for_a_new_row():
    cloud = robust_cloud(np.random.default_rng(1).random((40, 3)) - 0.5)
    hotelling = 3 * (40**2 - 1) / (40 * 37) * stats.f.isf(0.01, 3, 37)
    assert cloud.limits(0.01)[-1] ** 2 == pytest.approx(hotelling)


@pytest.mark.parametrize("seed", range(4))
def test_the_tightest_half_has_the_least_determinant_of_all_subsets(seed):
    points = np.random.default_rng(seed).standard_t(2, size=(12, 2))
    best = min(combinations(range(12), 7), key=lambda s: np.linalg.det(np.cov(points[list(s)].T)))
    kept = _tightest_half(points, np.full(2, 1e-12), wide=False)[1]
    assert tuple(np.flatnonzero(kept)) == best


@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_covariance_is_consistent(missing):
    random = np.random.default_rng(2)
    cloud = robust_cloud(with_gaps(random, correlated(random, 15_000, 4), missing))
    np.testing.assert_allclose(np.linalg.inv(cloud.precision), np.eye(4) + 4, rtol=0.06)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_given_alpha_is_the_level_for_each_row(missing):
    random = np.random.default_rng(3)
    cells = with_gaps(random, correlated(random, 20_000, 5), missing)
    assert len(flagged(Mahalanobis(alpha=0.05), cells)) == pytest.approx(1000, rel=0.12)


@pytest.mark.parametrize("shape", [(20, 2), (20, 5), (45, 10), (100, 20), (30, 100), (1000, 10)])
def test_a_normal_cloud_of_any_size_flags_next_to_nothing(shape):
    random = np.random.default_rng(4)
    assert sum(len(flagged(Mahalanobis(), correlated(random, *shape))) for _ in range(20)) <= 1


@pytest.mark.parametrize(("shape", "bad"), [((75, 3), 14), ((1000, 5), 400), ((40, 300), 4)])
def test_a_crowd_of_outliers_cannot_mask_itself(shape, bad):
    random = np.random.default_rng(5)
    cells = correlated(random, *shape)
    cells[:bad, ::2] += 25
    assert flagged(Mahalanobis(), cells) == list(range(bad))


def test_a_row_of_ordinary_values_that_breaks_a_relation_names_its_column():
    cells = correlated(np.random.default_rng(6), 500, 5) + 10 * np.linspace(-1, 1, 500)[:, None]
    cells[3, 2] = 8
    found = reasons(fitted(Mahalanobis(), cells), cells)
    assert list(found) == [3]
    assert found[3].endswith("because of c2.")


def test_collinear_columns_and_flags_are_regularised():
    random = np.random.default_rng(7)
    parts = random.normal(size=(400, 2))
    cells = np.column_stack([parts, parts.sum(axis=1), random.random((400, 2)) < [0.02, 0.4]])
    assert not flagged(Mahalanobis(), cells)
    cells[9, 2] += 0.1
    assert flagged(Mahalanobis(), cells) == [9]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda normal: np.exp(normal), "skewed"),
        (lambda normal: normal + 8 * (np.arange(1000)[:, None] % 2), "groups"),
        (lambda normal: normal + 20 * (np.arange(1000)[:, None] % 4 == 0), "25% of the rows"),
    ],
)
def test_it_says_when_the_data_is_not_one_cloud(make, words):
    normal = np.random.default_rng(8).normal(size=(1000, 3))
    assert not fitted(Mahalanobis(), normal).notes
    assert words in fitted(Mahalanobis(), make(normal)).notes[0]


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="at most 3,000 columns"):
        fitted(Mahalanobis(), np.zeros((10, 3001)))
