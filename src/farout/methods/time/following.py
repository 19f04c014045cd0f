"""Each measure followed along its series: context for every reading, and the faults among them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Found
from farout.methods.time.faults.drift import drifts
from farout.methods.time.faults.falls import falls
from farout.methods.time.faults.noise import noise_changes
from farout.methods.time.faults.scale import in_other_units
from farout.methods.time.faults.shifts import level_shifts
from farout.methods.time.faults.spikes import Bands, spikes
from farout.methods.time.faults.stuck import stuck
from farout.methods.time.faults.unseasonal import out_of_season
from farout.methods.time.faults.wild import ABSURD, off_the_scale
from farout.methods.time.neighbours import ASTRAY_STEPS, Expectation, from_both_sides
from farout.methods.time.runs import Faults, Run, covered, findings
from farout.methods.time.sequences import SPIKE_ROWS, Sequences
from farout.methods.time.sharing import shared
from farout.methods.time.spread import by_phase, least_departure
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.totals import resets
from farout.methods.time.tracks import Track, walk
from farout.tables.context import EXPLAINED

# A season explains a value that it moves by this many widths.
SEASON_WIDTHS = 4.0
# Figures this many days apart come from no instrument, so they have no drift or noise.
INSTRUMENT_DAYS = 5
# A sound reading lies within this many errors of its centre.
REACH = 3.0


@dataclass(frozen=True, eq=False)
class Followed:
    """One measure. The arrays have an entry for each of the readings, in their own order."""

    runs: list[Run]
    bands: Bands
    level: Floats
    """Less its seasons; NaN unless it is sound."""
    explained: Bools
    shifted: Bools


def follow(timeline: Timeline, readings: Readings, positions: Ints) -> tuple[Floats, list[Found]]:
    """The centre, width and mark of each followed measure, and the findings that time makes."""
    count, (rows, order) = len(positions), readings.in_order()
    tracks = walk(timeline.courses, readings, blanks=True)
    every = [_followed(track, count, timeline) for track in tracks]
    if _of_instruments(timeline):
        _add_drifts(timeline, readings, rows, order, every)
    context = _add_spikes(timeline, readings, rows, order, every)
    faults = [
        Faults(
            course.measure,
            _real_if_shared(_without_ends(each.runs, order), cells, each.bands.centre, readings),
            cells,
            each.bands.centre,
            REACH * each.bands.error,
        )
        for course, each, cells in zip(timeline.courses, every, readings.values, strict=True)
    ]
    newest = rows.time.max(initial=-np.inf)
    return context.reshape(-1, count), findings(timeline, readings, positions, faults, newest)


def in_own_units(track: Track, expected: Expectation) -> tuple[Floats, Floats, Bools]:
    """The centre and the width, and whether the season explains the value."""
    centre = track.in_own_units(expected.centre)
    width = expected.width * (centre if track.course.logged else 1)
    known = np.where((width > 0) & np.isfinite(centre + width), 1, np.nan)
    lift = np.abs(centre - track.course.unscaled(expected.centre))
    agrees = np.abs(track.values - centre) < ASTRAY_STEPS * width
    return centre * known, width * known, (lift > SEASON_WIDTHS * width) & agrees


def _followed(whole: Track, count: int, timeline: Timeline) -> Followed:
    """Faults are sought from the plainest to the subtlest, each without those found before it."""
    parts = np.full((len(Bands._fields) + 1, count), np.nan)
    explained, shifted = np.zeros((2, count), bool)
    track, runs = _without_failures(whole)
    if np.isnan(track.values).all():
        return Followed(runs, Bands(*parts[:-1]), parts[-1], explained, shifted)
    track = track.refitted()

    expected = from_both_sides(track.rows, track.level)
    off, width = np.abs(track.level - expected.centre), expected.width
    wider = by_phase(track, off / np.where(width > 0, width, np.nan), timeline.day)
    expected = expected._replace(width=wider * width, step=wider * expected.step)
    calm = off <= ASTRAY_STEPS * expected.width
    least = least_departure(track, calm & (wider == 1))
    centre, width, seasonal = in_own_units(track, expected)
    # The level of a total that is reset says nothing.
    explained[track.at] = seasonal | (calm & track.course.resets)
    unit = width / np.where(expected.width > 0, expected.width, np.nan)
    level = np.where(calm, track.course.unscaled(track.level), np.nan)
    lines = centre, width, unit * expected.step, unit * least, unit * expected.error, level
    for part, line in zip(parts, lines, strict=True):
        part[track.at] = line

    if len(kept := np.flatnonzero(calm)):
        for shift in level_shifts(track.take(calm), expected.step[kept], least[kept]):
            first, last = kept[[shift.first, shift.last]].tolist()
            runs.append(shift._replace(first=first, last=last).run(track, expected.step[first]))
            explained[track.at[first : last + 1]] = shifted[track.at[first]] = True
    if not track.course.total:
        sound = track.take(_is_sound(track, runs))
        runs += noise_changes(sound) if _of_instruments(timeline) else []
        runs += out_of_season(sound, timeline.day)
    return Followed(runs, Bands(*parts[:-1]), parts[-1], explained, shifted)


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


def _of_instruments(timeline: Timeline) -> bool:
    return timeline.step < INSTRUMENT_DAYS * (timeline.day or np.inf)


def _is_sound(track: Track, runs: list[Run]) -> Bools:
    return ~np.isnan(track.values) & ~covered([run for run in runs if run.set_aside], track.at)


def _add_drifts(
    timeline: Timeline, readings: Readings, rows: Sequences, order: Ints, every: list[Followed]
) -> None:
    levels = np.array([each.level[order] for each in every])
    levels[[course.total for course in timeline.courses]] = np.nan
    values = np.where(np.isnan(levels), np.nan, readings.values[:, order])
    shifted = np.array([each.shifted[order] for each in every])
    for measure, run in drifts(rows, order, values, levels, shifted):
        every[measure].runs.append(run)


def _without_ends(runs: list[Run], order: Ints) -> list[Run]:
    """The jump that ends a drift, or a change of noise, is no shift of its own."""
    if not (lasting := [run for run in runs if run.set_aside and run.cause in ("drift", "noise")]):
        return runs
    ends = np.flatnonzero(np.isin(order, [run.at[-1] for run in lasting]))
    near = order.take(ends[:, None] + np.arange(-SPIKE_ROWS, SPIKE_ROWS + 1), mode="clip")
    return [run for run in runs if run.assessment != "extreme" or run.at[0] not in near]


def _add_spikes(
    timeline: Timeline, readings: Readings, rows: Sequences, order: Ints, every: list[Followed]
) -> Floats:
    """Gives the context, as followed measures by its three parts by rows."""
    chosen = [at for at, course in enumerate(timeline.courses) if course.predictable]
    measures, cells = [every[at] for at in chosen], np.arange(len(readings.time))
    if not chosen:
        return np.zeros((0, 3, len(cells)))
    bands = Bands(*np.stack([each.bands for each in measures], axis=1))
    values = np.array([timeline.courses[at].readings(readings.values[at]) for at in chosen])
    for each, own in zip(measures, values, strict=True):
        lasting = [run for run in each.runs if run.set_aside and len(run.at) > SPIKE_ROWS]
        own[covered(lasting, cells)] = np.nan
    marks = shared(timeline, readings, (values - bands.centre) / bands.width, peers=True)
    found, width = spikes(rows, order, values, bands, marks, timeline.step < (timeline.day or 0))
    for each, runs in zip(measures, found, strict=True):
        each.runs.extend(runs)
    explained = np.array([each.explained for each in measures])
    return np.stack([bands.centre, width, np.where(explained, EXPLAINED, marks)], axis=1)


def _real_if_shared(
    runs: list[Run], values: Floats, centre: Floats, readings: Readings
) -> list[Run]:
    """A change of level or noise that most series make at once is a real event, unless it is
    absurd. Doubted runs come first, to speak for their cells before those that may be true."""
    moves = [
        run
        for run in runs
        if run.cause in ("level-shift", "noise")
        if not abs(values[run.at[0]] - centre[run.at[0]]) > ABSURD * abs(centre[run.at[0]])
    ]
    begun = {(readings.time[run.at[0]], readings.series[run.at[0]]) for run in moves}
    onsets = Counter(time for time, _ in begun)
    most = max(len(np.unique(readings.series)) / 2, 1) if len(moves) > 1 else 1
    real = {id(run) for run in moves if onsets[readings.time[run.at[0]]] > most}
    runs = [run._replace(assessment="extreme") if id(run) in real else run for run in runs]
    return sorted(runs, key=lambda run: (run.assessment == "extreme", not run.set_aside))
