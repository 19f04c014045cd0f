"""Each measure followed along its series: context for every reading, and the faults among them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Found
from farout.methods.time import failures, totals
from farout.methods.time.drift import drifts
from farout.methods.time.neighbours import ASTRAY_STEPS, Expectation, from_both_sides
from farout.methods.time.runs import SPIKE_ROWS, Faults, Run, covered, findings, stretches
from farout.methods.time.sequences import Sequences
from farout.methods.time.sharing import shared
from farout.methods.time.shifts import level_shifts, noise_changes
from farout.methods.time.spread import by_phase, least_departure, out_of_season
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.tracks import Track, walk
from farout.tables.context import AMONG_PEERS, EXPLAINED

# A season explains a value that it moves by this many widths.
SEASON_WIDTHS = 4.0
# A departure of this many usual steps is a fault, if it is also so many
# widths. The other columns that depart by as many widths fail with it.
GROSS_STEPS, JOINING_WIDTHS = 10.0, 3.0
# A departure that other columns share may be real, and one that other series share is. By its
# mark, each has to be so many times as large.
_TIMES_AS_GROSS = (1, 3, np.inf)
# A departure that does not matter is at most this many widths, which the cell model lets pass.
SLIGHT_WIDTHS = 1.5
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
_SPIKE = "{column} is {value}, but the readings around it give {low} to {high}."


@dataclass(frozen=True, eq=False)
class Followed:
    """One measure. The arrays have an entry for each of the readings, in their own order."""

    runs: list[Run]
    centre: Floats
    width: Floats
    """Of a departure among the readings nearby."""
    least: Floats
    """The least departure that matters in the whole record."""
    gross: Floats
    """The least that is a fault by the readings nearby."""
    error: Floats
    level: Floats
    """Less its seasons; NaN unless it is sound."""
    explained: Bools
    shifted: Bools


def follow(timeline: Timeline, readings: Readings, positions: Ints) -> tuple[Floats, list[Found]]:
    """The centre, width and mark of each followed measure, and the findings that time makes.

    A small spike is left to the cell model, which weighs it with the rest of its row.
    """
    count = len(positions)
    every = [
        _followed(each, count, timeline.day)
        for each in walk(timeline.courses, readings, blanks=True)
    ]
    rows, order = readings.in_order()
    levels = np.array([each.level[order] for each in every])
    levels[[course.total for course in timeline.courses]] = np.nan
    values = np.where(np.isnan(levels), np.nan, readings.values[:, order])
    shifted = np.array([each.shifted[order] for each in every])
    for measure, run in drifts(rows, order, values, levels, shifted):
        snap = order[min(np.flatnonzero(order == run.at[-1])[0] + 1, len(order) - 1)]
        own = every[measure].runs
        own[:] = [*(each for each in own if each.at[0] != snap or each.treatable), run]

    context = np.zeros((0, 3, count))
    if timeline.followed:
        context = _with_spikes(timeline, readings, rows, order, every)
    faults = [
        Faults(course.measure, each.runs, cells, each.centre, REACH * each.error)
        for course, each, cells in zip(timeline.courses, every, readings.values, strict=True)
    ]
    found = findings(timeline, readings, positions, faults, rows.time.max(initial=-np.inf))
    return context.reshape(-1, count), found


def in_own_units(track: Track, expected: Expectation) -> tuple[Floats, Floats, Bools]:
    """The centre and the width, and whether the season explains the value."""
    centre = track.in_own_units(expected.centre)
    width = expected.width * (centre if track.course.logged else 1)
    known = np.where((width > 0) & np.isfinite(centre + width), 1, np.nan)
    lift = np.abs(centre - track.course.unscaled(expected.centre))
    seasonal = (lift > SEASON_WIDTHS * width) & (
        np.abs(track.values - centre) < ASTRAY_STEPS * width
    )
    return centre * known, width * known, seasonal


def _followed(track: Track, count: int, day: float | None) -> Followed:
    """Faults are sought from the plainest to the subtlest, each without those found before it."""
    parts, flags = np.full((6, count), np.nan), np.zeros((2, count), bool)
    runs: list[Run] = []

    def sound() -> Track:
        return track.take(~np.isnan(track.values) & ~covered(_doubted(runs), track.at))

    total = track.course.total
    searches = [_falls] if total else [failures.off_the_scale, failures.stuck]
    for search in (failures.in_other_units, *searches):
        runs += search(left) if len((left := sound()).at) else []
    if len(sound().at):
        if total:
            restarts = totals.resets(left.rows, left.values)
            track = replace(track, rows=track.rows.split(np.isin(track.at, left.at[restarts])))
        values = np.where(covered(_doubted(runs), track.at), np.nan, track.values)
        track = replace(track, values=values).refitted()
        expected = from_both_sides(track.rows, track.level)
        off = np.abs(track.level - expected.centre)
        wider = by_phase(track, off / np.where(expected.width > 0, expected.width, np.nan), day)
        expected = expected._replace(width=wider * expected.width, step=wider * expected.step)
        calm = off <= ASTRAY_STEPS * expected.width
        least = least_departure(track, calm & (wider == 1))
        gross = np.fmax(GROSS_STEPS * expected.step, JOINING_WIDTHS * expected.width)
        centre, width, flags[0, track.at] = in_own_units(track, expected)
        flags[0, track.at] |= calm & track.course.resets  # Its level says nothing.
        unit = width / np.where(expected.width > 0, expected.width, np.nan)
        level = np.where(calm, track.course.unscaled(track.level), np.nan)
        sizes = unit * [least, gross, expected.error]
        parts[:, track.at] = centre, width, *sizes, level
        if len(kept := np.flatnonzero(calm)):
            for shift in level_shifts(track.take(calm), expected.step[kept], least[kept]):
                first, last = kept[[shift.first, shift.last]].tolist()
                runs.append(shift._replace(first=first, last=last).run(track))
                flags[0, track.at[first : last + 1]] = flags[1, track.at[first]] = True
        if not total:
            runs += [*noise_changes(sound()), *out_of_season(sound(), day)]
    # A doubted run speaks for its cells before one that may be true.
    runs.sort(key=lambda run: run.assessment == "extreme")
    return Followed(runs, *parts, *flags)


def _doubted(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.treatable and run.assessment != "extreme"]


def _falls(track: Track) -> Iterator[Run]:
    rows, values = track.rows.split(totals.resets(track.rows, track.values)), track.values
    usual = rows.overall(np.where((steps := rows.changes(values)) > 0, steps, np.nan), 0.9)
    counts = not (values % 1).any() or (steps == 0).any()
    for own, shape in totals.falls(rows, values):
        size = abs(steps[own.start]) / usual[own.start] / GROSS_STEPS
        run = Run(track.at[own], "decrease", _FALLS[shape], np.nan_to_num(size, nan=1.0))
        if size * GROSS_STEPS < SLIGHT_FALL and not counts:
            run = run._replace(assessment="extreme")
        revised = run._replace(treatable=False, expected=values[own.start - 1])
        yield revised if shape == "revision" else run


def _with_spikes(
    timeline: Timeline, readings: Readings, rows: Sequences, order: Ints, every: list[Followed]
) -> Floats:
    """Adds the gross spikes to the measures' runs, and gives measures by parts by rows."""
    chosen = [at for at, course in enumerate(timeline.courses) if course.predictable]
    measures = [every[at] for at in chosen]
    centre, width, least, bar, error, explained = (
        np.array([getattr(each, part) for each in measures])
        for part in ("centre", "width", "least", "gross", "error", "explained")
    )
    values = np.array([timeline.courses[at].readings(readings.values[at]) for at in chosen])
    for each, cells in zip(measures, values, strict=True):
        lasting = [run for run in _doubted(each.runs) if len(run.at) > SPIKE_ROWS]
        cells[covered(lasting, np.arange(len(cells)))] = np.nan
    marks = shared(timeline, readings, (values - centre) / width, peers=True)
    off = np.abs(values - centre)
    gross = off > np.maximum(least, bar * np.array(_TIMES_AS_GROSS)[marks])
    joining = (off > np.maximum(JOINING_WIDTHS * width, least)) & (marks != AMONG_PEERS)
    failing = gross | (joining & gross.any(axis=0))
    for each, size, spiked in zip(measures, 2 * off / np.maximum(bar, least), failing, strict=True):
        spiked[covered(_doubted(each.runs), np.arange(len(spiked)))] = False
        for start, stop in stretches(spiked[order], rows.begins):
            at = order[start:stop]
            each.runs.insert(0, Run(at, "spike", _SPIKE, size[at]))
    width = np.where(off < least, np.maximum(width, off / SLIGHT_WIDTHS), width)
    # Once a reading is plainly wrong, what matters is how well its true value is known.
    width = np.where(gross, np.fmin(width, 2 * error), width)
    return np.stack([centre, width, np.where(explained, EXPLAINED, marks)], 1)
