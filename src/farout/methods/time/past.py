"""Context from earlier readings alone, for a model that judges each new one as it comes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats, Ints
from farout.findings.found import Found
from farout.methods.time.faults.stuck import equal_runs, too_many
from farout.methods.time.hampel import Hampel
from farout.methods.time.measure import in_own_units
from farout.methods.time.neighbours import ASTRAY_STEPS, STEP_ROWS, from_the_past
from farout.methods.time.normal import REMEMBERED_ROWS, NormalLevels, wanders
from farout.methods.time.runs import Faults, Run, findings
from farout.methods.time.sharing import shared
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.tracks import Track, walk
from farout.requiring import require_indices, require_shape
from farout.tables.context import EXPLAINED

# The most equal readings that are waited for before a sensor is called stuck.
LONGEST_WAIT = 500
# A running total that falls below this share of its last reading may have been reset.
RESET_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Past:
    timeline: Timeline
    """With the seasons that the fitted rows showed."""
    recent: Readings
    """The last readings of each series."""
    stuck_after: Ints
    """For each course, the equal readings in a row that mean it is stuck; 0 if none do."""
    filter: Hampel | None = None
    """A method whose own window takes the place of the usual context."""
    normal: NormalLevels | None = None
    """If the fitted rows were normal, what recent readings are tested against."""

    @classmethod
    def of(
        cls, timeline: Timeline, readings: Readings, filter: Hampel | None, rate: float | None
    ) -> "Past":
        """Before the first reading. With a false-alarm `rate`, the readings are all normal."""
        tracks, stuck_after = [], []
        for track in walk(timeline.courses, readings, arrival=True):
            wait = 0
            if len(track.at) and not filter:
                track = track.refitted()
                track = replace(track, course=replace(track.course, wanders=wanders(track)))
                lengths = equal_runs(track.rows, track.values)[1]
                wait = max(too_many(lengths), lengths.max() + 1) * (not track.course.total)
            tracks.append(track)
            stuck_after.append(wait * (wait <= LONGEST_WAIT))
        return cls(
            replace(timeline, courses=tuple(track.course for track in tracks)),
            readings.take(np.zeros(0, np.int64)),
            np.array(stuck_after, np.int64),
            filter,
            NormalLevels.of(tracks, readings, rate) if rate and not filter else None,
        )

    def after(self, readings: Readings) -> "Past":
        """With these readings as its last."""
        joined = self._before(readings)[0]
        needed = (
            self.filter.window
            if self.filter
            else max(
                STEP_ROWS, self.stuck_after.max(initial=0), REMEMBERED_ROWS * bool(self.normal)
            )
            + 1
        )
        kept = np.zeros(len(joined.time), bool)
        for track in walk(self.timeline.courses, joined, arrival=True):
            kept[track.at[track.rows.span[1] - np.arange(len(track.at)) < needed]] = True
        order = joined.in_order(arrival=True)[1]
        return replace(self, recent=joined.take(order[kept[order]]))

    def follow(self, readings: Readings, positions: Ints) -> tuple[Floats, list[Found]]:
        """As `following.follow`. With normal levels, the context has one more line: how many times
        over the recent readings pass their threshold."""
        joined, earlier = self._before(readings)
        positions = np.append(np.arange(-earlier, 0), positions)
        if self.filter:
            return self.filter.context(joined, positions, causal=True)[0][:, earlier:], []
        timeline, faults = self.timeline, []
        tracks = list(walk(timeline.courses, joined, arrival=True))
        context = np.full((len(tracks), 3, len(positions)), np.nan)
        for at, track in enumerate(tracks):
            runs: list[Run] = []
            if len(track.at):
                context[at][:, track.at] = _expected(track, timeline.step)
                runs += _falls(track) if track.course.total else _stuck(track, self.stuck_after[at])
            centre, width, _ = context[at]
            faults.append(Faults(track.course.measure, runs, joined.values[at], centre, 2 * width))
        followed = [course.predictable for course in timeline.courses]
        if len(own := context[followed]):
            with np.errstate(all="ignore"):
                departures = (joined.values[followed] - own[:, 0]) / own[:, 1]
            marks = shared(timeline, joined, departures, peers=False)
            own[:, 2] = np.where(own[:, 2] == 1, EXPLAINED, marks)
        lines = own.reshape(-1, len(positions))
        if self.normal:
            excess, shifts = self.normal.test(tracks, joined)
            lines = np.vstack([lines, excess])
            for each, runs in zip(faults, shifts, strict=True):
                each.runs.extend(runs)
        found = findings(timeline, joined, positions, faults)
        return lines[:, earlier:], [each.take(each.row >= 0) for each in found]

    def check(self) -> None:
        timeline, (series, time, values, offset) = self.timeline, self.recent
        require_shape(series, [len(time)], np.int64)
        require_indices(series, len(timeline.series.keys) if timeline.series else 1)
        require_shape(values, [len(timeline.courses), len(time)])
        if (offset is None) == bool(timeline.clock and timeline.clock.local):
            raise ValueError("the recent readings do not match the clock")
        require_shape(time if offset is None else offset, [len(series)])
        require_shape(self.stuck_after, [len(timeline.courses)], np.int64)
        require_indices(self.stuck_after, LONGEST_WAIT + 1)
        if self.normal:
            self.normal.check(len(timeline.courses))
        for season in (each for course in timeline.courses for each in course.seasons):
            require_shape(season.effects, [None, season.period.phases])

    def _before(self, readings: Readings) -> tuple[Readings, int]:
        """The readings after those recent ones that are not later than their series' first, and
        how many those are. A row that is scored again is not its own past."""
        recent, placed = self.recent, (readings.series >= 0) & ~np.isnan(readings.time)
        firsts = np.full(len(self.timeline.series.keys) if self.timeline.series else 1, np.inf)
        np.minimum.at(firsts, readings.series[placed], readings.time[placed])
        earlier = np.flatnonzero(recent.time < firsts[recent.series])
        return Readings.joined([recent.take(earlier), readings]), len(earlier)


def _expected(track: Track, step: float) -> Floats:
    """The centre, the width, and whether the series itself explains the value."""
    centre, width, explained = in_own_units(track, from_the_past(track.rows, track.level, step))
    if track.course.trends or track.course.wanders:  # It is bound to leave its fitted range.
        explained |= np.abs(track.values - centre) < ASTRAY_STEPS * width
    if track.course.resets:
        restart = track.values < RESET_SHARE * track.rows.shifted(track.values, 1)
        centre, explained = np.where(restart, track.values, centre), explained | restart
    return np.array([centre, width, explained])


def _stuck(track: Track, wait: int) -> Iterator[Run]:
    """Each reading from the one that makes too many equal ones."""
    firsts, lengths = equal_runs(track.rows, track.values)
    reason = f"{{column}} has been stuck on {{value}} for {wait} rows or more."
    for at in np.flatnonzero((lengths >= wait) & (wait > 0)).tolist():
        yield Run(track.at[firsts[at] + wait - 1 : firsts[at] + lengths[at]], "stuck", reason, 1.0)


def _falls(track: Track) -> Iterator[Run]:
    """A reading that is below both of the last two, since the last may have been too high."""
    values, last = track.values, np.fmin(*(track.rows.shifted(track.values, lag) for lag in (1, 2)))
    fallen = (values < last) & ~(track.course.resets & (values < RESET_SHARE * last))
    reason = "{column} is a running total, but falls from {expected} to {value}."
    for at in np.flatnonzero(fallen).tolist():
        yield Run(track.at[at : at + 1], "decrease", reason, 1.0, expected=last[at])
