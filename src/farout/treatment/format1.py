"""Decisions of format 1, in which one on the first row of a run stood for the whole run.

Such a file does not say where a run ended, and today's findings start and end elsewhere. So the
runs are sought again here, by the rules of farout 0.2.0.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.errors import OutputError
from farout.findings.found import MISSING_CODE, Found
from farout.findings.store import Findings
from farout.findings.table import CELL
from farout.methods.time.chunks import in_time_order
from farout.methods.time.faults.shifts import level_shifts
from farout.methods.time.neighbours import ASTRAY_STEPS, from_both_sides
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.tracks import Track, walk
from farout.preparing import Prepared
from farout.text import counted, listed
from farout.treatment.decision import Decision
from farout.treatment.decisions import Decisions, DecisionsLike
from farout.treatment.matching import Matched, identify

LASTS = pl.col("cause").is_in(["stuck", "level-shift", "scale", "noise", "drift", MISSING_CODE])
"""What a run of that release may be called today."""
_run = partial(Found, kind="time", score=0.0, far=False, reason="")


def with_whole_runs(matched: Matched, prepared: Prepared, found: Findings) -> Matched:
    """With a decision on each cell of those runs, in place of the one on its first.

    As in that format, a cell with a decision of its own stays out of the run, and so does a row
    that is decided as a whole. A row that holds any decision is not dropped with the run. To keep
    a run is not to keep the spikes in it.
    """
    old = {(row, each.column): each for row, each in matched.placed if each.run}
    time = prepared.time
    if not old or time is None or time.past or prepared.method.name != "auto":
        return matched
    work = partial(_runs_from, time.timeline, set(old))
    runs = in_time_order(time.timeline, time.table, time.sound, work, 0)[1]
    decided = {(row, each.column) for row, each in matched.placed}
    decided_rows, placed, said = {row for row, _ in decided}, list(matched.placed), []
    lasting = set(found.top(where=LASTS)[CELL].rows()) if runs else set()
    for run in runs:
        (first, *rest), column = np.asarray(run.figure, np.int64).tolist(), str(run.column)
        if (decision := old.pop((first, column), None)) is None:
            continue
        action = "keep" if decision.action == "set" else decision.action
        free = [
            row
            for row in rest
            if decided.isdisjoint([(row, column), (row, None)])
            if not (action == "drop" and row in decided_rows)
            if action != "keep" or (row, column) in lasting
        ]
        placed[placed.index((first, decision))] = first, replace(decision, run=False)
        placed += [
            (row, Decision(named, column, action, None, decision.note, copy))
            for row, (named, copy) in zip(free, identify(time.table, free), strict=True)
        ]
        said += [f"{action} {column} in {counted(len(free), 'more row')}"] * bool(free)
    stored = {(each.subject, each.run) for _, each in matched.placed}
    upgraded = [each for _, each in placed if (each.subject, each.run) not in stored]
    note = f"Decisions from farout 0.2.0 on a run's first row cover that run: {listed(said)}."
    remarks = [*matched.remarks, *[note] * bool(said)]
    return replace(matched, placed=placed, remarks=remarks, upgraded=upgraded)


def store_whole_runs(decisions: DecisionsLike, matched: Matched | None) -> None:
    """Once a run is stored cell by cell, it cannot grow with the table. A file that cannot be
    written still serves."""
    if decisions is not None and matched and matched.upgraded:
        with suppress(OutputError):
            Decisions.load(decisions).add(matched.upgraded)


def _runs_from(
    timeline: Timeline,
    cells: Collection[tuple[int, str | None]],
    readings: Readings,
    positions: Ints,
) -> tuple[Floats, list[Found]]:
    """Each run that starts at one of these cells, with its rows in time order as the `figure`.
    The `row` is always its first, so that the run stays whole where a long record is cut up."""
    columns, found = {column for _, column in cells}, []
    for track in walk(timeline.courses, readings, blanks=True):
        if (column := track.course.measure) in columns and len(track.at):
            for first, last in _runs(track.refitted()):
                rows = positions[track.at[first : last + 1]]
                if (int(rows[0]), column) in cells:
                    start = np.full_like(rows, rows[0])
                    found.append(_run(row=start, column=column, figure=rows.astype(np.float64)))
    return np.zeros((0, len(positions))), found


def _runs(track: Track) -> Iterator[tuple[int, int]]:
    """The first and last reading of each stuck run, and of each shift among the other readings."""
    expected, still = from_both_sides(track.rows, track.level), np.zeros(len(track.at), np.bool_)
    for first, last in _stuck(track):
        still[first : last + 1] = True
        yield first, last
    spike = np.abs(track.level - expected.centre) > ASTRAY_STEPS * expected.width
    calm = ~still & ~spike & ~np.isnan(track.level)
    if len(kept := np.flatnonzero(calm)):
        for shift in level_shifts(track.take(calm), expected.step[kept], np.zeros(len(kept))):
            yield int(kept[shift.first]), int(kept[shift.last])


def _stuck(track: Track) -> Iterator[tuple[int, int]]:
    """The numbers are those of 0.2.0, and never change."""
    rows, values = track.rows, track.values
    steps = np.abs(rows.changes(values))
    firsts = np.flatnonzero(steps != 0)
    lengths = np.diff(firsts, append=len(values))
    usual = np.sort(lengths)[max(min(int(0.99 * len(lengths)), len(lengths) - 6), 0)]
    least, finest = max(6, 4 * usual), np.min(steps[steps > 0], initial=np.inf)
    chosen = (lengths >= least) & ~(rows.begins[firsts] & (values[firsts] == 0))
    for first, length in zip(firsts[chosen].tolist(), lengths[chosen].tolist(), strict=True):
        start, stop = rows.span[0][first], rows.span[1][first] + 1
        own = slice(*np.searchsorted(firsts, [start, stop]))
        rests = np.count_nonzero((lengths[own] >= 3) & (values[firsts[own]] == values[first]))
        lead = steps[max(first - 14, start + 1) : first + 1]
        if first == start:
            lead = steps[first + length : min(first + length + 14, stop)]
        long = first > start and length >= 2 * least
        if rests <= 2 and len(lead) > 3 and (long or np.median(lead) > 1.5 * finest):
            yield first, first + length - 1
