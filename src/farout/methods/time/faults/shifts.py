"""Abrupt moves to another level."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.findings.found import Assessment
from farout.methods.time.faults.spikes import DROPOUT_SHARE
from farout.methods.time.runs import Run
from farout.methods.time.sequences import FEW_TIMES, Sequences
from farout.methods.time.tracks import Track

# In a shorter series than this, a level cannot be told from a few odd values.
LONG_SERIES = 30
# A level is the median of this many rows.
LEVEL_ROWS = 7
# A shift is this many usual steps, or this many times the usual change of level.
SHIFT_STEPS, SHIFT_CHANGES = 6.0, 5.0
# It is also this many times the jumps that the measure makes as a habit: those that remain when
# the largest few are set aside, or one in so many rows, or in two series.
HABIT_RATIO, ROWS_A_JUMP = 2.0, 1000
# A series has come back if its level keeps less than this share of the shift, after a jump back or
# within so many rows.
BACK_SHARE, FADING_ROWS = 0.25, 200
# A shift of this many usual steps that comes back is a fault, if it is as large as a dropout.
FAULT_STEPS = 30.0


class Shift(NamedTuple):
    first: int
    last: int
    """Where the series comes back, shifts again or ends."""
    old: float
    change: float
    excess: float
    returns: bool

    def run(self, track: Track, step: float) -> Run:
        """Its rows if it comes back, and otherwise the step alone."""
        own = np.arange(self.first, (self.last if self.returns else self.first) + 1)
        own = own[~np.isnan(track.values[own])]
        way = "up" if self.change > 0 else "down"
        reason = f"{{column}} shifts {way} from about {{expected}} to {{value}} {{span}}, and "
        reason += "then comes back." if self.returns else "stays there."
        expected = track.course.unscaled(self.old + track.season[own])
        lost = abs(track.values[own[0]] - expected[0]) > DROPOUT_SHARE * abs(expected[0])
        fault = self.returns and lost and abs(self.change) > FAULT_STEPS * step
        assessment: Assessment = "suspect" if fault else "extreme"
        at = track.at[own]
        return Run(at, "level-shift", reason, self.excess, assessment, self.returns, expected)


def level_shifts(track: Track, step: Floats, least: Floats) -> Iterator[Shift]:
    """The track has no spikes. At each row, `step` is the usual one, and `least` the least
    departure that matters."""
    rows, values = track.rows, track.level
    level = rows.rolling(values, LEVEL_ROWS, centred=False)
    edges, change, size = _jumps(rows, values, level, step)
    rare = max(FEW_TIMES, len(rows) // ROWS_A_JUMP, int(rows.begins.sum()) // 2)
    rare = FEW_TIMES if track.course.total else rare  # Counts are often reported in batches.
    habit = np.sort(size)[::-1][rare:].max(initial=0)
    size /= max(1.0, HABIT_RATIO * habit)
    free = 0
    for at in np.flatnonzero(size > 1).tolist():
        first = int(edges[at])
        start, end = rows.span[0][first], int(rows.span[1][first])
        # The end of a short burst is a jump too, but back to the level of before.
        old = float(np.median(values[max(first - 3 * LEVEL_ROWS, start) : first]))
        moved = np.median(values[first : min(first + LEVEL_ROWS, end + 1)]) - old
        if first < free or moved / change[at] <= 0.5 or abs(moved) <= least[first]:
            continue
        back = np.flatnonzero((level[first + LEVEL_ROWS : end + 1] - old) / change[at] < BACK_SHARE)
        last = first + LEVEL_ROWS + int(back[0]) if len(back) else end
        undone = (np.abs(change / change[at] + 1.25) < 0.75) & (size > 1 / 2)
        later = np.flatnonzero((first < edges) & (edges <= last) & (undone | (size > 1)))
        if len(later):
            last, returns = int(edges[later[0]]) - 1, bool(undone[later[0]])
        else:
            returns = bool(len(back)) and last - first < FADING_ROWS
        returns = returns and not _wanders(level[start : end + 1], first - start, last - start)
        free = last + 2 if returns else 0
        yield Shift(first, last, old, float(change[at]), float(size[at]), returns)


def _jumps(
    rows: Sequences, values: Floats, level: Floats, step: Floats
) -> tuple[Ints, Floats, Floats]:
    """The rows at which one step makes most of a change of level; that change; and its size, in
    which 1 is the least shift. `level` is that of the rows up to each one."""
    here, (first, last) = np.arange(len(rows)), rows.span
    change = level[np.minimum(here + LEVEL_ROWS - 1, last)] - level[here - 1]
    change[np.minimum(here - first - 1, last - here) < LEVEL_ROWS // 2] = np.nan
    change[rows.lengths < LONG_SERIES] = np.nan
    change -= rows.overall(change)
    # A price or a setting mostly stands still, and makes all its moves by shifts.
    steps = rows.changes(values)
    step = step * np.where(rows.overall(np.abs(steps)) > 0, 1, SHIFT_CHANGES)
    usual = np.fmax(rows.overall(np.abs(change), 0.75), step / 3)
    jump = steps * np.sign(change)
    at = np.flatnonzero((2 * jump > np.abs(change)) & (np.abs(change) > usual) & (step > 0))
    jump, change, moved = jump[at], change[at], np.abs(change[at])
    size = np.fmax(
        np.minimum(jump, moved) / step[at] / SHIFT_STEPS, moved / usual[at] / SHIFT_CHANGES
    )
    size /= np.maximum(
        (rows.time[at] - rows.time[at - 1]) / rows.step / 2, 1
    )  # It drifts in a gap.
    # Of the neighbouring rows that see the same change, the sharpest speaks.
    apart = np.diff(at, prepend=-LEVEL_ROWS) > LEVEL_ROWS // 2
    cluster = np.cumsum(apart | np.diff(change > 0, prepend=False))
    order = np.lexsort((-jump - moved, cluster))
    kept = order[np.diff(cluster[order], prepend=0) != 0]
    return at[kept], change[kept], size[kept]


def _wanders(level: Floats, first: int, last: int) -> bool:
    """Whether a series, outside this run, often moves half as far as the run did in as long."""
    rest = np.delete(level, slice(first, last + LEVEL_ROWS))
    lag = min(last + 1 - first, len(rest) // 2)
    jump = abs(level[min(first + LEVEL_ROWS - 1, last)] - level[first - 1])
    return lag > 2 * LEVEL_ROWS and np.quantile(np.abs(rest[lag:] - rest[:-lag]), 0.75) > jump / 2
