"""The centre, spread and ties of many sorted columns. Missing values come last in each."""

import numpy as np

from farout.arrays import Floats
from farout.kernels.jit import kernel


@kernel()
def robust_spreads(columns: Floats, to_sigma: float, widest: float) -> Floats:
    """The columns' centres, spreads and grids, as in `Space`, and 1 where the MAD is 0."""
    measured = np.zeros((4, len(columns)))
    for at in range(len(columns)):
        values, count = columns[at], columns.shape[1]
        while count and np.isnan(values[count - 1]):
            count -= 1
        centre = measured[0, at] = values[count // 2] if count else np.nan
        start = stop = count // 2
        while start > 0 and not _differs(values[start - 1], centre):
            start -= 1
        while stop < count and not _differs(values[stop], centre):
            stop += 1
        others = count - (stop - start)
        if not others:
            continue
        gaps, least = _gaps(values[:count], widest)
        if gaps == 1:
            measured[1, at] = measured[2, at] = least
            continue
        distance = _median_distance(values[:start], centre, values[stop:count])
        measured[1, at] = to_sigma * min(distance, widest)
        measured[2, at] = least if 2 * gaps < count else 0.0
        measured[3, at] = 2 * others < count
    return measured


@kernel()
def _differs(value: float, centre: float) -> bool:
    """Whether a value differs by more than rounding. The first two tests only save time."""
    if value == centre:
        return False
    if abs(value - centre) > 1e-15 * abs(centre) + 1e-300:
        return True
    slack = 2 * np.spacing(abs(centre))
    return bool(value > centre + slack or value < centre - slack)


@kernel()
def _gaps(ordered: Floats, widest: float) -> tuple[int, float]:
    """How many gaps between values are more than rounding, or the largest; and the least such."""
    largest = 0.0
    for at in range(1, len(ordered)):
        largest = max(largest, ordered[at] - ordered[at - 1])
    count, least = 0, widest
    for at in range(1, len(ordered)):
        gap = ordered[at] - ordered[at - 1]
        if gap == largest or _differs(ordered[at], ordered[at - 1]):
            count, least = count + 1, min(least, gap)
    return count, least


@kernel()
def _median_distance(below: Floats, centre: float, above: Floats) -> float:
    """The lower median of the distances from a centre, by walking outwards on both sides."""
    low, high, distance = len(below) - 1, 0, 0.0
    for _ in range((len(below) + len(above) + 1) // 2):
        if high == len(above) or (low >= 0 and centre - below[low] < above[high] - centre):
            distance, low = centre - below[low], low - 1
        else:
            distance, high = above[high] - centre, high + 1
    return distance


@kernel()
def repeated_shares(columns: Floats) -> Floats:
    """The share of each column's values that repeat its commonest one."""
    shares = np.zeros(len(columns))
    for at in range(len(columns)):
        values, known, repeats, most = columns[at], 0, 0, 0
        for row in range(len(values)):
            known += values[row] == values[row]
            repeats = repeats + 1 if row and values[row] == values[row - 1] else 0
            most = max(most, repeats)
        shares[at] = most / max(known, 1)
    return shares
