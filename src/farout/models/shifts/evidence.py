"""A shift, and how surely two samples differ. Evidence is minus the log of a p-value."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from farout.arrays import Floats

ShiftKind: TypeAlias = Literal[
    "blank", "constant", "moved", "rescaled", "new-category", "repeated", "flagged",
    "rows", "late", "new-column", "lost-column", "rewritten",
]  # fmt: skip
"""Only a watch sees those of the second line."""
# Fewer rows than this are findings, not a shift.
FEWEST_ROWS = 5


class Shift(NamedTuple):
    column: str | None
    kind: ShiftKind
    reason: str


class Share(NamedTuple):
    part: float
    whole: float

    @property
    def size(self) -> float:
        return self.part / self.whole if self.whole else 0.0

    @property
    def rest(self) -> "Share":
        return Share(self.whole - self.part, self.whole)

    def __str__(self) -> str:
        percent = 100 * self.size
        if 99.5 <= percent < 100:
            return "over 99%"
        return f"{percent:.0f}%" if percent >= 10 or not percent else f"{percent:.2g}%"


def rose(before: Share, now: Share, least: float, threshold: float) -> bool:
    """Whether a share grew by at least `least`, with more evidence than `threshold`.

    The evidence is half the G statistic of the two-by-two table, which Chernoff's bound makes
    cautious even for small counts.
    """
    if now.part < FEWEST_ROWS or now.size - before.size < least:
        return False
    table = np.array([[each.part, each.rest.part] for each in (before, now)], np.float64)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    seen = table > 0
    return bool(np.sum(table[seen] * np.log(table[seen] / expected[seen])) > threshold)


def gap(before: Floats, now: Floats, size: float) -> tuple[float, float]:
    """The most that two sorted samples differ in their share of any interval, and the evidence.

    That is Kuiper's statistic, which sees a change of spread as well as of place. The one-sided
    gap of Kolmogorov and Smirnov is the keener test of place, so the better of the two counts.
    `size` is nm / (n + m) for samples of n and m values.
    """
    points = np.concatenate([before, now])
    below = [np.searchsorted(each, points, "right") / len(each) for each in (before, now)]
    up, down = float(np.max(below[0] - below[1])), float(np.max(below[1] - below[0]))
    kuiper = 2 * size * (up + down) ** 2
    evidence = max(2 * size * max(up, down) ** 2, kuiper - math.log(max(2 * kuiper - 1, 1)))
    return up + down, evidence - math.log(4)
