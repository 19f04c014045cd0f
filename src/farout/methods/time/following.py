"""Each measure followed along its series: context for every reading, and the events among them."""

from collections.abc import Iterator, Sequence

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Choice, Event, Found, verbatim
from farout.methods.time.courses import Course
from farout.methods.time.events import (
    LEVEL_ROWS,
    Run,
    is_frozen,
    level_shifts,
    stuck_length,
    stuck_runs,
)
from farout.methods.time.neighbours import ASTRAY_STEPS, Expectation, from_both_sides
from farout.methods.time.seasons import DAYS_A_YEAR, FEWEST_CYCLES, holidays
from farout.methods.time.sequences import Sequences
from farout.methods.time.timeline import Readings, Timeline
from farout.tables.context import ALONE, AMONG_PEERS, EXPLAINED, SHARED

# Another column shares a departure if its own is this many widths, and this share of the first.
SHARED_WIDTHS, SHARED_SHARE = 1.5, 0.25
# One more column has to for each so many, since among many some do by chance.
COLUMNS_A_WITNESS = 12
# Other series share it if their mean departure, each capped, passes the second number plus the
# third over the root of their count.
PEER_CAP, PEER_MEAN, PEER_CHANCE = 2.0, 0.4, 0.8
# Columns whose departures correlate this well are one measure, as a temperature in two units is.
TWIN_CORRELATION = 0.95
# A season explains a value that it moves by this many widths.
SEASON_WIDTHS = 4.0


def follow(timeline: Timeline, readings: Readings, positions: Ints) -> tuple[Floats, list[Found]]:
    """The context of the followed measures, and the findings that stand for runs of rows."""
    every, order = readings.in_order()
    context: list[Floats] = []
    found: list[Found] = []
    for course, values in zip(timeline.courses, readings.values, strict=True):
        kept = ~np.isnan(values[order])
        rows, at = every.take(kept), order[kept]
        columns = np.full((3, len(positions)), np.nan)
        if len(rows):
            values = course.readings(values[at])
            course = course.refitted(rows, values)
            season = course.season(rows)
            level = course.scaled(values) - season
            expected = from_both_sides(rows, level)
            columns[:, at] = in_own_units(course, values, expected, season)
            least = stuck_length(rows, values)
            stuck = stuck_runs(rows, values, least)
            still = _covered(stuck, len(rows))
            columns[0, at[still]] = values[still]  # The last of them is no spike.
            shifts = _shifts(rows, values, level, expected, still)
            frozen = [run for run in shifts if is_frozen(run, values, least)]
            stuck, shifts = stuck + frozen, [run for run in shifts if run not in frozen]
            columns[-1, at[_covered([*stuck, *shifts], len(rows))]] = EXPLAINED
            for cause, runs in (("stuck", stuck), ("level-shift", shifts)):
                found += _events(timeline, course, cause, runs, rows, values, positions[at])
        context += [columns] * course.predictable
    if not context:
        return np.zeros((0, len(positions))), found
    mark_shared(timeline, readings, context)
    return np.concatenate(context), found


def in_own_units(
    course: Course, values: Floats, expected: Expectation, season: Floats
) -> list[Floats]:
    """The centre, width and mark."""
    centre = course.unscaled(expected.centre + season)
    width = expected.width * (centre if course.logged else 1)
    known = np.where((width > 0) & np.isfinite(centre + width), 1, np.nan)
    lift = np.abs(centre - course.unscaled(expected.centre))
    seasonal = (lift > SEASON_WIDTHS * width) & (np.abs(values - centre) < ASTRAY_STEPS * width)
    return [centre * known, width * known, np.where(seasonal, float(EXPLAINED), ALONE)]


def mark_shared(
    timeline: Timeline, readings: Readings, context: Sequence[Floats], peers: bool = True
) -> None:
    """Marks each departure that other columns of its row, or other series at its time, share."""
    followed = [course.predictable for course in timeline.courses]
    with np.errstate(all="ignore"):
        departures = np.array(
            [
                (values - each[0]) / each[1]
                for values, each in zip(readings.values[followed], context, strict=True)
            ]
        )
    known = ~np.isnan(departures)
    departures = np.nan_to_num(departures)
    sizes = np.abs(departures)
    # Each is compared with the second largest, or a later one: the largest may be itself.
    witnesses = 1 + len(sizes) // COLUMNS_A_WITNESS
    capped = np.clip(departures, -PEER_CAP, PEER_CAP)
    distinct = sizes * ~_twins(capped)[:, None]
    witness = np.sort(distinct, axis=0)[-1 - witnesses] if len(sizes) > 1 else np.zeros(1)
    marks = np.where(witness > np.maximum(SHARED_WIDTHS, SHARED_SHARE * sizes), SHARED, ALONE)
    for stamps in _occasions(timeline, readings) if peers else ():
        for at, own in enumerate(capped):
            others = np.maximum(np.bincount(stamps, known[at])[stamps] - 1, 1)
            mean = (np.bincount(stamps, own)[stamps] - own) / others
            marks[at, mean * np.sign(own) > PEER_MEAN + PEER_CHANCE / np.sqrt(others)] = AMONG_PEERS
    for columns, mark in zip(context, marks, strict=True):
        np.copyto(columns[-1], mark, where=columns[-1] == ALONE)


