"""Ward's agglomerative clustering of values on a line, in linear time."""

import math

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import kernel


@kernel()
def merge_heights(values: Floats, weights: Floats) -> Floats:
    """The cost of the merge that joins each of the ascending values to the next.

    Only neighbours merge, and a merge only raises the cost of those beside it. So a pair that is
    cheaper than both its neighbours can merge at once, and no heap is needed.
    """
    count = len(values)
    heights = np.empty(count - 1)
    # Clusters before `top` wait on a stack with falling costs; those from `coming` are to come.
    # A mean is kept as its distance from the cluster's first value, which no offset can blur.
    first, weight, mean = np.arange(count), weights.copy(), np.zeros(count)
    top, coming = 0, 0
    while top > 1 or coming < count:
        if top > 1:
            left, right = top - 2, top - 1
            cost = _cost(values, first, weight, mean, left, right)
            if coming == count or not _cost(values, first, weight, mean, right, coming) < cost:
                heights[first[right] - 1] = cost
                total = weight[left] + weight[right]
                moved = _gap(values, first, mean, left, right) * (weight[right] / total)
                coming -= 1
                first[coming], weight[coming], mean[coming] = first[left], total, mean[left] + moved
                top -= 2
                continue
        first[top], weight[top], mean[top] = first[coming], weight[coming], mean[coming]
        top += 1
        coming += 1
    return heights


@kernel(inline="always")
def _gap(values: Floats, first: Ints, mean: Floats, left: int, right: int) -> float:
    """Half the distance between two means: the whole of it could overflow."""
    gap: float = values[first[right]] / 2 - values[first[left]] / 2 + (mean[right] - mean[left])
    return gap


@kernel(inline="always")
def _cost(
    values: Floats, first: Ints, weight: Floats, mean: Floats, left: int, right: int
) -> float:
    """In proportion to the root of what a merge adds to the sum of squares."""
    size = weight[left] * weight[right] / (weight[left] + weight[right])
    return _gap(values, first, mean, left, right) * math.sqrt(size)
