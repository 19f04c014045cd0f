"""What one column looks like on its own: its humps, tails and mass point."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.marginal.digits import Digits, fit_digits
from farout.methods.auto.marginal.distribution import Distribution, fit_distribution
from farout.methods.auto.marginal.gaps import bulk, population_cuts
from farout.methods.auto.marginal.scales import LARGEST, RAW, Scale, most_normal, scales_for

FEWEST_VALUES = 4
# The log odds against a negative value in a column that has almost none.
NEGATIVE_SURPRISE = 5.0
# The second commonest value is a heap if it has this many rows, and this share of the rest.
HEAP_ROWS, HEAP_SHARE = 10, 0.25


@dataclass(frozen=True, eq=False)
class Hump:
    share: float
    scale: Scale
    shape: Distribution

    def bounds(self, surprise: float) -> Floats:
        return self.scale.inverse(self.shape.bounds(max(surprise + np.log(self.share), 1.0)))


@dataclass(frozen=True, eq=False)
class Profile:
    humps: tuple[Hump, ...]
    scales: tuple[Scale, ...]
    digits: Digits
    grain: float
    """The usual distance between neighbouring values if they repeat, or else the step."""
    median: float
    spread: float
    """The interquartile range, or a wider one where that is 0."""
    mass: float
    """A value that fills far more of the column than its neighbours, or NaN."""
    mass_share: float
    positive: bool
    """Whether negative values are all but absent."""
    heap_gap: float = 0.0
    """The distance between its two commonest values, if both are heaps."""

    @property
    def coarseness(self) -> float:
        """The least difference that means anything in this column."""
        return max(self.digits.step, self.grain, self.heap_gap)

    def outside(self, values: Floats, surprise: float) -> Bools:
        """Which values have more than this surprise or a doubtful sign: a quick screen."""
        outside: Bools = values != self.mass
        for hump in self.humps:
            low, high = hump.bounds(surprise)
            outside &= (values < (max(low, 0) if self.positive else low)) | (values > high)
        return outside

    def standard(self, values: Floats) -> Floats:
        """Values on the column's own scale, in standard deviations. The mass point is left out."""
        if len(self.humps) > 1:
            scale = Scale(RAW, self.spread / 2)
            standard = scale.forward(values - self.median)
        else:
            hump = self.humps[0]
            standard = hump.shape.standard(hump.scale.forward(values))
        return np.where(values == self.mass, np.nan, standard) if self.mass_share else standard

    def bounds(self, surprise: float) -> tuple[float, float]:
        """The lowest and highest values with no more than this surprise."""
        ends = np.array([hump.bounds(surprise) for hump in self.humps])
        low, high = ends.min(), ends.max()
        if self.positive and low < 0:
            lowest = self.humps[0]
            crosses = lowest.scale.power == RAW
            low = min(0, lowest.bounds(surprise - NEGATIVE_SURPRISE)[0]) if crosses else 0
        return float(np.fmin(low, self.mass)), float(np.fmax(high, self.mass))


def fit_profile(ordered: Floats) -> Profile:
    """The profile of sorted values, at least FEWEST_VALUES of them and not all equal."""
    count = len(ordered)
    digits = fit_digits(ordered)
    distinct, _, counts = _runs(ordered)
    mass, rest = _mass(ordered, distinct, counts, digits.step)
    smooth, grain = _untied(rest, digits.step)
    scales = scales_for(rest, min(grain, digits.step))
    cuts = [0, *population_cuts(smooth, rest), len(rest)]
    humps = []
    for start, stop in pairwise(cuts):
        values = smooth[start:stop]
        # Mostly equal values are low counts, whose tail a logarithm would make endless.
        tied = rest[start + len(values) // 4] == rest[start + len(values) // 2]
        tried = scales[:2] if tied else scales
        scale = most_normal(values[bulk(scales[0].forward(values))], tried)
        places = scale.forward(values)
        humps.append(Hump(len(values) / count, scale, fit_distribution(places[bulk(places)])))
    negatives = int(np.searchsorted(ordered, 0))
    return Profile(
        humps=tuple(humps),
        scales=scales,
        digits=digits,
        grain=grain if np.count_nonzero(np.diff(rest)) < len(rest) / 2 else digits.step,
        median=float(ordered[(count - 1) // 2] / 2 + ordered[count // 2] / 2),
        spread=float(ordered[-1 - count // 4] - ordered[count // 4])
        or float(smooth[-1 - len(rest) // 4] - smooth[len(rest) // 4])
        or 1 / LARGEST,
        mass=mass,
        mass_share=1 - len(rest) / count,
        positive=count >= 20 and negatives <= 1 + len(rest) // 50 and _is_floor(ordered, negatives),
        heap_gap=_heap_gap(distinct, counts),
    )


def _runs(ordered: Floats) -> tuple[Floats, Ints, Ints]:
    """The distinct values among sorted ones, where each starts, and how often it comes."""
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return ordered[edges[:-1]], edges[:-1], edges[1:] - edges[:-1]


def _heap_gap(values: Floats, counts: Ints) -> float:
    second, first = np.argsort(counts, kind="stable")[-2:]
    least = max(HEAP_ROWS, HEAP_SHARE * (counts.sum() - counts[first]))
    return float(abs(values[first] - values[second])) if counts[second] >= least else 0.0


def _is_floor(ordered: Floats, negatives: int) -> bool:
    """Whether zero is a floor: the negative values are not just a tail that crosses it."""
    if negatives < 2:
        return True
    return bool(-ordered[negatives // 2] > ordered[negatives + len(ordered) // 12])


def _mass(ordered: Floats, values: Floats, counts: Ints, step: float) -> tuple[float, Floats]:
    """The column's mass point if it has one, and the other values."""
    zero = np.flatnonzero(values == 0)
    for at in (int(counts.argmax()), *zero):
        beside = [each for each in (at - 1, at + 1) if 0 <= each < len(values)]
        others = len(ordered) - counts[at]
        spike = counts[at] >= max(4 * counts[beside].max(), 3)
        large = counts[at] >= (0.005 if values[at] == 0 else 0.3) * len(ordered)
        adjoining = np.abs(values[beside] - values[at]).min() < 1.5 * step
        if spike and large and len(values) > 3 and others >= (20 if adjoining else FEWEST_VALUES):
            return float(values[at]), ordered[ordered != values[at]]
    return np.nan, ordered


def _untied(ordered: Floats, step: float) -> tuple[Floats, float]:
    """Sorted values with each run of ties spread over the interval that was rounded to it."""
    values, starts, counts = _runs(ordered)
    gaps = np.diff(values)
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    usual = float(np.sort(np.repeat(nearest, counts))[len(ordered) // 2])
    if len(ordered) - counts.max() < FEWEST_VALUES:
        usual = min(usual, step or usual, abs(float(values[counts.argmax()])) / 100 or usual)
    # A value that many rows share is a setting, however far it is from the next one.
    widths = np.where(counts > 4, nearest, np.minimum(nearest, usual))
    widths[counts.argmax()] = min(widths[counts.argmax()], usual)
    within = (np.arange(len(ordered)) - np.repeat(starts, counts) + 0.5) / np.repeat(counts, counts)
    return ordered + (within - 0.5) * np.repeat(widths, counts), usual
