"""Find the outliers in a table, see why each is odd, and treat them without losing anything."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from farout.errors import ColumnError as ColumnError
    from farout.errors import FaroutError as FaroutError
    from farout.errors import FormatError as FormatError
    from farout.errors import InputError as InputError
    from farout.errors import OptionError as OptionError
    from farout.errors import OutputError as OutputError
    from farout.methods.auto.method import Auto as Auto
    from farout.methods.columns.adjusted_iqr import AdjustedIQR as AdjustedIQR
    from farout.methods.columns.chebyshev import Chebyshev as Chebyshev
    from farout.methods.columns.esd import ESD as ESD
    from farout.methods.columns.iqr import IQR as IQR
    from farout.methods.columns.mad import MAD as MAD
    from farout.methods.columns.zscore import ZScore as ZScore
    from farout.methods.regression import Regression as Regression
    from farout.methods.rows.dbscan import DBSCAN as DBSCAN
    from farout.methods.rows.distance import Distance as Distance
    from farout.methods.rows.iforest import IsolationForest as IsolationForest
    from farout.methods.rows.kmeans import KMeans as KMeans
    from farout.methods.rows.knn import KNN as KNN
    from farout.methods.rows.lof import LOF as LOF
    from farout.methods.rows.mahalanobis import Mahalanobis as Mahalanobis
    from farout.methods.time.hampel import Hampel as Hampel
    from farout.models.fitting import fit as fit
    from farout.models.model import Model as Model
    from farout.models.model import load as load
    from farout.queueing.queue import Queue as Queue
    from farout.result import Result as Result
    from farout.scanning import scan as scan
    from farout.smoothing import smooth as smooth
    from farout.tables.database.address import Database as Database
    from farout.tables.writing.undo import undo as undo
    from farout.treatment.binning import Bins as Bins
    from farout.treatment.decision import Decision as Decision
    from farout.treatment.decisions import Decisions as Decisions
    from farout.watching.history import history as history
    from farout.watching.run import watch as watch

from farout.catalogue import METHODS
from farout.version import __version__ as __version__

# Each name is imported on first use, so that `farout --help` need not wait for NumPy and Polars.
_HOMES = {
    "scan": "scanning",
    "smooth": "smoothing",
    "fit": "models.fitting",
    "load": "models.model",
    "watch": "watching.run",
    "history": "watching.history",
    "undo": "tables.writing.undo",
    "Database": "tables.database.address",
    "Result": "result",
    "Queue": "queueing.queue",
    "Model": "models.model",
    "Bins": "treatment.binning",
    "Decision": "treatment.decision",
    "Decisions": "treatment.decisions",
    **dict.fromkeys(
        ("FaroutError", "InputError", "OptionError", "ColumnError", "OutputError", "FormatError"),
        "errors",
    ),
    **{name: f"methods.{module}" for module, name in METHODS.values()},
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'farout' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"farout.{_HOMES[name]}"), name)
        return value
