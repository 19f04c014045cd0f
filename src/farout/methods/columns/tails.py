"""The most extreme values of every column and group, and the moments of the rest."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.groups import Groups
from farout.engine.moments import Moments, merged_moments, moments_of, unit_for
from farout.engine.passes import column_pass
from farout.engine.summary import Summary


class Tails(NamedTuple):
    """Some cells of the table of columns by groups, whose tails are of like length."""

    cells: Ints
    """Flat positions in that table."""
    values: Floats
    """A row for each: its lowest values and its highest, ascending, then padding."""
    lengths: Ints
    centre: Floats
    unit: Floats
    """Deviations count in this, so that their squares neither overflow nor vanish."""
    total: Floats
    """The sum of the deviations from `centre` of the values that are not in the row."""
    squares: Floats


class _Split(NamedTuple):
    inner: Moments
    outer: Floats
    cells: Ints


def tails_of(columns: Summary, depth: Callable[[Ints], Ints]) -> Iterator[Tails]:
    """`depth(count)` values from each end; where the ends would meet, all the values."""

    def deepest(count: Ints) -> Ints:
        return np.minimum(depth(count), (count + 1) // 2)

    edges = columns.at(lambda n: np.concatenate([deepest(n) - 1, n - deepest(n)], axis=-1))
    splits = column_pass(columns.data, partial(_split, edges), _merged)
    edges, count = edges.reshape(-1, 2), columns.count.ravel()
    centre = np.concatenate([split.inner.mean for split in splits])
    norm = np.concatenate([split.inner.norm for split in splits])
    outer = np.concatenate([split.outer for split in splits])
    cells = np.concatenate([split.cells for split in splits])

    # Values equal to an edge were counted as inner ones; enough of them now fill up the tails.
    length = np.minimum(2 * deepest(count), count)
    beyond = np.bincount(2 * cells + (outer > edges[cells, 1]), minlength=edges.size)
    copies = np.column_stack([length // 2, length - length // 2]) - beyond.reshape(-1, 2)
    unit = unit_for(np.abs(edges).max(axis=1))
    moved = np.nan_to_num(edges / unit[:, None] - (centre / unit)[:, None])
    total = -(copies * moved).sum(axis=1)
    squares = np.maximum((norm / unit) ** 2 - (copies * moved**2).sum(axis=1), 0)
    values = np.concatenate([outer, edges.repeat(copies.ravel())])
    cells = np.concatenate([cells, np.arange(len(count)).repeat(copies.sum(axis=1))])
    for members, stack, lengths in Groups(cells, len(count)).sorted(values):
        yield Tails(members, stack, lengths, *(a[members] for a in (centre, unit, total, squares)))


def _split(edges: Floats, column: int, values: Floats, groups: Groups) -> _Split:
    low, high = (groups.each(side) for side in edges[column].T)
    beyond = (values < low) | (values > high)
    rows = np.flatnonzero(beyond & np.isfinite(values))
    cells = np.full(len(rows), column * groups.total) + groups.take(rows).each(
        np.arange(groups.total)
    )
    return _Split(moments_of(np.where(beyond, np.nan, values), groups), values[rows], cells)


def _merged(pieces: Sequence[_Split]) -> _Split:
    inner, outer, cells = zip(*pieces, strict=True)
    return _Split(merged_moments(inner), np.concatenate(outer), np.concatenate(cells))
