"""How unsettled a series is around each row. It ranks rows, whether or not they have findings.

A fault in a machine or a service seldom lasts one reading, so a row's unrest takes in its
neighbours': the start and the tail of an incident rank above a quiet row.
"""

import numpy as np

from farout.arrays import Floats, Ints
from farout.findings.found import Found
from farout.methods.time.sequences import Sequences
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.tracks import walk

# The usual level is the median of this many rows.
LEVEL_ROWS = 201
# Distances are averaged over a short and a long window, in units of this quantile of them.
SHORT_ROWS, LONG_ROWS, UNIT_SHARE = 3, 7, 0.9


def unrest(timeline: Timeline, readings: Readings, _: Ints) -> tuple[Floats, list[Found]]:
    """One column: for each row, the unrest of its most unsettled measure."""
    most = np.zeros(len(readings.time))
    for track in walk(timeline.courses, readings):
        if not len(track.at):
            continue
        rows, at, level = track.rows, track.at, track.course.unscaled(track.refitted().level)
        before, after = (rows.shifted(level, lag) for lag in (1, -1))
        between = (np.fmin(before, after) + np.fmax(before, after)) / 2
        spike = _in_units(rows, level - between)
        away = _in_units(rows, level - rows.rolling(level, LEVEL_ROWS))
        parts = [(away, SHORT_ROWS, 1.0), (away, LONG_ROWS, 1.0), (spike, SHORT_ROWS, 0.5)]
        total = sum(
            weight * np.log1p(np.abs(rows.smoothed(each, size))) for each, size, weight in parts
        )
        most[at] = np.fmax(most[at], total)
    return np.expm1(most / 2.5)[None], []


def _in_units(rows: Sequences, departures: Floats) -> Floats:
    sizes = np.abs(np.nan_to_num(departures))
    mean = (np.bincount(rows.series, sizes) / np.maximum(np.bincount(rows.series), 1))[rows.series]
    # The mean keeps the unit above 0 in a series that seldom moves.
    return np.minimum(sizes / (rows.overall(sizes, UNIT_SHARE) + 0.01 * mean + 1e-300), 1e6)
