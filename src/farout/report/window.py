"""The stretch of an axis that a plot shows, so that one huge value cannot squash the rest."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from farout.arrays import Floats

# Interquartile ranges shown on either side of the box: more shows far values in place, and
# leaves the box less room.
REACH = 8
MARGIN = 0.05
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
        low, high = float(min(shown)), float(max(shown))
        margin = MARGIN * (high - low or abs(low) or 1.0)
        return cls(low - margin, high + margin)

    @classmethod
    def of_boxes(cls, boxes: Sequence[Mapping[str, Any]], marks: Iterable[float] = ()) -> "Window":
        """One window for some rows of `report.boxes`."""

        def each(*names: str) -> list[Any]:
            return [box.get(name) for box in boxes for name in names]

        ends = each("min", "max", "low", "high")
        return cls.around(each("q1", "q3"), each("whisker_low", "whisker_high"), [*ends, *marks])

    @classmethod
    def of_values(cls, values: Floats, marks: Iterable[float] = ()) -> "Window":
        """For a cloud of points, whose middle nine tenths stand in for the box."""
        finite = np.clip(values[np.isfinite(values)], -LARGEST, LARGEST)
        if not len(finite):
            return cls.around([0], [0], marks)
        least, low, high, most = np.quantile(finite, [0, 0.05, 0.95, 1], method="nearest")
        reach = (high - low) * 1.5 or np.inf
        near = [v for v in (*finite.tolist(), *marks) if low - reach <= v <= high + reach]
        near = [v for v in near if abs(v) <= LARGEST] or [least, most]
        return cls.around([min(near), max(near)], near[:1])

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
