"""The default row score: how far a row lies from the ordinary rows, at two scales.

A row's distance to the nearest of a few sampled rows, averaged over many draws, is a smooth
nearest-neighbour distance (Wu and Jermaine, 2006; Sugiyama and Borgwardt, 2013). Draws of 32 see
a small cluster of anomalies as far from the rest; draws of 128 see a row in a local gap. The
oddest rows of a first pass are kept out of the draws, so that anomalies do not mask each
other. It fails when a tight cluster of anomalies is more than about a tenth of the table.
"""

import math
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Singles, frozen
from farout.engine.data import Data, spaced
from farout.methods.protocol import Fitted, Verdict
from farout.methods.scorers.features import SAMPLE_ROWS, Features, as_reference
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


@dataclass(frozen=True, kw_only=True, eq=False)
class Ensemble(Fitted):
    """Scores only: it has no findings of its own."""

    features: Features
    reference: Singles

    @classmethod
    def of(cls, features: Features, rows: Singles, most: int) -> "Ensemble":
        """Fit to the features of some rows in random order, keeping `most` for reference."""
        pool = rows[spaced(len(rows), math.ceil(most / ORDINARY_SHARE))]
        first = _nearest(frozen(pool), as_reference(pool), FIRST_DRAW, FIRST_DRAW)
        ordinary = pool[first <= np.quantile(first, ORDINARY_SHARE, method="higher")]
        reference = as_reference(ordinary[spaced(len(ordinary), most)])
        return cls(features=features, reference=reference)

    def remoteness(self, rows: Singles) -> Floats:
        """The score of rows that are given as features."""
        return _nearest(rows, self.reference, SMALL_DRAW, LARGE_DRAW)

    def score(self, batch: Batch) -> Floats:
        return self.features.scored(self.remoteness, batch.matrix)

    def judge(self, batch: Batch) -> Verdict:
        return Verdict([])

    def check(self, layout: Layout) -> None:
        self.features.check(layout)
        require_shape(self.reference, [len(self.features), None], np.float32)
        if not self.reference.shape[1]:
            raise ValueError("the ensemble has no reference rows")


def fit_ensemble(data: Data) -> Ensemble:
    sample = data.sample(SAMPLE_ROWS)
    features = Features.fit(sample)
    return Ensemble.of(features, features.of(sample.matrix), features.reference_rows)


def _nearest(rows: Singles, reference: Singles, *sizes: int) -> Floats:
    from farout.kernels.references import nearest_in_draws

    count = reference.shape[1]
    small, large = (min(count, max(count // n, LEAST_DRAWS)) for n in sizes)
    return nearest_in_draws(rows, reference, small, large)
