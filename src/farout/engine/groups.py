"""Arithmetic for each group of rows at once. An ungrouped table is one group, at no extra cost."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints
from farout.caching import cached_property

# Groups whose sizes are within this ratio are padded to one width and sorted together.
PADDING_RATIO = 1.3


@dataclass(frozen=True, eq=False)
class Groups:
    codes: Ints | None
    """Each row's group, or None when all rows are in one."""
    total: int = 1

    def take(self, rows: Array | slice) -> "Groups":
        return self if self.codes is None else Groups(self.codes[rows], self.total)

    def each(self, by_group: Array) -> Array:
        """Each row's entry in a table by group; a scalar if there is one group."""
        entries: Array = by_group[0] if self.codes is None else by_group[self.codes]
        return entries

    def sizes(self, rows: int) -> Ints:
        if self.codes is None:
            return np.array([rows])
        return np.bincount(self.codes, minlength=self.total)

    def sum(self, values: Floats) -> Floats:
        if self.codes is None:
            return np.array([values.sum()])
        return np.bincount(self.codes, values, self.total).astype(np.float64, copy=False)

    def reduce(self, how: np.ufunc, values: Floats, initial: float) -> Floats:
        if self.codes is None:
            return np.array([how.reduce(values, initial=initial)])
        reduced = np.full(self.total, initial)
        how.at(reduced, self.codes, values)
        return reduced

    @cached_property
    def order(self) -> Ints:
        """The rows, group by group, each group in its own order."""
        assert self.codes is not None
        # Sorting packed pairs uses the vectorised sort, which a stable argsort does not.
        packed = np.sort((self.codes << 32) | np.arange(len(self.codes)))
        return packed & 0xFFFFFFFF

    def members(self) -> Iterator[tuple[int, Ints]]:
        """Each group that has rows, with their positions. Rows in no group (-1) are left out."""
        assert self.codes is not None
        if len(self.codes):
            starts = np.flatnonzero(np.diff(self.codes[self.order])) + 1
            for rows in np.split(self.order, starts):
                if (group := int(self.codes[rows[0]])) >= 0:
                    yield group, rows

    @cached_property
    def _stacks(self) -> list[tuple[Ints, Ints, Bools]]:
        """Groups of like size, their rows as a rectangle, and which of its cells are padding."""
        sizes = self.sizes(0)
        starts = np.cumsum(sizes) - sizes
        present = np.flatnonzero(sizes)
        widths = np.ceil(np.log(sizes[present]) / np.log(PADDING_RATIO))
        stacks = []
        for width in np.unique(widths):
            groups = present[widths == width]
            steps = np.arange(sizes[groups].max())
            rows = self.order.take(starts[groups, None] + steps, mode="clip")
            stacks.append((groups, rows, steps >= sizes[groups, None]))
        return stacks

    def prepare_sorting(self) -> None:
        """Do once, before threads share this, the work that `sorted` needs for any column."""
        if self.codes is not None:
            self._stacks  # noqa: B018

    def sorted(self, values: Floats) -> Iterator[tuple[Ints, Floats, Ints]]:
        """Some groups at a time: their numbers, a row of ascending values for each, and how many
        of these are finite. What is not finite comes last, as infinity."""
        if self.codes is None:
            if len(values):
                yield np.zeros(1, np.int64), *ascending(values[None].copy())
            return
        for groups, rows, padding in self._stacks:
            yield groups, *ascending(values[rows], padding)


def ascending(stack: Floats, padding: Bools | bool = False) -> tuple[Floats, Ints]:
    """Each row sorted, perhaps in place, with what is not finite last; and a count of the rest."""
    absent = ~np.isfinite(stack) | padding
    gaps = np.count_nonzero(absent, axis=1) if absent.any() else np.zeros(len(stack), np.int64)
    if gaps.any():
        stack = np.where(absent, np.inf, stack)
    stack.sort(axis=1)
    return stack, stack.shape[1] - gaps
