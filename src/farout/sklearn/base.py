"""What the estimators share: scikit-learn's checks on input, without losing a frame's columns."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Takes an array of numbers, or a frame that may have categories; either may have blanks."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Any, *, fitting: bool = False) -> Any:
        if fitting:
            self._names = [*map(str, X.columns)] if hasattr(X, "columns") else None
        else:
            check_is_fitted(self)
        if self._names and hasattr(X, "columns"):
            return validate_data(self, X, reset=fitting, skip_check_array=True)
        array = validate_data(
            self,
            X,
            reset=fitting,
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
            ensure_min_samples=2 if fitting else 1,
        )
        return pl.DataFrame(array, self._names, orient="row") if self._names else array
