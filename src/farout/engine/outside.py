"""The cells of a batch that lie outside limits, sought in the way that suits its shape."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from farout import kernels
from farout.arrays import Floats, Ints
from farout.engine.groups import Groups
from farout.engine.passes import BLOCK_ROWS, KERNEL_ROWS, over_blocks
from farout.engine.quantiles import STACKED_CELLS
from farout.tables.batch import Batch

R = TypeVar("R")

# In a shorter column, calling the kernel costs more time than it saves.
LONG_ROWS = BLOCK_ROWS // 4


def outside(
    batch: Batch, bounds: Floats, describe: Callable[[Ints | int, Ints, Floats], R]
) -> list[R]:
    """`describe(columns, rows, values)` of those cells. `bounds` is by side, column and group."""
    width, groups = len(batch.layout), Groups(batch.groups)
    if groups.codes is None and len(batch) >= max(kernels.least_cells // width, LONG_ROWS):
        return _in_long_columns(batch, bounds[..., 0], describe)
    if groups.codes is None and len(batch) * width <= STACKED_CELLS:
        stack = np.array(batch.columns)
        cells = beyond(stack, bounds[0, :, :1], bounds[1, :, :1])
        columns, rows = np.divmod(cells, max(len(batch), 1))
        return [describe(columns, rows, stack.take(cells))]

    def in_block(column: int, span: slice) -> tuple[Ints, Floats]:
        values, members = batch.column(column)[span], groups.take(span)
        rows = beyond(values, members.each(bounds[0, column]), members.each(bounds[1, column]))
        return rows + span.start, values.take(rows)

    columns_found = over_blocks(batch, in_block, range(width))
    joined = [[*map(np.concatenate, zip(*own, strict=True))] for own in columns_found]
    if len(batch) >= LONG_ROWS:
        return [describe(column, *cells) for column, cells in enumerate(joined)]
    columns = np.repeat(np.arange(width), [len(rows) for rows, _ in joined])
    return [describe(columns, *map(np.concatenate, zip(*joined, strict=True)))]


def beyond(values: Floats, low: Floats, high: Floats) -> Ints:
    return np.flatnonzero((values < low) | (values > high))


def _in_long_columns(
    batch: Batch, bounds: Floats, describe: Callable[[int, Ints, Floats], R]
) -> list[R]:
    from farout.kernels.sieve import outside as listed

    def in_block(column: int, span: slice) -> R:
        values = batch.column(column)[span]
        rows = np.empty(len(values) + 1, np.int64)
        rows = rows[: listed(values, bounds[0, column], bounds[1, column], rows)]
        return describe(column, rows + span.start, values.take(rows))

    blocks = over_blocks(batch, in_block, range(len(batch.layout)), KERNEL_ROWS)
    return [each for own in blocks for each in own]
