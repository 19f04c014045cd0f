"""How the size of a relation's residuals changes from row to row."""

import numpy as np

from farout.arrays import Array, Floats, Ints
from farout.methods.auto.marginal.levels import Levels
from farout.methods.auto.relations.relation import ByLevel, Noise

# Where the predictions are cut into bands with a noise each, as shares of the rows.
_BANDS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
BAND_ROWS = 25
# A band's or level's noise is pulled towards the overall one as if by this many rows.
PRIOR_ROWS = 8.0
# A residual counts for at most this many times the noise, so that errors do not set it.
CAP = 5.0
# The category that tells most of the noise is chosen on about this many cells.
TRIAL_CELLS = 16_000


def fit_noise(
    residuals: Floats, predictions: Floats, levels: Levels, rows: Ints
) -> tuple[Noise, Floats]:
    """The noise, and its size in each of these rows of the sample."""
    count = len(residuals)
    sizes = np.abs(residuals)
    overall = float(np.partition(sizes, count * 2 // 3)[count * 2 // 3]) or 1e-100
    shares = _BANDS[np.minimum(_BANDS, 1 - _BANDS) * count >= BAND_ROWS]
    # Equal predictions must share a band, whatever dust arithmetic left on them.
    predictions = np.rint(predictions / overall * 1e3) * overall / 1e3
    edges = np.unique(np.sort(predictions)[(shares * count).astype(np.int64)])
    bands = np.searchsorted(edges, predictions)
    counts = np.bincount(bands)
    middles = (np.bincount(bands, predictions) / np.maximum(counts, 1))[counts > 0]
    relative, gain = _relative(sizes / overall, bands)
    banded = overall * relative[counts > 0]
    if gain <= 0:
        middles, banded = middles[:1], banded.mean(keepdims=True)
    each = np.interp(predictions, middles, banded)

    factors = ByLevel(0, np.ones(1))
    if levels.columns:
        column = _most_telling(np.minimum(sizes / each, CAP), levels, rows)
        codes = levels.categories[column][rows]
        relative, gain = _relative(sizes / each, codes)
        if gain > 5.0 + 0.01 * count:
            factors = ByLevel(column, np.append(relative, relative.max()))
            each = each * relative[codes]
    return Noise(middles, banded, factors), each


def _most_telling(sizes: Floats, levels: Levels, rows: Ints) -> int:
    """The category whose levels differ most in these sizes, which are already capped."""
    if len(levels.columns) == 1:
        return levels.columns[0]
    step = 1 + len(rows) * len(levels.columns) // TRIAL_CELLS
    counts, sums = levels.totals(rows[::step], sizes[::step])
    losses = _losses(counts, _means(counts, sums, sizes.mean()))
    return levels.columns[np.add.reduceat(losses, levels.starts).argmin()]


def _relative(sizes: Floats, codes: Ints) -> tuple[Floats, float]:
    """Each code's mean size, and the log likelihood gained by telling the codes apart."""
    counts = np.bincount(codes)
    means = np.ones(len(counts))
    overall = np.minimum(sizes, CAP).mean()
    for _ in range(3):
        sums = np.bincount(codes, np.minimum(sizes, CAP * means[codes]))
        means = _means(counts, sums, overall)
    return means, float(len(codes) * np.log(sums.sum() / len(codes)) - _losses(counts, means).sum())


def _means(counts: Array, sums: Array, overall: float) -> Floats:
    return np.asarray((sums + PRIOR_ROWS * overall) / (counts + PRIOR_ROWS))


def _losses(counts: Array, means: Floats) -> Floats:
    """Minus the log likelihood of each level's sizes. A level costs a half."""
    return np.asarray(counts * np.log(means) + (counts > 0) / 2)
