"""Some cells with their values, and how likely each value is."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.predictive import Likelihoods, Predictions, Predictive
from farout.methods.auto.relations.rows import Rows


@dataclass(frozen=True, eq=False)
class Reading:
    row: Ints
    value: Floats
    predictions: Predictions
    likelihoods: Likelihoods

    @property
    def measure(self) -> Ints:
        return self.predictions.measure

    def take(self, picks: Ints) -> "Reading":
        likelihoods = Likelihoods(*(each[picks] for each in self.likelihoods))
        return Reading(
            self.row[picks], self.value[picks], self.predictions.take(picks), likelihoods
        )


def read(model: Predictive, rows: Rows, measure: Ints, row: Ints) -> Reading:
    """Of these cells, which are sorted by measure."""
    column = model.positions[measure]
    values = rows.grid.values[column, rows.origins(row)]
    for change in rows.changes:
        values = np.where(change.column[row] == column, change.value[row], values)
    predictions = model.predict(rows, measure, row)
    return Reading(row, values, predictions, model.read(predictions, values))


def read_all(model: Predictive, rows: Rows) -> Reading:
    """Of every cell, a measure at a time."""
    measures, count = len(model.measures), len(rows.grid)
    measure, row = np.repeat(np.arange(measures), count), np.tile(np.arange(count), measures)
    return read(model, rows, measure, row)


def standardised(model: Predictive, cells: Reading) -> Floats:
    """About the normal deviate that is as surprising as each value, with its side as the sign."""
    # Polya's approximation of the normal distribution is close near 0, and within 12% in the tails.
    surprise = np.maximum(cells.likelihoods.surprise, 0)
    size = np.sqrt(np.pi / 2 * np.maximum(surprise - np.log(2 - np.exp(-surprise)), 0))
    return np.asarray(size * np.sign(cells.value - model.best_guess(cells.predictions)))
