"""A bounded sample of a scanned table: the backdrop of every plot, and where similar rows come
from. It is the sample that roles were inferred from, so it costs no further pass, unless it has
too few rows of a group that is wanted."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.engine.grouping import Grouping
from farout.tables.batch import Batch, encode, encoded
from farout.tables.layout import Column
from farout.tables.source import Part
from farout.view import View

# Rows fetched of each group that is wanted; fewer, down to the least, to stay within the cells.
FEWEST_GROUP_ROWS, MOST_GROUP_ROWS, GROUP_CELLS = 30, 150, 2_000_000


class Sample:
    def __init__(self, result: View, wanted: Iterable[str | None] = ()) -> None:
        """`wanted` are groups of which it is to hold enough rows, however small their share."""
        self._result, table = result, result.table
        self.frame, self.rows = table.sample, table.sampled_rows
        self.columns: dict[str, Column] = {
            column.name: column for column in (*result.roles, *result.data.layout)
        }
        self.in_time = result.timeline is not None
        self._values: dict[str, Floats] = {}
        self._series: Ints | None = None
        self._numbers = {label: at for at, label in enumerate(result.data.groups or ())}
        self._fetched: dict[int, bool] = {}
        """The groups that were fetched, and whether that gave all their rows."""
        self.groups = self._groups_of(self.frame)
        if result.grouping is not None and (lacking := self.lacking(wanted)):
            self._fetch(result.grouping, lacking)

    def lacking(self, wanted: Iterable[str | None]) -> list[int]:
        """The numbers of those groups of which the table may have rows to add."""
        if len(self.rows) == self._result.rows:
            return []
        numbers = {self._numbers[label] for label in wanted if label in self._numbers}
        sizes = np.bincount(self.groups[self.groups >= 0], minlength=len(self._numbers))
        return sorted(at for at in numbers - self._fetched.keys() if sizes[at] < MOST_GROUP_ROWS)

    def holds_all(self, group: str | None) -> bool:
        whole = len(self.rows) == self._result.rows
        return whole or (group is not None and self._fetched.get(self._numbers[group], False))

    @cached_property
    def normal(self) -> Bools:
        """Which sampled rows have no finding."""
        return ~self._result.flagged[self.rows]

    def values(self, name: str) -> Floats:
        if name not in self._values:
            self._values[name] = self.encoded(self.frame, name)
        return self._values[name]

    def encoded(self, rows: pl.DataFrame, name: str) -> Floats:
        """A column of any of the table's rows, as the numbers that methods see."""
        return encoded(rows.get_column(name), self.columns[name])

    def batch(self, chosen: Ints) -> Batch:
        """Some of the sampled rows, as the method judged them."""
        result = self._result
        return replace(
            encode(self.frame[chosen], result.data.layout),
            place=None if result.by_model else self.rows[chosen],
            groups=None if result.grouping is None else self.groups[chosen],
        )

    def in_group(self, group: str | None) -> Bools:
        """Which sampled rows are in a group; all of them for None."""
        if group is None or not self._numbers:
            return np.ones(self.frame.height, np.bool_)
        chosen: Bools = self.groups == self._numbers[group]
        return chosen

    def in_series_of(self, row: pl.DataFrame) -> Bools:
        """Which sampled rows are in the series of this one; all of them if there is only one."""
        if not (series := self._result.timeline and self._result.timeline.series):
            return np.ones(self.frame.height, np.bool_)
        if self._series is None:
            self._series = series.codes(self.frame)
        chosen: Bools = self._series == series.codes(row)[0]
        return chosen

    def _groups_of(self, frame: pl.DataFrame) -> Ints:
        grouping = self._result.grouping
        return np.zeros(frame.height, int) if grouping is None else grouping.codes(frame)

    def _fetch(self, grouping: Grouping, groups: list[int]) -> None:
        table = self._result.table
        share = GROUP_CELLS // (len(groups) * self.frame.width)
        most = min(max(share, FEWEST_GROUP_ROWS), MOST_GROUP_ROWS)
        jobs = list(zip(table.source.parts, table.starts.tolist(), strict=False))
        pieces = table.mapper(partial(_in_groups, grouping, groups, most), jobs, "Sampling")
        picked = _scattered(pl.concat(pieces), most)
        self._fetched = {at: size < most for at, size in picked["group"].value_counts().rows()}
        more = np.setdiff1d(picked["row"].to_numpy(), self.rows)
        self.frame, self.rows = pl.concat([self.frame, table.take(more)]), np.r_[self.rows, more]
        self.groups = self._groups_of(self.frame)


def _in_groups(
    grouping: Grouping, groups: list[int], most: int, job: tuple[Part, int]
) -> pl.DataFrame:
    codes = grouping.codes(job[0].read(grouping.columns))
    rows = np.flatnonzero(np.isin(codes, groups))
    return _scattered(pl.DataFrame({"row": rows + job[1], "group": codes[rows]}), most)


def _scattered(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """Up to `most` rows of each group. The choice does not depend on where the parts begin."""
    mixed = rows.sort(pl.col("row").hash(0))
    return mixed.filter(pl.int_range(pl.len()).over("group") < most)
