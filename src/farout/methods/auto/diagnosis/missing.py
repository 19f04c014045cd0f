"""The odd cells that stand for missing, and those of them that no true value could be."""

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.auto.causes import CODE, SWAP, TYPO, UNKNOWN
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.diagnoses import LIKELY, Diagnoses
from farout.methods.auto.marginal.codes import is_code, is_nines

# A rare value is a code only if its column alone finds it at least this surprising, and it lies
# this many steps past the values with less than the second surprise.
CODE_SURPRISE, USUAL_SURPRISE, CODE_STEPS = 6.0, 4.0, 3
# No true value is this many times the column's high values. Half as much will do below its lowest
# value, and for a quantity of the body, since those do not grow by multiples as prices do.
LOFTY = 4.0


def are_codes(cells: CellModel, odd: Diagnoses, threshold: float) -> Bools:
    """The codes that the fit saw, and the customary ones that are no mere end of a tail."""
    marginals, at, values = cells.predictive.marginals, odd.measure, odd.value
    # A -1 or -9 that a lost sign explains is more likely that than a code.
    explained = (odd.likely >= LIKELY) & ~np.isin(odd.diagnosis, (UNKNOWN, TYPO))
    code = is_code(values) & ((np.abs(values) > 9) | ~explained) & (odd.diagnosis != SWAP)
    low, high = marginals.bounds(USUAL_SURPRISE)[:, at]
    apart = np.maximum(low - values, values - high) > CODE_STEPS * marginals.step[at]
    apart |= (values < 0) & marginals.positive[at]
    apart &= (marginals.read(at, values)[1] > CODE_SURPRISE) & (odd.evidence > threshold)
    # Nines among the negative values, or below the positive ones, are just one more of them.
    ordinary = is_nines(values) & (values >= _lowest(cells)[at]) & (values < marginals.median[at])
    return np.asarray((odd.diagnosis == CODE) | (code & apart & ~ordinary))


def cannot_be_true(cells: CellModel, odd: Diagnoses, code: Bools) -> Bools:
    model, at, values = cells.predictive, odd.measure, odd.value
    never_zero = np.array([each.never_zero for each in cells.measures])[at]
    high = model.marginals.bounds(USUAL_SURPRISE)[1, at] * np.where(never_zero, LOFTY / 2, LOFTY)
    above = (values > np.maximum(high, 99)) & ((values % 1 == 0) | (odd.blame == 1))
    below = values < np.minimum(LOFTY / 2 * _lowest(cells)[at], 0)
    # A zero in a series, or beside an odd zero in a column that can be zero, may mean "off".
    idle = np.isin(odd.row, odd.row[~never_zero & (values == 0)]) | model.in_time[at]
    none = never_zero & (values <= 0) & ~((values == 0) & idle)
    return np.asarray(code & ((is_nines(values) & (above | below)) | none))


def _lowest(cells: CellModel) -> Floats:
    return np.array([each.lowest for each in cells.measures])
