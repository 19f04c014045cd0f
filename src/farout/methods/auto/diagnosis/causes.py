"""The ways in which a cell goes wrong, how common each is, and what undoes it."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.marginal.scales import HUGE
from farout.tables.roles import words_in


class Slip(NamedTuple):
    """An error that `value * factor + shift` undoes."""

    name: str
    """What the wrong value is, or is in. Saved models know the slip by this name."""
    cause: str
    prior: float
    factor: float
    words: str
    shift: float = 0.0
    hints: str = ""
    """Words in a column's name that make the error likelier there."""


def _units(factor: float, small: str, large: str, hints: str, shift: float = 0.0) -> list[Slip]:
    words = "it seems to be in {} instead of {}"
    return [
        Slip(large, "unit", UNIT_PRIOR, factor, words.format(large, small), shift, hints),
        Slip(
            small,
            "unit",
            UNIT_PRIOR,
            1 / factor,
            words.format(small, large),
            -shift / factor,
            hints,
        ),
    ]


# The number of wrong cells presumed in a table that shows none. More flags more in clean tables.
PRESUMED_ERRORS = 0.5
# The wrong cells presumed for each plain one. More finds subtler errors, and more rare values.
ERRORS_PER_PLAIN = 1.6
# Priors are shares of all wrong cells. They need only be right to within a few times.
SWAP_PRIOR, COPY_PRIOR, CODE_PRIOR = 0.1, 0.01, 0.01
UNIT_PRIOR, HINTED_UNIT_PRIOR = 0.001, 0.015
# A value that belongs to another row, and one that could be anything, such as a rare true value.
# Some slip can bring almost any far value back, so more of the second names fewer slips.
STRAY_PRIOR, WILD_PRIOR = 0.2, 0.7
SLIPS = (
    Slip("10 times", "decimal-slip", 0.1, 0.1, "the decimal point seems to have slipped"),
    Slip("a 10th", "decimal-slip", 0.1, 10, "the decimal point seems to have slipped"),
    Slip("100 times", "decimal-slip", 0.02, 0.01, "it seems 100 times too large"),
    Slip("a 100th", "decimal-slip", 0.01, 100, "it seems 100 times too small"),
    Slip("1000 times", "decimal-slip", 0.08, 0.001, "it seems 1,000 times too large"),
    Slip("a 1000th", "decimal-slip", 0.01, 1000, "it seems 1,000 times too small"),
    Slip("sign", "sign", 0.1, -1, "its sign seems wrong"),
    *_units(2.54, "centimetres", "inches", "cm inch inches height"),
    *_units(2.20462, "pounds", "kilograms", "kg lb lbs pounds weight"),
    *_units(1.609344, "kilometres", "miles", "km kmh mph miles"),
    *_units(3.28084, "feet", "metres", "ft feet metres meters altitude elevation"),
    *_units(12, "months", "years", "months years monthly annual salary"),
    *_units(60, "minutes", "hours", "minutes hours duration"),
    *_units(1.8, "Fahrenheit", "Celsius", "temp temperature celsius fahrenheit", shift=32),
)

# What a diagnosis can be, besides a position in SLIPS.
UNKNOWN, SWAP, COPY, CODE, FORMULA, SPIKE = range(len(SLIPS), len(SLIPS) + 6)
SIGN = [slip.name for slip in SLIPS].index("sign")
CONVERSIONS = np.flatnonzero([slip.cause == "unit" for slip in SLIPS])

_FACTORS = np.array([[slip.factor] for slip in SLIPS])
_SHIFTS = np.array([[slip.shift] for slip in SLIPS])
_KEEPS_DIGITS = np.flatnonzero([slip.cause != "unit" for slip in SLIPS])


def leniency_for(share: float, rows: int) -> float:
    """How much commoner errors are, in logs, where this share of the rows have plain ones."""
    return math.log1p(ERRORS_PER_PLAIN * share * rows / PRESUMED_ERRORS)


def slip_priors(name: str) -> dict[str, float]:
    """The log prior of each slip in a column of this name."""
    words = set(words_in(name))
    return {
        slip.name: math.log(HINTED_UNIT_PRIOR if words & {*slip.hints.split()} else slip.prior)
        for slip in SLIPS
    }


def undone(values: Floats, profile: Profile, priors: Mapping[str, float]) -> tuple[Floats, Floats]:
    """Slips by values: what each value was, and the log weight that goes with its density."""
    originals = values * _FACTORS + _SHIFTS
    weights = np.repeat(np.log(np.abs(_FACTORS)), len(values), axis=1)
    # Moving the point keeps the digits, so the original must have the column's usual decimals.
    widths = profile.digits.log_width(np.vstack([values, originals[_KEEPS_DIGITS]]))
    weights[_KEEPS_DIGITS] = widths[1:] - widths[0]
    weights[:, values == 0] = -np.inf
    chances = [[priors.get(slip.name, math.log(slip.prior))] for slip in SLIPS]
    return originals, weights + chances


def unknown_density(values: Floats, profile: Profile, leniency: float) -> Floats:
    """The log density of wrong values of no known cause, times their prior.

    A stray value is spread as its column is; a wild one over all orders of magnitude.
    """
    standard = np.minimum(np.abs(values - profile.median), HUGE * profile.spread) / profile.spread
    wild = -np.log(6 * (1 + np.arcsinh(standard) / 3) ** 2 * np.hypot(1, standard))
    wild += np.log(WILD_PRIOR) - np.log(profile.spread)
    return np.asarray(np.logaddexp(np.log(STRAY_PRIOR) + leniency + profile.read(values)[0], wild))
