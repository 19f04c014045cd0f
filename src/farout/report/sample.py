"""A bounded sample of a scanned table: the backdrop of every plot, and where similar rows come
from. It is the sample that roles were inferred from, so it costs no further pass."""

from dataclasses import replace

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.tables.batch import Batch, encode, encoded
from farout.tables.layout import Column
from farout.view import View


class Sample:
    def __init__(self, result: View) -> None:
        self._result = result
        self.frame, self.rows = result.table.sample, result.table.sampled_rows
        self.columns: dict[str, Column] = {
            column.name: column for column in (*result.roles, *result.data.layout)
        }
        self._values: dict[str, Floats] = {}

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
        labels = self._result.data.groups
        if group is None or labels is None:
            return np.ones(self.frame.height, np.bool_)
        chosen: Bools = self.groups == labels.index(group)
        return chosen

    @cached_property
    def groups(self) -> Ints:
        grouping = self._result.grouping
        return np.zeros(self.frame.height, int) if grouping is None else grouping.codes(self.frame)
