"""How far a tail reaches: a forecast from its largest values that allows for errors among them."""

import numpy as np

from farout.arrays import Floats

# The share of values presumed wrong. More resists masking, and trusts real extremes less.
CONTAMINATION = 0.002

# The narrowest tail, in standard deviations, so that a step past a sharp edge is no outlier.
LEAST_WIDTH = 0.15

# Tail shapes: a normal tail, then generalised Pareto tails from exponential to Cauchy's.
_PARETO = np.array([1e-6, 0.15, 0.3, 0.55, 1.0])[:, None, None]
_NORMAL_BEND = 0.13
# Belief in each shape before the data speak. Weight on the later ones quiets small tables.
SHAPE_PRIOR = np.array([0.55, 0.3, 0.1, 0.04, 0.009, 0.001])
_WIDTHS = np.exp(np.linspace(-1.2, 1.8, 21))[:, None]
_REACHES = np.array([0.5, 1, 1.5, 2, 3, 4, 5, 6.5, 8, 10, 13, 17, 23, 32, 50, 100, 1e3, 1e6, 1e90])


def tail_size(count: int) -> int:
    """How many of `count` values make a tail."""
    return max(1, min((count - 1) // 2, round(count**0.65)))


def _hazards(reach: Floats) -> tuple[Floats, Floats]:
    """Each shape's cumulative hazard, and its log hazard rate, at reaches in units of width."""
    stretched = np.log1p(_PARETO * reach)
    normal = reach + _NORMAL_BEND * reach**2
    rate = np.log1p(2 * _NORMAL_BEND * reach)
    return np.concatenate([[normal], stretched / _PARETO]), np.concatenate([[rate], -stretched])


_SURVIVAL = np.exp(-np.minimum(_hazards(_REACHES / _WIDTHS)[0], 600)).reshape(-1, len(_REACHES))


def forecast(excess: Floats, count: int) -> tuple[Floats, Floats]:
    """Distances past a tail's start, and the log chance that a value in the tail goes further.

    `excess` is how far the largest of `count` values lie past that start, in rising order. The
    chance is averaged over shapes and widths by how well each fits, so few values give a long tail.
    """
    size = len(excess)
    typical = float(excess[: size - size // 5].mean()) / (0.6 if size >= 5 else 1.0)
    typical = max(typical, LEAST_WIDTH)
    stride = 1 + size // 24
    single = min(size, 16 + (size - 16) % stride)
    points = np.concatenate([excess[stride // 2 : size - single : stride], excess[size - single :]])
    points = np.minimum(points / typical, 1e90)
    weights = np.where(np.arange(len(points)) < len(points) - single, stride, 1.0)

    cumulative, rate = _hazards(points / _WIDTHS)
    wrong = CONTAMINATION * count / size * 0.25 / (3 + points) ** 1.25
    likelihood = np.log(np.exp(rate - cumulative) / _WIDTHS + wrong) @ weights
    belief = (likelihood + np.log(SHAPE_PRIOR)[:, None]).ravel()
    belief = np.exp(np.maximum(belief - belief.max(), -300))
    return _REACHES * typical, np.log(belief @ _SURVIVAL / belief.sum())
