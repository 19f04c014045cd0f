"""What the fit has to tell the user, and to ask."""

from collections.abc import Iterator, Sequence

import numpy as np

from farout.methods.auto.cells import Cells
from farout.methods.protocol import Question
from farout.text import counted, listed, number

MOST_FORMULAS = 12
# Fewer zeros than this share of a column are not worth a question.
ASKED_SHARE = 0.02


def formula_notes(cells: Cells) -> Iterator[str]:
    """Each formula once, solved for the column that it gives most simply."""
    relations = [each for measure in cells.measures for each in measure.relations if each.formula]
    relations.sort(key=lambda r: (not r.exact, sum(map(r.formula.count, "-/")), -r.column))
    formulas: dict[frozenset[int], str] = {}
    for each in relations:
        formulas.setdefault(frozenset([each.column, *each.predictors.tolist()]), each.formula)
    for formula in list(formulas.values())[:MOST_FORMULAS]:
        yield f"Formula: {formula}, to within rounding."
    if len(formulas) > MOST_FORMULAS:
        yield f"Also checked: {counted(len(formulas) - MOST_FORMULAS, 'more formula')}."


def population_notes(cells: Cells, names: Sequence[str]) -> Iterator[str]:
    humped = [measure for measure in cells.measures if len(measure.profile.humps) > 1]
    if not humped:
        return
    hump = min(humped[0].profile.humps, key=lambda each: each.share)
    middle = float(hump.scale.inverse(np.array(hump.shape.centre)))
    yield (
        f"A second population stands apart in {listed([names[each.column] for each in humped])}: "
        f"{hump.share:.0%} of the rows have {names[humped[0].column]} near {number(middle, 3)}. "
        "It is too large to be outliers, so it is not flagged."
    )


def zero_questions(cells: Cells, names: Sequence[str]) -> Iterator[Question]:
    for measure in cells.measures:
        name, share = names[measure.column], measure.profile.mass_share
        if measure.profile.mass == 0 and share >= ASKED_SHARE:
            text = f"{name} is 0 in {share:.0%} of its rows. Does 0 stand for missing there?"
            yield Question(name, 0.0, text)
