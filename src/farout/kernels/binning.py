"""Which bin each value is in, and what each bin holds. `cuts` are groups by cuts, ascending.

Without groups, `groups` is empty. A slot is group * bins + bin.
"""

import math

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import kernel

# Values whose slots are found together, and the most cuts that are quicker tried than halved.
RUN, FEW_CUTS = 512, 48


@kernel(_nrt=False)
def _locate(cuts: Floats, values: Floats, groups: Ints, slots: Ints) -> None:
    count = cuts.shape[1]
    if not len(groups) and count <= FEW_CUTS:
        for row in range(len(values)):
            slots[row] = 0
        for at in range(count):
            cut = cuts[0, at]
            for row in range(len(values)):
                slots[row] += cut <= values[row]
        return
    for row in range(len(values)):
        group, first, left = groups[row] if len(groups) else 0, 0, count
        while left:
            half = (left + 1) // 2
            first += half * (cuts[group, first + half - 1] <= values[row])
            left -= half
        slots[row] = group * (count + 1) + first


@kernel()
def slots_of(cuts: Floats, values: Floats, groups: Ints, slots: Ints) -> None:
    for start in range(0, len(values), RUN):
        stop = start + RUN
        _locate(cuts, values[start:stop], groups[start:stop], slots[start:stop])


@kernel()
def tally(
    cuts: Floats, values: Floats, groups: Ints, rows: Ints, minimum: Floats, maximum: Floats
) -> None:
    """Add the finite values to each slot's count and extremes."""
    slots = np.empty(RUN, np.int64)
    for start in range(0, len(values), RUN):
        run = values[start : start + RUN]
        _locate(cuts, run, groups[start : start + RUN], slots)
        for row in range(len(run)):
            value, slot = run[row], np.uint64(slots[row])
            if math.isfinite(value):
                rows[slot] += 1
                if value < minimum[slot] or value > maximum[slot]:
                    minimum[slot], maximum[slot] = (
                        min(minimum[slot], value),
                        max(maximum[slot], value),
                    )


@kernel()
def add_places(
    cuts: Floats, values: Floats, groups: Ints, frames: Floats, limb: float, sums: Ints
) -> None:
    """Add up each finite value's place in its slot as two whole numbers, the second in `limb`ths.

    A slot's frame is half its least value, and two factors that scale half the distance from that.
    """
    slots = np.empty(RUN, np.int64)
    for start in range(0, len(values), RUN):
        run = values[start : start + RUN]
        _locate(cuts, run, groups[start : start + RUN], slots)
        for row in range(len(run)):
            value, slot = run[row], np.uint64(slots[row])
            if math.isfinite(value):
                place = (value / 2 - frames[slot, 0]) * frames[slot, 1] * frames[slot, 2]
                whole = np.floor(place)
                sums[slot, 0] += np.int64(whole)
                sums[slot, 1] += np.int64(np.rint((place - whole) * limb))
