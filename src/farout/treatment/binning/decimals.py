"""Edges as short decimals, for people to read."""

import numpy as np

from farout.arrays import Floats

# Powers of ten are exact up to here, so rounding gives the very number that would be typed.
EXACT_POWER = 22
# An edge in a gap between values is its middle, to within about this share of the gap.
GAP_PRECISION = 0.05
# Precisions for an edge in a label, as shares of the bin's width. The coarsest that keeps every
# value on its side of the edge is used.
LABEL_PRECISIONS = 10.0 ** -np.arange(3, 16)


def rounded(values: Floats, precision: Floats) -> Floats:
    """To the largest power of ten within `precision`; unchanged where there is none."""
    with np.errstate(all="ignore"):
        power = np.floor(np.log10(precision))
        ten = 10.0 ** np.abs(power)
        short = np.where(power < 0, np.round(values * ten) / ten, np.round(values / ten) * ten)
    return np.where((np.abs(power) <= EXACT_POWER) & np.isfinite(short), short + 0.0, values)


def between(below: Floats, above: Floats) -> Floats:
    """A short number near the middle of each gap, over `below` and at most `above`."""
    with np.errstate(invalid="ignore"):
        middle = rounded(below / 2 + above / 2, (above / 2 - below / 2) * (2 * GAP_PRECISION))
    return np.where((below < middle) & (middle <= above), middle, above)


def shortened(edges: Floats, below: Floats, above: Floats, width: Floats) -> Floats:
    """Each edge with few digits, yet with the values `below` and `above` still on their sides."""
    shown, open_ = edges.copy(), np.flatnonzero(np.isfinite(edges))
    for precision in LABEL_PRECISIONS:
        short = rounded(edges[open_], width[open_] * precision)
        true = (below[open_] < short) & (short <= above[open_])
        shown[open_[true]] = short[true]
        open_ = open_[~true]
    return shown
