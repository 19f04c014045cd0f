"""The groups of a streamed table, a few at a time: small ones are gathered into memory together."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from farout.arrays import Bools, Ints
from farout.engine.data import Data, Loaded
from farout.engine.groups import Groups
from farout.tables.batch import Batch
from farout.threads import on_threads

R = TypeVar("R")

# The cells that one pass gathers. More take fewer passes, and more memory.
BUNDLE_CELLS = 10_000_000


def over_bundles(data: Data, work: Callable[[Ints, Data], R], label: str) -> Iterator[R]:
    """`work(some groups, their rows)` as one task each, so that no rows pass through a client.

    The rows are held, or else are those of one large group, streamed and ungrouped.
    """
    sizes = np.array(list(data.map(partial(_sizes, data.group_count), "Grouping")))
    cells = sizes.sum(axis=0) * len(data.layout)
    bundles = np.cumsum(cells) // BUNDLE_CELLS * 2 - (cells > BUNDLE_CELLS)
    chosen = [bundles == bundle for bundle in np.unique(bundles)]
    local = replace(data, mapper=on_threads, among=data.chances)
    jobs = [(each, sizes[:, each].sum(axis=1).tolist()) for each in chosen]
    return data.mapper(partial(_in_bundle, local, work), jobs, label)


def _in_bundle(data: Data, work: Callable[[Ints, Data], R], job: tuple[Bools, list[int]]) -> R:
    chosen, rows = job
    groups, bundle = np.flatnonzero(chosen), data.derive(partial(_only, chosen), rows=rows)
    if len(groups) == 1 and sum(rows) * len(data.layout) > BUNDLE_CELLS:
        return work(groups, bundle.ungrouped())
    return work(groups, replace(bundle, partitions=[Loaded(bundle.draw(bundle.rows))], held=True))


def _sizes(count: int, batch: Batch) -> Ints:
    return Groups(batch.groups, count).sizes(len(batch))


def _only(chosen: Bools, batch: Batch) -> Batch:
    return batch.take(chosen[batch.groups])
