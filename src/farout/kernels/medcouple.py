"""The medcouple in a few linear sweeps and constant memory.

For values at distances u above and v below the median, the kernel (u - v) / (u + v) rises with
the ratio u / v, and the pairs with a ratio up to r can be counted in one sweep of both sides.
So the middle pair is found by narrowing an interval of ratios until few pairs are left in it.
"""

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import kernel

# Pairs few enough to list and select among.
LISTED = 4096
SMALLEST, LARGEST = 1e-300, 1e300


@kernel()
def _sweep(
    values: Floats, lows: int, first_high: int, centre: float, low: float, high: float, out: Floats
) -> tuple[int, int]:
    """The pairs with a ratio up to `low` and up to `high`. Those between go to `out` while it has
    room."""
    under_low = under_high = listed = 0
    start = stop = first_high
    for below in range(lows - 1, -1, -1):
        distance = centre - values[below]
        while start < len(values) and values[start] - centre <= low * distance:
            start += 1
        while stop < len(values) and values[stop] - centre <= high * distance:
            stop += 1
        under_low += start - first_high
        under_high += stop - first_high
        for above in range(start, min(stop, start + len(out) - listed)):
            out[listed] = (values[above] - centre) / distance
            listed += 1
    return under_low, under_high


@kernel()
def _select(values: Floats, count: int, rank: int) -> float:
    """Hoare's selection among the first `count` values, which it reorders."""
    first, last = 0, count - 1
    while first < last:
        pivot, left, right = values[(first + last) // 2], first, last
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if rank <= right:
            last = right
        elif rank >= left:
            first = left
        else:
            break
    return float(values[rank])


@kernel()
def _ratio(
    values: Floats, lows: int, first_high: int, centre: float, rank: int, room: Floats
) -> float:
    """The ratio of this rank among the pairs that have neither value on the median."""
    low, high = SMALLEST, LARGEST
    under_low, under_high = 0, lows * (len(values) - first_high)
    step = 0
    while under_high - under_low > len(room) and high > low * (1 + 4e-15):
        # The count is nearly straight in the kernel, so interpolation lands close on either side;
        # every third step halves instead, which ties cannot slow.
        at_low, at_high = (low - 1) / (low + 1), (high - 1) / (high + 1)
        share = (rank - under_low) / (under_high - under_low)
        slack = 0.02 if step == 0 else 1 / np.sqrt(len(values) + 0.0)
        first = at_low + (at_high - at_low) * max(share - slack, share / 2)
        second = at_low + (at_high - at_low) * min(share + slack, (1 + share) / 2)
        first, second = (1 + first) / (1 - first), (1 + second) / (1 - second)
        if step % 3 == 2 or not low < first <= second < high:
            first = second = np.sqrt(low) * np.sqrt(high)
        under_first, under_second = _sweep(
            values, lows, first_high, centre, first, second, room[:0]
        )
        if rank < under_first:
            high, under_high = first, under_first
        elif rank < under_second:
            low, under_low, high, under_high = first, under_first, second, under_second
        else:
            low, under_low = second, under_second
        step += 1
    if under_high - under_low > len(room):
        return high
    under_low, under_high = _sweep(values, lows, first_high, centre, low, high, room)
    if not under_low <= rank < under_high:
        return low if rank < under_low else high
    return _select(room, under_high - under_low, rank - under_low)


@kernel()
def _medcouple(values: Floats, room: Floats) -> float:
    count = len(values)
    centre = values[(count - 1) // 2] / 2 + values[count // 2] / 2
    lows = first_high = count // 2
    while lows > 0 and values[lows - 1] >= centre:
        lows -= 1
    while first_high < count and values[first_high] <= centre:
        first_high += 1
    ties, highs = first_high - lows, count - first_high
    # A value on the median pairs to -1 with those below and to +1 with those above. Among
    # themselves, such values give as many of -1 as of +1, and one 0 each.
    at_minus_one = ties * lows + ties * (ties - 1) // 2
    up_to_zero = _sweep(values, lows, first_high, centre, 1.0, 1.0, room[:0])[0] if ties else 0
    pairs, total = (lows + ties) * (highs + ties), 0.0
    for middle in range((pairs - 1) // 2, pairs // 2 + 1):
        rank = middle - at_minus_one
        if rank < 0:
            total -= 1
        elif rank >= lows * highs + ties:
            total += 1
        elif not up_to_zero <= rank < up_to_zero + ties:
            rank -= ties if rank >= up_to_zero else 0
            ratio = _ratio(values, lows, first_high, centre, rank, room)
            total += (ratio - 1) / (ratio + 1)
    return total / (2 - pairs % 2)


@kernel()
def row_medcouples(stack: Floats, counts: Ints) -> Floats:
    """The medcouple of the first `counts` values in each ascending row."""
    skews, room = np.zeros(len(stack)), np.empty(LISTED)
    for row in range(len(stack)):
        if counts[row] > 2:
            few = min(LISTED, 2 * counts[row])
            skews[row] = _medcouple(stack[row, : counts[row]], room[:few])
    return skews
