"""What repairs do to their rows. Only the cells that a repair can affect are read again."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.cells import CellModel, Outlook, Plausibility
from farout.methods.auto.diagnosis.causes import SWAP
from farout.methods.auto.diagnosis.repairs import Repairs
from farout.methods.auto.relations.terms import evaluate


class Reread(NamedTuple):
    """One measure, after each of the repairs that affect it."""

    measure: int
    repairs: Ints
    outlook: Outlook
    parts: Floats
    """The density, the surprise, and the density alone."""


@dataclass(frozen=True, eq=False)
class Mending:
    cells: CellModel
    before: Plausibility
    repairs: Repairs
    mended: Floats
    """Columns by repairs."""
    rereads: list[Reread]

    def effects(self) -> tuple[Floats, Floats]:
        """For each repair: the plausibility that its row gains, and the new value's log density."""
        gains, peaks = np.zeros((2, len(self.repairs.row)))
        for at, picks, _, (density, _, alone) in self.rereads:
            rows = self.repairs.row[picks]
            old = self.before.density[at, rows] + self.before.alone[at, rows]
            # A relation is seen from both of its ends, so it counts half.
            gains[picks] += (density + alone - old) / 2
            own = self.repairs.measure[picks] == at
            peaks[picks[own]] = np.maximum(density, alone)[own]
        return gains, peaks

    def after(self, chosen: Ints) -> Plausibility:
        """Of the rows that these repairs leave."""
        after = self.before.take(self.repairs.row[chosen])
        place = np.full(len(self.repairs.row), -1)
        place[chosen] = np.arange(len(chosen))
        for at, picks, outlook, parts in self.rereads:
            if len(kept := np.flatnonzero(place[picks] >= 0)):
                rows = place[picks[kept]]
                after.outlooks[at].put(rows, outlook.take(kept))
                after.density[at, rows], after.surprise[at, rows], after.alone[at, rows] = parts[
                    :, kept
                ]
        return replace(after, values=self.mended[:, chosen][self.cells.positions])


def mend(cells: CellModel, columns: Floats, before: Plausibility, repairs: Repairs) -> Mending:
    mended = repairs.apply(columns, cells.positions)
    second = np.where(repairs.diagnosis == SWAP, repairs.partner, repairs.measure)
    stale = cells.reads[:, repairs.measure] | cells.reads[:, second]
    terms, rereads = evaluate(cells.terms, mended), []
    for at in np.flatnonzero(stale.any(axis=1)).tolist():
        measure, picks = cells.measures[at], np.flatnonzero(stale[at])
        outlook, values = measure.outlook(terms, mended, picks), mended[measure.column, picks]
        parts = np.where(np.isnan(values), 0.0, outlook.read(values))
        rereads.append(Reread(at, picks, outlook, parts))
    return Mending(cells, before, repairs, mended, rereads)
