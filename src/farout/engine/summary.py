"""Exact statistics of the finite values in every column and group, each computed on first use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from farout import kernels
from farout.arrays import Floats, Ints
from farout.caching import cached_property
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.engine.moments import Moments, compiled_moments, merged_moments, moments_of
from farout.engine.passes import BLOCK_ROWS, column_pass
from farout.engine.quantiles import order_statistics
from farout.engine.ranks import Positions
from farout.tables.batch import Batch


@dataclass(frozen=True, eq=False)
class Summary:
    """Every statistic is an array of columns by groups, NaN where there are too few values."""

    data: Data

    @property
    def count(self) -> Ints:
        known: Ints | None = self.data.memo.get("count")
        return self._moments.size if known is None else known

    @property
    def mean(self) -> Floats:
        return self._where(1, self._moments.mean)

    @property
    def std(self) -> Floats:
        """The sample standard deviation, with n - 1."""
        return self._where(2, self._moments.norm / np.sqrt(np.maximum(self._moments.size - 1, 1)))

    @property
    def minimum(self) -> Floats:
        return self._where(1, self._moments.minimum)

    @property
    def maximum(self) -> Floats:
        return self._where(1, self._moments.maximum)

    @cached_property
    def median(self) -> Floats:
        return self.quantiles([0.5])[..., 0]

    def at(self, positions: Positions) -> Floats:
        """The sorted values at some positions, along a third axis."""
        self.data.memo["count"], values = order_statistics(self.data, positions)
        return values

    def quantiles(self, shares: Sequence[float]) -> Floats:
        """Interpolated as NumPy does, along a third axis."""
        return self.at(lambda size: (size - 1) * np.array(shares))

    def distances(self, centre: Floats, *, zeros: bool = True) -> "Summary":
        """The summary of each value's distance from its centre, with or without those of 0."""
        return Summary(self.data.derive(partial(_distances, centre, zeros)))

    @property
    def _moments(self) -> Moments:
        if "moments" not in self.data.memo:
            compiled = self.data.rows * len(self.data.layout) >= kernels.least_cells
            work, block = (
                partial(_column_moments, compiled),
                4 * BLOCK_ROWS if compiled else BLOCK_ROWS,
            )
            columns = column_pass(self.data, work, merged_moments, block=block)
            self.data.memo["moments"] = Moments(*map(np.array, zip(*columns, strict=True)))
        moments: Moments = self.data.memo["moments"]
        return moments

    def _where(self, least: int, statistic: Floats) -> Floats:
        return np.where(self._moments.size >= least, statistic, np.nan)


def _column_moments(compiled: bool, _: int, values: Floats, groups: Groups) -> Moments:
    return (compiled_moments if compiled else moments_of)(values, groups)


def _distances(centre: Floats, zeros: bool, batch: Batch) -> Batch:
    groups = Groups(batch.groups)

    def measured(column: int, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            distance = values - groups.each(centre[column])
        np.abs(distance, out=distance)
        return distance if zeros else np.where(distance == 0, np.nan, distance)

    return batch.mapped(measured)
