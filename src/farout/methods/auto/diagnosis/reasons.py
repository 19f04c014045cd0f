"""Odd cells and rows as findings, each with its reason and its event."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints
from farout.findings.found import ASSESSMENTS, MISSING_CODE, Choice, Event, Found, verbatim
from farout.methods.auto.causes import (
    CODE,
    COPY,
    SLIPS,
    SWAP,
    TYPO,
)
from farout.methods.auto.diagnosis.diagnoses import RANGE_SURPRISE
from farout.methods.auto.diagnosis.faults import EXTREME, WRONG, Faults
from farout.methods.auto.predictive import Predictive
from farout.text import listed

# A finding is graded "far" from this score.
FAR_SCORE = 2.0
# An odd value is one event from the first number of rows, and a measure's extremes from the second.
RECURRING_ROWS, CROWDED_ROWS = 3, 10

_CAUSES = (
    *(slip.cause for slip in SLIPS),
    *("typo", None, "swap", "copy", MISSING_CODE, "formula", "spike"),
)


class _Case(NamedTuple):
    """All that the words of a finding depend on."""

    measure: int
    diagnosis: int
    assessment: int
    relation: int
    other: int
    pattern: int
    by_baseline: int
    shared: int
    explained: int
    suggested: int
    has_alternatives: int
    outside: int
    recurs: int
    crowded: int


def as_score(excess: Floats) -> Floats:
    """1 for evidence that just passes the threshold, and one more each time that it doubles."""
    return np.asarray(1 + np.log2(np.maximum(excess, 1.0)))


def cell_findings(
    model: Predictive,
    names: Sequence[str],
    faults: Faults,
    limits: Floats,
    threshold: float,
    recurring: Floats,
    crowded: Ints,
) -> Found:
    """`limits` are each measure's low and high. The last two decide some events."""
    marginals, at, values = model.marginals, faults.measure, faults.value
    limits, median, extreme = limits[at].T, marginals.median[at], faults.assessment == EXTREME
    outside = (values < limits[0]) | (values > limits[1])
    related = faults.relation >= 0
    fits = related & (faults.low <= values) & (values <= faults.high)
    # The row is cited against a value, or as accounting for a large one; else the column alone is.
    explained = outside & fits & extreme & model.has("vouches", faults.relation)
    explained &= np.abs(values - faults.expected) < np.abs(values - median) / 2
    by_row = related & ~(outside & (fits | extreme))
    by_row &= (limits[0] <= faults.expected) & (faults.expected <= limits[1]) | ~outside
    relation = np.where(by_row | explained, faults.relation, -1)
    by_row |= faults.by_baseline
    expected = np.where(by_row, faults.expected, marginals.rounded(at, median))
    usual = marginals.rounded(at, marginals.bounds(RANGE_SURPRISE)[:, at])
    low, high = np.select([by_row, outside], [np.array([faults.low, faults.high]), limits], usual)
    score = as_score(np.maximum(faults.evidence / threshold, _excess(values, median, limits)))

    # One value that its column alone finds odd, again and again, has one cause.
    recurs = (
        (outside | ~by_row)
        & (faults.pattern < 0)
        & (faults.diagnosis != SWAP)
        & _is_among(at, values, recurring)
    )
    suggested = ~np.isnan(faults.suggestion)
    own = at, faults.diagnosis, faults.assessment, relation, faults.other, faults.pattern
    said = faults.by_baseline, faults.shared, explained, suggested
    distinct, picks = _distinct(
        [
            *own,
            *said,
            ~np.isnan(faults.alternatives[:, 0]),
            outside,
            recurs,
            extreme & np.isin(at, crowded),
        ]
    )
    cases = [_Case(*each) for each in distinct]
    measures = [names[column] for column in model.positions.tolist()]
    mains = [names[each.predictors[0]] for each in model.relations]
    events = [_event(measures[case.measure], case) for case in cases]
    return Found(
        row=faults.row,
        kind=Choice(
            ("value", "relation", "time"),
            np.where(faults.by_baseline, 2 * model.in_time[at], by_row & ~outside),
        ),
        assessment=Choice(ASSESSMENTS, faults.assessment),
        score=score,
        far=(score >= FAR_SCORE) | suggested | (faults.diagnosis == CODE),
        reason=Choice([_reason(model, names, measures, case) for case in cases], picks),
        column=Choice(measures, at),
        value=values,
        expected=expected,
        low=np.minimum(np.maximum(low, limits[0]), expected),
        high=np.maximum(np.minimum(high, limits[1]), expected),
        cause=Choice(_CAUSES, faults.diagnosis),
        suggestion=faults.suggestion,
        alternatives=faults.alternatives,
        against=Choice((None, *mains), relation + 1),
        event=Event(
            Choice([name for name, _ in events], picks),
            np.where((faults.diagnosis == CODE) | recurs, values, 0),
            Choice([scope for _, scope in events], picks),
        ),
        treatable=~faults.is_rival,
    )


