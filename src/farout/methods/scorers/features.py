"""Rows as all the default scores see them: every column on one scale, with long tails drawn in."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats, Ints, Singles, frozen
from farout.caching import cached_property
from farout.engine.data import spaced
from farout.methods.scorers.stretch import Stretch
from farout.requiring import require_indices, require_shape
from farout.stats.spread import DECILES_TO_SIGMA
from farout.tables.batch import UNSEEN, Batch
from farout.tables.layout import Layout
from farout.threads import in_blocks

# Rows that measure the scales: enough to see a value that one row in a few thousand has.
SAMPLE_ROWS = 10_000
# A spread is at least this share of the standard deviation, so that near-ties cannot shrink it.
LEAST_SPREAD = 0.02
# A constant column's spread, as a share of its value: any change but rounding is then far.
CONSTANT_SPREAD = 1e-6
# A category's commonest levels get a feature each; more would cost time and tell little.
MOST_LEVELS = 24
# Scaled values stop here, so that single precision holds every sum of them.
LARGEST = 1e30
# Reference rows times features: about what a core's cache holds. More ranks a little better.
REFERENCE_CELLS = 65_536
LEAST_REFERENCE, MOST_REFERENCE = 1024, 2048
BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Features:
    """Measures and flags, then a 0 or 1 for each common level of each category.

    Dates and running numbers are left out, because new rows always lie beyond the fitted ones.
    """

    numeric: Ints
    """The positions of the measures and flags."""
    centre: Floats
    spread: Floats
    coded: Ints
    """Which of those are flags of words, where a third word counts as missing."""
    categorical: Ints
    """The column of each level that has a feature."""
    levels: Floats
    stretch: Stretch | None = None
    """A model of format 1 has none."""

    @classmethod
    def fit(cls, sample: Batch, telling: Batch | None = None) -> "Features":
        """The levels that are common among the `telling` rows get features too."""
        cells = sample.matrix[spaced(len(sample), SAMPLE_ROWS)]
        numeric = np.array(sample.layout.having("measure", "flag"), np.int64)
        centre, spread = _scales(cells[:, numeric])
        counted = [cells] if telling is None else [cells, telling.matrix]
        pairs = [
            (at, level)
            for at in sample.layout.having("category")
            for level in np.unique(np.concatenate([_common(each[:, at]) for each in counted]))
        ]
        categorical, levels = np.array(pairs).reshape(-1, 2).T.copy()
        coded = np.flatnonzero([bool(sample.layout[at].levels) for at in numeric])
        plain = cls(numeric, centre, spread, coded, categorical.astype(np.int64), levels)
        return replace(plain, stretch=Stretch.fit(plain._numbers(cells)))

    def __len__(self) -> int:
        return len(self.numeric) + len(self.levels)

    @cached_property
    def columns(self) -> Ints:
        """The column that each feature comes from."""
        return np.concatenate([self.numeric, self.categorical])

    @property
    def reference_rows(self) -> int:
        return min(max(REFERENCE_CELLS // max(len(self), 1), LEAST_REFERENCE), MOST_REFERENCE)

    def of(self, matrix: Floats) -> Singles:
        """The features of some rows. A missing cell stays NaN; an unseen level is all zeros."""
        features = self._numbers(matrix)
        if self.stretch:
            features = self.stretch.of(features)
        if len(self.levels):
            codes = matrix.take(self.categorical, axis=1)
            features = np.hstack([features, np.where(np.isnan(codes), codes, codes == self.levels)])
        return frozen(features, np.float32)

    def scored(self, score: Callable[[Singles], Floats], matrix: Floats) -> Floats:
        """`score` of the rows' features, a block at a time and on every core."""
        if len(matrix) <= BLOCK_ROWS:
            return score(self.of(matrix))
        blocks = in_blocks(lambda a, b: score(self.of(matrix[a:b])), len(matrix), BLOCK_ROWS)
        return np.concatenate(blocks)

    def by_column(self, shares: Floats, width: int) -> Floats:
        """What the features contribute to some rows, summed for each of `width` columns."""
        summed = np.zeros((len(shares), width))
        np.add.at(summed.T, self.columns, np.nan_to_num(shares).T)
        return summed

    def check(self, layout: Layout) -> None:
        for positions, values in ((self.numeric, self.centre), (self.categorical, self.levels)):
            require_shape(positions, [None], np.int64)
            require_indices(positions, len(layout))
            require_shape(values, [len(positions)])
        require_shape(self.coded, [None], np.int64)
        require_indices(self.coded, len(self.numeric))
        require_shape(self.spread, [len(self.numeric)])
        if not (self.spread > 0).all():
            raise ValueError("a spread is not positive")
        if self.stretch:
            self.stretch.check(len(self.numeric))

    def _numbers(self, matrix: Floats) -> Singles:
        """The measures and flags, as softened distances from their medians."""
        cells = matrix.take(self.numeric, axis=1)
        if len(self.coded):
            cells[:, self.coded] = np.where(
                cells[:, self.coded] == UNSEEN, np.nan, cells[:, self.coded]
            )
        with np.errstate(over="ignore"):
            scaled = (cells - self.centre) / self.spread
        return softened(scaled.clip(-LARGEST, LARGEST, out=scaled).astype(np.float32))


def softened(scaled: Singles) -> Singles:
    """Itself near 0 and a square root far out: a skewed column's tail cannot swamp the others,
    and yet a wild value stays the farthest."""
    return np.asarray(scaled / (0.5 + np.sqrt(0.25 + 0.25 * np.abs(scaled))))


def as_reference(rows: Singles) -> Singles:
    """Rows in the form that the kernels search: a feature a row, the centre for a missing cell."""
    return frozen(np.nan_to_num(rows.T))


def _scales(cells: Floats) -> tuple[Floats, Floats]:
    """Each column's median, and its spread between the outer deciles as a standard deviation."""
    ordered = np.sort(np.vstack([cells, np.full(cells.shape[1], np.nan)]), axis=0)
    last = (~np.isnan(ordered)).sum(axis=0) - 1
    ranks = np.rint(np.outer([0.1, 0.5, 0.9], last.clip(min=0))).astype(np.int64)
    low, centre, high = np.take_along_axis(ordered, ranks, axis=0)
    with np.errstate(over="ignore"):
        apart = np.nan_to_num(cells - centre).clip(-1e150, 1e150)
        deciles = np.minimum((high - low) / DECILES_TO_SIGMA, 1e150)
    # Clipped, so that one extreme value cannot inflate the least spread and mask another.
    reach = np.where(deciles > 0, deciles / LEAST_SPREAD**2, np.inf)
    deviation = np.sqrt((apart.clip(-reach, reach) ** 2).sum(axis=0) / (last + 1).clip(min=1))
    spread = np.where(deciles > 0, np.maximum(deciles, LEAST_SPREAD * deviation), deviation)
    # If some column varies in only one row, the table is sparse, and a change in a constant column
    # is no surprise.
    sparse = ((apart != 0).sum(axis=0) == 1).any()
    constant = np.fmax(np.abs(centre), 1.0) * (1.0 if sparse else CONSTANT_SPREAD)
    return centre.copy(), np.where(
        spread > 1e-6 * CONSTANT_SPREAD * np.abs(centre), spread, constant
    )


def _common(codes: Floats) -> Floats:
    levels, counts = np.unique(codes[codes >= 0], return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
