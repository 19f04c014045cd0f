"""Fits of measures on each of their scales, and how well each predicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints, counts_by_line
from farout.methods.auto.marginal.scales import Scale, Scales
from farout.methods.auto.records import ranks_within
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.terms import FEW_LEVELS
from farout.methods.auto.relations.trimming import SMALL_ROWS, Design, Fits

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
# Fits that are made together have at most this many intercepts, since each needs its terms' means.
BLOCK_LEVELS = 4000


class Offer(NamedTuple):
    """A measure, and what it may be fitted on and to."""

    column: int
    scales: Sequence[Scale]
    terms: Ints
    rows: Bools


@dataclass(frozen=True, eq=False)
class Candidate:
    """The fit of a column on a scale, less `centre` and in units of `spread`."""

    column: int
    scale: Scale
    centre: float
    spread: float
    terms: Ints
    weights: Floats
    inverse: Floats
    """Of the terms' cross products."""
    group: int | None
    """The category whose levels have an intercept each."""
    intercepts: Floats
    counts: Floats
    """The kept rows in each level."""
    rows: Bools
    kept: Bools
    residuals: Floats
    leverages: Floats
    """These four span all the rows of the sample."""
    deviation: float
    loss: float
    gain: float
    """The log likelihood that it adds to each row."""


