"""Runs far outside their series' range, such as a logger's error value."""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.time.runs import Run, stretches
from farout.methods.time.sequences import FEW_TIMES, SPIKE_ROWS
from farout.methods.time.tracks import Track

# A reading is wild this many interquartile ranges from its series' median, and half as far from it
# as zero is. It is absurd at this many times those ranges, and the median itself.
WILD_RANGES, ABSURD = 12.0, 4.0
# A leap to this many times the usual size is false, however often it comes and long it lasts.
VAST = 5000.0


def off_the_scale(track: Track) -> Iterator[Run]:
    """Runs that are absurd nearly throughout, and a wild extreme that recurs. A flood or a
    hyperinflation also goes far, but step by step."""
    rows, values = track.rows, track.values
    floor, lower, middle, upper, ceiling = rows.quantiles(values, [0, 0.25, 0.5, 0.75, 1])
    if (resting := (floor == lower) & (values == floor)).any():
        # The range of rain is that of the days on which it fell.
        lower, middle, upper = rows.quantiles(np.where(resting, np.nan, values), [0.25, 0.5, 0.75])
    off, size = np.abs(values - middle) * ~resting, np.abs(middle)
    fence = np.where(upper > lower, WILD_RANGES * (upper - lower), np.inf)
    fence = np.maximum(fence, size / 2)
    vast = VAST * np.where(size > 0, size + np.minimum(middle - lower, upper - middle), fence)
    for own in rows.holding(off > np.minimum(fence, vast)):
        wild, absurd = off[own] > fence[own], off[own] > ABSURD * np.maximum(fence[own], size[own])
        spans = _leaps(off[own], fence[own.start])
        spans = [span for span in spans if absurd[slice(*span)].mean() > 0.9]
        if _lasting(spans) > FEW_TIMES:  # That is the series' way, as a machine's is to switch on.
            spans = []
        spans += _leaps(off[own], vast[own.start])
        if not _lasting(spans):  # Lone ones are left to the cell model, which may know the slip.
            spans = []
        for extreme in (floor[own], ceiling[own]):
            same = wild & (values[own] == extreme)
            spans += stretches(same) if same.sum() >= FEW_TIMES else []
        for span in dict.fromkeys(spans):
            cells = own.start + np.arange(*span)
            yield _run(track.at[cells], values[cells], np.median(off[cells] / fence[cells]))


def _lasting(spans: list[tuple[int, int]]) -> int:
    return sum(stop - start > SPIKE_ROWS for start, stop in spans)


def _leaps(off: Floats, limit: float) -> list[tuple[int, int]]:
    """The stretches beyond a limit which the readings beside them are nowhere near."""
    near = np.pad(off > limit / 4, 1)
    return [
        (start, stop) for start, stop in stretches(off > limit) if not near[start] | near[stop + 1]
    ]


def _run(at: Ints, values: Floats, fences: float) -> Run:
    cause, does = "level-shift", "leaps to"
    if len(at) <= SPIKE_ROWS:
        cause = "spike"
    elif np.ptp(values) == 0:
        cause, does = "stuck", "is stuck on"
    reason = f"{{column}} {does} {{value}}, far outside its range, {{span}}."
    return Run(at, cause, reason, ABSURD * max(fences, 1))
