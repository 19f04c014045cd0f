"""A column method says only how its limits follow from a summary; the rest is here."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from farout.arrays import Bools, Floats
from farout.engine.data import Data
from farout.engine.summary import Summary
from farout.methods.columns.fences import Fences, Limits
from farout.methods.grouped import too_small
from farout.methods.protocol import Method, TooFewRowsError
from farout.text import listed

# The fewest values that have a spread to judge by, in a whole column and in a group.
FEWEST_VALUES, FEWEST_IN_GROUP = 3, 4


@dataclass(frozen=True)
class ColumnMethod(Method):
    uses = ("measure",)
    judges_cells: ClassVar[bool] = True
    vectorises_groups = True
    reasons: ClassVar[tuple[str, str]]
    """The templates for a value that is too low, and too high."""

    @abstractmethod
    def limits(self, columns: Summary) -> Limits:
        """The limits of every column and group at once."""

    @abstractmethod
    def working(self, values: Floats, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
        """The steps from one column's sorted values to its limits, as a student would write."""

    def fit(self, data: Data) -> Fences:
        summary = Summary(data)
        limits = self.limits(summary)
        fewest = FEWEST_VALUES if data.groups is None else FEWEST_IN_GROUP
        small = summary.count < fewest
        if small.all():
            where = data.layout.table if data.groups is None else "any group"
            raise TooFewRowsError(f"No measure in {where} has the {fewest} values that it takes.")

        def judged(table: Floats) -> Floats:
            table = np.where(small, np.nan, table)
            return np.concatenate([table, np.full((*table.shape[:-1], 1), np.nan)], axis=-1)

        bounds = limits.at(1) if limits.exact is None else np.array(limits.exact)
        constant = (bounds[0] == bounds[1]) & ~small
        return Fences(
            bounds=judged(bounds),
            far=judged(limits.at(2)),
            start=judged(np.array(limits.start)),
            unit=judged(np.array(limits.unit)),
            expected=judged(limits.expected),
            statistics={name: judged(table) for name, table in limits.statistics.items()},
            reasons=self.reasons,
            notes=(
                *_too_few(data, small),
                *note_on(data, constant, "Nothing to judge in {}: every value is the same."),
                *limits.notes,
            ),
        )


def note_on(data: Data, where: Bools, sentence: str) -> tuple[str, ...]:
    """The sentence with the columns, or columns and groups, that it concerns; or no sentence."""
    cells = np.argwhere(where)
    names = [
        f'"{data.layout.names[column]}"'
        + (f' in "{data.groups[group[0]]}"' if data.groups and group else "")
        for column, *group in cells[:7]
    ]
    return (sentence.format(listed(names + [""] * (len(cells) - len(names)))),) if names else ()


def _too_few(data: Data, small: Bools) -> list[str]:
    whole_groups = small.all(axis=0)
    labels = (
        [data.groups[group] for group in np.flatnonzero(whole_groups).tolist()]
        if data.groups
        else []
    )
    rest = note_on(data, small & ~whole_groups, "Too few values to judge {}.")
    return [*too_small(labels), *rest]
