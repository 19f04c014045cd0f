"""Medians within groups."""

from collections.abc import Sequence

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.groups import Groups


def group_medians(values: Floats, groups: Ints) -> tuple[Floats, Ints]:
    """Each group's median, and its count of values. NaN is skipped."""
    count = int(groups.max(initial=0)) + 1
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(values[known])]
    ordered = np.append(values[known[Groups(groups[known].astype(np.int64)).order]], np.nan)
    sizes = np.bincount(groups[known], minlength=count)
    starts = np.cumsum(sizes) - sizes
    middle = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
    return np.where(sizes > 0, middle, np.nan), sizes


def polished(values: Floats, keys: Sequence[Ints]) -> Floats:
    """Each value's fit as a sum of one effect for each key: Tukey's median polish."""
    residuals = values
    for groups in [np.zeros(len(values), np.int64), *keys, *keys]:
        medians, sizes = group_medians(residuals, groups)
        residuals = residuals - np.where(sizes > 2, medians, 0)[groups]
    return values - residuals
