"""Context from earlier readings alone, for a model that judges each new one as it comes."""

from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats, Ints
from farout.findings.found import Choice, Found, verbatim
from farout.methods.time.events import equal_runs, stuck_length
from farout.methods.time.following import in_own_units, mark_shared
from farout.methods.time.hampel import Hampel
from farout.methods.time.neighbours import ASTRAY_STEPS, STEP_ROWS, from_the_past
from farout.methods.time.timeline import Readings, Timeline
from farout.requiring import require_indices, require_shape
from farout.tables.context import EXPLAINED

# The most equal readings that are waited for before a sensor is called stuck.
LONGEST_WAIT = 500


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

    @classmethod
    def of(cls, timeline: Timeline, readings: Readings, filter: Hampel | None) -> "Past":
        """Before the first reading."""
        every, order = readings.in_order(arrival=True)
        courses, stuck_after = [], []
        for course, values in zip(timeline.courses, readings.values[:, order], strict=True):
            known = ~np.isnan(values := course.readings(values))
            rows, values = every.take(known), values[known]
            courses.append(course.refitted(rows, values) if len(rows) else course)
            longest = equal_runs(rows, values)[1].max(initial=0)
            wait = max(stuck_length(rows, values), longest + 1) if len(rows) and not filter else 0
            stuck_after.append(wait * (wait <= LONGEST_WAIT))
        none = readings.take(np.zeros(0, np.int64))
        return cls(
            replace(timeline, courses=tuple(courses)), none, np.array(stuck_after, np.int64), filter
        )

    def after(self, readings: Readings) -> "Past":
        """With these readings as its last."""
        joined = self._before(readings)[0]
        rows, order = joined.in_order(arrival=True)
        needed = (
            self.filter.window
            if self.filter
            else max(STEP_ROWS, self.stuck_after.max(initial=0)) + 1
        )
        kept = np.zeros(len(rows), bool)
        for course, values in zip(self.timeline.courses, joined.values[:, order], strict=True):
            known = np.flatnonzero(~np.isnan(course.readings(values)))
            kept[known[rows.take(known).span[1] - np.arange(len(known)) < needed]] = True
        return replace(self, recent=joined.take(order[kept]))

    def follow(self, readings: Readings, positions: Ints) -> tuple[Floats, list[Found]]:
        """As `following.follow`. A stuck sensor is reported once, when it has been so too long."""
        joined, earlier = self._before(readings)
        positions = np.append(np.full(earlier, -1), positions)
        if self.filter:
            return self.filter.context(joined, positions, causal=True)[0][:, earlier:], []
        every, order = joined.in_order(arrival=True)
        context, found = [], []
        for course, values, wait in zip(
            self.timeline.courses, joined.values, self.stuck_after.tolist(), strict=True
        ):
            known = ~np.isnan(course.readings(values[order]))
            rows, at = every.take(known), order[known]
            columns, season = np.full((3, len(positions)), np.nan), course.season(rows)
            if len(rows):
                expected = from_the_past(
                    rows, course.scaled(values[at]) - season, self.timeline.step
                )
                columns[:, at] = in_own_units(course, values[at], expected, season)
                if course.trends:  # It is bound to leave the range that it was fitted on.
                    steady = np.abs(values - columns[0]) < ASTRAY_STEPS * columns[1]
                    columns[-1, steady] = EXPLAINED
            context += [columns] * course.predictable
            firsts, lengths = equal_runs(rows, values[at])
            firsts = firsts[lengths >= wait] if wait else firsts[:0]
            firsts = firsts[positions[at[firsts + wait - 1]] >= 0]
            since = [verbatim(self.timeline.stamp(time)) for time in rows.time[firsts]]
            reasons = [
                f"{{column}} has been stuck on {{value}} for {wait} rows, since {each}."
                for each in since
            ]
            found.append(
                Found(
                    row=positions[at[firsts + wait - 1]],
                    kind="time",
                    assessment="suspect",
                    score=1.0,
                    far=False,
                    reason=Choice(reasons, np.arange(len(reasons))),
                    column=course.measure,
                    value=values[at[firsts]],
                    cause="stuck",
                )
            )
        if not context:
            return np.zeros((0, len(readings.time))), found
        mark_shared(self.timeline, joined, context, peers=False)
        return np.concatenate(context)[:, earlier:], found

    def check(self) -> None:
        timeline, (series, time, values) = self.timeline, self.recent
        require_shape(series, [len(time)], np.int64)
        require_indices(series, len(timeline.series.keys) if timeline.series else 1)
        require_shape(values, [len(timeline.courses), len(time)])
        require_shape(self.stuck_after, [len(timeline.courses)], np.int64)
        require_indices(self.stuck_after, LONGEST_WAIT + 1)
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
