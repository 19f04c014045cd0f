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


def usual_for_a_level(odd: Bools, categories: Mapping[int, Ints]) -> Bools:
    """The rows of the levels in which being odd is the rule, which the level then explains."""
    usual = np.zeros(len(odd), bool)
    for codes in categories.values() if odd.sum() >= 3 else ():
        counts = np.bincount(codes, odd)
        usual |= ((counts >= 3) & (2 * counts > np.bincount(codes)))[codes]
    return usual
