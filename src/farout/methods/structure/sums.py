"""Whether totals are the sums of their rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints

FEWEST_TERMS = 3
# With no other total to vouch for it, a total is meant as a sum only within these shares of one.
NEARLY = (0.8, 1.1)
# Figures are taken as unrounded if rounded ones would add up so well with at most this chance.
BY_CHANCE = 0.01


def never_rounded(terms: Ints, exact: Bools, close: Bools) -> bool:
    """Whether some sums, of so many terms each, show that no figure was rounded on its own."""
    chances = np.sqrt(6 / np.pi / (terms[exact & (terms > 1)] + 1))
    misses = np.count_nonzero(close & ~exact)
    return bool(np.prod(chances) < BY_CHANCE and misses <= BY_CHANCE * len(chances))


class Sums(NamedTuple):
    """For each total of one column."""

    total: Floats
    sum: Floats
    """NaN if it has no rows with a value."""
    terms: Ints
    figures: Ints
    """Those of its terms that are not zero."""
    largest: Floats
    gapped: Bools
    """Whether one of its rows is blank."""
    step: float

    @classmethod
    def of(cls, totals: Floats, values: Floats, owner: Ints, step: float) -> "Sums":
        """`owner` says which total each value belongs to, with -1 for none."""
        known, size = (owner >= 0) & np.isfinite(values), len(totals)
        count, largest = np.bincount(owner[known], minlength=size), np.zeros(size)
        np.maximum.at(largest, owner[known], np.abs(values[known]))
        sums = np.where(count > 0, np.bincount(owner[known], values[known], size), np.nan)
        gapped = np.bincount(owner[owner >= 0], minlength=size) > count
        figures = np.bincount(owner[known & (values != 0)], minlength=size)
        return cls(totals, sums, count, figures, largest, gapped, step)

    @property
    def gap(self) -> Floats:
        return self.total - self.sum

    @property
    def exact(self) -> Bools:
        return np.abs(self.gap) < self._dust + self.step / 2

    @property
    def close(self) -> Bools:
        """Within three standard deviations of what rounding each term would add up to."""
        reach: Floats = self.step * (0.5 + 3 * np.sqrt(self.terms / 12))
        return np.abs(self.gap) < self._dust + reach

    @property
    def broken(self) -> Bools:
        """A blank may hold what the rows lack."""
        return ~np.isnan(self.gap) & ~self.exact & ~(self.gapped & (self.gap > 0))

    @property
    def unrounded(self) -> bool:
        return never_rounded(self.figures, self.exact, self.close)

    @property
    def _dust(self) -> Floats:
        return 1e-11 * self.largest * self.terms


def lone_sums(columns: Sequence[Sums]) -> list[Bools]:
    """Which totals are wrong, where there are too few to learn from what each column totals.

    A total may instead be a mean or a rate, or cover rows that the table leaves out.
    """
    large = [
        (c.terms >= FEWEST_TERMS)
        & (np.abs(c.total) * c.terms > 2 * (np.abs(c.sum) - c.largest))
        & (2 * np.abs(c.total) > np.abs(c.sum) - c.largest)
        for c in columns
    ]
    summed = sum(int(each.sum()) for each in large)
    close = sum(int((c.close & each).sum()) for c, each in zip(columns, large, strict=True))
    exact = sum(int((c.exact & each).sum()) for c, each in zip(columns, large, strict=True))
    wrong = []
    for c, each in zip(columns, large, strict=True):
        size, whole = np.abs(c.total), np.abs(c.sum)
        near = (size > NEARLY[0] * whole) & (size < NEARLY[1] * whole)
        meant = near | (close > 0) | ((summed == 1) & (size < whole))
        rounded = c.close & ((exact < max(2, close - 1)) | (c.step != 1))
        wrong.append(each & meant & c.broken & ~rounded)
    return wrong
