"""What the fit has to tell the user, and to ask."""

from collections.abc import Iterator, Sequence

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.cells import CellModel
from farout.methods.auto.marginal.gaps import population_cuts
from farout.methods.auto.marginal.profile import FEWEST_VALUES
from farout.methods.auto.marginal.survey import SampleProfile
from farout.methods.protocol import Question
from farout.text import counted, listed, number

MOST_FORMULAS = 12
# Fewer zeros than this share of a column are not worth a question.
ASKED_SHARE = 0.02


def notes_on(
    cells: CellModel, seen: SampleProfile, points: Floats, names: Sequence[str]
) -> Iterator[str]:
    yield from _formula_notes(cells)
    yield from _population_notes(cells, points, names)
    if seen.constants:
        yield f"Constant, so skipped: {listed([names[at] for at in seen.constants])}."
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
    if humped := [measure for measure in cells.measures if len(measure.profile.humps) > 1]:
        hump = min(humped[0].profile.humps, key=lambda each: each.share)
        middle = number(float(hump.scale.inverse(np.array(hump.shape.centre))), 3)
        apart = [measure.column for measure in humped]
        which = f"{hump.share:.0%} of the rows, with {names[apart[0]]} near {middle}"
    elif len(points) > 1 and (split := _main_split(points)):
        apart, which = cells.positions[split[1]].tolist(), f"{split[0]:.0%} of the rows"
    else:
        return
    yield (
        f"A second population stands apart in {listed([names[at] for at in apart])} ({which}). "
        "It is too large to be outliers, so it is not flagged."
    )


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


def zero_questions(cells: CellModel, names: Sequence[str]) -> Iterator[Question]:
    for measure in cells.measures:
        name, share = names[measure.column], measure.profile.mass_share
        if measure.profile.mass == 0 and share >= ASKED_SHARE:
            share = min(share, 0.99)  # Never "100%", since some rows differ.
            text = f"{name} is 0 in {share:.0%} of its rows. Does 0 stand for missing there?"
            yield Question(name, 0.0, text)
