"""The wrong cells of some rows: screen them all, then mend the suspects one cell at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints
from farout.methods.auto.cells import CellModel, Plausibility
from farout.methods.auto.diagnosis.blame import FITS, LEAST_SURPRISE, Bar, Blame, blame
from farout.methods.auto.diagnosis.causes import CONVERSIONS, COPY, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.records import FieldArrays

WRONG, SUSPECT, EXTREME, UNLISTED = range(4)
"""Assessments, in the order of `findings.found.ASSESSMENTS`, and then no finding at all."""

MOST_FAULTS = 4
# The most that a cause is expected to add to a cell's surprise. More finds a little more, slowly.
SCREEN_MARGIN = 5.0
# By chance the screen may pass about this many cells, or this share of them if that is more.
SCREENED_CELLS, SCREENED_SHARE = 4000, 3e-4
# A cause is named when it is at least this likely, and undoing it makes the cell fit.
CERTAIN = 0.88
# The plausible range of a cell in its row holds all but about 1% of such cells.
RANGE_SURPRISE = 4.6
# A guessed value whose range is wider than this many spreads is no basis for judging its row.
VAGUE = 2.0
# Suspect rows are mended this many cells at a time, since each is copied for every repair.
CHUNK_CELLS, LEAST_CHUNK = 200_000, 768


@dataclass(frozen=True, eq=False)
class Faults(FieldArrays):
    """Odd cells."""

    row: Ints
    measure: Ints
    diagnosis: Ints
    other: Ints
    """The other measure of a swap or a copy, or one that is about as suspect, or -1."""
    assessment: Ints
    relation: Ints
    expected: Floats
    low: Floats
    high: Floats
    value: Floats
    original: Floats
    """The value that undoes the error, if one is known."""
    evidence: Floats
    certainty: Floats
    """The chance that this is the wrong cell of its row."""
    slip_chance: Floats
    """The chance that some slip or swap explains the row, if it has an error."""


_EMPTY: list[Array] = [np.zeros(0, np.int64)] * 6 + [np.zeros(0)] * 8
NO_FAULTS = Faults(*_EMPTY)


def suspects(cells: CellModel, columns: Floats, bar: Bar) -> Bools:
    """The rows that may have a wrong cell."""
    surprise = bar.threshold - bar.leniency - SCREEN_MARGIN
    affordable = min(bar.threshold - math.log(SCREENED_CELLS), -math.log(SCREENED_SHARE))
    return cells.suspects(columns, max(LEAST_SURPRISE, surprise, affordable))


def diagnose(cells: CellModel, columns: Floats, bar: Bar, most: int = MOST_FAULTS) -> Faults:
    """The cells whose evidence passes the bar, after up to `most` repairs in a row."""
    suspect = np.flatnonzero(suspects(cells, columns, bar))
    size = max(CHUNK_CELLS // len(columns), LEAST_CHUNK)
    chunks = [suspect[start : start + size] for start in range(0, len(suspect), size)]
    faults = Faults.joined(
        [
            NO_FAULTS,
            *(f for rows in chunks for f in islice(_rounds(cells, columns, rows, bar), most)),
        ]
    )
    cell = faults.row * len(cells.measures) + faults.measure
    faults = faults.take(np.unique(cell, return_index=True)[1])
    # With another wrong cell in the row, a formula or a conversion may fit by accident.
    crowded = np.bincount(faults.row)[faults.row] > 1
    accidental = crowded & np.isin(faults.diagnosis, CONVERSIONS)
    diagnosis = np.where(accidental, UNKNOWN, faults.diagnosis)
    values = columns[cells.positions[faults.measure], faults.row]
    return replace(faults, diagnosis=diagnosis, value=values)


def _rounds(cells: CellModel, columns: Floats, rows: Ints, bar: Bar) -> Iterator[Faults]:
    """Each row's worst cell; then, with that mended, its next worst."""
    chunk, guessed = columns.take(rows, axis=1), np.zeros(columns.shape[1], bool)
    while (found := blame(cells, chunk, bar)) is not None:
        rows, chunk = rows[found.repairs.row], found.mended
        faults = _faults(found, rows)
        guess = np.isin(faults.diagnosis, (UNKNOWN, COPY))
        values = columns[cells.positions[faults.measure], faults.row]
        far, vague = _beyond_column(cells, faults, values, bar.threshold)
        # After one guess, another cell's quarrel with its row may be the guess's doing.
        yield faults.take(~guessed[faults.row] | ~guess | far)
        guessed[faults.row[guess]] = True
        blank = np.flatnonzero(guess & vague)
        chunk[cells.positions[faults.measure[blank]], blank] = np.nan


