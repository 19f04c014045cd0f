"""Work on each column in blocks that stay in the processor's cache, merged across partitions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias, TypeVar

from farout.arrays import Floats
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.tables.batch import Batch
from farout.threads import on_threads

R = TypeVar("R")
ColumnWork: TypeAlias = Callable[[int, Floats, Groups], R]

# Rows in a block: large enough to hide the cost of a NumPy call, small enough to stay in cache.
BLOCK_ROWS = 1 << 17
# The same for a kernel, which reads each value once and so needs no cache.
KERNEL_ROWS = 1 << 20
# Cells in one thread's task: enough to outweigh handing it over.
TASK_CELLS = 1 << 20


def over_blocks(
    batch: Batch, work: Callable[[int, slice], R], columns: Sequence[int], block: int = BLOCK_ROWS
) -> list[list[R]]:
    """`work(column, rows)` on the pool: for each column, the results of its blocks in order."""
    spans = [slice(start, start + block) for start in range(0, max(len(batch), 1), block)]
    cells = [(column, rows) for column in columns for rows in spans]
    together = max(1, TASK_CELLS // max(1, min(block, len(batch))))
    tasks = [cells[at : at + together] for at in range(0, len(cells), together)]
    batch.columns  # noqa: B018 - transposed here, on every thread, rather than within one task
    done = on_threads(lambda task: [work(column, rows) for column, rows in task], tasks)
    flat = [result for results in done for result in results]
    return [flat[at : at + len(spans)] for at in range(0, len(flat), len(spans))]


def column_pass(
    data: Data,
    work: ColumnWork[R],
    merge: Callable[[Sequence[R]], R],
    label: str = "Summarising",
    block: int = BLOCK_ROWS,
) -> list[R]:
    """One pass: for each column, the merged results of `work(column, values, groups)`."""
    merged: list[R] = []
    for results in data.map(partial(_summarised, work, merge, data.group_count, block), label):
        merged = [merge(pair) for pair in zip(merged, results, strict=True)] if merged else results
    return merged


def _summarised(
    work: ColumnWork[R],
    merge: Callable[[Sequence[R]], R],
    group_count: int,
    block: int,
    batch: Batch,
) -> list[R]:
    groups = Groups(batch.groups, group_count)
    blocks = over_blocks(
        batch,
        lambda column, rows: work(column, batch.column(column)[rows], groups.take(rows)),
        range(len(batch.layout)),
        max(block, 16 * group_count),  # Each block allocates results for every group.
    )
    return [merge(results) if len(results) > 1 else results[0] for results in blocks]
