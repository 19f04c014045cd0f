"""Least squares that leaves out the rows which do not fit, with an intercept for each group."""

import math
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.relations.selection import select

# Rows further than this many robust standard deviations from a fit are left out of the next.
CUTOFF = 4.5
# In a table this small a clump can tilt the first fit, so it is refitted to its closest rows.
SMALL_ROWS, CLOSEST_SHARE = 150, 0.65
# A row with more leverage than this pulls a fit to itself, so it is judged as if left out.
HIGH_LEVERAGE = 1 / 3


@dataclass(frozen=True, eq=False)
class Trimmed:
    chosen: Ints
    weights: Floats
    inverse: Floats
    """Of the chosen terms' cross products."""
    intercepts: Floats
    counts: Floats
    """The kept rows in each group."""
    means: Floats
    """The chosen terms by groups."""
    kept: Bools
    residuals: Floats
    deviation: float
    distances: Floats
    """Of the residuals from their group's median."""
    robust_deviation: float


class Design:
    """Terms by rows, the rows sorted by group. Leaving rows out costs only those rows."""

    def __init__(self, values: Floats, groups: Ints) -> None:
        self.values, self.groups = values, groups
        self._size = int(groups[-1]) + 1
        self._whole = self._totals(values, groups)
        self._centred = _centred(*self._whole)

    def _totals(self, values: Floats, groups: Ints) -> tuple[Floats, Floats, Floats]:
        if self._size == 1:
            sums = values @ np.ones((len(groups), 1))
            return values @ values.T, sums, np.full(1, float(len(groups)))
        counts = np.bincount(groups, minlength=self._size)
        sums, seen = np.zeros((len(values), self._size)), counts > 0
        sums[:, seen] = np.add.reduceat(values, (counts.cumsum() - counts)[seen], axis=1)
        return values @ values.T, sums, counts.astype(np.float64)

    def fit(self, target: int, stages: list[Bools], rounding: float, kept: Bools) -> Trimmed:
        out, (gram, means, counts) = np.flatnonzero(~kept), self._centred
        if len(out):
            dropped = self._totals(self.values.take(out, 1), self.groups[out])
            gram, means, counts = _centred(*map(np.subtract, self._whole, dropped))
        free = len(kept) - len(out) - int(np.count_nonzero(counts)) + 1
        chosen, inverse = select(gram, target, stages, free, free * rounding**2)
        weights = inverse @ gram[chosen, target]
        intercepts = means[target] - weights @ means[chosen]
        residuals = self.values[target] - weights @ self.values[chosen] - intercepts[self.groups]
        variance = residuals @ (residuals * kept) / max(free - len(chosen) - 1, 1)
        deviation = math.sqrt(variance + rounding**2)
        distances = self._distances(residuals)
        return Trimmed(
            chosen, weights, inverse, intercepts, counts, means[chosen], kept,
            residuals, deviation, distances, _ranked(distances, 0.6) / 0.84,
        )  # fmt: skip

    def refitted(self, fit: Trimmed, target: int, stages: list[Bools], rounding: float) -> Trimmed:
        """From a fit to all the rows."""
        count = len(self.groups)
        for _ in range(4 if count <= SMALL_ROWS and self._size == 1 else 0):
            closest = fit.distances <= _ranked(fit.distances, CLOSEST_SHARE) + rounding
            if (closest == fit.kept).all():
                break
            fit = self.fit(target, stages, rounding, closest)
        for _ in range(4):
            deviation = fit.robust_deviation * (1 + 2 * (len(fit.chosen) + 2) / count)
            leverages = self._leverages(fit) * fit.kept
            leverages *= leverages > HIGH_LEVERAGE
            cutoff = CUTOFF * math.hypot(deviation, 2 * rounding)
            kept = fit.distances <= cutoff * np.maximum(1 - leverages, 0.05)
            moved = kept != fit.kept
            settled = np.count_nonzero(moved) <= count // 500 and deviation > fit.deviation / 2
            if settled and not leverages[moved].any():
                break
            fit = self.fit(target, stages, rounding, kept)
        return fit

    def _leverages(self, fit: Trimmed) -> Floats:
        """Zero in a small table, where most rows have much."""
        if len(self.groups) <= SMALL_ROWS:
            return np.zeros(len(self.groups))
        centred = self.values[fit.chosen] - (
            fit.means[:, self.groups] if self._size > 1 else fit.means
        )
        return np.asarray(np.einsum("ij,ij->j", fit.inverse @ centred, centred))

    def _distances(self, residuals: Floats) -> Floats:
        """From the group's median, which one wrong row cannot drag as it does the mean."""
        if self._size == 1:
            return np.abs(residuals - _ranked(residuals, 0.5))
        counts = self._whole[2].astype(np.int64)
        order = np.argsort(self.groups + np.arctan(residuals) / 4)
        starts = np.cumsum(counts) - counts
        middles = residuals[order[np.minimum(starts + counts // 2, len(order) - 1)]]
        return np.abs(residuals - middles[self.groups])


def _centred(products: Floats, sums: Floats, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """The cross products about the groups' means, those means, and the counts."""
    means = sums / np.maximum(counts, 1)
    return products - np.dot(means, sums.T), means, counts


def _ranked(values: Floats, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
