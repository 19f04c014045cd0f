"""Runs far outside their series' range, such as a logger's error value."""

from collections.abc import Iterator

import numpy as np

from farout.methods.time.runs import Run, stretches
from farout.methods.time.sequences import FEW_TIMES, SPIKE_ROWS
from farout.methods.time.tracks import Track

# A reading is wild this many interquartile ranges from its series' median, and half as far from it
# as zero is. It is absurd at this many times those ranges, and the median itself.
WILD_RANGES, ABSURD = 12.0, 4.0


def off_the_scale(track: Track) -> Iterator[Run]:
    """Runs that are absurd nearly throughout, and a wild extreme that recurs. A flood also goes
    far, but rises and recedes step by step."""
    rows, values = track.rows, track.values
    floor, lower, middle, upper, ceiling = rows.quantiles(values, [0, 0.25, 0.5, 0.75, 1])
    if (resting := (floor == lower) & (values == floor)).any():
        # The range of rain is that of the days on which it fell.
        lower, middle, upper = rows.quantiles(np.where(resting, np.nan, values), [0.25, 0.5, 0.75])
    off = np.abs(values - middle) * ~resting
    excess = off / np.where(upper > lower, WILD_RANGES * (upper - lower), np.inf)
    wild = (excess > 1) & (off > np.abs(middle) / 2)
    for own in rows.holding(wild):
        absurd = (excess[own] > ABSURD) & (off[own] > ABSURD * np.abs(middle[own]))
        spans = [span for span in stretches(wild[own]) if absurd[slice(*span)].mean() > 0.9]
        # Lone ones are left to the cell model, which may know the slip. Many are the series' way.
        if not 0 < sum(stop - start > SPIKE_ROWS for start, stop in spans) <= FEW_TIMES:
            spans = []
        for extreme in (floor[own], ceiling[own]):
            same = wild[own] & (values[own] == extreme)
            spans += stretches(same) if same.sum() >= FEW_TIMES else []
        for start, stop in spans:
            cells = slice(own.start + start, own.start + stop)
            cause, does = "level-shift", "leaps to"
            if stop - start <= SPIKE_ROWS:
                cause = "spike"
            elif np.ptp(values[cells]) == 0:
                cause, does = "stuck", "is stuck on"
            reason = f"{{column}} {does} {{value}}, far outside its range, {{span}}."
            yield Run(track.at[cells], cause, reason, 4 * np.median(excess[cells]))
