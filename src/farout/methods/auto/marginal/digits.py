"""How finely a column is recorded. A slipped decimal point shows in the digits too."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.stats.ranks import runs

# Digits past this many are not read: single precision leaves noise there.
SIGNIFICANT = 6
# Where fewer values than this share have an extra decimal, they are more likely slips than the
# column's habit.
STRAY_SHARE = 0.015
# Counts are whole by nature, so a fraction among them is rarer than the sample can show.
WHOLE_ODDS = 0.05
_SHIFTS = 10.0 ** np.arange(SIGNIFICANT)
# Negative powers count from the end.
_POWERS = 10.0 ** np.r_[0:300, -300:0]
_LN10 = float(np.log(10))


def last_place(values: Floats) -> tuple[Ints, Ints]:
    """The power of ten of each value's last digit (-2 for 3.18), and its count of digits.

    A value with more than SIGNIFICANT digits is given one more than that.
    """
    size = np.minimum(np.fmax(np.abs(values), 1e-290), 1e290)
    first = np.floor(np.log(size) / _LN10 + 1e-9).astype(np.int64)
    shifted = np.multiply.outer(_SHIFTS, size / _POWERS[first])
    count = 1 + (np.abs(shifted - np.rint(shifted)) > 1.2e-7 * shifted).sum(axis=0)
    return first - count + 1, count


def even_scatter(count: int) -> Floats:
    """From -0.5 to 0.5, by steps of the golden ratio."""
    return np.asarray(np.arange(count) * (5**0.5 - 1) / 2 % 1 - 0.5)


def tidy(values: Floats) -> Floats:
    """Values without the dust of binary arithmetic, so that 31.8 / 10 is 3.18."""
    # Powers of ten are exact up to the 22nd, and dividing by one gives the nearest float.
    decimals = 13 - np.floor(np.log10(np.fmax(np.abs(values), 1e-30)))
    exact = (decimals >= 0) & (decimals <= 22)
    shift = 10.0 ** (decimals * exact)
    return np.where(exact, np.rint(values * shift) / shift, values)


def rounded(values: Floats, step: Floats | float) -> Floats:
    """To the nearest step; a step of 0 leaves them as they are."""
    unit = np.where(step, step, 1.0)
    steps = np.rint(values / unit) + 0.0
    # Dividing by a whole power of ten gives the float nearest the decimal; multiplying may not.
    return np.where(step, steps * np.maximum(unit, 1) / np.rint(1 / np.minimum(unit, 1)), values)


def is_too_fine(values: Floats, step: Floats | float) -> Bools:
    return _off_step(values, step, 0.02)


@dataclass(frozen=True, eq=False)
class Digits:
    step: float
    """The column's resolution, or 0 if it is not rounded."""
    strict: bool
    """Whether values between the steps are all but absent."""
    finest: int
    shares: Floats
    """The log share of the values that end in each place, from `finest` up."""
    unrounded: float
    """The log share of the values with more digits than are read."""

    def blurred(self, values: Floats) -> Floats:
        """With the rounding undone by an even scatter, lest ties seem to have no noise."""
        return values + even_scatter(len(values)) * self.step


class _Trial(NamedTuple):
    """Some of a column's values other than 0, and their runs of equal ones."""

    values: Floats
    distinct: Floats
    times: Ints
    place: Ints
    length: Ints
    """These two are the `last_place` of every value."""

    @classmethod
    def of(cls, values: Floats) -> "_Trial":
        values = values[values != 0]
        values = values[:: 1 + len(values) // 1024]
        distinct, _, times = runs(values)
        return cls(values, distinct, times, *(each.repeat(times) for each in last_place(distinct)))


def step_of(values: Floats) -> float:
    """The resolution of some values, or 0 if they are not rounded."""
    return _step(_Trial.of(values))


def fit_digits(values: Floats) -> Digits:
    values, distinct, times, place, count = trial = _Trial.of(values)
    if not len(values):
        return Digits(0.0, False, 0, np.zeros(1), 0.0)
    short = place[count <= SIGNIFICANT]
    rare = 0.5 / (len(values) + 1)
    unrounded = float(np.log(1 - len(short) / len(values) + rare))
    step = _step(trial)
    if not len(short):
        return Digits(step, False, int(place.max()), np.log([rare]), unrounded)
    finest = int(short.min()) - 1
    shares = np.bincount(short - finest) / len(values) + rare
    # A value smaller than the step shows no habit of more decimals.
    finer = is_too_fine(distinct, step or 1.0) & (np.abs(distinct) > step)
    strict = bool(step and len(values) >= 100 and times[finer].sum() / len(values) < STRAY_SHARE)
    if strict:
        shares[: max(round(np.log10(step)) - finest, 0)] = rare * (WHOLE_ODDS if step >= 1 else 1)
    for at in range(2, len(shares)):
        shares[at] = max(shares[at], shares[at - 1] / 10)
    return Digits(step, strict, finest, np.log(shares), unrounded)


def _step(trial: _Trial) -> float:
    """The largest power of ten of which nearly every value is a multiple."""
    values, distinct, times, place, _ = trial
    if not len(values):
        return 0.0
    strays = len(values) // 30
    start = int(np.partition(place, strays)[strays])
    # Noise on a large offset looks like single precision's, but a step is no wider than the values.
    ordered = np.sort(values)
    if span := float(ordered[-1 - strays] / 2 - ordered[strays] / 2):
        start = min(start, int(np.floor(np.log10(span) + np.log10(2) + 1e-6)))
    if times[_off_step(distinct, 10.0**start, 0.02)].sum() <= strays:
        return float(f"1e{start}")
    # A few of the values rule out most steps.
    powers: Ints = start - np.arange(1, 7)
    misses = _off_step(values[: 2 * strays + 2], _POWERS[powers, None], 1e-3).sum(axis=1)
    for power in powers[misses <= strays].tolist():
        if times[_off_step(distinct, 10.0**power, 1e-3)].sum() <= strays:
            return float(f"1e{power}")
    return 0.0


def _off_step(values: Floats, step: Floats | float, slack: float) -> Bools:
    steps = np.minimum(np.abs(values), 1e15 * step) / step
    return np.abs(steps - np.rint(steps)) > np.minimum(1.2e-7 * steps, slack)
