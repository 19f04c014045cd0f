"""Room for the crowded parts of a column, such as the low end of a skewed one.

A value's normal score is the standard normal value of its rank. Where neighbouring quantiles lie
closer together than their normal scores do, they are moved apart. Nothing is moved together, as it
would be by using the normal scores themselves, so gaps and wild values stay in sight.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from farout.arrays import Singles, frozen
from farout.requiring import require_shape

# The quantiles that are kept: evenly spaced on the normal scale, out to 1 row in 2,000.
SHARES = np.array([NormalDist().cdf(z) for z in np.linspace(-3.3, 3.3, 33)])
# The share of the missing room that is given. More suits counts and amounts; it also raises the
# edge of every cluster, until that outranks a row in the gap between two.
STRENGTH = 1 / 3


@dataclass(frozen=True, eq=False)
class Stretch:
    knots: Singles
    """A row of ascending quantiles for each column."""
    shifts: Singles
    """How far each knot moves. The median stays."""

    @classmethod
    def fit(cls, rows: Singles) -> "Stretch":
        """Equal values share their middle rank, so a heap moves away from its neighbours."""
        knots, scores = np.zeros((2, rows.shape[1], len(SHARES)), np.float32)
        for at, column in enumerate(np.sort(rows.T, axis=1)):
            if len(values := column[~np.isnan(column)]):
                knots[at] = values[(SHARES * len(values)).astype(np.int64)]
                ends = values.searchsorted(knots[at]) + values.searchsorted(knots[at], "right")
                scores[at] = list(map(NormalDist().inv_cdf, (ends / (2 * len(values))).tolist()))
        lacking = (np.diff(scores) - np.diff(knots)).clip(min=0)
        shifts = STRENGTH * np.cumulative_sum(lacking, axis=1, include_initial=True)
        return cls(frozen(knots), frozen(shifts - shifts[:, [len(SHARES) // 2]]))

    def of(self, rows: Singles) -> Singles:
        from farout.kernels.interpolation import interpolated

        return rows + interpolated(frozen(rows), self.knots, self.shifts)

    def check(self, width: int) -> None:
        for array in (self.knots, self.shifts):
            require_shape(array, [width, len(SHARES)], np.float32)
            if not (np.isfinite(array).all() and (np.diff(array) >= 0).all()):
                raise ValueError("a column's quantiles are out of order")
