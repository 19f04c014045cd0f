"""The wrong cells of some rows: screen them all, then mend the suspects one cell at a time."""

from dataclasses import dataclass, fields, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.blame import LEAST_SURPRISE, SURPRISE_MARGIN, Blame, blame
from farout.methods.auto.causes import KEEPS_DIGITS, SWAP, UNKNOWN
from farout.methods.auto.cells import Cells, Reading

MOST_ROUNDS = 4
# The most that a cause can add to a cell's surprise. More finds a little more, slowly.
SCREEN_MARGIN = 6.0
# A cause is named when it is at least this likely, and leaves no more surprise than this.
CERTAIN, FITS = 0.88, 7.0
# The plausible range of a cell in its row holds all but about 1% of such cells.
RANGE_SURPRISE = 4.6
# Suspect rows are mended this many cells at a time, since each is copied for every repair.
CHUNK_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class Faults:
    """Wrong cells."""

    row: Ints
    measure: Ints
    diagnosis: Ints
    original: Floats
    """The value that undoes the error, where the diagnosis is known."""
    other: Ints
    """The other measure of a swap, one that is about as suspect, or -1."""
    relation: Ints
    evidence: Floats
    expected: Floats
    low: Floats
    high: Floats
    certainty: Floats

    def take(self, picks: Ints | Bools) -> "Faults":
        return Faults(*(getattr(self, each.name)[picks] for each in fields(self)))

    @staticmethod
    def joined(parts: list["Faults"]) -> "Faults":
        parts = parts or [NO_FAULTS]
        names = [each.name for each in fields(Faults)]
        return Faults(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


_NO_INTS, _NO_FLOATS = np.zeros(0, np.int64), np.zeros(0)
NO_FAULTS = Faults(*[_NO_INTS] * 3, _NO_FLOATS, *[_NO_INTS] * 2, *[_NO_FLOATS] * 5)


def suspects(cells: Cells, columns: Floats, threshold: float) -> Bools:
    return cells.suspects(columns, max(LEAST_SURPRISE, threshold - SCREEN_MARGIN))


def diagnose(cells: Cells, columns: Floats, threshold: float) -> Faults:
    """The cells of these rows whose evidence passes the threshold."""
    size = max(CHUNK_CELLS // len(columns), 256)
    parts = []
    for start in range(0, columns.shape[1], size):
        chunk = columns[:, start : start + size]
        rows = np.arange(start, start + chunk.shape[1])
        for _ in range(MOST_ROUNDS):
            found = blame(cells, chunk, cells.read(chunk), threshold)
            if found is None:
                break
            rows, chunk = rows[found.repairs.row], found.mended
            parts.append(_faults(found, rows, cells.read(chunk)))
            # A cell whose true value is only guessed must not accuse its neighbours.
            last = parts[-1].take(np.arange(len(rows)))
            spreads = np.array([each.profile.spread for each in cells.measures])[last.measure]
            guessed = np.flatnonzero(
                (last.diagnosis == UNKNOWN) & (last.high - last.low > 2 * spreads)
            )
            chunk[cells.positions[found.repairs.measure[guessed]], guessed] = np.nan
    faults = Faults.joined(parts)
    cell = faults.row * len(cells.measures) + faults.measure
    faults = faults.take(np.unique(cell, return_index=True)[1])
    # With another wrong cell in the row, a formula or a conversion may fit by accident.
    crowded = np.bincount(faults.row)[faults.row] > 1
    accidental = crowded & np.isin(faults.diagnosis, np.flatnonzero(~KEEPS_DIGITS))
    diagnosis = np.where(accidental, UNKNOWN, faults.diagnosis)
    return replace(faults, diagnosis=diagnosis, certainty=faults.certainty * ~crowded)


def _faults(found: Blame, rows: Ints, mended: Reading) -> Faults:
    repairs = found.repairs
    named = (found.certainty >= CERTAIN) & (found.left <= FITS)
    diagnosis = np.where(named, repairs.diagnosis, UNKNOWN)
    rival = found.rival
    other = np.where(diagnosis == SWAP, repairs.partner, rival)
    swaps = np.flatnonzero(diagnosis == SWAP)
    each = np.append(np.arange(len(rows)), swaps)
    measure = np.append(repairs.measure, repairs.partner[swaps])
    relation, expected, low, high = expectations(mended, measure, each)
    return Faults(
        row=rows[each],
        measure=measure,
        diagnosis=diagnosis[each],
        original=mended.values[measure, each],
        other=np.append(other, repairs.measure[swaps]),
        relation=relation,
        evidence=found.evidence[each],
        expected=expected,
        low=low,
        high=high,
        certainty=found.cell_certainty[each],
    )


def expectations(
    reading: Reading, measure: Ints, rows: Ints
) -> tuple[Ints, Floats, Floats, Floats]:
    """For some cells: the relation that speaks for each, its expected value and its range."""
    relation, numbers = np.zeros(len(rows), np.int64), np.zeros((3, len(rows)))
    for at in np.unique(measure):
        picks = measure == at
        outlook = reading.outlooks[at].take(rows[picks])
        relation[picks] = outlook.relation
        numbers[:, picks] = outlook.expected, *outlook.bounds(RANGE_SURPRISE)
    return relation, numbers[0], numbers[1], numbers[2]
