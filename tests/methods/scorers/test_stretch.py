import numpy as np
import pytest
from scipy.stats import norm

from farout.methods.scorers.stretch import STRENGTH, Stretch


def columns(rows=4000):
    """Skewed, counts, two clusters, constant, and with blanks."""
    rng = np.random.default_rng(0)
    skewed, counts = rng.lognormal(sigma=2, size=rows), rng.poisson(0.5, rows)
    clusters = rng.normal(size=rows) / 10 + rng.choice([-3, 3], rows)
    gappy = np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows))
    return np.column_stack([skewed, counts, clusters, np.ones(rows), gappy]).astype(np.float32)


def test_shifts_are_interpolated_as_numpy_does_and_blanks_stay():
    stretch, rows = Stretch.fit(columns()), np.vstack([columns(200), 3 * columns(200) - 4])
    shifts = list(map(np.interp, rows.T, stretch.knots, stretch.shifts))
    np.testing.assert_allclose(stretch.of(rows), rows + np.transpose(shifts), atol=1e-5)


def test_no_two_values_are_moved_together():
    rows = np.sort(columns()[:, :4], axis=0)
    moved = Stretch.fit(rows).of(rows)
    assert (np.diff(moved, axis=0) >= np.diff(rows, axis=0) - 1e-4).all()


def test_crowded_values_move_towards_their_normal_scores():
    shares = (np.arange(10_000) + 0.5) / 10_000
    rows = np.float32(1e-6 * shares[:, None])
    moved = Stretch.fit(rows).of(rows)[100:-100, 0]
    np.testing.assert_allclose(moved, STRENGTH * norm.ppf(shares[100:-100]), atol=0.01)


def test_quantiles_out_of_order_are_refused():
    stretch = Stretch.fit(columns())
    with pytest.raises(ValueError, match="out of order"):
        Stretch(stretch.knots[:, ::-1], stretch.shifts).check(5)
