"""The wrong cells of some rows: screen them all, then mend the suspects one cell at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints
from farout.methods.auto.cells import CellModel, Plausibility
from farout.methods.auto.diagnosis.blame import LEAST_SURPRISE, Bar, Blame, blame
from farout.methods.auto.diagnosis.causes import CODE, COPY, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.records import FieldArrays

WRONG, SUSPECT, EXTREME, UNLISTED = range(4)
"""Assessments, in the order of `findings.found.ASSESSMENTS`, and then no finding at all."""

MOST_FAULTS = 4
# The most that a cause is expected to add to a cell's surprise. More finds a little more, slowly.
SCREEN_MARGIN = 5.0
# By chance the screen may pass about this many cells, or this share of them if that is more.
SCREENED_CELLS, SCREENED_SHARE = 4000, 3e-4
# A cause is named when it is at least this likely.
LIKELY = 0.6
# The plausible range of a cell in its row holds all but about 1% of such cells.
RANGE_SURPRISE = 4.6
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
    cause_certainty: Floats
    """The chance that its likeliest repair is the right one."""
    plain: Bools
    """Whether it is a code that no kind of record could account for."""
    contradicted: Bools
    """Whether the row as it stands is against it. A sum still holds with its parts swapped."""
    by_context: Bools
    """Whether its expected value and range are those of its context, not its row."""


_EMPTY: list[Array] = [np.zeros(0, kind) for kind in [np.int64] * 6 + [float] * 8 + [bool] * 3]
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
    values = columns[cells.positions[faults.measure], faults.row]
    return replace(faults, value=values)


def _rounds(cells: CellModel, columns: Floats, rows: Ints, bar: Bar) -> Iterator[Faults]:
    """Each row's worst cell; then, with that mended, its next worst."""
    chunk = columns.take(rows, axis=1)
    while (found := blame(cells, chunk, bar)) is not None:
        rows, chunk = rows[found.repairs.row], found.mended
        faults = _faults(found, rows)
        yield faults
        # Where the true value is unknown, the rest of the row is judged without it.
        unknown = np.flatnonzero(np.isin(faults.diagnosis, (UNKNOWN, COPY)))
        chunk[cells.positions[faults.measure[unknown]], unknown] = np.nan


def _faults(found: Blame, rows: Ints) -> Faults:
    """A fault for each repair, followed by the second cells of the swaps."""
    repairs, after, each = found.repairs, found.after, np.arange(len(rows))
    # A copy shows in the values themselves, whichever of the two cells is the wrong one.
    named = (found.certainty >= LIKELY) | (repairs.diagnosis == COPY)
    diagnosis = np.where(named, repairs.diagnosis, UNKNOWN)
    other = np.where(diagnosis == UNKNOWN, found.rival, repairs.partner)
    swaps = np.flatnonzero(diagnosis == SWAP)
    each, measure = np.append(each, swaps), np.append(repairs.measure, repairs.partner[swaps])
    values, (low, high) = (
        found.before.values[measure, each],
        expectations(found.before, measure, each)[2:],
    )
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
        certainty=found.cell_certainty[each],
        cause_certainty=found.certainty[each],
        plain=np.zeros(len(each), bool),
        contradicted=(values < low) | (values > high),
        by_context=np.zeros(len(each), bool),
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
        cause_certainty=np.zeros(count),
        plain=np.full(count, diagnosis == CODE),
        contradicted=np.ones(count, bool),
        by_context=np.zeros(count, bool),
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
