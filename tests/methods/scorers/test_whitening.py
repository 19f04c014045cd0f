import numpy as np
import pytest

from farout.methods.scorers.whitening import MOST_DIRECTIONS, RIDGE, Whitening


@pytest.mark.parametrize("shape", [(20, 50), (30, 200), (100, 200), (300, 100)])
def test_lengths_follow_the_covariances_leading_directions_in_a_table_of_any_shape(shape):
    rng = np.random.default_rng(0)
    rows, new = (rng.normal(size=size).astype(np.float32) for size in (shape, (5, shape[1])))
    variances, directions = np.linalg.eigh(np.cov(rows.T, bias=True))
    rest = variances[:-MOST_DIRECTIONS]
    floor = RIDGE * variances.mean() + (rest.mean() if len(rest) else 0)
    variances[:-MOST_DIRECTIONS] = 0
    along = (new - rows.mean(axis=0)) @ directions
    expected = np.sqrt((along**2 * floor / (variances + floor)).sum(axis=1))
    assert Whitening.fit(rows).lengths(new) == pytest.approx(expected, rel=1e-4)
