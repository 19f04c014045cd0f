"""The model of a table's cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.methods.auto.causes import SLIPS
from farout.methods.auto.grid import Grid
from farout.methods.auto.measure import Measure
from farout.methods.auto.predictive import Predictive
from farout.methods.auto.relations.rows import Rows, Terms
from farout.methods.auto.relations.terms import Term


@dataclass(frozen=True, eq=False)
class CellModel:
    measures: tuple[Measure, ...]
    terms: tuple[Term, ...]

    @cached_property
    def predictive(self) -> Predictive:
        return Predictive(self.measures)

    @cached_property
    def positions(self) -> Ints:
        return np.array([measure.column for measure in self.measures], np.int64)

    @cached_property
    def slip_priors(self) -> Floats:
        """Measures by slips."""
        return np.exp([[each.priors.get(s.name, -np.inf) for s in SLIPS] for each in self.measures])

    @cached_property
    def reads(self) -> Bools:
        """Measures by measures: whether the first one's distribution depends on the second."""
        reads = np.zeros((len(self.measures), self.positions.max(initial=0) + 1), bool)
        for own, measure in zip(reads, self.measures, strict=True):
            own[measure.column] = True
            for relation in measure.relations:
                own[relation.predictors[relation.predictors < len(own)]] = True
        return reads[:, self.positions]

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.terms)

    def with_priors(self, priors: Sequence[Mapping[str, float]]) -> "CellModel":
        pairs = zip(self.measures, priors, strict=True)
        model = CellModel(tuple(replace(each, priors=own) for each, own in pairs), self.terms)
        vars(model)["predictive"] = self.predictive  # It does not read the priors.
        return model

    def rows(self, grid: Grid) -> Rows:
        return self._terms.rows(grid)

    def surprising(self, rows: Rows, surprise: float) -> Bools:
        """Measures by rows: the cells that may have more than this surprise. A quick screen."""
        found = [each.suspects(rows, surprise) for each in self.measures]
        return np.array(found, bool).reshape(len(found), len(rows.grid))

    def suspects(self, grid: Grid, surprise: float) -> Bools:
        return np.asarray(self.surprising(self.rows(grid), surprise).any(axis=0))

    def points(self, columns: Floats) -> Floats:
        """From columns by rows: measures by rows, in standard deviations. One that wanders in time
        has no usual level, so it is left out."""
        points = np.full((len(self.measures), columns.shape[1]), np.nan)
        for at, measure in enumerate(self.measures):
            if not (measure.context and measure.context.wanders):
                points[at] = measure.profile.standard(columns[measure.column])
        return points
