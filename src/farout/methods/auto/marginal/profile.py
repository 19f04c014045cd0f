"""What one column looks like on its own: its humps, tails and mass point."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.digits import Digits, fit_digits
from farout.methods.auto.marginal.distribution import Distribution, fit_distributions
from farout.methods.auto.marginal.gaps import bulk, population_cuts
from farout.methods.auto.marginal.samples import Samples
from farout.methods.auto.marginal.scales import LARGEST, RAW, Scale, most_normal, scales_for
from farout.stats.ranks import ranked, runs

FEWEST_VALUES = 4
# The second commonest value is a heap if it has this many rows, and this share of the rest.
HEAP_ROWS, HEAP_SHARE = 10, 0.25
# This many columns are fitted together, so that their arrays stay in cache.
BLOCK_COLUMNS = 64


@dataclass(frozen=True, eq=False)
class Hump:
    share: float
    scale: Scale
    shape: Distribution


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

    def standard(self, values: Floats) -> Floats:
        """Values on the column's own scale, in standard deviations. The mass point is left out."""
        if len(self.humps) > 1:
            scale = Scale(RAW, self.spread / 2)
            standard = scale.forward(values - self.median)
        else:
            hump = self.humps[0]
            standard = hump.shape.standard(hump.scale.forward(values))
        return np.where(values == self.mass, np.nan, standard) if self.mass_share else standard


class _Population(NamedTuple):
    """What becomes a hump."""

    values: Floats
    share: float
    scales: tuple[Scale, ...]


def fit_profiles(columns: Sequence[Floats]) -> list[Profile]:
    """Each column is sorted, and has at least FEWEST_VALUES values, which are not all equal."""
    profiles: list[Profile] = []
    for start in range(0, len(columns), BLOCK_COLUMNS):
        outlines = [_outline(each) for each in columns[start : start + BLOCK_COLUMNS]]
        humps = iter(_humps([each for _, populations in outlines for each in populations]))
        profiles += [replace(each, humps=tuple(islice(humps, len(own)))) for each, own in outlines]
    return profiles


def _humps(populations: Sequence[_Population]) -> list[Hump]:
    values = bulk(Samples.of([each.values for each in populations]))
    scales = most_normal(values, [each.scales for each in populations])
    pairs = list(zip(populations, scales, strict=True))
    shapes = fit_distributions(bulk(Samples.of([s.forward(each.values) for each, s in pairs])))
    return [Hump(each.share, s, shape) for (each, s), shape in zip(pairs, shapes, strict=True)]


def _outline(ordered: Floats) -> tuple[Profile, list[_Population]]:
    """A column's profile without its humps, and the values of each."""
    count = len(ordered)
    digits = fit_digits(ordered)
    distinct, _, counts = ties = runs(ordered)
    mass, rest = _mass(ordered, distinct, counts, digits.step)
    ties = ties if rest is ordered else runs(rest)
    smooth, grain = _untied(rest, *ties, digits.step)
    scales = scales_for(rest, min(grain, digits.step))
    populations = []
    for start, stop in pairwise([0, *population_cuts(smooth, rest), len(rest)]):
        size = stop - start
        # Mostly equal values are low counts, whose tail a logarithm would make endless.
        tied = rest[start + size // 4] == rest[start + size // 2]
        populations.append(
            _Population(smooth[start:stop], size / count, scales[:2] if tied else scales)
        )
    negatives = int(np.searchsorted(ordered, 0))
    profile = Profile(
        humps=(),
        scales=scales,
        digits=digits,
        grain=grain if len(ties[0]) - 1 < len(rest) / 2 else digits.step,
        median=float(ordered[(count - 1) // 2] / 2 + ordered[count // 2] / 2),
        spread=float(ordered[-1 - count // 4] - ordered[count // 4])
        or float(smooth[-1 - len(rest) // 4] - smooth[len(rest) // 4])
        or 1 / LARGEST,
        mass=mass,
        mass_share=1 - len(rest) / count,
        positive=count >= 20 and negatives <= 1 + len(rest) // 50 and _is_floor(ordered, negatives),
        heap_gap=_heap_gap(distinct, counts),
    )
    return profile, populations


def _heap_gap(values: Floats, counts: Ints) -> float:
    if counts.max() < HEAP_ROWS:
        return 0.0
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
        if counts[at] < (0.005 if values[at] == 0 else 0.3) * len(ordered):
            continue
        beside = [each for each in (at - 1, at + 1) if 0 <= each < len(values)]
        others = len(ordered) - counts[at]
        spike = counts[at] >= max(4 * counts[beside].max(), 3)
        adjoining = np.abs(values[beside] - values[at]).min() < 1.5 * step
        if spike and len(values) > 3 and others >= (20 if adjoining else FEWEST_VALUES):
            return float(values[at]), ordered[ordered != values[at]]
    return np.nan, ordered


def _untied(
    ordered: Floats, values: Floats, starts: Ints, counts: Ints, step: float
) -> tuple[Floats, float]:
    """Sorted values with each run of ties spread over the interval that was rounded to it."""
    gaps = np.concatenate([[np.inf], values[1:] - values[:-1], [np.inf]])
    nearest, commonest = np.minimum(gaps[1:], gaps[:-1]), counts.argmax()
    usual = ranked(nearest.repeat(counts), 0.5)
    if len(ordered) - counts[commonest] < FEWEST_VALUES:
        usual = min(usual, step or usual, abs(float(values[commonest])) / 100 or usual)
    if len(values) == len(ordered):
        return ordered, usual
    # A value that many rows share is a setting, however far it is from the next one.
    widths = np.where(counts > 4, nearest, np.minimum(nearest, usual))
    widths[commonest] = min(widths[commonest], usual)
    within = (np.arange(len(ordered)) - starts.repeat(counts) + 0.5) / counts.repeat(counts)
    return ordered + (within - 0.5) * widths.repeat(counts), usual
