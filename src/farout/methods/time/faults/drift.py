"""A measure that slowly leaves its companions, or creeps and then snaps back at a calibration."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.time.faults.companions import Companions, companions_of
from farout.methods.time.runs import Run, like
from farout.methods.time.sequences import Sequences, quantiles_of_lines
from farout.stats.spread import MAD_TO_SIGMA

# A series is read in this many blocks, and needs this many rows.
BLOCKS, FEWEST_ROWS = 50, 100
# A drift ends this many times as far off as the blocks lie from its line, and this share of the
# measure's interquartile range. A calibration is a jump of so many deviations between blocks.
DRIFT_ERRORS, DRIFT_RANGE, SNAP_ERRORS = 10.0, 0.25, 5.0
# With no calibration to confirm it, two series that merely wander apart must not pass.
OPEN_ERRORS = 16.0
MOST_CALIBRATIONS, FEWEST_BLOCKS = 5, 4


class Ramp(NamedTuple):
    start: int
    stop: int
    height: float

    @property
    def line(self) -> Floats:
        return np.linspace(0, self.height, self.stop - self.start + 1)[1:]


def drifts(
    rows: Sequences, at: Ints, values: Floats, levels: Floats, shifted: Bools
) -> Iterator[tuple[int, Run]]:
    """Each run with its measure.

    Args:
        values: Measures by rows, with NaN where a reading is missing or at fault.
        levels: The same, less the seasons.
        shifted: Where each measure moves abruptly to another level.
    """
    series = rows.holding(rows.begins & (rows.lengths >= FEWEST_ROWS))
    for own, measure, companions in companions_of(rows, values, series, BLOCKS):
        measured = values[measure, own]
        found = _against(measured, companions) if companions.predictions else []
        if not found and shifted[measure, own].any():
            found = _unwitnessed(levels[measure, own], measured)
        for ramp in found:
            yield measure, _run(at[own], measured, ramp)


def _unwitnessed(level: Floats, values: Floats) -> list[Ramp]:
    """A tank that is drained and refilled makes deep ramps, again and again."""
    ramps = _ramps(level, values, open_ended=False)
    deep = sum(abs(ramp.height) > DRIFT_RANGE * abs(np.nanmedian(values)) for ramp in ramps)
    return ramps if deep <= 2 else []


def _against(values: Floats, companions: Companions) -> list[Ramp]:
    """The ramps by which the values leave all the predictions. Of two that part, the one at fault
    is the one that snaps back, or else moves further."""
    predictions, witnesses = companions
    ramps = _ramps(values - predictions[0], values, open_ended=True)
    if ramps and predictions[1:] and not _ramps(values - predictions[1], values, open_ended=True):
        return []
    known, size = _filled(values), len(values) // BLOCKS

    def own_share(ramp: Ramp) -> float:
        if ramp.stop < len(values):
            return float(known[ramp.stop - 2] - known[ramp.stop :][:2][-1]) / ramp.height
        return float(known[-size:].mean() - known[: ramp.start + size].mean()) / ramp.height

    return [ramp for ramp in ramps if witnesses > 1 or own_share(ramp) > 0.5]


def _ramps(off: Floats, values: Floats, open_ended: bool) -> list[Ramp]:
    """Straight climbs from a steady level, which end in a jump back to it or with the series."""
    if np.count_nonzero(~np.isnan(off)) < max(FEWEST_ROWS, len(off) / 2):
        return []
    off, size = _filled(off), len(off) // BLOCKS
    ramps: list[Ramp] = []
    least = DRIFT_RANGE * np.ptp(quantiles_of_lines(values[None], [0.25, 0.75]))
    snaps = _snaps(off, size)
    for first, stop in zip([0, *snaps], [*snaps, *[len(off)] * open_ended], strict=False):
        if (count := (stop - first) // size) < FEWEST_BLOCKS:
            continue
        first = stop - count * size
        blocks = off[first:stop].reshape(count, size).mean(axis=1)
        places = np.arange(count)
        starts = places[: count - FEWEST_BLOCKS + 1, None]
        shapes = np.maximum(places + 0.5 - starts, 0) / (count - starts)
        centred = shapes - shapes.mean(axis=1, keepdims=True)
        heights = centred @ blocks / (centred**2).sum(axis=1)
        best = int(np.argmin((blocks - heights[:, None] * shapes).var(axis=1)))
        rest, height = blocks - heights[best] * shapes[best], float(heights[best])
        if stop < len(off):
            ends = abs(off[stop : stop + size].mean() - rest.mean()) < abs(height) / 4
        else:  # It began at a calibration, or after a long agreement.
            ends = best >= BLOCKS / 5 or bool(ramps)
        errors = DRIFT_ERRORS if stop < len(off) else OPEN_ERRORS
        if ends and abs(height) > max(errors * rest.std(ddof=2), least):
            ramps.append(Ramp(first + best * size, stop, height))
    return ramps


def _snaps(off: Floats, size: int) -> list[int]:
    """The rows at which the mean of a block jumps."""
    sums = np.cumsum(np.append(0, off - off[0]))
    jumps = (sums[2 * size :] - 2 * sums[size:-size] + sums[: -2 * size]) / size
    jumps = np.abs(jumps - np.median(jumps))
    # The climb itself moves the mean too, though by less.
    threshold = max(
        SNAP_ERRORS * MAD_TO_SIGMA * np.median(jumps), jumps.max() / (FEWEST_BLOCKS - 1)
    )
    snaps: list[int] = []
    while jumps[at := int(jumps.argmax())] > threshold and len(snaps) < MOST_CALIBRATIONS:
        snaps.append(at + size)
        jumps[max(at - size, 0) : at + size] = 0
    return sorted(snaps)


def _filled(values: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(values))
    return np.asarray(np.interp(np.arange(len(values)), known, values[known]))


def _run(at: Ints, values: Floats, ramp: Ramp) -> Run:
    """With the straight-line correction that technicians make."""
    own = slice(ramp.start, ramp.stop)
    true, known = like(values, values[own] - ramp.line), ~np.isnan(values[own])
    ending = "and then snaps back" if ramp.stop < len(values) else "away from its companions"
    reason = (
        f"{{column}} drifts {'up' if ramp.height > 0 else 'down'} by {abs(ramp.height):.3g}"
        f" {{span}}, {ending}. Less a straight line, {{value}} would be {{suggestion}}."
    )
    excess = 1 + 3 * (ramp.line / ramp.height)[known]
    return Run(
        at[own][known], "drift", reason, excess, expected=true[known], suggestion=true[known]
    )
