"""Glaring values: so far out that each one outweighs half of all the values nearer the centre.

This is the floor under the default scan. It reads every row and presumes no distribution, so a
long tail or a short column cannot excuse a value that anyone can see.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints

# A glaring value's squared deviation is at least this share of the sum of those of the nearer
# values. It then holds a third of the column's sum of squares, or would without those beyond it.
WEIGHT = 0.5
# The most values of a column that glare: this many, and a tenth of those off the median.
MOST, MOST_SHARE = 5, 0.1
# Deviations are capped at this many units, so that their squares stay finite.
FARTHEST = 1e100


class Deviations(NamedTuple):
    """For each column, the deviations from its median in a form that merges across rows."""

    size: Ints
    off_median: Ints
    ends: Floats
    """The MOST lowest and the MOST highest, ascending; 0 where there are too few."""
    total: Floats
    """Of those between the ends."""
    squares: Floats

    @classmethod
    def of(cls, values: Floats, medians: Floats, units: Floats) -> "Deviations":
        """From columns by rows."""
        padded = np.zeros((len(values), values.shape[1] + 2 * MOST))
        with np.errstate(over="ignore"):
            scaled = (values - medians[:, None]) / units[:, None]
        known = ~np.isnan(scaled)
        np.clip(scaled, -FARTHEST, FARTHEST, out=padded[:, 2 * MOST :], where=known)
        return cls(known.sum(axis=1), np.count_nonzero(padded, axis=1), *_split(padded))

    @classmethod
    def merged(cls, parts: Sequence["Deviations"]) -> "Deviations":
        size, off_median, ends, total, squares = zip(*parts, strict=True)
        kept, more, more_squares = _split(np.concatenate(ends, axis=1))
        return cls(
            np.sum(size, 0),
            np.sum(off_median, 0),
            kept,
            sum(total, more),
            sum(squares, more_squares),
        )

    def limits(self, fences: Floats) -> Floats:
        """Each column's lowest and highest deviation that does not glare, given its fences."""
        order = np.argsort(-np.abs(self.ends), axis=1, kind="stable")
        farthest = np.take_along_axis(self.ends, order, axis=1)
        # Column k of these describes the values that are left when the k farthest are set aside.
        aside = np.arange(MOST + 1)
        total, squares = (
            inner[:, None] + np.cumsum(outer[:, ::-1], axis=1)[:, ::-1][:, aside]
            for inner, outer in ((self.total, farthest), (self.squares, farthest**2))
        )
        mean = total / np.maximum(self.size[:, None] - aside, 1)
        reach = np.sqrt(WEIGHT * np.maximum(squares - mean * total, 0))
        low, high = np.minimum(mean - reach, fences[:, :1]), np.maximum(mean + reach, fences[:, 1:])
        last = farthest[:, :MOST]
        glares = (last < low[:, 1:]) | (last > high[:, 1:])
        glares &= aside[1:] <= np.maximum(MOST_SHARE * self.off_median, 2)[:, None]
        chosen = np.arange(len(last)), (glares * aside[1:]).max(axis=1, initial=0)
        # Single precision hides the order in which the rows were summed.
        mantissas, exponents = np.frexp(np.column_stack([low[chosen], high[chosen]]))
        return np.asarray(np.ldexp(mantissas.astype(np.float32).astype(np.float64), exponents))


def _split(deviations: Floats) -> tuple[Floats, Floats, Floats]:
    deviations.sort(axis=1)
    inner = deviations[:, MOST:-MOST]
    ends = np.concatenate([deviations[:, :MOST], deviations[:, -MOST:]], axis=1)
    return ends, inner.sum(axis=1), np.einsum("ij,ij->i", inner, inner)
