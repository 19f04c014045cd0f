"""The name under which each kind of record is saved.

A tag never changes. When a class moves or is renamed, only its home on the right does.
"""

from importlib import import_module

from farout.catalogue import METHODS

HOMES = {
    **{f"{name} method": f"methods.{module}:{kind}" for name, (module, kind) in METHODS.items()},
    "model": "models.model:Model",
    "layout": "tables.layout:Layout",
    "column": "tables.layout:Column",
    "notation": "tables.notation:Notation",
    "grouping": "engine.grouping:Grouping",
    "fit by group": "methods.grouped:Grouped",
    "question": "methods.protocol:Question",
    # Rules
    "rule": "rules.rule:Rule",
    "bounds": "rules.rule:Bounds",
    "fit under rules": "rules.ruled:Ruled",
    "fit of some columns": "rules.ruled:Member",
    "rules of rows": "rules.rows:RowRules",
    "check": "rules.rows:Check",
    "case": "rules.rule:Case",
    "condition": "rules.condition:Condition",
    "operand": "rules.operand:Operand",
    # Shifts
    "baseline": "models.shifts.baseline:Baseline",
    "watched column": "models.shifts.baseline:Watched",
    "repeats": "models.shifts.baseline:Repeats",
    "usual numbers": "models.shifts.numbers:Numbers",
    "usual levels": "models.shifts.levels:Levels",
    "variation": "models.shifts.variation:Variation",
    "calendar": "models.shifts.periods:Calendar",
    # Thresholds
    "threshold": "models.threshold:Threshold",
    "validation": "models.calibration:Validation",
    # Row scores
    "ensemble": "methods.scorers.ensemble:Ensemble",
    "features": "methods.scorers.features:Features",
    "stretch": "methods.scorers.stretch:Stretch",
    "departures within groups": "methods.scorers.in_group:InGroups",
    "medians of groups": "methods.scorers.in_group:GroupMedians",
    "lift": "methods.scorers.in_group:Lift",
    "floors": "methods.scorers.floors:Floors",
    "neighbourhood": "methods.scorers.neighbourhood:Neighbourhood",
    "log scale": "methods.scorers.neighbourhood:LogScale",
    "whitening": "methods.scorers.whitening:Whitening",
    "classifier": "methods.scorers.classifier:Classifier",
    "logistic models": "methods.scorers.logistic:LogisticModels",
    "extent": "methods.scorers.explaining:Extent",
    # Scores from an expert's answers
    "score from answers": "methods.answers.scorer:Answered",
    "traits": "methods.answers.traits:Traits",
    "normal scores": "methods.answers.traits:NormalScores",
    "process": "methods.answers.process:Process",
    "metric": "methods.answers.process:Metric",
    # The default method
    "auto fit": "methods.auto.fitted:AutoFit",
    "examiner": "methods.auto.examining:Examiner",
    "glaring limits": "methods.auto.fitted:Glaring",
    "pattern": "methods.auto.patterns:Pattern",
    "cell model": "methods.auto.cells:CellModel",
    "measure": "methods.auto.measure:Measure",
    "bar": "methods.auto.causes:ErrorRate",
    "nearest rows": "methods.auto.nearest_rows:Isolation",
    "profile": "methods.auto.marginal.profile:Profile",
    "hump": "methods.auto.marginal.profile:Hump",
    "digits": "methods.auto.marginal.digits:Digits",
    "distribution": "methods.auto.marginal.distribution:Distribution",
    "scale": "methods.auto.marginal.scales:Scale",
    "relation": "methods.auto.relations.relation:Relation",
    "noise": "methods.auto.relations.relation:Noise",
    "effects by level": "methods.auto.relations.relation:ByLevel",
    "term": "methods.auto.relations.terms:Term",
    "context": "methods.auto.baseline:BaselineFit",
    "pooled fit": "methods.auto.pooled:Pooled",
    "context of groups": "methods.auto.pooled:GroupContext",
    # Time
    "past": "methods.time.past:Past",
    "normal levels": "methods.time.normal:NormalLevels",
    "timeline": "methods.time.timeline:Timeline",
    "clock": "methods.time.clock:Clock",
    "readings": "methods.time.timeline:Readings",
    "course": "methods.time.courses:Course",
    "season": "methods.time.seasons:Season",
    "period": "methods.time.seasons:Period",
    "score with time": "methods.scorers.in_time:WithTime",
    # The named methods
    "hampel fit": "methods.time.hampel:FittedHampel",
    "fences": "methods.columns.fences:Fences",
    "curves": "methods.regression.fitted:Curves",
    "curve": "methods.regression.curve:Curve",
    "least squares": "methods.regression.squares:Squares",
    "variable": "methods.regression.terms:Variable",
    "space": "methods.rows.space:Space",
    "reach": "methods.rows.reach:Reach",
    "neighbour index": "methods.rows.neighbours.index:Index",
    "reference rows": "methods.rows.neighbours.reference:Reference",
    "knn fit": "methods.rows.knn:FittedKNN",
    "lof fit": "methods.rows.lof:FittedLOF",
    "dbscan fit": "methods.rows.dbscan:FittedDBSCAN",
    "distance fit": "methods.rows.distance:FittedDistance",
    "kmeans fit": "methods.rows.kmeans:FittedClusters",
    "iforest fit": "methods.rows.iforest:FittedForest",
    "mahalanobis fit": "methods.rows.mahalanobis:FittedCloud",
    "covariance": "stats.covariance:Cloud",
    "trees": "stats.trees:Forest",
}


def tag_of(kind: type) -> str | None:
    home = f"{kind.__module__}:{kind.__qualname__}"
    return next((tag for tag, each in HOMES.items() if f"farout.{each}" == home), None)


def class_of(tag: str) -> type | None:
    if tag not in HOMES:
        return None
    module, _, name = HOMES[tag].partition(":")
    kind: type = getattr(import_module(f"farout.{module}"), name)
    return kind
