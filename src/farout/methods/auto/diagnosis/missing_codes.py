"""Missing codes as faults: those known from the fit, and the rare ones among wrong cells."""

from dataclasses import replace

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.causes import CODE, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.faults import Faults, expectations
from farout.methods.auto.marginal.codes import CODES
from farout.methods.auto.marginal.profile import Profile

# A wrong value is a code only if its column alone finds it at least this surprising.
CODE_SURPRISE = 6.0


def coded_faults(cells: CellModel, columns: Floats, coded: Bools, evidence: float) -> Faults:
    """The cells, measures by rows, that hold known codes and are blank in `columns`."""
    rows = np.flatnonzero(coded.any(axis=0))
    measure, picks = np.nonzero(coded[:, rows])
    count = len(picks)
    return Faults(
        rows[picks],
        measure,
        np.full(count, CODE),
        np.full(count, -1),
        *expectations(cells.read(columns[:, rows]), measure, picks),
        original=np.full(count, np.nan),
        evidence=np.full(count, evidence),
        certainty=np.ones(count),
    )


def with_rare_codes(cells: CellModel, faults: Faults, columns: Floats, evidence: float) -> Faults:
    """The faults, with the customary codes among them named and given at least this evidence."""
    values = columns[cells.positions[faults.measure], faults.row]
    # A -1 or -9 that a lost sign explains is more likely that than a code.
    code = np.isin(values, CODES) & ((np.abs(values) > 9) | (faults.diagnosis == UNKNOWN))
    code &= faults.diagnosis != SWAP
    for at in np.unique(faults.measure[code]):
        picks = code & (faults.measure == at)
        code[picks] = _out_of_place(values[picks], cells.measures[at].profile)
    return replace(
        faults,
        diagnosis=np.where(code, CODE, faults.diagnosis),
        evidence=np.maximum(faults.evidence, code * evidence),
    )


def _out_of_place(values: Floats, profile: Profile) -> Bools:
    """Whether values are no mere end of the column's tail, as a 0 is among counts from 1."""
    low, high = profile.bounds(4.0)
    apart = np.maximum(low - values, values - high) > 3 * profile.digits.step
    apart |= (values < 0) & profile.positive
    return np.asarray(apart & (profile.read(values)[1] > CODE_SURPRISE))
