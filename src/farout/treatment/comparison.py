"""Some measures, each as it was and then as it will be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.data import Data, Partition
from farout.engine.passes import TASK_CELLS
from farout.engine.summary import Summary
from farout.engine.table import Table
from farout.tables.batch import Batch, encode
from farout.tables.layout import Layout
from farout.tables.patch import Patch
from farout.tables.source import Part, as_floats, is_quantity
from farout.threads import in_blocks

PatchMaker: TypeAlias = Callable[[pl.DataFrame], Patch]
"""From a part's rows to its patch. It pickles."""
STATISTICS = ("count", "mean", "median", "std")


def compared_batch(frame: pl.DataFrame, patch: Patch, layout: Layout) -> Batch:
    """A label counts as missing, and so does each cell of a dropped row."""

    def treated(column: int, values: Floats) -> Floats:
        edit = patch.edits.get(layout.names[column])
        if edit is None and not len(patch.drop.rows):
            return values
        values = values.copy()
        if edit is not None:
            numbers = is_quantity(edit.values.dtype)
            values[edit.rows] = as_floats(edit.values).to_numpy() if numbers else np.nan
        values[patch.drop.rows] = np.nan
        return values

    before = encode(frame, layout)
    pairs = zip(before.columns, before.mapped(treated).columns, strict=True)
    return Batch(_twice(layout), [column for pair in pairs for column in pair])


def compared_data(table: Table, patchers: Sequence[PatchMaker], layout: Layout) -> Data:
    pairs = zip(table.source.parts, patchers, strict=True)
    partitions: list[Partition] = [_Compared(part, patcher, layout) for part, patcher in pairs]
    return Data(_twice(layout), partitions, table.source.held, mapper=table.mapper)


def figures_of(summary: Summary) -> Floats:
    """By statistic and column."""
    return np.array([getattr(summary, name)[:, 0] for name in STATISTICS])


def held_summaries(both: Data) -> list[Floats]:
    """The figures of a few columns at a time, so that memory never holds the table twice."""

    def figures(start: int, stop: int) -> Floats:
        return figures_of(Summary(both.select(range(start, stop)).loaded()))

    return in_blocks(figures, len(both.layout), 2 * max(1, TASK_CELLS // both.rows))


def _twice(layout: Layout) -> Layout:
    return replace(layout, columns=tuple(column for column in layout for _ in range(2)))


@dataclass(frozen=True)
class _Compared:
    part: Part
    patcher: PatchMaker
    layout: Layout
    chosen: Sequence[int] | None = None

    @property
    def rows(self) -> int:
        return self.part.rows

    def load(self) -> Batch:
        frame = self.part.read()
        if self.chosen is None:
            return compared_batch(frame, self.patcher(frame), self.layout)
        measures, sides = np.divmod(self.chosen, 2)
        needed, places = np.unique(measures, return_inverse=True)
        batch = compared_batch(frame, self.patcher(frame), self.layout.take(needed.tolist()))
        return batch.select((2 * places + sides).tolist())

    def select(self, columns: Sequence[int]) -> Partition:
        chosen = columns if self.chosen is None else [self.chosen[at] for at in columns]
        return replace(self, chosen=chosen)
