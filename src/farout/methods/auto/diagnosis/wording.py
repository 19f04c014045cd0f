"""Odd cells and rows as findings, each with its reason."""

from collections.abc import Sequence

import numpy as np

from farout.arrays import Array, Floats, Ints
from farout.findings.found import ASSESSMENTS, MISSING_CODE, Choice, Event, Found, verbatim
from farout.methods.auto.cells import CellModel, Measure
from farout.methods.auto.diagnosis.causes import CODE, COPY, FORMULA, SLIPS, SPIKE, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.faults import EXTREME, RANGE_SURPRISE, WRONG, Faults
from farout.text import listed

# A finding is graded "far" from this score.
FAR_SCORE = 2.0

_CAUSES = (*(slip.cause for slip in SLIPS), None, "swap", "copy", MISSING_CODE, "formula", "spike")


def as_score(excess: Floats) -> Floats:
    """1 for evidence that just passes the bar, and one more each time that it doubles."""
    return np.asarray(1 + np.log2(np.maximum(excess, 1.0)))


def cell_findings(
    cells: CellModel, names: Sequence[str], faults: Faults, limits: Floats, threshold: float
) -> list[Found]:
    """`limits` are each measure's low and high."""
    return [
        _of_one_measure(cells, names, faults.take(faults.measure == at), limits[at], threshold)
        for at in np.unique(faults.measure)
    ]


def _of_one_measure(
    cells: CellModel, names: Sequence[str], faults: Faults, limits: Floats, threshold: float
) -> Found:
    measure = cells.measures[faults.measure[0]]
    profile, values = measure.profile, faults.value
    extreme = faults.assessment == EXTREME
    diagnosis = np.where(extreme & ~faults.by_context, UNKNOWN, faults.diagnosis)
    suggestion = np.where(extreme, np.nan, faults.original)
    outside = (values < limits[0]) | (values > limits[1])
    fits = (faults.relation >= 0) & (faults.low <= values) & (values <= faults.high)
    # The row is cited against a value, or as accounting for a large one; else the column alone is.
    explained = outside & fits & extreme & measure.has("vouches", faults.relation)
    explained &= np.abs(values - faults.expected) < np.abs(values - profile.median) / 2
    by_row = (faults.relation >= 0) & ~(outside & (fits | extreme))
    by_row &= (limits[0] <= faults.expected) & (faults.expected <= limits[1]) | ~outside
    relation = np.where(by_row | explained, faults.relation, -1)
    by_row |= faults.by_context
    expected = profile.digits.rounded(np.where(by_row, faults.expected, profile.median))
    usual = [
        limits[:, None],
        profile.digits.rounded(np.array(profile.bounds(RANGE_SURPRISE)))[:, None],
    ]
    low, high = np.select(
        [by_row, outside], [np.array([faults.low, faults.high]), usual[0]], usual[1]
    )
    low, high = (
        np.minimum(np.maximum(low, limits[0]), expected),
        np.maximum(np.minimum(high, limits[1]), expected),
    )
    score = as_score(
        np.maximum(faults.evidence / threshold, _excess(values, profile.median, limits.T))
    )

    sure = faults.assessment == WRONG
    keys = [
        diagnosis,
        relation,
        np.where(extreme, -1, faults.other),
        faults.by_context * (1 + extreme),
        explained,
        sure,
        ~np.isnan(suggestion),
        outside,
    ]
    cases, picks = _distinct(keys)
    others = [names[each.column] for each in cells.measures]
    mains = [names[each.predictors[0]] for each in measure.relations]
    linked = np.select([diagnosis == SWAP, diagnosis == CODE], [1, 2])
    return Found(
        row=faults.row,
        kind=Choice(
            ("value", "relation", "time"),
            np.where(faults.by_context, 2 * _in_time(measure), by_row & ~outside),
        ),
        assessment=Choice(ASSESSMENTS, faults.assessment),
        score=score,
        far=(score >= FAR_SCORE) | ~np.isnan(suggestion) | (diagnosis == CODE),
        reason=Choice([_reason(measure, names, others, *case) for case in cases], picks),
        column=names[measure.column],
        value=values,
        expected=expected,
        low=low,
        high=high,
        cause=Choice(_CAUSES, diagnosis),
        suggestion=suggestion,
        against=Choice((None, *mains), relation + 1),
        event=Event(
            Choice((None, "swap", f"code in {names[measure.column]}"), linked),
            np.where(diagnosis == CODE, values, 0),
            within=Choice(("table", "row", "table"), linked),
        ),
    )


