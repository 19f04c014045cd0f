"""The range of ordinary rows, column by column.

A score for whole rows can miss one wild cell. Isolation trees score all rows beyond their sample
alike, and in a distance the long tails of other columns drown it out.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from farout.arrays import Bools, Floats, Ints, frozen
from farout.engine.data import spaced
from farout.findings.found import Found
from farout.methods.rows.sampled import compared_points, distance_cut
from farout.methods.rows.scaling import rounding
from farout.methods.rows.space import LARGEST, SAMPLE_ROWS, Space
from farout.requiring import require_shape
from farout.stats.cutoffs import FAR, default_cut, default_cuts, may_lower_cut, tail_ends
from farout.stats.spread import sorted_columns
from farout.tables.batch import Batch, over_rows, taken_rows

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
# A cell is far out if it is beyond its column's reach and the end of its tail, and this many
# spreads from the centre. The reach alone has a ceiling, which every very long tail passes.
FAR_SPREADS = 15.0


@dataclass(frozen=True, eq=False)
class Reach:
    centre: Floats
    columns: Floats
    """The default cut on each column's distances from its centre; rounding, if it is constant."""
    axes: Floats
    """The same for all columns together, as the half-axes of an ellipse. Rows far out in different
    directions blur each column's tail, but stand clear of this one."""

    @classmethod
    def fit(cls, points: Floats, space: Space, rows: int, known: Floats) -> "Reach":
        """`points` are a sample's varying columns in the space, and `known` is from
        `Space.with_distances`."""
        ordered = _distances(lambda: points, space, known, len(points))
        reach = _in_own_units(space, _column_cuts(ordered, space.varying, space, rows))
        if np.isnan(ordered[:, -1]).any():
            points = np.nan_to_num(points)
        radii = np.sqrt(np.einsum("ij,ij->i", points, points))
        radius = distance_cut(radii, CHANCES * rows, STEPS * space.step)
        if (radii > radius).mean() > RADIAL_SHARE:
            radius = math.inf
        return cls(space.centre, reach, np.where(space.spread > 0, radius * space.divisor, np.inf))

    @classmethod
    def of_cells(cls, pool: Floats, space: Space, rows: int, most: float, known: Floats) -> "Reach":
        """Only a far-out cell is beyond this reach, and at most `most` of a column's in `pool`."""
        ordered = _distances(
            partial(compared_points, space, space.varying, pool), space, known, len(pool)
        )
        limits = _far_limits(ordered, space.varying, space, rows, most)
        return cls(space.centre, _in_own_units(space, limits), np.full(len(space.centre), np.inf))

    def findings(self, space: Space, batch: Batch, rows: Ints, scores: Floats) -> Found:
        matrix = taken_rows(batch.matrix, rows)
        return space.findings(
            batch,
            rows,
            self.contributions(matrix),
            score=scores[rows],
            far=self.overshoots(matrix)[0] > FAR,
            reason="The row lies far outside the range of the rest",
        )

    def overshoots(self, matrix: Floats) -> tuple[Floats, Bools]:
        """Each row's distance as a multiple of the limit (0 within it), and if it has a NaN."""
        from farout.kernels.isolation import overshoots

        require_shape(matrix, [None, len(self.centre)])
        worst, gappy = np.zeros(len(matrix)), np.zeros(len(matrix), np.bool_)
        cells, centre, reach, axes = map(frozen, (matrix, self.centre, self.columns, self.axes))
        over_rows(
            lambda at: overshoots(cells[at], centre, reach, axes, worst[at], gappy[at]), cells
        )
        return worst, gappy

    def contributions(self, matrix: Floats) -> Floats:
        """For rows out of reach: the columns beyond their own, or else all that add to it."""
        found = np.zeros(matrix.shape)

        @np.errstate(over="ignore")
        def fill(at: slice) -> None:
            own = matrix[at] - self.centre
            beyond = np.divide(np.abs(own, out=own), self.columns, out=own) > 1
            found[at][beyond] = own[beyond].clip(max=LARGEST)
            jointly = np.flatnonzero(~beyond.any(axis=1))
            apart = np.abs(matrix[at][jointly] - self.centre)
            found[at][jointly] = (apart / self.axes).clip(max=LARGEST) ** 2

        over_rows(fill, matrix)
        return found

    def check(self, columns: int) -> None:
        for array in (self.centre, self.columns, self.axes):
            require_shape(array, [columns])
        if not ((self.columns > 0).all() and (self.axes > 0).all()):
            raise ValueError("a reach is not positive")


