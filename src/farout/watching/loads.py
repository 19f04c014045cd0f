"""One run's rows as batches: each is judged against those before it, and then recorded."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.models.model import Model
from farout.models.shifts.evidence import FEWEST_ROWS
from farout.models.shifts.periods import Calendar, days_of
from farout.text import counted
from farout.watching.arrivals import Arrivals
from farout.watching.batches import Batch, Batches, of_cells, of_count, of_pairs
from farout.watching.memory import UNDATED
from farout.watching.progress import OpenShift, Progress
from farout.watching.rows import Marked
from farout.watching.serials import skipped_numbers
from farout.watching.shifts import Shifts

# A date this many periods after all the others is a slip, if few rows have it or it is yet to come.
FAR_AHEAD = 30
# So are the last few dates after any gap, if they are under this share of the fullest period.
MOST_STRAYS, STRAY_SHARE = 3, 0.1
OF_CELLS = ("blank", "constant", "moved", "rescaled", "new-category", "repeated", "flagged")


class Piece(NamedTuple):
    """The rows of one run that belong to one batch."""

    rows: Ints
    shifts: list[OpenShift]


@dataclass
class Load:
    model: Model
    batches: Batches
    shifts: Shifts
    arrivals: Arrivals
    blank: Collection[str]
    """The columns that the table lacks."""
    learned: Marked
    """A sample of the earlier rows."""

    @property
    def _progress(self) -> Progress:
        return self.arrivals.progress

    @property
    def _calendar(self) -> Calendar | None:
        return self.arrivals.calendar

    @property
    def _counts(self) -> dict[int, float]:
        return {period: batch.rows for period, batch in self.batches.items()}

    def placed(self, rows: Marked, counts: Mapping[int, int]) -> Marked:
        """With the `batch` that each row is judged in. Rows of earlier periods are judged together,
        as the period before the newest. A few changed rows are no fair sample, and are in none."""
        newest, period = self._progress.newest, pl.col("period")
        if not self._calendar:
            return rows.marking(batch=pl.lit(newest + 1, pl.Int64))
        given = rows.marks.filter(~pl.col("changed") | (period > newest))["period"].to_numpy()
        last = last_period(given, newest, self.arrivals)
        undated = (period == UNDATED) | (period > last)
        if len(given) >= FEWEST_ROWS and np.all(given == UNDATED):
            last = max(self.arrivals.due(), newest + 1)
        had = period.replace_strict(counts, default=0, return_dtype=pl.Int64)
        fair = ~pl.col("changed") | (2 * pl.col("changed").sum().over("period") >= had)
        batch = pl.when(undated).then(last).otherwise(period.clip(newest - 1))
        return rows.marking(batch=pl.when(fair).then(batch))

    def judged(self, rows: Marked, counts: Mapping[int, int]) -> list[Piece]:
        """Judge and record the batches of these rows, which are `placed`, and marked if `flagged`.
        `counts` are the rows that their periods now have."""
        newest, batch = self._progress.newest, rows.marks["batch"]
        last = self.batches.get(newest, Batch())
        had, was_short = last.rows, bool(last.held)
        pieces = {
            period: self._piece(rows, (batch == period).arg_true().to_numpy(), period, counts)
            for period in batch.drop_nulls().unique().sort()
        }
        for period in counts.keys() & self.batches.keys() - (pieces.keys() - {newest - 1}):
            self.batches[period].statistics["rows"] = counts[period]
        new = [period for period in pieces if period > newest]
        self._seek_gaps(rows, new)
        if new:
            self.arrivals.resumed(self._counts, new[0])
            self.shifts.close(lambda each: each.kind == "late")
        if new or (newest in pieces and len(pieces[newest].rows) >= FEWEST_ROWS):
            shown = [s for at in {newest - 1, max(pieces)} & {*pieces} for s in pieces[at].shifts]
            self.shifts.close(lambda each: each.kind in OF_CELLS and each not in shown)
        has = self.batches.get(newest, Batch()).rows
        # A short load that was told, and is now made good, says nothing of the others.
        usual = self._calendar and 0 < had <= has and not (new and was_short)
        if new or has > had:
            self.arrivals.came(len(new), had / has if usual else None)
        self._progress.newest = max([newest, *new])
        self._judge_counts(rows)
        return list(pieces.values())

    def _piece(self, rows: Marked, at: Ints, period: int, counts: Mapping[int, int]) -> Piece:
        own, late = rows.take(at), period < self._progress.newest
        earlier = self.batches.before(None if late else period, self._calendar)
        statistics, signs = of_cells(own, self.model, earlier, None if late else period)
        signs = [s for s in signs if not (s.shift.kind == "blank" and s.shift.column in self.blank)]
        if all(each.shift.kind != "repeated" for each in signs):
            signs += filter(None, [of_pairs(own, self.learned, self._progress.key)])
        where = "Among rows with earlier dates: " if late else self._where(period)
        shifts = [
            self.shifts.see(sign, max(period, self._progress.newest), where) for sign in signs
        ]
        if late:
            return Piece(at, shifts)
        known, batch = period in self.batches, self.batches.setdefault(period, Batch())
        added = len(own.where(~pl.col("changed"))) or math.nan
        total = counts.get(period, added) if self._calendar else added
        share = min(len(at) / total, 1) if known and total else 1
        repeats = any(each.kind == "repeated" for each in shifts)
        if not (known and repeats):
            batch.statistics["rows"], batch.counted = total, repeats
        if share > 0.5 or not known:
            batch.held = [each.number for each in shifts]
        if not (shifts and share <= 0.5):
            batch.gain(statistics, share)
        return Piece(at, shifts)

    def _judge_counts(self, rows: Marked) -> None:
        """Of each period that has finished filling. The rows of a short load are still sound."""
        for period in sorted(period for period, batch in self.batches.items() if not batch.counted):
            batch, share = self.batches[period], 1.0
            if period == self._progress.newest:
                share = self.arrivals.share_in(period, self._newest_day(rows))
            if not share:
                continue
            earlier, batch.counted = self.batches.before(period, self._calendar), True
            if sign := of_count(batch.rows, earlier, period, share):
                batch.held.append(self.shifts.see(sign, period, self._where(period)).number)
            elif not math.isnan(batch.rows):
                self.shifts.close(lambda each: each.kind == "rows")

    def _seek_gaps(self, rows: Marked, new: Sequence[int]) -> None:
        """Among the periods that these `new` ones skip or, without any, those that are awaited."""
        counts, calendar = self._counts, self._calendar
        due = new[-1] - 1 if new else self.arrivals.awaited(counts)
        reported = [
            period for period, batch in self.batches.items() if batch.held and not batch.rows
        ]
        missing = self.arrivals.missing(counts, reported, due)
        if not (untold := [period for period in missing if period not in self.batches]):
            return
        said = "No new rows have come, though some were due."
        if calendar:
            span = " to ".join(dict.fromkeys(calendar.name(missing[at]) for at in (0, -1)))
            many = f", {counted(len(missing), calendar.every)} that usually have some"
            said = f"No rows have come for {span}{many * (len(missing) > 1)}."
        if calendar and new:
            skipped = skipped_numbers(self.learned, rows, calendar, self._progress.newest, untold)
            if skipped:
                said += f" {skipped[0]} skips {counted(skipped[1], 'number')} there."
            elif self.arrivals.may_be_holiday(counts, missing):
                self.shifts.announce(f"{said} Later ones have, so it may have been a holiday.")
                return
        gap = self.shifts.miss(said, missing)
        if calendar:
            self.batches.update((period, Batch({"rows": 0}, [gap.number])) for period in untold)

    def _newest_day(self, rows: Marked) -> float:
        if not self._calendar:
            return -math.inf
        own = rows.where(pl.col("period") == self._progress.newest).rows
        return float(np.nanmax([-math.inf, *days_of(self._calendar.clock, own)]))

    def _where(self, period: int) -> str:
        name = self._calendar.name(period) if self._calendar else ""
        return name and f"{name[0].upper()}{name[1:]}: "


def last_period(periods: Ints, newest: int, arrivals: Arrivals, least: float = 0.5) -> int:
    """The latest of some rows' periods that is not a slip, and `newest` if none is later.

    A period that is far ahead must begin at least this share of the rows.
    """
    assert arrivals.calendar is not None
    present = arrivals.calendar.holding(np.array([arrivals.today() + 1]))[0]
    later, counts = np.unique(periods[periods > newest], return_counts=True)
    for period, rows in zip(later.tolist(), np.cumsum(counts[::-1])[::-1], strict=True):
        if period - newest > FAR_AHEAD and (period > present or rows < least * len(periods)):
            break
        if period - newest > 1 and rows <= min(MOST_STRAYS, STRAY_SHARE * counts.max()):
            break
        newest = period
    return newest
