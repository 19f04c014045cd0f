"""The record of earlier batches, and how a new one differs from them as a whole."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.models.model import Model
from farout.models.shifts.cutting import MOST_PERIODS
from farout.models.shifts.evidence import FEWEST_ROWS, Share, Shift
from farout.models.shifts.periods import Calendar
from farout.models.shifts.statistics import label
from farout.models.shifts.variation import Departure, Variation, evidence_of
from farout.text import counted, listed
from farout.watching.rows import Marked, table_of

# A batch is held to this many sound ones before it, or to so many cycles if that is more.
COMPARED_PERIODS, COMPARED_CYCLES = 120, 14
# A count matters when it is under this share of the expected one, or that far over it.
LEAST_RATIO = 0.7
# After this many equal counts in a row, any other is news.
EQUAL_COUNTS = 14
# Repeated rows matter from this share of a batch. Flagged ones do from this, being told anyway.
LEAST_REPEATED, LEAST_FLAGGED = 0.05, 0.2
# On the scale of the departures, this is 1% of the rows.
RARELY_REPEATED = 0.1
# So many different rows do not all come in pairs by chance.
FEWEST_PAIRS = 10

HELD = pl.List(pl.Int64)
"""The type of a list of shifts' numbers."""


class Sign(NamedTuple):
    """A shift, and how far the statistics that show it have departed."""

    shift: Shift
    sizes: Mapping[str, float] = {}


@dataclass
class Batch:
    statistics: dict[str, float] = field(default_factory=dict)
    held: list[int] = field(default_factory=list)
    """The shifts that keep it out of the baseline."""
    counted: bool = True
    """Whether its number of rows has been judged. A period that is still filling waits for that."""

    @property
    def rows(self) -> float:
        return self.statistics.get("rows", math.nan)

    def gain(self, statistics: Mapping[str, float], share: float) -> None:
        """Take in the statistics of more rows, which make up this share of it."""
        for name, value in statistics.items():
            before = self.statistics.get(name, math.nan)
            mixed = value if math.isnan(before) else share * value + (1 - share) * before
            self.statistics[name] = before if math.isnan(value) else mixed


class Batches(dict[int, Batch]):
    """By period."""

    @classmethod
    def of(cls, variation: Variation) -> "Batches":
        columns = {name: values.tolist() for name, values in variation.statistics.items()}
        return cls(
            (period, Batch({name: values[at] for name, values in columns.items()}))
            for at, period in enumerate(variation.periods.tolist())
        )

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> "Batches":
        statistics = frame.drop("period", "held", "counted").fill_null(math.nan).to_dicts()
        facts = frame["period", "held", "counted"].iter_rows()
        return cls(
            (period, Batch(own, held, counted))
            for (period, held, counted), own in zip(facts, statistics, strict=True)
        )

    def as_frame(self) -> pl.DataFrame:
        periods = sorted(self)[-MOST_PERIODS:]
        facts = [(period, self[period].held, self[period].counted) for period in periods]
        schema = {"period": pl.Int64(), "held": HELD, "counted": pl.Boolean()}
        frame = pl.DataFrame(facts, schema, orient="row")
        return frame.with_columns(**self._series(periods))

    def before(self, period: int | None, calendar: Calendar | None) -> Variation:
        """The sound batches that came before a period, or all of them."""
        sound = [
            each
            for each, batch in sorted(self.items())
            if (period is None or each < period) and batch.counted and batch.rows != 0
            if not batch.held
        ]
        sound = sound[
            -max(COMPARED_PERIODS, COMPARED_CYCLES * (calendar.cycle if calendar else 1)) :
        ]
        return Variation(calendar, np.array(sound, np.int64), self._series(sound))

    def accept(self, shift: int, outdated: Collection[str], column: str | None, since: int) -> None:
        """Learn from the batches of a shift, and forget what it outdates of those before it."""
        names = [label(statistic, column) for statistic in outdated]
        for period, batch in self.items():
            batch.held = [each for each in batch.held if each != shift]
            if period < since:
                batch.statistics |= {name: math.nan for name in names if batch.rows != 0}

    def _series(self, periods: list[int]) -> dict[str, Floats]:
        own = [self[period].statistics for period in periods]
        names = dict.fromkeys(["rows", *(name for statistics in own for name in statistics)])
        return {name: np.array([each.get(name, math.nan) for each in own]) for name in names}


