"""Runs that their values alone show to be false: in the wrong unit, far off the scale, or stuck.

They are sought first, so that none of them is context for a sound reading.
"""

from collections.abc import Iterator

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.marginal.digits import tidy
from farout.methods.time.runs import SPIKE_ROWS, Run, stretches
from farout.methods.time.sequences import Sequences
from farout.methods.time.tracks import Track

# A step is a change of unit if it misses a power of ten by less than so many large steps, kept
# within these numbers of decades. No other step in or beside the block may be a doubling.
UNIT_STEPS, UNIT_TOLERANCE, DOUBLING = 4.0, (0.005, 0.1), 0.3
# The rarer unit is the wrong one if it has under this share of the series.
MINORITY = 0.2
# A reading is off the scale this many interquartile ranges from its series' median, and half as far
# from it as zero is.
WILD_RANGES = 12.0
# It is absurd, however it got there, at this many times those ranges and the median itself.
ABSURD = 4.0
# A series that does a thing more often than this does so by nature.
FEW_TIMES = 6
# A stuck run has at least this many rows, and this many times as many as all but 1% of the runs.
FEWEST_STUCK, STUCK_RATIO = 6, 4.0
# The readings that show how a sensor moved before it stuck.
LEAD_ROWS = 14
# A shorter series is more often of figures that someone estimated, and may hold one for years.
SENSOR_ROWS = 100


def in_other_units(track: Track) -> Iterator[Run]:
    """Blocks that are off by a power of ten. One reading alone is left to the cell model."""
    track = track.take(track.values > 0)
    rows, steps = track.rows, np.nan_to_num(track.rows.changes(np.log10(track.values)))
    if not (decades := np.rint(steps)).any():
        return
    large = rows.overall(np.abs(steps - decades), 0.8)
    decades *= np.abs(steps - decades) < np.clip(UNIT_STEPS * large, *UNIT_TOLERANCE)
    decades *= UNIT_STEPS * large < DOUBLING / 2
    if not (track.values % 1).any():  # A count may well grow tenfold.
        decades *= np.abs(decades) > 1
    for first in np.unique(rows.span[0][decades != 0]).tolist():
        own = slice(first, rows.span[1][first] + 1)
        powers, values, at = np.cumsum(decades[own]), track.values[own], track.at[own]
        units, counts = np.unique(powers, return_counts=True)
        rough = np.abs(steps[own] - decades[own]) > DOUBLING
        # Round numbers such as 5 and 50 are ten times each other by design.
        leading = values / 10 ** np.floor(np.log10(values) - 1)
        detailed = np.mean(np.abs(leading - np.rint(leading)) > 1e-3) > 0.5
        if not detailed or len(powers) <= 2 * SPIKE_ROWS:
            continue
        shifts = powers - units[counts.argmax()]
        blocks = [
            (start, stop)
            for start, stop in stretches(shifts != 0, rows.begins[own])
            if stop - start > 1 and not rough[max(start - 2, 0) : stop + 3].any()
            if _fits_in(np.log10(values) - shifts, shifts == 0, start, stop)
        ]
        if sum(stop - start for start, stop in blocks) < MINORITY * len(values):
            for start, stop in blocks:
                true = tidy(values[start:stop] / 10 ** shifts[start:stop])
                reason = (
                    f"{{column}} is {_times(shifts[start])} {{span}}: {{value}} would be"
                    " {suggestion}."
                )
                yield Run(at[start:stop], "scale", reason, 8.0, expected=true, suggestion=true)
        elif len(units) == 2:
            other = tidy(values * 10 ** (units.sum() - 2 * powers))
            reason = (
                f"{{column}} is in two units, {10 ** np.ptp(units):,.0f} times apart, and the table"
                " cannot tell which is right: {value} would be {alternatives} in the other."
            )
            yield Run(at, "scale", reason, 8.0, treatable=False, expected=values, alternative=other)


def _fits_in(logs: Floats, usual: Bools, start: int, stop: int) -> bool:
    """Whether a block, once converted, is of a size with as many of the usual rows around it."""
    near = slice(max(2 * start - stop, 0), 2 * stop - start)
    others = logs[near][usual[near]]
    return bool(len(others) and abs(np.median(logs[start:stop]) - np.median(others)) < DOUBLING)


def _times(power: float) -> str:
    return f"{10 ** abs(power):,.0f} times too {'large' if power > 0 else 'small'}"


