"""The one walk over a table's readings, which scans, models and scores all take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.methods.time.courses import Course
from farout.methods.time.sequences import Sequences, smallest_step
from farout.methods.time.timeline import Readings


@dataclass(frozen=True, eq=False)
class Track:
    """One measure's readings, series by series and in time order."""

    course: Course
    rows: Sequences
    at: Ints
    """Where each stands among the readings that were walked."""
    values: Floats

    @cached_property
    def season(self) -> Floats:
        return self.course.season(self.rows)

    @cached_property
    def level(self) -> Floats:
        """The values on the course's scale, less their seasons."""
        return self.course.scaled(self.values) - self.season

    @cached_property
    def resolution(self) -> float:
        """The smallest step between its readings, on the course's scale."""
        return smallest_step(np.abs(np.diff(self.course.scaled(self.values))))

    def in_own_units(self, level: Floats) -> Floats:
        return self.course.unscaled(level + self.season)

    def take(self, kept: Bools) -> "Track":
        if kept.all():
            return self
        return Track(self.course, self.rows.take(kept), self.at[kept], self.values[kept])

    def pieces(self) -> Iterator["Track"]:
        for own, rows in self.rows.pieces:
            yield Track(self.course, rows, self.at[own], self.values[own])

    def split(self, at: Ints) -> "Track":
        """With a further series from each of these readings on."""
        return replace(self, rows=self.rows.split(np.isin(self.at, at)))

    def refitted(self) -> "Track":
        """With the seasons that these readings show."""
        return replace(self, course=self.course.refitted(self.rows, self.values))


def walk(
    courses: Sequence[Course], readings: Readings, arrival: bool = False, blanks: bool = False
) -> Iterator[Track]:
    """A track for each course.

    Args:
        arrival: Rows with one stamp keep the order in which they came.
        blanks: Cells that hold no reading, such as missing codes, stay in as NaN.
    """
    every, order = readings.in_order(arrival)
    for course, cells in zip(courses, readings.values, strict=True):
        values = course.readings(cells := cells[order])
        yield Track(course, every, order, values).take(~np.isnan(cells if blanks else values))
