"""A run is some readings of one series with one cause. Each of its cells becomes a finding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Assessment, Choice, Event, Found, verbatim
from farout.methods.time.sequences import SPIKE_ROWS
from farout.methods.time.timeline import Readings, Timeline
from farout.text import counted

# A fresh error is in the newest row, and all the older ones have had time to be put right. This
# adds to the score of a run that begins in that row.
NEWEST_SCORE = 2.0
MOST_DECIMALS = 9


class Run(NamedTuple):
    at: Ints
    """Its cells among the readings, in time order."""
    cause: str
    reason: str
    """A finding's template, in which {span} stands for the run's length, start and end."""
    excess: float | Floats
    """How many times over it passes its threshold."""
    assessment: Assessment = "suspect"
    treatable: bool = True
    expected: float | Floats = np.nan
    """If it is left out, what the sound readings on either side give."""
    suggestion: float | Floats = np.nan
    alternative: float | Floats = np.nan
    onset: int | None = None
    """The reading at which its event began, if that is not its own first."""

    @property
    def set_aside(self) -> bool:
        """Whether its readings are no context for others. A fall is none, even a true one."""
        return self.assessment != "extreme" and (self.treatable or self.cause == "decrease")


class Faults(NamedTuple):
    """A measure's runs, and what its sound readings expect of every cell."""

    measure: str
    runs: list[Run]
    values: Floats
    centre: Floats
    reach: Floats
    """How far from the centre a sound reading may lie."""


def stretches(chosen: Bools, begins: Bools | np.bool_ = np.False_) -> list[tuple[int, int]]:
    """The start and the stop of each stretch of chosen rows within a series."""
    follows = np.append(False, chosen[:-1]) & chosen & ~begins
    starts = np.flatnonzero(chosen & ~follows)
    stops = 1 + np.flatnonzero(chosen & ~np.append(follows[1:], False))
    return list(zip(starts.tolist(), stops.tolist(), strict=True))


def covered(runs: Sequence[Run], at: Ints) -> Bools:
    """Which of these readings are in any of the runs."""
    if not runs:
        return np.zeros(len(at), bool)
    return np.isin(at, np.concatenate([at[:0], *(run.at for run in runs)]))


def like(readings: Floats, estimates: Floats) -> Floats:
    """The estimates, to as many decimals as the readings have."""
    some = readings[np.abs(readings) < 1e15][:1000]
    kept = (at for at in range(MOST_DECIMALS) if (np.round(some, at) == some).all())
    return estimates if (decimals := next(kept, None)) is None else np.round(estimates, decimals)


def findings(
    timeline: Timeline,
    readings: Readings,
    positions: Ints,
    measures: Sequence[Faults],
    newest: float = np.inf,
) -> list[Found]:
    """A cell in several runs belongs to the first. `newest` is the time of the last reading."""
    runs = [run for each in measures for run in each.runs]
    if not runs:
        return []
    events = iter(_events(timeline, readings, positions, runs).tolist())
    found = []
    for measure, own, values, centre, reach in (each for each in measures if each.runs):
        cells = np.concatenate([run.at for run in own])
        which = np.repeat(np.arange(len(own)), [len(run.at) for run in own])
        given, suggestion, alternative, excess = (
            np.concatenate([np.broadcast_to(getattr(run, field), len(run.at)) for run in own])
            for field in ("expected", "suggestion", "alternative", "excess")
        )
        fresh = [readings.time[run.at[0]] == newest for run in own]
        expected = np.where(np.isnan(given), centre[cells], given)
        ranges = expected + np.outer([-1, 0, 1], np.nan_to_num(reach[cells]))
        floor = -np.inf if (np.delete(values, cells) < 0).any() else 0.0
        low, expected, high = like(values, np.maximum(ranges, floor))
        spans = [_span(timeline, readings, run) for run in own]
        reasons = [run.reason.replace("{span}", span) for run, span in zip(own, spans, strict=True)]
        each = Found(
            row=positions[cells],
            kind="time",
            assessment=Choice([run.assessment for run in own], which),
            score=1 + np.log2(np.clip(excess, 1, 1e3)) + NEWEST_SCORE * np.array(fresh)[which],
            far=excess >= 2,
            reason=Choice(reasons, which),
            column=measure,
            value=values[cells],
            expected=expected,
            low=low,
            high=high,
            cause=Choice([run.cause for run in own], which),
            suggestion=suggestion,
            alternatives=alternative[:, None],
            event=Event("run", np.array([next(events) for _ in own])[which]),
            treatable=np.array([run.treatable for run in own])[which],
        )
        firsts = np.unique(cells, return_index=True)[1]
        found.append(each.take(np.isin(np.arange(len(cells)), firsts)))
    return found


def _span(timeline: Timeline, readings: Readings, run: Run) -> str:
    if "{span}" not in run.reason:
        return ""
    start, end = (verbatim(timeline.stamp_of(readings, run.at[at])) for at in (0, -1))
    if len(run.at) == 1:
        return f"at {start}"
    return f"for {counted(len(run.at), 'row')}, from {start} to {end}"


def _events(timeline: Timeline, readings: Readings, positions: Ints, runs: Sequence[Run]) -> Ints:
    """A number for each run's event. Sensors that fail together are one, and so is a move that
    several measures or series make together."""
    firsts = np.array([run.at[0] if run.onset is None else run.onset for run in runs], np.int64)
    doubted = np.array([run.assessment != "extreme" for run in runs], bool)
    series, time = np.where(doubted, readings.series[firsts], -1), readings.time[firsts]
    order = np.lexsort((time, series))
    # Where readings are a day or more apart, neighbouring rows are separate occasions.
    near = SPIKE_ROWS * timeline.step * (timeline.step < (timeline.day or 0))
    apart = np.diff(time[order], prepend=-np.inf) > near
    apart |= np.diff(series[order], prepend=-2) != 0
    numbers = np.empty(len(runs), np.int64)
    numbers[order] = (2 * positions[firsts] + doubted)[order][apart][np.cumsum(apart) - 1]
    return numbers
