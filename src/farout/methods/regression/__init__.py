"""Regression: values that lie outside the interval around a prediction curve."""

from farout.methods.regression.fitted import Curves
from farout.methods.regression.method import Regression

__all__ = ["Curves", "Regression"]
