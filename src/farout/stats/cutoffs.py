"""The default cut on a score that has no known distribution.

The highest ordinary scores are modelled with a power-law tail, whose log spacings are independent
exponentials (Weissman, 1978). Going up from the bulk, the first score that lies beyond the reach
of those below it is an outlier, with everything above it. Each test looks only downwards, so
outliers cannot hide one another. Where stragglers bridge the gap, a cliff in the ranked scores
gives the cut instead. A few far rows can pass for a long tail and leave neither, so the cut also
has a ceiling.
"""

import math

import numpy as np

from farout.arrays import Floats

# The chance that a clean table with a true power-law tail has a finding. Lighter tails have less.
FALSE_ALARM = 0.07
# Spacings that measure the tail: more are steadier, fewer follow a tail that changes shape.
WINDOW = 40
# The largest share of the rows that can be outliers. Above it, they are a second population.
MOST_SHARE = 0.2
# However tightly the top scores are packed, an outlier's is this many times the highest of them.
LEAST_RATIO = 1.25
# Distances under one spread vary widely at the sparse edge of the data. There, an outlier's must be
# this many times the highest ordinary one, or exceed it by a whole spread.
SHORT_RATIO = 3.0
# On a grid, an outlier is this many steps beyond the highest ordinary score.
LEAST_STEPS = 1.5
# A row nearer than this many spreads to its neighbours is never an outlier.
LEAST_UNITS = 0.25
# Scattered outliers leave no gap, but a cliff: as the rank doubles, the score falls by at least
# CLIFF_RATIO, and CLIFF_STEEPNESS times as fast as it does further down. A clean tail of distances
# falls by about 2 at most. A cliff counts from rank CLIFF_RANK, and CLIFF_UNITS spreads out.
CLIFF_RATIO = 3.0
CLIFF_STEEPNESS = 3.0
CLIFF_RANK = 6
CLIFF_UNITS = 2.0
# A row stands out in any tail if, for one of these pairs, it is that many spreads out and has that
# many times a high score: the one ranked at half the square root of the number of rows, or at
# CEILING_RANK. The ratios spare all but the very end of a long tail.
CEILINGS = ((10.0, 6.0), (25.0, 3.0))
CEILING_RANK = 5
# Keeps a cut, and its multiples, finite.
LARGEST_LOG = 300.0
# A score this many times the cut is graded far.
FAR = 2.0


def default_cut(scores: Floats, rows: int, *, unit: float = 0.0, step: float = 0.0) -> float:
    """The score above which a row is an outlier, from the scores of some or all of `rows` rows.

    Scores are lengths or ratios: at least 0, and twice as much is twice as odd. For distances,
    `unit` is the spread of the data, below which scores are compared by difference rather than by
    ratio, and `step` is the spacing of the grid that whole numbers put the rows on.
    """
    ranked = np.sort(scores[np.isfinite(scores)])[::-1]
    if len(ranked) < 2:
        return math.inf
    unseen = math.log(max(rows / len(ranked), 1.0))
    ceiling = _ceiling(ranked, rows, unit, step)
    if not unit and not ranked[-1]:
        unit = float(np.median(ranked[ranked > 0])) if ranked[0] else 1.0
    tried = min(max(int(MOST_SHARE * len(ranked)), 1), max(len(ranked) - 3, 0)) + 1
    window = min(WINDOW, max(len(ranked) // 2, 2), len(ranked) - tried)
    top = ranked[: tried + window]
    cuts = np.maximum(_reaches(top, window, unit, unseen), _floors(top, window, unit, step))
    gaps = np.flatnonzero(ranked[: tried - 1] > cuts[1:])
    cut = cuts[gaps[-1] + 1 if len(gaps) else 0]
    return float(min(cut, _cliff(ranked, unit), ceiling))


def _reaches(top: Floats, window: int, unit: float, unseen: float) -> Floats:
    """For each top score, the upper prediction limit for the next, if all up to it are ordinary."""
    logs, tried = np.log(top + unit), len(top) - window
    # Hill's estimate: the mean excess of a window of log scores over the one just below it.
    scale = np.convolve(logs[:-1], np.full(window, 1 / window), "valid") - logs[window:]
    allowance = window * math.expm1((unseen - math.log(FALSE_ALARM)) / window)
    reach: Floats = np.exp(np.minimum(logs[:tried] + scale * allowance, LARGEST_LOG))
    return reach - unit


def _floors(top: Floats, window: int, unit: float, step: float) -> Floats:
    """For each top score, the least that counts as beyond it, however tightly the scores lie."""
    ordinary = top[:-window]
    margin = np.maximum(
        np.minimum((SHORT_RATIO - 1) * ordinary, unit), (LEAST_RATIO - 1) * ordinary
    )
    # Equal scores say nothing about the spacing of the others.
    tied = ordinary == top[(window + 1) // 2 :][: len(ordinary)]
    margin = np.where(tied, np.maximum(margin, ordinary), margin)
    margin = np.where(top[window:] == 0, np.maximum(margin, unit), margin)
    floors: Floats = ordinary + margin.clip(min=LEAST_STEPS * step)
    return floors.clip(min=LEAST_UNITS * unit)


def _cliff(ranked: Floats, unit: float) -> float:
    """The middle of the steepest cliff in the scores, if there is one."""
    positive = ranked[ranked > 0]
    ranks = np.arange(CLIFF_RANK, len(positive) // 8)
    high, low, deep = (np.log(positive[times * ranks]) for times in (1, 2, 8))
    fall, further = high - low, (low - deep) / 2
    steep = (fall > math.log(CLIFF_RATIO)) & (fall > CLIFF_STEEPNESS * further)
    cliffs = np.flatnonzero(steep & (positive[ranks] > CLIFF_UNITS * unit))
    if not len(cliffs):
        return math.inf
    at = cliffs[fall[cliffs].argmax()]
    return max(math.exp((high[at] + low[at]) / 2), CLIFF_UNITS * unit)


def _ceiling(ranked: Floats, rows: int, unit: float, step: float) -> float:
    """The distance beyond which a row stands out, whatever the shape of the tail."""
    if not unit:
        return math.inf
    rank = max(int(len(ranked) / math.sqrt(4 * rows)), CEILING_RANK)
    high = max(float(ranked[min(rank, len(ranked) // 2)]), step)
    return min(max(spreads * unit, ratio * high) for spreads, ratio in CEILINGS)
