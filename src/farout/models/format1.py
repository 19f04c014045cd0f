"""The migration of models in format 1, which named Python classes where format 2 has tags.

It works on the file's description and arrays, and imports none of the classes, so it holds however
they change. The names in it are those of the released files.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from farout.arrays import Array

Fields: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, Array]

TAGS = {
    "engine.grouping:Grouping": "grouping",
    "methods.adjusted_iqr:AdjustedIQR": "adjusted-iqr method",
    "methods.auto.blame:Bar": "bar",
    "methods.auto.cells:Cells": "cell model",
    "methods.auto.cells:Measure": "measure",
    "methods.auto.digits:Digits": "digits",
    "methods.auto.distribution:Distribution": "distribution",
    "methods.auto.ensemble:Ensemble": "ensemble",
    "methods.auto.ensemble_features:Features": "features",
    "methods.auto.fitted:AutoFit": "auto fit",
    "methods.auto.isolation:Isolation": "nearest rows",
    "methods.auto.method:Auto": "auto method",
    "methods.auto.profile:Hump": "hump",
    "methods.auto.profile:Profile": "profile",
    "methods.auto.relation:ByLevel": "effects by level",
    "methods.auto.relation:Noise": "noise",
    "methods.auto.relation:Relation": "relation",
    "methods.auto.scales:Scale": "scale",
    "methods.auto.terms:Term": "term",
    "methods.chebyshev:Chebyshev": "chebyshev method",
    "methods.cloud:Cloud": "covariance",
    "methods.columns.fences:Fences": "fences",
    "methods.dbscan:DBSCAN": "dbscan method",
    "methods.dbscan:FittedDBSCAN": "dbscan fit",
    "methods.distance:Distance": "distance method",
    "methods.distance:FittedDistance": "distance fit",
    "methods.esd:ESD": "esd method",
    "methods.forest:Forest": "trees",
    "methods.grouped:Grouped": "fit by group",
    "methods.iforest:FittedForest": "iforest fit",
    "methods.iforest:IsolationForest": "iforest method",
    "methods.iqr:IQR": "iqr method",
    "methods.kmeans:FittedClusters": "kmeans fit",
    "methods.kmeans:KMeans": "kmeans method",
    "methods.knn:FittedKNN": "knn fit",
    "methods.knn:KNN": "knn method",
    "methods.lof:FittedLOF": "lof fit",
    "methods.lof:LOF": "lof method",
    "methods.mad:MAD": "mad method",
    "methods.mahalanobis:FittedCloud": "mahalanobis fit",
    "methods.mahalanobis:Mahalanobis": "mahalanobis method",
    "methods.neighbours.index:Index": "neighbour index",
    "methods.neighbours.reference:Reference": "reference rows",
    "methods.protocol:Question": "question",
    "methods.reach:Reach": "reach",
    "methods.regression.curve:Curve": "curve",
    "methods.regression.fitted:Curves": "curves",
    "methods.regression.squares:Squares": "least squares",
    "methods.regression.terms:Variable": "variable",
    "methods.regression.method:Regression": "regression method",
    "methods.space:Space": "space",
    "methods.zscore:ZScore": "zscore method",
    "models.calibration:Validation": "validation",
    "models.classifier:Classifier": "classifier",
    "models.explaining:Extent": "extent",
    "models.model:Model": "model",
    "models.neighbourhood:LogScale": "log scale",
    "models.neighbourhood:Neighbourhood": "neighbourhood",
    "models.smooth:Smooth": "logistic models",
    "models.threshold:Threshold": "threshold",
    "models.whitening:Whitening": "whitening",
    "rules.rule:Bounds": "bounds",
    "rules.rule:Rule": "rule",
    "rules.ruled:Member": "fit of some columns",
    "rules.ruled:Ruled": "fit under rules",
    "tables.layout:Column": "column",
    "tables.layout:Layout": "layout",
}

# The order of each measure's priors.
SLIPS = (
    *("10 times", "a 10th", "100 times", "a 100th", "1000 times", "a 1000th", "sign"),
    *("inches", "centimetres", "kilograms", "pounds", "miles", "kilometres", "metres", "feet"),
    *("years", "months", "hours", "minutes", "Celsius", "Fahrenheit"),
)


def migrated(plain: Any, arrays: Arrays) -> Any:
    """The description in the current format. Any array that it needs is added to `arrays`."""
    match plain:
        case {"class": str(name), "fields": dict(parts)}:
            tag = TAGS[name.removeprefix("farout.")]
            fields = {field: migrated(each, arrays) for field, each in parts.items()}
            return {"tag": tag, "fields": STEPS[tag](fields, arrays) if tag in STEPS else fields}
        case {"mapping": dict(parts)}:
            return {"mapping": {key: migrated(each, arrays) for key, each in parts.items()}}
        case list():
            return [migrated(each, arrays) for each in plain]
    return plain


def _measure(fields: Fields, arrays: Arrays) -> Fields:
    priors = arrays[fields["priors"]["array"]].tolist()
    return fields | {"priors": {"mapping": dict(zip(SLIPS, priors, strict=True))}}


def _auto_fit(fields: Fields, arrays: Arrays) -> Fields:
    """It had no glaring limits, but flagged any departure from a constant column."""
    examiner = {name: fields.pop(name) for name in ("cells", "bar", "codes", "isolation")}
    examiner["limits"] = fields.pop("bounds")
    medians = fields.pop("constants")
    constants, limits = arrays[medians["array"]], f"limits of {medians['array']}"
    arrays[limits] = constants[:, None] + abs(constants[:, None]) * [-1e-12, 1e-12]
    glaring = {
        "columns": fields.pop("constant_columns"),
        "medians": medians,
        "limits": {"array": limits},
    }
    return fields | {
        "examiner": {"tag": "examiner", "fields": examiner},
        "glaring": {"tag": "glaring limits", "fields": glaring},
    }


def _relation(fields: Fields, _: Arrays) -> Fields:
    return {"variances": fields.pop("doubts"), **fields}


STEPS: dict[str, Callable[[Fields, Arrays], Fields]] = {
    "auto fit": _auto_fit,
    "measure": _measure,
    "relation": _relation,
}
"""What became of the fields of each record that has changed since."""
