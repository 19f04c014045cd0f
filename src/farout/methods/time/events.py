"""Events that span a run of rows: a sensor stuck on one value, and a shift to another level."""

from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.time.sequences import Sequences

# A stuck run has at least this many rows, and this many times as many as all but 1% of the runs.
FEWEST_STUCK, STUCK_RATIO = 6, 4.0
# In a shorter series than this, a level cannot be told from a few odd values.
LONG_SERIES = 30
# A level is the median of this many rows.
LEVEL_ROWS = 7
# A shift is this many usual steps, or this many times the usual change of level.
SHIFT_STEPS, SHIFT_CHANGES = 6.0, 5.0
# It is also this many times the jumps that the measure makes as a habit: those that remain when
# the largest few, or the largest one in so many rows, are set aside.
HABIT_RATIO, FEW_JUMPS, ROWS_A_JUMP = 2.0, 6, 2000
ROWS_A_LARGE_JUMP = 200
# A series has come back when its level keeps less than this share of the shift.
BACK_SHARE = 0.25


class Run(NamedTuple):
    first: int
    last: int
    change: float = 0.0
    """For a shift, the new level less the old."""
    excess: float = 1.0
    """How many times over it passes the bar."""


def equal_runs(rows: Sequences, values: Floats) -> tuple[Ints, Ints]:
    """The first row and the length of each run of equal readings."""
    firsts = np.flatnonzero(rows.changes(values) != 0)
    return firsts, np.diff(firsts, append=len(values))


def stuck_length(rows: Sequences, values: Floats) -> int:
    """How many equal readings in a row are too many for this measure."""
    lengths = np.sort(equal_runs(rows, values)[1])
    usual = lengths[max(min(int(0.99 * len(lengths)), len(lengths) - FEW_JUMPS), 0)]
    return int(max(FEWEST_STUCK, STUCK_RATIO * usual))


def stuck_runs(rows: Sequences, values: Floats, least: int) -> list[Run]:
    """A value at which the series often rests, as a solar panel does at 0, is not stuck. Nor is
    a 0 that it starts with, or a value that it glides into by its last digit."""
    firsts, lengths = equal_runs(rows, values)
    resting, steps = lengths >= 3, np.abs(rows.changes(values))
    chosen = np.flatnonzero((lengths >= least) & ~(rows.begins[firsts] & (values[firsts] == 0)))
    finest = np.min(steps[steps > 0], initial=np.inf)
    runs = []
    for first, length in zip(firsts[chosen].tolist(), lengths[chosen].tolist(), strict=True):
        start, stop = rows.span[0][first], rows.span[1][first] + 1
        own = slice(*np.searchsorted(firsts, [start, stop]))
        rests = np.count_nonzero(resting[own] & (values[firsts[own]] == values[first]))
        lead = steps[max(first - 2 * LEVEL_ROWS, start + 1) : first + 1]
        if first == start:  # Then it is how the series goes on that tells.
            lead = steps[first + length : min(first + length + 2 * LEVEL_ROWS, stop)]
        restless = len(lead) > 3 and np.median(lead) > 1.5 * finest
        if rests <= 2 and (restless or (len(lead) > 3 and first > start and length >= 2 * least)):
            runs.append(Run(first, first + length - 1, excess=length / least))
    return runs


def is_frozen(shift: Run, values: Floats, least: int) -> bool:
    """Whether a series leapt to one value and held it, which shows it stuck in half the time."""
    held = values[shift.first : shift.last + 1]
    return len(held) >= max(LEVEL_ROWS, least / 2) and bool((held == held[0]).all())


def level_shifts(rows: Sequences, values: Floats, step: Floats) -> list[Run]:
    """Each lasts until the series comes back, shifts again or ends. `values` have no spikes."""
    level = rows.rolling(values, LEVEL_ROWS, centred=False)
    change = rows.shifted(level, 1 - LEVEL_ROWS) - rows.shifted(level, 1)
    # Near the end, the new level is the median of the few rows that there are.
    for short in range(1, LEVEL_ROWS // 2 + 1):
        ending = np.flatnonzero(rows.span[1] - np.arange(len(rows)) == LEVEL_ROWS - 1 - short)
        change[ending] = level[rows.span[1][ending]] - level[ending - 1]
    change[np.arange(len(rows)) - rows.span[0] <= LEVEL_ROWS // 2] = np.nan
    change[rows.span[1] - rows.span[0] + 1 < LONG_SERIES] = np.nan
    change -= rows.overall(change)
    jump = rows.changes(values) * np.sign(change)
    with np.errstate(invalid="ignore", divide="ignore"):
        usual = np.fmax(rows.overall(np.abs(change), 0.75), step / 3)
        size = np.fmax(
            np.minimum(jump, np.abs(change)) / step / SHIFT_STEPS,
            np.abs(change) / usual / SHIFT_CHANGES,
        )
    size /= np.maximum(rows.changes(rows.time) / rows.step / 2, 1)  # It may have drifted in a gap.
    edges = np.flatnonzero((size > 1 / 4) & (2 * jump > np.abs(change)))
    edges = _sharpest(edges, change[edges] > 0, jump[edges] + np.abs(change[edges]))
    bar = max(1.0, HABIT_RATIO * _habit(size[edges], len(rows)))
    edges, runs = edges[size[edges] > bar / 2].tolist(), []
    while edges:
        first = edges.pop(0)
        # The end of a short burst is a jump too, but back to the level of before.
        earlier = values[max(first - 3 * LEVEL_ROWS, rows.span[0][first]) : first]
        now = np.median(values[first : min(first + LEVEL_ROWS, rows.span[1][first] + 1)])
        old = np.median(earlier)
        if size[first] > bar and (now - old) / change[first] > 0.5:
            settled, last = first + LEVEL_ROWS, int(rows.span[1][first])
            back = np.flatnonzero((level[settled : last + 1] - old) / change[first] < BACK_SHARE)
            last = settled + int(back[0]) if len(back) else last
            for at, edge in enumerate(each for each in edges if each <= last):
                returns = -2 < change[edge] / change[first] < -0.5
                if returns or size[edge] > bar:
                    last, edges = edge - 1, edges[at + int(returns) :]
                    break
            runs.append(Run(first, last, float(change[first]), float(size[first] / bar)))
    return runs


def _habit(sizes: Floats, rows: int) -> float:
    """The size of the jumps that a measure makes as a matter of course. Large jumps are no habit
    if they are rare and there are few of half their size."""
    large, middling = np.count_nonzero(sizes > 2), np.count_nonzero((sizes > 1) & (sizes <= 2))
    if 2 * middling < large <= rows / ROWS_A_LARGE_JUMP:
        return 0.0
    return float(np.sort(sizes)[::-1][max(FEW_JUMPS, rows // ROWS_A_JUMP) :].max(initial=0))


def _sharpest(edges: Ints, upward: Bools, sharpness: Floats) -> Ints:
    """One edge from each cluster of rows that see the same change of level."""
    apart = np.diff(edges, prepend=-LEVEL_ROWS) > LEVEL_ROWS // 2
    cluster = np.cumsum(apart | np.diff(upward, prepend=False))
    order = np.lexsort((-sharpness, cluster))
    return np.asarray(edges[order[np.diff(cluster[order], prepend=0) != 0]])
