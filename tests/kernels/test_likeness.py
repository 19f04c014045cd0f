import numpy as np
import pytest

from farout.arrays import frozen
from farout.kernels.likeness import distances, summed_gaps


@pytest.mark.parametrize("uncapped", [0, 3, 4, 9])
def test_the_sums_of_capped_gaps_are_those_of_their_definition(uncapped):
    rng, caps = np.random.default_rng(0), np.r_[[np.inf] * uncapped, 1, np.inf, 1]
    rows, weights = rng.normal(size=(len(caps), 37)), rng.random(len(caps))
    factors = rng.random((37, 37)).astype(np.float32)
    gaps = np.minimum(np.abs(rows[:, :, None] - rows[:, None]), caps[:, None, None])
    rows, weights, caps = (frozen(each, np.float32) for each in (rows, weights, caps))
    assert np.allclose(distances(rows, rows, weights, caps), np.tensordot(weights, gaps, 1))
    assert np.allclose(summed_gaps(rows, caps, factors), np.tensordot(gaps, factors))
