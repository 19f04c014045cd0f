"""Tukey's outer fences, inside which no value stands out from its column."""

import numpy as np

from farout.arrays import Floats
from farout.methods.auto.marginal.digits import last_place
from farout.stats.ranks import runs

OUTER = 3.0
# A column with fewer distinct values than this is counts or settings, whose quartiles may be equal.
MANY_VALUES = 10


def outer_fences(ordered: Floats) -> tuple[float, float]:
    """Of sorted values. Where few are distinct, the box is as wide as one step between them."""
    places = (len(ordered) - 1) * np.array([0.25, 0.75])
    first, third = np.interp(places, np.arange(len(ordered)), ordered).tolist()
    box = third - first
    distinct = runs(ordered)[0]
    if len(distinct) < MANY_VALUES:
        box = max(box, _step(distinct))
    return first - OUTER * box, third + OUTER * box


def _step(distinct: Floats) -> float:
    """The usual distance between settings; with too few to tell, a unit of their last digit."""
    if len(distinct) > 3:
        return float(np.median(np.diff(distinct)))
    places = np.where(distinct == 0, 0, last_place(distinct)[0])
    return float(10.0 ** places.min())
