"""Gaps in sorted values: a few values beyond one are outliers, and many are a population."""

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.samples import Samples
from farout.methods.auto.marginal.tails import tail_size

# A second population has at least this many rows and this share of the table.
POPULATION_ROWS, POPULATION_SHARE = 30, 0.05
# The largest share of a small table that can be a clump of outliers.
CLUMP_SHARE = 0.3
# Values are set aside beyond a gap that chance gives once in this many times their count.
GAP_ODDS = 30.0
# Up to this many values beyond a gap make it less likely. More finds nearer clumps, real or not.
CROWD = 9
# A gap parts two populations when it is this many times their interquartile ranges.
POPULATION_GAP = 1.2


def bulk(samples: Samples, crowd: Ints | int = CROWD) -> Samples:
    """The samples without the clumps of outliers at either end."""
    for _ in ("upper", "lower"):
        samples = samples.without_top(_clump_sizes(samples, crowd)).mirrored()
    return samples


def _clump_sizes(samples: Samples, crowd: Ints | int) -> Ints:
    """How many of each sample's largest values stand beyond a gap, too few for a population.

    Each gap is measured against the values below it, so outliers cannot hide one another.
    """
    count = samples.count
    most = np.maximum(POPULATION_ROWS - 1, POPULATION_SHARE * count)
    most = np.minimum(CLUMP_SHARE * count, most).astype(np.int64)
    window = np.clip(np.maximum(tail_size(count - most), 3), 1, np.maximum(count - most - 1, 1))
    beyond, middle = np.arange(1, most.max(initial=0) + 1), samples.at(count // 2)

    def falling(places: Ints) -> Floats:
        return samples.at(count - 1 - places) - middle

    places = np.arange(len(beyond) + window.max(initial=0) + 1)
    top = falling(places) * (places <= most + window)
    sums = np.cumsum(top[:, ::-1], axis=1)[:, ::-1]
    past = np.arange(len(top))[:, None], beyond + window
    excess = sums[:, beyond] - sums[past] - window * top[past]
    gaps = top[:, beyond - 1] - top[:, beyond]
    # Values crowd together further down a tail, so a gap with more beyond it is less likely.
    wide = (
        gaps * np.sqrt(np.minimum(beyond, crowd))
        > np.expm1(np.log(GAP_ODDS * count) / window) * excess
    )
    # The edge of a bounded column is sharp, which makes any step past it look like a gap.
    inner = falling(beyond + (count - beyond) // 10) - falling(count - 1 - count // 10)
    wide &= (gaps > 0.7 * inner) & (beyond <= most)
    return np.asarray((beyond * wide).max(axis=1, keepdims=True, initial=0))


def population_cuts(smooth: Floats, ordered: Floats, least: int = 0) -> list[int]:
    """Where sorted values part into populations, across gaps that hold a few strays at most.

    `smooth` is `ordered` with its ties spread out.
    """
    count = len(smooth)
    least = least or max(POPULATION_ROWS, int(POPULATION_SHARE * count) + 1)
    span = 2 + count // 400
    if count < 2 * least + span:
        return []
    starts = np.arange(least - span, count - least)
    gaps = smooth[starts + span] - smooth[starts]
    start = int(starts[gaps.argmax()])
    cut = start + 1 + int(np.diff(smooth[start : start + span + 1]).argmax())
    sides = smooth[:cut], smooth[cut:]
    widths = [side[-1 - len(side) // 4] - side[len(side) // 4] for side in sides]
    if gaps.max() < POPULATION_GAP * sum(widths) / 2 or min(map(len, sides)) < least:
        return []
    # A few values that many rows share are a column's settings, not its populations.
    if min(np.count_nonzero(np.diff(side)) for side in (ordered[:cut], ordered[cut:])) < 7:
        return []
    lower = population_cuts(sides[0], ordered[:cut], least)
    return [*lower, cut, *(cut + at for at in population_cuts(sides[1], ordered[cut:], least))]