def _twins(departures: Floats) -> Bools:
    """Which columns only repeat an earlier one."""
    products = departures @ departures.T
    sizes = np.sqrt(np.diag(products))
    alike = np.abs(products) > TWIN_CORRELATION * np.outer(sizes, sizes)
    return np.asarray(np.tril(alike, -1).any(axis=1))


def _occasions(timeline: Timeline, readings: Readings) -> Iterator[Ints]:
    """Ways to number the rows so that a row's peers share its number: those at the same time, and
    in a daily series those on the same holiday in other years."""
    time = np.nan_to_num(readings.time, posinf=0, neginf=0)
    if readings.series.max() > 0:
        yield np.unique(time, return_inverse=True)[1]
    if np.ptp(time) > FEWEST_CYCLES * DAYS_A_YEAR and timeline.clock:
        yield from (period.phase(time) for period in holidays(timeline.clock.day, timeline.step))


def _shifts(
    rows: Sequences, values: Floats, level: Floats, expected: Expectation, stuck: Bools
) -> list[Run]:
    spike = np.abs(level - expected.centre) > ASTRAY_STEPS * expected.width
    kept = np.flatnonzero(~stuck & ~spike & ~np.isnan(level))
    # A series that mostly stands still, as a price or a setting does, moves by shifts. One
    # that flickers or creeps in its last digit does not.
    moves = np.abs(np.diff(values[kept]))
    moves = moves[moves != 0]
    finest = np.count_nonzero(moves < 1.5 * moves.min(initial=np.inf))
    creeps = 3 * finest > 2 * len(moves) > len(kept) / 5
    if 2 * np.count_nonzero(np.diff(level[kept])) <= len(kept) and not creeps:
        return []
    runs = level_shifts(rows.take(kept), level[kept], expected.step[kept])
    return [run._replace(first=int(kept[run.first]), last=int(kept[run.last])) for run in runs]


def _covered(runs: Sequence[Run], rows: int) -> Bools:
    covered = np.zeros(rows, bool)
    for run in runs:
        covered[run.first : run.last + 1] = True
    return covered


def _events(
    timeline: Timeline,
    course: Course,
    cause: str,
    runs: Sequence[Run],
    rows: Sequences,
    values: Floats,
    positions: Ints,
) -> Iterator[Found]:
    if not runs:
        return
    firsts = np.array([run.first for run in runs])
    before = [values[max(first - LEVEL_ROWS, rows.span[0][first]) : first] for first in firsts]
    before = [
        each[~np.isnan(each)] if not np.isnan(each).all() else np.full(1, np.nan) for each in before
    ]
    low, expected, high = np.array(
        [np.quantile(each, [0, 0.5, 1], method="lower") for each in before]
    ).T
    excess = np.array([run.excess for run in runs])
    # A shift that does not come back is a finding about its step: the rows after it are sound.
    lasts = np.array([cause != "stuck" and run.last == rows.span[1][run.last] for run in runs])
    sizes = np.where(lasts, 1, [run.last - run.first + 1 for run in runs])
    each = np.repeat(np.arange(len(runs)), sizes)
    cells = np.concatenate([np.arange(at, at + n) for at, n in zip(firsts, sizes, strict=True)])
    yield Found(
        row=positions[cells],
        kind="time",
        assessment="suspect" if cause == "stuck" else "extreme",
        score=1 + np.log2(excess)[each],
        far=excess[each] >= 2,
        reason=Choice([_reason(timeline, cause, run, rows) for run in runs], each),
        column=course.measure,
        value=values[cells],
        expected=expected[each],
        low=low[each],
        high=high[each],
        cause=cause,
        event=Event(f"{cause} {course.measure}", positions[firsts][each]),
        treatable=~lasts[each],
    ).take(~np.isnan(values[cells]))


def _reason(timeline: Timeline, cause: str, run: Run, rows: Sequences) -> str:
    start, end = (verbatim(timeline.stamp(rows.time[at])) for at in (run.first, run.last))
    span = f"for {run.last - run.first + 1:,} rows, from {start} to {end}"
    if cause == "stuck":
        return f"{{column}} is stuck on {{value}} {span}."
    way = "up" if run.change > 0 else "down"
    ending = ", where its series ends" * bool(run.last == rows.span[1][run.last])
    shifts = f"shifts {way} from about {{expected}} to {{value}}"
    return f"{{column}} {shifts}, and stays {way} {span}{ending}."
