"""A measure's usual values, and how those of a batch have moved or changed their unit."""

import math
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats
from farout.engine.data import spaced
from farout.methods.auto.causes import SLIPS
from farout.models.shifts.evidence import FEWEST_ROWS, Share, Shift, gap, rose
from farout.requiring import require_shape
from farout.text import number

KEPT_VALUES = 500
# A distribution has moved when some interval's share changes by this much, as it does when a
# normal one moves by 0.38 standard deviations, or widens by 37%.
LEAST_GAP = 0.15
# Values that span several powers of ten hardly move in another unit, so that needs less.
LEAST_GAP_IN_A_UNIT = 0.05
# A column that is now constant must have varied in this share of its rows.
LEAST_VARIED = 0.02
# With this share of zeros, the other values are also compared on their own.
MANY_ZEROS = 0.25
# A change of unit or scale explains a shift if undoing it leaves at most this share of it.
UNEXPLAINED = 0.25
# It must also leave no more than chance and rounding would, in the column's mean deviations.
STANDARD_ERRORS, ROUNDING = 3.5, 0.03
LEVELS = np.linspace(0.05, 0.95, 37)


@dataclass(frozen=True, eq=False)
class Numbers:
    count: int
    values: Floats
    """Evenly spaced among the `count` sorted values."""
    nonzero: "Numbers | None" = None

    @classmethod
    def of(cls, cells: Floats, most: int = KEPT_VALUES) -> "Numbers":
        # In single precision, a value is the same whichever precision it was stored in.
        with np.errstate(over="ignore"):
            single = cells.astype(np.float32)
        values = np.sort(single[np.isfinite(single)]).astype(np.float64)
        others = values[values != 0]
        nonzero = cls(len(others), others[spaced(len(others), most)])
        return cls(len(values), values[spaced(len(values), most)], nonzero)

    def shift(self, name: str, cells: Floats, threshold: float) -> Shift | None:
        now = Numbers.of(cells, len(cells))
        if min(self.count, now.count) < FEWEST_ROWS:
            return None
        if (value := now.values[0]) == now.values[-1]:
            before = self._share_of(value)
            if rose(before, Share(now.count, now.count), LEAST_VARIED, threshold):
                said = f"{name} is always {number(value)}; it was in {before} of the fitted rows."
                return Shift(name, "constant", said)
        shift = self._moved(name, now, threshold, "its")
        if self.nonzero and now.nonzero and self._share_of(0).size >= MANY_ZEROS:
            apart = self.nonzero._moved(name, now.nonzero, threshold, "zeros aside, its")
            return apart if apart and (not shift or shift.kind == "moved") else shift
        return shift

    def check(self) -> None:
        require_shape(self.values, [None])
        if self.count < len(self.values) or bool(self.count) != bool(len(self.values)):
            raise ValueError("a column's usual values do not match their count")
        if self.nonzero:
            self.nonzero.check()

    def _share_of(self, value: float) -> Share:
        return Share(self.count * float(np.mean(self.values == value)), self.count)

    def _moved(self, name: str, now: "Numbers", threshold: float, its: str) -> Shift | None:
        if min(self.count, now.count) < FEWEST_ROWS:
            return None
        size = self.count * now.count / (self.count + now.count)
        apart, evidence = gap(self.values, now.values, size)
        if apart < LEAST_GAP_IN_A_UNIT or evidence < threshold:
            return None
        old, new = np.quantile(self.values, LEVELS), np.quantile(now.values, LEVELS)
        medians = (
            f"{its} median is {number(np.median(new), 4)}, against {number(np.median(old), 4)}"
        )
        if unit := _unit(old, new, size):
            return Shift(name, "rescaled", f"{name} has changed scale, as if {unit}: {medians}.")
        if apart < LEAST_GAP:
            return None
        if factor := _factor(old, new):
            # A day's own mix blurs a power of ten.
            power = round(math.log10(factor))
            factor = 10.0**power if power and abs(math.log10(factor) - power) < 0.15 else factor
            times = f"about {number(factor, 2)} times what they were"
            return Shift(name, "rescaled", f"The values of {name} are {times}: {medians}.")
        values, counts = np.unique(now.values, return_counts=True)
        commonest = float(values[np.argmax(counts)])
        heap, before = now._share_of(commonest), self._share_of(commonest)
        if heap.size - before.size > max(0.7 * apart, LEAST_GAP) and its == "its":
            said = f"{name} is {number(commonest)} in {heap} of the rows, against {before}."
            return Shift(name, "moved", said)
        spans = [" to ".join(number(v, 4) for v in each[[2, -3]]) for each in (new, old)]
        middle = f"its middle 80% is {spans[0]}, against {spans[1]}"
        return Shift(name, "moved", f"{name} has moved: {medians}, and {middle}.")


def _distance(old: Floats, new: Floats | float) -> float:
    return float(np.mean(np.abs(new - old)))


def _unit(old: Floats, new: Floats, size: float) -> str | None:
    """The mistake of unit, decimal point or sign whose undoing gives the old quantiles back."""
    left = [_distance(old, np.sort(new * slip.factor + slip.shift)) for slip in SLIPS]
    slip, least = SLIPS[int(np.argmin(left))], min(left)
    spread = _distance(old, np.median(old)) or abs(np.median(old))
    chance = spread * (STANDARD_ERRORS / math.sqrt(size) + ROUNDING)
    # Where a plain move does as well, as in a small shift of values near 0, the unit is a guess.
    moved = _distance(old, new - np.median(new - old))
    if least > min(chance, UNEXPLAINED * _distance(old, new)) or least > moved + chance / 4:
        return None
    if slip.factor < 0:
        return "its sign were reversed"
    done = "multiplied" if slip.factor < 1 else "divided"
    times = f"it were {done} by {max(slip.factor, 1 / slip.factor):,.0f}"
    if slip.name in ("months", "years"):  # An age grows in months, but an income shrinks.
        return f"{times}, as between months and years"
    return slip.words.replace("it seems to be", "it were") if slip.cause == "unit" else times


def _factor(old: Floats, new: Floats) -> float | None:
    """What the quantiles were multiplied by, if that explains them better than a move does."""
    if not old.any() or (np.median(old) == 0) != (np.median(new) == 0):  # No factor makes zeros.
        return None
    factor = float(np.abs(new).sum() / np.abs(old).sum())
    left, moved = _distance(old * factor, new), _distance(old, new - np.median(new - old))
    return factor if left < min(UNEXPLAINED * _distance(old, new), moved) else None
