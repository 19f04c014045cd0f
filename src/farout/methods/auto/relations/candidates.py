"""Fits of one measure on each of its scales, and how well each predicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.scales import Scale
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.terms import FEW_LEVELS
from farout.methods.auto.relations.trimming import SMALL_ROWS, Design, Trimmed

FEWEST_ROWS = 8
# The log likelihood that each term and each level's intercept must earn.
TERM_COST, LEVEL_COST = 2.0, 1.5
# A category of many levels is tried if it explains this share of what a fit leaves.
TELLING_SHARE = 0.03
# Once a sum or product leaves less than this share of the deviation, no other scale is tried.
SETTLED = 1e-3
# A scale is not refitted if the log of its first fit's deviation trails the best by this margin
# and this many standard errors. More finds a better scale now and then, slowly.
MARGIN, HOPELESS = 0.05, 3.0


@dataclass(frozen=True, eq=False)
class Candidate:
    column: int
    scale: Scale
    rows: Ints
    terms: Ints
    group: int | None
    """The category whose levels have an intercept each."""
    groups: Ints
    fit: Trimmed
    """Of the column on its scale, less `centre` and in units of `spread`."""
    centre: float
    spread: float
    loss: float
    gain: float
    """The log likelihood that it adds to each row."""


def best_fit(
    sample: Predictors, column: int, scales: Sequence[Scale], terms: Ints, rows: Ints
) -> Candidate | None:
    """The likeliest fit on any of the scales, with or without a category of many levels."""
    if len(rows) < FEWEST_ROWS or np.ptp(sample.columns[column, rows]) == 0:
        return None
    best = _on_best_scale(sample, column, scales, terms, rows, None)
    if best.fit.deviation > SETTLED and (group := _telling_group(sample, best)) is not None:
        rows = rows[np.argsort(sample.categories[group][rows], kind="stable")]
        grouped = _on_best_scale(sample, column, scales, terms, rows, group)
        best = min(best, grouped, key=lambda each: each.loss)
    return best if len(best.terms) or best.group is not None else None


def _on_best_scale(
    sample: Predictors,
    column: int,
    scales: Sequence[Scale],
    terms: Ints,
    rows: Ints,
    group: int | None,
) -> Candidate:
    groups = np.zeros(len(rows), np.int64) if group is None else sample.categories[group][rows]
    values, profile = sample.columns[column, rows], sample.profiles[column]
    targets = np.array([scale.forward(values) for scale in scales])
    centres, spreads = targets.mean(axis=1), np.maximum(targets.std(axis=1), 1e-100)
    targets = (targets - centres[:, None]) / spreads[:, None]
    design = Design(np.concatenate([sample.values[terms].take(rows, axis=1), targets]), groups)
    powers = np.append(sample.powers[terms], [np.nan] * len(scales))
    # Terms on the column's own scale go first, as a sum or a product needs no others.
    stages = [[powers == scale.power, ~np.isnan(powers)] for scale in scales]
    slopes = np.array([scale.slope(values) for scale in scales]) / spreads[:, None]
    stretch = np.log(slopes).mean(axis=1)
    rounding = np.maximum(slopes.mean(axis=1) * profile.digits.step / 12**0.5, 1e-7).tolist()
    fits, misfits = [], []
    for at in range(len(scales)):
        fit = design.fit(len(terms) + at, stages[at], rounding[at], np.ones(len(rows), bool))
        deviation = math.hypot(fit.robust_deviation, rounding[at])
        fits.append(fit)
        misfits.append(math.log(min(deviation, fit.deviation)) - stretch[at])
        if fit.deviation < SETTLED and stages[at][0][fit.chosen].all():
            break
    candidates = []
    # In a small table a clump can tilt the first fits, which then say little of their scales.
    margin = HOPELESS / math.sqrt(len(rows)) + MARGIN if len(rows) > SMALL_ROWS else math.inf
    for at, fit in enumerate(fits):
        if misfits[at] > min(misfits) + margin:
            continue
        fit = design.refitted(fit, len(terms) + at, stages[at], rounding[at])
        cost = TERM_COST * len(fit.chosen) + LEVEL_COST * (np.count_nonzero(fit.counts) - 1)
        grain = (slopes[at] * profile.grain) ** 2 / 12
        loss = _loss(fit.residuals, fit.deviation, grain) + cost / len(rows)
        gain = _loss(targets[at], 1.0, grain) - loss
        candidates.append(
            Candidate(
                column, scales[at], rows, terms[fit.chosen], group, groups, fit,
                float(centres[at]), float(spreads[at]), loss - stretch[at], gain,
            )
        )  # fmt: skip
        if fit.deviation < SETTLED and stages[at][0][fit.chosen].all():
            break
    return min(candidates, key=lambda each: each.loss)


def _loss(residuals: Floats, deviation: float, grain: Floats) -> float:
    """Minus the mean log likelihood, under Student's t with four degrees of freedom. `grain` is
    the variance that rounding adds.

    It is capped for each row, so that a fit gains nothing by leaning towards outliers.
    """
    variances = 0.6 * deviation**2 + grain
    misfit = 1 + np.minimum(residuals**2 / variances, 50) / 4
    squared = misfit * misfit
    return float(np.log(squared * squared * misfit * variances).sum()) / (2 * len(residuals))


def _telling_group(sample: Predictors, candidate: Candidate) -> int | None:
    """The category of many levels that explains most of what a fit leaves, if any does."""
    if not (levels := sample.many_levels).columns:
        return None
    residuals = np.clip(candidate.fit.residuals / candidate.fit.deviation, -3, 3)
    counts, sums = levels.totals(candidate.rows, residuals)
    used = np.add.reduceat(counts > 0, levels.starts, dtype=np.int64)
    explained = np.add.reduceat(sums**2 / np.maximum(counts, 1), levels.starts)
    explained -= used + 4 * used**0.5  # What chance would explain.
    explained[(used <= FEW_LEVELS) | (used > len(residuals) / 3)] = 0
    best = int(explained.argmax())
    return levels.columns[best] if explained[best] > TELLING_SHARE * len(residuals) else None
