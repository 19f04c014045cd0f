"""Each measure's limits, outside which a value stands out from its column."""

from collections.abc import Sequence

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.auto.cells import CellModel
from farout.methods.auto.census import Census
from farout.methods.auto.diagnosis.faults import UNLISTED
from farout.methods.auto.examining import Examiner
from farout.methods.auto.fitted import Glaring
from farout.methods.auto.marginal.fences import OUTER
from farout.methods.auto.marginal.glaring import Deviations
from farout.methods.auto.marginal.scales import LARGEST
from farout.methods.auto.patterns import Pattern
from farout.methods.auto.survey import DUST, Centres

# How much more surprising than the bar for errors a value must be to stand out. Less lists more of
# the true tails of clean columns.
TAIL_MARGIN = 1.0
# In a shorter column a value glares by chance too often.
FEWEST_TO_GLARE = 10


def tail_limits(cells: CellModel, centres: Centres, threshold: float) -> Floats:
    """Where each measure's tails should end in a table of this size; never inside its fences."""
    fences = centres.fences[np.searchsorted(centres.columns, cells.positions)]
    marginals = cells.predictive.marginals
    (low, high), reach = marginals.bounds(threshold + TAIL_MARGIN), OUTER * marginals.coarseness
    low = np.min([fences[:, 0], low, marginals.median - reach], axis=0)
    return np.column_stack([low, np.max([fences[:, 1], high, marginals.median + reach], axis=0)])


def is_constant(deviations: Deviations) -> Bools:
    return np.asarray(np.abs(deviations.ends).max(axis=1) <= 2 * DUST)


def glaring_limits(deviations: Deviations, centres: Centres) -> Floats:
    medians, units = centres.medians[:, None], centres.units[:, None]
    with np.errstate(over="ignore"):
        limits = deviations.limits((centres.fences - medians) / units)
        limits[deviations.size < FEWEST_TO_GLARE] = [-np.inf, np.inf]
        limits[is_constant(deviations)] = [-2 * DUST, 2 * DUST]
        return np.asarray(medians + limits * units)


def shown_limits(
    examiner: Examiner, glaring: Glaring, census: Census, patterns: Sequence[Pattern]
) -> Floats:
    """The nearer of the two kinds of limit, in each column's own steps, and not below 0 for a
    column whose only negative values are errors."""
    cells, faults = examiner.cells, census.cases.faults
    at = np.searchsorted(glaring.columns, cells.positions)
    low = np.maximum(examiner.limits[:, 0], glaring.limits[at, 0])
    high = np.minimum(examiner.limits[:, 1], glaring.limits[at, 1])
    errors = np.bincount(faults.measure[faults.value < 0], minlength=len(at))
    low = np.where(census.negatives <= errors, np.maximum(low, 0), low)
    for pattern in patterns:
        if pattern.is_of_negatives(cells.positions) and pattern.ceiling == UNLISTED:
            low[pattern.measure] = glaring.limits[at[pattern.measure], 0]
    marginals, limits = cells.predictive.marginals, np.clip([low, high], -LARGEST, LARGEST)
    inward = limits + np.array([[0.499], [-0.499]]) * marginals.step
    return marginals.rounded(np.arange(len(at)), inward).T.copy()
