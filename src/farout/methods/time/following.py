"""A scan's measures together: context for every reading, and the faults that they show."""

from collections import Counter

import numpy as np

from farout.arrays import Floats, Ints
from farout.findings.found import Found
from farout.methods.time.faults.drift import drifts
from farout.methods.time.faults.spikes import Bands, spikes
from farout.methods.time.faults.wild import ABSURD
from farout.methods.time.measure import Followed, follow_measure
from farout.methods.time.runs import Faults, Run, covered, findings
from farout.methods.time.sequences import SPIKE_ROWS, Sequences
from farout.methods.time.sharing import shared
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.tracks import walk
from farout.tables.context import EXPLAINED

# A sound reading lies within this many errors of its centre.
REACH = 3.0


def follow(timeline: Timeline, readings: Readings, positions: Ints) -> tuple[Floats, list[Found]]:
    """The centre, width and mark of each followed measure, and the findings that time makes."""
    count, (rows, order) = len(positions), readings.in_order()
    tracks = walk(timeline.courses, readings, blanks=True)
    every = [follow_measure(track, count, timeline) for track in tracks]
    if timeline.of_instruments:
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
