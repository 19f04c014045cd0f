"""A running total that falls, other than at a reset."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Floats
from farout.methods.time.runs import Run
from farout.methods.time.sequences import LEAP_STEPS, SPIKE_ROWS
from farout.methods.time.totals import large_step, resets
from farout.methods.time.tracks import Track

# A false reading is looked for among this many rows on either side of a fall.
LONGEST_FAULT = 200
# The rows around a fall whose steps it is measured against.
NEARBY_ROWS = 15
# A quantity that never stands still may only happen to keep rising, as a population does. It may
# truly fall by this share of a large step.
SLIGHT_FALL = 0.5

_REASONS = {
    "dip": "falls to {value} {span}; about {expected} fits.",
    "hump": "leaps to {value} {span}, and then falls back.",
    "revision": "falls from {expected} to {value} {span}.",
    "recent": "falls to {value} {span}; about {expected} fits, unless it was revised.",
}


def falls(track: Track) -> Iterator[Run]:
    """A total that stays down was revised, and one that has only just fallen may have been. Their
    readings are then sound, so no treatment changes them."""
    rows, values = track.rows.split(resets(track.rows, track.values)), track.values
    if not ((steps := rows.changes(values)) < 0).any():
        return
    sizes, nearby = np.abs(steps) / large_step(rows, steps), np.abs(steps)
    nearby = np.maximum(rows.rolling(nearby, NEARBY_ROWS, 0.7), values % 1 == 0)
    counts = not (values % 1).any() or (steps == 0).any()
    for at in np.flatnonzero(steps < 0).tolist():
        series = slice(first := rows.span[0][at], rows.span[1][at] + 1)
        large = -steps[at] > LEAP_STEPS * nearby[at]
        shape, start, stop = _blamed(values[series], steps[series], at - first, large)
        size = np.nan_to_num(sizes[first + start], nan=1.0)
        yield Run(
            track.at[first + start : first + stop],
            "decrease",
            "{column} is a running total, but " + _REASONS[shape],
            size / 10,
            "extreme" if size < SLIGHT_FALL and not counts else "suspect",
            treatable=shape in ("dip", "hump"),
            expected=values[at - 1] if shape == "revision" else np.nan,
        )


def _blamed(values: Floats, steps: Floats, at: int, large: bool) -> tuple[str, int, int]:
    """The shape of the fall at this row, and where the rows in doubt start and stop."""
    fall, start = -steps[at], max(at - LONGEST_FAULT, 0)
    below = np.append(values[at : at + LONGEST_FAULT] < values[at - 1], False)
    back, left = at + int(below.argmin()), len(values) - at
    recovers = back < min(at + LONGEST_FAULT, len(values))
    recovers = recovers and (back - at <= SPIKE_ROWS or (large and steps[back] > 0.8 * fall))
    leaps = start + np.flatnonzero((steps[start:at] > 0.8 * fall) & (steps[start:at] < 2 * fall))
    if large and len(leaps):
        since, dip = at - leaps[-1], back - at if recovers else np.inf
        if since <= dip and (since <= SPIKE_ROWS or fall > values[at]):
            return "hump", int(leaps[-1]), at
    if recovers:
        return "dip", at, back
    return ("recent", at, at + left) if left <= SPIKE_ROWS else ("revision", at, at + 1)
