"""Checks on a loaded model of the cells: every shape and index that judging relies on."""

import numpy as np

from farout.methods.auto.cells import CellModel
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.relations.relation import Relation
from farout.requiring import require_indices, require_shape


def check_cells(cells: CellModel, columns: int) -> None:
    require_indices(cells.positions, columns)
    require_indices(np.array([term.column for term in cells.terms]), columns)
    for measure in cells.measures:
        _check_profile(measure.profile)
        if measure.context:
            measure.context.departures.check()
        for relation in measure.relations:
            _check_relation(relation, len(cells.terms), columns)


def _check_profile(profile: Profile) -> None:
    require_shape(profile.digits.shares, [None])
    if not (profile.humps and profile.scales and len(profile.digits.shares) and profile.spread > 0):
        raise ValueError("a column's profile is empty")
    for hump in profile.humps:
        hump.shape.check()


def _check_relation(relation: Relation, terms: int, columns: int) -> None:
    noise, size = relation.noise, len(relation.terms)
    for indices, count in ((relation.terms, terms), (relation.predictors, columns)):
        require_shape(indices, [None], np.int64)
        require_indices(indices, count)
    require_indices(np.array(relation.column), columns)
    require_shape(relation.weights, [size])
    if relation.blanks is not None:
        require_shape(relation.blanks, [size])
    require_shape(relation.leverage, [size, size])
    require_shape(noise.sizes, [None])
    require_shape(noise.predictions, [len(noise.sizes)])
    tables = (relation.intercepts, relation.variances, noise.factors)
    for table in tables:
        require_shape(table.values, [None])
        require_indices(np.array(table.column), columns)
    if not all(map(len, [relation.predictors, noise.sizes, *(table.values for table in tables)])):
        raise ValueError("a relation is empty")
    relation.residuals.check()
