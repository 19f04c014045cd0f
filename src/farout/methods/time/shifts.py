"""Abrupt moves to another level, and changes in how much a series varies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Assessment
from farout.methods.time.failures import FEW_TIMES
from farout.methods.time.runs import Run, stretches
from farout.methods.time.sequences import Sequences
from farout.methods.time.spikes import DROPOUT_SHARE
from farout.methods.time.tracks import Track

# In a shorter series than this, a level cannot be told from a few odd values.
LONG_SERIES = 30
# A level is the median of this many rows.
LEVEL_ROWS = 7
# A shift is this many usual steps, or this many times the usual change of level.
SHIFT_STEPS, SHIFT_CHANGES = 6.0, 5.0
# It is also this many times the jumps that the measure makes as a habit: those that remain when
# the largest few, or the largest one in so many rows, are set aside.
HABIT_RATIO, ROWS_A_JUMP = 2.0, 2000
ROWS_A_LARGE_JUMP = 200
# A series has come back when its level keeps less than this share of the shift, unless it often
# wanders half as far in that time.
BACK_SHARE = 0.25
# Without a jump back, it has to fade within this many rows.
FADING_ROWS = 200
# A shift of this many usual steps that comes back is a fault, if it is as large as a dropout.
FAULT_STEPS = 30.0
# The noise is measured over this many rows. It is at fault when it changes by this factor, and by
# so many times as much, in logs, as it otherwise varies.
NOISE_ROWS, NOISE_RATIO, NOISE_CHANGES = 31, 4.0, 4.0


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


def level_shifts(track: Track, step: Floats, least: Floats) -> list[Shift]:
    """The track has no spikes. At each row, `step` is the usual one, and `least` the least
    departure that matters."""
    rows, values = track.rows, track.level
    if _moves_by_shifts(track):
        return []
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
        if (
            size[first] > bar
            and (now - old) / change[first] > 0.5
            and abs(now - old) > least[first]
        ):
            settled, last = first + LEVEL_ROWS, int(rows.span[1][first])
            back = np.flatnonzero((level[settled : last + 1] - old) / change[first] < BACK_SHARE)
            last, returns = (settled + int(back[0]), True) if len(back) else (last, False)
            for at, edge in enumerate(each for each in edges if each <= last):
                undone = -2 < change[edge] / change[first] < -0.5
                if undone or size[edge] > bar:
                    last, returns = edge - 1, undone and not _wanders(rows, level, first, edge)
                    edges = edges[at + int(returns) :]
                    break
            else:
                returns = (
                    returns
                    and last - first < FADING_ROWS
                    and not _wanders(rows, level, first, last)
                )
            excess = float(size[first] / bar)
            runs.append(Shift(first, last, float(old), float(change[first]), excess, returns))
    return runs


def _moves_by_shifts(track: Track) -> bool:
    """As a price or a setting does, which mostly stands still. A sensor that flickers or creeps in
    its last digit does not."""
    moves = np.abs(np.diff(track.values))
    moves = moves[moves != 0]
    finest = np.count_nonzero(moves < 1.5 * moves.min(initial=np.inf))
    creeps = 3 * finest > 2 * len(moves) > len(track.values) / 5
    return bool(2 * np.count_nonzero(np.diff(track.level)) <= len(track.values) and not creeps)


def _wanders(rows: Sequences, level: Floats, first: int, last: int) -> bool:
    """Whether the series, outside this run, often moves half as far as the run did in as long."""
    start, stop = rows.span[0][first], rows.span[1][first] + 1
    rest = np.delete(level[start:stop], slice(first - start, last + LEVEL_ROWS - start))
    lag = min(last + 1 - first, len(rest) // 2)
    jump = abs(level[min(first + LEVEL_ROWS - 1, last)] - level[first - 1])
    return lag > 2 * LEVEL_ROWS and np.quantile(np.abs(rest[lag:] - rest[:-lag]), 0.75) > jump / 2


def _habit(sizes: Floats, rows: int) -> float:
    """The size of the jumps that a measure makes as a matter of course. Large jumps are no habit
    if they are rare and there are few of half their size."""
    large, middling = np.count_nonzero(sizes > 2), np.count_nonzero((sizes > 1) & (sizes <= 2))
    if 2 * middling < large <= rows / ROWS_A_LARGE_JUMP:
        return 0.0
    return float(np.sort(sizes)[::-1][max(FEW_TIMES, rows // ROWS_A_JUMP) :].max(initial=0))


def _sharpest(edges: Ints, upward: Bools, sharpness: Floats) -> Ints:
    """One edge from each cluster of rows that see the same change of level."""
    apart = np.diff(edges, prepend=-LEVEL_ROWS) > LEVEL_ROWS // 2
    cluster = np.cumsum(apart | np.diff(upward, prepend=False))
    order = np.lexsort((-sharpness, cluster))
    return np.asarray(edges[order[np.diff(cluster[order], prepend=0) != 0]])


def noise_changes(track: Track) -> Iterator[Run]:
    """Where the noise of a series collapses or bursts, if it is otherwise steady. Noise that
    follows the level, as a machine's does when it is switched on, is no fault, and
    nor is resting on a floor or a ceiling."""
    track = track.take(track.rows.span[1] - track.rows.span[0] >= 5 * NOISE_ROWS)
    rows, steps = track.rows, np.abs(track.rows.changes(track.level))
    if np.count_nonzero(steps > 0) <= len(steps) / 2:
        return
    bends = np.abs(rows.changes(rows.changes(track.level))) + np.min(steps[steps > 0]) / 2
    noise = np.log(rows.spread(bends, NOISE_ROWS, 0.6))
    off = noise - rows.overall(noise)
    for first in np.unique(rows.span[0][np.abs(off) > np.log(NOISE_RATIO)]).tolist():
        own = slice(first, rows.span[1][first] + 1)
        changed = np.abs(off[own]) > np.log(NOISE_RATIO) / 2
        spans = [
            (start, stop, size)
            for start, stop in stretches(changed, rows.begins[own])
            if stop - start >= NOISE_ROWS
            if abs(size := np.median(off[own][start:stop])) > np.log(NOISE_RATIO)
        ]
        faulty = np.zeros(len(changed), bool)
        for start, stop, _ in spans:
            faulty[start:stop] = True
        if not spans or len(spans) > FEW_TIMES / 2 or faulty.mean() > 0.6:
            continue
        varies, values = np.quantile(np.abs(off[own][~faulty]), 0.9), track.values[own]
        for start, stop, size in spans:
            # Against the range too, since a level of about zero has no ratio.
            sizes = [abs(np.median(each)) for each in (values[start:stop], values[~faulty])]
            grows = np.log(np.divide(*np.add(sizes, np.exp(np.max(noise[own])))))
            rests = np.median(values[start:stop]) in (values.min(), values.max())
            if abs(size) > NOISE_CHANGES * varies and grows / size < 0.25 and not rests:
                yield _noise_run(
                    track.at[own], np.log(bends[own]) - noise[own] + off[own], start, stop, size
                )


def _noise_run(at: Ints, logs: Floats, start: int, stop: int, size: float) -> Run:
    """`logs` are each reading's noise against the usual one, which places the run's ends."""
    ends = []
    for edge, sign in ((start, 1), (stop, -1)):
        near = slice(max(edge - NOISE_ROWS // 2, 0), edge + NOISE_ROWS // 2)
        inside = np.nan_to_num(np.clip(logs[near] / size, 0, 1) - 0.5)
        best = near.start + int(np.argmin(np.cumsum(np.append(0, sign * inside))))
        ends.append(best if 0 < edge < len(at) else edge)
    excess, times = abs(size) / np.log(NOISE_RATIO), f"{np.exp(abs(size)):,.0f} times"
    if start == 0:  # Then there is no telling which noise is the right one.
        reason = f"{{column}} begins to vary {times} {'less' if size > 0 else 'more'} {{span}}."
        return Run(at[ends[1] :][:1], "noise", reason, excess, "extreme", treatable=False)
    reason = f"{{column}} varies {times} {'more' if size > 0 else 'less'} than usual {{span}}."
    return Run(at[ends[0] : max(ends[1], ends[0] + 1)], "noise", reason, excess)
