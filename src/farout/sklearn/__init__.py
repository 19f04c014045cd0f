"""farout's models as scikit-learn estimators."""

from importlib.util import find_spec

from farout.errors import MissingExtraError

if find_spec("sklearn") is None:
    raise MissingExtraError("farout.sklearn", "learn")

from farout.sklearn.classifier import AnomalyClassifier
from farout.sklearn.detector import OutlierDetector
from farout.sklearn.transformers import BinSmoother, OutlierCleaner

__all__ = ["AnomalyClassifier", "BinSmoother", "OutlierCleaner", "OutlierDetector"]
