"""`AnomalyClassifier`."""

from collections import Counter
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from farout.arrays import Array, Floats
from farout.errors import InputError, OptionError
from farout.methods.protocol import Method
from farout.models.fitting import fit
from farout.models.labels import UNKNOWN_WORDS, abnormal_words, word
from farout.rules.reading import RulesLike
from farout.sklearn.base import TableEstimator
from farout.tables.layout import Names


class AnomalyClassifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """A binary classifier for a rare class. The parameters are those of `farout.fit`.

    A label of NaN, None or "" is unknown. If neither the labels nor `abnormal` say which class
    is abnormal, it is the rarer. After fitting, `model_` is the `farout.Model`.
    """

    def __init__(
        self,
        method: Method | str = "auto",
        *,
        abnormal: Any = None,
        false_alarm_rate: float | None = None,
        columns: Names = None,
        ignore: Names = None,
        by: Names = None,
        rules: RulesLike = None,
    ) -> None:
        self.method = method
        self.abnormal = abnormal
        self.false_alarm_rate = false_alarm_rate
        self.columns = columns
        self.ignore = ignore
        self.by = by
        self.rules = rules

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        table = self._table(X, fitting=True)
        y = column_or_1d(y, warn=True)
        check_consistent_length(table, y)
        known = np.array([word(each) not in UNKNOWN_WORDS for each in y.tolist()])
        labelled = np.array(y[known].tolist())
        self.classes_ = _classes(labelled, not known.all())
        self.abnormal_ = self._abnormal_class(labelled)
        marks = np.full(len(y), np.nan)
        marks[known] = labelled == self.abnormal_
        self.model_ = fit(
            table, **self.get_params(deep=False) | {"labels": marks, "abnormal": None}
        )
        return self

    def decision_function(self, X: Any) -> Floats:
        """The score less the threshold, signed so that `classes_[1]` is positive."""
        table = self._table(X)
        margins = self.model_.score(table) - (self.model_.threshold or 0.0)
        return margins if self.abnormal_ == self.classes_[1] else -margins

    def predict_proba(self, X: Any) -> Floats:
        """The logistic function of the margin: 0.5 at the threshold, and not calibrated."""
        margins = self.decision_function(X)
        return np.column_stack([expit(-margins), expit(margins)])

    def predict(self, X: Any) -> Array:
        margins = self.decision_function(X)
        second = margins > 0 if self.abnormal_ == self.classes_[1] else margins >= 0
        return np.asarray(self.classes_[second.astype(np.int64)])

    def _abnormal_class(self, labelled: Array) -> Any:
        counts = Counter({word(each): int((labelled == each).sum()) for each in self.classes_})
        try:
            chosen = abnormal_words(counts, None if self.abnormal is None else [self.abnormal])
        except OptionError:
            if self.abnormal is not None:
                raise
            chosen = [counts.most_common()[-1][0]]
        return self.classes_[int(word(self.classes_[1]) in chosen)]


def _classes(labelled: Array, some_unknown: bool) -> Array:
    if labelled.dtype.kind == "f" and np.isinf(labelled).any():
        raise InputError("Input y contains infinity, which is no label.")
    check_classification_targets(labelled)
    classes = np.unique(labelled)
    if some_unknown and classes.tolist() == [1]:
        return np.array([0, 1], classes.dtype)
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported, not {len(classes)} classes.")
    if len(classes) < 2:
        raise InputError("The labels have one class or none. Label both, or use 1 and NaN.")
    return classes
