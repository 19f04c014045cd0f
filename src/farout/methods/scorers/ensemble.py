"""The default row score: three members that fail differently.

    score = (remoteness^3 + (weight * Mahalanobis distance)^3)^(1/3) + floor

Remoteness is a row's distance to the nearest of a few sampled rows, averaged over many draws: a
smooth nearest-neighbour distance (Wu and Jermaine, 2006; Sugiyama and Borgwardt, 2013). Draws of 32
see a small cluster of anomalies as far from the rest; draws of 128 see a row in a local gap. The
oddest rows of a first pass are kept out of the draws, so that anomalies do not mask each other.

A trimmed Mahalanobis distance sees a broken relation between columns, and a tight cluster that lies
off the bulk. The cubes let either distance speak when the other sees nothing. The floor sees a rare
heap at the bottom of a column.

It fails when a tight cluster of anomalies is more than about a tenth of the table.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Array, Floats, Singles, frozen
from farout.engine.data import Data, spaced
from farout.methods.protocol import Fitted, Verdict
from farout.methods.scorers.features import SAMPLE_ROWS, Features, as_reference
from farout.methods.scorers.floors import Floors
from farout.methods.scorers.whitening import Whitening, lowest
from farout.requiring import require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout

SMALL_DRAW, LARGE_DRAW = 32, 128
# The first pass's draws. Smaller ones expose a larger cluster of anomalies, and blur more.
FIRST_DRAW = 12
# A small table has smaller draws rather than fewer than this.
LEAST_DRAWS = 8
# The share of rows that may be drawn. Less withstands more anomalies, but raises the scores of rare
# normal groups.
ORDINARY_SHARE = 0.85
# The weighted Mahalanobis distance averages this many times the remoteness, times the share of the
# columns that are numbers. More finds more broken relations, and fewer local outliers.
MAHALANOBIS_WEIGHT = 0.8
# Standard deviations of remoteness for each factor of e in a floor's rarity. Halving or doubling it
# changes the ranking little.
FLOOR_WEIGHT = 0.5
# There is no Mahalanobis distance with more columns of numbers than this, whose covariance is slow
# to fit, or with fewer rows than this for each, which tell little about it.
MOST_WHITENED, LEAST_ROWS_A_COLUMN = 256, 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Ensemble(Fitted):
    """Scores only: it has no findings of its own.

    With the defaults the score is remoteness alone, as in a classifier or a model of format 1.
    """

    features: Features
    reference: Singles
    whitening: Whitening | None = None
    weight: float = 0.0
    """What the whitened length is multiplied by."""
    floors: Floors | None = None
    draws: tuple[int, int, int] = (SMALL_DRAW, LARGE_DRAW, LEAST_DRAWS)

    @classmethod
    def of(cls, features: Features, rows: Singles, most: int) -> "Ensemble":
        """Remoteness, from the features of rows in random order, keeping `most` for reference."""
        pool = _pool(rows, most)
        first = _nearest(pool, as_reference(pool), FIRST_DRAW, FIRST_DRAW, LEAST_DRAWS)
        ordinary = pool[lowest(first, ORDINARY_SHARE)]
        reference = as_reference(ordinary[spaced(len(ordinary), most)])
        return cls(features=features, reference=reference)

    def remoteness(self, rows: Singles) -> Floats:
        """The first member, for rows that are given as features."""
        return _nearest(rows, self.reference, *self.draws)

    def score(self, batch: Batch) -> Floats:
        return self.features.scored(self._oddness, batch.matrix)

    def judge(self, batch: Batch) -> Verdict:
        return Verdict([])

    def check(self, layout: Layout) -> None:
        self.features.check(layout)
        require_shape(self.reference, [len(self.features), None], np.float32)
        if not self.reference.shape[1]:
            raise ValueError("the ensemble has no reference rows")
        for member in (self.whitening, self.floors):
            if member:
                member.check(len(self.features.numeric))
        if not (
            0 <= self.weight < math.inf and 0 < self.draws[0] <= self.draws[1] and self.draws[2] > 0
        ):
            raise ValueError("a member's weight is out of range")

    def _oddness(self, rows: Singles) -> Floats:
        scores = self.remoteness(rows)
        if self.whitening:
            scores = np.cbrt(scores**3 + (self.weight * self.whitening.lengths(rows)) ** 3)
        if self.floors:
            scores += self.floors.of(rows)
        return scores


def fit_ensemble(data: Data) -> Ensemble:
    sample = data.sample(SAMPLE_ROWS)
    features = Features.fit(sample)
    rows = features.of(_pool(sample.matrix, features.reference_rows))
    ensemble = Ensemble.of(features, rows, features.reference_rows)
    remoteness, numbers = ensemble.remoteness(rows), rows[:, : len(features.numeric)]
    usual = _capped(remoteness)
    ensemble = replace(ensemble, floors=Floors.fit(numbers, FLOOR_WEIGHT * usual.std()))
    if not 0 < numbers.shape[1] <= min(MOST_WHITENED, len(rows) / LEAST_ROWS_A_COLUMN):
        return ensemble
    whitening = Whitening.trimmed(numbers, remoteness)
    mean = MAHALANOBIS_WEIGHT * usual.mean() * numbers.shape[1] / len(set(features.columns))
    weight = float(mean / (_capped(whitening.lengths(numbers)).mean() or math.inf))
    return replace(ensemble, whitening=whitening, weight=weight)


def _pool(rows: Array, most: int) -> Array:
    """Enough of the rows to leave `most` ordinary ones."""
    return frozen(rows[spaced(len(rows), math.ceil(most / ORDINARY_SHARE))])


def _capped(lengths: Floats) -> Floats:
    """Lengths whose mean and deviation wild rows cannot inflate."""
    return lengths.clip(max=3 * np.quantile(lengths, 0.9, method="lower"))


def _nearest(rows: Singles, reference: Singles, small: int, large: int, least: int) -> Floats:
    from farout.kernels.references import nearest_in_draws

    count = reference.shape[1]
    small, large = (min(count, max(count // n, least)) for n in (small, large))
    return nearest_in_draws(rows, reference, small, large)
