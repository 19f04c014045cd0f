"""Serial numbers, which tell a lost load from a day on which nothing happened.

Invoice numbers go on unbroken after a holiday, and skip after a load that was lost. Only a skip is
evidence: numbers that are given out as the rows are loaded go on unbroken either way.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from farout.models.shifts.periods import Calendar
from farout.watching.learning import is_date_part
from farout.watching.rows import Marked

FEWEST_STEPS = 5
# A column is a serial number if, from this share of the periods to the next, it steps up by less
# than this share of what a period usually spans. A longer step across a gap has skipped numbers.
STEADY, SHORT_STEP = 0.8, 0.2


def skipped_numbers(
    earlier: Marked, rows: Marked, calendar: Calendar, newest: int, missing: Sequence[int]
) -> tuple[str, int] | None:
    """A column of serial numbers and how many it skips across the `missing` periods, if any does.

    The `earlier` rows must reach the `newest` period, and `rows` are the new ones.
    """
    if earlier.marks["period"].max() != newest:
        return None
    rows = rows.marking(period=pl.col("batch")).where(pl.col("period") > newest)
    periods = pl.concat([earlier.marks["period"], rows.marks["period"]])
    names = {*earlier.rows.columns} & {*rows.rows.columns} - {*calendar.clock.names}
    for name in sorted(name for name in names if not is_date_part(name)):
        sides = [each.rows.get_column(name) for each in (earlier, rows)]
        if not all(each.dtype.is_integer() or each.dtype == pl.String for each in sides):
            continue
        numbers = pl.concat([each.cast(pl.Float64, strict=False) for each in sides]).fill_nan(None)
        ranges = pl.DataFrame({"period": periods, "number": numbers}).drop_nulls()
        ranges = ranges.group_by("period").agg(low=pl.min("number"), high=pl.max("number"))
        known, low, high = (each.to_numpy() for each in ranges.sort("period"))
        if len(known) <= FEWEST_STEPS or len(known) < periods.n_unique():
            continue
        steps, short = low[1:] - high[:-1], max(SHORT_STEP * np.median(high - low), 1)
        across = steps[np.unique(np.searchsorted(known, missing)) - 1]
        if np.mean((steps > 0) & (steps <= short)) >= STEADY and np.any(across > short):
            return name, int(np.sum(across[across > short] - 1))
    return None
