"""The spikes that need no second opinion, and the sensors that fail with them.

A smaller spike is left to the cell model, which weighs it with the rest of its row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.time.runs import Run, stretches
from farout.methods.time.sequences import Sequences

# A departure is gross from this many usual steps, if it is also this many widths.
GROSS_STEPS, GROSS_WIDTHS = 10.0, 3.0
# One that other columns share may be real, and one that other series share is. By its mark, each
# has to be so many times as large.
TIMES_AS_GROSS = (1, 3, np.inf)
# A sensor drops out when it loses this share of its value. Another that takes a larger step than
# this share of its own, just then or as the first comes back, was disturbed too.
DROPOUT_SHARE, DISTURBED_SHARE = 0.25, 0.99
# A departure that does not matter is at most this many widths, which the cell model lets pass.
SLIGHT_WIDTHS = 1.5

_SPIKE = "{column} is {value}, but the readings around it give {low} to {high}."
_DISTURBED = "{column} jumps to {value} just as another sensor drops out."


class Bands(NamedTuple):
    """What the sound readings say of each cell, in its own units."""

    centre: Floats
    width: Floats
    """Of a departure among the readings nearby."""
    step: Floats
    least: Floats
    """The least departure that matters in the whole record."""
    error: Floats
    """How far the centre is likely to be from the true value."""


def spikes(
    rows: Sequences, order: Ints, values: Floats, bands: Bands, marks: Ints, sensors: bool
) -> tuple[Sequence[list[Run]], Floats]:
    """Each measure's spikes, and the widths by which the cell model should judge.

    Args:
        values: Measures by readings, like the bands and the marks.
        sensors: Whether the readings come so often that one disturbance touches several columns.
    """
    centre, width, step, least, error = bands
    off, threshold = np.abs(values - centre), np.fmax(GROSS_STEPS * step, GROSS_WIDTHS * width)
    gross = off > np.maximum(least, threshold * np.array(TIMES_AS_GROSS)[marks])
    excess = 2 * off / np.maximum(threshold, least)
    runs = [_runs(rows, order, *each, _SPIKE) for each in zip(gross, excess, strict=True)]

    dropped = (gross & (values < (1 - DROPOUT_SHARE) * centre) & (centre > 0)).any(axis=0)
    if sensors and len(values) > 1 and dropped.any():
        disturbed = dropped.copy()
        disturbed[order] = rows.smoothed(1.0 * dropped[order], 2) > 0
        for own, cells, failed in zip(runs, values, gross, strict=True):
            steps = np.zeros(len(cells))
            steps[order] = np.nan_to_num(np.abs(rows.changes(cells[order])))
            large = steps > 1.001 * np.quantile(steps, DISTURBED_SHARE)
            # The step after a large one is more likely the way back.
            large[order] &= rows.shifted(1.0 * (large | failed)[order], 1) != 1
            moved = disturbed & large & ~failed
            own += _runs(rows, order, moved, np.ones(len(cells)), _DISTURBED)

    width = np.where(off < least, np.maximum(width, off / SLIGHT_WIDTHS), width)
    # Once a reading is plainly wrong, what matters is how well its true value is known.
    return runs, np.where(gross, np.fmin(width, 2 * error), width)


def _runs(rows: Sequences, order: Ints, chosen: Bools, excess: Floats, reason: str) -> list[Run]:
    spans = (order[start:stop] for start, stop in stretches(chosen[order], rows.begins))
    return [Run(at, "spike", reason, excess[at]) for at in spans]
