"""A smooth distribution: the sample's own quantiles in the middle, and forecast tails."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.scales import HUGE
from farout.methods.auto.marginal.tails import forecast, tail_size
from farout.requiring import require_shape

# No place on a distribution's line is this far from 0, so those of several can be laid end to end.
_REACH = 512.0


@dataclass(frozen=True, eq=False)
class Distribution:
    """The log odds of lying below a value, as a broken line over asinh of its standard score."""

    centre: float
    spread: float
    knots: Floats
    log_odds: Floats

    def standard(self, values: Floats) -> Floats:
        reach = HUGE * self.spread
        return np.minimum(np.maximum(values - self.centre, -reach), reach) / self.spread

    def bounds(self, surprise: float) -> Floats:
        """The two values that have this surprise."""
        odds = surprise + math.log(2 - math.exp(-surprise))
        places = np.interp([-odds, odds], self.log_odds, self.knots)
        return np.asarray(self.centre + self.spread * np.sinh(places))

    def check(self) -> None:
        require_shape(self.knots, [None])
        require_shape(self.log_odds, [len(self.knots)])
        rising = (np.diff(self.knots) > 0).all() and (np.diff(self.log_odds) > 0).all()
        if not (len(self.knots) > 1 and rising and self.spread > 0):
            raise ValueError("a distribution does not rise")


class Distributions:
    """Several as arrays. In every method, `at` gives the distribution of each value."""

    def __init__(self, parts: Sequence[Distribution]) -> None:
        self._parts = parts
        self.centre = np.array([each.centre for each in parts], float)
        self.spread = np.array([each.spread for each in parts], float)
        knots = np.concatenate([np.zeros(0), *(each.knots for each in parts)])
        odds = np.concatenate([np.zeros(0), *(each.log_odds for each in parts)])
        owner = np.repeat(np.arange(len(parts)), [len(each.knots) for each in parts])
        # A piece runs from each knot to the next, and the outer ones run on for ever.
        pieces = np.flatnonzero(owner[1:] == owner[:-1])
        self._knots, self._odds = knots[pieces], odds[pieces]
        self._slopes = (odds[pieces + 1] - self._odds) / (knots[pieces + 1] - self._knots)
        starts = np.where(np.diff(owner[pieces], prepend=-1), -_REACH, self._knots)
        self._starts = starts + 2 * _REACH * owner[pieces]
        self._bounds: dict[float, Floats] = {}

    def read(self, at: Ints, values: Floats) -> tuple[Floats, Floats]:
        """The log density of each value, and its surprise: -log of the chance of one as far out."""
        spread = self.spread[at]
        reach = HUGE * spread
        standard = np.minimum(np.maximum(values - self.centre[at], -reach), reach) / spread
        # The same as arcsinh, which is several times slower and would not give the root.
        root = np.sqrt(1 + standard * standard)
        place = np.copysign(np.log(np.abs(standard) + root), standard)
        piece = np.searchsorted(self._starts, place + 2 * _REACH * at) - 1
        slope = self._slopes[piece]
        odds = np.abs(self._odds[piece] + slope * (place - self._knots[piece]))
        near = np.log(1 + np.exp(-odds))
        tail = odds + near
        return np.log(slope / root / spread) - tail - near, tail - np.log(2)

    def bounds(self, at: Ints, surprise: float) -> Floats:
        """The low and the high value that have this surprise, by `at`."""
        if surprise not in self._bounds:
            ends = [each.bounds(surprise) for each in self._parts]
            self._bounds[surprise] = np.array(ends).reshape(-1, 2).T
        return self._bounds[surprise][:, at]


def fit_distribution(ordered: Floats) -> Distribution:
    """The distribution of three or more sorted values that are not all equal."""
    count = len(ordered)
    centre = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    spread = float(ordered[-1 - count // 6] - ordered[count // 6]) / 2
    spread = spread or float(ordered[-1] - ordered[0]) or 1.0
    # The slight tilt parts ties, which would have an infinite density.
    standard = (ordered - centre) / spread + (np.arange(count) * (2e-3 / (count - 1)) - 1e-3)
    size = tail_size(count)
    pieces = min(12, 1 + (count - 2 * size) // 25)
    inner = count - 1 - 2 * size
    ranks = np.array(sorted({size + at * inner // pieces for at in range(pieces + 1)}))
    share = np.log((size + 1) / (count + 1))

    def tail(rising: Floats) -> tuple[Floats, Floats]:
        start = rising[-1 - size]
        reach, chance = forecast(rising[-size:] - start, count)
        return start + reach, np.log1p(-np.exp(share + chance)) - share - chance

    (low, low_odds), (high, high_odds) = tail(-standard[::-1]), tail(standard)
    knots = np.concatenate([-low[::-1], standard[ranks], high])
    odds = np.concatenate([-low_odds[::-1], np.log((ranks + 1) / (count - ranks)), high_odds])
    return Distribution(centre, spread, np.arcsinh(knots), odds)
