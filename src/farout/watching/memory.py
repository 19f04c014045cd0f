"""The rows that a watch remembers, period by period, and so which rows of a table it has not seen.

A period that is given just as it was last time is passed over, on a quick digest. So the old rows
of a grown table are read and no more, and a table of only the latest batch touches nothing else.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.engine.repeats import row_hashes
from farout.engine.table import Table
from farout.errors import InputError
from farout.models.shifts.periods import Calendar
from farout.tables.excerpts import excerpt
from farout.tables.source import FramePart, Part, as_floats, is_quantity
from farout.tables.written import beside
from farout.text import counted
from farout.watching import fingerprints
from farout.watching.matching import WHOLE, Matching, cell
from farout.watching.progress import Progress
from farout.watching.rows import Marked
from farout.watching.state import State

UNDATED = -(2**62)
"""The period of the rows that have no date."""
# The latest rows that are remembered, the cells that are kept of them, and the latest periods that
# are at least counted.
MOST_ROWS, MOST_CELLS, MOST_PERIODS = 2_000_000, 2_000_000, 50_000


@dataclass(frozen=True, eq=False)
class Unseen:
    rows: Marked
    """In the table's order, with their `position`, `line`, `file` and the marks of `Matching`."""
    counts: dict[int, int]
    """The rows that each of their periods now has."""
    gone: pl.Series
    """The contents of the rows that were deleted, or whose labels were edited."""
    reshaped: bool
    """Whether the table has other columns than last time."""
    notes: list[str]


class _Period(NamedTuple):
    rows: int
    digest: int
    remembered: int
    """The rows whose hashes are kept."""


