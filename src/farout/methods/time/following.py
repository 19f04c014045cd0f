"""Each measure followed along its series: context for every reading, and the faults among them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Found
from farout.methods.time import failures, totals
from farout.methods.time.drift import drifts
from farout.methods.time.neighbours import ASTRAY_STEPS, Expectation, from_both_sides
from farout.methods.time.runs import SPIKE_ROWS, Faults, Run, covered, findings
from farout.methods.time.sequences import Sequences
from farout.methods.time.sharing import shared
from farout.methods.time.shifts import level_shifts, noise_changes
from farout.methods.time.spikes import GROSS_STEPS, Bands, spikes
from farout.methods.time.spread import by_phase, least_departure, out_of_season
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.tracks import Track, walk
from farout.tables.context import EXPLAINED

# A season explains a value that it moves by this many widths.
SEASON_WIDTHS = 4.0
# A quantity that never stands still may only happen to keep rising, as a population does. It may
# truly fall by this share of a large step.
SLIGHT_FALL = 0.5
# A sound reading lies within this many errors of its centre.
REACH = 3.0

_FALLS = {
    "dip": "{column} is a running total, but falls to {value} {span}; about {expected} fits.",
    "hump": "{column} is a running total, but leaps to {value} {span}, and then falls back.",
    "revision": "{column} is a running total, but falls from {expected} to {value} {span}.",
}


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
    every = [_followed(track, count, timeline.day) for track in tracks]
    _add_drifts(timeline, readings, rows, order, every)
    context = _add_spikes(timeline, readings, rows, order, every)
    faults = [
        Faults(
            course.measure,
            _real_if_shared(each, cells, readings),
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


def _followed(track: Track, count: int, day: float | None) -> Followed:
    """Faults are sought from the plainest to the subtlest, each without those found before it."""
    parts = np.full((len(Bands._fields) + 1, count), np.nan)
    explained, shifted = np.zeros((2, count), bool)
    runs: list[Run] = []
    followed = Followed(runs, Bands(*parts[:-1]), parts[-1], explained, shifted)

    def sound() -> Track:
        return track.take(~np.isnan(track.values) & ~covered(_doubted(runs), track.at))

    total = track.course.total
    searches = [_falls] if total else [failures.off_the_scale, failures.stuck]
    for search in (failures.in_other_units, *searches):
        runs += search(left) if len((left := sound()).at) else []
    if not len(sound().at):
        return followed
    if total:
        restarts = left.at[totals.resets(left.rows, left.values)]
        track = replace(track, rows=track.rows.split(np.isin(track.at, restarts)))
    unfit = covered(_doubted(runs), track.at)
    if unfit.any():  # Beside a run that is set aside, a few more can outnumber the sound readings.
        unfit |= np.isin(track.at, failures.absurd_spikes(sound()))
    values = np.where(unfit, np.nan, track.values)
    track = replace(track, values=values).refitted()

    expected = from_both_sides(track.rows, track.level)
    off, width = np.abs(track.level - expected.centre), expected.width
    wider = by_phase(track, off / np.where(width > 0, width, np.nan), day)
    expected = expected._replace(width=wider * width, step=wider * expected.step)
    calm = off <= ASTRAY_STEPS * expected.width
    least = least_departure(track, calm & (wider == 1))
    centre, width, seasonal = in_own_units(track, expected)
    # The level of a total that is reset says nothing.
    explained[track.at] = seasonal | (calm & track.course.resets)
    unit = width / np.where(expected.width > 0, expected.width, np.nan)
    level = np.where(calm, track.course.unscaled(track.level), np.nan)
    parts[:, track.at] = centre, width, *(unit * [expected.step, least, expected.error]), level

    if len(kept := np.flatnonzero(calm)):
        for shift in level_shifts(track.take(calm), expected.step[kept], least[kept]):
            first, last = kept[[shift.first, shift.last]].tolist()
            runs.append(shift._replace(first=first, last=last).run(track, expected.step[first]))
            explained[track.at[first : last + 1]] = shifted[track.at[first]] = True
    if not total:
        runs += [*noise_changes(sound()), *out_of_season(sound(), day)]
    return followed


def _doubted(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.treatable and run.assessment != "extreme"]


def _falls(track: Track) -> Iterator[Run]:
    rows, values = track.rows.split(totals.resets(track.rows, track.values)), track.values
    large = rows.overall(np.where((steps := rows.changes(values)) > 0, steps, np.nan), 0.9)
    counts = not (values % 1).any() or (steps == 0).any()
    for own, shape in totals.falls(rows, values):
        size = np.nan_to_num(abs(steps[own.start]) / large[own.start], nan=1.0)
        run = Run(track.at[own], "decrease", _FALLS[shape], size / GROSS_STEPS)
        if size < SLIGHT_FALL and not counts:
            run = run._replace(assessment="extreme")
        revised = run._replace(treatable=False, expected=values[own.start - 1])
        yield revised if shape == "revision" else run


def _add_drifts(
    timeline: Timeline, readings: Readings, rows: Sequences, order: Ints, every: list[Followed]
) -> None:
    """The jump that ends a drift is no shift of its own."""
    levels = np.array([each.level[order] for each in every])
    levels[[course.total for course in timeline.courses]] = np.nan
    values = np.where(np.isnan(levels), np.nan, readings.values[:, order])
    shifted = np.array([each.shifted[order] for each in every])
    for measure, run in drifts(rows, order, values, levels, shifted):
        end, own = int(np.flatnonzero(order == run.at[-1])[0]), every[measure].runs
        near = order[max(end - SPIKE_ROWS, 0) : end + SPIKE_ROWS + 1]
        own[:] = [*(each for each in own if each.treatable or each.at[0] not in near), run]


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
        lasting = [run for run in _doubted(each.runs) if len(run.at) > SPIKE_ROWS]
        own[covered(lasting, cells)] = np.nan
    marks = shared(timeline, readings, (values - bands.centre) / bands.width, peers=True)
    found, width = spikes(rows, order, values, bands, marks, timeline.step < (timeline.day or 0))
    for each, runs in zip(measures, found, strict=True):
        each.runs.extend(runs)
    explained = np.array([each.explained for each in measures])
    return np.stack([bands.centre, width, np.where(explained, EXPLAINED, marks)], axis=1)


def _real_if_shared(measure: Followed, values: Floats, readings: Readings) -> list[Run]:
    """A change of level or noise that most series make at once is a real event, unless it is
    absurd. Doubted runs come first, to speak for their cells before those that may be true."""
    runs, centre = measure.runs, measure.bands.centre
    moves = [
        run
        for run in runs
        if run.cause in ("level-shift", "noise")
        if not abs(values[run.at[0]] - centre[run.at[0]]) > failures.ABSURD * abs(centre[run.at[0]])
    ]
    begun = {(readings.time[run.at[0]], readings.series[run.at[0]]) for run in moves}
    onsets = Counter(time for time, _ in begun)
    most = max(len(np.unique(readings.series)) / 2, 1) if len(moves) > 1 else 1
    real = {id(run) for run in moves if onsets[readings.time[run.at[0]]] > most}
    runs = [run._replace(assessment="extreme") if id(run) in real else run for run in runs]
    return sorted(runs, key=lambda run: (run.assessment == "extreme", not run.treatable))
