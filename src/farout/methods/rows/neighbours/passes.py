"""Exact counts within a radius for a table that does not fit in memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.engine.data import Data
from farout.methods.rows.neighbours.index import Index
from farout.methods.rows.neighbours.reference import (
    Reference,
    coordinates,
    donors,
    filled,
    has_cells,
)
from farout.methods.rows.space import Space
from farout.tables.batch import Batch

# Candidates' cells that are counted in one pass: more take fewer passes, and more memory.
ROUND_CELLS = 4_000_000


def sparse_rows(
    data: Data, space: Space, unsettled: Callable[[Floats], Bools], bound: float, enough: int
) -> Ints:
    """Positions of the `unsettled` rows with fewer than `enough` rows within a squared radius."""
    index_of = partial(_index_of, space, donors(data, space))
    found = [np.empty(0, np.int64)]
    screen = partial(_candidates, space, unsettled, index_of, bound, enough)
    for positions, queries in _rounds(data.map(screen, "Screening rows")):
        tally = partial(_counts, index_of, queries, bound, enough)
        counts = sum(data.map(tally, "Counting neighbours"), np.zeros_like(positions))
        found.append(positions[counts < enough])
    return np.sort(np.concatenate(found))


def recounted(reference: Reference, data: Data) -> Reference:
    """The reference with the exact number of rows that have any cell, at the cost of a pass."""
    counts = data.map(partial(_with_cells, reference.space), "Counting rows")
    return replace(reference, rows=sum(counts))


def _with_cells(space: Space, batch: Batch) -> int:
    return len(has_cells(space, batch))


def _index_of(space: Space, donors: Index, batch: Batch) -> Index:
    queries = coordinates(space, batch)
    if np.isnan(queries).any():
        return Index(filled(queries[has_cells(space, batch)], donors))
    return Index(queries)


def _candidates(
    space: Space,
    unsettled: Callable[[Floats], Bools],
    index_of: Callable[[Batch], Index],
    bound: float,
    enough: int,
    batch: Batch,
) -> tuple[Ints, Floats]:
    """The rows that neither the sample nor their own partition clears."""
    queries, positions = coordinates(space, batch), batch.positions
    assert positions is not None
    rows = np.flatnonzero(unsettled(queries))
    if len(rows) and enough <= len(batch):
        rows = rows[_counts(index_of, queries[rows], bound, enough, batch) < enough]
    return positions[rows], queries[rows]


def _counts(
    index_of: Callable[[Batch], Index], queries: Floats, bound: float, enough: int, batch: Batch
) -> Ints:
    return index_of(batch).count(queries, bound, enough)


def _rounds(pieces: Iterator[tuple[Ints, Floats]]) -> Iterator[tuple[Ints, Floats]]:
    """Partitions' candidates, joined until they fill a round."""
    positions: list[Ints] = []
    queries: list[Floats] = []
    for where, rows in pieces:
        if len(rows):
            positions.append(where)
            queries.append(rows)
        if sum(each.size for each in queries) >= ROUND_CELLS:
            yield np.concatenate(positions), np.concatenate(queries)
            positions, queries = [], []
    if queries:
        yield np.concatenate(positions), np.concatenate(queries)
