"""The default cut on a score that has no known distribution.

The highest ordinary scores are modelled with a power-law tail, whose log spacings are independent
exponentials (Weissman, 1978). Going up from the bulk, the first score that lies beyond the reach
of those below it is an outlier, with everything above it. Each test looks only downwards, so
outliers cannot hide one another; if no test fails, nothing is flagged.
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
# Distances below a spread leap about at the thin end of a cloud, so there an outlier's is this many
# times the highest, or a whole spread more.
SHORT_RATIO = 3.0
# On a grid, an outlier is this many steps beyond the highest ordinary score.
LEAST_STEPS = 1.5
# A row nearer than this many spreads to its neighbours is never an outlier.
LEAST_UNITS = 0.25
# How much heavier than the bulk's the far tail may be before it counts as contamination.
BULK_MARGIN = 2.0
# The bulk's bound applies only this many spreads out, where no tied or skewed bulk can put it.
BULK_UNITS = 10.0
# Fewer scores than this say too little about the bulk's tail.
BULK_ROWS = 200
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
    if not unit and not ranked[-1]:
        unit = float(np.median(ranked[ranked > 0])) if ranked[0] else 1.0
    tried = min(max(int(MOST_SHARE * len(ranked)), 1), max(len(ranked) - 3, 0)) + 1
    window = min(WINDOW, max(len(ranked) // 2, 2), len(ranked) - tried)
    top = ranked[: tried + window]
    cuts = np.maximum(_reaches(top, window, unit, unseen), _floors(top, window, unit, step))
    gaps = np.flatnonzero(ranked[: tried - 1] > cuts[1:])
    cut = cuts[gaps[-1] + 1 if len(gaps) else 0]
    return float(min(cut, max(_bulk_reach(ranked, rows), BULK_UNITS * unit)))


def _reaches(top: Floats, window: int, unit: float, unseen: float) -> Floats:
    """For each top score, how high the next could be if that one ended the clean data."""
    logs, tried = np.log(top + unit), len(top) - window
    # Hill's estimate: the mean excess of a window of log scores over the one just below it.
    scale = np.convolve(logs[:-1], np.full(window, 1 / window), "valid") - logs[window:]
    allowance = window * math.expm1((unseen - math.log(FALSE_ALARM)) / window)
    return np.exp(np.minimum(logs[:tried] + scale * allowance, LARGEST_LOG)) - unit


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
    return np.maximum(ordinary + margin.clip(min=LEAST_STEPS * step), LEAST_UNITS * unit)


def _bulk_reach(ranked: Floats, rows: int) -> float:
    """A bound from the bulk alone, for outliers so many and so scattered that they leave no gap."""
    upper, middle = ranked[int(MOST_SHARE * len(ranked))], ranked[len(ranked) // 2]
    if len(ranked) < BULK_ROWS or not upper > middle > 0:
        return math.inf
    scale = BULK_MARGIN * math.log(upper / middle) / math.log(0.5 / MOST_SHARE)
    return float(upper) * math.exp(
        min(scale * math.log(MOST_SHARE * rows / FALSE_ALARM), LARGEST_LOG)
    )