class Memory:
    def __init__(self, state: State, progress: Progress, calendar: Calendar | None) -> None:
        self._state, self._progress, self._calendar = state, progress, calendar
        stored = state.execute(
            "SELECT period, rows, digest, coalesce(length(contents), 0) / 8 FROM periods"
        )
        self._periods = {period: _Period(*facts) for period, *facts in stored}

    @property
    def rows(self) -> int:
        return sum(period.rows for period in self._periods.values())

    def unseen(
        self, table: Table, conform: Callable[[pl.DataFrame], pl.DataFrame], first: int = UNDATED
    ) -> Unseen:
        """The rows that are new or changed, which are remembered from now on. The table may lack
        rows of the periods before the `first`."""
        progress, schema = self._progress, table.source.schema
        names = [name for name in progress.compared if name in schema]
        reshaped, progress.hashed = set(names) != set(progress.hashed), names
        work = partial(_digests, self._calendar, names)
        parts = list(table.mapper(work, table.source.parts, "Comparing rows"))
        tally = pl.concat(digests for _, digests in parts).group_by("period").agg(pl.all().sum())
        given = {period: (rows, digest) for period, rows, digest in tally.iter_rows()}
        wanted, notes = self._worth_reading(given, table.source.name)
        rows = _rows_in(table, [periods for periods, _ in parts], wanted, progress.key)
        rows = self._hashed(Marked(conform(rows.rows), rows.marks), names)

        same_key = self._with_keys(rows.marks["identity"], wanted)
        moved = sorted({*same_key["period"]} - given.keys())
        restates = len(given.keys() & self._periods.keys() - {UNDATED}) > 1 or reshaped
        matching = Matching(
            progress.measures, bool(progress.key), bool(self._calendar), restates, first
        )
        old = self._recalled([*wanted, *moved])
        marks, staying = matching.marked(rows.marks, old)
        left = pl.concat([staying["content"], marks["content"], marks["was"].drop_nulls()])
        gone = old["content"].filter(~old["content"].is_in(left.implode()))
        still_there = same_key.filter(~pl.col("period").is_in(moved))["identity"].implode()
        copy = pl.col("copy") | (~pl.col("changed") & pl.col("identity").is_in(still_there))

        digests = dict.fromkeys(moved, 0) | {period: given[period][1] for period in wanted}
        counts = self._remember(pl.concat([staying, marks.select(staying.columns)]), digests)
        unseen = Marked(rows.rows, marks.with_columns(copy=copy)).where(~pl.col("seen"))
        return Unseen(unseen, counts, gone, reshaped, notes)

    def _worth_reading(
        self, given: dict[int, tuple[int, int]], name: str
    ) -> tuple[list[int], list[str]]:
        """The periods that differ from last time, but for old ones whose rows are forgotten."""
        wanted, unjudged, room = [], 0, MOST_ROWS
        dated = self._periods.keys() - {UNDATED}
        oldest = min(dated) if len(dated) >= MOST_PERIODS else UNDATED
        for period, (rows, digest) in sorted(given.items(), reverse=True):
            if period == UNDATED and rows > MOST_ROWS:
                raise InputError(
                    f"{name} has {rows:,} rows without a date, and a watch remembers {MOST_ROWS:,}."
                    " Name the column of dates (--time), or give only the latest batch."
                )
            known = self._periods.get(period)
            if UNDATED < period < oldest or (known and known.digest == digest):
                continue
            forgotten = known and not known.remembered and rows >= WHOLE * known.rows > 0
            if forgotten or (not self._periods and room <= 0 and period != UNDATED):
                unjudged += max(rows - known.rows, 0) if known else 0
                self._state.execute(_COUNT_ONLY, (period, rows, digest))
            else:
                wanted.append(period)
                room -= rows
        said = f"{counted(unjudged, 'row')} not judged: dated before the rows that are remembered."
        return wanted, [said] * bool(unjudged)

    def _hashed(self, rows: Marked, names: Sequence[str]) -> Marked:
        measures, key, frame = self._progress.measures, self._progress.key, rows.rows
        labels = fingerprints.of_rows(frame, [name for name in names if name not in measures])
        labels += (zeros := fingerprints.of_last_zeros(frame, key))
        own = [name for name in names if name in measures]
        unread = [each for each in map(beside, own) if each in frame.columns]
        content = labels + fingerprints.of_rows(frame, own + unread)
        cells = {
            cell(at): as_floats(frame.get_column(name)).fill_null(np.nan)
            if name in names and is_quantity(frame.schema[name])
            else pl.lit(np.nan)
            for at, name in enumerate(measures)
        }
        identity = fingerprints.of_rows(frame, key) + zeros if key else labels
        return rows.marking(identity=identity, content=content, **cells)

    def _with_keys(self, identities: pl.Series, besides: Sequence[int]) -> pl.DataFrame:
        """The `period` and `identity` of the rows of other periods that have one of these keys."""
        others = self._periods.keys() - set(besides) if self._progress.key else ()
        known = self._recalled(sorted(others) if len(identities) else [], hashes_only=True)
        return known.filter(pl.col("identity").is_in(identities.implode()))

    def _recalled(self, periods: Sequence[int], hashes_only: bool = False) -> pl.DataFrame:
        width = 0 if hashes_only else len(self._progress.measures)
        query = f"SELECT identities, contents, {'cells' if width else 'NULL'} FROM periods"
        periods = [each for each in periods if self._periods.get(each, _UNKNOWN).remembered]
        stored = [
            self._state.execute(f"{query} WHERE period = ?", (p,)).fetchone() for p in periods
        ]
        sizes = np.array([self._periods[period].remembered for period in periods], np.int64)
        cells = np.full((int(sizes.sum()), width), np.nan)
        for stop, size, (_, _, kept) in zip(np.cumsum(sizes), sizes, stored, strict=True):
            own = np.frombuffer(kept or b"", "<f8").reshape(size, -1)
            cells[stop - size : stop, : own.shape[1]] = own
        hashes = [np.frombuffer(b"".join(each[at] for each in stored), "<u8") for at in (0, 1)]
        return pl.DataFrame(
            {"period": np.repeat(np.array(periods, np.int64), sizes)}
            | dict(zip(("identity", "content"), hashes, strict=True))
            | {cell(at): cells[:, at] for at in range(width)}
        )

    def _remember(self, rows: pl.DataFrame, digests: dict[int, int]) -> dict[int, int]:
        """Store all the rows of some periods, forget the oldest, and give each period's count."""
        rows, counts = rows.sort("period", maintain_order=True), {}
        periods, *hashes = (each.to_numpy() for each in rows["period", "identity", "content"])
        measures = [rows[cell(at)].to_numpy() for at in range(len(self._progress.measures))]
        cells = np.column_stack([np.empty((len(periods), 0)), *measures])
        for period, digest in digests.items():
            start, stop = np.searchsorted(periods, [period, period + 1]).tolist()
            start = max(start, stop - MOST_ROWS) if period == UNDATED else start
            known = self._periods.get(period, _UNKNOWN)
            counts[period] = stop - start + known.rows - known.remembered
            own = cells[start:stop].astype("<f8")
            kept = [each[start:stop].astype("<u8").tobytes() for each in hashes]
            kept.append(own.tobytes() if own.size <= MOST_CELLS else b"")
            self._state.execute(_WHOLE_PERIOD, (period, counts[period], digest, *kept))
        if digests:
            self._forget()
        return counts

    def _forget(self) -> None:
        execute = self._state.execute
        for blob, most, lost in (
            ("cells", MOST_CELLS, "cells = NULL"),
            ("contents", MOST_ROWS, "cells = NULL, contents = NULL, identities = NULL"),
        ):
            newer = f"sum(length({blob})) OVER (ORDER BY period DESC) - length({blob})"
            sizes = f"SELECT period, {newer} AS newer FROM periods WHERE {blob} IS NOT NULL"
            beyond = f"SELECT period FROM ({sizes}) WHERE newer >= ? AND period != {UNDATED}"
            execute(f"UPDATE periods SET {lost} WHERE period IN ({beyond})", (8 * most,))
        last = "SELECT period FROM periods ORDER BY period DESC LIMIT 1 OFFSET ?"
        execute(
            f"DELETE FROM periods WHERE period <= ({last}) AND period != {UNDATED}", (MOST_PERIODS,)
        )


