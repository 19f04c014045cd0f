"""A spread that collapses or bursts, in a series whose noise is otherwise steady."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.time.runs import Run, stretches
from farout.methods.time.sequences import FEW_TIMES
from farout.methods.time.tracks import Track

# The noise is measured over this many rows. It is at fault when it changes by this factor, and by
# so many times as much, in logs, as it otherwise varies.
NOISE_ROWS, NOISE_RATIO, NOISE_CHANGES = 31, 4.0, 3.0


def noise_changes(track: Track) -> Iterator[Run]:
    """Noise that follows the level, as a machine's does when it is switched on, is no fault, and
    nor is resting on a floor or a ceiling."""
    track = track.take(track.rows.lengths >= 3 * NOISE_ROWS)
    rows, threshold = track.rows, np.log(NOISE_RATIO)
    steps = rows.changes(track.course.scaled(track.values))
    if 2 * np.count_nonzero(steps) <= len(steps):
        return
    # A sensor that goes quiet loses its cycles too, and would seem to move against them.
    bends, plain = np.abs(rows.changes(rows.changes(track.level))), np.abs(rows.changes(steps))
    if track.course.seasons:
        bends = np.where(rows.smoothed(bends - 2 * plain, NOISE_ROWS // 2) > 0, plain, bends)
    bends += track.resolution / 2
    noise = rows.spread(bends, NOISE_ROWS, 0.6)
    lower, usual, upper = rows.quantiles(noise, [0.25, 0.5, 0.75])
    # Where the change takes up about half of a series, the median lies between its two levels.
    usual = np.where(
        upper > NOISE_RATIO * lower, np.where(usual**2 > lower * upper, upper, lower), usual
    )
    for own in rows.holding((noise > NOISE_RATIO * usual) | (usual > NOISE_RATIO * noise)):
        off, values = np.log(noise[own] / usual[own]), track.values[own]
        spans, steady = [], np.ones(len(off), bool)
        for start, stop in stretches(np.abs(off) > threshold / 2):
            if stop - start >= NOISE_ROWS and abs(size := np.median(off[start:stop])) > threshold:
                spans.append((start, stop, size))
                steady[start:stop] = False
        if not 0 < len(spans) <= FEW_TIMES / 2 or steady.mean() < 0.4:
            continue
        varies = np.quantile(np.abs(off[steady]), 0.9)
        for start, stop, size in spans:
            levels = np.array([np.median(values[start:stop]), np.median(values[steady])])
            # With the noise added, since a level of about zero has no ratio.
            grows = np.log(np.divide(*np.abs(levels) + np.max(noise[own])))
            rests = levels[0] in (values.min(), values.max())
            if abs(size) > NOISE_CHANGES * varies and grows / size < 0.25 and not rests:
                yield _run(track.at[own], np.log(bends[own] / usual[own]), start, stop, size)


def _run(at: Ints, logs: Floats, start: int, stop: int, size: float) -> Run:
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
