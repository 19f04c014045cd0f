"""The range of ordinary rows. Isolation trees score all rows beyond their sample alike."""

import math
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, frozen
from farout.methods.rows.sampled import compared_points, distance_cut
from farout.methods.rows.space import LARGEST, Space
from farout.requiring import require_shape
from farout.stats.cutoffs import default_cut, default_cuts
from farout.stats.spread import sorted_columns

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
        distances = compared_points(space, space.varying, pool)
        np.abs(distances, out=distances)
        spreads = space.spread[space.varying]
        steps = STEPS * space.grid[space.varying] / spreads
        with np.errstate(over="ignore"):
            reach[space.varying] = spreads * _cuts(sorted_columns(distances), chances, steps, most)
        distances[np.isnan(distances)] = 0
        radii = np.sqrt(np.einsum("ij,ij->i", distances, distances))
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


def _cuts(ordered: Floats, rows: int, steps: Floats, most: float) -> Floats:
    """The cut on each line of sorted distances, raised until no more than `most` are beyond it."""
    cuts, known = np.empty(len(ordered)), np.count_nonzero(ordered >= 0, axis=1)
    for count in np.unique(known[steps == 0]):
        alike = np.flatnonzero((known == count) & (steps == 0))
        cuts[alike] = default_cuts(ordered[alike, :count][:, ::-1], rows, 1.0, steps[alike])
    for at in np.flatnonzero(steps):
        cuts[at] = distance_cut(ordered[at, : known[at]], rows, steps[at])
    for at in np.flatnonzero(np.count_nonzero(ordered > cuts[:, None], axis=1) > most):
        apart = ordered[at]
        while len(apart := apart[apart > cuts[at]]) > most:
            cuts[at] = max(default_cut(apart, rows, unit=1, step=steps[at]), np.median(apart))
    return cuts
