"""Traits: the numbers by which two rows count as alike.

Anomalies of one kind may share their values, or only something about them: a residual, a value that
many rows repeat, or two cells that are equal. So a row is described in all of these ways, and the
answers decide which ones matter.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints, Singles, frozen
from farout.engine.data import spaced
from farout.requiring import require_indices, require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout, Role

# The quantiles that give a value its normal score: evenly spaced on that scale, to 1 row in 4,000.
SHARES = np.array([NormalDist().cdf(z) for z in np.linspace(-3.5, 3.5, 141)])
# The rows that give the ranks and the counts.
SAMPLE_ROWS = 20_000
# A column's commonest values have their counts kept. Any other counts as occurring once.
MOST_HEAPS = 1024
# The columns that are described, and the pairs among them. Each trait costs time for every row.
MOST_COLUMNS, MOST_PAIRS = 256, 16
# What each kind of trait weighs before any answer, beside 1 for a column's values.
RESIDUAL, HEAP, PAIR, WHOLE_ROW = 0.4, 0.45, 0.3, 0.7


class Described(NamedTuple):
    values: Singles
    """Traits by rows."""
    weights: Floats
    coded: Bools
    """For each trait, whether its values are codes, which are only equal or not."""

    @classmethod
    def of(cls, rows: Array, weight: float, *, coded: bool = False) -> "Described":
        count = len(rows)
        return cls(rows.astype(np.float32), np.full(count, weight), np.full(count, coded))

    @classmethod
    def joined(cls, *kinds: "Described") -> "Described":
        return cls(*map(np.concatenate, zip(*kinds, strict=True)))


@dataclass(frozen=True, eq=False)
class NormalScores:
    """For each variable, the standard normal value of a number's rank. Ties share the middle."""

    knots: Floats
    scores: Floats
    missing: float = -4.5
    """Where a missing cell stands: apart from every value."""

    @classmethod
    def fit(cls, variables: Floats) -> "NormalScores":
        knots, scores = np.zeros((2, len(variables), len(SHARES)))
        for at, variable in enumerate(np.sort(variables, axis=1)):
            if len(values := variable[~np.isnan(variable)]):
                knots[at] = values[(SHARES * len(values)).astype(np.int64)]
                ends = values.searchsorted(knots[at]) + values.searchsorted(knots[at], "right")
                scores[at] = list(map(NormalDist().inv_cdf, (ends / (2 * len(values))).tolist()))
        return cls(knots, scores)

    def of(self, variables: Floats) -> Floats:
        scores = np.array([*map(np.interp, variables, self.knots, self.scores)])
        return np.where(np.isnan(variables), self.missing, scores.reshape(variables.shape))


@dataclass(frozen=True, eq=False)
class Traits:
    numbers: Ints
    """The positions of the columns whose values have an order."""
    categories: Ints
    pairs: Ints
    """Two rows of places in `numbers`: the most correlated pairs, whose differences are traits."""
    ranks: NormalScores
    """Of the numbers, the differences and the score."""
    heaps: tuple[Floats, ...]
    """For each number and category, its repeated values in order, over their log counts."""

    @classmethod
    def fit(cls, batch: Batch, scores: Floats, *ordered: Role) -> "Traits":
        """`ordered` are the roles of the columns that count as numbers."""
        numbers, categories = (_some(batch.layout, *roles) for roles in (ordered, ("category",)))
        cells = batch.matrix.T[numbers]
        pairs = _correlated(NormalScores.fit(cells).of(cells))
        ranks = NormalScores.fit(_variables(cells, pairs, scores))
        heaps = tuple(_heaps(each) for each in batch.matrix.T[np.append(numbers, categories)])
        return cls(numbers, categories, pairs, ranks, heaps)

    def __len__(self) -> int:
        return 3 * len(self.numbers) + 2 * len(self.categories) + len(self.pairs.T) + 4

    def of(self, batch: Batch, residuals: Floats, scores: Floats) -> Described:
        """The residuals and scores are what a fit gives for these rows."""
        count = len(self.numbers)
        cells, codes = batch.matrix.T[self.numbers], batch.matrix.T[self.categories]
        ranks = self.ranks.of(_variables(cells, self.pairs, scores))
        groups = np.zeros(len(batch)) if batch.groups is None else batch.groups
        repeats = np.array([*map(_log_counts, self.heaps, [*cells, *codes])])
        equal = (np.diff(np.sort(cells, axis=0), axis=0) == 0).sum(axis=0)
        misses = np.arcsinh(np.nan_to_num(residuals.T[self.numbers]))
        worst = np.abs(misses).max(axis=0, initial=0)
        # A trait of the whole row keeps its say among many columns.
        whole = WHOLE_ROW * np.sqrt(max(count, 1) / 5)
        return Described.joined(
            Described.of(np.array([ranks[-1], np.log1p(equal), worst]), whole),
            Described.of(ranks[:count], 1.0),
            Described.of(ranks[count:-1], PAIR * count / max(self.pairs.shape[1], 1)),
            Described.of(misses, RESIDUAL),
            Described.of(repeats.reshape(-1, len(batch)), HEAP),
            Described.of(np.vstack([np.nan_to_num(codes, nan=-2), groups]), 1.0, coded=True),
        )

    def check(self, layout: Layout) -> None:
        for positions in (self.numbers, self.categories):
            require_shape(positions, [None], np.int64)
            require_indices(positions, len(layout))
        require_shape(self.pairs, [2, None], np.int64)
        require_indices(self.pairs, len(self.numbers))
        require_shape(self.ranks.knots, [len(self.numbers) + self.pairs.shape[1] + 1, None])
        require_shape(self.ranks.scores, self.ranks.knots.shape)
        if not self.ranks.knots.size:
            raise ValueError("the quantiles are missing")
        if len(self.heaps) != len(self.numbers) + len(self.categories):
            raise ValueError("the counts of repeated values do not fit the columns")
        for each in self.heaps:
            require_shape(each, [2, None])


def _some(layout: Layout, *roles: Role) -> Ints:
    """By name, so that the order of the columns has no say."""
    positions = sorted(layout.having(*roles), key=layout.names.__getitem__)
    return np.array(positions, np.int64)[spaced(len(positions), MOST_COLUMNS)]


def _variables(cells: Floats, pairs: Ints, scores: Floats) -> Floats:
    with np.errstate(over="ignore"):
        differences = (cells[pairs[0]] - cells[pairs[1]]).clip(-1e300, 1e300)
    return np.vstack([cells, differences, scores])


def _correlated(scores: Floats) -> Ints:
    centred = scores - scores.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    pairs = np.array(np.triu_indices(len(scores), 1))
    strength = np.abs(centred @ centred.T)[pairs[0], pairs[1]].round(9)
    return frozen(
        pairs[:, np.argsort(-strength, kind="stable")[: min(2 * len(scores), MOST_PAIRS)]]
    )


def _heaps(column: Floats) -> Floats:
    values, counts = np.unique(np.nan_to_num(column, nan=np.inf), return_counts=True)
    common = counts > (np.sort(counts)[-MOST_HEAPS] if len(counts) > MOST_HEAPS else 0)
    common &= counts > 1
    return np.array([values[common], np.log(counts[common])])


def _log_counts(heaps: Floats, column: Floats) -> Floats:
    if not heaps.shape[1]:
        return np.zeros(len(column))
    column = np.nan_to_num(column, nan=np.inf)
    at = heaps[0].searchsorted(column).clip(max=heaps.shape[1] - 1)
    return np.where(heaps[0, at] == column, heaps[1, at], 0.0)
