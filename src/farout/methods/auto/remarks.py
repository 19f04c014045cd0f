"""What the fit has to tell the user, and to ask."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.faults import EXTREME, SUSPECT, UNLISTED
from farout.methods.auto.limits import is_constant
from farout.methods.auto.marginal.gaps import population_cuts
from farout.methods.auto.marginal.glaring import Deviations
from farout.methods.auto.marginal.levels import category_codes, usual_for_a_level
from farout.methods.auto.marginal.profile import FEWEST_VALUES
from farout.methods.auto.marginal.scales import LARGEST
from farout.methods.auto.patterns import ANY, Pattern
from farout.methods.auto.survey import SampleProfile, present
from farout.methods.protocol import Question
from farout.tables.layout import Column, Layout
from farout.text import counted, listed, number

MOST_FORMULAS = 12
MOST_PATTERNS = 12
# Zeros may stand for missing if they fill between these shares of a column, and nearly all its
# other values are at least this share of their median.
ASKED_SHARES, APART = (0.01, 0.6), 0.2
_OUTCOMES = {
    SUSPECT: "So many may be true, so none is called wrong.",
    EXTREME: "They are too many to be errors, so they are listed as extreme.",
    UNLISTED: "They seem a kind of record rather than errors, so they are not listed.",
}


def notes_on(
    cells: CellModel,
    seen: SampleProfile,
    deviations: Deviations,
    points: Floats,
    names: Sequence[str],
) -> Iterator[str]:
    yield from _formula_notes(cells)
    yield from _population_notes(cells, points, names)
    if len(constant := seen.centres.columns[is_constant(deviations)]):
        yield f"Constant, so skipped: {listed([names[at] for at in constant])}."
    if seen.too_short:
        short = listed([names[at] for at in seen.too_short])
        yield f"Fewer than {FEWEST_VALUES} values, so skipped: {short}."


def _formula_notes(cells: CellModel) -> Iterator[str]:
    """Each formula once, solved for the column that it gives most simply."""
    relations = [each for measure in cells.measures for each in measure.relations if each.formula]
    relations.sort(key=lambda r: (not r.exact, not r.is_result, -r.column))
    formulas: dict[frozenset[int], str] = {}
    for each in relations:
        columns = frozenset([each.column, *each.predictors.tolist()])
        if not any(columns <= shown or shown <= columns for shown in formulas):
            formulas[columns] = each.formula
    for formula in list(formulas.values())[:MOST_FORMULAS]:
        yield f"Formula: {formula}, to within rounding."
    if len(formulas) > MOST_FORMULAS:
        yield f"Also checked: {counted(len(formulas) - MOST_FORMULAS, 'more formula')}."


def _population_notes(cells: CellModel, points: Floats, names: Sequence[str]) -> Iterator[str]:
    steady = [each for each in cells.measures if not (each.context and each.context.wanders)]
    if humped := [measure for measure in steady if len(measure.profile.humps) > 1]:
        hump = min(humped[0].profile.humps, key=lambda each: each.share)
        middle = number(float(hump.scale.inverse(np.array(hump.shape.centre))), 3)
        apart = [measure.column for measure in humped]
        which = f"{hump.share:.0%} of the rows, with {names[apart[0]]} near {middle}"
    elif len(points) > 1 and (split := _main_split(points)):
        apart, which = cells.positions[split[1]].tolist(), f"{split[0]:.0%} of the rows"
    else:
        return
    lead = on_population([names[at] for at in apart])
    yield f"{lead}{which}). It is too large to be outliers, so it is not flagged."


def on_population(names: Sequence[str]) -> str:
    """How the note on a second population in these measures begins."""
    return f"A second population stands apart in {listed(names)} ("


def _main_split(points: Floats) -> tuple[float, Ints] | None:
    """The share of a population along the rows' main axis, and the measures that show it most."""
    points = np.clip(np.nan_to_num(points), -20, 20)
    axis = points[:, np.abs(points).sum(axis=0).argmax()]
    for _ in range(6):
        axis = points @ (axis @ points)
        axis /= np.abs(axis).max() or 1.0
    along = np.sort(axis @ points)
    if not (cuts := population_cuts(along, along)):
        return None
    return min(np.diff([0, *cuts, len(along)])) / len(along), np.flatnonzero(np.abs(axis) > 0.5)


def pattern_notes(patterns: Sequence[Pattern], cells: CellModel, layout: Layout) -> Iterator[str]:
    for pattern in patterns[:MOST_PATTERNS]:
        names = [layout.names[cells.measures[at].column] for at in pattern.shown_by]
        rows = counted(pattern.rows, "row")
        what = f"{listed(names, 3)} stand{'s' * (len(names) == 1)} out in {rows}"
        if pattern.column == ANY:
            what += " for no known cause"
        elif pattern.is_of_negatives(cells.positions):
            what = f"{names[0]} is negative in {rows}"
        else:
            what += f" where {_trait(pattern, layout[pattern.column])}"
        yield f"{what}. {_OUTCOMES[pattern.ceiling]}"
    if len(patterns) > MOST_PATTERNS:
        yield f"Odd values share a trait in {counted(len(patterns) - MOST_PATTERNS, 'more way')}."


def _trait(pattern: Pattern, column: Column) -> str:
    low, high = pattern.low, pattern.high
    if np.isnan(low):
        return f"{column.name} is blank"
    if column.levels:
        return (
            f'{column.name} is "{column.levels[int(low)]}"'
            if low >= 0
            else f"{column.name} is rare"
        )
    cut = high if low == -np.inf else low
    if 0 < abs(cut) < 1 / LARGEST:
        return f"{column.name} is {'above' if cut > 0 else 'below'} 0"
    if column.role == "date" and abs(cut) < 1e6:
        day = np.datetime64(math.floor(cut), "D")
        return f"{column.name} is {day} or {'earlier' if low == -np.inf else 'later'}"
    side = "" if low == high else " or less" if low == -np.inf else " or more"
    return f"{column.name} is {number(cut)}{side}"


def zero_questions(cells: CellModel, columns: Floats, layout: Layout) -> Iterator[Question]:
    """Where a heap of zeros lies apart from the other values, and no category accounts for it."""
    categories = category_codes(layout, columns)
    for measure in cells.measures:
        profile, values = measure.profile, columns[measure.column]
        if profile.mass != 0 or not ASKED_SHARES[0] <= profile.mass_share <= ASKED_SHARES[1]:
            continue
        zeros, others = values == 0, present(values[values != 0])
        least = max(APART * others[len(others) // 2], 3 * profile.digits.step)
        explained = usual_for_a_level(zeros, categories)[zeros].mean() > 0.9
        if others[len(others) // 30] >= least and others[0] > 0 and not explained:
            name = layout.names[measure.column]
            text = f"{name} is 0 in {profile.mass_share:.0%} of its rows."
            yield Question(name, 0.0, f"{text} Does 0 stand for missing there?")
