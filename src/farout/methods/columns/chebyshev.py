"""Chebyshev's interval around the mean."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from farout.arrays import Floats
from farout.engine.summary import Summary
from farout.methods.columns.fences import Limits
from farout.methods.columns.method import ColumnMethod
from farout.methods.columns.working import interval_steps, moment_steps
from farout.methods.columns.zscore import DEVIATION_REASONS, out_of_reach
from farout.methods.protocol import option
from farout.requiring import require_between
from farout.text import number


@dataclass(frozen=True)
class Chebyshev(ColumnMethod):
    """The mean +/- s / sqrt(alpha): at most alpha of any distribution lies outside.

    That promise makes it wide (4.47 s at alpha = 0.05), and blind in columns under 22 values.
    """

    alpha: float = option(0.05, "the largest share of any distribution outside the limits")

    name = "chebyshev"
    reasons = DEVIATION_REASONS

    def __post_init__(self) -> None:
        require_between("alpha", self.alpha, 0, 1)

    @property
    def reach(self) -> float:
        return 1 / math.sqrt(self.alpha)

    def limits(self, columns: Summary) -> Limits:
        mean, std = columns.mean, columns.std
        notes = out_of_reach(columns, self.reach)
        return Limits.around(mean, std, self.reach, {"mean": mean, "std": std}, notes)

    def working(self, values: Floats, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
        yield from moment_steps(values, limits)
        yield "k", f"1 / sqrt({self.alpha:g}) = {number(self.reach)}"
        yield from interval_steps(limits, "mean", self.reach, "std")