_UNKNOWN = _Period(0, 0, 0)
_COUNT_ONLY = "REPLACE INTO periods VALUES (?, ?, ?, NULL, NULL, NULL)"
_WHOLE_PERIOD = "REPLACE INTO periods VALUES (?, ?, ?, ?, ?, ?)"


def _digests(
    calendar: Calendar | None, names: Sequence[str], part: Part
) -> tuple[Ints, pl.DataFrame]:
    """Each row's period, and each period's `rows` and `digest`. Polars' hashes may change with its
    version, which then costs one closer look."""
    frame, periods = part.read(names), np.full(part.rows, UNDATED)
    if calendar and set(calendar.clock.names) <= set(names):
        dated = calendar.periods(frame)
        periods = np.where(np.isnan(dated), UNDATED, dated).astype(np.int64)
    hashes = row_hashes(names, FramePart(frame)).view(np.int64)
    rows = pl.DataFrame({"period": periods, "digest": hashes})
    return periods, rows.group_by("period").agg(
        rows=pl.len().cast(pl.Int64), digest=pl.sum("digest")
    )


def _rows_in(
    table: Table, periods: Sequence[Ints], wanted: Sequence[int], key: Sequence[str]
) -> Marked:
    frames, marks = [], []
    for part, start, file, own in zip(
        table.source.parts, table.starts, table.files, periods, strict=False
    ):
        rows = np.flatnonzero(np.isin(own, wanted))
        if len(rows):
            frames.append(excerpt(part, rows, key))
        lines = part.lines(rows) if len(rows) else None
        marks.append(
            pl.DataFrame({"position": rows + start, "period": own[rows]}).with_columns(
                line=pl.lit(lines, pl.Int64), file=pl.lit(file, pl.String)
            )
        )
    frame = pl.concat(frames) if frames else pl.DataFrame(schema=table.source.schema)
    return Marked(frame, pl.concat(marks))
