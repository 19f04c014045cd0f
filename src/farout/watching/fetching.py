"""Fetching from a database only the rows that can be new, where a key or a date allows it."""

from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.models.model import Model
from farout.tables.database.address import as_database
from farout.tables.notation import UNKNOWN
from farout.watching.learning import calendar_of
from farout.watching.memory import UNDATED
from farout.watching.progress import Progress
from farout.watching.rows import Marked

# A table of up to this many rows is always read whole, so that an edit to any of them is seen.
SMALL = 10_000
# So many keys, or periods, before the last that was seen are fetched again. Transactions commit out
# of order, and the latest rows are those that get corrected.
KEYS_BACK, PERIODS_BACK = 1000, 2
# A key counts the rows if it uses this share of its range, and follows any dates this well.
DENSE, RISING = 0.5, 0.9
NEVER = -UNDATED


def narrowed(table: Any, progress: Progress, model: Model, rows: int) -> tuple[Any, int]:
    """What to open, of a table that had so many rows, and the first period that it gives whole."""
    database, calendar = as_database(table), calendar_of(model)
    if database is None or database.start or rows <= SMALL:
        return table, UNDATED
    if progress.last_key is not None:
        return database.since(progress.key[0], progress.last_key - KEYS_BACK), NEVER
    if calendar and len(names := calendar.clock.names) == 1:
        formats = (model.notations or {}).get(names[0], UNKNOWN).formats
        # Dates that are stored as text sort as dates only if they begin with the year.
        if formats and all(each.startswith("%Y-%m-%d") for each in formats):
            first = progress.newest - PERIODS_BACK
            # A day more, for a server in another zone.
            start = calendar.start(first).astype("datetime64[D]") - 1
            return database.since(names[0], start.item()), first
    return table, UNDATED


def counting_key(rows: Marked, progress: Progress) -> int | None:
    """The last key of the first table's rows, if their key counts them as they come."""
    keys = _whole_keys(rows, progress)
    if len(keys) < 2 or len(keys) < DENSE * (int(keys.max()) - int(keys.min())):
        return None
    periods = rows.marks["period"].rank().to_numpy()
    if np.ptp(periods) and np.corrcoef(keys, periods)[0, 1] < RISING:
        return None
    return int(keys.max())


def last_key(rows: Marked, progress: Progress) -> int | None:
    """With these rows too. A stray key far beyond the others must not hide those to come."""
    if (last := progress.last_key) is None:
        return None
    keys = np.sort(_whole_keys(rows, progress))
    for key in keys[keys > last].tolist():
        if key - last > KEYS_BACK and 2 * np.count_nonzero(keys >= key) < max(len(keys), KEYS_BACK):
            break
        last = key
    return last


def _whole_keys(rows: Marked, progress: Progress) -> Ints:
    keys = rows.rows.get_column(progress.key[0]) if len(progress.key) == 1 else pl.Series()
    return keys.to_numpy() if keys.dtype.is_integer() and not keys.has_nulls() else np.empty(0, int)
