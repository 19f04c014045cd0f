"""Wrong cells and isolated rows as findings, each with its reason."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farout.arrays import Array, Floats, Ints
from farout.findings.found import MISSING_CODE, Choice, Found, verbatim
from farout.methods.auto.cells import CellModel, Measure
from farout.methods.auto.diagnosis.causes import CODE, CONVERSIONS, COPY, SLIPS, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.faults import Faults
from farout.methods.auto.marginal.digits import tidy
from farout.text import listed

# A finding is graded "far" when its score is this many times the least that is reported.
FAR_SCORE = 2.0
# A formula's value is offered when the cell is at least this surely the wrong one.
SURELY = 0.9

_CAUSES = (*(slip.cause for slip in SLIPS), None, "swap", "copy", MISSING_CODE, "formula")
_FORMULA = len(_CAUSES) - 1


def as_score(evidence: Floats, threshold: float) -> Floats:
    """1 at the threshold, and rising ever more slowly."""
    return np.asarray(1 + np.log2(np.maximum(evidence / threshold, 1.0)))


def cell_findings(
    cells: CellModel,
    names: Sequence[str],
    faults: Faults,
    values: Floats,
    limits: Floats,
    threshold: float,
) -> list[Found]:
    """`values` are the faults' cells, and `limits` each measure's low and high."""
    return [
        _of_one_measure(cells, names, faults.take(picks), values[picks], limits[at], threshold)
        for at in np.unique(faults.measure)
        for picks in [faults.measure == at]
    ]


def _of_one_measure(
    cells: CellModel,
    names: Sequence[str],
    faults: Faults,
    values: Floats,
    limits: Floats,
    threshold: float,
) -> Found:
    measure = cells.measures[faults.measure[0]]
    digits = measure.profile.digits
    outside = (values < limits[0]) | (values > limits[1])
    # A relation is not the reason if it has no quarrel with the value, or is itself far off.
    agrees = (faults.low <= values) & (values <= faults.high)
    astray = (faults.expected < limits[0]) | (faults.expected > limits[1])
    mute = outside & (agrees | (astray & np.isin(faults.diagnosis, (UNKNOWN, CODE))))
    faults = replace(
        faults,
        relation=np.where(mute, -1, faults.relation),
        expected=np.where(mute, measure.profile.median, faults.expected),
    )
    related = faults.relation >= 0
    expected = digits.rounded(faults.expected)
    suggestion = _suggestions(measure, faults, expected)
    recomputed = (faults.diagnosis == UNKNOWN) & ~np.isnan(suggestion)
    score = as_score(faults.evidence, threshold)
    # The column's own limits are the range of a value that nothing else speaks for.
    by_limits = outside & ~related
    low = np.where(by_limits, limits[0], np.minimum(digits.rounded(faults.low), expected))
    high = np.where(by_limits, limits[1], np.maximum(digits.rounded(faults.high), expected))

    keys = [faults.diagnosis, faults.relation, faults.other, outside, ~np.isnan(suggestion)]
    cases, picks = _distinct(keys)
    others = [names[each.column] for each in cells.measures]
    reasons = [_reason(measure, names, others, *case) for case in cases]
    mains = [names[each.predictors[0]] for each in measure.relations]
    return Found(
        row=faults.row,
        kind=Choice(("value", "relation"), (related & ~outside).astype(np.int64)),
        score=score,
        far=(score >= FAR_SCORE) | ~np.isnan(suggestion) | (faults.diagnosis == CODE),
        reason=Choice(reasons, picks),
        column=names[measure.column],
        value=values,
        expected=expected,
        low=low,
        high=high,
        cause=Choice(_CAUSES, np.where(recomputed, _FORMULA, faults.diagnosis)),
        suggestion=suggestion,
        against=Choice((None, *mains), faults.relation + 1),
        partner=Choice((None, *others), np.where(faults.diagnosis == SWAP, faults.other + 1, 0)),
    )


def _distinct(keys: Sequence[Array]) -> tuple[list[list[int]], Ints]:
    """The combinations of small numbers that occur, and which one stands at each position."""
    shifted = np.array(keys, np.int64) + 1
    packed = np.ravel_multi_index(tuple(shifted), shifted.max(axis=1) + 1)
    _, firsts, picks = np.unique(packed, return_index=True, return_inverse=True)
    return (shifted[:, firsts].T - 1).tolist(), picks


def _suggestions(measure: Measure, faults: Faults, expected: Floats) -> Floats:
    digits, diagnosis = measure.profile.digits, faults.diagnosis
    narrow = faults.high - faults.low < max(0.2 * measure.profile.spread, 3 * digits.step)
    exact = measure.has("exact", faults.relation) & (faults.certainty >= SURELY)
    exact &= ~measure.has("lopsided", faults.relation)
    close = measure.has("formula", faults.relation) & (diagnosis == CODE)
    suggestion = np.where((exact | close) & narrow, expected, np.nan)
    undone = (diagnosis < UNKNOWN) | (diagnosis == SWAP)
    converted = np.isin(diagnosis, CONVERSIONS)
    originals = np.where(converted, digits.rounded(faults.original), faults.original)
    suggestion[undone] = originals[undone]
    suggestion[diagnosis < UNKNOWN] = tidy(suggestion[diagnosis < UNKNOWN])
    return suggestion


def _reason(
    measure: Measure,
    names: Sequence[str],
    measures: Sequence[str],
    diagnosis: int,
    spoken_by: int,
    other: int,
    outside: int,
    suggested: int,
) -> str:
    relation = measure.relations[spoken_by] if spoken_by >= 0 else None
    partner = verbatim(measures[other]) if other >= 0 else ""
    formula = verbatim(relation.formula) if relation else ""
    basis = verbatim(listed([names[at] for at in relation.predictors[:3]])) if relation else ""
    fits = formula or basis or "the column"
    gives = f"; {formula} gives {{suggestion}}" if suggested else ""
    if diagnosis == CODE:
        return f"{{column}} is {{value}}, which stands for missing{gives}."
    if diagnosis == COPY:
        return f"{{column}} is {{value}}, which seems copied from {partner}{gives}."
    if diagnosis == SWAP:
        return f"{{column}} is {{value}}, which seems swapped with {partner}: {{suggestion}} fits."
    if diagnosis != UNKNOWN:
        return f"{{column}} is {{value}}, and {SLIPS[diagnosis].words}: {{suggestion}} fits {fits}."
    doubt = f"; {partner} is about as suspect" if partner else ""
    if formula:
        return f"{{column}} is {{value}}, but {formula} gives {{expected}}{doubt}."
    if relation:
        return f"{{column}} is {{value}}, but {{low}} to {{high}} is usual given {basis}{doubt}."
    if not outside and len(measure.profile.humps) > 1:
        return "{column} is {value}, in the gap between the column's groups of values."
    return "{column} is {value}, outside the column's plausible range of {low} to {high}."


def row_findings(measures: Sequence[str], rows: Ints, shares: Floats, score: Floats) -> Found:
    """`shares` are measures by rows: how much each sets the row apart."""
    leading = np.argsort(-shares, axis=0, kind="stable")[:3]
    leading = np.where(np.take_along_axis(shares, leading, 0) > 0.2 * shares.max(0), leading, -1)
    cases, picks = _distinct(list(leading))
    named = [verbatim(listed([measures[at] for at in case if at >= 0])) for case in cases]
    return Found(
        row=rows,
        kind="row",
        score=score,
        far=score >= FAR_SCORE,
        reason=Choice([f"The row lies apart from the others, most in {n}." for n in named], picks),
        against=Choice(measures, leading[0]),
    )