def far_out(points: Floats, space: Space, rows: int, scores: Floats | None = None) -> Ints:
    """The rows with a far-out cell, among points with all of the space's columns or the varying
    ones. There are none in an unscaled space, where a column's own spread does not count.

    Given the points' `scores`, it leaves out the rows that could not lower a cut on them.
    """
    if not space.scaled:
        return np.empty(0, np.int64)
    asked = np.arange(len(points))
    if scores is not None:
        asked = asked[may_lower_cut(scores, rows)]
    places = np.arange(points.shape[1]) if points.shape[1] == len(space.varying) else space.varying
    apart = np.abs(points if scores is None else points[asked])
    lines = np.flatnonzero(np.fmax.reduce(apart, initial=0)[places] > FAR_SPREADS)
    if not len(lines):
        return np.empty(0, np.int64)
    sample = points[np.ix_(spaced(len(points), SAMPLE_ROWS), places[lines])]
    limits = _far_limits(sorted_columns(np.abs(sample)), space.varying[lines], space, rows)
    return asked[(apart[:, places[lines]] > limits).any(axis=1)]


def _distances(points: Callable[[], Floats], space: Space, known: Floats, count: int) -> Floats:
    """Each varying column's distances in spreads, in order. It overwrites any that are `known`."""
    if known.shape[1] != count:
        return sorted_columns(np.abs(points()))
    ordered = known if len(known) == len(space.varying) else known[space.varying]
    with np.errstate(over="ignore"):
        ordered /= space.spread[space.varying, None]
    return ordered if (ordered[:, -1] <= LARGEST).all() else ordered.clip(max=LARGEST)


def _far_limits(
    ordered: Floats, columns: Ints, space: Space, rows: int, most: float = math.inf
) -> Floats:
    limits = _column_cuts(ordered, columns, space, rows, most).clip(min=FAR_SPREADS)
    for lines, ranked in _by_count(ordered, np.arange(len(ordered))):
        limits[lines] = np.maximum(limits[lines], tail_ends(ranked, rows * len(space.varying)))
    return limits


def _in_own_units(space: Space, cuts: Floats) -> Floats:
    reach: Floats = rounding(np.nan_to_num(space.centre))
    with np.errstate(over="ignore"):
        reach[space.varying] = space.spread[space.varying] * cuts
    return reach


def _column_cuts(
    ordered: Floats, columns: Ints, space: Space, rows: int, most: float = math.inf
) -> Floats:
    """The cut on each of these columns' sorted distances, raised until few are beyond it."""
    width = max(len(space.varying), 1)
    rows *= max(width, CHANCES)
    most = max(min(max(BEYOND_SHARE / width, LEAST_BEYOND_SHARE) * ordered.shape[1], most), 2)
    steps = STEPS * space.grid[columns] / space.spread[columns]
    cuts = np.empty(len(ordered))
    for lines, ranked in _by_count(ordered, np.flatnonzero(steps == 0)):
        cuts[lines] = default_cuts(ranked, rows, 1.0, steps[lines])
    for at in np.flatnonzero(steps):
        cuts[at] = distance_cut(ordered[at, ordered[at] >= 0], rows, steps[at])
    for at in np.flatnonzero(~(ordered[:, max(ordered.shape[1] - 1 - int(most), 0)] <= cuts)):
        apart = ordered[at]
        while len(apart := apart[apart > cuts[at]]) > most:
            cuts[at] = max(default_cut(apart, rows, unit=1, step=steps[at]), np.median(apart))
    return cuts


def _by_count(ordered: Floats, lines: Ints) -> Iterator[tuple[Ints, Floats]]:
    """These lines in sets with equally many values, and those values in falling order."""
    if len(lines) == len(ordered) and not np.isnan(ordered[:, -1]).any():
        yield lines, ordered[:, ::-1]
        return
    known = np.count_nonzero(ordered >= 0, axis=1)[lines]
    for count in np.unique(known):
        alike = lines[known == count]
        yield alike, ordered[alike, :count][:, ::-1]
