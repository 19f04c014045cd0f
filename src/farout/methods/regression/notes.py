"""What a user is told about the curves."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.polynomial import Polynomial

from farout.arrays import Floats
from farout.methods.regression.curve import NEGLIGIBLE, Curve
from farout.methods.regression.fitting import Fit
from farout.tables.layout import Layout
from farout.text import counted, listed, number

SHOWN_EQUATIONS, SHOWN_TERMS = 5, 8
# An equation is written in powers of x itself unless x lies this many spreads from zero.
FAR_FROM_ZERO = 1000


def fit_notes(fits: Sequence[Fit], layout: Layout, sample: Floats) -> Iterator[str]:
    curves = [fit.curve for fit in fits]
    constant = [curve for curve in curves if not curve.squares.deviations[-1]]
    alone = [curve for curve in curves if not curve.predictors and curve not in constant]
    related = [curve for curve in curves if curve.predictors and curve not in constant]
    widened = [fit.curve for fit in fits if fit.widened > 1]
    for curve in related[:SHOWN_EQUATIONS]:
        scatter = (
            f"with a residual standard deviation of {number(curve.scale * curve.target.spread, 3)}"
        )
        exact = curve.solution.scale <= NEGLIGIBLE
        yield f"{equation(curve, layout)}, {'exactly' if exact else scatter}."
    if len(related) > SHOWN_EQUATIONS:
        yield f"Fitted {counted(len(related) - SHOWN_EQUATIONS, 'more curve')} like these."
    for some, note in (
        (constant, "Constant, so there is no curve to fit: {}."),
        (alone, "No other column predicts {}, so each value is compared with the mean."),
        (widened, "The scatter of {} has heavier tails than normal, so the interval is wider."),
    ):
        if some:
            yield note.format(listed([layout.names[curve.target.column] for curve in some]))
    used = sorted({column for curve in curves for column in curve.columns})
    if gaps := [layout.names[at] for at in used if np.isnan(sample[:, at]).any()]:
        yield f"A row that lacks {listed(gaps)} is judged from its other predictors, if it has any."


def equation(curve: Curve, layout: Layout) -> str:
    """The curve in the columns' own units, as in "y = 3 + 2 * x + an offset for each shop"."""
    fit, spread = curve.solution, curve.target.spread
    constant = curve.target.centre + spread * float(fit.level - fit.slopes @ fit.means)
    parts = []
    for at in curve.strongest:
        each, name = curve.predictors[at], layout.names[curve.columns[at]]
        if each.levels:
            parts.append(f"+ an offset for each {name}")
            continue
        if layout[each.column].role == "date":
            name = f"(days from 1970 to {name})"
        if far := each.degree > 1 and abs(each.centre) > FAR_FROM_ZERO * each.spread:
            name = f"({name} {_signed(-each.centre, 15)})"
        standard = Polynomial([0 if far else -each.centre / each.spread, 1 / each.spread])
        with np.errstate(over="ignore", invalid="ignore"):
            powers = Polynomial([0, *spread * fit.slopes[curve.owners == at]])(standard).coef
            constant += powers[0]
        for power, slope in enumerate(powers[1:], 1):
            parts.append(f"{_signed(slope)} * {name}{f'^{power}' if power > 1 else ''}")
    if len(parts) > SHOWN_TERMS:
        parts[SHOWN_TERMS:] = ["+ ..."]
    if abs(constant) > NEGLIGIBLE * spread or not parts:
        parts.insert(0, number(constant))
    return f"{layout.names[curve.target.column]} = {' '.join(parts).removeprefix('+ ')}"


def _signed(value: float, digits: int = 6) -> str:
    return f"{'-' if value < 0 else '+'} {number(abs(value), digits)}"
