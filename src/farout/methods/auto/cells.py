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
from farout.methods.auto.relations.rows import Rows
from farout.methods.auto.relations.terms import Term, Terms
from farout.methods.auto.screening import Screen


@dataclass(frozen=True, eq=False)
class CellModel:
    measures: tuple[Measure, ...]
    terms: tuple[Term, ...]

    @cached_property
    def predictive(self) -> Predictive:
        return Predictive(self.measures)

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.predictive)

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
        """The screen looks for its targets at the end."""
        return Terms([*self.terms, *self.screen.targets])

    def with_priors(self, priors: Sequence[Mapping[str, float]]) -> "CellModel":
        pairs = zip(self.measures, priors, strict=True)
        model = CellModel(tuple(replace(each, priors=own) for each, own in pairs), self.terms)
        # These do not read the priors.
        vars(model).update(predictive=self.predictive, screen=self.screen, _terms=self._terms)
        return model

    def rows(self, grid: Grid) -> Rows:
        return Rows.of(self._terms, grid)

    def suspects(self, grid: Grid, surprise: float) -> Bools:
        """The rows in which a cell may have more than this surprise."""
        return np.asarray(self.screen.surprising(self.rows(grid), surprise).any(axis=0))

    def points(self, columns: Floats) -> Floats:
        """From columns by rows: measures by rows, in standard deviations. One that wanders in time
        has no usual level, so it is left out."""
        points = np.full((len(self.measures), columns.shape[1]), np.nan)
        for at, measure in enumerate(self.measures):
            if not (measure.context and measure.context.wanders):
                points[at] = measure.profile.standard(columns[measure.column])
        return points
