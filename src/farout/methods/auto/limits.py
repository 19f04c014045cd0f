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
    limits = centres.fences[np.searchsorted(centres.columns, cells.positions)]
    for each, profile in zip(limits, (measure.profile for measure in cells.measures), strict=True):
        low, high = profile.bounds(threshold + TAIL_MARGIN)
        reach = OUTER * profile.coarseness
        each[:] = (
            min(each[0], low, profile.median - reach),
            max(each[1], high, profile.median + reach),
        )
    return limits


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
    limits: Floats = np.clip(np.column_stack([low, high]), -LARGEST, LARGEST)
    for each, measure in zip(limits, cells.measures, strict=True):
        digits = measure.profile.digits
        each[:] = digits.rounded(each + np.array([0.499, -0.499]) * digits.step)
    return limits
