"""Context: what other rows, a cell's neighbours in time or its group, say that it should be.

It is worked out before a method sees the table, and travels with the batch, so that judging a row
still needs that row alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints

ALONE, SHARED, AMONG_PEERS, EXPLAINED = range(4)
"""The marks. A departure is the cell's own, or shared by other columns, or by other series; or an
event, a season or a trend explains the value."""


@dataclass(frozen=True, eq=False)
class Context:
    """The arrays of two dimensions are measures by rows. Where the centre is NaN, it has no say."""

    columns: Ints
    """The measures that have context, by their positions in the batch."""
    in_time: Bools
    """For each, whether the other rows are its neighbours in a series, or else its group."""
    centre: Floats
    """What the other rows expect."""
    width: Floats
    """The usual size of a departure from the centre."""
    mark: Floats
    unrest: Floats | None = None
    """For ranking: how unsettled the series is around each row, over all its measures."""

    @classmethod
    def of_unrest(cls, unrest: Floats) -> "Context":
        none = np.zeros((0, len(unrest)))
        return cls(np.zeros(0, np.int64), np.zeros(0, bool), none, none, none, unrest)

    @classmethod
    def joined(cls, parts: Sequence["Context"]) -> "Context":
        """The rows of several parts of one table, in order."""
        unrest = [each.unrest for each in parts if each.unrest is not None]
        return replace(
            parts[0],
            centre=np.hstack([each.centre for each in parts]),
            width=np.hstack([each.width for each in parts]),
            mark=np.hstack([each.mark for each in parts]),
            unrest=np.concatenate(unrest) if unrest else None,
        )

    def find(self, column: int) -> int | None:
        """Where a column of the batch stands among these measures, if it does."""
        places = np.flatnonzero(self.columns == column)
        return int(places[0]) if len(places) else None

    def take(self, rows: Ints | Bools | slice) -> "Context":
        parts = self.centre[:, rows], self.width[:, rows], self.mark[:, rows]
        unrest = None if self.unrest is None else self.unrest[rows]
        return Context(self.columns, self.in_time, *parts, unrest)

    def select(self, columns: Sequence[int]) -> "Context":
        """For the batch that keeps only these columns."""
        places = {column: at for at, column in enumerate(columns)}
        kept = np.isin(self.columns, columns)
        moved = np.array([places[each] for each in self.columns[kept].tolist()], np.int64)
        if kept.all():
            return replace(self, columns=moved)
        parts = self.centre[kept], self.width[kept], self.mark[kept]
        return Context(moved, self.in_time[kept], *parts, self.unrest)

    def beside(self, other: "Context") -> "Context":
        """With the context of further measures in the same rows."""
        return Context(
            np.append(self.columns, other.columns),
            np.append(self.in_time, other.in_time),
            np.vstack([self.centre, other.centre]),
            np.vstack([self.width, other.width]),
            np.vstack([self.mark, other.mark]),
            self.unrest,
        )
