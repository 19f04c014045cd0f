"""The centre, spread and grid of many columns at once, as `Space` defines them."""

import numpy as np

from farout.arrays import Bools, Floats, Ints, counts_by_line
from farout.stats.spread import MAD_TO_SIGMA, across_columns

# Spreads stop here, so that their small multiples are finite.
WIDEST = 1e306
# Values that differ by this share of their size, plus the least gap, differ by more than rounding.
CLEAR_SHARE, CLEAR_GAP = 1e-14, 1e-300


def rounding(values: Floats) -> Floats:
    """How far rounding alone may move each value, as from 0.1 + 0.2 to 0.3."""
    return np.asarray(2 * np.spacing(np.abs(values)))


def differs(values: Floats, centre: Floats) -> Bools:
    slack = rounding(centre)
    return np.asarray((values > centre + slack) | (values < centre - slack))


def measured(matrix: Floats) -> tuple[Floats, Floats]:
    """The columns' centres, spreads and grids, and 1 where the MAD is 0. Then, a line for each
    column, its values' distances from the centre in order, with the missing ones last."""
    measures, distances = np.empty((4, matrix.shape[1])), np.empty(matrix.shape[::-1])

    def measure(at: slice, lines: Floats) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            measures[:, at] = _measured(lines, distances[at])

    across_columns(measure, matrix)
    return measures, distances


def _measured(lines: Floats, distances: Floats) -> tuple[Floats, Floats, Floats, Bools]:
    each, counts = np.arange(len(lines)), np.full(len(lines), lines.shape[1])
    if (missing := np.isnan(lines)).any():
        counts -= missing.sum(axis=1)
        lines.sort(axis=1)
    else:
        lines.partition(lines.shape[1] // 2, axis=1)
    centre = lines[each, counts // 2]
    np.abs(np.subtract(lines, centre[:, None], out=distances), out=distances).sort(axis=1)
    central = (distances > rounding(centre)[:, None]).argmax(axis=1)
    others = np.where(central > 0, counts - central, 0)
    spread = MAD_TO_SIGMA * distances[each, central + (others - 1) // 2].clip(max=WIDEST)
    grid, tied = np.zeros(len(lines)), (others > 0) & (2 * others < counts)
    # There are at least as many gaps between values as between distances. So a column with plenty
    # of those has no grid, and its values need no sorting.
    clear = CLEAR_SHARE * (np.abs(centre) + distances[each, counts - 1]) + CLEAR_GAP
    plenty = counts_by_line(distances[:, 1:] - distances[:, :-1] > clear[:, None])
    if len(at := np.flatnonzero((others > 0) & (2 * plenty < np.maximum(counts, 3)))):
        gaps, least = _gaps(np.sort(lines[at], axis=1))
        grid[at] = np.where((gaps == 1) | (2 * gaps < counts[at]), least, 0)
        spread[at] = np.where(gaps == 1, least, spread[at])
        tied[at] &= gaps > 1
    return centre, np.where(others > 0, spread, 0), grid, tied


def _gaps(ordered: Floats) -> tuple[Ints, Floats]:
    """How many gaps in each line are more than rounding, or its largest; and the least such."""
    lower, upper = ordered[:, :-1], ordered[:, 1:]
    lines, places = np.divmod(np.flatnonzero(upper > lower), lower.shape[1])
    lower, upper = lower[lines, places], upper[lines, places]
    gaps, firsts = upper - lower, lines.searchsorted(np.arange(len(ordered)))
    counted = differs(upper, lower) | (gaps == np.maximum.reduceat(gaps, firsts)[lines])
    least = np.minimum.reduceat(np.where(counted, gaps, WIDEST), firsts).clip(max=WIDEST)
    return np.add.reduceat(counted, firsts, dtype=np.int64), least
