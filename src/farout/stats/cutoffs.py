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

from farout.arrays import Bools, Floats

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
# However long one column's tail looks, it ends at this many times the value at CEILING_RANK. Less
# flags more of the wide tables whose columns are all very skewed.
LONGEST_TAIL = 8.0
# Keeps a cut, and its multiples, finite.
LARGEST_LOG = 300.0
# Rounding moves a ratio by less than this.
SLACK = 1e-6
# A score this many times the cut is graded far.
FAR = 2.0


def default_cut(
    scores: Floats, rows: int, *, unit: float = 0.0, step: float = 0.0, far: Floats | None = None
) -> float:
    """The score above which a row is an outlier, from the scores of some or all of `rows` rows.

    Scores are lengths or ratios: at least 0, and twice as much is twice as odd. For distances,
    `unit` is the spread of the data, below which scores are compared by difference rather than by
    ratio, and `step` is the spacing of the grid that whole numbers put the rows on. `far` holds the
    scores of rows that are outliers on other grounds: the cut comes down below each that ranks
    above the ceiling's high score.
    """
    ranked = np.sort(scores[np.isfinite(scores)])[::-1]
    cut = float(default_cuts(ranked[None], rows, unit, np.array([step]))[0])
    if far is None or len(ranked) < 2:
        return cut
    high = max(float(ranked[_high_rank(len(ranked), rows)]), LEAST_STEPS * step)
    return min(cut, max(float(far[far > high].min(initial=math.inf)) / LEAST_RATIO, high))


def may_lower_cut(scores: Floats, rows: int) -> Bools:
    """The only scores that count in `default_cut`'s `far`, so that no others need be tested."""
    finite = scores[np.isfinite(scores)]
    if len(finite) < 2:
        return np.zeros(len(scores), np.bool_)
    rank = len(finite) - 1 - _high_rank(len(finite), rows)
    return np.asarray(scores > np.partition(finite, rank)[rank])


def tail_ends(ranked: Floats, rows: int) -> Floats:
    """For each line of distances in spreads, in falling order, how far its own tail could go.

    The tail is measured below the top few, so they cannot lengthen it.
    """
    count = ranked.shape[1]
    skipped = min(CEILING_RANK, int(MOST_SHARE * count))
    window = min(WINDOW, count // 2, count - skipped - 1)
    if window < 1:
        return np.full(len(ranked), math.inf)
    unseen = math.log(max(rows / count, 1.0) * (skipped + 1))
    top = ranked[:, skipped : skipped + window + 1]
    ends = _reaches(top, window, np.ones((len(top), 1)), unseen)[:, 0]
    return np.asarray(np.minimum(ends, LONGEST_TAIL * top[:, 0]))


def default_cuts(ranked: Floats, rows: int, unit: float, steps: Floats) -> Floats:
    """`default_cut` for each line of finite scores in falling order, with a step for each."""
    lines, count = ranked.shape
    if count < 2:
        return np.full(lines, math.inf)
    unseen = math.log(max(rows / count, 1.0))
    units = np.full((lines, 1), float(unit))
    if not unit:
        for at in np.flatnonzero(ranked[:, -1] == 0):
            units[at] = np.median(ranked[at, ranked[at] > 0]) if ranked[at, 0] else 1.0
    tried = min(max(int(MOST_SHARE * count), 1), max(count - 3, 0)) + 1
    window = min(WINDOW, max(count // 2, 2), count - tried)
    # A gap is at least LEAST_RATIO wide, so none lies further down than the last step that is.
    wide = ranked[:, : tried - 1] / (LEAST_RATIO - SLACK) > ranked[:, 1:tried]
    tried = int(np.flatnonzero(wide.any(axis=0)).max(initial=-1)) + 2
    top = np.ascontiguousarray(ranked[:, : tried + window])
    cuts = np.maximum(_reaches(top, window, units, unseen), _floors(top, window, units, steps))
    gaps = top[:, : tried - 1] > cuts[:, 1:]
    lowest = (gaps * np.arange(1, tried)).max(axis=1, initial=0)
    limits = [cuts[np.arange(lines), lowest], _cliffs(ranked, units)]
    return np.asarray(np.min([*limits, _ceilings(ranked, rows, unit, steps)], axis=0))


def _reaches(top: Floats, window: int, units: Floats, unseen: float) -> Floats:
    """For each top score, the upper prediction limit for the next, if all up to it are ordinary."""
    logs, tried = np.log(top + units), top.shape[1] - window
    # Hill's estimate: the mean excess of a window of log scores over the one just below it.
    sums = np.cumulative_sum(logs[:, :-1], axis=1, include_initial=True)
    scale = (sums[:, window:] - sums[:, :tried]) / window - logs[:, window:]
    allowance = window * math.expm1((unseen - math.log(FALSE_ALARM)) / window)
    reach: Floats = np.exp(np.minimum(logs[:, :tried] + scale * allowance, LARGEST_LOG))
    return reach - units


def _floors(top: Floats, window: int, units: Floats, steps: Floats) -> Floats:
    """For each top score, the least that counts as beyond it, however tightly the scores lie."""
    ordinary = top[:, :-window]
    margin = np.maximum(
        np.minimum((SHORT_RATIO - 1) * ordinary, units), (LEAST_RATIO - 1) * ordinary
    )
    # Equal scores say nothing about the spacing of the others.
    tied = ordinary == top[:, (window + 1) // 2 :][:, : ordinary.shape[1]]
    np.maximum(margin, ordinary, out=margin, where=tied)
    np.maximum(margin, units, out=margin, where=top[:, window:] == 0)
    floors: Floats = ordinary + np.maximum(margin, LEAST_STEPS * steps[:, None])
    return np.maximum(floors, LEAST_UNITS * units)


def _cliffs(ranked: Floats, units: Floats) -> Floats:
    """The middle of the steepest cliff in each line of scores, or infinity if there is none."""
    stop = ranked.shape[1] // 8
    high, low = ranked[:, CLIFF_RANK:stop], ranked[:, 2 * CLIFF_RANK : 2 * stop : 2]
    if not (high / (CLIFF_RATIO - SLACK) > low).any():
        return np.full(len(ranked), math.inf)
    ranks = np.arange(CLIFF_RANK, stop)
    deep = ranked[:, 8 * ranks]
    counted = (high > CLIFF_UNITS * units) & (ranked[:, 8 * ranks + 7] > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        high, low, deep = (np.log(np.ascontiguousarray(each)) for each in (high, low, deep))
        fall, further = high - low, (low - deep) / 2
    steep = counted & (fall > math.log(CLIFF_RATIO)) & (fall > CLIFF_STEEPNESS * further)
    at = np.arange(len(ranked)), np.where(steep, fall, 0).argmax(axis=1)
    middles = np.maximum(np.exp((high[at] + low[at]) / 2), CLIFF_UNITS * units[:, 0])
    return np.where(steep[at], middles, math.inf)


def _ceilings(ranked: Floats, rows: int, unit: float, steps: Floats) -> Floats:
    """The distance beyond which a row stands out, whatever the shape of the tail."""
    lines, count = ranked.shape
    if not unit:
        return np.full(lines, math.inf)
    high = np.maximum(ranked[:, _high_rank(count, rows)], steps)
    limits = [np.maximum(spreads * unit, ratio * high) for spreads, ratio in CEILINGS]
    return np.asarray(np.min(limits, axis=0))


def _high_rank(count: int, rows: int) -> int:
    return min(max(int(count / math.sqrt(4 * rows)), CEILING_RANK), count // 2)
