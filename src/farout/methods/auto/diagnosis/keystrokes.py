"""Slips of one digit: the values from which a single keystroke leads to the value as written."""

import numpy as np

from farout.arrays import Floats
from farout.methods.auto.marginal.digits import last_place

# Shares of all wrong cells, as `benchmarks/assessment.py` counts them in real corrections.
ADDED, DOUBLED, DROPPED, CHANGED, EXCHANGED = 0.035, 0.065, 0.08, 0.14, 0.015
# Only so many leading digits are edited: a slip in a later one hardly moves the value.
MOST_DIGITS = 7
# Doubles hold whole numbers exactly up to about this many digits.
_EXACT_DIGITS = 14
_DIGITS = np.arange(10.0)


def edits(values: Floats, step: Floats | float) -> tuple[Floats, Floats]:
    """Values by edits: what each may have been, and the chance that an error in that would give
    the value. The chance is 0 where there is no such edit, and a value may come up twice.

    `step` is the column's resolution, or 0. A value is read as written to that step, with any
    further decimals of its own. Digits are added and dropped only before the decimal point.
    """
    size = np.nan_to_num(np.abs(values))
    usual = -np.rint(np.log10(np.where(step, step, 1)))
    decimals = np.where(step, np.maximum(usual, -last_place(size)[0]), _written_decimals(size))
    decimals = np.clip(decimals, 0, _EXACT_DIGITS)[:, None]
    number = np.rint(np.minimum(size, 1e30)[:, None] * 10**decimals)
    count = np.floor(np.log10(np.maximum(number, 1))) + 1
    usable = (number > 0) & (count <= _EXACT_DIGITS)

    # Each place, from the first digit on, parts the number into a head, a digit and a tail.
    place = count - 1 - np.arange(min(MOST_DIGITS, int(count.max(initial=1))))
    unit, real = 10 ** np.maximum(place, 0), usable & (place >= 0)
    head, digit, tail = number // (10 * unit), number // unit % 10, number % unit
    following, whole = tail * 10 // unit, real & (place >= decimals)
    # No number is written with a 0 before its other whole digits.
    padded = (head == 0) & (following == 0) & (place > decimals)

    doubled = DOUBLED / np.maximum(count - 1, 1) * ((digit == following) & (place > decimals))
    removed = head * unit + tail, (ADDED / (10 * count) + doubled) * (whole & (count > 1))
    removed[1][padded & (place > decimals + 1)] = 0
    exchanged = (
        number + (following - digit) * unit * 0.9,
        EXCHANGED
        / np.maximum(count - 1, 1)
        * (real & (place > 0) & (digit != following) & ~padded),
    )
    first = (head == 0)[..., None] & (_DIGITS == 0) & (place > decimals)[..., None]
    changed = (
        number[..., None] + (_DIGITS - digit[..., None]) * unit[..., None],
        (CHANGED / (9 * count) * real)[..., None] * ((digit[..., None] != _DIGITS) & ~first),
    )
    # A lost digit stood before one of the digits, or just before the point.
    place = np.hstack([place + 1, decimals])
    unit, open_ = 10 ** np.maximum(place, 0), np.hstack([whole, usable])
    head, tail = (number // unit)[..., None], (number % unit)[..., None]
    inserted = (
        (10 * head + _DIGITS) * unit[..., None] + tail,
        (DROPPED / (count + 1) * open_)[..., None] * (head + _DIGITS > 0),
    )
    numbers, chances = (
        np.hstack([each.reshape(len(size), int(np.prod(each.shape[1:]))) for each in parts])
        for parts in zip(removed, exchanged, changed, inserted, strict=True)
    )
    return np.sign(values)[:, None] * np.rint(numbers) / 10**decimals, chances


def _written_decimals(sizes: Floats) -> Floats:
    """The fewest decimals that give each value, in a column that keeps to no step."""
    shifted = np.multiply.outer(np.minimum(sizes, 1e30), 10.0 ** np.arange(_EXACT_DIGITS))
    return np.asarray((np.abs(shifted - np.rint(shifted)) > 1e-15 * shifted).sum(axis=1), float)
