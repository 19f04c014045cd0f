"""The predictive distribution of a cell, given its column, its row and its baseline.

Every method takes a list of cells, of any measures. The symbols are those of docs/model.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.baseline import STANDARD, in_widths, short_of_gross
from farout.methods.auto.marginal.distribution import Distributions
from farout.methods.auto.marginal.marginals import Marginals
from farout.methods.auto.marginal.scales import RAW, Scale, Scales
from farout.methods.auto.measure import Measure
from farout.methods.auto.records import FieldArrays
from farout.methods.auto.relations.relation import GLARING, Relations
from farout.methods.auto.relations.rows import Rows

# A relation explains a value that it finds less surprising than this, and brings this much
# nearer than the column's median does.
EXPLAINED_SURPRISE, EXPLAINED_SHARE = 7.0, 0.5
# Where no relation explains a value this surprising, the column's own verdict on it stands, less
# an allowance.
ODD_SURPRISE, COLUMN_ALLOWANCE = 5.0, 1.0
# The gain from which a relation predicts well enough to show a value wrong.
STRONG_GAIN = 0.5


@dataclass(frozen=True, eq=False)
class Predictions(FieldArrays):
    """What is known of some cells apart from their values."""

    measure: Ints
    relation: Ints
    """The best one for the row, among those of all measures, or -1."""
    location: Floats
    width: Floats
    """Both on the relation's scale."""
    expected: Floats
    """By the relation, or else the column's median."""
    centre: Floats
    spread: Floats
    mark: Floats
    """The three parts of its `Baseline`."""


class Likelihoods(NamedTuple):
    """Of some values. All are 0 for a missing one."""

    density: Floats
    """log g, given the row."""
    surprise: Floats
    marginal: Floats
    """log f, without the row."""
    rarity: Floats
    """The surprise without the row."""


def is_far(values: Floats, expected: Floats) -> Bools:
    """Whether one of the two is over twice the size of the other."""
    sizes, usual = np.abs(values), np.abs(expected)
    return np.asarray((sizes > 2 * usual) | (usual > 2 * sizes))


