import numpy as np

from farout.stats.cholesky import PartialCholesky


def test_residuals_are_those_of_least_squares_on_the_chosen_terms():
    tables = np.random.default_rng(0).normal(size=(2, 50, 6)).cumsum(axis=2)
    factor = PartialCholesky(tables.mT @ tables, np.array([0, 0, 1]), 4)
    factor.add(np.array([4, 1, 5]))
    factor.add(np.array([0, 2, 3]))
    factor.keep(np.array([0, 2]))
    factor.add(np.array([2, 1]))
    for terms, chosen, found in zip(tables, ([4, 0, 2], [5, 3, 1]), factor.residuals, strict=True):
        np.testing.assert_allclose(found, np.linalg.lstsq(terms[:, chosen], terms)[1], atol=1e-9)
