"""A table's past, cut into batches like those to come."""

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.engine.repeats import row_hashes
from farout.engine.table import Table
from farout.models.shifts.baseline import Baseline
from farout.models.shifts.periods import PERIODS, Calendar, dated_clocks
from farout.models.shifts.statistics import of_column, share
from farout.models.shifts.variation import Variation
from farout.tables.layout import Layout
from farout.tables.source import FramePart

# Of a larger table, a sample is cut up.
MOST_ROWS, MOST_CELLS = 100_000, 1_000_000
# A model learns from this many periods or more, of this many rows in the middle one. In smaller
# ones, chance would hide what differs from one to the next.
FEWEST_PERIODS, FEWEST_PERIOD_ROWS = 5, 30
MOST_PERIODS = 400


def variation_of(
    table: Table, roles: Layout, baseline: Baseline, judged: Ints, flagged: Bools
) -> Variation | None:
    """Of the fitted rows, if they have dates. Of the rows `judged`, some were `flagged`."""
    if not (clock := next(dated_clocks(table, roles), None)):
        return None
    rows = table.some_rows(min(MOST_ROWS, max(MOST_CELLS // len(roles), 1000)))
    dates = table.take(rows, clock.names)
    calendar = Calendar.of(clock, dates)
    for every in PERIODS[PERIODS.index(calendar.every) :]:
        calendar = calendar if every == calendar.every else Calendar(clock, every)
        periods = calendar.periods(dates)
        counts = np.unique(periods[~np.isnan(periods)], return_counts=True)[1]
        if len(counts) < FEWEST_PERIODS:
            break
        if np.median(counts) >= FEWEST_PERIOD_ROWS:
            cells = table.take(rows)
            hashes = pl.Series(row_hashes(baseline.repeats[0].columns, FramePart(cells)))
            found = cut(baseline, calendar, cells, periods, ~hashes.is_first_distinct().to_numpy())
            statistics, thinned = dict(found.statistics), table.rows / len(rows)
            # A sample loses rows and their copies alike.
            statistics |= {name: statistics[name] * thinned for name in ("rows", "repeated")}
            own, batch = _batches(found.periods, calendar.periods(table.take(judged, clock.names)))
            statistics["flagged"] = share(flagged[own], batch, len(found.periods))
            return Variation(calendar, found.periods, statistics)
    return None


def cut(
    baseline: Baseline, calendar: Calendar | None, rows: pl.DataFrame, periods: Floats, copy: Bools
) -> Variation:
    """The statistics of the latest periods of some rows, given each one's period, and whether it
    is a copy of an earlier one."""
    distinct = np.unique(periods[~np.isnan(periods)])[-MOST_PERIODS:].astype(np.int64)
    own, batch = _batches(distinct, periods)
    rows = rows.filter(own)
    statistics = {
        "rows": np.bincount(batch, minlength=len(distinct)).astype(np.float64),
        "repeated": share(copy[own], batch, len(distinct)),
    }
    for each in baseline.columns:
        cells = each.read(rows.get_column(each.name))
        statistics |= of_column(each.name, cells, each.usual, batch, len(distinct))
    return Variation(calendar, distinct, statistics)


def _batches(distinct: Ints, periods: Floats) -> tuple[Bools, Ints]:
    """Which rows are in these periods, and in which of them."""
    own = np.isin(periods, distinct)
    return own, np.searchsorted(distinct, periods[own])
