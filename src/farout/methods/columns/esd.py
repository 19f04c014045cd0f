"""Rosner's generalized extreme studentized deviate test."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Array, Floats, Ints
from farout.engine.moments import unit_for
from farout.engine.summary import Summary
from farout.methods.columns.fences import Limits
from farout.methods.columns.method import ColumnMethod, note_on
from farout.methods.columns.tails import Tails, tails_of
from farout.methods.columns.working import spelled
from farout.methods.protocol import option
from farout.requiring import require_between, require_count
from farout.text import number

# Left out, `most` is a tenth of the values, within these bounds: each step more costs time.
FEWEST_STEPS, MOST_STEPS = 2, 1_000
STEPS_SHOWN = 20


class _Step(NamedTuple):
    """The values left before each removal, as arrays of steps by cells."""

    mean: Floats
    std: Floats
    lowest: Floats
    highest: Floats
    removed_low: Floats
    """The last value removed from the low side, or minus infinity."""
    removed_high: Floats

    @property
    def deviate(self) -> Floats:
        farthest = np.maximum(self.mean - self.lowest, self.highest - self.mean)
        return farthest / np.where(self.std > 0, self.std, np.inf)


@dataclass(frozen=True)
class ESD(ColumnMethod):
    """Removes the farthest value `most` times, and calls outliers all those removed up to the
    last significant one (Rosner, 1983). With `most=1` it is Grubbs' two-sided test.

    Assumes that the other values are normal; its level is approximate under 25 of them.
    """

    alpha: float = option(0.05, "the chance of any finding in a column of normal values")
    most: int | None = option(None, "the most outliers in a column; a tenth of it if left out")

    name = "esd"
    reasons = (
        "{column} is {value}, {score} standard deviations below the others' mean of {expected}.",
        "{column} is {value}, {score} standard deviations above the others' mean of {expected}.",
    )

    def __post_init__(self) -> None:
        require_between("alpha", self.alpha, 0, 1)
        require_count("most", self.most)

    def steps(self, count: Ints) -> Ints:
        asked = np.clip(count // 10, FEWEST_STEPS, MOST_STEPS) if self.most is None else self.most
        # Left out, it stops while four values remain: among fewer, any tie is significant.
        limit = np.maximum(count - 4, 1) if self.most is None else count - 2
        return np.maximum(np.minimum(asked, limit), 0)

    def critical(self, left: Array) -> Floats:
        """The largest deviate that chance allows among this many values."""
        from scipy.special import stdtrit

        sizes, order = np.unique(np.maximum(left, 3), return_inverse=True)
        t = -stdtrit(sizes - 2, self.alpha / (2 * sizes))
        critical: Floats = (sizes - 1) * t / np.sqrt((sizes - 2 + t**2) * sizes)
        return critical[order]

    def limits(self, columns: Summary) -> Limits:
        every = list(tails_of(columns, lambda count: self.steps(count) + 1))
        count = columns.count
        last = np.full((len(_Step._fields), count.size), np.nan)
        outliers = np.zeros(count.size, np.int64)
        for tails in every:
            size = count.ravel()[tails.cells]
            trail = _removals(tails, size, self.steps(size))
            removals = np.arange(len(trail.mean))[:, None]
            significant = trail.deviate > self.critical(size - removals)
            found = ((removals + 1) * (significant & (removals < self.steps(size)))).max(axis=0)
            outliers[tails.cells] = found
            last[:, tails.cells] = np.array(trail)[:, found, np.arange(len(found))]
        return self._around(
            columns, _Step(*last.reshape(-1, *count.shape)), outliers.reshape(count.shape)
        )

    def _around(self, columns: Summary, rest: _Step, outliers: Ints) -> Limits:
        """Limits from the values that stay, moved if need be to part them from those removed."""
        reach = self.critical(columns.count - outliers)
        statistics = {
            "mean": rest.mean,
            "std": rest.std,
            "critical": reach,
            "outliers": outliers.astype(np.float64),
        }
        full = (outliers > 0) & (outliers == self.steps(columns.count)) & (self.most is None)
        notes = note_on(
            columns.data, full, "Every step found an outlier in {}: raise most to test for more."
        )
        limits = Limits.around(rest.mean, rest.std, reach, statistics, notes)
        low, high = limits.at(1)
        low = np.maximum(np.minimum(low, rest.lowest), np.nextafter(rest.removed_low, np.inf))
        high = np.minimum(np.maximum(high, rest.highest), np.nextafter(rest.removed_high, -np.inf))
        return replace(limits, exact=(low, high))

    def working(self, values: Floats, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
        size, zero = np.array([len(values)]), np.zeros(1)
        steps = np.minimum(self.steps(size), STEPS_SHOWN)
        centre = zero + limits["mean"]
        whole = Tails(size * 0, values[None], size, centre, unit_for(abs(centre)), zero, zero)
        trail = _removals(whole, size, steps)
        for step in range(steps[0]):
            mean, std, low, high = (float(each[step, 0]) for each in trail[:4])
            yield (
                f"Step {step + 1}",
                f"mean {number(mean)}, s {number(std)}, farthest "
                f"{number(high if high - mean >= mean - low else low, 10)}: "
                f"R = {trail.deviate[step, 0]:.3f} against {self.critical(size - step)[0]:.3f}",
            )
        said = spelled(limits)
        yield "Removed", f"{said['outliers']}: all up to the last step whose R is the larger"
        yield "Limits", f"{said['low']} to {said['high']}, from the values that stay"


def _removals(tails: Tails, size: Ints, steps: Ints) -> _Step:
    rows, place = np.arange(len(size)), np.arange(tails.values.shape[1])
    deviations = (tails.values - tails.centre[:, None]) / tails.unit[:, None]
    deviations = np.where(place < tails.lengths[:, None], deviations, 0)
    lower = place < tails.lengths[:, None] // 2
    # Clipping keeps the squares finite; a value that far out is significant either way.
    totals, squares = (
        _from_middle(deviations.clip(-1e150, 1e150) ** power, lower) for power in (1, 2)
    )
    padded = np.pad(tails.values, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    first, stop, trail = np.zeros_like(size), tails.lengths.copy(), []
    for step in range(int(steps.max()) + 1):
        left = np.maximum(size - np.minimum(step, steps), 1)
        shift = (tails.total + totals[rows, stop] - totals[rows, first]) / left
        spread = tails.squares + squares[rows, stop] - squares[rows, first] - left * shift**2
        lowest, highest = padded[rows, first + 1], padded[rows, stop]
        level = lowest == highest
        mean = np.where(level, lowest, tails.centre + shift * tails.unit)
        std = (
            np.where(level, 0, np.sqrt(np.maximum(spread, 0) / np.maximum(left - 1, 1)))
            * tails.unit
        )
        trail.append((mean, std, lowest, highest, padded[rows, first], padded[rows, stop + 1]))
        upper, going = highest - mean >= mean - lowest, step < steps
        first, stop = first + (going & ~upper), stop - (going & upper)
    return _Step(*np.array(trail).transpose(1, 0, 2))


def _from_middle(terms: Floats, lower: Array) -> Floats:
    """Running sums whose differences are sums of terms. They start at the middle, so that a huge
    value at an end cannot drown the sums that leave it out."""
    sums = np.zeros((len(terms), terms.shape[1] + 1))
    sums[:, 1:] += np.cumsum(np.where(lower, 0, terms), axis=1)
    sums[:, :-1] -= np.cumsum(np.where(lower, terms, 0)[:, ::-1], axis=1)[:, ::-1]
    return sums
