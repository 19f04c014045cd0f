"""A table's time: the columns that order its rows and name its series, and what they follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Array, Floats, Ints
from farout.engine.grouping import Grouping
from farout.engine.table import Table
from farout.methods.time.clock import Clock
from farout.methods.time.courses import Course
from farout.methods.time.seasons import cycle_of
from farout.methods.time.sequences import Sequences
from farout.tables.cells.meaning import words_in
from farout.tables.layout import Column, Layout
from farout.tables.source import Part
from farout.tables.written import on_local_clock
from farout.text import listed

INSTRUMENT_DAYS = 5


class Readings(NamedTuple):
    """Some rows of a table, in any order."""

    series: Ints
    time: Floats
    values: Floats
    """Courses by rows."""
    offset: Floats | None = None
    """What the local clock adds to each time, where times have a zone."""

    def take(self, rows: Ints) -> "Readings":
        offset = None if self.offset is None else self.offset[rows]
        return Readings(self.series[rows], self.time[rows], self.values[:, rows], offset)

    @classmethod
    def joined(cls, parts: Sequence["Readings"]) -> "Readings":
        fields = (each for each in zip(*parts, strict=True) if each[0] is not None)
        return cls(*(np.concatenate(each, axis=-1) for each in fields))

    def in_order(self, arrival: bool = False) -> tuple[Sequences, Ints]:
        """Rows with one stamp are ordered by a hash of their values, or else as they arrived."""
        ties = np.arange(len(self.time), dtype=np.uint64) * np.uint64(arrival)
        for values in () if arrival else self.values:
            ties = scrambled(ties, values)
        rows, order = Sequences.sorting(self.series, self.time, ties)
        return rows if self.offset is None else replace(rows, offset=self.offset[order]), order


@dataclass(frozen=True, eq=False)
class Timeline:
    clock: Clock | None
    """None if the rows are taken in the table's order."""
    series: Grouping | None
    step: float
    courses: tuple[Course, ...]
    gaps: str = ""
    """A sentence on the stamps that a regular record lacks."""

    @property
    def columns(self) -> list[str]:
        """Those that say which reading a row is: its series, then its time."""
        return [
            *(self.series.columns if self.series else ()),
            *(self.clock.names if self.clock else ()),
        ]

    @property
    def day(self) -> float | None:
        """The length of a day, if the time has one."""
        return self.clock.day if self.clock else None

    @property
    def of_instruments(self) -> bool:
        """Whether readings come often enough to be a sensor's, which may drift or grow noisy."""
        if self.day is None:
            return self.clock is None or "year" not in words_in(self.clock.names[0])
        return self.step < INSTRUMENT_DAYS * self.day

    @property
    def followed(self) -> list[Course]:
        """The courses that give their measures context."""
        return [course for course in self.courses if course.predictable]

    def placing(self, roles: Layout) -> Layout:
        """The roles, with no measure left among the columns that say which reading a row is."""
        timed = self.clock.names if self.clock else []
        columns = [
            Column(each.name, "identifier", running=each.name in timed)
            if each.role == "measure" and each.name in self.columns
            else each
            for each in roles
        ]
        return replace(roles, columns=tuple(columns))

    def place(self, frame: pl.DataFrame, start: int, rows: int) -> tuple[Ints, Floats]:
        """The series and the time of some rows, which begin at this position in the table."""
        series = self.series.codes(frame) if self.series else np.zeros(rows, np.int64)
        return series, self.clock.times(frame) if self.clock else start + np.arange(
            rows, dtype=float
        )

    def placed(self, table: Table) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Part by part: the position, series and time of each row that has a time."""
        jobs = list(zip(table.source.parts, table.starts.tolist(), strict=False))
        return table.mapper(self._placed, jobs, "Ordering")

    def _placed(self, job: tuple[Part, int]) -> tuple[Ints, Ints, Floats]:
        part, start = job
        series, time = self.place(part.read(self.columns), start, part.rows)
        rows = np.flatnonzero(np.isfinite(time))
        return start + rows, series[rows], time[rows]

    def readings(self, part: Part, start: int, values: Floats) -> Readings:
        """A part's rows, which begin at this position in the table."""
        series, time = self.place(part.read(self.columns), start, part.rows)
        if not (self.clock and self.clock.local):
            return Readings(series, time, values)
        local = on_local_clock(part).read(self.clock.names)
        return Readings(series, time, values, self.clock.offsets(local, time))

    def stamp(self, time: float, offset: float | None = None) -> str:
        return self.clock.stamp(time, self.step, offset) if self.clock else f"row {time:.0f}"

    def stamp_of(self, readings: Readings, row: int) -> str:
        return self.stamp(
            readings.time[row], None if readings.offset is None else readings.offset[row]
        )

    def note(self) -> str:
        if self.clock is None:
            return "Time: the rows are taken in the table's order. Name another with --time."
        said = (
            f"Time: {listed(self.clock.names)}, with a step of {self.clock.spell_step(self.step)}"
        )
        if self.series:
            said += f", in {len(self.series.keys):,} series by {listed(self.series.columns)}"
        names = [season.period.name for course in self.followed for season in course.seasons]
        if names := [*dict.fromkeys(map(cycle_of, names))]:
            said += f", repeating every {listed(names)}"
        if 0 < len(self.followed) < len(self.courses):
            said += (
                f". Its neighbours predict {listed([course.measure for course in self.followed])}"
            )
        elif not self.followed:
            said += ". Neighbours predict no measure, so only shifts and stuck values are sought"
        if totals := [course.measure for course in self.courses if course.total]:
            said += (
                f". {listed(totals)} {'are running totals' if totals[1:] else 'is a running total'}"
            )
        return f"{said}. --time, --series and --no-time overrule this. {self.gaps}".rstrip()


def scrambled(hashes: Array, values: Floats) -> Array:
    """The hashes, with these values mixed in."""
    hashes = (hashes ^ np.nan_to_num(values + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(hashes ^ hashes >> np.uint64(32))
