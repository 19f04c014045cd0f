"""`OutlierDetector`."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from farout.arrays import Floats, Ints
from farout.methods.protocol import Method
from farout.models.fitting import fit
from farout.rules.reading import RulesLike
from farout.sklearn.base import TableEstimator
from farout.tables.layout import Names


class OutlierDetector(OutlierMixin, TableEstimator):  # type: ignore[misc]
    """Predicts -1 for an outlier and 1 for an inlier. The parameters are those of `farout.fit`.

    No share of the rows is flagged unless `false_alarm_rate` asks for one. After fitting,
    `model_` is the `farout.Model`, whose `scan` gives reasons.
    """

    def __init__(
        self,
        method: Method | str = "auto",
        *,
        normal: bool = False,
        false_alarm_rate: float | None = None,
        columns: Names = None,
        ignore: Names = None,
        by: Names = None,
        rules: RulesLike = None,
    ) -> None:
        self.method = method
        self.normal = normal
        self.false_alarm_rate = false_alarm_rate
        self.columns = columns
        self.ignore = ignore
        self.by = by
        self.rules = rules

    def fit(self, X: Any, y: Any = None) -> Self:
        self.model_ = fit(self._table(X, fitting=True), **self.get_params(deep=False))
        self.offset_ = -1.0 if self.model_.threshold is None else -self.model_.threshold
        return self

    def score_samples(self, X: Any) -> Floats:
        """Lower is more outlying, as everywhere in scikit-learn."""
        table = self._table(X)
        result, cut = self.model_.scan(table), self.model_.threshold
        if cut is not None:  # A row with a wrong cell is flagged whatever it scores.
            least = np.where(result.flagged, np.nextafter(cut, np.inf), -np.inf)
            return -np.maximum(result.scores, least)
        # The method's findings are not a cut on its score, so the score is squeezed into (0, 1)
        # and a row with a finding is put one further out.
        scores = np.arcsinh(result.scores)
        return -np.asarray(0.5 + 0.5 * scores / (1 + np.abs(scores)) + result.flagged)

    def decision_function(self, X: Any) -> Floats:
        """Negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        return np.where(self.decision_function(X) < 0, -1, 1)