def lone_findings(
    names: Sequence[str], rows: Ints, columns: Ints, values: Floats, usual: Floats, limits: Floats
) -> Found:
    """Departures from columns that are all but constant."""
    return Found(
        row=rows,
        kind="value",
        score=FAR_SCORE,
        far=True,
        reason="{column} is {value}, where nearly every row has {expected}.",
        column=Choice(names, columns),
        value=values,
        expected=usual,
        low=limits[:, 0],
        high=limits[:, 1],
    )


def _in_time(measure: Measure) -> bool:
    return bool(measure.context and measure.context.in_time)


def _excess(values: Floats, median: float, limits: Floats) -> Floats:
    """1 at a limit, and one more each time that the distance from the median doubles."""
    reach = np.abs(np.where(values > median, limits[1], limits[0]) - median)
    distance = np.abs(values / 2 - median / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(2 + np.nan_to_num(np.log2(distance) - np.log2(reach), posinf=0))


def _distinct(keys: Sequence[Array]) -> tuple[list[list[int]], Ints]:
    """The combinations of small numbers that occur, and which one stands at each position."""
    shifted = np.array(keys, np.int64) + 1
    packed = np.ravel_multi_index(tuple(shifted), shifted.max(axis=1) + 1)
    _, firsts, picks = np.unique(packed, return_index=True, return_inverse=True)
    return (shifted[:, firsts].T - 1).tolist(), picks


def _reason(
    measure: Measure,
    names: Sequence[str],
    measures: Sequence[str],
    diagnosis: int,
    spoken_by: int,
    other: int,
    by_context: int,
    explained: int,
    sure: int,
    suggested: int,
    outside: int,
) -> str:
    relation = measure.relations[spoken_by] if spoken_by >= 0 else None
    partner = verbatim(measures[other]) if other >= 0 else ""
    formula = verbatim(relation.formula) if relation else ""
    basis = verbatim(listed([names[at] for at in relation.predictors[:3]])) if relation else ""
    context = "the readings around it" if _in_time(measure) else "its group"
    gives = f"; {formula} gives {{suggestion}}" if suggested else ""
    if diagnosis == CODE:
        stands = "stands" if sure else "may stand"
        return f"{{column}} is {{value}}, which {stands} for missing{gives}."
    if diagnosis == COPY:
        return f"{{column}} is {{value}}, which seems copied from {partner}{gives}."
    if diagnosis == SWAP:
        return f"{{column}} is {{value}}, which seems swapped with {partner}: {{suggestion}} fits."
    if by_context and diagnosis == UNKNOWN:
        return "{column} is {value}, but {low} to {high} is usual in its group."
    if diagnosis == SPIKE:
        shared = "; other series, columns or years jump with it" * (by_context > 1)
        return (
            f"{{column}} is {{value}}, but the readings around it give {{low}} to {{high}}{shared}."
        )
    if diagnosis not in (UNKNOWN, FORMULA):
        fits = formula or basis or (context if by_context else "the column")
        return f"{{column}} is {{value}}, and {SLIPS[diagnosis].words}: {{suggestion}} fits {fits}."
    if explained:
        usual = "outside the column's limits of {low} to {high}"
        return f"{{column}} is {{value}}, {usual}, but it fits {formula or basis}."
    rival = f"; {partner} is about as suspect" if partner else ""
    if formula:
        return f"{{column}} is {{value}}, but {formula} gives {{expected}}{rival}."
    if relation:
        return f"{{column}} is {{value}}, but {{low}} to {{high}} is usual given {basis}{rival}."
    if not outside and len(measure.profile.humps) > 1:
        return "{column} is {value}, in the gap between the column's groups of values."
    span = "limits" if outside else "usual range"
    return f"{{column}} is {{value}}, outside the column's {span} of {{low}} to {{high}}."


def row_findings(
    measures: Sequence[str], rows: Ints, shares: Floats, excess: Floats, assessment: Ints
) -> Found:
    """`shares` are measures by rows: how much each sets the row apart."""
    score = as_score(excess)
    leading = np.argsort(-shares, axis=0, kind="stable")[:3]
    leading = np.where(np.take_along_axis(shares, leading, 0) > 0.2 * shares.max(0), leading, -1)
    cases, picks = _distinct(list(leading))
    named = [verbatim(listed([measures[at] for at in case if at >= 0])) for case in cases]
    return Found(
        row=rows,
        kind="row",
        assessment=Choice(ASSESSMENTS, assessment),
        score=score,
        far=score >= FAR_SCORE,
        reason=Choice([f"The row lies apart from the others, most in {n}." for n in named], picks),
        against=Choice(measures, leading[0]),
    )
