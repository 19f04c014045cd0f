"""Many records of one kind, held as an array for each field."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from farout.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class FieldArrays:
    @classmethod
    def none(cls) -> Self:
        """Without a record."""
        kinds: dict[Any, type] = {Ints: np.int64, Floats: np.float64, Bools: np.bool_}
        arrays = {
            each.name: np.zeros((0, *each.metadata.get("shape", ())), kinds[each.type])
            for each in fields(cls)
        }
        return cls(**arrays)

    def take(self, picks: Ints | Bools) -> Self:
        return type(self)(**{name: each[picks] for name, each in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = vars(parts[0])
        return cls(**{name: np.concatenate([vars(each)[name] for each in parts]) for name in names})


def ranks_within(groups: Ints, merits: Floats) -> Ints:
    """Each record's place in its group, from 0 for the highest merit."""
    order = np.lexsort((-merits, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def sums(groups: Ints, values: Floats | Ints | Bools, count: int = 0) -> Floats:
    """For each group, of which there are at least `count`."""
    return np.asarray(np.bincount(groups, values, count), np.float64)


def log_sums(groups: Ints, logs: Floats, count: int) -> Floats:
    """For each of `count` groups, the log of the sum of the numbers that have these logs."""
    top = np.full(count, -1e300)
    np.maximum.at(top, groups, logs)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.bincount(groups, np.exp(logs - top[groups]), count)))


def equal_pairs(groups: Ints, values: Floats) -> Ints:
    """A number from 0 for each distinct pair of a group and a value."""
    order = np.lexsort((values, groups))
    fresh = np.ones(len(order), bool)
    fresh[1:] = (np.diff(groups[order]) != 0) | (values[order[1:]] != values[order[:-1]])
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(fresh) - 1
    return numbers


def matches(these: Ints, those: Ints) -> tuple[Ints, Ints]:
    """The positions in each of all the pairs that are equal, in order."""
    order = np.argsort(those, kind="stable")
    first, stop = (np.searchsorted(those[order], these, side) for side in ("left", "right"))
    own = np.repeat(np.arange(len(these)), stop - first)
    return own, order[np.arange(len(own)) + (stop - (stop - first).cumsum())[own]]
