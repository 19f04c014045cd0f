"""The range of ordinary rows. Isolation trees score all rows beyond their sample alike."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from farout.arrays import Bools, Floats, frozen
from farout.methods.rows.sampled import distance_cut
from farout.methods.rows.space import LARGEST, Space
from farout.requiring import require_shape
from farout.stats.cutoffs import default_cut

# Each limit can raise a false alarm. To allow for that, it is set as if there were this many times
# the rows, or the number of columns times the rows if that is more.
CHANCES = 3
# The share of the rows that can be out of reach, divided among the columns, and the least that a
# column gets. More than that are a second population, which the trees have seen.
BEYOND_SHARE = 0.4
LEAST_BEYOND_SHARE = 0.005
# The same for the reach of all the columns together.
RADIAL_SHARE = 0.06
# Ties make the tail of a column of counts look short, so its grid step is multiplied by this.
STEPS = 2


@dataclass(frozen=True, eq=False)
class Reach:
    centre: Floats
    columns: Floats
    """The default cut on each column's distances from its centre; rounding, if it is constant."""
    axes: Floats
    """The same for all columns together, as the half-axes of an ellipse. Rows far out in different
    directions blur each column's tail, but stand clear of this one."""

    @classmethod
    def fit(cls, pool: Floats, space: Space, rows: int) -> "Reach":
        reach = 2 * np.spacing(np.abs(np.nan_to_num(space.centre)))
        columns = max(len(space.varying), 1)
        chances = rows * max(columns, CHANCES)
        most = max(max(BEYOND_SHARE / columns, LEAST_BEYOND_SHARE) * len(pool), 2)
        distances = np.abs(space.place(pool).T, order="C")
        for at in space.varying:
            apart, spread = distances[at], float(space.spread[at])
            step = STEPS * space.grid[at] / spread
            cut_on = partial(default_cut, rows=chances, unit=1, step=step)
            cut = distance_cut(apart[apart >= 0], chances, step) if step else cut_on(apart)
            while len(apart := apart[apart > cut]) > most:
                cut = max(cut_on(apart), float(np.median(apart)))
            reach[at] = spread * cut
        radii = np.sqrt(np.nansum(distances[space.varying] ** 2, axis=0))
        radius = distance_cut(radii, CHANCES * rows, STEPS * space.step)
        if (radii > radius).mean() > RADIAL_SHARE:
            radius = math.inf
        return cls(space.centre, reach, np.where(space.spread > 0, radius * space.divisor, np.inf))

    def overshoots(self, matrix: Floats) -> tuple[Floats, Bools]:
        """Each row's distance as a multiple of the limit (0 within it), and if it has a NaN."""
        from farout.kernels.isolation import overshoots

        require_shape(matrix, [None, len(self.centre)])
        return overshoots(*map(frozen, (matrix, self.centre, self.columns, self.axes)))

    def contributions(self, matrix: Floats) -> Floats:
        """For rows out of reach: the columns beyond their own, or else all that add to it."""
        with np.errstate(over="ignore"):
            apart = np.abs(matrix - self.centre)
            own, joint = ((apart / unit).clip(max=LARGEST) for unit in (self.columns, self.axes))
        return np.where((own > 1).any(axis=1, keepdims=True), np.where(own > 1, own, 0), joint**2)

    def check(self, columns: int) -> None:
        for array in (self.centre, self.columns, self.axes):
            require_shape(array, [columns])
        if not ((self.columns > 0).all() and (self.axes > 0).all()):
            raise ValueError("a reach is not positive")
