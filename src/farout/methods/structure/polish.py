"""A quick, rough prediction of every cell, in logs, from whichever two things say most about it:
a key, another measure, or its neighbours in the order of some labels."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.structure.columns import Sequenced
from farout.methods.structure.ordinals import Ordinal

STAGES = 2
# A predictor must leave at most this share of the departures, less one row's worth.
LEFT = 0.95
# A key's effect is shrunk as if this many more of its rows showed none.
SHRINKAGE = 0.3


class Polish(NamedTuple):
    residuals: Floats
    """Measures by rows."""
    given: list[list[str]]
    """What each measure is predicted from."""


def polish(
    logs: Floats, names: list[str], keys: Mapping[str, Ints], order: Ordinal | None
) -> Polish:
    """`logs` are measures by rows, with a median of 0."""
    residuals, given = logs, [list[str]() for _ in names]
    counts = (~np.isnan(logs)).sum(axis=1)
    for _ in range(STAGES):
        best, least, chosen = residuals, _loss(residuals) * (LEFT - 1 / counts), [""] * len(names)
        for labels, effects in _effects(residuals, logs, names, keys, order):
            left = residuals - effects
            better = (loss := _loss(left)) < least
            best, least = np.where(better[:, None], left, best), np.fmin(least, loss)
            chosen = np.where(better, labels, chosen).tolist()
        if not any(chosen):
            break
        residuals = best
        given = [
            own + [new] * (new not in ("", *own)) for own, new in zip(given, chosen, strict=True)
        ]
    return Polish(residuals, given)


def quantiles(values: Floats, share: float) -> Floats:
    """Of each row, without its NaN, as a column."""
    counts = (~np.isnan(values)).sum(axis=1, keepdims=True)
    return np.take_along_axis(np.sort(values), np.rint(share * (counts - 1)).astype(int), 1)


def _loss(residuals: Floats) -> Floats:
    """A mean size that a few gross values hardly move."""
    roots = np.sqrt(np.abs(residuals) + 0.02)
    return np.asarray((np.nansum(roots, axis=1) / (roots > 0).sum(axis=1)) ** 2)


def _effects(
    residuals: Floats,
    logs: Floats,
    names: list[str],
    keys: Mapping[str, Ints],
    order: Ordinal | None,
) -> Iterator[tuple[str | list[str], Floats]]:
    ranking = np.argsort(residuals) if keys else np.empty(0, np.int64)
    for name, codes in keys.items():
        yield name, _medians_of_others(residuals, ranking, codes)
    if len(names) > 1:
        partners, lines = _lines(residuals, logs)
        yield [names[at] for at in partners], lines
    if order:
        yield order.name, _medians_of_neighbours(residuals, order.rows)


def _medians_of_others(values: Floats, ranking: Ints, codes: Ints) -> Floats:
    """For each cell, the median of the other cells of its measure that have its key."""
    count, span = values.shape[1], int(codes.max()) + 1
    offsets = np.arange(len(values))[:, None]
    order = np.argsort(codes.astype(np.uint16)[ranking], kind="stable") + count * offsets
    places = (ranking + count * offsets).ravel()[order.ravel()]
    ordered, groups = values.ravel()[places], (np.sort(codes) + span * offsets).ravel()
    sizes = np.bincount(groups)
    start = (sizes.cumsum() - sizes)[groups]
    others = np.maximum(np.bincount(groups, ~np.isnan(ordered)).astype(int) - 1, 0)
    others[::span] = 0  # A blank is no key.
    others, medians = others[groups], np.zeros(values.size)
    for middle in (start + (others - 1) // 2, start + others // 2):
        medians += ordered.take(middle + (middle >= np.arange(values.size)), mode="clip") / 2
    medians[places] = np.where(others > 0, medians * others / (others + SHRINKAGE), 0)
    return medians.reshape(values.shape)


def _lines(residuals: Floats, logs: Floats) -> tuple[Ints, Floats]:
    """For each measure, the other that correlates best with it, and a robust line on that."""
    ours, theirs = (_standardised(each) for each in (residuals, logs))
    correlations = np.abs(ours @ theirs.T)
    np.fill_diagonal(correlations, -1)
    partners = correlations.argmax(axis=1)
    known = ~np.isnan(residuals + logs[partners])
    x, y = np.where(known, logs[partners], 0), np.where(known, residuals, 0)
    weights = known / (1 + (x * x + y * y) / (9 * np.mean(x * x + y * y, axis=1, keepdims=True)))
    for _ in range(3):
        weights /= weights.sum(axis=1, keepdims=True)
        across = x - _sums(weights, x)
        weighted = weights * across
        line = _sums(weights, y) + _sums(weighted, y) / _sums(weighted, across) * across
        sizes = np.abs(y - line)
        weights = known / (1 + (sizes / (2 * _sums(weights, sizes) + 1e-6)) ** 2) ** 2
    return partners, np.where(known & np.isfinite(line), line, 0)


def _sums(weights: Floats, values: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", weights, values)[:, None])


def _standardised(values: Floats) -> Floats:
    reach = quantiles(np.abs(values), 0.9)
    values = np.where(np.isnan(values), 0, np.clip(values, -reach, reach))
    values -= values.mean(axis=1, keepdims=True)
    return np.asarray(values / (np.sqrt(_sums(values, values)) + 1e-300))


def _medians_of_neighbours(values: Floats, order: Sequenced) -> Floats:
    """Of the two rows before each and the two after, each carried to it by the usual step."""
    count = values.shape[1]
    before, after = np.full((2, count + 1), count)
    before[order.rows], after[order.before] = order.before, order.rows
    padded = np.pad(values, [(0, 0), (0, 1)], constant_values=np.nan)
    step = quantiles(padded[:, order.rows] - padded[:, order.before], 0.5)[..., None]
    near = padded[:, np.array([before, after, before[before], after[after]]).T[:count]]
    near = np.sort(near + step * [1, -1, 2, -2])
    known = (~np.isnan(near)).sum(axis=2, keepdims=True)
    low, high = (np.take_along_axis(near, at, 2)[..., 0] for at in ((known - 1) // 2, known // 2))
    # Where the middle two disagree, one may be the error, and the nearer speaks for the row.
    return np.nan_to_num(np.clip(values, low, high) / 2 + (low + high) / 4)
