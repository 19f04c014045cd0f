"""A rough distribution for a cell, good enough to choose among the cells that a breach involves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.stats.medians import polished
from farout.stats.spread import MAD_TO_SIGMA

# No cell is known to better than this share of its size. Less blames odd cells more readily.
LEAST_SPREAD = 0.03


def scaled(values: Floats, step: Floats | float) -> Floats:
    """A logarithm that also takes zero and negative values."""
    return np.asarray(np.arcsinh(values / step))


class Usual(NamedTuple):
    """Student's t with two degrees of freedom, on the scale of `scaled`."""

    centre: Floats
    spread: Floats

    @classmethod
    def around(cls, centre: Floats, residuals: Floats) -> "Usual":
        """`residuals` are those of sound cells. Rounding adds to the spread of a small count."""
        sizes = np.abs(residuals[np.isfinite(residuals)])
        spread = MAD_TO_SIGMA * np.median(sizes) if len(sizes) else 1.0
        rounding = 0.5 / np.cosh(np.minimum(np.abs(centre), 50))
        return cls(centre, np.hypot(max(spread, LEAST_SPREAD), rounding))

    def chance(self, values: Floats, step: Floats) -> Floats:
        """Of exactly these values, in a column with this step."""
        z = (scaled(values, step) - self.centre) / self.spread
        return np.asarray((2 + z**2) ** -1.5 / self.spread / np.hypot(1, values / step))

    def below(self, values: Floats, step: Floats) -> Floats:
        z = np.clip((scaled(values, step) - self.centre) / self.spread, -1e6, 1e6)
        return np.asarray(0.5 + z / (2 * np.sqrt(2 + z**2)))


def usual_by_keys(values: Floats, step: float, keys: Sequence[Ints], rows: Ints) -> Usual:
    """For the cells of these rows, from the effects of those keys whose values recur."""
    logs = scaled(values, step)
    fit = polished(logs, [codes for codes in keys if 1 < codes.max() <= len(codes) / 3])
    return Usual.around(fit[rows], (logs - fit)[logs != fit])
