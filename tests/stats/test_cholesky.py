import numpy as np

from farout.stats.cholesky import PartialCholesky


def test_residuals_are_those_of_least_squares_on_the_chosen_terms():
    terms = np.random.default_rng(0).normal(size=(50, 6)).cumsum(axis=1)
    factor = PartialCholesky(terms.T @ terms, 4)
    for term in (4, 0, 2):
        factor.add(term)
    expected = np.linalg.lstsq(terms[:, [4, 0, 2]], terms)[1]
    np.testing.assert_allclose(factor.residuals, expected, atol=1e-9)
