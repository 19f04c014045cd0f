"""Whether each odd cell is wrong, suspect or only extreme, and what it should have been."""

from dataclasses import replace

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.auto.cells import CellModel, Measure
from farout.methods.auto.diagnosis.causes import (
    CODE,
    CONVERSIONS,
    FORMULA,
    SLIPS,
    SPIKE,
    SWAP,
    UNIT_PRIOR,
    UNKNOWN,
)
from farout.methods.auto.diagnosis.faults import (
    EXTREME,
    LIKELY,
    RANGE_SURPRISE,
    SUSPECT,
    UNLISTED,
    WRONG,
    Faults,
)
from farout.methods.auto.marginal.codes import is_nines
from farout.methods.auto.marginal.digits import tidy
from farout.methods.auto.marginal.fences import OUTER
from farout.tables.context import AMONG_PEERS, EXPLAINED, SHARED

# The least gain of a relation that makes a rare value suspect, and a slip wrong.
TELLING_GAIN, SLIP_GAIN = 0.3, 0.5
# A prediction is narrow if its high end is at most this many times its low end, and at most the
# square root of the slip. More corrects more errors, and more true values.
NARROW = 4.0
# Two values closer than this ratio can seem swapped by chance.
LEAST_SLIP = 1.5
# To be wrong, a cell's evidence passes the bar by this much, in log odds. In a short table,
# whose bar is low and whose relations are barely known, it also passes the second number.
WRONG_MARGIN, LEAST_WRONG = 2.0, 10.0
# A repair is applied from this chance that it is the right one; but a formula's value is applied to
# any cell other than its result only from the second.
SURE, SURE_OF_A_PART = 0.9, 0.99
# Lone nines are surely a code if they are this many times the column's high values.
LOFTY = 4.0
# A prediction under this share of its column's spread is 0, but for the rounding of a formula.
ARITHMETIC_NOISE = 1e-7


def assessed(
    cells: CellModel, faults: Faults, columns: Floats, limits: Floats, threshold: float
) -> Faults:
    """The faults with their assessments and suggestions. `limits` are each measure's."""
    errors = (faults.diagnosis != CODE) / np.where(faults.diagnosis == SWAP, 2, 1)
    # With another error in the row, a repair may fit by accident.
    alone = np.bincount(faults.row, errors)[faults.row] <= 1
    clear = alone & (faults.evidence >= max(threshold + WRONG_MARGIN, LEAST_WRONG))
    for at in np.flatnonzero((faults.value == 0) & (faults.relation >= 0)):
        # A zero whose main predictor is zero too is a record of none.
        relation = cells.measures[faults.measure[at]].relations[faults.relation[at]]
        clear[at] = columns[relation.predictors[0], faults.row[at]] != 0
    # So is one beside an odd zero in a column that can be zero, as when a machine is off.
    may_be_zero = ~np.array([each.never_zero for each in cells.measures])[faults.measure]
    idle = np.isin(faults.row, faults.row[may_be_zero & (faults.value == 0)])
    parts = [
        _in_context(
            measure,
            _by_row(measure, faults.take(picks), limits[at], clear[picks], idle[picks], threshold),
            columns,
        )
        for at in np.unique(faults.measure)
        for measure, picks in [(cells.measures[at], faults.measure == at)]
    ]
    return _swaps_together(Faults.joined(parts), len(cells.measures)) if parts else faults


def in_groups(cells: CellModel, extremes: Faults, columns: Floats) -> Faults:
    """Values outside their limits, less those that are usual in their groups."""
    parts = [
        _in_context(measure, own, columns)
        if measure.context and not measure.context.in_time
        else own
        for at in np.unique(extremes.measure)
        for measure, own in [(cells.measures[at], extremes.take(extremes.measure == at))]
    ]
    joined = Faults.joined(parts)
    return joined.take(joined.assessment != UNLISTED)


