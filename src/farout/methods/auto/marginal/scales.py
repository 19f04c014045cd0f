"""The scales on which a column can be read: as it is, by its square root or by its logarithm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.samples import Samples
from farout.methods.auto.records import ranks_within

RAW, ROOT, LOG = 1.0, 0.5, 0.0
# Values are capped at this many units, so that their squares and products stay finite.
HUGE = 1e60
# Larger values are read as this one, and no unit is less than its inverse.
LARGEST = 1e220
# A scale is chosen on at least this many of a column's values, and under twice as many.
PROBES = 64


@dataclass(frozen=True)
class Scale:
    """A power of the magnitude that keeps the sign, and is a straight line within `unit` of zero.

    Every number has a place on it, and above `unit` the logarithm is exact, as products need.
    """

    power: float
    unit: float

    def forward(self, values: Floats) -> Floats:
        reach = HUGE * self.unit
        units: Floats = np.maximum(values, -reach)
        np.minimum(units, reach, out=units)
        units /= self.unit
        if self.power == RAW:
            return units
        if units.min(initial=1.0) >= 1:  # As in most columns, which then need no signs.
            return self._bent(units, 1.0)
        size = np.abs(units)
        places = self._bent(np.maximum(size, 1.0), np.minimum(size, 1.0, out=size))
        return np.copysign(places, units, out=places)

    def _bent(self, sizes: Floats, straight: Floats | float) -> Floats:
        """In place, for sizes of 1 or more. `straight` is their part within the unit."""
        if self.power == LOG:
            np.log(sizes, out=sizes)
        else:
            np.sqrt(sizes, out=sizes)
            sizes *= 2
            sizes -= 2
        sizes += straight
        return sizes

    def inverse(self, places: Floats) -> Floats:
        places = np.minimum(np.maximum(places, -HUGE), HUGE)
        if self.power == RAW:
            return places * self.unit
        size = np.abs(places)
        bent = np.clip(size - 1, 0.0, np.log(HUGE) if self.power == LOG else HUGE**0.5)
        beyond = np.expm1(bent) if self.power == LOG else bent + bent**2 / 4
        return np.asarray(np.copysign(beyond + np.minimum(size, 1.0), places) * self.unit)

    def slope(self, values: Floats) -> Floats:
        """The derivative of `forward`."""
        if self.power == RAW:
            return np.full(np.shape(values), 1 / self.unit)
        size = np.minimum(np.maximum(np.abs(values), self.unit), HUGE * self.unit)
        return np.asarray(1 / (size if self.power == LOG else np.sqrt(size) * self.unit**0.5))


class Scales:
    """A scale for each of a list of values, which lie along the last axis, or for each line."""

    def __init__(self, powers: Floats, units: Floats) -> None:
        self.powers, self.units = powers, units

    @classmethod
    def of(cls, scales: Sequence[Scale]) -> "Scales":
        return cls(
            np.array([s.power for s in scales], float), np.array([s.unit for s in scales], float)
        )

    @classmethod
    def by_line(cls, scales: Sequence[Scale]) -> "Scales":
        flat = cls.of(scales)
        return cls(flat.powers[:, None], flat.units[:, None])

    def take(self, picks: Ints) -> "Scales":
        return Scales(self.powers[picks], self.units[picks])

    def forward(self, values: Floats) -> Floats:
        return self._by_power(Scale.forward, values)

    def inverse(self, places: Floats) -> Floats:
        return self._by_power(Scale.inverse, places)

    def slope(self, values: Floats) -> Floats:
        return self._by_power(Scale.slope, values)

    def _by_power(self, method: Callable[[Scale, Floats], Floats], values: Floats) -> Floats:
        # A scale's arithmetic holds just as well for an array of units.
        if len(self.powers) and (self.powers == self.powers.item(0)).all():
            return method(Scale(self.powers.item(0), self.units), values)  # type: ignore[arg-type]
        results = np.empty(values.shape)
        for power in (RAW, ROOT, LOG):
            if len(picks := (self.powers == power).nonzero()[0]):
                scale = Scale(power, self.units[picks])
                own = (..., picks) if values.ndim > self.units.ndim else picks
                results[own] = method(scale, values[own])
        return results


def scales_for(ordered: Floats, step: float) -> tuple[Scale, ...]:
    """The scales worth trying on sorted values that are recorded in steps of `step`."""
    sizes = np.maximum(np.abs(ordered[ordered != 0]), 1 / LARGEST)
    if not len(sizes):
        return (Scale(RAW, 1.0),)
    typical = float(sizes[len(sizes) // 2])
    edge = len(ordered) // 25
    if ordered[edge] < 0 < ordered[-1 - edge]:
        typical = float(np.median(sizes))
        return Scale(RAW, typical), Scale(LOG, typical)
    unit = max(step, float(sizes.min()) / 100, typical * 1e-30)
    return Scale(RAW, typical), Scale(ROOT, unit), Scale(LOG, unit)


def most_normal(samples: Samples, choices: Sequence[Sequence[Scale]]) -> list[Scale]:
    """Of each sample's choices, that on which it looks most like a bell, by Box and Cox."""
    owner = np.repeat(np.arange(len(choices)), [len(each) for each in choices])
    every = [each for own in choices for each in own]
    scales, count = Scales.by_line(every), samples.count
    ranks = count // 50 + np.arange(2 * PROBES) * np.maximum(1, count // PROBES)
    probes, used = (
        samples.at(np.minimum(ranks, count - 1 - count // 50)),
        ranks < count - count // 50,
    )
    probes, weights = probes[owner], (used / used.sum(axis=1, keepdims=True))[owner]
    places = scales.forward(probes)
    places -= places[:, :1]
    places -= np.vecdot(places, weights)[:, None]
    spreads = np.sqrt(np.vecdot(places * places, weights))
    fits = np.vecdot(np.log(scales.slope(probes)), weights)
    fits -= np.log(np.where(spreads, spreads, HUGE))
    fits += ((1.5 / count[owner] + 0.003) * scales.powers)[:, 0]  # A tie goes to the plainer one.
    return [every[at] for at in np.flatnonzero(ranks_within(owner, fits) == 0)]
