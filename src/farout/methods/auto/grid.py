"""A batch as the default method reads it: its cells, and what other rows expect of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.scales import LARGEST
from farout.tables.batch import Batch


class Baseline(NamedTuple):
    """The parts of a batch's `Context`, for some cells. They are NaN where a cell has none."""

    centre: Floats
    width: Floats
    mark: Floats


@dataclass(frozen=True, eq=False)
class Grid:
    values: Floats
    """Columns by rows."""
    context: Baseline
    """The measures that have context, by rows."""
    places: Ints
    """Where each column stands among those, or -1."""

    @classmethod
    def of(cls, batch: Batch) -> "Grid":
        """A copy, without infinite values, and capped so that no slip overflows."""
        cells, places = batch.cells, np.full(len(batch.layout), -1)
        parts = [np.zeros((0, len(batch)))] * 3
        if context := batch.context:
            places[context.columns] = np.arange(len(context.columns))
            parts = [_capped(each) for each in (context.centre, context.width, context.mark)]
        values = _capped(cells.T if isinstance(cells, np.ndarray) else cells)
        return cls(values, Baseline(*parts), places)

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: Ints) -> "Grid":
        """A copy of some rows."""
        parts = Baseline(*(each.take(rows, axis=1) for each in self.context))
        return Grid(self.values.take(rows, axis=1), parts, self.places)

    def baseline(self, column: int) -> Baseline:
        if (place := self.places[column]) < 0:
            return Baseline(*np.full((3, len(self)), np.nan))
        return Baseline(*(each[place] for each in self.context))

    def baselines(self, column: Ints, row: Ints) -> Baseline:
        """Of cells in any columns, which broadcast against the rows. -1 is a column without one."""
        if not len(self.context.centre):
            return Baseline(*np.full((3, *np.broadcast(column, row).shape), np.nan))
        places = np.append(self.places, -1)[column]
        cells, absent = np.maximum(places, 0) * len(self) + row, np.where(places < 0, np.nan, 0)
        return Baseline(*(each.take(cells) + absent for each in self.context))


def _capped(cells: object) -> Floats:
    values = np.array(cells, np.float64, order="C")
    values[~np.isfinite(values)] = np.nan
    return np.clip(values, -LARGEST, LARGEST, out=values)