def _by_row(
    measure: Measure, faults: Faults, limits: Floats, clear: Bools, idle: Bools, threshold: float
) -> Faults:
    profile, values, diagnosis = measure.profile, faults.value, faults.diagnosis
    digits, named = profile.digits, diagnosis != UNKNOWN
    formula = measure.has("formula", faults.relation)
    gain = measure.gains(faults.relation)
    expected, grain = digits.rounded(faults.expected), np.where(formula, 0, profile.grain)
    expected = np.where(
        formula & (np.abs(expected) < ARITHMETIC_NOISE * profile.spread), 0, expected
    )
    low = digits.rounded(np.minimum(faults.low, expected - grain))
    high = digits.rounded(np.maximum(faults.high, expected + grain))
    outside = (values < limits[0]) | (values > limits[1])
    agrees = (low <= values) & (values <= high)
    objects = (faults.relation >= 0) & ~agrees
    telling = objects & (gain >= TELLING_GAIN)

    slipped = diagnosis < UNKNOWN
    original = np.where(
        np.isin(diagnosis, CONVERSIONS), digits.rounded(faults.original), faults.original
    )
    original[slipped] = tidy(original[slipped])
    undone = slipped | (diagnosis == SWAP)
    lands = (low <= original) & (original <= high) & (original != 0) & (values != 0)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        width, slip = np.abs(np.log(high / low)), np.abs(np.log(original / values))
    slip[~undone | ((values < 0) != (original < 0))] = np.inf
    narrow = (
        objects & (gain >= SLIP_GAIN) & (formula | (width <= np.minimum(np.log(NARROW), slip / 2)))
    )
    narrow &= faults.contradicted & (formula | (slip >= np.log(LEAST_SLIP)))

    # Among so many units one often fits by chance, unless the column's name speaks for it.
    hinted = [
        at
        for at in CONVERSIONS
        if measure.priors.get(SLIPS[at].name, -np.inf) > np.log(2 * UNIT_PRIOR)
    ]
    narrow &= ~np.isin(diagnosis, np.setdiff1d(CONVERSIONS, hinted))

    broken = objects & measure.has("exact", faults.relation)
    recomputed = (
        broken & (faults.certainty >= (1 + LIKELY) / 2) & ~measure.has("lopsided", faults.relation)
    )
    recomputed |= objects & formula & (diagnosis == CODE)
    recomputed &= high - low < max(0.2 * profile.spread, 3 * digits.step)

    # Nines are true values often enough, unless they recur, or are whole and far above the rest.
    lofty = (values % 1 == 0) & (values > max(99, LOFTY * profile.bounds(4.0)[1]))
    plain = (faults.plain | (values < -9) | lofty) & is_nines(values)
    off = (values == 0) & (idle | bool(measure.context and measure.context.in_time))
    plain = (diagnosis == CODE) & (plain | (measure.never_zero & (values <= 0) & ~off))
    sure = faults.certainty >= np.where(
        measure.has("is_result", faults.relation), SURE, SURE_OF_A_PART
    )
    sure &= ~measure.has("is_copy", faults.relation)
    wrong = np.select(
        [diagnosis == CODE, undone],
        [
            plain | (clear & narrow & (formula | (values != 0))),
            clear & lands & narrow & (faults.cause_certainty >= SURE),
        ],
        clear & recomputed & sure & (values != 0) & (expected != 0),
    )
    # A weak relation adds nothing against a value that its column already finds rare.
    rare = outside | profile.outside(values, threshold)
    objects = telling | (objects & ~rare)
    apart = outside | (np.abs(values - profile.median) > OUTER * profile.coarseness)
    negative = (values < 0) & profile.positive & ~agrees
    suspect = objects | (diagnosis > UNKNOWN) | (apart & (named | negative))
    in_gap = (len(profile.humps) > 1) & (faults.relation < 0)
    extreme = outside | (apart & ~agrees) | in_gap
    return replace(
        faults,
        diagnosis=np.where(broken & ~named, FORMULA, diagnosis),
        assessment=np.select([wrong, suspect, extreme], [WRONG, SUSPECT, EXTREME], UNLISTED),
        relation=np.where(objects | agrees | named, faults.relation, -1),
        plain=plain,
        expected=expected,
        low=low,
        high=high,
        original=np.select([undone, recomputed], [original, expected], np.nan),
    )


def _in_context(measure: Measure, faults: Faults, columns: Floats) -> Faults:
    """With the say of the neighbours or the group, which makes no value wrong. A shared jump is
    only extreme, and so is a value that merely stands out in its group."""
    if not (context := measure.context):
        return faults
    centre, width, mark = columns[context.column : context.column + 3, faults.row]
    profile, diagnosis = measure.profile, faults.diagnosis
    low, high = context.bounds(RANGE_SURPRISE, centre, width)
    expected = profile.digits.rounded(np.maximum(centre, 0) if profile.positive else centre)
    low, high = profile.digits.rounded(np.array([low, high]))
    agrees, objects = (
        (low <= faults.value) & (faults.value <= high),
        (faults.value < low) | (faults.value > high),
    )
    by_row = (faults.relation >= 0) & ((faults.value < faults.low) | (faults.value > faults.high))
    by_row &= measure.gains(faults.relation) >= TELLING_GAIN
    # A row that expects what the context rules out has other odd cells, and is no guide.
    sharper = ~by_row | (high - low < faults.high - faults.low)
    sharper |= (faults.high < low) | (faults.low > high)
    by_context = (
        objects & sharper & (faults.assessment != WRONG) & ~np.isin(diagnosis, (FORMULA, SWAP))
    )
    by_context |= objects & sharper & (diagnosis == CODE) & np.isnan(faults.original)
    event = ((mark == AMONG_PEERS) | ((mark == SHARED) & ~by_row)) & (diagnosis != CODE)
    alone = (diagnosis == UNKNOWN) & (not context.in_time) & (~by_row | (faults.evidence == 0))
    assessment = np.where(
        by_context & (faults.assessment != WRONG),
        np.where(event | alone, EXTREME, SUSPECT),
        faults.assessment,
    )
    # An event's own finding stands for the rows that keep to its level, and a season needs none.
    assessment[agrees & (mark == EXPLAINED) & (assessment != WRONG)] = UNLISTED
    assessment[agrees & (assessment == EXTREME) & (not context.in_time)] = UNLISTED
    return replace(
        faults,
        diagnosis=np.where(
            by_context & (event | (diagnosis == UNKNOWN)) & context.in_time, SPIKE, diagnosis
        ),
        assessment=assessment,
        relation=np.where(by_context, -1, faults.relation),
        expected=np.where(by_context, expected, faults.expected),
        low=np.where(by_context, low, faults.low),
        high=np.where(by_context, high, faults.high),
        original=np.where(by_context & event, np.nan, faults.original),
        by_context=by_context,
    )


def _swaps_together(faults: Faults, measures: int) -> Faults:
    """A swap is wrong if one of its cells is, and the other also lands in its range, off zero."""
    swaps = np.flatnonzero(faults.diagnosis == SWAP)
    both = faults.take(swaps)
    first = np.minimum(both.measure, both.other)
    pairs = np.unique(both.row * measures + first, return_inverse=True)[1]
    lands = (both.low <= both.original) & (both.original <= both.high) & (both.original != 0)
    sure = (np.bincount(pairs, lands) == 2) & (np.bincount(pairs, both.assessment == WRONG) > 0)
    assessment = faults.assessment.copy()
    assessment[swaps] = np.where(sure[pairs], WRONG, SUSPECT)
    return replace(faults, assessment=assessment)
