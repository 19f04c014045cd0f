"""The classifier's linear and kernel logistic models, and a row's distance to the anomalies."""

import math
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Singles, frozen
from farout.engine.data import spaced
from farout.methods.scorers.features import as_reference
from farout.requiring import require_shape

# Landmarks for the kernel. More fit finer shapes; each is a distance for every row scored.
ABNORMAL_LANDMARKS, OTHER_LANDMARKS = 192, 256
# Rows of each class that the logistic models see: they have few parameters.
MOST_ROWS = 4096
# Inverse penalties, for classes that weigh as much as the anomalies' count.
LINEAR_C, KERNEL_C = 0.5, 30.0


@dataclass(frozen=True, eq=False)
class LogisticModels:
    """Two logistic models, weighted and summed: one on the features, one on a Nystroem kernel."""

    intercept: float
    slopes: Floats
    landmarks: Singles
    weights: Floats
    width: float
    """The median distance between landmarks."""
    known: int
    """How many of the landmarks, which come first, are anomalies."""
    largest: float = 12.0
    """The linear model reads features up to this size, so that one wild cell cannot decide."""

    @classmethod
    def fit(cls, rows: Singles, abnormal: Bools, linear: float, kernel: float) -> "LogisticModels":
        """`linear` and `kernel` weigh the two models' log odds."""
        from farout.kernels.references import distance_matrix

        anomalies, others = _some(rows[abnormal], MOST_ROWS), _some(rows[~abnormal], MOST_ROWS)
        known = _some(anomalies, ABNORMAL_LANDMARKS)
        marks = frozen(np.vstack([known, _some(others, OTHER_LANDMARKS)]))
        landmarks = as_reference(marks)
        width = float(np.median(distance_matrix(marks, landmarks))) or 1.0

        def similar(some: Singles) -> Floats:
            distances = distance_matrix(frozen(some), landmarks).astype(np.float64)
            return np.square(width / (width + distances))

        sizes, directions = np.linalg.eigh(similar(marks))
        basis = directions / np.sqrt(sizes.clip(min=1e-4))
        seen = np.vstack([anomalies, others])
        marked, share = np.arange(len(seen)) < len(anomalies), len(anomalies) / len(others)
        slopes, first = _logistic(seen.clip(-cls.largest, cls.largest), marked, LINEAR_C * share)
        weights, second = _logistic(similar(seen) @ basis, marked, KERNEL_C * share**0.75)
        return cls(
            linear * first + kernel * second,
            frozen(linear * slopes),
            landmarks,
            frozen(kernel * (basis @ weights)),
            width,
            len(known),
        )

    def terms(self, rows: Singles) -> tuple[Floats, Floats]:
        """The weighted log odds, and the harmonic mean distance to the anomalies, in widths."""
        from farout.kernels.references import smooth_terms

        odds, apart = smooth_terms(
            rows, self.slopes, self.largest, self.landmarks, self.weights, self.width, self.known
        )
        return odds + self.intercept, apart

    def check(self, features: int) -> None:
        require_shape(self.slopes, [features])
        require_shape(self.weights, [None])
        require_shape(self.landmarks, [features, len(self.weights)], np.float32)
        if not (0 < self.known <= len(self.weights) and 0 < self.width < math.inf):
            raise ValueError("the classifier's landmarks are out of range")


def _some(rows: Singles, most: int) -> Singles:
    return rows[spaced(len(rows), most)]


def _logistic(rows: Floats | Singles, marked: Bools, strength: float) -> tuple[Floats, float]:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=strength, class_weight="balanced", tol=1e-3, max_iter=1000)
    model.fit(rows.astype(np.float64), marked)
    return model.coef_[0], float(model.intercept_[0])
