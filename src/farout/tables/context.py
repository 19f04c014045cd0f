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
    sustained: Floats | None = None
    """In a model of normal rows: how many times over the recent readings, taken together, pass
    the bar for a lasting fault."""

    @property
    def wandering(self) -> Ints:
        """The columns whose series explain most of their values, having no level to keep to."""
        mostly = 2 * np.count_nonzero(self.mark == EXPLAINED, axis=1) > self.mark.shape[1]
        return np.asarray(self.columns[mostly])

    @classmethod
    def of_unrest(cls, unrest: Floats) -> "Context":
        none = np.zeros((0, len(unrest)))
        return cls(np.zeros(0, np.int64), np.zeros(0, bool), none, none, none, unrest)

    @classmethod
    def joined(cls, parts: Sequence["Context"]) -> "Context":
        """The rows of several parts of one table, in order."""
        first = parts[0]
        arrays = {name: np.hstack([vars(each)[name] for each in parts]) for name in first._by_row}
        return replace(first, **arrays)

    @property
    def _by_row(self) -> list[str]:
        names = ("centre", "width", "mark", "unrest", "sustained")
        return [name for name in names if vars(self)[name] is not None]

    def find(self, column: int) -> int | None:
        """Where a column of the batch stands among these measures, if it does."""
        places = np.flatnonzero(self.columns == column)
        return int(places[0]) if len(places) else None

    def take(self, rows: Ints | Bools | slice) -> "Context":
        return replace(self, **{name: vars(self)[name][..., rows] for name in self._by_row})

    def select(self, columns: Sequence[int]) -> "Context":
        """For the batch that keeps only these columns."""
        places = {column: at for at, column in enumerate(columns)}
        kept = np.isin(self.columns, columns)
        moved = np.array([places[each] for each in self.columns[kept].tolist()], np.int64)
        if kept.all():
            return replace(self, columns=moved)
        parts = self.centre[kept], self.width[kept], self.mark[kept]
        return Context(moved, self.in_time[kept], *parts, self.unrest, self.sustained)

    def beside(self, other: "Context") -> "Context":
        """With the context of further measures in the same rows."""
        return Context(
            np.append(self.columns, other.columns),
            np.append(self.in_time, other.in_time),
            np.vstack([self.centre, other.centre]),
            np.vstack([self.width, other.width]),
            np.vstack([self.mark, other.mark]),
            self.unrest,
            self.sustained,
        )
