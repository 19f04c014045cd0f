"""How the size of a relation's residuals changes from row to row."""

from collections.abc import Mapping

import numpy as np

from farout.arrays import Array, Floats, Ints
from farout.methods.auto.relations.relation import ByLevel, Noise

# Where the predictions are cut into bands with a noise each, as shares of the rows.
_BANDS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
BAND_ROWS = 25
# A band's or level's noise is pulled towards the overall one as if by this many rows.
PRIOR_ROWS = 8.0
# A residual counts for at most this many times the noise, so that errors do not set it.
CAP = 5.0


def fit_noise(
    residuals: Floats, predictions: Floats, categories: Mapping[int, Ints]
) -> tuple[Noise, Floats]:
    """The noise, and its size in each row. `categories` hold codes from 0, by column."""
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

    factors, best = ByLevel(0, np.ones(1)), 5.0 + 0.01 * count
    if categories:
        column = _most_telling(np.minimum(sizes / each, CAP), categories)
        relative, gain = _relative(sizes / each, categories[column])
        if gain > best:
            factors = ByLevel(column, np.append(relative, relative.max()))
    if len(factors.values) > 1:
        each = each * factors.values[categories[factors.column]]
    return Noise(middles, banded, factors), each


def _most_telling(sizes: Floats, categories: Mapping[int, Ints]) -> int:
    """The category whose levels differ most in these sizes, which are already capped."""
    codes = np.array([*categories.values()])
    levels = int(codes.max()) + 1
    cells = (codes + levels * np.arange(len(codes))[:, None]).ravel()
    counts, sums = (
        np.bincount(cells, weights, levels * len(codes)).reshape(-1, levels)
        for weights in (None, np.tile(sizes, len(codes)))
    )
    return [*categories][_gains(counts, sums, _means(counts, sums, sizes.mean())).argmax()]


def _relative(sizes: Floats, codes: Ints) -> tuple[Floats, float]:
    """Each code's mean size, and the log likelihood gained by telling the codes apart."""
    counts = np.bincount(codes)
    means = np.ones(len(counts))
    overall = np.minimum(sizes, CAP).mean()
    for _ in range(3):
        sums = np.bincount(codes, np.minimum(sizes, CAP * means[codes]))
        means = _means(counts, sums, overall)
    return means, float(_gains(counts, sums, means))


def _means(counts: Array, sums: Array, overall: float) -> Floats:
    return np.asarray((sums + PRIOR_ROWS * overall) / (counts + PRIOR_ROWS))


def _gains(counts: Array, sums: Array, means: Floats) -> Floats:
    """Levels lie along the last axis, and each costs a half."""
    rows = counts.sum(axis=-1)
    gains = rows * np.log(sums.sum(axis=-1) / rows) - (counts * np.log(means)).sum(axis=-1)
    return np.asarray(gains - (counts > 0).sum(axis=-1) / 2)
