"""The stretch of an axis that a plot shows, so that one huge value cannot squash the rest."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from farout.arrays import Floats

# Interquartile ranges shown on either side of the box: more shows far values in place, and
# leaves the box less room.
REACH = 8
# The same for a cloud of points, in widths of its middle nine tenths.
CLOUD_REACH = 2
# The room at an end, as a share of the scale; more where arrowheads must stand apart.
MARGIN, ARROW_MARGIN = 0.05, 0.14
# Beyond this, the width of an axis would overflow.
LARGEST = 1e300


class Window(NamedTuple):
    """Values outside it are drawn at its edge, marked as off the scale."""

    low: float
    high: float

    @classmethod
    def around(
        cls, box: Sequence[float], body: Sequence[float], marks: Iterable[float | None] = ()
    ) -> "Window":
        """All of `box`, as much of `body` as is within its reach, and the `marks` that are."""
        q1, q3, first, last = np.clip([min(box), max(box), min(body), max(body)], -LARGEST, LARGEST)
        reach = REACH * (q3 - q1 or last - first) or LARGEST
        near = [m for m in marks if m is not None and q1 - reach <= m <= q3 + reach]
        shown = [q1, q3, max(first, q1 - reach), min(last, q3 + reach), *near]
        return cls._padded(min(shown), max(shown), [])

    @classmethod
    def of_boxes(cls, boxes: Sequence[Mapping[str, Any]], marks: Iterable[float] = ()) -> "Window":
        """One window for some rows of `report.boxes`."""

        def each(*names: str) -> list[Any]:
            return [box.get(name) for box in boxes for name in names]

        ends = each("min", "max", "low", "high")
        return cls.around(each("q1", "q3"), each("whisker_low", "whisker_high"), [*ends, *marks])

    @classmethod
    def of_values(cls, values: Floats, marks: Floats) -> "Window":
        """A cloud of points, and the marks that are within its reach."""
        usable = values[np.abs(values) <= LARGEST]
        low, high = np.quantile(usable if len(usable) else 0.0, [0.05, 0.95], method="nearest")
        reach, every = CLOUD_REACH * (high - low) or LARGEST, np.r_[usable, marks, low]
        near = every[(low - reach <= every) & (every <= high + reach)]
        return cls._padded(near.min(), near.max(), marks)

    @classmethod
    def _padded(cls, low: float, high: float, marks: Any) -> "Window":
        span = high - low or abs(low) or 1.0
        beyond = (np.less(marks, low).any(), np.greater(marks, high).any())
        below, above = np.where(beyond, ARROW_MARGIN, MARGIN) * span
        return cls(float(low - below), float(high + above))

    def pinned(self, values: Any) -> Any:
        """The values, with those that are off the scale just inside its edge."""
        inset = (self.high - self.low) * MARGIN / 4
        return np.clip(values, self.low + inset, self.high - inset)

    def side(self, values: Any) -> Any:
        """-1 for a value below the scale, 1 for one above it, and 0 for one on it."""
        return np.greater(values, self.high).astype(int) - np.less(values, self.low)

    def share(self, values: Any) -> Any:
        """How far along the scale the values are drawn, from 0 to 1."""
        return (self.pinned(values) - self.low) / (self.high - self.low)
