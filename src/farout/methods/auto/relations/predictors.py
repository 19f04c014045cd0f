"""The columns and terms that are on offer to predict each measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.methods.auto.marginal.levels import Levels
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.relations.terms import FEW_LEVELS, Term

# The columns on offer to each relation, and how many of them may also bend. More finds longer
# formulas, at a cost that grows with the square.
MOST_PREDICTORS, MOST_CURVES = 24, 8
# Correlations are taken for this many columns at a time, so that memory grows with the width alone.
BLOCK_COLUMNS = 256
_LEVEL, _BEND = -1.0, -2.0


@dataclass(frozen=True, eq=False)
class Predictors:
    names: Sequence[str]
    columns: Floats
    """The sample, columns by rows, with the values that are far out in their columns blanked."""
    profiles: Mapping[int, Profile]
    terms: Sequence[Term]
    values: Floats
    """The terms by rows, with 0 where one is missing."""
    categories: Mapping[int, Ints]

    @cached_property
    def owners(self) -> Ints:
        return np.array([term.column for term in self.terms], np.int64)

    @cached_property
    def powers(self) -> Floats:
        """The power of each term's scale, or a mark for a level or a bend."""
        return np.array(
            [_BEND if t.bent else t.scale.power if t.scale else _LEVEL for t in self.terms]
        )

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.categories)

    @cached_property
    def many_levels(self) -> Levels:
        """Of the categories that have too many to be terms."""
        return Levels({at: c for at, c in self.categories.items() if c.max() >= FEW_LEVELS})

    @cached_property
    def present(self) -> Bools:
        return ~np.isnan(self.columns)

    @cached_property
    def _complete(self) -> list[bool]:
        return [bool(each.all()) for each in self.present]

    @cached_property
    def _bent(self) -> Bools:
        return np.asarray(self.powers == _BEND)

    @cached_property
    def _closest(self) -> dict[int, tuple[Ints, Floats]]:
        """For each column, those whose main terms correlate best with its own, and how well."""
        main = (self.powers == _LEVEL) | (np.diff(self.owners, prepend=-1) != 0)
        values = np.clip(self.values[main], -3, 3).astype(np.float32)
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)
        starts = np.flatnonzero(np.diff(self.owners[main], prepend=-1))
        owners = self.owners[main][starts]
        edges, most, closest = np.append(starts, len(values)), min(MOST_PREDICTORS, len(owners)), {}
        for first in range(0, len(owners), BLOCK_COLUMNS):
            stop = min(first + BLOCK_COLUMNS, len(owners))
            block = np.abs(values[edges[first] : edges[stop]] @ values.T)
            if len(values) > len(owners):
                block = np.maximum.reduceat(block, starts, axis=1)
                block = np.maximum.reduceat(block, starts[first:stop] - starts[first], axis=0)
            block += 1e-9
            block[np.arange(stop - first), np.arange(first, stop)] = 0
            best = np.sort(np.argpartition(-block, most - 1, axis=1)[:, :most], axis=1)
            for at, (row, picks) in enumerate(zip(block, best, strict=True), first):
                picks = picks[np.argsort(-row[picks], kind="stable")]
                closest[int(owners[at])] = owners[picks], row[picks]
        return closest

    def filled(self, columns: Sequence[int], rows: Bools) -> Floats:
        """Some measures, each with its median outside its own line of `rows`."""
        medians = np.array([[self.profiles[at].median] for at in columns])
        return np.where(rows, self.columns[columns], medians)

    def offer(self, column: int, wanted: Bools) -> tuple[Ints, Bools]:
        """The terms of the closest columns that most of the wanted rows have, and the rows that
        have them all."""
        ranked, closeness = self._closest.get(column, (np.zeros(0, np.int64), np.zeros(0)))
        rows, width = self.present[column], len(self.columns)
        least, count = 0.0, np.count_nonzero(wanted)
        if width > 2 * MOST_PREDICTORS:
            # Among many columns, some come this close by chance.
            least = np.sqrt((2 * np.log(width) + 6) / max(np.count_nonzero(rows), 1))
        offered, kept = [], count
        close = closeness > min(least, 0.99)
        for other, nearness in zip(ranked[close].tolist(), closeness[close].tolist(), strict=True):
            if self._complete[other]:
                offered.append(other)
                continue
            left = np.count_nonzero(rows & wanted & self.present[other])
            # The closer a column is, the more rows it is worth losing for it.
            if 2 * left >= count and left >= kept * (0.9 - 0.4 * nearness):
                offered.append(other)
                rows, kept = rows & self.present[other], left
        if not offered:
            return ranked[:0], rows
        reach = np.zeros(width)
        reach[offered], reach[offered[:MOST_CURVES]] = 1, 2
        return np.flatnonzero(reach[self.owners] > self._bent), rows
