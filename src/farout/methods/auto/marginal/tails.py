"""How far a tail reaches: a forecast from its largest values that allows for errors among them."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Array, Floats, Ints

# The share of values presumed wrong. More resists masking, and trusts real extremes less.
CONTAMINATION = 0.002

# The narrowest tail, in standard deviations, so that a step past a sharp edge is no outlier.
LEAST_WIDTH = 0.15
# The widest, so that its furthest reach is finite.
MOST_WIDTH = 1e120

# Tail shapes: a normal tail and an exponential one, by how much each bends, and then generalised
# Pareto tails up to Cauchy's.
_BENDS, _PARETO = (0.13, 0.0), (0.15, 0.3, 0.55, 1.0)
# Belief in each shape before the data speak. Weight on the later ones quiets small tables.
SHAPE_PRIOR = np.array([0.55, 0.3, 0.1, 0.04, 0.009, 0.001])
_WIDTHS = np.exp(np.linspace(-1.2, 1.8, 21))[:, None]
_REACHES = np.array([0.5, 1, 1.5, 2, 3, 4, 5, 6.5, 8, 10, 13, 17, 23, 32, 50, 100, 1e3, 1e6, 1e90])
# About this many of a tail's largest values are read singly, and the rest in as many runs at most.
SINGLY, RUNS = 16, 24
# A value this many typical excesses out is an error under every shape.
FARTHEST = 1e12


def tail_size(count: Ints) -> Ints:
    """How many of `count` values make a tail."""
    size = np.minimum((count - 1) // 2, np.rint(count**0.65).astype(np.int64))
    return np.asarray(np.maximum(size, 1))


def _hazards(reach: Array) -> Iterator[tuple[Array, Array | float]]:
    """Each shape's cumulative hazard, and its log hazard rate, at reaches in units of width."""
    for bend in _BENDS:
        yield reach * (1 + bend * reach), np.log(1 + 2 * bend * reach) if bend else 0.0
    for shape in _PARETO:
        stretched = np.log(1 + shape * reach)
        yield stretched / shape, -stretched


_SURVIVAL = np.exp(-np.vstack([each for each, _ in _hazards(_REACHES / _WIDTHS)]).clip(max=600))


def forecast(excess: Floats, size: Ints, count: Ints) -> tuple[Floats, Floats]:
    """Tails by distances past their start, and the log chance that a value in one goes further.

    `excess` is tails by ranks: how far the largest `size` of `count` values lie past that start,
    in rising order. The chance is averaged over shapes and widths by how well each fits, so few
    values give a long tail. Sums are taken term by term, so that a tail's result is the same to its
    last bit whichever others are fitted with it.
    """
    lower = size - size // 5
    typical = np.take_along_axis(excess.cumsum(axis=1), lower - 1, axis=1) / lower
    typical = np.clip(typical / np.where(size >= 5, 0.6, 1.0), LEAST_WIDTH, MOST_WIDTH)
    stride = 1 + size // RUNS
    single = np.minimum(size, SINGLY + (size - SINGLY) % stride)
    runs = (size - single) // stride
    place = np.arange((runs + single).max())
    ranks = np.where(place < runs, stride // 2 + place * stride, size - single + place - runs)
    points = np.take_along_axis(excess, np.minimum(ranks, size - 1), axis=1) / typical
    weights = np.where(place < runs, stride, ranks < size)
    likelihood = _likelihoods(np.minimum(points, FARTHEST), weights, CONTAMINATION * count / size)
    belief = likelihood + np.log(SHAPE_PRIOR).repeat(len(_WIDTHS))
    belief = np.exp(np.maximum(belief - belief.max(axis=1, keepdims=True), -300))
    belief /= belief.sum(axis=1, keepdims=True)
    return _REACHES * typical, np.log(np.vecmat(belief, _SURVIVAL))


def _likelihoods(points: Floats, weights: Ints, errors: Floats) -> Floats:
    """Tails by shapes and widths, in logs and up to a constant. `errors` is their share of each."""
    # Single precision is ample for weighing shapes, and its logarithm is several times quicker.
    wrong = np.log(errors * 0.25 / (3 + points) ** 1.25)
    reach, wrong, counts = (each.T.astype(np.float32, "C") for each in (points, wrong, weights))
    widths = _WIDTHS.astype(np.float32)[..., None]
    against, found = wrong + np.log(widths), []
    for cumulative, rate in _hazards(reach / widths):
        odds = rate - cumulative
        odds -= against
        np.exp(np.maximum(odds, -30, out=odds), out=odds)
        odds += 1
        np.log(odds, out=odds)
        odds *= counts
        found.append(odds.sum(axis=1))
    return np.vstack(found).T.astype(np.float64, "C")
