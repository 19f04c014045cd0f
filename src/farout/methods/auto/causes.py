"""The ways in which a cell goes wrong, how common each is, and what undoes it."""

from typing import NamedTuple

import numpy as np

from farout.arrays import Floats
from farout.methods.auto.profile import Profile


class Slip(NamedTuple):
    """An error that `value * factor + shift` undoes."""

    cause: str
    prior: float
    factor: float
    words: str
    shift: float = 0.0


def _both_ways(prior: float, factor: float, small: str, large: str) -> list[Slip]:
    return [
        Slip("unit", prior, factor, f"it may be in {large} instead of {small}"),
        Slip("unit", prior, 1 / factor, f"it may be in {small} instead of {large}"),
    ]


# Priors are shares of all wrong cells. They need only be right to within a few times.
SLIPS = (
    Slip("decimal-slip", 0.1, 0.1, "the decimal point slipped"),
    Slip("decimal-slip", 0.1, 10, "the decimal point slipped"),
    Slip("decimal-slip", 0.02, 0.01, "the decimal point slipped two places"),
    Slip("decimal-slip", 0.01, 100, "the decimal point slipped two places"),
    Slip("decimal-slip", 0.08, 0.001, "it is 1,000 times too large"),
    Slip("decimal-slip", 0.01, 1000, "it is 1,000 times too small"),
    Slip("sign", 0.1, -1, "the sign is wrong"),
    *_both_ways(0.002, 2.54, "centimetres", "inches"),
    *_both_ways(0.002, 2.20462, "pounds", "kilograms"),
    *_both_ways(0.001, 1.609344, "kilometres", "miles"),
    *_both_ways(0.001, 3.28084, "feet", "metres"),
    *_both_ways(0.0005, 12, "months", "years"),
    *_both_ways(0.0005, 60, "minutes", "hours"),
    Slip("unit", 0.002, 1 / 1.8, "it may be in Fahrenheit instead of Celsius", -32 / 1.8),
    Slip("unit", 0.002, 1.8, "it may be in Celsius instead of Fahrenheit", 32),
)
SWAP_PRIOR, COPY_PRIOR = 0.1, 0.01
# A value that belongs to another row, and one that could be anything.
STRAY_PRIOR, WILD_PRIOR = 0.2, 0.1

# What a diagnosis can be, besides a position in SLIPS.
UNKNOWN, SWAP, COPY, CODE = range(len(SLIPS), len(SLIPS) + 4)

_FACTORS = np.array([[slip.factor] for slip in SLIPS])
_SHIFTS = np.array([[slip.shift] for slip in SLIPS])
_PRIORS = np.log([[slip.prior] for slip in SLIPS])
KEEPS_DIGITS = np.array([slip.cause != "unit" for slip in SLIPS])


def undone(values: Floats, profile: Profile) -> tuple[Floats, Floats]:
    """Slips by values: what each value was, and the log weight that goes with its density."""
    originals = values * _FACTORS + _SHIFTS
    weights = _PRIORS + np.log(np.abs(_FACTORS))
    weights = np.repeat(weights, len(values), axis=1)
    # Moving the point keeps the digits, so the original must have the column's usual decimals.
    widths = profile.digits.log_width(np.vstack([values, originals[KEEPS_DIGITS]]))
    weights[KEEPS_DIGITS] = _PRIORS[KEEPS_DIGITS] + widths[1:] - widths[0]
    weights[:, values == 0] = -np.inf
    return originals, weights


def unknown_density(values: Floats, alone: Floats, profile: Profile) -> Floats:
    """The log density of wrong values of no known cause, times their prior."""
    standard = (values - profile.median) / profile.spread
    place = np.abs(np.arcsinh(standard))
    wild = (
        -np.log(6 * (1 + place / 3) ** 2) - np.log(np.hypot(1, standard)) - np.log(profile.spread)
    )
    return np.asarray(np.logaddexp(np.log(STRAY_PRIOR) + alone, np.log(WILD_PRIOR) + wild))
