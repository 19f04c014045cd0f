from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from farout.errors import OptionError
from farout.treatment.binning.cuts import ward_breaks
from farout.treatment.binning.optimal import optimal_breaks

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "even": lambda rng, n: np.arange(float(n)),
    "long tails": lambda rng, n: rng.standard_cauchy(n),
    "humps": lambda rng, n: rng.normal(8.0 * rng.integers(0, 4, n)),
    "offset": lambda rng, n: 1e12 + rng.lognormal(size=n),
    "far apart": lambda rng, n: rng.normal(1e12 * rng.integers(0, 2, n)),
    "one huge": lambda rng, n: np.append(rng.normal(size=n - 1), -1e150),
}


def exact_cost(values, weights, breaks):
    total = Fraction(0)
    for start, stop in pairwise([0, *breaks, len(values)]):
        run = [(Fraction(values[at]), int(weights[at])) for at in range(start, stop)]
        mean = sum(value * weight for value, weight in run) / sum(weight for _, weight in run)
        total += sum(weight * (value - mean) ** 2 for value, weight in run)
    return total


def least_cost(values, weights, bins):
    """The quadratic dynamic programme, with each run's sums taken from its own first value."""
    count = len(values)
    runs = np.full((count + 1, count + 1), np.inf)
    for start in range(count):
        x, w = values[start:] - values[start], weights[start:]
        runs[start, start + 1 :] = np.cumsum(w * x * x) - np.cumsum(w * x) ** 2 / np.cumsum(w)
    costs = runs[0]
    for _ in range(bins - 1):
        costs = (costs[:, None] + runs).min(axis=0)
    return costs[-1]


def drawn(shape, count, seed):
    rng = np.random.default_rng(seed)
    values = np.unique(SHAPES[shape](rng, count))
    return values, rng.choice([1.0, 1.0, 1.0, 2.0, 50.0][: 1 + 4 * (seed % 2)], len(values))


@pytest.mark.parametrize("shape", SHAPES)
def test_optimal_is_the_best_of_all_partitions(shape):
    for seed in range(6):
        values, weights = drawn(shape, 9, seed)
        bins = 2 + seed
        every = combinations(range(1, len(values)), bins - 1)
        best = min(exact_cost(values, weights, breaks) for breaks in every)
        assert exact_cost(values, weights, optimal_breaks(values, weights, bins)) == best


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("seed", "bins"), [(0, 2), (1, 5), (2, 13), (3, 60)])
def test_ruling_out_cells_never_loses_the_optimum(shape, seed, bins):
    values, weights = drawn(shape, 900, seed)
    breaks = optimal_breaks(values, weights, bins)
    assert len(breaks) == bins - 1
    cost = float(exact_cost(values, weights, breaks))
    assert cost == pytest.approx(least_cost(values, weights, bins), rel=1e-9)


def test_too_many_optimal_bins_are_refused():
    with pytest.raises(OptionError, match="takes up to"):
        optimal_breaks(np.arange(1e5), np.ones(100_000), 5000)


@pytest.mark.parametrize("shape", ["normal", "long tails", "humps"])
@pytest.mark.parametrize("seed", range(4))
def test_hierarchical_matches_scipys_ward(shape, seed):
    values, weights = drawn(shape, 80, seed)
    repeats = weights.astype(int)
    tree = linkage(np.repeat(values, repeats)[:, None], "ward")
    for bins in (2, 5, 30):
        clusters = fcluster(tree, bins, "maxclust")[np.cumsum(repeats) - 1]
        expected = np.flatnonzero(np.diff(clusters)) + 1
        assert ward_breaks(values, weights, bins).tolist() == expected.tolist()


def test_hierarchical_is_the_same_at_an_offset():
    values = np.unique(np.random.default_rng(0).integers(0, 10**6, 300)) / 1024
    weights = np.ones(len(values))
    assert (ward_breaks(values + 1e12, weights, 9) == ward_breaks(values, weights, 9)).all()