def recurring_values(faults: Faults) -> Floats:
    """Measures and values, by pairs, that are odd in so many rows that it is no coincidence."""
    pairs, counts = np.unique([faults.measure, faults.value], axis=1, return_counts=True)
    return np.asarray(pairs[:, counts >= RECURRING_ROWS])


def crowded_measures(faults: Faults) -> Ints:
    """Those with so many extreme values that a reader wants them as one entry."""
    counts = np.bincount(faults.measure[faults.assessment == EXTREME])
    return np.flatnonzero(counts >= CROWDED_ROWS)


def _is_among(measure: Ints, values: Floats, pairs: Floats) -> Bools:
    return np.isin(measure + 1j * values, pairs[0] + 1j * pairs[1])


def _event(column: str, case: _Case) -> tuple[str, str]:
    """Its name, and whether it reaches over the table or the row."""
    level = ASSESSMENTS[case.assessment]
    if case.diagnosis == SWAP:
        return f"swap {min(case.measure, case.other)}", "row"
    if case.diagnosis == CODE:
        return f"{level} code in {column}", "table"
    if case.pattern >= 0:
        return f"{level} pattern {case.pattern}", "table"
    if case.diagnosis < len(SLIPS):
        return f"{level} slip {case.diagnosis} in {column}", "table"
    if case.recurs:
        return f"{level} value in {column}", "table"
    if case.crowded:
        return f"extremes in {column}", "table"
    # The other odd cells of one row are read together.
    return f"{level} cells", "row"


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


def _excess(values: Floats, median: Floats, limits: Floats) -> Floats:
    """1 at a limit, and one more each time that the distance from the median doubles."""
    reach = np.abs(np.where(values > median, limits[1], limits[0]) - median)
    distance = np.abs(values / 2 - median / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(2 + np.nan_to_num(np.log2(distance) - np.log2(reach), posinf=0))


def _distinct(keys: Sequence[Array]) -> tuple[list[list[int]], Ints]:
    """The combinations of numbers that occur, and which one stands at each position."""
    table = np.array(keys, np.int64)
    order = np.lexsort(table)
    fresh = np.append(True, np.diff(table[:, order]).any(axis=0))
    picks = np.empty(len(order), np.int64)
    picks[order] = np.cumsum(fresh) - 1
    return table[:, order[fresh]].T.tolist(), picks


def _reason(model: Predictive, names: Sequence[str], measures: Sequence[str], case: _Case) -> str:
    relation = model.relations[case.relation] if case.relation >= 0 else None
    other = verbatim(measures[case.other]) if case.other >= 0 else ""
    formula = verbatim(relation.formula) if relation else ""
    basis = verbatim(listed([names[at] for at in relation.predictors[:3]])) if relation else ""
    baseline = "the readings around it" if model.in_time[case.measure] else "its group"
    gives = f"; {formula} gives {{suggestion}}" if case.suggested else ""
    doubts = f"; {other} is about as suspect" if other and case.assessment != EXTREME else ""
    if case.has_alternatives and case.assessment != EXTREME and not formula:
        doubts += "; it could be {alternatives}"

    if case.diagnosis == CODE:
        why = f"which {'stands' if case.assessment == WRONG else 'may stand'} for missing{gives}"
    elif case.diagnosis == COPY:
        why = f"which seems copied from {other}{gives}"
    elif case.diagnosis == SWAP:
        why = f"which seems swapped with {other}: {{suggestion}} fits"
    elif case.suggested and case.diagnosis <= TYPO:
        slip = "a digit seems mistyped" if case.diagnosis == TYPO else SLIPS[case.diagnosis].words
        fits = formula or basis or (baseline if case.by_baseline else "the column")
        why = f"and {slip}: {{suggestion}} fits {fits}"
    elif case.by_baseline and model.in_time[case.measure]:
        shared = "; other series, columns or years jump with it" * case.shared
        why = f"but {baseline} give {{low}} to {{high}}{shared or doubts}"
    elif case.by_baseline:
        why = "but {low} to {high} is usual in its group"
    elif case.explained:
        why = f"outside the column's limits of {{low}} to {{high}}, but it fits {formula or basis}"
    elif formula:
        why = f"but {formula} gives {{expected}}{doubts}"
    elif relation:
        why = f"but {{low}} to {{high}} is usual given {basis}{doubts}"
    elif not case.outside and model.marginals.humps[case.measure] > 1:
        why = "in the gap between the column's groups of values"
    else:
        span = "limits" if case.outside else "usual range"
        why = f"outside the column's {span} of {{low}} to {{high}}{doubts}"
    return f"{{column}} is {{value}}, {why}."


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
