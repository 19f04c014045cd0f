"""What a departure is measured against beyond its own neighbourhood: the whole record, and the
same hour, weekday or month."""

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.time.seasons import DAYS_A_YEAR, Period
from farout.methods.time.sequences import quantiles_of
from farout.methods.time.tracks import Track

# Steps have a heavy tail as far as their 99th percentile passes this multiple of their 90th.
# That of normal steps is 1.6.
LIGHT_TAIL = 2.0
# A departure matters from this multiple of that excess, plus this share of the interquartile range.
# That of a series that wanders is vast, so it counts for at most so many of the rare steps.
TAIL_WEIGHT, RANGE_WEIGHT, RARE_STEPS = 2.0, 0.2, 2.0
# An hour, a weekday or a month has a spread of its own if that is this much wider, and by the
# second number over the root of its readings, which chance could be.
WIDER, CHANCE_WIDER = 1.3, 4.0
# The cycles: each one's length in days, its phases, and the turns that it needs.
_CYCLES = (("day", 1, 24, 12), ("week", 7, 7, 12), ("year", DAYS_A_YEAR, 12, 3))


def least_departure(track: Track, calm: Bools) -> Floats:
    """What a measure does now and then as a matter of course, in a storm or a busy hour. The
    longer the record, the further its tail has had the chance to reach."""
    rows, level = track.rows, np.where(calm, track.level, np.nan)
    decades = np.log10(np.maximum(rows.lengths, 100) / 100)
    if not decades.any():
        return np.zeros(len(rows))
    steps = np.where(rows.changes(rows.time) < 1.5 * rows.step, rows.changes(level), np.nan)
    large, rare = rows.quantiles(np.abs(steps), [0.9, 0.99])
    lower, upper = rows.quantiles(level, [0.25, 0.75])
    tail = np.maximum(rare - LIGHT_TAIL * large, 0)
    spread = np.fmin(RANGE_WEIGHT * (upper - lower), RARE_STEPS * rare)
    return np.asarray(np.nan_to_num(TAIL_WEIGHT * decades**2 * tail + decades * spread))


def by_phase(track: Track, sizes: Floats, day: float | None) -> Floats:
    """How many times as wide as usual the departures are at each row's hour, weekday or month."""
    rows, factor = track.rows, np.ones(len(sizes))
    for name, days, phases, turns in _CYCLES if day else ():
        length = days * (day or 1)
        if rows.step < length / 3 and np.ptp(rows.time) > turns * length:
            cells = Period(name, length, phases, 0).cells(rows, shared=True)
            own = quantiles_of(cells, sizes, [0.75])[:, 0]
            wider = own / max(np.nanmedian(np.append(own, 0)), 0.3)
            plain = wider > WIDER + CHANCE_WIDER / np.sqrt(np.maximum(cells.sizes(0), 1))
            factor = np.maximum(factor, cells.each(np.where(plain, wider, 1)))
    return factor
