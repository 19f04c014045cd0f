"""Normal behaviour, learned from clean rows: a normal row is close to some of them.

Two things count equally. One is the L1 distance to the nearest normal rows, against how closely
those lie to each other. The other is the Mahalanobis length of the row's difference from their
mean, which notices a small step in a direction that normal rows never take. A wider distance
takes over when it is much the larger, since a few stray rows make a poor neighbourhood. It fails
when the "clean" rows hold many anomalies, because each then masks similar ones.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Singles, frozen
from farout.engine.data import Data, spaced
from farout.methods.protocol import Fitted, TooFewRowsError, Verdict
from farout.methods.scorers.ensemble import SMALL_DRAW
from farout.methods.scorers.explaining import blaming
from farout.methods.scorers.features import SAMPLE_ROWS, Features, as_reference
from farout.methods.scorers.whitening import Whitening
from farout.requiring import require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout

# Neighbours that set the local mean and spacing, and the closest of them, that set the distance.
NEIGHBOURS, CLOSEST = 8, 3
# Added to a length before its logarithm, as a share of the mean: equal rows are at distance 0.
CUSHION = 0.05
# Lower bounds on CUSHION's offset, in spreads, and on the standard deviation of the logarithms.
# They matter when most rows are duplicates.
LEAST_CUSHION, LEAST_SPREAD = 1e-3, 0.05


class _Neighbours(NamedTuple):
    near: Floats
    around: Floats
    wide: Floats
    means: Singles


@dataclass(frozen=True)
class LogScale:
    """Puts a length on the scale of the normal rows' own: 0 is typical, 1 a deviation above."""

    cushion: float
    mean: float
    deviation: float

    @classmethod
    def fit(cls, lengths: Floats) -> "LogScale":
        cushion = CUSHION * float(lengths.mean()) + LEAST_CUSHION
        logs = np.log(lengths + cushion)
        return cls(cushion, float(logs.mean()), max(float(logs.std()), LEAST_SPREAD))

    def of(self, lengths: Floats) -> Floats:
        return (np.log(lengths + self.cushion) - self.mean) / self.deviation


@dataclass(frozen=True, kw_only=True, eq=False)
class Neighbourhood(Fitted):
    features: Features
    reference: Singles
    spacing: Floats
    """Each reference row's distance to its own closest neighbours."""
    whitening: Whitening
    distance: LogScale
    difference: LogScale
    remoteness: LogScale
    handicap: float = 1.0
    """Standard deviations by which the wider distance must exceed the local score to replace it.
    Less would hide local anomalies."""

    @classmethod
    def fit(cls, data: Data) -> "Neighbourhood":
        if data.rows < 2:
            raise TooFewRowsError("One row cannot show what is normal.")
        sample = data.sample(SAMPLE_ROWS)
        features = Features.fit(sample)
        rows = features.of(sample.matrix[spaced(len(sample), features.reference_rows)])
        reference, unknown = as_reference(rows), frozen(np.zeros(len(rows)))
        if (missing := np.isnan(rows)).any():
            # A reference row takes its neighbours' mean for a missing cell.
            means = _among(rows, reference, unknown, own=True).means
            reference = as_reference(np.where(missing, means, rows))
        near = _among(rows, reference, unknown, own=True).near
        spacing = frozen(near + 2 * CUSHION * near.mean() + LEAST_CUSHION)
        near, around, wide, means = _among(rows, reference, spacing, own=True)
        residuals = rows - means
        whitening = Whitening.fit(residuals[:, : len(features.numeric)])
        return cls(
            features=features,
            reference=reference,
            spacing=spacing,
            whitening=whitening,
            distance=LogScale.fit(near / np.sqrt(around)),
            difference=LogScale.fit(whitening.lengths(residuals)),
            remoteness=LogScale.fit(wide),
        )

    def score(self, batch: Batch) -> Floats:
        return self.features.scored(self._oddness, batch.matrix)

    def judge(self, batch: Batch) -> Verdict:
        """An explanation for every row: which rows to ask about is for a threshold to say."""
        rows = self.features.of(batch.matrix)
        residuals = rows - _among(rows, self.reference, self.spacing).means
        shares = self.features.by_column(residuals.astype(np.float64) ** 2, len(batch.layout))
        return Verdict([blaming(batch, shares, "The row is unlike the normal rows nearest to it")])

    def check(self, layout: Layout) -> None:
        self.features.check(layout)
        self.whitening.check(len(self.features.numeric))
        require_shape(self.spacing, [None])
        require_shape(self.reference, [len(self.features), len(self.spacing)], np.float32)
        if len(self.spacing) < 2 or not (self.spacing > 0).all():
            raise ValueError("the reference rows are too few, or their spacing is not positive")

    def _oddness(self, rows: Singles) -> Floats:
        near, around, wide, means = _among(rows, self.reference, self.spacing)
        distance = self.distance.of(near / np.sqrt(around))
        local = distance + self.difference.of(self.whitening.lengths(rows - means))
        return 0.5 * np.logaddexp(local, 2 * (self.remoteness.of(wide) - self.handicap))


def _among(rows: Singles, reference: Singles, spacing: Floats, *, own: bool = False) -> _Neighbours:
    from farout.kernels.references import among_neighbours

    count = min(NEIGHBOURS, reference.shape[1] - 1)
    # Every draw has two rows, so that one is left when a row is kept from itself.
    draws = max(min(NEIGHBOURS, reference.shape[1] // 2), reference.shape[1] // SMALL_DRAW)
    found = among_neighbours(rows, reference, spacing, count, min(CLOSEST, count), draws, own)
    return _Neighbours(*found)
