"""Some measures, each as it was and then as it will be."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints, frozen
from farout.engine.data import Data, Partition
from farout.engine.passes import TASK_CELLS
from farout.engine.summary import Summary
from farout.engine.table import Table
from farout.tables.batch import Batch, encoded
from farout.tables.layout import Layout
from farout.tables.patch import Patch
from farout.tables.source import Part, as_floats, is_quantity, unnamed
from farout.threads import in_blocks

PatchMaker: TypeAlias = Callable[[pl.DataFrame], Patch]
"""From a part's rows to its patch. It pickles."""
STATISTICS = ("count", "mean", "median", "std")
# With more of its cells edited than this, summarising a table is quicker than listing them.
LISTED_SHARE = 0.05
# Subtracting all but this share of a variance leaves too few sound digits.
LEAST_VARIANCE_KEPT = 1e-3


class Moves(NamedTuple):
    """An entry for each edited cell."""

    column: Ints
    old: Floats
    new: Floats


def compared_columns(frame: pl.DataFrame, patch: Patch, layout: Layout) -> Iterator[Floats]:
    """One at a time. Each cell of a dropped row is missing."""
    for column in layout:
        yield (values := frozen(encoded(frame.get_column(column.name), column)))
        edit = patch.edits.get(column.name)
        if edit is not None or len(patch.drop.rows):
            values = values.copy()
            if edit is not None:
                values[edit.rows] = _measured(edit.values)
            values[patch.drop.rows] = np.nan
        yield frozen(values)


def compared_data(table: Table, patchers: Sequence[PatchMaker], layout: Layout) -> Data:
    pairs = zip(table.source.parts, patchers, strict=True)
    partitions: list[Partition] = [_Compared(part, patcher, layout) for part, patcher in pairs]
    return Data(_twice(layout), partitions, table.source.held, mapper=table.mapper)


def figures_of(summary: Summary) -> Floats:
    """By statistic and column."""
    return np.array([getattr(summary, name)[:, 0] for name in STATISTICS])


def moves_in(frame: pl.DataFrame, patch: Patch, layout: Layout) -> Moves | None:
    """None if they are too many to be worth listing."""
    edits = {at: patch.edits[name] for at, name in enumerate(layout.names) if name in patch.edits}
    counts = [len(edit.rows) for edit in edits.values()]
    if len(patch.drop.rows) or sum(counts) > LISTED_SHARE * frame.height * len(layout):
        return None
    old = [_measured(frame.get_column(layout.names[at]), edit.rows) for at, edit in edits.items()]
    new = [_measured(edit.values) for edit in edits.values()]
    columns = np.repeat(np.array(list(edits), np.int64), counts)
    return Moves(columns, np.concatenate([[], *old]), np.concatenate([[], *new]))


def held_figures(before: Summary, moves: Sequence[Moves | None], both: Data) -> Floats:
    """`figures_of` both. Only the columns whose moves do not settle them are summarised anew, and
    a few at a time, so that memory never holds the table twice."""
    figures = np.repeat(figures_of(before), 2, axis=1)
    unsettled = np.arange(len(before.data.layout))
    if len(listed := [each for each in moves if each is not None]) == len(moves):
        joined = Moves(*map(np.concatenate, zip(*listed, strict=True)))
        unsettled = _adjust(figures[:, 1::2], before.middle[:, 0], joined)

    def summarise(start: int, stop: int) -> None:
        columns = (2 * unsettled[start:stop] + 1).tolist()
        figures[:, columns] = figures_of(Summary(both.select(columns).loaded()))

    in_blocks(summarise, len(unsettled), max(1, TASK_CELLS // both.rows))
    return figures


def _adjust(figures: Floats, middle: Floats, moves: Moves) -> Ints:
    """Update the figures for the moves, and give the columns for which that is not enough.

    The count and median stand if every value is finite and stays on its side of the middle.
    """
    (count, mean, _, std), (column, old, new) = figures, moves
    total = partial(np.bincount, column, minlength=len(count))
    lower, upper = middle[column].T
    stays = ((old < lower) & (new <= lower)) | ((old > upper) & (new >= upper))
    with np.errstate(all="ignore"):
        was, now = ((values - mean[column]) / std[column] for values in (old, new))
        shift = total(now - was) / count
        kept = 1 + (total(now**2 - was**2) - count * shift**2) / (count - 1)
        sound = (total(~stays) == 0) & np.isfinite(kept) & (kept > LEAST_VARIANCE_KEPT)
        mean[sound] += (shift * std)[sound]
        std[sound] *= np.sqrt(kept[sound])
    return np.flatnonzero(~sound & (total() > 0))


def _measured(cells: pl.Series, rows: Ints | slice = slice(None)) -> Floats:
    """A label counts as missing."""
    if cells.dtype == pl.Float64 and not cells.has_nulls():
        return cells.to_numpy()[rows]
    cells = unnamed(cells)[rows]
    return as_floats(cells).to_numpy() if is_quantity(cells.dtype) else np.full(len(cells), np.nan)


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
        chosen = range(2 * len(self.layout)) if self.chosen is None else self.chosen
        measures, sides = np.divmod(chosen, 2)
        needed, places = np.unique(measures, return_inverse=True)
        layout = self.layout.take(needed.tolist())
        batch = Batch(_twice(layout), list(compared_columns(frame, self.patcher(frame), layout)))
        return batch.select((2 * places + sides).tolist())

    def select(self, columns: Sequence[int]) -> Partition:
        chosen = columns if self.chosen is None else [self.chosen[at] for at in columns]
        return replace(self, chosen=chosen)
