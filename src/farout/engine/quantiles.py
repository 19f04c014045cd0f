"""Exact order statistics of every column and group, in bounded memory.

A short table is sorted; a long or streamed one is searched with brackets.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.brackets import KEPT_VALUES, BracketSearch
from farout.engine.bundles import over_bundles
from farout.engine.data import Data
from farout.engine.groups import Groups, ascending
from farout.engine.passes import KERNEL_ROWS, over_blocks
from farout.engine.ranks import Positions, at_ranks, ranks_around, wanted_positions
from farout.tables.batch import Batch
from farout.threads import on_threads

# Up to here, sorting a column is quicker than bracketing it.
SORTED_ROWS, SORTED_CELLS = 40_000, 200_000
# With more groups, a sample has too few rows of each, and whole groups are sorted instead.
MOST_BRACKETED_GROUPS = 500
# Up to this many cells, all the columns are copied into one array and handled in one call.
STACKED_CELLS = 4_000_000


def interpolated(positions: Positions, size: Ints, pairs: Floats) -> Floats:
    """The values at the positions, from their `neighbours`."""
    share = wanted_positions(positions, size) % 1
    lower, upper = pairs[..., 0], pairs[..., 1]
    # Halved first, so that the gap between two huge values cannot overflow.
    between = np.where(
        share == 0.5, lower / 2 + upper / 2, lower + (upper / 2 - lower / 2) * 2 * share
    )
    return np.where(size[..., None] > 0, between, np.nan)


def is_sorted_whole(data: Data) -> bool:
    if data.held:
        return data.rows <= SORTED_ROWS or data.groups is not None or data.cells < SORTED_CELLS
    return data.rows <= SORTED_ROWS and data.cells <= KEPT_VALUES


def neighbours(data: Data, positions: Positions) -> tuple[Ints, Floats]:
    """By column and group: how many values are finite, and the two around each position."""
    if is_sorted_whole(data):
        return _by_sorting(data.draw(data.rows), data.group_count, positions)
    if data.group_count > MOST_BRACKETED_GROUPS:
        bundles = over_bundles(data, partial(_of_bundle, positions), "Summarising")
        groups, sizes, pairs = zip(*bundles, strict=True)
        order = np.argsort(np.concatenate(groups))
        return np.hstack(sizes)[:, order], np.hstack(pairs)[:, order]
    if data.held and len(data.layout) > 1 and data.rows >= KERNEL_ROWS // 2:
        # A column at a time, so that what is kept of it is still in the cache when it is needed.
        columns = [data.select([at]) for at in range(len(data.layout))]
        found = on_threads(lambda column: BracketSearch(column, positions).finished(), columns)
        sizes, pairs = zip(*found, strict=True)
        return np.concatenate(sizes), np.concatenate(pairs)
    return BracketSearch(data, positions).finished()


def _of_bundle(positions: Positions, groups: Ints, data: Data) -> tuple[Ints, Ints, Floats]:
    if not data.held:
        return groups, *neighbours(data, positions)
    batch = data.draw(data.rows)
    numbered = replace(batch, groups=np.searchsorted(groups, np.asarray(batch.groups)))
    return groups, *_by_sorting(numbered, len(groups), positions)


def _by_sorting(batch: Batch, group_count: int, positions: Positions) -> tuple[Ints, Floats]:
    groups = Groups(batch.groups, group_count)
    size = np.zeros((len(batch.layout), group_count), np.int64)
    pairs = np.zeros(ranks_around(positions, size).shape)

    def picked(stack: Floats, finite: Ints) -> Floats:
        return np.where(
            finite[:, None, None] > 0, at_ranks(stack, ranks_around(positions, finite)), 0.0
        )

    def select(column: int, _: slice) -> None:
        for members, stack, finite in groups.sorted(batch.column(column)):
            size[column, members] = finite
            pairs[column, members] = picked(stack, finite)

    if batch.groups is None and 0 < len(batch) * len(size) <= STACKED_CELLS:
        stack, finite = ascending(np.array(batch.columns))  # Every column in one call.
        return finite[:, None], picked(stack, finite)[:, None]
    groups.prepare_sorting()
    over_blocks(batch, select, range(len(size)), max(len(batch), 1))
    return size, pairs
