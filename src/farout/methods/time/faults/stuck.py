"""A sensor that repeats one value for far longer than it ever does by chance."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.time.runs import Run
from farout.methods.time.sequences import (
    FEW_TIMES,
    LEAP_STEPS,
    SPIKE_ROWS,
    Sequences,
    smallest_step,
)
from farout.methods.time.tracks import Track

# A stuck run has at least this many rows, and this many times as many as all but 1% of the runs.
FEWEST_STUCK, STUCK_RATIO = 6, 4.0
# The steps that show how a sensor moved before it stuck.
LEAD_ROWS = 14
# A shorter series is more often of figures that someone estimated, and may hold one for years.
SENSOR_ROWS = 100


def equal_runs(rows: Sequences, values: Floats) -> tuple[Ints, Ints]:
    """The first row and the length of each run of equal readings."""
    firsts = np.flatnonzero(rows.changes(values) != 0)
    return firsts, np.diff(firsts, append=len(values))


def too_many(lengths: Ints) -> int:
    """How many equal readings are too many for a measure whose runs have these lengths."""
    rank = max(min(int(0.99 * len(lengths)), len(lengths) - FEW_TIMES), 0)
    return int(max(FEWEST_STUCK, STUCK_RATIO * np.partition(lengths, rank)[rank]))


def stuck(track: Track) -> Iterator[Run]:
    """A value at which the series often rests, as a solar panel does at 0, is not stuck. Nor is
    a 0 that it starts with, a value that it glides into by its last digit, or one between rare
    events. A leap to a value that is then held shows it in half the time."""
    rows, values = track.rows, track.values
    firsts, lengths = equal_runs(rows, values)
    least = too_many(lengths)
    if not (chosen := lengths >= max(FEWEST_STUCK, least / 2)).any():
        return
    finest = smallest_step(steps := np.abs(rows.changes(values)))
    for first, length in zip(firsts[chosen].tolist(), lengths[chosen].tolist(), strict=True):
        start, stop = rows.span[0][first], rows.span[1][first] + 1
        lead, short = steps[max(first - LEAD_ROWS, start + 1) : first], stop - start < SENSOR_ROWS
        if first == start:  # Then it is how the series goes on that tells.
            lead = steps[first + length + 1 : min(first + length + LEAD_ROWS, stop)]
        if np.count_nonzero(lead) < SPIKE_ROWS or (
            values[first] == 0 and (short or first == start)
        ):
            continue
        moved = np.median(lead) > finest * (LEAP_STEPS if short else 1.5)
        moved |= not short and first > start and length >= 2 * least
        own = slice(*np.searchsorted(firsts, [start, stop]))
        rests = np.sum((lengths[own] >= SPIKE_ROWS) & (values[firsts[own]] == values[first]))
        leapt = steps[first] > LEAP_STEPS * lead.max()
        if (leapt and rests <= FEW_TIMES) or (moved and length >= least and rests <= 2):
            at = track.at[first : first + length]
            yield Run(at, "stuck", "{column} is stuck on {value} {span}.", length / least)
