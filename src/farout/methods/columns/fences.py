"""Limits for each column and group, and how values are judged against them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.caching import cached_property
from farout.engine.data import Data
from farout.engine.groups import Groups
from farout.engine.outside import beyond, outside
from farout.engine.passes import BLOCK_ROWS
from farout.engine.tails import Tail, tails_beyond
from farout.findings.found import INFINITE_REASON, TOP_SCORE, Choice, Found
from farout.methods.protocol import Fitted, Recalled, Verdict
from farout.requiring import require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.threads import in_blocks, on_threads

# A constant column has no spread, so a departure is scored in this share of its value.
CONSTANT_UNIT = 1e-3
CONSTANT_REASON = "{column} is {value}, but has always been {expected}."


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Arrays of columns by groups. Pairs hold the low side, then the high side.

    A value's score is how many `unit`s it lies beyond `start`. It is flagged past `reach` of
    them, and is far past twice that.
    """

    expected: Floats
    start: tuple[Floats, Floats]
    unit: tuple[Floats, Floats]
    reach: float | Floats
    statistics: Mapping[str, Floats]
    """What a reader needs to check the limits by hand."""
    notes: tuple[str, ...] = ()
    exact: tuple[Floats, Floats] | None = None
    """The limits themselves, if they are not at `reach`."""

    @classmethod
    def around(
        cls,
        centre: Floats,
        spread: Floats,
        reach: float | Floats,
        statistics: Mapping[str, Floats],
        notes: tuple[str, ...] = (),
    ) -> "Limits":
        return cls(
            expected=centre,
            start=(centre, centre),
            unit=(spread, spread),
            reach=reach,
            statistics=statistics,
            notes=notes,
        )

    def at(self, times: float) -> Floats:
        """The low and high limits at a multiple of the reach."""
        with np.errstate(over="ignore"):
            low, high = (times * self.reach * unit for unit in self.unit)
            return np.array([self.start[0] - low, self.start[1] + high])


@dataclass(frozen=True, kw_only=True, eq=False)
class Fences(Fitted):
    """Arrays are by side (low, high), column and group. A last group of NaN serves the rows of
    groups that the fit never saw, and NaN limits flag nothing."""

    bounds: Floats
    far: Floats
    start: Floats
    unit: Floats
    expected: Floats
    statistics: Mapping[str, Floats] = field(default_factory=dict)
    reasons: tuple[str, ...]
    """The templates for a value that is too low, and too high."""

    finds_infinity = True

    def judge(self, batch: Batch) -> Verdict:
        found = partial(self._found, batch.layout, batch.groups)
        return Verdict(outside(batch, self._finite_bounds, found))

    def recalled(self, data: Data) -> list[Recalled] | None:
        if (tails := tails_beyond(data, *self._finite_bounds[..., 0])) is None:
            return None
        return list(on_threads(partial(self._in_tails, data.layout), tails.partitions))

    def score(self, batch: Batch) -> Floats:
        scores, groups, columns = np.zeros(len(batch)), Groups(batch.groups), batch.columns

        def fill(start: int, stop: int) -> None:
            best, members = scores[start:stop], groups.take(slice(start, stop))
            for column, values in enumerate(columns):
                for side in (0, 1):
                    origin, unit = (members.each(a[side, column]) for a in (self.start, self._unit))
                    np.fmax(best, _units(values[start:stop], origin, unit), out=best)
            np.minimum(best, TOP_SCORE, out=best)

        in_blocks(fill, len(batch), BLOCK_ROWS // 2)
        return scores

    def limits(self, layout: Layout) -> pl.DataFrame:
        column, group = np.nonzero(~np.isnan(self.expected))
        numbers = {"low": self.bounds[0], "high": self.bounds[1], **self.statistics}
        names = pl.Series(layout.names).gather(column)
        cells = {name: table[column, group] for name, table in numbers.items()}
        return pl.DataFrame({"column": names, "group": group, **cells})

    def check(self, layout: Layout) -> None:
        require_shape(self.expected, (len(layout), None))
        for table in self.statistics.values():
            require_shape(table, self.expected.shape)
        for table in (self.bounds, self.far, self.start, self.unit):
            require_shape(table, (2, *self.expected.shape))
        if len(self.reasons) != 2:
            raise ValueError("fences need two reasons")

    @cached_property
    def _finite_bounds(self) -> Floats:
        """So that an infinite value is outside, even where there are no limits."""
        largest = np.finfo(np.float64).max
        return np.array([np.fmax(self.bounds[0], -largest), np.fmin(self.bounds[1], largest)])

    @cached_property
    def _unit(self) -> Floats:
        """Negative on the low side, so that one formula scores both."""
        flat = CONSTANT_UNIT * np.where(self.start == 0, 1, np.abs(self.start))
        low, high = np.where(self.unit > 0, self.unit, flat)
        return np.array([-low, high])

    def _in_tails(self, layout: Layout, tails: list[Tail]) -> Recalled:
        kept = [Tail(0, np.zeros(0, np.uint32), np.zeros(0))]
        for column, rows, values in tails:
            out = beyond(values, *self._finite_bounds[:, column, 0])
            kept.append(Tail(column, rows[out], values[out]))
        rows = np.concatenate([tail.rows for tail in kept])
        return Recalled(rows, partial(self._of_tails, layout, kept))

    def _of_tails(self, layout: Layout, tails: list[Tail]) -> list[Found]:
        return [
            self._found(layout, None, column, rows.astype(np.int64), values)
            for column, rows, values in tails
        ]

    def _found(
        self, layout: Layout, groups: Ints | None, column: Ints | int, rows: Ints, values: Floats
    ) -> Found:
        group = 0 if groups is None else groups[rows] % self.expected.shape[1]
        cell = column * self.expected.shape[1] + group
        low, high = (side.take(cell) for side in self.bounds)
        above = (values > high) | (values == np.inf)
        sided = cell + above * self.expected.size
        score = _units(values, self.start.take(sided), self._unit.take(sided))
        far, infinite = self.far.take(sided), np.isinf(values)
        constant = low == high
        return Found(
            row=rows,
            kind="value",
            score=np.fmin(score, TOP_SCORE),
            far=np.where(above, values > far, values < far) | infinite,
            reason=Choice(
                (*self.reasons, CONSTANT_REASON, INFINITE_REASON),
                np.where(infinite, 3, np.where(constant, 2, above)),
            ),
            column=Choice(layout.names, np.broadcast_to(column, len(rows))),
            value=values,
            expected=self.expected.take(cell),
            low=low,
            high=high,
        )


def _units(values: Floats, origin: Floats, unit: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        units = values - origin
        units /= unit
    return units
