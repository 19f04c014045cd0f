"""Tukey's fences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from farout.arrays import Floats
from farout.engine.data import Data
from farout.engine.summary import Summary
from farout.engine.tails import keep_tails
from farout.methods.columns.fences import Limits
from farout.methods.columns.method import ColumnMethod
from farout.methods.columns.quartiles import FIRST_QUARTILE, Quartiles, quartiles_of
from farout.methods.columns.spread import usable_spread
from farout.methods.columns.working import quartile_steps, spelled
from farout.methods.protocol import option
from farout.requiring import require_between, require_choice

# Values are kept from this share of the way to a sample's fences. Less keeps more of them; more
# misses the table's own fences more often, which costs a pass.
GUESSED_REACH = 0.88


@dataclass(frozen=True)
class IQR(ColumnMethod):
    """Fences at Q1 - k * IQR and Q3 + k * IQR; a value beyond 2k is far (Tukey, 1977).

    Flags 0.7% of normal values, and far more of a skewed column.
    """

    k: float = option(1.5, "how many IQRs the fences stand from the quartiles")
    quartiles: Quartiles = option("halves", "the definition of a quartile")

    name = "iqr"
    reasons = (
        "{column} is {value}, below the lower fence of {low}.",
        "{column} is {value}, above the upper fence of {high}.",
    )

    def __post_init__(self) -> None:
        require_between("k", self.k, 0)
        require_choice("quartiles", self.quartiles, list(FIRST_QUARTILE))

    def limits(self, columns: Summary) -> Limits:
        keep_tails(columns.data, 3, self._short_of_fences)
        q1, median, q3 = quartiles_of(columns, self.quartiles)
        iqr, notes = usable_spread(columns, median, q3 - q1, "IQR", deviations=2)
        return Limits(
            expected=median,
            start=(q1, q3),
            unit=(iqr, iqr),
            reach=self.k,
            statistics={"q1": q1, "median": median, "q3": q3, "iqr": iqr},
            notes=notes,
        )

    def _short_of_fences(self, sample: Data) -> Floats:
        return self.limits(Summary(sample)).at(GUESSED_REACH)[..., 0]

    def working(self, values: Floats, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
        said = spelled(limits)
        yield from quartile_steps(values, limits, self.quartiles)
        yield "Lower fence", f"{said['q1']} - {self.k:g} x {said['iqr']} = {said['low']}"
        yield "Upper fence", f"{said['q3']} + {self.k:g} x {said['iqr']} = {said['high']}"
