"""One measure by itself: what its neighbours expect of each reading, and its faults.

Faults are sought from the plainest to the subtlest, each without those found before it.
"""

from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.time.faults.falls import falls
from farout.methods.time.faults.noise import noise_changes
from farout.methods.time.faults.scale import in_other_units
from farout.methods.time.faults.shifts import level_shifts
from farout.methods.time.faults.spikes import Bands
from farout.methods.time.faults.stuck import stuck
from farout.methods.time.faults.unseasonal import out_of_season
from farout.methods.time.faults.wild import off_the_scale
from farout.methods.time.neighbours import ASTRAY_STEPS, Expectation, from_both_sides
from farout.methods.time.runs import Run, covered
from farout.methods.time.spread import by_phase, least_departure
from farout.methods.time.timeline import Timeline
from farout.methods.time.totals import resets
from farout.methods.time.tracks import Track

# A season explains a value that it moves by this many widths.
SEASON_WIDTHS = 4.0
# A trend that is drawn through a shift also misses the rows before it: up to one in so many.
LEAD_PARTS = 20


@dataclass(frozen=True, eq=False)
class Followed:
    """One measure. The arrays have an entry for each of the readings, in their own order."""

    runs: list[Run]
    bands: Bands
    level: Floats
    """Less its seasons; NaN unless it is sound."""
    explained: Bools
    shifted: Bools


def follow_measure(track: Track, count: int, timeline: Timeline) -> Followed:
    *bands, level = np.full((len(Bands._fields) + 1, count), np.nan)
    followed = Followed([], Bands(*bands), level, *np.zeros((2, count), bool))
    for piece in track.pieces():
        piece, runs = _without_failures(piece)
        if not np.isnan(piece.values).all():
            runs += _subtler_faults(piece.refitted(), timeline, followed)
        followed.runs.extend(runs)
    return followed


def _subtler_faults(track: Track, timeline: Timeline, followed: Followed) -> list[Run]:
    """Those that show against what the neighbours expect, which is also entered in `followed`."""
    expected = from_both_sides(track.rows, track.level)
    off, width = np.abs(track.level - expected.centre), expected.width
    wider = by_phase(track, off / np.where(width > 0, width, np.nan), timeline.day)
    expected = expected._replace(width=wider * width, step=wider * expected.step)
    calm = off <= ASTRAY_STEPS * expected.width
    least = least_departure(track, calm & (wider == 1))
    centre, width, seasonal = in_own_units(track, expected)
    # The level of a total that is reset says nothing.
    followed.explained[track.at] = seasonal | (calm & track.course.resets)
    unit = width / np.where(expected.width > 0, expected.width, np.nan)
    level = np.where(calm, track.course.unscaled(track.level), np.nan)
    lines = centre, width, unit * expected.step, unit * least, unit * expected.error, level
    for part, line in zip([*followed.bands, followed.level], lines, strict=True):
        part[track.at] = line

    runs = []
    if len(kept := np.flatnonzero(calm)):
        for shift in level_shifts(track.take(calm), expected.step[kept], least[kept]):
            first, last = kept[[shift.first, shift.last]].tolist()
            runs.append(shift._replace(first=first, last=last).run(track, expected.step[first]))
            lead = max(first - track.rows.lengths[first] // LEAD_PARTS, track.rows.span[0][first])
            followed.explained[track.at[lead:first][calm[lead:first]]] = True
            followed.explained[track.at[first : last + 1]] = True
            followed.shifted[track.at[first]] = True
    if not track.course.total:
        sound = track.take(_is_sound(track, runs))
        runs += noise_changes(sound) if timeline.of_instruments else []
        runs += out_of_season(sound, timeline.day)
    return runs


def _without_failures(track: Track) -> tuple[Track, list[Run]]:
    """The runs that their values alone show to be false, and the track with those blank, so that
    none is context for a sound reading. It begins again at a reset, or in another unit."""
    runs = list(in_other_units(track))
    for run in (run for run in runs if not run.treatable):
        larger = track.values[covered([run], track.at)] > run.alternative
        track = track.split(run.at[1:][np.diff(larger)])
    for search in [falls] if track.course.total else [off_the_scale, stuck]:
        runs += search(left) if len((left := track.take(_is_sound(track, runs))).at) else []
    if track.course.total and len(left.at):
        track = track.split(left.at[resets(left.rows, left.values)])
    return replace(track, values=np.where(_is_sound(track, runs), track.values, np.nan)), runs


def _is_sound(track: Track, runs: list[Run]) -> Bools:
    return ~np.isnan(track.values) & ~covered([run for run in runs if run.set_aside], track.at)


def in_own_units(track: Track, expected: Expectation) -> tuple[Floats, Floats, Bools]:
    """The centre and the width, and whether the season explains the value."""
    centre = track.in_own_units(expected.centre)
    width = expected.width * (centre if track.course.logged else 1)
    known = np.where((width > 0) & np.isfinite(centre + width), 1, np.nan)
    lift = np.abs(centre - track.course.unscaled(expected.centre))
    agrees = np.abs(track.values - centre) < ASTRAY_STEPS * width
    return centre * known, width * known, (lift > SEASON_WIDTHS * width) & agrees
