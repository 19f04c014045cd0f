"""How the size of a relation's residuals changes from row to row."""

from collections.abc import Iterator, Sequence

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints, counts_by_line
from farout.methods.auto.marginal.levels import Levels
from farout.methods.auto.records import sums
from farout.methods.auto.relations.relation import ByLevel, Noise
from farout.stats.ranks import ranked_by_line

# Where the predictions are cut into bands with a noise each, as shares of the rows.
_BANDS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])
BAND_ROWS = 25
# A band's or level's noise is pulled towards the overall one as if by this many rows.
PRIOR_ROWS = 8.0
# A residual counts for at most this many times the noise, so that errors do not set it.
CAP = 5.0
# The category that tells most of the noise is chosen on about this many cells.
TRIAL_CELLS = 16_000


def fit_noises(
    residuals: Floats,
    predictions: Floats,
    rows: Bools,
    levels: Levels,
    groups: Sequence[int | None],
) -> tuple[list[Noise], list[Floats]]:
    """From relations by the rows of the sample: each one's noise, and its size in its own rows.

    `groups` gives the category, if any, whose levels have an intercept each.
    """
    count, absent = counts_by_line(rows), np.where(rows, 0, np.inf)
    sizes, ends = np.abs(residuals), count.cumsum()[:-1]
    overall = ranked_by_line(sizes + absent, count * 2 // 3)
    overall[overall == 0] = 1e-100
    # Equal predictions must share a band, whatever dust arithmetic left on them.
    predictions = np.rint(predictions * (1e3 / overall)) * (overall / 1e3)
    bands = _bands(predictions, absent, count)[rows]
    owner = np.arange(len(rows)).repeat(len(_BANDS) + 1)
    relative, counts, gains = _relative((sizes / overall)[rows], bands, owner)
    sizes, predictions = sizes[rows], predictions[rows]
    middles = sums(bands, predictions, len(owner)) / np.maximum(counts, 1)

    curves, each = [], []
    lines = (a.reshape(len(rows), -1) for a in (middles, relative * overall[owner, 0], counts > 0))
    for at, (middle, size, used, own) in enumerate(
        zip(*lines, np.split(predictions, ends), strict=True)
    ):
        middle, size = middle[used], size[used]
        curves.append((middle, size) if gains[at] > 0 else (middle[:1], size.mean(keepdims=True)))
        each.append(np.interp(own, *curves[-1]))

    factors = [ByLevel(0, np.ones(1))] * len(rows)
    if levels.columns:
        left = sizes / np.concatenate(each)
        for at, column, codes, own in _by_level(left, rows, ends, levels, groups):
            factors[at], each[at] = (
                ByLevel(column, np.append(own, own.max())),
                each[at] * own[codes],
            )
    return [Noise(*curve, own) for curve, own in zip(curves, factors, strict=True)], each


def _bands(predictions: Floats, absent: Floats, count: Ints) -> Ints:
    """The band of each prediction. Those of all the relations are numbered in one series."""
    ranks = (_BANDS * count[:, None]).astype(np.int64)
    edges = np.take_along_axis(np.sort(predictions + absent, axis=1), ranks, axis=1)
    edges[np.minimum(_BANDS, 1 - _BANDS) * count[:, None] < BAND_ROWS] = np.inf
    bands = (predictions > edges.T[..., None]).sum(axis=0, dtype=np.int8)
    return np.asarray(bands + (len(_BANDS) + 1) * np.arange(len(count))[:, None])


def _by_level(
    sizes: Floats, rows: Bools, ends: Ints, levels: Levels, groups: Sequence[int | None]
) -> Iterator[tuple[int, int, Ints, Floats]]:
    """The relations whose noise a category tells, that category, its codes and their factors."""
    columns, codes = [], []
    for own, used, group in zip(np.split(np.minimum(sizes, CAP), ends), rows, groups, strict=True):
        picks = used.nonzero()[0]
        # The trial takes every so many rows, and in this order each group has its share of them.
        order = (
            slice(None) if group is None else levels.categories[group][picks].argsort(kind="stable")
        )
        columns.append(_most_telling(own[order], levels, picks[order]))
        codes.append(levels.categories[columns[-1]][picks])
    widths = np.array([each.max() + 1 for each in codes])
    starts, owner = widths.cumsum() - widths, np.arange(len(rows)).repeat(widths)
    numbers = np.concatenate([each + start for each, start in zip(codes, starts, strict=True)])
    relative, _, gains = _relative(sizes, numbers, owner)
    for at, gain in enumerate(gains.tolist()):
        if gain > 5.0 + 0.01 * len(codes[at]):
            yield at, columns[at], codes[at], relative[owner == at]


def _most_telling(sizes: Floats, levels: Levels, rows: Ints) -> int:
    """The category whose levels differ most in these sizes, which are already capped."""
    if len(levels.columns) == 1:
        return levels.columns[0]
    step = 1 + len(rows) * len(levels.columns) // TRIAL_CELLS
    counts, totals = levels.totals(rows[::step], sizes[::step])
    losses = _losses(counts, _means(counts, totals, sizes.sum() / len(sizes)))
    return levels.columns[np.add.reduceat(losses, levels.starts).argmin()]


def _relative(sizes: Floats, codes: Ints, owner: Ints) -> tuple[Floats, Ints, Floats]:
    """Each code's mean size and its rows; and for each owner of codes, the log likelihood gained
    by telling them apart."""
    counts = np.bincount(codes, minlength=len(owner))
    totals, rows = sums(codes, np.minimum(sizes, CAP), len(owner)), sums(owner, counts)
    overall = (sums(owner, totals) / rows)[owner]
    for _ in range(2):
        caps = CAP * _means(counts, totals, overall)
        totals = sums(codes, np.minimum(sizes, caps[codes]), len(owner))
    means = _means(counts, totals, overall)
    return (
        means,
        counts,
        rows * np.log(sums(owner, totals) / rows) - sums(owner, _losses(counts, means)),
    )


def _means(counts: Array, totals: Floats, overall: Floats | float) -> Floats:
    return np.asarray((totals + PRIOR_ROWS * overall) / (counts + PRIOR_ROWS))


def _losses(counts: Array, means: Floats) -> Floats:
    """Minus the log likelihood of each level's sizes. A level costs a half."""
    return np.asarray(counts * np.log(means) + (counts > 0) / 2)