def _beyond_column(
    cells: CellModel, faults: Faults, values: Floats, surprise: float
) -> tuple[Bools, Bools]:
    """Whether each value is far out in its column, and whether its expected value is no guide:
    too uncertain, or itself far out because other cells of the row are wrong."""
    far, vague = np.zeros((2, len(values)), bool)
    for at in np.unique(faults.measure):
        picks, profile = faults.measure == at, cells.measures[at].profile
        far[picks] = profile.outside(values[picks], surprise)
        vague[picks] = profile.outside(faults.expected[picks], surprise)
        vague[picks] |= (faults.high - faults.low)[picks] > VAGUE * profile.spread
    return far, vague | (faults.relation < 0)


def _faults(found: Blame, rows: Ints) -> Faults:
    """A fault for each repair, followed by the second cells of the swaps."""
    repairs, after, each = found.repairs, found.after, np.arange(len(rows))
    second = np.where(repairs.diagnosis == SWAP, repairs.partner, repairs.measure)
    left = np.maximum(after.surprise[repairs.measure, each], after.surprise[second, each])
    # A copy shows in the values themselves, whichever of the two cells is the wrong one.
    named = ((found.certainty >= CERTAIN) & (left <= FITS)) | (repairs.diagnosis == COPY)
    diagnosis = np.where(named, repairs.diagnosis, UNKNOWN)
    other = np.where(diagnosis == UNKNOWN, found.rival, repairs.partner)
    swaps = np.flatnonzero(diagnosis == SWAP)
    each, measure = np.append(each, swaps), np.append(repairs.measure, repairs.partner[swaps])
    return Faults(
        rows[each],
        measure,
        diagnosis[each],
        np.append(other, repairs.measure[swaps]),
        np.full(len(each), SUSPECT),
        *expectations(after, measure, each),
        value=np.full(len(each), np.nan),
        original=after.values[measure, each],
        evidence=found.evidence[each],
        certainty=np.minimum(found.cell_certainty[each], 1 - 1e-9),
        slip_chance=found.slip_chance[each],
    )


def faults_at(
    cells: CellModel, columns: Floats, chosen: Bools, diagnosis: int, evidence: float
) -> Faults:
    """Cells, measures by rows, whose diagnosis is already known, with what their rows expect."""
    rows = np.flatnonzero(chosen.any(axis=0))
    measure, picks = np.nonzero(chosen[:, rows])
    count, reading = len(picks), cells.read(columns[:, rows])
    relation, expected, low, high = expectations(reading, measure, picks)
    return Faults(
        rows[picks],
        measure,
        np.full(count, diagnosis),
        np.full(count, -1),
        np.full(count, EXTREME),
        relation,
        expected,
        low,
        high,
        value=np.full(count, np.nan),
        original=np.full(count, np.nan),
        evidence=np.full(count, evidence),
        certainty=np.ones(count),
        slip_chance=np.zeros(count),
    )


def expectations(
    reading: Plausibility, measure: Ints, rows: Ints
) -> tuple[Ints, Floats, Floats, Floats]:
    """For some cells: the relation that speaks for each, its expected value and its range."""
    relation, numbers = np.zeros(len(rows), np.int64), np.zeros((3, len(rows)))
    for at in np.unique(measure):
        picks = measure == at
        outlook = reading.outlooks[at].take(rows[picks])
        relation[picks] = outlook.relation
        numbers[:, picks] = outlook.expected, *outlook.bounds(RANGE_SURPRISE)
    return relation, numbers[0], numbers[1], numbers[2]
