"""Fences that lean with the skew."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats
from farout.engine.summary import Summary
from farout.methods.columns.fences import Limits
from farout.methods.columns.iqr import IQR
from farout.methods.columns.medcouple import medcouples
from farout.methods.columns.method import ColumnMethod
from farout.methods.columns.working import quartile_steps, spelled
from farout.methods.protocol import option
from farout.requiring import require_between
from farout.text import number


@dataclass(frozen=True)
class AdjustedIQR(ColumnMethod):
    """Tukey's fences, stretched on the long side by exp(3 MC) and shrunk on the short side by
    exp(-4 MC), where MC is the medcouple (Hubert and Vandervieren, 2008).

    Calibrated for MC within 0.6 of zero; the medcouple of a few dozen values is itself noisy.
    """

    k: float = option(1.5, "how many IQRs the fences stand from the quartiles, before the skew")

    name = "adjusted-iqr"
    reasons = (
        "{column} is {value}, below the lower fence of {low}, which allows for skew.",
        "{column} is {value}, above the upper fence of {high}, which allows for skew.",
    )

    def __post_init__(self) -> None:
        require_between("k", self.k, 0)

    def limits(self, columns: Summary) -> Limits:
        plain = IQR(self.k).limits(columns)
        skew, notes = medcouples(columns.data)
        # With an IQR of 0 the medcouple only counts ties, so the fences stay level.
        low, high = _stretch(np.where(plain.start[0] == plain.start[1], 0, skew))
        return replace(
            plain,
            unit=(plain.unit[0] * low, plain.unit[1] * high),
            statistics={**plain.statistics, "medcouple": skew},
            notes=plain.notes + notes,
        )

    def working(self, values: Floats, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
        said, skew = spelled(limits), limits["medcouple"] * (limits["q1"] != limits["q3"])
        low, high = (number(float(side)) for side in _stretch(np.array(skew)))
        yield from quartile_steps(values, limits, "halves")
        yield "Medcouple", f"{said['medcouple']}, so the sides stretch by {low} and {high}"
        yield "Lower fence", f"{said['q1']} - {self.k:g} x {low} x {said['iqr']} = {said['low']}"
        yield "Upper fence", f"{said['q3']} + {self.k:g} x {high} x {said['iqr']} = {said['high']}"


def _stretch(skew: Floats) -> tuple[Floats, Floats]:
    return np.exp(np.where(skew >= 0, -4, -3) * skew), np.exp(np.where(skew >= 0, 3, 4) * skew)
