"""Rare heaps at the bottom of a column, such as the zero duration of a job that never ran.

Such rows are each other's neighbours and lie next to the smallest ordinary values, so no distance
sets them apart.
"""

import math
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints, Singles
from farout.requiring import require_indices, require_shape

# A heap holds at least this share of a column's values, and this many. Fewer may lie below it.
LEAST_SHARE, LEAST_ROWS = 0.005, 4


@dataclass(frozen=True, eq=False)
class Floors:
    columns: Ints
    values: Singles
    lifts: Floats
    """What a row at or below each floor adds to its score."""

    @classmethod
    def fit(cls, rows: Singles, weight: float) -> "Floors":
        """A heap with the share p of the values lifts by `weight` times log(1 / 2p), if p < 1/2."""
        floors, lifts = np.zeros(rows.shape[1], np.float32), np.zeros(rows.shape[1])
        for at, column in enumerate(np.sort(rows.T, axis=1)):
            values = column[~np.isnan(column)]
            least = max(math.ceil(LEAST_SHARE * len(values)), LEAST_ROWS)
            if len(values) > least:
                floors[at] = values[least - 1]
                start, stop = (values.searchsorted(floors[at], side) for side in ("left", "right"))
                # Of a flag's two values, neither is a floor.
                if stop - start >= least and (values[stop:] < values[-1]).any():
                    lifts[at] = weight * math.log(len(values) / (2 * stop))
        columns = np.flatnonzero(lifts > 0)
        return cls(columns, floors[columns], lifts[columns])

    def of(self, rows: Singles) -> Floats:
        """The lift of the rarest floor that each row is on."""
        on = rows.take(self.columns, axis=1) <= self.values
        return np.asarray((on * self.lifts).max(axis=1, initial=0.0))

    def check(self, width: int) -> None:
        require_shape(self.columns, [None], np.int64)
        require_indices(self.columns, width)
        require_shape(self.values, [len(self.columns)], np.float32)
        require_shape(self.lifts, [len(self.columns)])
