"""A table's whole columns, for the constraints that tie one row to others."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.caching import cached_property
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.engine.table import Table
from farout.findings.found import Found
from farout.methods.auto.marginal.digits import step_of
from farout.methods.time.keys import combined, ranks_of
from farout.methods.time.timeline import Timeline
from farout.tables.batch import Batch, as_labels
from farout.tables.cells.totals import totals_in
from farout.tables.layout import Layout
from farout.tables.source import Part, as_floats, is_simple

# Rows on which a constraint is tried before it is tested on them all.
PROBE_ROWS = 256
MOST_KEYS = 8


Scan: TypeAlias = Callable[[pl.DataFrame, Mapping[str, Any]], Sequence[Found]]
"""Gives the cell model's findings in a frame that is made from the columns, with these options."""


class Sequenced(NamedTuple):
    """The rows that have an earlier one in their series, in order, and those earlier ones."""

    rows: Ints
    before: Ints


@dataclass(frozen=True, eq=False)
class Columns:
    table: Table
    offered: Layout
    """The columns that the user did not leave out, with their roles."""
    data: Data
    """Holds the measures, without the cells that rules settle."""
    timeline: Timeline | None
    by: Sequence[str] = ()
    ends_in_total: bool = False
    """If so, the last row is blank in `data`."""
    _codes: dict[str, Ints] = field(default_factory=dict, init=False)
    _steps: dict[int, float] = field(default_factory=dict, init=False)

    def without(self, names: Collection[str]) -> "Columns":
        kept = [at for at, name in enumerate(self.data.layout.names) if name not in names]
        return replace(self, data=self.data.select(kept)) if names else self

    @cached_property
    def names(self) -> list[str]:
        """Of the measures, which constraints know by their positions here."""
        return self.data.layout.measures

    @cached_property
    def keys(self) -> list[str]:
        """The columns whose values may name a group of rows."""
        schema = self.table.source.schema
        others = [each.name for each in self.offered if each.role != "measure"]
        return sorted(name for name in {*others, *self.by} if is_simple(schema[name]))

    @cached_property
    def recurring(self) -> dict[str, Ints]:
        """The codes of a few keys whose values recur."""
        keys = {name: self.codes(name) for name in self.keys[:MOST_KEYS]}
        return {name: c for name, c in keys.items() if 1 < c.max() <= self.table.rows / 1.8}

    @cached_property
    def values(self) -> Sequence[Floats]:
        """Each measure's column."""
        parts = list(self.data.map(partial(_columns_at, self.data.layout.having("measure"))))
        return (
            parts[0] if len(parts) == 1 else [np.concatenate(c) for c in zip(*parts, strict=True)]
        )

    @cached_property
    def with_totals(self) -> list[Floats]:
        """The same, with the values of the totals that the reader set aside."""
        values = [self.column(at) for at in range(len(self.names))]
        for start, part in zip(self.table.starts.tolist(), self.table.source.parts, strict=False):
            rows, totals = totals_in(part, self.names)
            for name, column in totals.items():
                values[self.names.index(name)][start + rows] = as_floats(column).to_numpy()
        if self.ends_in_total:
            last = self.table.take([self.table.rows - 1], self.names)
            for own, cell in zip(values, last, strict=True):
                own[-1:] = as_floats(cell).to_numpy()
        return values

    @cached_property
    def probe(self) -> Floats:
        """Measures by a few rows that their content picks, whatever their order."""
        cells = self.data.sample(PROBE_ROWS).matrix.T[self.data.layout.having("measure")]
        return np.where(np.isinf(cells), np.nan, cells)

    def at(self, rows: Ints) -> Floats:
        """Measures by these rows. An infinite cell counts as missing."""
        cells = np.array([each[rows] for each in self.values]).reshape(len(self.names), len(rows))
        return np.where(np.isinf(cells), np.nan, cells)

    def column(self, at: int) -> Floats:
        return np.where(np.isinf(self.values[at]), np.nan, self.values[at])

    def step(self, at: int) -> float:
        """A measure's resolution, which is tiny if it is not rounded."""
        if at not in self._steps:
            values = self.values[at]
            values = np.sort(values[np.isfinite(values)])
            size = float(np.abs(values[len(values) // 2])) if len(values) else 0.0
            self._steps[at] = step_of(values) or 1e-9 * size or 1.0
        return self._steps[at]

    def read(self, names: Sequence[str]) -> pl.DataFrame:
        return pl.concat(self.table.mapper(partial(_read, names), self.table.source.parts))

    def labels(self, name: str) -> pl.Series:
        return as_labels(self.read([name]).to_series())

    def codes(self, name: str) -> Ints:
        """A number from 1 for each value of a key, and 0 for a blank."""
        if name not in self._codes:
            at = self.data.layout.positions.get(name)
            if at is not None and self.data.layout[at].levels:
                coded = np.concatenate([c for (c,) in self.data.map(partial(_columns_at, [at]))])
                self._codes[name] = np.nan_to_num(coded + 1).astype(np.int64)
            else:
                self._codes[name] = codes_of(self.read([name]).to_series())
        return self._codes[name]

    def groups(self, names: Sequence[str]) -> Ints:
        """A number from 0 for each combination of some keys."""
        groups: Ints = np.zeros(self.table.rows, np.int64)
        for codes in map(self.codes, names):
            groups = combined(groups, codes)
        return groups

    @cached_property
    def placed(self) -> tuple[Ints, Floats]:
        """Each row's series and time; or, without time, its group and its position."""
        if (timeline := self.timeline) is None:
            return self.groups(self.by), np.arange(self.table.rows, dtype=float)
        return timeline.place(self.read(timeline.columns), 0, self.table.rows)

    @cached_property
    def sequenced(self) -> Sequenced:
        if not (self.timeline or self.by):
            order = np.arange(self.table.rows)
            return Sequenced(order[1:], order[:-1])
        series, time = self.placed
        order = np.lexsort((time, series)) if self.timeline else Groups(series).order
        order = order[~np.isnan(time[order])]
        same = series[order[1:]] == series[order[:-1]]
        return Sequenced(order[1:][same], order[:-1][same])


def codes_of(key: pl.Series) -> Ints:
    plain = key.dtype.is_integer() or (key.dtype.is_float() and not np.isnan(key.to_numpy()).any())
    return ranks_of(key if plain else as_labels(key))


def _columns_at(positions: Sequence[int], batch: Batch) -> list[Floats]:
    return [batch.column(at) for at in positions]


def _read(names: Sequence[str], part: Part) -> pl.DataFrame:
    return part.read(names)