def off_the_scale(track: Track) -> Iterator[Run]:
    """Runs far outside their series' range, which it leaps into and out of. A flood also goes
    far, but recedes step by step."""
    rows, values = track.rows, track.values
    ranges, wild, absurd = _distances(track)
    if not wild.any():
        return
    # A logger's error value, or a sensor's ceiling, is the series' extreme again and again.
    coded = np.zeros(len(values), bool)
    for extreme in rows.quantiles(values, [0, 1]):
        same = wild & (values == extreme)
        coded |= same & (np.bincount(rows.series, same)[rows.series] >= FEW_TIMES)
    leaps: dict[int, list[Run]] = {}
    for start, stop in stretches(wild, rows.begins):
        own, first, last = slice(start, stop), rows.span[0][start], rows.span[1][start]
        size = np.median(ranges[own])
        # The reading at either edge may have been taken on the way.
        outside = ranges[[max(start - 2, first), min(stop + 1, last)]].min()
        edges = min(ranges[own][:2].max(), ranges[own][-2:].max())
        leapt = first < start and stop <= last and outside < size / 8 and edges > size / 2
        if stop - start > SPIKE_ROWS and (leapt or absurd[own].all()):
            leaps.setdefault(int(first), []).append(_wild_run(track, own, size))
    for runs in leaps.values():
        yield from (run for run in runs if len(runs) <= FEW_TIMES or run.cause == "stuck")
    for start, stop in stretches(coded, rows.begins):
        yield _wild_run(track, slice(start, stop), ranges[start])


def absurd_spikes(track: Track) -> Ints:
    """The cells of the short runs that are too far off the scale to guide their neighbours."""
    spans = stretches(_distances(track)[2], track.rows.begins)
    short = (track.at[start:stop] for start, stop in spans if stop - start <= SPIKE_ROWS)
    return np.concatenate([track.at[:0], *short])


def _distances(track: Track) -> tuple[Floats, Bools, Bools]:
    """From the median, in interquartile ranges; and which are off the scale, and which absurd."""
    rows, values = track.rows, track.values
    floor, lower = rows.quantiles(values, [0, 0.25])
    # The range of rain is that of the days on which it fell.
    moving = np.where((values == floor) & (floor == lower), np.nan, values)
    lower, middle, upper = rows.quantiles(moving, [0.25, 0.5, 0.75])
    off = np.abs(moving - middle)
    ranges = off / np.where(upper > lower, upper - lower, np.inf)
    wild = (ranges > WILD_RANGES) & (off > np.abs(middle) / 2)
    absurd = (ranges > ABSURD * WILD_RANGES) & (off > ABSURD * np.abs(middle))
    return ranges, wild, absurd


def _wild_run(track: Track, own: slice, ranges: float) -> Run:
    cause, does = "level-shift", "leaps to"
    if own.stop - own.start <= SPIKE_ROWS:
        cause = "spike"
    elif np.ptp(track.values[own]) == 0:
        cause, does = "stuck", "is stuck on"
    reason = f"{{column}} {does} {{value}}, far outside its range, {{span}}."
    return Run(track.at[own], cause, reason, 4 * ranges / WILD_RANGES)


def equal_runs(rows: Sequences, values: Floats) -> tuple[Ints, Ints]:
    """The first row and the length of each run of equal readings."""
    firsts = np.flatnonzero(rows.changes(values) != 0)
    return firsts, np.diff(firsts, append=len(values))


def stuck_length(track: Track) -> int:
    """How many equal readings in a row are too many for this measure."""
    lengths = np.sort(equal_runs(track.rows, track.values)[1])
    usual = lengths[max(min(int(0.99 * len(lengths)), len(lengths) - FEW_TIMES), 0)]
    return int(max(FEWEST_STUCK, STUCK_RATIO * usual))


def stuck(track: Track) -> Iterator[Run]:
    """A value at which the series often rests, as a solar panel does at 0, is not stuck. Nor is
    a 0 that it starts with, a value that it glides into by its last digit, or one between rare
    events. A leap to a value that is then held shows it in half the time."""
    rows, values, least = track.rows, track.values, stuck_length(track)
    firsts, lengths = equal_runs(rows, values)
    steps = np.abs(rows.changes(values))
    finest = np.min(steps[steps > 0], initial=np.inf)
    chosen = lengths >= max(FEWEST_STUCK, least / 2)
    chosen &= ~(rows.begins[firsts] & (values[firsts] == 0))
    for first, length in zip(firsts[chosen].tolist(), lengths[chosen].tolist(), strict=True):
        start, stop = rows.span[0][first], rows.span[1][first] + 1
        lead = steps[max(first - LEAD_ROWS, start + 1) : first]
        if first == start:  # Then it is how the series goes on that tells.
            lead = steps[first + length + 1 : min(first + length + LEAD_ROWS, stop)]
        if len(lead) < 3 or np.count_nonzero(lead) < 3:
            continue
        restless = np.median(lead) > 1.5 * finest or (first > start and length >= 2 * least)
        restless &= stop - start >= SENSOR_ROWS or np.median(lead) > WILD_RANGES * finest
        leapt = steps[first] > WILD_RANGES * lead.max() / 2 and 2 * np.mean(lead > 0) > 0.5
        if values[first] == 0 and stop - start < SENSOR_ROWS:
            continue
        own = slice(*np.searchsorted(firsts, [start, stop]))
        rests = np.count_nonzero((lengths[own] >= 3) & (values[firsts[own]] == values[first]))
        if (leapt and rests <= FEW_TIMES) or (restless and length >= least and rests <= 2):
            at = track.at[first : first + length]
            yield Run(at, "stuck", "{column} is stuck on {value} {span}.", length / least)
