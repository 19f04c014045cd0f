"""Some measures as they were, followed by the same measures as they will be."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.data import Data, Loaded, Partition
from farout.engine.table import Table
from farout.tables.batch import Batch, encode
from farout.tables.layout import Layout
from farout.tables.patch import Patch
from farout.tables.source import Part, as_floats, is_quantity
from farout.threads import on_threads

PatchMaker: TypeAlias = Callable[[pl.DataFrame], Patch]
"""From a part's rows to its patch. It pickles."""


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
    return Batch(_twice(layout), [*before.columns, *before.mapped(treated).columns])


def compared_data(table: Table, patchers: Sequence[PatchMaker], layout: Layout) -> Data:
    pairs = zip(table.source.parts, patchers, strict=True)
    partitions: list[Partition] = [_Compared(part, patcher, layout) for part, patcher in pairs]
    if table.source.held:
        partitions = list(on_threads(lambda each: Loaded(each.load()), partitions))
    return Data(_twice(layout), partitions, table.source.held, mapper=table.mapper)


def _twice(layout: Layout) -> Layout:
    return replace(layout, columns=layout.columns * 2)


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
        batch = compared_batch(frame, self.patcher(frame), self.layout)
        return batch if self.chosen is None else batch.select(self.chosen)

    def select(self, columns: Sequence[int]) -> Partition:
        chosen = columns if self.chosen is None else [self.chosen[at] for at in columns]
        return replace(self, chosen=chosen)
