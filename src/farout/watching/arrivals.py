"""Whether the rows that were due have come.

A table's dates may lag the clock by any amount. So a load is late not by its date, but by the time
that has passed since the last one came.
"""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.models.shifts.periods import DAYS, Calendar
from farout.watching.progress import Progress

REMEMBERED = 8
# A run that comes at the usual time may be this share of a period early. Where runs are far more
# frequent than loads, a load may be this share late.
EARLY, GRACE, FREQUENT = 0.1, 0.2, 0.4
# A gap is news only where gaps begin in at most this share of the periods, or if it is this many
# times the longest.
RARE_GAPS, LONG_GAP = 1 / 8, 2
FEWEST_PERIODS, MOST_MISSING = 5, 400
LONGEST_HOLIDAY_DAYS = 14
# Loads without dates are expected only if their intervals are this alike, and no shorter than this.
REGULAR, SHORTEST_SECONDS = 1.5, 60
# A period is counted once this share of its rows have usually come, by the clock. Where loads
# always end within one, it is counted in proportion, if they bring this share.
FULL, HALF_FULL = 0.8, 0.5


@dataclass(frozen=True)
class Arrivals:
    progress: Progress
    calendar: Calendar | None
    now: datetime

    def due(self) -> int:
        """The newest period that should have come by the clock, given that no new one has."""
        progress, length = self.progress, self._seconds()
        due = 0
        if length:
            # A load that came later in the day than the others does not put off the next.
            delays = ((progress.arrived[-1] - np.array(progress.arrived)) / length + 0.5) % 1 - 0.5
            waited = (self.now.timestamp() - progress.arrived[-1]) / length
            waited += max(float(np.median(delays)), 0)
            frequent = self.now.timestamp() - progress.ran < FREQUENT * length
            due = math.floor(waited + (-GRACE if frequent else EARLY))
        usual = float(np.median(progress.brought or 1))
        return progress.newest + min(due * (due >= usual), MOST_MISSING)

    def awaited(self, counts: Mapping[int, float]) -> int:
        """As `due`, but until the clock makes a period due, each empty table stands for one."""
        progress = self.progress
        if (period := self.due()) > progress.newest:
            return period
        is_open = self._open_phases(counts)
        for _ in progress.empties:
            ahead = np.roll(is_open, -(period + 1))
            period += 1 + (int(ahead.argmax()) if progress.skips_shut else 0)
        return period

    def missing(
        self, counts: Mapping[int, float], reported: Collection[int], due: int
    ) -> list[int]:
        """The periods up to `due` that lack rows, where earlier `counts` lead one to expect some.
        The gaps that were `reported` are not taken for usual ones."""
        newest = self.progress.newest
        since = range(max(newest, due - MOST_MISSING) + 1, due + 1)
        empty = [period for period in since if not counts.get(period)]
        if not self.calendar or not empty:
            return empty
        cycle = self.calendar.cycle
        (span, filled), is_open = self._latest(counts), self._open_phases(counts)
        empty = [period for period in empty if is_open[period % cycle]]
        if self.calendar.every == "day":  # A holiday comes again, on its date or on its weekday.
            known = range(min(counts, default=newest), newest)
            shut = {day for day in known[-366:] if is_open[day % cycle] and not counts.get(day)}
            empty = [day for day in empty if shut.isdisjoint(range(day - 366, day - 363))]
        usual = filled[is_open[span % cycle] & ~np.isin(span, list(reported))]
        gaps = np.diff(np.flatnonzero(np.r_[True, usual, True])) - 1
        rare = np.count_nonzero(gaps) <= RARE_GAPS * len(usual)
        sure = len(usual) >= FEWEST_PERIODS and (rare or len(empty) > LONG_GAP * gaps.max())
        return empty if sure else []

    def may_be_holiday(self, counts: Mapping[int, float], missing: Sequence[int]) -> bool:
        """Whether a gap is short enough, in a table that is regularly shut, as on Sundays."""
        days = len(missing) * DAYS[self.calendar.every] if self.calendar else math.inf
        return days <= LONGEST_HOLIDAY_DAYS and not self._open_phases(counts).all()

    def resumed(self, counts: Mapping[int, float], period: int) -> None:
        """Note a load that begins with this period, and whether shut ones passed unannounced."""
        progress, is_open = self.progress, self._open_phases(counts)
        between = range(progress.newest + 1, period)[: len(is_open)]
        if not all(is_open[each % len(is_open)] for each in between):
            progress.skips_shut = not progress.empties
        progress.empties = []

    def share_in(self, period: int, newest_day: float) -> float:
        """How much of the newest period's rows can be expected yet; 0 if it is still filling."""
        if not self.calendar:
            return 1.0
        today = self.today()
        passed = (today - days_at(self.calendar.start(period))) / DAYS[self.calendar.every]
        if 0 <= passed < self.progress.full_at and newest_day <= today + DAYS["hour"]:
            return 0.0
        usual = statistics.median_low(self.progress.filled or [1.0])
        return usual if usual >= HALF_FULL else 0.0

    def begin(self, filled: Collection[int]) -> None:
        """Note when the first table's last load came, given the periods that have rows. If it was
        followed by days without loads, such as a weekend, the time until the next has begun."""
        progress, idle = self.progress, 0
        if (calendar := self.calendar) and calendar.cycle > 1:
            ended = int(calendar.holding(np.array([self.today()]))[0]) - 1
            since = range(progress.newest + 1, ended + 1)
            if len(since) < calendar.cycle and not any(p - calendar.cycle in filled for p in since):
                idle = len(since)
        progress.ran = self.now.timestamp()
        progress.arrived = [progress.ran - idle * (self._seconds() or 0)]

    def today(self) -> float:
        """Now, in days since 1970, by the clock that the table's dates keep."""
        zone = UTC if self.calendar and self.calendar.clock.utc else None
        return days_at(np.datetime64(self.now.astimezone(zone).replace(tzinfo=None)))

    def came(self, periods: int, filled: float | None) -> None:
        """Note a load of so many new periods, and how full it shows that the last one was."""
        progress = self.progress
        if filled is not None:
            progress.filled = [*progress.filled, filled * bool(periods)][-REMEMBERED:]
        if periods:
            progress.arrived = [*progress.arrived, self.now.timestamp()][-REMEMBERED:]
            progress.brought = [*progress.brought, periods][-REMEMBERED:]

    def _latest(self, counts: Mapping[int, float]) -> tuple[Ints, Bools]:
        """The periods of the last twelve cycles or so, and whether each has rows."""
        newest, cycle = self.progress.newest, self.calendar.cycle if self.calendar else 1
        span = np.arange(max(min(counts, default=newest), newest - 12 * max(cycle, 7)), newest + 1)
        return span, np.array([bool(counts.get(period)) for period in span.tolist()], bool)

    def _open_phases(self, counts: Mapping[int, float]) -> Bools:
        """For each phase of the cycle, such as a day of the week, whether it usually has rows. One
        that has not been seen is taken to have none."""
        cycle, (span, filled) = self.calendar.cycle if self.calendar else 1, self._latest(counts)
        latest = [filled[span % cycle == phase][-REMEMBERED:] for phase in range(cycle)]
        return np.array([cycle == 1 or 2 * own.sum() > len(own) for own in latest])

    def _seconds(self) -> float | None:
        """In a period. Without dates, that is the usual time from one load to the next."""
        if self.calendar:
            return DAYS[self.calendar.every] * 86_400
        steps = np.diff(self.progress.arrived[1:])
        regular = len(steps) >= 3 and np.sort(steps)[-2] <= REGULAR * steps.min()
        return float(np.median(steps)) if regular and steps.min() >= SHORTEST_SECONDS else None


def full_at(calendar: Calendar, days: Floats) -> float:
    """The share of a period after which most of its rows have come, given some rows' dates."""
    if not len(days := days[~np.isnan(days)]):
        return 0.0
    periods, own = np.unique(calendar.holding(days), return_inverse=True)
    starts = np.array([days_at(calendar.start(int(period))) for period in periods])
    return float(np.quantile(days - starts[own], FULL) / DAYS[calendar.every])


def days_at(moment: np.datetime64) -> float:
    return float((moment - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
