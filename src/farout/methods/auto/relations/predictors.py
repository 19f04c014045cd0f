"""The columns and terms that are on offer to predict each measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.relations.terms import Term

# The columns on offer to each relation, and how many of them may also bend. More finds longer
# formulas, at a cost that grows with the square.
MOST_PREDICTORS, MOST_CURVES = 24, 8
_LEVEL, _BEND = -1.0, -2.0


@dataclass(frozen=True, eq=False)
class Predictors:
    names: Sequence[str]
    columns: Floats
    """The sample, columns by rows, with gross outliers blanked."""
    profiles: Mapping[int, Profile]
    terms: Sequence[Term]
    values: Floats
    """The terms by rows."""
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
    def present(self) -> Bools:
        return ~np.isnan(self.columns)

    @cached_property
    def _closeness(self) -> Floats:
        """Columns by columns: the largest correlation between their main terms."""
        main = (self.powers == _LEVEL) | (np.diff(self.owners, prepend=-1) != 0)
        values = np.clip(np.nan_to_num(self.values[main]), -3, 3).astype(np.float32)
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)
        owners, starts = np.unique(self.owners[main], return_index=True)
        closest = np.maximum.reduceat(np.abs(values @ values.T), starts, axis=0)
        closeness = np.zeros((len(self.columns), len(self.columns)))
        closeness[np.ix_(owners, owners)] = np.maximum.reduceat(closest, starts, axis=1) + 1e-9
        np.fill_diagonal(closeness, 0)
        return closeness

    def offer(self, column: int, wanted: Bools) -> tuple[Ints, Ints]:
        """The terms of the closest columns that most of the wanted rows have, and the rows that
        have them all."""
        closeness, rows = self._closeness[column], self.present[column]
        ranked = np.argsort(-closeness, kind="stable")[:MOST_PREDICTORS]
        least, count = 0.0, np.count_nonzero(wanted)
        if len(closeness) > 2 * MOST_PREDICTORS:
            # Among many columns, some come this close by chance.
            least = np.sqrt((2 * np.log(len(closeness)) + 6) / max(np.count_nonzero(rows), 1))
        offered, kept = [], count
        for other in ranked[closeness[ranked] > min(least, 0.99)]:
            left = np.count_nonzero(rows & wanted & self.present[other])
            # The closer a column is, the more rows it is worth losing for it.
            if 2 * left >= count and left >= kept * (0.9 - 0.4 * closeness[other]):
                offered.append(other)
                rows, kept = rows & self.present[other], left
        reach = np.zeros(len(closeness))
        reach[offered], reach[offered[:MOST_CURVES]] = 1, 2
        return np.flatnonzero(reach[self.owners] > (self.powers == _BEND)), np.flatnonzero(rows)
