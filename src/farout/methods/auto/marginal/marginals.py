"""The profiles of all measures as arrays, so that any list of cells is read in one call."""

from collections.abc import Sequence

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.marginal.digits import SIGNIFICANT, is_too_fine, last_place, rounded
from farout.methods.auto.marginal.distribution import Distributions
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.marginal.scales import RAW, Scales

# The log odds against a negative value in a column that has almost none.
NEGATIVE_SURPRISE = 5.0
_LN10 = float(np.log(10))


class Marginals:
    """In every method, `at` gives the profile of each value."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.median = np.array([each.median for each in profiles])
        self.spread = np.array([each.spread for each in profiles])
        self.grain = np.array([each.grain for each in profiles])
        self.coarseness = np.array([each.coarseness for each in profiles])
        self.positive = np.array([each.positive for each in profiles], bool)
        self.mass = np.array([each.mass for each in profiles])
        self.humps = np.array([len(each.humps) for each in profiles], np.int64)
        humps = [hump for each in profiles for hump in each.humps]
        self._first_hump = np.cumsum(self.humps) - self.humps
        self._log_shares = np.log([each.share for each in humps])
        self._scales = Scales.of([each.scale for each in humps])
        self._shapes = Distributions([each.shape for each in humps])

        digits = [each.digits for each in profiles]
        self.step = np.array([each.step for each in digits], float)
        self._strict = np.array([each.strict for each in digits], bool)
        self._finest = np.array([each.finest for each in digits], np.int64)
        self._unrounded = np.array([each.unrounded for each in digits])
        self._places = np.array([len(each.shares) for each in digits], np.int64)
        self._first_place = np.cumsum(self._places) - self._places
        self._place_shares = np.concatenate([np.zeros(0), *(each.shares for each in digits)])
        with np.errstate(divide="ignore"):
            self._zero_width = np.where(self.step, np.log(self.step), self._finest * _LN10)
            shares = np.log([each.mass_share for each in profiles])
        self._mass_density = shares - self.log_width(np.arange(len(profiles)), self.mass)
        self._bounds: dict[float, Floats] = {}

    def read(self, at: Ints, values: Floats) -> tuple[Floats, Floats]:
        """The log density and the surprise of each value, by the hump that suits it best."""
        density, surprise = self._by_hump(self._first_hump[at], values)
        for further in range(1, int(self.humps.max(initial=0))):
            picks = np.flatnonzero(self.humps[at] > further)
            other = self._by_hump(self._first_hump[at[picks]] + further, values[picks])
            density[picks] = np.maximum(density[picks], other[0])
            surprise[picks] = np.minimum(surprise[picks], other[1])
        at_mass = np.flatnonzero(values == self.mass[at])
        density[at_mass], surprise[at_mass] = self._mass_density[at[at_mass]], 0.0
        penalty = self.sign_penalty(at, values)
        return density - penalty, surprise + penalty

    def _by_hump(self, humps: Ints, values: Floats) -> tuple[Floats, Floats]:
        scales, shares = self._scales.take(humps), self._log_shares[humps]
        density, surprise = self._shapes.read(humps, scales.forward(values))
        return density + np.log(scales.slope(values)) + shares, surprise - shares

    def sign_penalty(self, at: Ints, values: Floats) -> Floats:
        return np.where((values < 0) & self.positive[at], NEGATIVE_SURPRISE, 0.0)

    def bounds(self, surprise: float) -> Floats:
        """The lowest and the highest values with no more than this surprise, by profiles."""
        if surprise not in self._bounds:
            ends, first = self._hump_bounds(surprise), self._first_hump
            low = np.minimum.reduceat(ends.min(axis=0), first)
            high = np.maximum.reduceat(ends.max(axis=0), first)
            # Only a tail on the raw scale can cross zero.
            crossing = self._hump_bounds(surprise - NEGATIVE_SURPRISE)[0, first]
            floor = np.where(self._scales.powers[first] == RAW, np.minimum(crossing, 0), 0)
            low = np.where(self.positive & (low < 0), floor, low)
            self._bounds[surprise] = np.array([np.fmin(low, self.mass), np.fmax(high, self.mass)])
        return self._bounds[surprise]

    def outside(self, values: Floats, surprise: float) -> Bools:
        """From profiles by rows: the values that have more than this surprise, a doubtful sign or
        too many decimals. A quick screen."""
        low, high = self._hump_bounds(surprise)[..., None]
        low = np.where(self.positive.repeat(self.humps)[:, None], np.maximum(low, 0), low)
        outside: Bools = values != self.mass[:, None]
        for further in range(self.humps.max(initial=0)):
            own = np.flatnonzero(self.humps > further)
            lines, hump = values[own] if further else values, self._first_hump[own] + further
            outside[own] &= (lines < low[hump]) | (lines > high[hump])
        for at in np.flatnonzero(self._strict).tolist():
            outside[at] |= is_too_fine(values[at], self.step.item(at))
        return outside

    def _hump_bounds(self, surprise: float) -> Floats:
        return self._scales.inverse(self._shapes.ends(np.maximum(surprise + self._log_shares, 1.0)))

    def log_width(self, at: Ints, values: Floats) -> Floats:
        """What turns a density at each value into the chance of exactly that value."""
        place, count = last_place(values)
        finest, last = self._finest[at], self._places[at] - 1
        share = self._place_shares[self._first_place[at] + np.clip(place - finest, 0, last)]
        # Past the coarsest place in use, each further zero is a one-in-ten chance.
        width = share + np.minimum(place, finest + last) * _LN10
        width = np.where(count > SIGNIFICANT, self._unrounded[at] + place * _LN10, width)
        return np.where(values == 0, self._zero_width[at], width)

    def too_fine(self, at: Ints, values: Floats) -> Bools:
        """Which values have more decimals than a column that keeps strictly to its step."""
        strict: Bools = self._strict[at]
        return strict & is_too_fine(values, np.where(strict, self.step[at], 1.0))

    def rounded(self, at: Ints, values: Floats) -> Floats:
        return rounded(values, self.step[at])
