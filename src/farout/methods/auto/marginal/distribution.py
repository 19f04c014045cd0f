"""A smooth distribution: the sample's own quantiles in the middle, and forecast tails."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.samples import Samples
from farout.methods.auto.marginal.scales import HUGE
from farout.methods.auto.marginal.tails import forecast, tail_size
from farout.requiring import require_shape

# No place on a distribution's line is this far from 0, so those of several can be laid end to end.
_REACH = 512.0
# Between its tails, the line has a piece for about this many values, and so many at most.
PIECE_VALUES, MOST_PIECES = 25, 12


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
        places = np.interp(_log_odds(surprise), self.log_odds, self.knots)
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
        self._odds_apart = 2 * np.abs(odds).max(initial=0) + 1
        self._odds_starts = self._odds + self._odds_apart * owner[pieces]
        self._odds_ends = np.array([each.log_odds[[0, -1]] for each in parts]).reshape(-1, 2).T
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
            self._bounds[surprise] = self.ends(np.full(len(self.centre), surprise))
        return self._bounds[surprise][:, at]

    def ends(self, surprises: Floats) -> Floats:
        """The same of all the distributions, each with a surprise of its own."""
        odds = np.clip(_log_odds(surprises), *self._odds_ends)
        along = odds + self._odds_apart * np.arange(len(surprises))
        piece = np.searchsorted(self._odds_starts, along, "right") - 1
        places = self._knots[piece] + (odds - self._odds[piece]) / self._slopes[piece]
        return np.asarray(self.centre + self.spread * np.sinh(places))


def _log_odds(surprise: Floats | float) -> Floats:
    """Of lying below the low and the high value that have this surprise."""
    odds = surprise + np.log(2 - np.exp(-surprise))
    return np.array([-odds, odds])


def fit_distributions(samples: Samples) -> list[Distribution]:
    """Each sample has three or more values, which are not all equal."""
    count, size = samples.count, tail_size(samples.count)
    centre = (samples.at((count - 1) // 2) + samples.at(count // 2)) / 2
    spread = (samples.at(count - 1 - count // 6) - samples.at(count // 6)) / 2
    spread = np.where(spread, spread, samples.at(count - 1) - samples.at(0))
    spread[spread == 0] = 1.0

    def standard(ranks: Ints) -> Floats:
        # The slight tilt parts ties, which would have an infinite density.
        return (samples.at(ranks) - centre) / spread + (ranks * (2e-3 / (count - 1)) - 1e-3)

    inner = count - 1 - 2 * size
    pieces = np.minimum(MOST_PIECES, 1 + (inner + 1) // PIECE_VALUES)
    ranks = size + np.minimum(np.arange(MOST_PIECES + 1), pieces) * inner // pieces
    outward = np.arange(size.max() + 1)
    tails = np.vstack([-standard(size - outward), standard(count - 1 - size + outward)])
    sizes, counts = np.vstack([size, size]), np.vstack([count, count])
    reach, chance = forecast(tails[:, 1:] - tails[:, :1], sizes, counts)
    chance += np.log((sizes + 1) / (counts + 1))
    low, high = np.split(tails[:, :1] + reach, 2)
    low_odds, high_odds = np.split(np.log1p(-np.exp(chance)) - chance, 2)
    knots = np.arcsinh(np.hstack([-low[:, ::-1], standard(ranks), high]))
    odds = np.hstack([-low_odds[:, ::-1], np.log((ranks + 1) / (count - ranks)), high_odds])
    used = np.ones(knots.shape, bool)
    used[:, low.shape[1] + 1 : -high.shape[1]] = ranks[:, 1:] > ranks[:, :-1]
    return [
        Distribution(centre.item(at), spread.item(at), knots[at, own], odds[at, own])
        for at, own in enumerate(used)
    ]
