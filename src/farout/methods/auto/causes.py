"""The ways in which a cell goes wrong, how common each is, and what undoes it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Ints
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
    """Words in a column's name without which the error is not considered there."""


@dataclass(frozen=True)
class ErrorRate:
    """How common errors are in a table, and so how much evidence one needs."""

    threshold: float
    """Minus the log of the share of wrong cells that is presumed in a table of this size."""
    leniency: float = 0.0
    """How much commoner errors are, in logs, than presumed: plain slips in the table show it."""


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
# The priors count for as much as this many of a table's own plain slips.
PRIOR_SLIPS = 6.0
# Priors are shares of all wrong cells, and with those of `keystrokes` they add up to 1. They need
# only be right to within a few times. A unit counts only in a column whose name hints at it.
SWAP_PRIOR, COPY_PRIOR, ZERO_PRIOR, CODE_PRIOR, UNIT_PRIOR = 0.06, 0.01, 0.06, 0.01, 0.015
# A value that belongs to another row, and one that could be anything.
STRAY_PRIOR, WILD_PRIOR = 0.215, 0.1
# True values that no fitted tail allows for, for each wrong cell. Some slip can bring almost any
# far value back, so more of these names fewer slips.
EXCEPTIONS = 0.6
# Where there is a baseline, the spikes for each wrong cell, and the scale in widths of their size.
SPIKE_PRIOR, SPIKE_WIDTHS = 0.3, 6.0
SLIPS = (
    Slip("10 times", "decimal-slip", 0.07, 0.1, "the decimal point seems to have slipped"),
    Slip("a 10th", "decimal-slip", 0.05, 10, "the decimal point seems to have slipped"),
    Slip("100 times", "decimal-slip", 0.005, 0.01, "it seems 100 times too large"),
    Slip("a 100th", "decimal-slip", 0.005, 100, "it seems 100 times too small"),
    Slip("1000 times", "decimal-slip", 0.035, 0.001, "it seems 1,000 times too large"),
    Slip("a 1000th", "decimal-slip", 0.015, 1000, "it seems 1,000 times too small"),
    Slip("10000 times", "decimal-slip", 0.001, 1e-4, "it seems to have lost its decimal point"),
    Slip("100000 times", "decimal-slip", 0.001, 1e-5, "it seems to have lost its decimal point"),
    Slip("a million times", "decimal-slip", 0.003, 1e-6, "it seems a million times too large"),
    Slip("sign", "sign", 0.025, -1, "its sign seems wrong"),
    *_units(2.54, "centimetres", "inches", "cm inch inches height"),
    *_units(2.20462, "pounds", "kilograms", "kg lb lbs pounds weight"),
    *_units(1.609344, "kilometres", "miles", "km kmh mph miles"),
    *_units(3.28084, "feet", "metres", "ft feet metres meters altitude elevation"),
    *_units(12, "months", "years", "months years monthly annual salary"),
    *_units(60, "minutes", "hours", "minutes hours duration"),
    *_units(1.8, "Fahrenheit", "Celsius", "temp temperature celsius fahrenheit", shift=32),
)

# What a diagnosis can be, besides a position in SLIPS.
TYPO, UNKNOWN, SWAP, COPY, CODE, FORMULA, SPIKE = range(len(SLIPS), len(SLIPS) + 7)
SIGN = [slip.name for slip in SLIPS].index("sign")
CONVERSIONS = np.flatnonzero([slip.cause == "unit" for slip in SLIPS])
FACTORS = np.array([slip.factor for slip in SLIPS])
SHIFTS = np.array([slip.shift for slip in SLIPS])


def leniency_for(share: float, rows: int) -> float:
    """How much commoner errors are, in logs, where this share of the rows have plain ones."""
    return math.log1p(ERRORS_PER_PLAIN * share * rows / PRESUMED_ERRORS)


def slip_priors(name: str) -> dict[str, float]:
    """The log prior of each slip in a column of this name."""
    words = set(words_in(name))
    return {
        slip.name: math.log(slip.prior)
        for slip in SLIPS
        if not slip.hints or words & {*slip.hints.split()}
    }


def with_shown(priors: Mapping[str, float], counts: Ints) -> dict[str, float]:
    """Log priors moved towards the errors that a table plainly has, counted by diagnosis."""
    total = PRIOR_SLIPS + counts.sum()
    return {
        slip.name: math.log((PRIOR_SLIPS * math.exp(priors[slip.name]) + count) / total)
        for slip, count in zip(SLIPS, counts.tolist(), strict=False)
        if slip.name in priors
    }
