"""Distances between rows over their traits, which are held one trait after another."""

import numpy as np

from farout.arrays import Singles
from farout.kernels.jit import REORDER, kernel


@kernel(fastmath={"contract"})
def distances(some: Singles, rows: Singles, weights: Singles, caps: Singles) -> Singles:
    """For each of `some` and each of `rows`, the weighted sum of the traits' capped gaps."""
    out = np.zeros((some.shape[1], rows.shape[1]), np.float32)
    uncapped = 0
    while uncapped < len(caps) and caps[uncapped] == np.inf:
        uncapped += 1
    # Most of the work is in these first traits. Four at a time spare loads and stores.
    fours = uncapped - uncapped % 4
    for i in range(some.shape[1]):
        total = out[i]
        for j in range(0, fours, 4):
            a, b, c, d = some[j, i], some[j + 1, i], some[j + 2, i], some[j + 3, i]
            wa, wb, wc, wd = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
            ra, rb, rc, rd = rows[j], rows[j + 1], rows[j + 2], rows[j + 3]
            for k in range(len(total)):
                part = total[k] + wa * abs(ra[k] - a) + wb * abs(rb[k] - b)
                total[k] = part + wc * abs(rc[k] - c) + wd * abs(rd[k] - d)
        for j in range(fours, len(weights)):
            trait, own, weight, cap = rows[j], some[j, i], weights[j], caps[j]
            for k in range(len(total)):
                gap = abs(trait[k] - own)
                total[k] += weight * (gap if gap < cap else cap)
    return out


@kernel(fastmath=REORDER)
def summed_gaps(rows: Singles, caps: Singles, factors: Singles) -> Singles:
    """For each trait, the sum over all pairs of rows of their capped gap times their factor."""
    out = np.zeros(len(caps), np.float32)
    for j in range(len(caps)):
        trait, cap = rows[j], caps[j]
        for i in range(len(trait)):
            own, factor, total = trait[i], factors[i], np.float32(0)
            for k in range(len(trait)):
                gap = abs(trait[k] - own)
                total += factor[k] * (gap if gap < cap else cap)
            out[j] += total
    return out


@kernel()
def weighted_sum(weights: Singles, terms: Singles) -> Singles:
    """`weights @ terms`, but in one order, so that no column's result depends on the others."""
    out = np.zeros(terms.shape[1], np.float32)
    for i in range(len(weights)):
        weight, term = weights[i], terms[i]
        for k in range(len(out)):
            out[k] += weight * term[k]
    return out
