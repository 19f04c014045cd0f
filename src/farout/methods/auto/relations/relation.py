"""A prediction of one column from the rest of its row, and how far off it usually is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.marginal.codes import is_set_aside
from farout.methods.auto.marginal.distribution import Distribution, Distributions
from farout.methods.auto.marginal.scales import LOG, Scale, Scales
from farout.methods.auto.relations.rows import Rows

MANY_LEVELS = 20
# A residual of this many standard deviations glares, however long its fitted tail.
GLARING = 12.0


@dataclass(frozen=True, eq=False)
class ByLevel:
    """A number for each level of a category. The last is for a missing or unseen level."""

    column: int
    values: Floats

    def of(self, rows: Rows) -> Floats:
        if len(self.values) == 1:
            return self.values
        codes = np.fmin(rows.column(self.column), len(self.values) - 1)
        return np.asarray(self.values[np.maximum(codes, -1).astype(np.int64)])


@dataclass(frozen=True, eq=False)
class Noise:
    """The usual size of a residual, which may change with the prediction and with a category."""

    predictions: Floats
    sizes: Floats
    factors: ByLevel

    def of(self, predictions: Floats, rows: Rows) -> Floats:
        sizes = self.sizes
        if len(sizes) > 1:
            sizes = np.interp(predictions, self.predictions, sizes)
        return sizes * self.factors.of(rows)


@dataclass(frozen=True, eq=False)
class Relation:
    column: int
    scale: Scale
    terms: Ints
    weights: Floats
    intercepts: ByLevel
    variances: ByLevel
    """The variance of each intercept, in units of the noise's."""
    leverage: Floats
    """Turns the terms into the errors that their weights add, in units of the noise."""
    noise: Noise
    residuals: Distribution
    gain: float
    """How much better it predicts than the column alone, in log likelihood for each row."""
    predictors: Ints
    """The columns that it reads, the most telling first."""
    skips_mass: bool = False
    """Whether it says nothing of the rows that hold the column's mass point."""
    formula: str = ""
    """The relation written out, if it holds to within rounding."""
    exact: bool = False
    """Whether the formula gives the very value, to the column's last digit."""
    lopsided: bool = False
    """Whether it often fails, and nearly always the same way, as if a part were left out."""
    is_result: bool = False
    """Whether the formula only adds or multiplies, as a total's does."""
    is_copy: bool = False
    """Whether it only repeats another column. A table keeps both, such as due and paid, because
    they can differ."""
    on_baseline: bool = False
    """Whether it predicts the departure from the column's baseline, in widths."""
    is_sum: bool = False
    """Whether it is a sum that holds to the last digit, as one of counts does."""
    rounding: float = 0.0
    """The most by which a sum of decimals can miss if its terms were each rounded."""
    blanks: Floats | None = None
    """For a sum in which a blank part is 0, what each term is then; NaN for the total's."""

    @property
    def vouches(self) -> bool:
        """Whether it can account for a large value: a total cannot for the part that made it."""
        computed = self.is_result or self.column > self.predictors.max()
        return not self.formula or bool(computed)

    @property
    def is_tariff(self) -> bool:
        """Whether it rests on a key with many values, as a price does on its product."""
        return not self.formula and len(self.intercepts.values) > MANY_LEVELS

    def locate(self, rows: Rows) -> tuple[Floats, Floats, Floats | float]:
        """Each row's terms and prediction, and how far its missing terms might move that.

        A missing term is put at its mean.
        """
        values = rows.terms(self.terms)
        prediction = np.dot(self.weights, values)
        unknown: Floats | float = 0.0
        if math.isnan(prediction.sum()):
            missing = np.isnan(values)
            if self.blanks is not None:
                aside = is_set_aside(np.array([rows.column(at) for at in self.predictors]))
                empty = missing & ~missing.all(axis=0) & ~aside.any(axis=0)
                values = np.where(empty, self.blanks[:, None], values)
                missing = np.isnan(values)
            values[missing] = 0.0
            prediction, unknown = self.weights @ values, 1.5 * np.abs(self.weights) @ missing
        prediction += self.intercepts.of(rows)
        return values, prediction, unknown


class Relations:
    """Several as arrays. `at` gives the relation of each cell; `has`, `gain` and `rounding` also
    take -1, for none."""

    def __init__(self, relations: Sequence[Relation]) -> None:
        self._all = relations
        self.scales = Scales.of([each.scale for each in relations])
        self.residuals = Distributions([each.residuals for each in relations])
        self.columns = np.array([each.column for each in relations], np.int64)
        self.gain = np.array([*(each.gain for each in relations), 0.0])
        self.rounding = np.array([*(each.rounding for each in relations), 0.0])
        self._surest = np.array([1 + each.variances.values.min() for each in relations])
        self._has: dict[str, Bools] = {}

    def __iter__(self) -> Iterator[Relation]:
        return iter(self._all)

    def __getitem__(self, at: int) -> Relation:
        return self._all[at]

    def has(self, quality: str, at: Ints) -> Bools:
        """Whether each has a field or property of `Relation` set."""
        if quality not in self._has:
            self._has[quality] = np.array([*(bool(getattr(r, quality)) for r in self._all), False])
        return self._has[quality][at]

    def predict(self, rows: Rows, at: Ints, picks: Ints) -> tuple[Floats, Floats, Floats]:
        """By sorted relations, each in one of the rows: the prediction on the relation's scale,
        its uncertainty, and what is left of the gain."""
        location, noise, known, unknown, errors = np.empty((5, len(at)))
        gain = self.gain[at]
        edges = np.searchsorted(at, np.arange(len(self._all) + 1))
        for number in np.flatnonzero(np.diff(edges)).tolist():
            each, own = self._all[number], slice(*edges[number : number + 2].tolist())
            chosen = rows.take(picks[own])
            terms, location[own], unknown[own] = each.locate(chosen)
            noise[own], known[own] = each.noise.of(location[own], chosen), each.variances.of(chosen)
            moved = np.dot(each.leverage, terms)
            np.einsum("ij,ij->j", moved, moved, out=errors[own])
            if each.formula and each.scale.power == LOG:  # A factor of 0 has no logarithm.
                gain[own] *= np.all([chosen.column(c) != 0 for c in each.predictors], axis=0)
        known += 1 + (unknown / noise) ** 2
        width = noise * np.sqrt(known + errors)
        if len(based := np.flatnonzero(self.has("on_baseline", at))):
            scales, origins = self.scales.take(at[based]), rows.origins(picks[based])
            centre, unit, _ = rows.grid.baselines(self.columns[at[based]], origins)
            unit *= scales.slope(centre)
            location[based] = scales.forward(centre) + unit * location[based]
            width[based] *= unit
            known[based] += 0 * unit  # Without a baseline it has nothing to say.
        gain -= np.log(known / self._surest[at]) / 2
        # A formula says nothing without all its parts.
        return location, width, np.where(self.has("formula", at) & (unknown != 0), 0, gain)