class Predictive:
    def __init__(self, measures: Sequence[Measure]) -> None:
        self.measures, self.marginals = measures, Marginals([each.profile for each in measures])
        self.positions = np.array([each.column for each in measures], np.int64)
        self.relations = Relations([relation for each in measures for relation in each.relations])
        self.relation_counts = np.array([len(each.relations) for each in measures], np.int64)
        self._first_relation = self.relation_counts.cumsum() - self.relation_counts
        self._scales, self._residuals = self.relations.scales, self.relations.residuals
        self.has, self.gain = self.relations.has, self.relations.gain

        contexts = [each.context for each in measures]
        self._with_baseline = np.where([bool(each) for each in contexts], self.positions, -1)
        self.in_time = np.array([bool(each and each.in_time) for each in contexts], bool)
        self.baseline_gain = np.array([each.gain if each else 0.0 for each in contexts])
        self.spike_leniency = np.array([each.leniency if each else 0.0 for each in contexts])
        self._baseline_scales = Scales.of([c.scale if c else Scale(RAW, 1.0) for c in contexts])
        self._departures = Distributions([c.departures if c else STANDARD for c in contexts])

    def predict(self, rows: Rows, measure: Ints, picks: Ints) -> Predictions:
        """Of the cells of these measures, which are sorted, in these of the rows."""
        count, marginals = len(measure), self.marginals
        relation, best = np.full(count, -1), np.zeros(count)
        location, width = np.zeros(count), np.ones(count)
        for rank in range(self.relation_counts.max(initial=0)):
            own = np.flatnonzero(self.relation_counts[measure] > rank)
            by = self._first_relation[measure[own]] + rank
            middle, uncertainty, gain = self.relations.predict(rows, by, picks[own])
            own = own[better := np.flatnonzero(gain > best[own])]
            relation[own], best[own] = by[better], gain[better]
            location[own], width[own] = middle[better], uncertainty[better]

        expected, related = marginals.median[measure], np.flatnonzero(relation >= 0)
        by = relation[related]
        middle = location[related] + self._residuals.centre[by] * width[related]
        expected[related] = self._scales.take(by).inverse(middle)
        np.maximum(expected, 0, out=expected, where=marginals.positive[measure])
        baseline = rows.grid.baselines(self._with_baseline[measure], rows.origins(picks))
        return Predictions(measure, relation, location, width, expected, *baseline)

    def read(self, cells: Predictions, values: Floats) -> Likelihoods:
        marginals, at = self.marginals, cells.measure
        marginal, rarity = marginals.read(at, values)
        penalty, off_mass = marginals.sign_penalty(at, values), values != marginals.mass[at]
        based = np.flatnonzero(~np.isnan(cells.centre) & off_mass)
        if len(based):
            departures, stretch = self.departures(cells.take(based), values[based])
            density, surprise = self._departures.read(at[based], departures)
            marginal[based] = density + stretch - penalty[based]
            rarity[based] = surprise + penalty[based]

        density, surprise = marginal.copy(), rarity.copy()
        speaks = (cells.relation >= 0) & (off_mass | ~self.has("skips_mass", cells.relation))
        if len(picks := np.flatnonzero(speaks)):
            by, width, own = cells.relation[picks], cells.width[picks], values[picks]
            scales = self._scales.take(by)
            residuals = (scales.forward(own) - cells.location[picks]) / width
            given, unlikely = self._residuals.read(by, residuals)
            density[picks] = given + np.log(scales.slope(own) / width) - penalty[picks]
            surprise[picks] = unlikely + penalty[picks]
        odd = np.flatnonzero(rarity > ODD_SURPRISE)
        odd = odd[~self.explains(cells.take(odd), values[odd], surprise[odd])]
        density[odd] = np.minimum(density[odd], marginal[odd] + COLUMN_ALLOWANCE)
        surprise[odd] = np.maximum(surprise[odd], rarity[odd])
        # A reading has to suit both its neighbours and its row.
        timed = based[self.in_time[at[based]]]
        density[timed] = np.minimum(density[timed], marginal[timed])
        surprise[timed] = np.maximum(surprise[timed], rarity[timed])
        missing = np.isnan(values)
        density[missing] = surprise[missing] = marginal[missing] = rarity[missing] = 0.0
        return Likelihoods(density, surprise, marginal, rarity)

    def explains(self, cells: Predictions, values: Floats, surprise: Floats) -> Bools:
        """Whether each value is about what its row expects, and much nearer it than the median."""
        distance = np.abs(values - self.marginals.median[cells.measure])
        nearer = np.abs(values - cells.expected) < EXPLAINED_SHARE * distance
        return np.asarray(nearer & (surprise < EXPLAINED_SURPRISE))

    def glares(self, cells: Predictions, values: Floats) -> Bools:
        """Whether each is many deviations from what its row expects, and under half or over twice
        that. No fitted tail may excuse it."""
        found, related = np.zeros(len(values), bool), np.flatnonzero(cells.relation >= 0)
        by, own = cells.relation[related], values[related]
        miss = np.abs(self._scales.take(by).forward(own) - cells.location[related])
        found[related] = miss > GLARING * self._residuals.spread[by] * cells.width[related]
        found &= (values != self.marginals.mass[cells.measure]) & (
            self.gain[cells.relation] > STRONG_GAIN
        )
        return found & is_far(values, cells.expected)

    def departures(self, cells: Predictions, values: Floats) -> tuple[Floats, Floats]:
        """From the baseline, in widths, and the log of the derivative by the value."""
        scales = self._baseline_scales.take(cells.measure)
        return in_widths(scales, values, cells.centre, cells.spread)

    def best_guess(self, cells: Predictions) -> Floats:
        """What the row expects, or the baseline where that predicts better."""
        better = self.gain[cells.relation] < self.baseline_gain[cells.measure]
        better &= ~self.has("formula", cells.relation)
        guess = np.where(better & ~np.isnan(cells.centre), cells.centre, cells.expected)
        return self.marginals.rounded(cells.measure, guess)

    def row_bounds(self, cells: Predictions, surprise: float) -> Floats:
        """The lowest and the highest values with no more than this surprise, by cells: given the
        row, or by the column alone where there is no relation."""
        bounds = self.marginals.bounds(surprise)[:, cells.measure]
        related = np.flatnonzero(cells.relation >= 0)
        by = cells.relation[related]
        places = self._residuals.bounds(by, surprise) * cells.width[related]
        bounds[:, related] = self._scales.take(by).inverse(places + cells.location[related])
        return np.maximum(bounds, 0, out=bounds, where=self.marginals.positive[cells.measure])

    def baseline_bounds(self, cells: Predictions, surprise: float) -> Floats:
        """The same, given the baseline; NaN where there is none."""
        scales = self._baseline_scales.take(cells.measure)
        reach = self._departures.bounds(cells.measure, surprise) * cells.spread
        bounds = scales.inverse(scales.forward(cells.centre) + reach * scales.slope(cells.centre))
        in_group = short_of_gross(bounds, cells.centre, cells.spread)
        return np.where(self.in_time[cells.measure], bounds, in_group)
