"""The outer values of a streamed table's columns, kept by a pass that is made for something else.

If the limits turn out to lie beyond the bounds that were guessed, the tails hold every outlier and
each end of a box plot, and the table need not be read again.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from farout.arrays import Array, Floats, Ints
from farout.engine.brackets import bracketing_sample
from farout.engine.data import Data, spaced
from farout.engine.outside import outside
from farout.engine.quantiles import is_sorted_whole
from farout.tables.batch import Batch
from farout.tables.files.limits import memory
from farout.threads import Observer, on_threads

# Enough to guess a quartile to within a hundredth of a standard deviation or so.
GUESSING_ROWS = 40_000
# The share of the memory that tails may take, and the bytes of a kept row and value.
MEMORY_SHARE, KEPT_BYTES = 0.3, 12


class Tail(NamedTuple):
    """Some cells of one column in one partition."""

    column: int
    rows: Array
    values: Floats


class Tails:
    def __init__(self, bounds: Floats) -> None:
        self.bounds = bounds
        """By side and column. Each is a value of its column; all beyond them are kept."""
        self.partitions: list[list[Tail]] = []
        self.room = MEMORY_SHARE * memory() / KEPT_BYTES

    def add(self, tails: list[Tail]) -> None:
        self.room -= sum(len(each.rows) for each in tails)
        self.partitions = [*self.partitions, tails] if self.room >= 0 else []

    def values_of(self, column: int) -> Floats:
        """With the bounds, which makes the extremes of these the column's own."""
        own = (each.values for tails in self.partitions for each in tails if each.column == column)
        return np.concatenate([self.bounds[:, column], *own])


def keep_tails(data: Data, targets: int, guess: Callable[[Data], Floats]) -> None:
    """Have the next pass, a search for `targets` ranks, keep the tails if they look likely to fit.

    `guess` gives bounds by side and column from a sample.
    """
    local = data.mapper is on_threads
    if data.held or data.groups is not None or not local or is_sorted_whole(data):
        return
    sample = bracketing_sample(data, targets)
    sample = sample.take(spaced(len(sample), GUESSING_ROWS))
    cells, (low, high) = np.array(sample.columns), guess(Data.of(sample))[..., None]
    inside = np.isfinite(cells) & (low <= cells) & (cells <= high)
    least = cells.min(axis=1, where=inside, initial=np.inf)
    tails = Tails(np.array([least, cells.max(axis=1, where=inside, initial=-np.inf)]))
    share = np.count_nonzero(~inside & ~np.isnan(cells)) / cells.size
    if inside.any(axis=1).all() and share * data.cells <= tails.room:
        data.memo["tails"] = tails
        data.observers.append(Observer(partial(_tails_of, tails.bounds), tails.add))


def tails_beyond(
    data: Data, low: Floats, high: Floats, columns: list[int] | slice = slice(None)
) -> Tails | None:
    """The tails, if they hold every value that lies beyond these limits of these columns."""
    tails: Tails | None = data.memo.get("tails")
    if tails is None or len(tails.partitions) < len(data.partitions):
        return None
    least, most = tails.bounds[:, columns]
    return tails if ((low <= least) & (most <= high)).all() else None


def _tails_of(bounds: Floats, batch: Batch) -> list[Tail]:
    return [tail for some in outside(batch, bounds[..., None], _by_column) for tail in some]


def _by_column(columns: Ints | int, rows: Ints, values: Floats) -> list[Tail]:
    narrow = rows.astype(np.uint32)
    if isinstance(columns, int):
        return [Tail(columns, narrow, values)]
    distinct, starts = np.unique(columns, return_index=True)
    pieces = (np.split(each, starts[1:]) for each in (narrow, values))
    return list(map(Tail, distinct.tolist(), *pieces))
