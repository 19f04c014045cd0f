"""Other tools at their defaults, each as a function from a table to its flagged rows."""

import numpy as np
import pandas as pd


def _numbers(table: pd.DataFrame) -> np.ndarray:
    """The numeric columns that vary, standardised, with the median for a missing cell."""
    numbers = table.select_dtypes("number", exclude="timedelta").astype(float)
    numbers = numbers.fillna(numbers.median()).loc[:, numbers.std() > 0]
    return ((numbers - numbers.mean()) / numbers.std()).to_numpy()


def iqr(table: pd.DataFrame) -> np.ndarray:
    numbers = table.select_dtypes("number")
    q1, q3 = numbers.quantile(0.25), numbers.quantile(0.75)
    outside = (numbers < q1 - 1.5 * (q3 - q1)) | (numbers > q3 + 1.5 * (q3 - q1))
    return outside.any(axis=1).to_numpy()


def zscore(table: pd.DataFrame) -> np.ndarray:
    return (np.abs(_numbers(table)) > 3).any(axis=1)


def isolation_forest(table: pd.DataFrame) -> np.ndarray:
    from sklearn.ensemble import IsolationForest

    return IsolationForest(random_state=0).fit_predict(_numbers(table)) < 0


def ecod(table: pd.DataFrame) -> np.ndarray:
    from pyod.models.ecod import ECOD

    return ECOD().fit(_numbers(table)).labels_ > 0


def lof(table: pd.DataFrame) -> np.ndarray:
    from sklearn.neighbors import LocalOutlierFactor

    return LocalOutlierFactor().fit_predict(_numbers(table)) < 0


def outliertree(table: pd.DataFrame) -> np.ndarray:
    from outliertree import OutlierTree

    words = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    # Names and other free text are no categories, and take it very long.
    text = [name for name in words if table[name].nunique() > 100]
    table = table.drop(columns=text).astype({name: object for name in words if name not in text})
    found = OutlierTree(nthreads=1).fit(table, outliers_print=None, return_outliers=True)
    return found["outlier_score"].notna().to_numpy()


PEERS = {
    "1.5 IQR": iqr,
    "z > 3": zscore,
    "IsolationForest": isolation_forest,
    "ECOD": ecod,
    "LOF": lof,
    "outliertree": outliertree,
}
