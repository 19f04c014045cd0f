"""Distances between rows over their traits, which are held one trait after another."""

import numpy as np

from farout.arrays import Singles
from farout.kernels.jit import kernel


@kernel()
def distances(some: Singles, rows: Singles, weights: Singles, caps: Singles) -> Singles:
    """For each of `some` and each of `rows`, the weighted sum of the traits' capped gaps."""
    out = np.zeros((some.shape[1], rows.shape[1]), np.float32)
    for i in range(some.shape[1]):
        total = out[i]
        for j in range(len(weights)):
            trait, own, weight, cap = rows[j], some[j, i], weights[j], caps[j]
            for k in range(len(total)):
                gap = abs(trait[k] - own)
                total[k] += weight * (gap if gap < cap else cap)
    return out
