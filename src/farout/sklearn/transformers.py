"""`OutlierCleaner` and `BinSmoother`: treatments that are learned from training rows alone."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_consistent_length

from farout.arrays import Bools
from farout.errors import OptionError
from farout.methods.protocol import Method
from farout.models.fitting import fit
from farout.requiring import require_choice
from farout.rules.reading import RulesLike
from farout.rules.rule import TREATMENTS, Treatment
from farout.sklearn.base import TableEstimator
from farout.smoothing import smooth
from farout.tables.layout import Names
from farout.treatment.binning.column import To
from farout.treatment.cleaning import GRADES, Only, chosen_findings


class _Transformer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class OutlierCleaner(_Transformer):
    """Treats the cells that a model fitted to the training rows finds, as `Result.clean` does.

    `transform` keeps every row, since a Pipeline cannot drop labels. To drop rows, call `filter`.
    """

    def __init__(
        self,
        method: Method | str = "auto",
        *,
        treat: Treatment = "clip",
        grade: str = "out",
        only: Only = None,
        columns: Names = None,
        ignore: Names = None,
        by: Names = None,
        rules: RulesLike = None,
    ) -> None:
        self.method = method
        self.treat = treat
        self.grade = grade
        self.only = only
        self.columns = columns
        self.ignore = ignore
        self.by = by
        self.rules = rules

    def fit(self, X: Any, y: Any = None) -> Self:
        options = self.get_params(deep=False)
        require_choice("treat", options.pop("treat"), [t for t in TREATMENTS if t != "flag"])
        require_choice("grade", options.pop("grade"), GRADES)
        chosen_findings(options.pop("only"))
        self.model_ = fit(self._table(X, fitting=True), **options)
        return self

    def transform(self, X: Any) -> Any:
        table = self._table(X)
        cleaned = self.model_.scan(table).clean(self.treat, grade=self.grade, only=self.only)
        if self.treat == "drop" or not cleaned.kept.all():
            raise OptionError(
                "transform cannot drop rows, because y would no longer line up with X. "
                "Call filter(X, y), or treat cells instead, as with clip."
            )
        return _like(X, cleaned.data)

    def mask(self, X: Any) -> Bools:
        """For each row, whether it stays: it has no finding that `grade` and `only` choose."""
        table = self._table(X)
        kept: Bools = self.model_.scan(table).clean("drop", grade=self.grade, only=self.only).kept
        return kept

    def filter(self, X: Any, *aligned: Any) -> Any:
        """`X` without its outliers, and the same rows of `y`, weights or whatever else is given."""
        check_consistent_length(X, *aligned)
        rows = self.mask(X).nonzero()[0]
        kept = tuple(_safe_indexing(each, rows) for each in (X, *aligned))
        return kept if aligned else kept[0]


class BinSmoother(_Transformer):
    """Replaces each value by its bin's mean, median or edge, as `farout.smooth` does.

    After fitting, `bins_` holds the bins. A new value beyond them goes in the nearest.
    """

    def __init__(
        self,
        bins: int | Sequence[float] = 10,
        *,
        binning: str = "width",
        to: To = "mean",
        columns: Names = None,
        ignore: Names = None,
        by: Names = None,
    ) -> None:
        self.bins = bins
        self.binning = binning
        self.to = to
        self.columns = columns
        self.ignore = ignore
        self.by = by

    def fit(self, X: Any, y: Any = None) -> Self:
        self.bins_ = smooth(self._table(X, fitting=True), **self.get_params(deep=False)).bins
        return self

    def transform(self, X: Any) -> Any:
        table = self._table(X)
        return _like(X, smooth(table, bins=self.bins_, to=self.to).data)


def _like(X: Any, treated: Any) -> Any:
    """An array for an array, even if it had to take the fitted frame's names on the way."""
    return treated if hasattr(X, "columns") else np.asarray(treated)
