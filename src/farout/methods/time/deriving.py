"""From a table and what its user said of time, to its rows with their context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from farout.arrays import Floats
from farout.caching import cached_property
from farout.engine.data import Data
from farout.engine.table import Table
from farout.errors import ColumnError, OptionError
from farout.findings.found import Found
from farout.methods.auto.marginal.codes import is_nines
from farout.methods.protocol import Method
from farout.methods.time.chunks import CHUNK_CELLS, Derived, Work, in_time_order, readings_of
from farout.methods.time.clocks import Sample, clock_of
from farout.methods.time.finding import Study
from farout.methods.time.following import follow
from farout.methods.time.hampel import Hampel
from farout.methods.time.keys import FEWEST_STAMPS
from farout.methods.time.normal import wanders
from farout.methods.time.past import Past
from farout.methods.time.timeline import Readings, Timeline
from farout.methods.time.tracks import walk
from farout.methods.time.unrest import unrest
from farout.tables.batch import Batch
from farout.tables.context import Context
from farout.tables.layout import Layout, Names, match_names

Time: TypeAlias = Names | bool
"""The column that orders the rows, or its parts; None to look for one, and False to use none."""


def timeline_of(
    table: Table,
    roles: Layout,
    judged: Sequence[str],
    method: Method,
    time: Time,
    series: Names,
    by: Sequence[str],
) -> Timeline | None:
    """`roles` are the columns that may be the time or name a series."""
    names, called = list(table.source.schema), table.source.name
    asked = match_names(None if isinstance(time, bool) else time, names, called)
    keys = None if series is None else match_names(series, names, called)
    if (asked or keys) and not method.reads_time:
        raise OptionError(f"The {method.name} method takes no account of time; auto and hampel do.")
    if time is False and keys:
        raise OptionError("Series are ordered by time, so name the time too (--time).")
    if time is False or not method.reads_time:
        return None
    study = Study(Sample.first(table, roles), judged, every_measure=isinstance(method, Hampel))
    if asked:
        if not (timeline := study.timeline(clock_of(study.sample, asked), keys, by)):
            raise ColumnError(
                f'"{asked[0]}" cannot be the time: it has under {FEWEST_STAMPS} values.'
            )
        return timeline
    # Whoever names a window or a series means the rows to have an order.
    in_table_order = keys or isinstance(method, Hampel)
    return study.found_timeline(keys, by) or (
        study.timeline(None, keys, by) if in_table_order else None
    )


def wandering_measures(
    table: Table, roles: Layout, data: Data, method: Method, by: Sequence[str]
) -> tuple[str, ...]:
    """If the rows form series, the measures that keep to no level, unless none does."""
    measures = data.layout.measures
    if not (timeline := timeline_of(table, roles, measures, method, None, None, by)):
        return ()
    plain = [replace(course, seasons=()) for course in timeline.followed]
    if not plain:
        return ()
    readings = _first_readings(replace(timeline, courses=tuple(plain)), table, data)
    names = tuple(track.course.measure for track in walk(plain, readings) if wanders(track))
    return names if len(names) < len(measures) else ()


def _first_readings(timeline: Timeline, table: Table, data: Data) -> Readings:
    """As many as a chunk holds."""
    parts, room = [], CHUNK_CELLS // len(timeline.courses)
    for readings in readings_of(timeline, table, data):
        parts.append(readings.take(np.arange(min(len(readings.time), room))))
        if (room := room - len(readings.time)) <= 0:
            break
    return Readings.joined(parts)


@dataclass(frozen=True, eq=False)
class InTime:
    """What time says of a table's rows. It is worked out when first asked for."""

    timeline: Timeline
    table: Table
    sound: Data
    """The measures, without the cells that are known to be bad."""
    work: Work
    past: Past | None = None
    """What new readings are judged from; None in a scan, which sees both sides of each."""

    @classmethod
    def from_both_sides(
        cls, timeline: Timeline, table: Table, sound: Data, method: Method
    ) -> "InTime":
        return cls(
            timeline,
            table,
            sound,
            method.context if isinstance(method, Hampel) else partial(follow, timeline),
        )

    @classmethod
    def from_the_past(cls, past: Past, table: Table, sound: Data) -> "InTime":
        return cls(past.timeline, table, sound, past.follow, past)

    def with_context(self, data: Data, whole: bool = False) -> Data:
        """Unless the data is wanted `whole`, the cells of the faults that last are blank."""
        data = data if whole else self._without_failures(data)
        columns = [data.layout.find(course.measure) for course in self.timeline.followed]
        steps = [partial(_with_context, columns, part) for part in self._derived[0]]
        return data.derive(steps) if columns or self._tests_levels else data

    def _without_failures(self, data: Data) -> Data:
        """So that no method learns from them, or blames their rows. A missing code stays, for the
        method to name."""
        failures = []
        for each in () if self.past else self.events:
            brief = each.says("cause", "spike") | each.says("cause", "decrease")
            kept = each.treatable & ~brief
            if len(rows := each.row[kept & ~is_nines(np.asarray(each.value))]):
                failures.append((data.layout.find(str(each.column)), rows))
        return data.without(failures)

    def with_unrest(self, data: Data) -> Data:
        """What ranks the rows, where later readings are at hand as well as earlier ones."""
        parts = self._derive(partial(unrest, self.timeline), 1)[0]
        return data.derive([partial(_with_unrest, part) for part in parts])

    @property
    def events(self) -> Sequence[Found]:
        """By position in the table."""
        return self._derived[1]

    def learned(self, method: Method, rate: float | None) -> Past:
        """What these rows teach, for judging any row from those before it. With a false-alarm
        `rate`, they are all normal."""
        readings = _first_readings(self.timeline, self.table, self.sound)
        return Past.of(
            self.timeline, readings, method if isinstance(method, Hampel) else None, rate
        )

    def leaving(self, past: Past) -> Past:
        """The past of the rows that come after these."""
        for readings in readings_of(self.timeline, self.table, self.sound):
            past = past.after(readings)
        return past

    @property
    def _tests_levels(self) -> bool:
        return bool(self.past and self.past.normal)

    @cached_property
    def _derived(self) -> tuple[list[Derived], list[Found]]:
        return self._derive(self.work, 3 * len(self.timeline.followed) + self._tests_levels)

    def _derive(self, work: Work, columns: int) -> tuple[list[Derived], list[Found]]:
        return in_time_order(self.timeline, self.table, self.sound, work, columns)


def _with_context(columns: Sequence[int], derived: Callable[[], Floats], batch: Batch) -> Batch:
    lines, count = derived(), len(columns)
    centre, width, mark = lines[: 3 * count].reshape(count, 3, len(batch)).swapaxes(0, 1)
    context = Context(np.array(columns, np.int64), np.ones(count, bool), centre, width, mark)
    return replace(batch, context=replace(context, sustained=next(iter(lines[3 * count :]), None)))


def _with_unrest(derived: Callable[[], Floats], batch: Batch) -> Batch:
    return replace(batch, context=Context.of_unrest(derived()[0]))
