"""The median absolute deviation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from farout.arrays import Floats
from farout.engine.summary import Summary
from farout.methods.columns.fences import Limits
from farout.methods.columns.method import ColumnMethod
from farout.methods.columns.spread import usable_spread
from farout.methods.columns.working import interval_steps, shown, spelled
from farout.methods.protocol import option
from farout.requiring import require_between

NORMAL_SCALE = 1 / NormalDist().inv_cdf(0.75)
"""1.4826: the MAD times this is the standard deviation of normal values."""


@dataclass(frozen=True)
class MAD(ColumnMethod):
    """The median +/- k * 1.4826 * MAD; 3.5 is Iglewicz and Hoaglin's (1993) modified z-score.

    Withstands outliers in up to half the values, but is symmetric: a long tail is flagged.
    """

    k: float = option(3.5, "how many scaled MADs the limits stand from the median")

    name = "mad"
    reasons = (
        "{column} is {value}, {score} robust deviations below the median of {expected}.",
        "{column} is {value}, {score} robust deviations above the median of {expected}.",
    )

    def __post_init__(self) -> None:
        require_between("k", self.k, 0)

    def limits(self, columns: Summary) -> Limits:
        median = columns.median
        mad, notes = usable_spread(columns, median, columns.distances(median).median, "MAD", 1)
        scale = NORMAL_SCALE * mad
        statistics = {"median": median, "mad": mad, "scale": scale}
        return Limits.around(median, scale, self.k, statistics, notes)

    def working(self, values: Floats, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
        said, distances = spelled(limits), np.sort(np.abs(values - limits["median"]))
        yield "Median", said["median"]
        yield "Distances", shown(distances)
        stand_in = "0, replaced by " if np.median(distances) == 0 < limits["mad"] else ""
        yield "MAD", f"median of the distances = {stand_in}{said['mad']}"
        yield "Scale", f"1.4826 x {said['mad']} = {said['scale']}"
        yield from interval_steps(limits, "median", self.k, "scale")
