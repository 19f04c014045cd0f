"""Which rows a high-breakdown fit trusts. The curve is then least squares on those rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.regression.search import resistant_residuals
from farout.methods.regression.squares import Solution, Squares, critical
from farout.methods.regression.terms import Variable, design, owners
from farout.stats.spread import MAD_TO_SIGMA, median_distance

# The chance that a clean table has any finding, when alpha is left out.
TABLE_ALPHA = 0.01
# A row joins the fit inside this interval, three standard deviations. With a wider one, each mild
# outlier admitted would widen it for the next.
ADMIT_ALPHA, ADMIT_SDS = 0.0027, 3.0
# The variance that a normal sample loses with its tails, for each share of it that is cut there.
LOST_VARIANCE = 9.9
MOST_ROUNDS = 12
# In a small sample, half the rows can line up by chance. The first cut is widened by
# exp(CHANCE * coefficients / freedom): set on simulated clean samples, and more would hide pairs.
CHANCE = 1.5
# A value that fills this share of the target says nothing of the scatter around the curve.
TIED_SHARE = 0.25
# An exact fit to a tied target stands if this share of the rows obeys it.
RULE_SHARE = 0.85
# For a mostly tied target, the fit keeps values up to this many robust deviations from the tie.
TIED_REACH = 10
# Misses of one unit in the last place are rounding, not error, when this share of rows has one.
ROUNDED_SHARE = 0.03


class Trust(NamedTuple):
    kept: Bools
    """The rows to fit."""
    telling: Bools
    """The rows that show the scatter: all but those with a heavily tied target."""
    scale: float
    freedom: int


def trusted(
    predictors: Sequence[Variable],
    matrix: Floats,
    target: Floats,
    starts: int,
    floor: float,
    unasked: bool,
) -> Trust:
    """The rows that follow the majority's curve. All are complete; `target` is standardised."""
    values, codes, counts = np.unique(target, return_inverse=True, return_counts=True)
    if len(values) == 1:
        return _around_ties(target, codes == 0)
    tied = (counts > max(TIED_SHARE * len(target), 3))[codes]
    step = float(np.median(np.diff(values))) if len(values) < len(target) / 2 else 0.0
    kept, fit = _followers(predictors, matrix, target, starts, floor, step)
    if not tied.any() or (fit.scale <= floor and _is_rule(kept, codes)):
        return _trust(kept, np.ones_like(kept), fit)
    flat, terms, free = _around_ties(target, tied), design(predictors, matrix), ~tied
    if free.sum() <= terms.shape[1] + 2:
        return flat
    kept[free], fit = _followers(predictors, matrix[free], target[free], starts, floor, step)
    kept[tied] = _distances(fit, terms[tied], target[tied]) <= _cut(fit, floor)
    explained = kept[tied].mean() > 0.5 and fit.scale < flat.scale
    # A value this common is treated as an error only if it is in the minority and the user named
    # the target.
    suspect = tied.mean() < 0.5 and not unasked
    return _trust(kept, free, fit) if explained or suspect else flat


def _is_rule(kept: Bools, codes: Ints) -> bool:
    """Whether an exact fit is a rule, such as a tariff, and not just one common value."""
    commonest = np.bincount(codes[kept]).max()
    return bool(kept.mean() >= RULE_SHARE and commonest < RULE_SHARE * kept.sum())


def _trust(kept: Bools, telling: Bools, fit: Solution) -> Trust:
    cut_off = min(1 - kept[telling].mean(), ADMIT_ALPHA)
    scale = fit.scale / math.sqrt(1 - LOST_VARIANCE * cut_off)
    return Trust(kept, telling, scale, fit.freedom + int(kept[~telling].sum()))


def _around_ties(target: Floats, tied: Bools) -> Trust:
    """For a target that is mostly one value, whatever its predictors: departures set the scale."""
    if tied.all():
        return Trust(tied, tied, 0.0, len(target) - 1)
    centre = float(np.median(target[tied]))
    away = np.abs(target - centre)
    usual = MAD_TO_SIGMA * median_distance(target[~tied], centre)
    kept = tied | (away <= TIED_REACH * usual)
    scale = math.sqrt(np.square(away[kept & ~tied]).mean())
    return Trust(kept, ~tied, scale, int(kept.sum()) - 1)


def _followers(
    predictors: Sequence[Variable],
    matrix: Floats,
    target: Floats,
    starts: int,
    floor: float,
    step: float,
) -> tuple[Bools, Solution]:
    terms = design(predictors, matrix)
    discrete = np.array([each.discrete for each in predictors], np.bool_)
    groups = [
        np.unique(matrix[:, each.column], return_inverse=True)[1]
        for each in predictors
        if each.discrete
    ]
    smooth = ~discrete[owners(predictors)]
    residuals, scale = resistant_residuals(terms, target, smooth, groups, starts, floor)
    rank = 1 + int(smooth.sum()) + sum(int(codes.max()) for codes in groups)
    chance = CHANCE * rank / max(len(target) - rank, 1)
    kept = np.abs(residuals) <= ADMIT_SDS * scale * math.exp(min(chance, 10))
    rounded = ~kept & (np.abs(residuals) <= 1.5 * step)
    if rounded.sum() > max(ROUNDED_SHARE * len(target), 1):
        kept |= rounded
    return _settled(terms, target, _grown(terms, target, kept, floor), floor)


def _grown(terms: Floats, target: Floats, kept: Bools, floor: float) -> Bools:
    """Admit the rows inside the prediction interval of those admitted so far."""
    for _ in range(MOST_ROUNDS):
        out = np.flatnonzero(~kept)
        fit = Squares.of(terms[kept], target[kept]).solve()
        near = _distances(fit, terms[out], target[out]) <= _cut(fit, floor)
        kept[out[near]] = True
        if near.sum() <= ADMIT_ALPHA * len(target):
            break
    return kept


def _settled(terms: Floats, target: Floats, kept: Bools, floor: float) -> tuple[Bools, Solution]:
    """Expel any row that the others would flag, since inside the fit it would mask itself."""
    fit = Squares.of(terms[kept], target[kept]).solve()
    for _ in range(MOST_ROUNDS):
        expected, leverage = fit.at(terms[kept])
        share = np.square(target[kept] - expected) / np.maximum(1 - leverage, 1e-6)
        without = np.maximum((fit.squares - share) / max(fit.freedom - 1, 1), floor**2)
        studentised = np.sqrt(share / without)
        worst = studentised.max()
        if fit.freedom < 2 or worst <= critical(TABLE_ALPHA / len(target), fit.freedom - 1):
            break
        # Rows that tie for worst, as the two of a small level do, cannot be told apart.
        kept[np.flatnonzero(kept)[studentised >= 0.99 * worst]] = False
        fit = Squares.of(terms[kept], target[kept]).solve()
    return kept, fit


def _distances(fit: Solution, terms: Floats, target: Floats) -> Floats:
    expected, leverage = fit.at(terms)
    distances: Floats = np.abs(target - expected) / np.sqrt(1 + leverage)
    return distances


def _cut(fit: Solution, floor: float) -> float:
    return critical(ADMIT_ALPHA, fit.freedom) * max(fit.scale, floor)
