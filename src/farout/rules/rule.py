"""What a rules file can say about one column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats
from farout.methods.protocol import Method
from farout.rules.condition import Condition
from farout.tables.batch import encoded
from farout.tables.layout import Column, Role

Treatment: TypeAlias = Literal[
    "correct", "expected", "clip", "median", "mean", "blank", "drop", "flag"
]
TREATMENTS: tuple[Treatment, ...] = get_args(Treatment)


@dataclass(frozen=True)
class Bounds:
    """What is known of a column's values, whatever any method says."""

    low: float = -math.inf
    high: float = math.inf
    impossible: tuple[tuple[float, ...], ...] = ()
    fine: tuple[tuple[float, ...], ...] = ()
    missing: tuple[float, ...] = ()

    def is_code(self, values: Floats) -> Bools:
        return np.isin(values, self.missing)

    def is_impossible(self, values: Floats) -> Bools:
        return (values < self.low) | (values > self.high) | _within(values, self.impossible)

    def is_fine(self, values: Floats) -> Bools:
        return _within(values, self.fine)

    def sound(self, values: Floats) -> Floats:
        """With NaN for the codes and the impossible values."""
        return np.where(self.is_code(values) | self.is_impossible(values), np.nan, values)


@dataclass(frozen=True)
class Case:
    """What is known of a column's values in just the rows that meet a condition."""

    column: str
    where: Condition
    impossible: tuple[tuple[float, ...], ...] = ()
    fine: tuple[tuple[float, ...], ...] = ()
    missing: tuple[float, ...] = ()
    """The column's codes, which stay codes in every case."""

    def values(self, frame: pl.DataFrame) -> Floats:
        return encoded(frame.get_column(self.column), Column(self.column, "measure"))

    def is_impossible(self, frame: pl.DataFrame) -> Bools:
        return self._covers(frame, self.impossible)

    def is_fine(self, frame: pl.DataFrame) -> Bools:
        return self._covers(frame, self.fine)

    def fits(self, columns: Sequence[str]) -> bool:
        return self.column in columns and all(len(r) == 2 for r in (*self.impossible, *self.fine))

    def _covers(self, frame: pl.DataFrame, ranges: tuple[tuple[float, ...], ...]) -> Bools:
        values, met = self.values(frame), self.where.truth(frame).fill_null(False).to_numpy()
        # In the column's own precision, since a model of format 2 holds a Float32's ends in binary.
        single = frame.get_column(self.column).dtype == pl.Float32
        with np.errstate(over="ignore"):
            cells, ends, codes = (
                np.asarray(each, np.float32 if single else float)
                for each in (values, ranges, self.missing)
            )
        return np.asarray(_within(cells, ends) & ~np.isin(cells, codes) & met)


@dataclass(frozen=True)
class Rule:
    column: str
    bounds: Bounds = Bounds()
    role: Role | None = None
    method: Method | None = None
    treat: Treatment | Literal["keep"] | None = None
    cases: tuple[Case, ...] = ()
    rises: bool = False
    """Whether it never falls within its series."""

    @property
    def judges(self) -> bool:
        """Whether it has a say in the column's findings."""
        return bool(self.bounds != Bounds() or self.method or self.cases)


def _within(values: Floats, ranges: tuple[tuple[float, ...], ...] | Floats) -> Bools:
    inside = np.zeros(len(values), np.bool_)
    for low, high in ranges:
        inside |= (values >= low) & (values <= high)
    return inside