def of_cells(
    rows: Marked, model: Model, earlier: Variation, period: int | None
) -> tuple[dict[str, float], list[Sign]]:
    """The statistics of some rows, which are marked if `flagged` or a `copy`, and their shifts."""
    copies = Share(int(rows.marks["copy"].sum()), len(rows))
    statistics, comparison = {"repeated": copies.size}, model.comparison()
    if comparison and len(rows) >= FEWEST_ROWS:
        comparison.add(table_of(rows.rows), int(rows.marks["flagged"].sum()))
        statistics = comparison.statistics() | statistics
    worth = min(earlier.periods_in(len(rows), 1), 1)
    departures = earlier.departures(statistics, period, worth, follows=True)
    stated = comparison.units.shifts().values() if comparison else ()
    shifts = [
        shift._replace(reason=shift.reason.replace("the fitted rows", "earlier rows"))
        for shift in (comparison.shifts(departures) if comparison else [])
        if shift.kind != "repeated"
        if shift.kind != "flagged" or statistics["flagged"] >= LEAST_FLAGGED
        # Where no earlier batch was large enough to describe, nothing says how far values wander.
        if shift.kind in ("blank", "flagged") or shift in stated or evidence_of(shift, departures)
    ]
    usual = departures.get("repeated")
    # A few copies are a shift only in a batch of a few rows, of a table that has none.
    rare = usual is None or usual.expected < RARELY_REPEATED
    fewest = min(FEWEST_ROWS, len(rows) / 2) if rare else FEWEST_ROWS
    many = copies.size >= LEAST_REPEATED and copies.part >= fewest
    if many and (usual is None or usual.unusual):
        said = f"{counted(int(copies.part), 'row repeats', 'rows repeat')} an earlier one"
        shifts.insert(0, Shift(None, "repeated", f"{said}: {copies} of the batch."))
    if len({shift.kind for shift in shifts}) > 1:  # The others explain why so many are flagged.
        shifts = [shift for shift in shifts if shift.kind != "flagged"]
    return statistics, [Sign(each, _unusual(evidence_of(each, departures))) for each in shifts]


def of_pairs(rows: Marked, learned: Marked, key: Collection[str]) -> Sign | None:
    """If every row came in pairs, where most rows are single. That shows a load made twice though
    the copies got keys of their own, or equal rows are common."""
    cells, usual = (
        each.rows.select(c for c in each.rows if c.name not in key) for each in (rows, learned)
    )
    times = cells.hash_rows().unique_counts()
    if len(times) < FEWEST_PAIRS or (times % 2).sum() or 2 * usual.is_unique().sum() <= len(usual):
        return None
    but = f", but for its {listed(list(key))}" if key else ""
    return Sign(Shift(None, "repeated", f"Every row came twice{but}."))


def of_count(rows: float, earlier: Variation, period: int, share: float = 1) -> Sign | None:
    """If a period has too few rows or too many, when at least this share should have come."""
    if not (departure := earlier.departures({"rows": rows}, period, follows=True).get("rows")):
        return None
    expected, latest = math.exp(departure.expected), earlier.statistics["rows"][-EQUAL_COUNTS:]
    if len(latest) == EQUAL_COUNTS and np.ptp(latest) == 0 and share == 1:
        expected, matters = latest[0], rows != latest[0]
    else:
        allowed = min(max(expected, rows), rows / share)
        size = math.log(allowed / expected)
        # Small counts vary by chance, however alike the earlier ones happened to be.
        by_chance = abs(math.sqrt(allowed) - math.sqrt(expected)) < 2
        matters = abs(size) > max(departure.limit, -math.log(LEAST_RATIO)) and not by_chance
    if not matters:
        return None
    usual = f"{float(f'{expected:.2g}') if expected != latest[0] else expected:,.0f}"
    verb = "is" if usual == "1" else "are"
    said = f"{counted(int(rows), 'row')} came, where about {usual} {verb} usual."
    return Sign(Shift(None, "rows", said), {"rows": math.log(rows / expected)})


def _unusual(departures: Mapping[str, Departure]) -> dict[str, float]:
    return {name: each.size for name, each in departures.items() if each.unusual}
