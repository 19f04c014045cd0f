"""Causes that show in the value itself: a code for missing, or a copy of the cell beside it."""

from dataclasses import replace

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.auto.causes import CODE, COPY, SWAP, UNKNOWN
from farout.methods.auto.cells import Cells
from farout.methods.auto.codes import looks_like_code
from farout.methods.auto.diagnosis import Faults, expectations
from farout.methods.auto.digits import last_place

# A wrong value is a code only if its column alone finds it at least this surprising.
CODE_SURPRISE = 6.0
# Two cells that agree by chance more often than this are no sign of a copy.
CHANCE_MATCH = 0.01


def coded_faults(cells: Cells, columns: Floats, coded: Bools, evidence: float) -> Faults:
    """The cells, measures by rows, that hold known codes and are blank in `columns`."""
    rows = np.flatnonzero(coded.any(axis=0))
    measure, picks = np.nonzero(coded[:, rows])
    relation, expected, low, high = expectations(cells.read(columns[:, rows]), measure, picks)
    same = np.ones(len(picks), np.int64)
    return Faults(
        row=rows[picks],
        measure=measure,
        diagnosis=CODE * same,
        original=np.nan * same,
        other=-same,
        relation=relation,
        evidence=evidence * same,
        expected=expected,
        low=low,
        high=high,
        certainty=1.0 * same,
    )


def named(cells: Cells, faults: Faults, columns: Floats, matches: Floats) -> Faults:
    """The faults with their codes and copies named.

    `matches` is the share of rows in which each measure equals the next one.
    """
    positions = cells.positions
    values = columns[positions[faults.measure], faults.row]
    diagnosis, other = faults.diagnosis.copy(), faults.other.copy()
    telling = (last_place(values)[1] > 1) & (faults.diagnosis == UNKNOWN)
    for side in (-1, 1):
        beside = np.clip(faults.measure + side, 0, len(positions) - 1)
        copied = telling & (beside != faults.measure)
        copied &= columns[positions[beside], faults.row] == values
        copied &= matches[np.minimum(beside, faults.measure)] <= CHANCE_MATCH
        diagnosis[copied], other[copied] = COPY, beside[copied]
    # A -1 or -9 that a lost sign explains is more likely that than a code.
    customary = looks_like_code(values) & ((np.abs(values) > 9) | (diagnosis == UNKNOWN))
    customary &= diagnosis != SWAP
    for at in np.unique(faults.measure[customary]):
        picks = np.flatnonzero(customary & (faults.measure == at))
        surprise = cells.measures[at].profile.read(values[picks])[1]
        diagnosis[picks[surprise > CODE_SURPRISE]] = CODE
    return replace(faults, diagnosis=diagnosis, other=other)
