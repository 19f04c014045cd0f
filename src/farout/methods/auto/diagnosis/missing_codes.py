"""The missing codes among odd cells that are too rare for the fit to have seen."""

from dataclasses import replace

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.causes import CODE, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.faults import Faults
from farout.methods.auto.marginal.codes import is_code
from farout.methods.auto.marginal.profile import Profile

# A wrong value is a code only if its column alone finds it at least this surprising.
CODE_SURPRISE = 6.0


def with_rare_codes(cells: CellModel, faults: Faults, evidence: float) -> Faults:
    """The faults, with the customary codes among them named and given at least this evidence."""
    values = faults.value
    # A -1 or -9 that a lost sign explains is more likely that than a code.
    code = is_code(values) & ((np.abs(values) > 9) | (faults.diagnosis == UNKNOWN))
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
