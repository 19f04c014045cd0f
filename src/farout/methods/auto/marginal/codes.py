"""Values that stand for missing: customary codes, and zeros that cannot be real."""

import numpy as np

from farout.arrays import Bools, Floats
from farout.tables.roles import words_in

_NINES = [10.0**digits - 1 for digits in range(2, 11)] + [99.9, 999.9, 9999.9, 99.99, 999.99]
CODES = np.array(sorted([0.0, -1.0, -9.0, *_NINES, *(-code for code in _NINES)]))

# How many standard deviations from the median a zero must lie to be called a code, by the
# share of the column that it fills: the more zeros, the likelier that they mean "none".
_ZERO_SHARES, _ZERO_DISTANCES = (0.01, 0.05, 0.2, 0.5, 0.6), (3.9, 4.5, 5.0, 5.6, 15.0)
# A code close to the real values must be this many times as common as any of them near it.
SPIKE = 8
# Where this share of the values end in 9, as prices do, nines are one more of them.
PRICE_POINTS = 0.3
# Words that name a quantity of which nothing has none.
NEVER_ZERO = frozenset(
    "height weight mass bmi length width diameter pressure bp sbp dbp systolic diastolic pulse "
    "glucose cholesterol chol".split()
)
# Words that name an entry in an account, which is 0 when it is waived and negative when refunded.
ENTRIES = frozenset(
    "amount amt subtotal price sales revenue balance payment paid due cost fee charge fare profit "
    "quantity qty".split()
)
SET_ASIDE = -np.nan
"""Stands for a code or a doubted value. It is missing, as a blank is, but is never read as 0."""


def is_set_aside(values: Floats) -> Bools:
    return np.asarray(np.isnan(values) & np.signbit(values))


def is_code(values: Floats) -> Bools:
    return np.asarray(CODES.take(CODES.searchsorted(values), mode="clip") == values)


def is_nines(values: Floats) -> Bools:
    return is_code(values) & (np.abs(values) > 9)


def never_zero(name: str, values: Floats) -> bool:
    """Whether a column's name and its values both say that it cannot be zero."""
    named = not NEVER_ZERO.isdisjoint(words_in(name))
    return named and zero_is_impossible(np.sort(values[np.abs(values) > 0]), 0)


def is_entry(name: str) -> bool:
    words = words_in(name)
    return not ENTRIES.isdisjoint(words) or words[-1:] == ["total"]


def missing_codes(ordered: Floats) -> Floats:
    """The customary codes that recur among sorted values and do not belong with the others."""
    counts = np.searchsorted(ordered, CODES, "right") - np.searchsorted(ordered, CODES)
    recurring = counts > 1 + len(ordered) // 1000
    times = dict(zip(CODES[recurring].tolist(), counts[recurring].tolist(), strict=True))
    zeros = times.pop(0.0, 0)
    others = ordered[~np.isin(ordered, list(times))] if times else ordered
    if len(others) < 4:
        return np.zeros(0)
    codes = [code for code, count in times.items() if _is_out_of_place(code, count, others)]
    if zeros:
        rest = ordered[~np.isin(ordered, [0, *codes])]
        codes += [0.0] * zero_is_impossible(rest, zeros / (zeros + len(rest)))
    return np.array(codes, np.float64)


def _is_out_of_place(code: float, count: int, others: Floats) -> bool:
    strays = len(others) // 200
    low, high = others[strays], others[-1 - strays]
    if code > 0 and np.mean(np.floor(others) % 10 == 9) > PRICE_POINTS:
        return False
    if code == -1:
        return bool(low > 1 or (low >= 0 and high > 10)) and not _continues_tail(count, others)
    if code < 0 <= low or (max(low - code, code - high) > 0.5 * (high - low) and abs(code) > 9):
        # Below the values, nines are just a small value: a price of 99 among thousands.
        return bool(not 0 < code < low and (code % 1 == 0 or code < 0 or code > 3 * high))
    return (
        code % 1 == 0
        and abs(code) > 9
        and _is_spike(abs(code), count, np.sort(others * np.sign(code)))
    )


def _continues_tail(count: int, others: Floats) -> bool:
    """Whether so many -1s just carry on from the 1s and 0s, rather than lie under a floor at 0."""
    zeros, ones = np.count_nonzero(others == 0), np.count_nonzero(others == 1)
    return bool(count < 2 * zeros < 3 * ones)


def _is_spike(code: float, count: int, others: Floats) -> bool:
    """Whether a code in the upper tail is far commoner than a price point or a cap would be."""
    upper = others[len(others) // 2 :]
    if count < SPIKE * np.unique(upper[len(upper) * 9 // 10 :], return_counts=True)[1].max():
        return False
    if code < 999:
        return bool(code > 1.05 * upper[-1])
    return bool(code > upper[len(upper) * 9 // 10] and count > 0.01 * len(others))


def zero_is_impossible(others: Floats, share: float) -> bool:
    """Whether sorted values keep so far from zero that a zero cannot be one of them."""
    if len(others) < 4:
        return False
    if others[len(others) // 2] < 0:
        others = -others[::-1]
    if others[len(others) // 30] <= 0:
        return False
    others = others[others > 0]
    count, steps = len(others), np.diff(others)
    if np.count_nonzero(steps) < min(6, count // 2):
        return False
    middle, step = others[count // 2], steps[steps > 0].min()
    if others[1] <= 2 * step and middle < 50 * step:
        return False  # A count that runs down to 1 may well reach 0.
    deviation = max(
        middle - others[count // 6],
        (middle - others[count // 40]) / 2,
        (others[-1 - count // 6] - others[count // 6]) / 3,
        step,
    )
    needed = np.interp(share, _ZERO_SHARES, _ZERO_DISTANCES)
    return bool(middle > needed * deviation and others[count // 200] > middle / 5)
