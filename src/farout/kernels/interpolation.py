"""Linear interpolation with a table for each column."""

import numpy as np

from farout.arrays import Singles
from farout.kernels.jit import in_place


def interpolated(rows: Singles, knots: Singles, heights: Singles) -> Singles:
    """`np.interp(rows[:, j], knots[j], heights[j])` for each column j. NaN stays NaN."""
    out = np.empty(rows.shape, np.float32)
    _interpolate(rows, knots, heights, out)
    return out


@in_place
def _interpolate(rows: Singles, knots: Singles, heights: Singles, out: Singles) -> None:
    last = knots.shape[1] - 1
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            # Counting vectorises; a binary search of so few knots would wait on its branches.
            value, passed = rows[i, j], 0
            for k in range(last + 1):
                passed += knots[j, k] <= value
            low, high = passed - (passed > 0), passed - (passed > last)
            share = (value - knots[j, low]) / (knots[j, high] - knots[j, low]) if low < high else 0
            height = heights[j, low] + share * (heights[j, high] - heights[j, low])
            out[i, j] = height if value == value else value
