"""The regression method: its options, its columns and what it says about the fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from farout.arrays import Floats
from farout.engine.data import Data
from farout.errors import ColumnError, InputError, OptionError
from farout.findings.found import Assessment
from farout.methods.protocol import Method, TooFewRowsError, option
from farout.methods.regression.choice import Candidates
from farout.methods.regression.curve import MOST_DEGREE
from farout.methods.regression.fitted import Curves
from farout.methods.regression.fitting import Formula, Level, plain_fits, robust_fits
from farout.methods.regression.notes import fit_notes
from farout.methods.regression.terms import Variable, complete
from farout.requiring import require_between, require_choice, require_count
from farout.tables.layout import Column, Layout, Role, match_names
from farout.text import listed

# The sample for a robust fit: this many cells, within these bounds on its rows.
SAMPLE_CELLS, FEWEST_SAMPLED, MOST_SAMPLED = 2_000_000, 2000, 20_000
# The cost of a fit grows with the square of its terms.
MOST_TERMS = 500
# Up to this many terms, and with this many rows for each, all the other columns predict a target.
ALL_FOR_ONE, ALL_FOR_EACH = (60, 2), (24, 5)


@dataclass(frozen=True)
class Regression(Method):
    """Values outside the prediction interval around a curve through the other columns.

    The suggestion is the value on the curve. It assumes that the scatter is about as wide all
    along the curve: where errors grow with the value, take logarithms first.
    """

    name: ClassVar[str] = "regression"
    corrects: ClassVar[tuple[Assessment, ...]] = ("wrong", "suspect")
    uses: ClassVar[tuple[Role, ...]] = ("measure", "flag", "category", "date")

    target: str | None = option(None, "The column to check. Left out: each measure in turn.")
    predictors: Sequence[str] | None = option(
        None, "The columns that predict it. Left out: the other columns."
    )
    degree: int = option(1, "The degree of the polynomial in each numeric predictor.")
    alpha: float | None = option(
        None, "The share of good values outside the interval. Left out: next to none."
    )
    interval: Literal["prediction", "confidence"] = option(
        "prediction", "The interval for a single value, or the much narrower band for the mean."
    )
    robust: bool = option(True, "Fit so that outliers cannot pull the curve; else least squares.")

    def __post_init__(self) -> None:
        require_count("degree", self.degree or 0, 1, MOST_DEGREE)
        require_between("alpha", self.alpha, 0, 1)
        require_choice("interval", self.interval, ("prediction", "confidence"))
        if not isinstance(self.robust, bool | np.bool_):
            raise OptionError(f"robust must be True or False, not {self.robust!r}.")
        if not isinstance(self.target, str | int | np.integer | None):
            raise OptionError(f"target must be one column's name, not {self.target!r}.")
        if self.predictors is not None:
            names = tuple(str(name) for name in np.atleast_1d(np.array(self.predictors, object)))
            if not names:
                raise OptionError("predictors is empty. Name a column, or leave it out.")
            object.__setattr__(self, "predictors", names)

    @property
    def named_columns(self) -> Sequence[str]:
        return [*(self.predictors or ()), *([] if self.target is None else [str(self.target)])]

    def select(self, layout: Layout) -> Layout:
        named = match_names(self.predictors, layout.names, layout.table)
        chosen = {each.name: each for each in super().select(layout)}
        if named:
            measures = {name: each for name, each in chosen.items() if each.role == "measure"}
            chosen = measures if self.target is None else {}
            chosen |= {name: _as_predictor(layout[layout.find(name)]) for name in named}
        if self.target is not None:
            target = _as_target(layout[layout.find(self.target)])
            if target.name in named:
                raise ColumnError(f'"{target.name}" cannot predict itself. Name other predictors.')
            chosen[target.name] = target
        if len(chosen) < 2:
            raise InputError(
                f"Regression needs a measure and a column to predict it, and {layout.table} has "
                f"{f'only {listed(list(chosen))}' if chosen else 'neither'}. Name a target and "
                "predictors, or use a method for single columns, such as iqr."
            )
        return replace(layout, columns=tuple(chosen[n] for n in layout.names if n in chosen))

    def fit(self, data: Data) -> Curves:
        layout = data.layout
        most = min(max(SAMPLE_CELLS // len(layout), FEWEST_SAMPLED), MOST_SAMPLED)
        sample = np.asfortranarray(data.sample(most).matrix)
        formulas: list[Formula] = []
        skipped: list[Formula] = []
        for formula in self._formulas(layout, sample):
            (formulas if _can_fit(formula, sample) else skipped).append(formula)
        short = listed([layout.names[formula.target.column] for formula in skipped])
        if not formulas:
            raise TooFewRowsError(
                f"Too few complete rows in {layout.table} to fit a curve to {short}: it takes two "
                "more than the curve has coefficients. Use fewer predictors or a lower degree."
            )
        single = self.interval == "prediction"
        level = Level(self.alpha, data.chances * len(formulas), single, self.target is None)
        if self.robust:
            fits = robust_fits(formulas, sample, level)
        else:
            fits = plain_fits(formulas, data, sample, level)
        notes = list(fit_notes(fits, layout, sample))
        if skipped:
            notes.append(f"Too few complete rows to check {short}.")
        if self.robust and len(sample) < data.rows:
            notes.append(f"Fitted to a sample of {len(sample):,} rows; every row is judged.")
        return Curves(
            curves=tuple(fit.curve for fit in fits),
            notes=tuple(notes),
            picked={"alpha": level.each} if self.alpha is None else {},
        )

    def _formulas(self, layout: Layout, sample: Floats) -> list[Formula]:
        variables = [
            Variable.of(at, column, sample[:, at], self.degree) for at, column in enumerate(layout)
        ]
        named = [layout.find(n) for n in match_names(self.predictors, layout.names, layout.table)]
        if self.target is None:
            checked = [at for at in layout.having("measure") if at not in named]
        else:
            checked = [layout.find(self.target)]
        if not checked:
            raise InputError(f"No measure is left to check in {layout.table}. Name a target.")
        targets = [replace(variables[at], degree=1) for at in checked]
        if named:
            predictors = tuple(variables[at] for at in named)
            if (terms := sum(each.width for each in predictors)) > MOST_TERMS:
                raise OptionError(
                    f"The predictors make {terms:,} terms, and regression takes {MOST_TERMS}. "
                    "Name fewer, or pass a category with many levels as by."
                )
            return [Formula(target, predictors) for target in targets]
        candidates = Candidates.among(variables, sample)
        room = ALL_FOR_EACH if self.target is None else ALL_FOR_ONE
        return [Formula(each, tuple(candidates.predictors(each, *room))) for each in targets]


def _as_target(column: Column) -> Column:
    if column.role in ("text", "date") or not _are_numbers(column.levels):
        raise ColumnError(f'The target must hold numbers, and "{column.name}" does not.')
    return Column(column.name, "measure")


def _are_numbers(levels: Sequence[str]) -> bool:
    try:
        return bool(np.isfinite(np.array(levels, np.float64)).all())
    except ValueError:
        return False


def _as_predictor(column: Column) -> Column:
    if column.role == "text":
        raise ColumnError(
            f'"{column.name}" is text with too many different values to be a category, so it '
            "cannot predict. Group its values, or name other predictors."
        )
    return replace(column, running=True) if column.role == "identifier" else column


def _can_fit(formula: Formula, sample: Floats) -> bool:
    usable = complete([formula.target, *formula.predictors], sample)
    terms = sum(
        len(np.unique(sample[usable, each.column])) - 1 if each.levels else each.width
        for each in formula.predictors
    )
    return bool(usable.sum() >= max(terms, 0) + 3)
