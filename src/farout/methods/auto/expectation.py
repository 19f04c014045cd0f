"""A cell given its context: how far values usually lie from what other rows expect of them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats
from farout.methods.auto.marginal.profile import Profile

FEWEST_ROWS = 12
# Departures are Student's t with these degrees of freedom. Fewer spare more of a series' own jumps.
FREEDOM = 10.0
# Their scale is half this quantile of their size, which spikes in a few rows of a hundred cannot
# move. It is at least this many widths, so that a departure of under about 2.5 is never a spike.
UPPER_SHARE, LEAST_SCALE = 0.95, 0.5
# A spike's prior, as a share of all wrong cells, and the scale in widths of its Cauchy size.
SPIKE_PRIOR, SPIKE_WIDTHS = 0.3, 6.0
_FARTHEST = 1e60


@dataclass(frozen=True)
class Context:
    column: int
    """Of the centre. The width and the mark follow it."""
    scale: float
    """Of the departures from the centre, in widths."""
    gain: float = 0.0
    """How much better it predicts than the column alone, in log likelihood for each row."""
    leniency: float = 0.0
    """How much commoner its spikes are, in logs, than presumed."""

    def read(self, values: Floats, centre: Floats, width: Floats) -> tuple[Floats, Floats]:
        """The log density of each value, and how far that is below its peak: its surprise."""
        freedom, standard = FREEDOM, _in_widths(values, centre, width) / self.scale
        surprise = (freedom + 1) / 2 * np.log1p(standard**2 / freedom)
        peak = (
            math.lgamma((freedom + 1) / 2)
            - math.lgamma(freedom / 2)
            - math.log(freedom * math.pi) / 2
        )
        return peak - surprise - np.log(width * self.scale), surprise

    def reach(self, surprise: float) -> float:
        """The departure, in widths, that has this surprise."""
        return self.scale * math.sqrt(FREEDOM * math.expm1(2 * surprise / (FREEDOM + 1)))

    def spike_density(self, values: Floats, centre: Floats, width: Floats) -> Floats:
        """The log density of a spike, times its prior."""
        size = _in_widths(values, centre, width) / SPIKE_WIDTHS
        weight = math.log(SPIKE_PRIOR / math.pi / SPIKE_WIDTHS) + self.leniency
        return np.asarray(weight - np.log(width) - np.log1p(size**2))


def fit_context(column: int, values: Floats, columns: Floats, profile: Profile) -> Context | None:
    centre, width = columns[column : column + 2]
    rows = np.flatnonzero(~np.isnan(values + centre + width) & (values != profile.mass))
    if len(rows) < FEWEST_ROWS:
        return None
    values, centre, width = values[rows], centre[rows], width[rows]
    upper = np.quantile(np.abs(_in_widths(values, centre, width)), UPPER_SHARE)
    context = Context(column, max(float(upper) / 2, LEAST_SCALE))
    gains = context.read(values, centre, width)[0] - profile.read(values)[0]
    return replace(context, gain=float(np.median(gains)))


def _in_widths(values: Floats, centre: Floats, width: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.clip((values - centre) / width, -_FARTHEST, _FARTHEST)
