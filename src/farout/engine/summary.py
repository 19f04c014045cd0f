"""Exact statistics of the finite values in every column and group, each computed on first use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from farout import kernels
from farout.arrays import Floats, Ints
from farout.engine.brackets import BracketSearch
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.engine.moments import Moments, compiled_moments, merged_moments, moments_of
from farout.engine.passes import BLOCK_ROWS, ColumnWork, column_pass
from farout.engine.quantiles import interpolated, neighbours
from farout.engine.ranks import Positions, wanted_positions
from farout.engine.sieve import Sieved, merged_sieves
from farout.tables.batch import Batch

# How many times as long NumPy takes over moments by group.
GROUPED_COST = 10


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

    @property
    def median(self) -> Floats:
        middle = self.middle
        return interpolated(_middle, self.count, middle[..., None, :])[..., 0]

    @property
    def middle(self) -> Floats:
        """The two values on either side of the median, along a third axis."""
        if "middle" not in self.data.memo:
            self.at(_middle)
        middle: Floats = self.data.memo["middle"]
        return middle

    def at(self, positions: Positions) -> Floats:
        """The sorted values at some positions, along a third axis."""
        return self.noted(positions, *neighbours(self.data, positions))

    def noted(self, positions: Positions, size: Ints, pairs: Floats) -> Floats:
        """`at`, from a finished search. If that found the middle too, it is remembered."""
        self.data.memo["count"] = size
        wanted = wanted_positions(positions, size) == wanted_positions(_middle, size)
        for target in np.flatnonzero(wanted.all(axis=(0, 1))):
            self.data.memo["middle"] = pairs[:, :, target]
        return interpolated(positions, size, pairs)

    def quantiles(self, shares: Sequence[float]) -> Floats:
        """Interpolated as NumPy does, along a third axis."""
        return self.at(lambda size: (size - 1) * np.array(shares))

    def distances(self, centre: Floats, *, zeros: bool = True) -> "Summary":
        """The summary of each value's distance from its centre, with or without those of 0."""
        return Summary(self.data.derive(partial(_distances, centre, zeros)))

    @property
    def _moments(self) -> Moments:
        if "moments" not in self.data.memo:
            compiled = _compiles(self.data)
            work, block = partial(_column_moments, compiled), BLOCK_ROWS * (4 if compiled else 1)
            self.data.memo["moments"] = _stacked(
                column_pass(self.data, work, merged_moments, block=block)
            )
        moments: Moments = self.data.memo["moments"]
        return moments

    def _where(self, least: int, statistic: Floats) -> Floats:
        return np.where(self._moments.size >= least, statistic, np.nan)


Gathered: TypeAlias = list[tuple[Moments, list[Sieved]]]


class Gathering:
    """The moments and medians of an ungrouped table, from a pass that is made for something else.

    Give `add` the result of `work` on each partition's columns, which may be made one at a time.
    """

    def __init__(self, data: Data) -> None:
        self._data, self._search = data, BracketSearch(data, _middle)
        self._columns, self._gathered = self._search.unsettled(), Gathered()
        places = {column: at for at, column in enumerate(self._columns)}
        each = partial(_gather, _compiles(data), self._search.sieve(self._columns), places)
        self.work: Callable[[Iterable[Floats]], Gathered] = partial(_gather_all, each)

    def add(self, gathered: Gathered) -> None:
        pairs = zip(self._gathered, gathered, strict=False)
        self._gathered = [*map(_merged_gatherings, pairs)] or gathered

    def summary(self) -> Summary:
        """A median that its bracket missed takes passes of its own."""
        data, search = self._data, self._search
        search.advance(self._columns, [merged_sieves(self._gathered[c][1]) for c in self._columns])
        data.memo["moments"] = _stacked([moments for moments, _ in self._gathered])
        (summary := Summary(data)).noted(_middle, *search.finished())
        return summary


def _gather_all(
    gather: ColumnWork[tuple[Moments, list[Sieved]]], columns: Iterable[Floats]
) -> Gathered:
    return [gather(at, values, Groups(None)) for at, values in enumerate(columns)]


def _gather(
    compiled: bool,
    sieve: ColumnWork[Sieved],
    places: Mapping[int, int],
    column: int,
    values: Floats,
    groups: Groups,
) -> tuple[Moments, list[Sieved]]:
    sieves = [sieve(places[column], values, groups)] if column in places else []
    return _column_moments(compiled, column, values, groups), sieves


def _merged_gatherings(
    pieces: Sequence[tuple[Moments, list[Sieved]]],
) -> tuple[Moments, list[Sieved]]:
    sieves = [each for _, some in pieces for each in some]
    return merged_moments([moments for moments, _ in pieces]), sieves and [merged_sieves(sieves)]


def _middle(size: Ints) -> Floats:
    return (size - 1) / 2


def _compiles(data: Data) -> bool:
    return data.cells * (1 if data.groups is None else GROUPED_COST) >= kernels.least_cells


def _stacked(columns: Sequence[Moments]) -> Moments:
    return Moments(*map(np.array, zip(*columns, strict=True)))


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
