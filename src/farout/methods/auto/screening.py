"""A quick look at every cell, which passes all that may be surprising and few others."""

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.predictive import Predictive
from farout.methods.auto.relations.relation import GLARING
from farout.methods.auto.relations.rows import Rows
from farout.methods.auto.relations.terms import Term

# However common spikes are, a departure from the baseline with less surprise is none.
LEAST_SPIKE = 5.0


class Screen:
    def __init__(self, model: Predictive) -> None:
        self._model, relations = model, model.relations
        self._measures = np.repeat(np.arange(len(model.measures)), model.relation_counts)
        self.targets = [Term(r.column, r.scale, on_baseline=r.on_baseline) for r in relations]
        """What the relations predict. The rows that are screened have these as their last terms."""
        self._narrowest = np.array(
            [r.noise.sizes.min() * r.noise.factors.values.min() for r in relations]
        )

    def surprising(self, rows: Rows, surprise: float) -> Bools:
        """Measures by rows: the cells that may have more than this surprise."""
        model = self._model
        values = rows.grid.values[model.positions]
        found = model.marginals.outside(values, surprise)
        at, row = self._off_relations(rows, values, surprise)
        found[self._measures[at], row] = True
        for own, cells, measure in zip(found, values, model.measures, strict=True):
            if context := measure.context:
                centre, width, _ = rows.grid.baseline(measure.column)
                least = max(surprise - context.leniency, LEAST_SPIKE)
                own |= context.outside(cells, centre, width, least)
        return found

    def _off_relations(self, rows: Rows, values: Floats, surprise: float) -> tuple[Ints, Ints]:
        """The relations and the rows of the cells that have a large residual."""
        model, relations = self._model, self._model.relations
        reach = GLARING * relations.residuals.spread
        low, high = relations.residuals.bounds(np.arange(len(reach)), surprise)
        low, high = np.maximum(low, -reach), np.minimum(high, reach)
        # A prediction's width takes longer than the prediction. Most cells need only its least.
        misses = rows.values[len(rows.values) - len(self.targets) :].copy()
        for own, relation in zip(misses, relations, strict=True):
            own -= relation.locate(rows)[1]
        least, most = (np.array([low, high]) * self._narrowest * ((low < 0) & (high > 0)))[
            ..., None
        ]
        at, row = np.divmod(np.flatnonzero((misses < least) | (misses > most)), len(rows.grid))

        location, width, gain = relations.predict(rows, at, row)
        own = values[self._measures[at], row]
        standard = (relations.scales.take(at).forward(own) - location) / width
        off = ((standard < low[at]) | (standard > high[at])) & (gain > 0)
        off &= (own != model.marginals.mass[self._measures[at]]) | ~relations.has("skips_mass", at)
        return at[off], row[off]