def best_fits(sample: Predictors, offers: Sequence[Offer]) -> list[Candidate | None]:
    """For each, the likeliest fit on any scale, with or without a category of many levels."""
    usable = [at for at, each in enumerate(offers) if _can_be_fitted(sample, each)]
    best = dict(zip(usable, _on_best_scales(sample, [offers[at] for at in usable]), strict=True))
    by_group = defaultdict(list)
    for at, each in best.items():
        if each.deviation > SETTLED and (group := _telling_group(sample, each)) is not None:
            by_group[group].append(at)
    for group, every in by_group.items():
        size = max(BLOCK_LEVELS // int(sample.categories[group].max()), 1)
        for own in (every[start : start + size] for start in range(0, len(every), size)):
            grouped = _on_best_scales(sample, [offers[at] for at in own], group)
            best |= {at: c for at, c in zip(own, grouped, strict=True) if c.loss < best[at].loss}
    best = {at: each for at, each in best.items() if len(each.terms) or each.group is not None}
    return [best.get(at) for at in range(len(offers))]


def _can_be_fitted(sample: Predictors, offer: Offer) -> bool:
    values = sample.columns[offer.column][offer.rows]
    varied = len(values) >= FEWEST_ROWS and (values != values[0]).any()
    return bool(varied and (len(offer.terms) or sample.many_levels.columns))


def _on_best_scales(
    sample: Predictors, offers: Sequence[Offer], group: int | None = None
) -> list[Candidate]:
    """Each array here has a line for each scale of each offer."""
    if not offers:
        return []
    edges = np.cumsum([0, *(len(each.scales) for each in offers)])
    offer = np.repeat(np.arange(len(offers)), np.diff(edges))
    every = [scale for each in offers for scale in each.scales]
    profiles = [sample.profiles[each.column] for each in offers]
    step, grain = np.array([(each.digits.step, each.grain) for each in profiles])[offer].T
    scales, rows = Scales.by_line(every), np.array([each.rows for each in offers])
    count = counts_by_line(rows)
    shares, count = (rows / count[:, None])[offer], count[offer]

    values = sample.filled([each.column for each in offers], rows)[offer]
    targets, slopes = scales.forward(values), scales.slope(values)
    targets -= (centres := np.vecdot(targets, shares))[:, None]
    spreads = np.maximum(np.sqrt(np.vecdot(targets * targets, shares)), 1e-100)
    targets /= spreads[:, None]
    slopes /= spreads[:, None]
    stretch = np.vecdot(np.log(slopes), shares)
    rounding = np.maximum(np.vecdot(slopes, shares) * step / 12**0.5, 1e-7)

    groups = None if group is None else sample.categories[group]
    designs = [
        Design(sample.values, each.terms, targets[start:stop], each.rows, groups)
        for each, (start, stop) in zip(offers, pairwise(edges.tolist()), strict=True)
    ]
    # Terms on the column's own scale go first, as a sum or a product needs no others.
    fits = Fits(sample.values, designs, groups, sample.powers == scales.powers, rounding)
    misfits = (
        np.log(np.minimum(np.hypot(fits.robust_deviation, rounding), fits.deviation)) - stretch
    )
    misfits[_after_settled(fits, np.ones(len(offer), bool), edges)] = np.inf
    # In a small table a clump can tilt the first fits, which then say little of their scales.
    margin = np.where(count > SMALL_ROWS, HOPELESS / np.sqrt(count) + MARGIN, np.inf)
    tried = misfits < np.minimum.reduceat(misfits, edges[:-1])[offer] + margin
    fits.trim(np.flatnonzero(tried))
    picks = np.flatnonzero(tried & ~_after_settled(fits, tried, edges))

    grains = (slopes[picks] * grain[picks, None]) ** 2 / 12
    levels = np.count_nonzero(fits.counts[picks], axis=1) - 1
    losses = _losses(fits.residuals[picks], fits.deviation[picks, None], grains, shares[picks])
    losses += (TERM_COST * fits.size[picks] + LEVEL_COST * levels) / count[picks]
    best = ranks_within(offer[picks], stretch[picks] - losses) == 0
    picks, losses = picks[best], losses[best]
    gains = _losses(targets[picks], 1.0, grains[best], shares[picks]) - losses
    return [
        Candidate(
            column=each.column,
            scale=every[at],
            centre=centres.item(at),
            spread=spreads.item(at),
            terms=fits.terms[at, :size],
            weights=fits.weights[at, :size],
            inverse=fits.inverse[at, :size, :size],
            group=group,
            intercepts=fits.intercepts[at],
            counts=fits.counts[at],
            rows=each.rows,
            kept=fits.kept[at],
            residuals=fits.residuals[at],
            leverages=fits.leverages(at),
            deviation=fits.deviation.item(at),
            loss=loss - stretch.item(at),
            gain=gain,
        )
        for each, at, size, loss, gain in zip(
            offers, picks, fits.size[picks], losses.tolist(), gains.tolist(), strict=True
        )
    ]


def _after_settled(fits: Fits, tried: Bools, edges: Ints) -> Bools:
    """Once a measure is a sum or a product on one of the tried scales: its later scales."""
    settled = tried & (fits.deviation < SETTLED) & fits.is_preferred
    before = settled.cumsum() - settled
    return np.asarray(before > before[edges[fits.design]])


def _losses(
    residuals: Floats, deviations: Floats | float, grains: Floats, shares: Floats
) -> Floats:
    """Minus the mean log likelihood of each line, up to a constant, under Student's t with four
    degrees of freedom. `grains` are the variances that rounding adds, and `shares` weigh the rows.

    It is capped for each row, so that a fit gains nothing by leaning towards outliers.
    """
    variances, misfit = 0.6 * deviations**2 + grains, residuals * residuals
    misfit /= variances
    np.minimum(misfit, 50, out=misfit)
    misfit += 4
    variances *= misfit
    misfit *= misfit
    misfit *= misfit
    misfit *= variances
    return np.asarray(np.vecdot(np.log(misfit, out=misfit), shares) / 2)


def _telling_group(sample: Predictors, candidate: Candidate) -> int | None:
    """The category of many levels that explains most of what a fit leaves, if any does."""
    if not (levels := sample.many_levels).columns:
        return None
    rows = np.flatnonzero(candidate.rows)
    counts, sums = levels.totals(
        rows, (candidate.residuals[rows] / candidate.deviation).clip(-3, 3)
    )
    used = np.add.reduceat(counts > 0, levels.starts, dtype=np.int64)
    explained = np.add.reduceat(sums**2 / np.maximum(counts, 1), levels.starts)
    explained -= used + 4 * used**0.5  # What chance would explain.
    explained[(used <= FEW_LEVELS) | (used > len(rows) / 3)] = 0
    best = int(explained.argmax())
    return levels.columns[best] if explained[best] > TELLING_SHARE * len(rows) else None
