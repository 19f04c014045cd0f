"""Values that stand for missing, and masses of zeros that may or may not."""

import numpy as np

from farout.arrays import Bools, Floats

_NINES = [10.0**digits - 1 for digits in range(2, 11)] + [
    99.9,
    999.9,
    9999.9,
    99.99,
    999.99,
    9999.99,
]
CODES = np.array(sorted([0.0, -1.0, -9.0, *_NINES, *(-code for code in _NINES)]))

# How many standard deviations from the median a zero must lie to be called a code, by the
# share of the column that it fills: the more zeros, the likelier that they mean "none".
_ZERO_SHARES, _ZERO_DISTANCES = (0.05, 0.2, 0.5, 0.6), (3.9, 5.5, 6.5, 15.0)


def looks_like_code(values: Floats) -> Bools:
    return np.isin(values, CODES)


def missing_codes(ordered: Floats) -> Floats:
    """The customary codes that recur among sorted values, well apart from all the others."""
    counts = np.searchsorted(ordered, CODES, "right") - np.searchsorted(ordered, CODES)
    recurring = counts > 1 + len(ordered) // 1000
    codes, counts = CODES[recurring], counts[recurring]
    if not len(codes):
        return codes
    others = ordered[~np.isin(ordered, codes)]
    if len(others) < 4 or others[0] == others[-1]:
        return codes[:0]
    apart = np.array([_apart(code, others) for code in codes]) & (codes != 0)
    for zeros in counts[codes == 0]:
        rest = ordered[~np.isin(ordered, [0, *codes[apart]])]
        apart[codes == 0] = zero_is_impossible(rest, zeros / (zeros + len(rest)))
    if (ordered == 0).any() and -1 in codes and ordered[0] == -1:
        apart[codes == -1] = _below_a_floor(counts[codes == -1][0], ordered)
    return codes[apart]


def _apart(code: float, others: Floats) -> bool:
    strays = len(others) // 200
    low, high = others[strays], others[-1 - strays]
    if code < 0 <= low:
        return code < -1 or low > 0
    gap = max(low - code, code - high)
    return bool(gap > 0.5 * (high - low) and (code != -1 or high > 0))


def _below_a_floor(count: int, ordered: Floats) -> bool:
    """Whether -1, the only negative value, is no part of a scale that runs through zero."""
    return bool(ordered[count] >= 0 and ordered[len(ordered) * 3 // 4] > 10)


def zero_is_impossible(others: Floats, share: float) -> bool:
    """Whether sorted values keep so far from zero that a zero cannot be one of them."""
    count = len(others)
    middle = others[count // 2]
    if middle < 0:
        others, middle = -others[::-1], -middle
    others = others[others > 0] if others[count // 30] > 0 else others[:0]
    count = len(others)
    if count < 4 or (np.diff(others) > 0).sum() < min(6, count // 2):
        return False
    deviation = max(
        middle - others[count // 6],
        (middle - others[count // 40]) / 2,
        (others[-1 - count // 6] - others[count // 6]) / 3,
        np.diff(np.unique(others)).min(),
    )
    needed = np.interp(share, _ZERO_SHARES, _ZERO_DISTANCES)
    return bool(middle > needed * deviation and others[count // 200] > middle / 5)
