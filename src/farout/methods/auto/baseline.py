"""A cell given its baseline: how far values usually lie from what other rows expect of them."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.auto.marginal.distribution import Distribution, Distributions, fit_distributions
from farout.methods.auto.marginal.gaps import bulk
from farout.methods.auto.marginal.marginals import Marginals
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.marginal.samples import Samples
from farout.methods.auto.marginal.scales import HUGE, RAW, Scale, Scales

FEWEST_ROWS = 12
# A measure wanders if its neighbours in time predict it with this gain.
WANDERING_GAIN = 1.0
# A value this many of its group's widths away, on the raw scale, stands out however long a tail the
# other groups have.
GROSS_WIDTHS = 100.0
# A series' own spikes would lengthen a fitted tail until it hid them, so departures in time are
# Student's t: with 10 degrees of freedom, or with 30 where many rows show a tail as light as the
# normal one. These are its quantiles, by the chance of a larger value.
_CHANCES = (0.25, 0.1, 0.025, 1e-3, 1e-5, 1e-10, 1e-200)
_HEAVY = (0.7, 1.372, 2.228, 4.144, 7.527, 25.47, 2.56e20)
_LIGHT = (0.6828, 1.31, 2.042, 3.385, 5.054, 9.377, 2.329e07)
# A tail is light if, in so many rows, this quantile of the sizes is under so many scales.
LIGHT_ROWS, LIGHT_SHARE, LIGHT_SCALES = 2000, 0.995, 3.1
# Their scale is half this quantile of their size, which spikes in a few rows of a hundred cannot
# move. It is at least this many widths, so that a departure of under about 2.5 is never a spike.
UPPER_SHARE, LEAST_SCALE = 0.95, 0.5


@dataclass(frozen=True, eq=False)
class BaselineFit:
    scale: Scale
    departures: Distribution
    """From the centre, in widths, on the scale."""
    in_time: bool
    """Whether the other rows are its neighbours in a series, or else its group."""
    gain: float = 0.0
    """How much better it predicts than the column alone, in log likelihood for each row."""
    leniency: float = 0.0
    """How much commoner its spikes are, in logs, than presumed."""

    @property
    def wanders(self) -> bool:
        return self.in_time and self.gain > WANDERING_GAIN

    def outside(self, values: Floats, centre: Floats, width: Floats, surprise: float) -> Bools:
        """Which values have more than this surprise: a quick screen."""
        departures = _departures(self.scale, values, centre, width)[0]
        low, high = self.departures.bounds(surprise)
        outside = (departures < low) | (departures > high)
        return np.asarray(outside if self.in_time else outside | is_gross(values, centre, width))

    def bounds(self, surprise: float, centre: Floats, width: Floats) -> Floats:
        """The lowest and the highest values with no more than this surprise, by rows."""
        reach = self.departures.bounds(surprise)[:, None] * width * self.scale.slope(centre)
        bounds = self.scale.inverse(self.scale.forward(centre) + reach)
        return bounds if self.in_time else short_of_gross(bounds, centre, width)


def is_gross(values: Floats, centre: Floats, width: Floats) -> Bools:
    return np.abs(values - centre) > GROSS_WIDTHS * width


def short_of_gross(bounds: Floats, centre: Floats, width: Floats) -> Floats:
    return np.clip(bounds, centre - GROSS_WIDTHS * width, centre + GROSS_WIDTHS * width)


def fit_baseline(
    values: Floats, centre: Floats, width: Floats, profile: Profile, in_time: bool
) -> BaselineFit | None:
    rows = np.flatnonzero(~np.isnan(values + centre + width) & (values != profile.mass))
    if len(rows) < FEWEST_ROWS:
        return None
    values, centre, width = values[rows], centre[rows], width[rows]
    if in_time:
        scale = Scale(RAW, profile.spread)
        sizes = np.abs(in_widths(scale, values, centre, width)[0])
        upper, top = np.quantile(sizes, [UPPER_SHARE, LIGHT_SHARE])
        light = len(rows) >= LIGHT_ROWS and top < LIGHT_SCALES * upper / 2
        shape = _student(max(float(upper) / 2, LEAST_SCALE), _LIGHT if light else _HEAVY)
    else:
        scale = profile.humps[0].scale
        departures = np.sort(in_widths(scale, profile.digits.blurred(values), centre, width)[0])
        (shape,) = fit_distributions(bulk(Samples.of([departures])))
    only, (departures, stretch) = (
        np.zeros(len(rows), np.int64),
        in_widths(scale, values, centre, width),
    )
    density = Distributions([shape]).read(only, departures)[0] + stretch
    gain = np.median(density - Marginals([profile]).read(only, values)[0])
    return BaselineFit(scale, shape, in_time, float(gain))


def _student(scale: float, quantiles: tuple[float, ...]) -> Distribution:
    chances, knots = np.array(_CHANCES), np.arcsinh(quantiles)
    odds = np.log((1 - chances) / chances)
    return Distribution(0.0, scale, np.append(-knots[::-1], knots), np.append(-odds[::-1], odds))


STANDARD = _student(1.0, _HEAVY)


def in_widths(
    scale: Scale | Scales, values: Floats, centre: Floats, width: Floats
) -> tuple[Floats, Floats]:
    """Each departure, and the log of its derivative by the value."""
    departures, unit = _departures(scale, values, centre, width)
    with np.errstate(all="ignore"):
        return np.clip(departures, -HUGE, HUGE), np.log(scale.slope(values) / unit)


def _departures(
    scale: Scale | Scales, values: Floats, centre: Floats, width: Floats
) -> tuple[Floats, Floats]:
    """On the scale, each value's distance from its centre in widths, and the width."""
    with np.errstate(all="ignore"):
        if isinstance(scale, Scale) and scale.power == RAW:
            return (values - centre) / width, width / scale.unit
        unit = width * scale.slope(centre)
        return (scale.forward(values) - scale.forward(centre)) / unit, unit
