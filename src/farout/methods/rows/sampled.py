"""What the methods that fit a model to a sample of whole rows have in common."""

import math
from statistics import NormalDist

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.methods.protocol import TooFewRowsError
from farout.methods.rows.space import SKIPPED, Space
from farout.stats.cutoffs import FALSE_ALARM, FAR, MOST_SHARE, default_cut
from farout.text import counted

# When many rows are equal, the gap to the others marks outliers only beyond this many spreads.
BESIDE_HEAP = 10.0


def usable_sample(data: Data, most: int, least: int, method: str) -> Floats:
    """Up to `most` rows that hold a value; fewer than `least` are refused."""
    sample = data.sample(most).matrix
    if (missing := np.isnan(sample)).any():
        sample = sample[~missing.all(axis=1)]
    if len(sample) < least:
        raise TooFewRowsError(
            f"{method} needs at least {least:,} rows with values, and {data.layout.table} has"
            f' {counted(len(sample), "row")}. Add rows, or try the "mad" method.'
        )
    return sample


def compared_columns(space: Space) -> Ints:
    """The columns that vary. If none does, one that has values stands in, to give scores of 0."""
    return space.varying if len(space.varying) else np.flatnonzero(~np.isnan(space.centre))[:1]


def compared_points(space: Space, columns: Ints, matrix: Floats) -> Floats:
    """These columns of the rows, centred and scaled."""
    placed = space.place(matrix)
    return placed if len(columns) == matrix.shape[1] else placed.take(columns, axis=1)


def skipped_notes(space: Space) -> tuple[str, ...]:
    """The space's notes that matter to a method which no change of units can affect."""
    return tuple(note for note in space.notes if note.startswith(SKIPPED))


def distance_cut(
    distances: Floats, rows: int, step: float = 0.0, far: Floats | None = None
) -> float:
    """The default cut on distances from a centre, in spreads, allowing for many equal rows."""
    distinct = np.unique(distances)
    cut = default_cut(distances, rows, unit=1, step=step, far=far)
    if 2 * len(distinct) < len(distances):
        spaced = default_cut(distinct, rows * len(distinct) // len(distances), unit=1, step=step)
        return max(cut, min(spaced, BESIDE_HEAP))
    return cut


def lognormal_end(distances: Floats, rows: int) -> float:
    """The upper limit of a log-normal fitted to the distances.

    It is infinite if they are too tied or too widely spread for such a fit.
    """
    middle, upper = np.quantile(distances, [0.5, 1 - MOST_SHARE])
    if not 0 < middle < upper < FAR * middle or (distances == middle).mean() > MOST_SHARE:
        return math.inf
    power = NormalDist().inv_cdf(FALSE_ALARM / rows) / NormalDist().inv_cdf(MOST_SHARE)
    return float(middle * (upper / middle) ** power)
