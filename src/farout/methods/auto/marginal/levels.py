"""Categories as the fit reads them."""

from collections.abc import Mapping

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.tables.layout import Layout


def category_codes(layout: Layout, columns: Floats) -> dict[int, Ints]:
    """Each category's and flag's codes from 0, with one past the last for a missing cell."""
    codes = {}
    for at, column in enumerate(layout):
        values = columns[at]
        if column.levels or (column.role == "flag" and not ((values < 0) | (values > 2)).any()):
            codes[at] = np.where(values >= 0, values, len(column.levels) or 3).astype(np.int64)
    return codes


class Levels:
    """The levels of several categories, laid end to end."""

    def __init__(self, categories: Mapping[int, Ints]) -> None:
        self.categories, self.columns = categories, [*categories]
        edges = np.cumsum([0, *(codes.max(initial=0) + 1 for codes in categories.values())])
        self.starts, self._size = edges[:-1], int(edges[-1])
        self._codes = np.array([*categories.values()], np.int64).T + self.starts

    def totals(self, rows: Ints, values: Floats) -> tuple[Ints, Floats]:
        """For each level, how many of these rows have it, and the sum of their values."""
        codes = self._codes.take(rows, axis=0).ravel()
        sums = np.bincount(codes, np.repeat(values, len(self.columns)), self._size)
        return np.bincount(codes, minlength=self._size), np.asarray(sums, np.float64)


def usual_for_a_level(odd: Bools, categories: Mapping[int, Ints]) -> Bools:
    """The rows of the levels in which being odd is the rule, which the level then explains."""
    usual = np.zeros(len(odd), bool)
    for codes in categories.values() if odd.sum() >= 3 else ():
        counts = np.bincount(codes, odd)
        usual |= ((counts >= 3) & (2 * counts > np.bincount(codes)))[codes]
    return usual
