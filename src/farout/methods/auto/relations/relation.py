"""A prediction of one column from the rest of its row, and how far off it usually is."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.codes import is_set_aside
from farout.methods.auto.marginal.distribution import Distribution
from farout.methods.auto.marginal.scales import LOG, Scale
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

    def predict(self, rows: Rows) -> tuple[Floats, Floats, Floats]:
        """Each row's prediction on `scale`, its uncertainty, and what is left of `gain`.

        A missing term is put at its mean, and widens the uncertainty by all that it might add.
        """
        values = rows.terms(self.terms)
        prediction = self.weights @ values
        unknown: Floats | float = 0.0
        if np.isnan(prediction).any():
            missing = np.isnan(values)
            if self.blanks is not None:
                aside = is_set_aside(np.array([rows.column(at) for at in self.predictors]))
                empty = missing & ~missing.all(axis=0) & ~aside.any(axis=0)
                values = np.where(empty, self.blanks[:, None], values)
                missing = np.isnan(values)
            values[missing] = 0.0
            prediction, unknown = self.weights @ values, 1.5 * np.abs(self.weights) @ missing
        prediction += self.intercepts.of(rows)
        noise = self.noise.of(prediction, rows)
        errors = self.leverage @ values
        known = 1 + self.variances.of(rows) + (unknown / noise) ** 2
        width = noise * np.sqrt(known + np.einsum("ij,ij->j", errors, errors))
        if self.on_baseline:
            centre, unit, _ = rows.baseline(self.column)
            unit = unit * self.scale.slope(centre)
            prediction, width = self.scale.forward(centre) + unit * prediction, unit * width
            known = known + 0 * unit  # Without a baseline it has nothing to say.
        gain = self.gain - np.log(known / (1 + self.variances.values.min())) / 2
        if self.formula:  # It says nothing without all its parts.
            gain = gain * (unknown == 0)
        if self.formula and self.scale.power == LOG:  # A factor of 0 has no logarithm.
            gain = gain * np.all([rows.column(at) != 0 for at in self.predictors], axis=0)
        return prediction, width, gain
