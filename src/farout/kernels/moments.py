"""The count, mean, sum of squared deviations and extremes of the finite values."""

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import REORDER, kernel

SIZE, MEAN, SQUARES, MINIMUM, MAXIMUM = range(5)
MAGNITUDE, INFINITY = 0x7FFF_FFFF_FFFF_FFFF, 0x7FF0_0000_0000_0000


@kernel(fastmath=REORDER)
def of_all(values: Floats, out: Floats) -> None:
    # With the magnitude of the negative ones flipped, floats order as their bits do, and the
    # least of integers vectorises where that of floats, for fear of NaN, does not.
    bits, ends = values.view(np.int64), out[MINIMUM:].view(np.int64)
    size, total, least, most = 0, 0.0, INFINITY, ~INFINITY
    for row in range(len(values)):
        finite, key = bits[row] & MAGNITUDE < INFINITY, bits[row] ^ (bits[row] >> 63 & MAGNITUDE)
        size += finite
        total += values[row] if finite else 0.0
        least, most = (
            min(least, key if finite else INFINITY),
            max(most, key if finite else ~INFINITY),
        )
    ends[0], ends[1] = least ^ (least >> 63 & MAGNITUDE), most ^ (most >> 63 & MAGNITUDE)
    mean, drift, squares = total / max(size, 1), 0.0, 0.0
    for row in range(len(values)):
        deviation = values[row] - mean if bits[row] & MAGNITUDE < INFINITY else 0.0
        drift += deviation
        squares += deviation * deviation
    out[SIZE], out[MEAN] = size, mean + drift / max(size, 1)
    out[SQUARES] = max(squares - drift * drift / max(size, 1), 0.0)


@kernel()
def of_groups(values: Floats, groups: Ints, out: Floats) -> None:
    """In one read, by Welford's updates about each group's first value."""
    first = np.empty(len(out))
    for group in range(len(out)):
        out[group, MINIMUM], out[group, MAXIMUM] = np.inf, -np.inf
    for row in range(len(values)):
        value, group = values[row], groups[row]
        if np.isfinite(value):
            if not out[group, SIZE]:
                first[group] = value
            out[group, SIZE] += 1
            shifted = value - first[group]
            deviation = shifted - out[group, MEAN]
            out[group, MEAN] += deviation / out[group, SIZE]
            out[group, SQUARES] += deviation * (shifted - out[group, MEAN])
            out[group, MINIMUM] = min(out[group, MINIMUM], value)
            out[group, MAXIMUM] = max(out[group, MAXIMUM], value)
    for group in range(len(out)):
        out[group, MEAN] += first[group] if out[group, SIZE] else 0.0
