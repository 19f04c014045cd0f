"""Rows in the order of their series and time, and arithmetic that stays within each series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from farout.arrays import Array, Bools, Floats, Ints
from farout.caching import cached_property
from farout.engine.groups import Groups


def quantiles_of(groups: Groups, values: Floats, shares: Sequence[float]) -> Floats:
    """Groups by shares, of the finite values; NaN for a group that has none."""
    quantiles = np.full((groups.total, len(shares)), np.nan)
    for members, ordered, sizes in groups.sorted(values):
        at = (sizes[:, None] - 1).clip(min=0) * np.array(shares)
        low, high = (
            np.take_along_axis(ordered, each(at).astype(np.int64), 1)
            for each in (np.floor, np.ceil)
        )
        with np.errstate(invalid="ignore"):
            quantiles[members] = low + at % 1 * (high - low)
    return quantiles


@dataclass(frozen=True, eq=False)
class Sequences:
    series: Ints
    """Each row's series, ascending."""
    time: Floats
    """Ascending within each series."""

    @classmethod
    def sorting(cls, series: Ints, time: Floats, ties: Array) -> tuple["Sequences", Ints]:
        """The rows that have a time and a series, and where each came from."""
        frame = pl.DataFrame({"series": series, "time": time, "ties": ties}).with_row_index("row")
        frame = frame.filter(pl.col("series") >= 0, pl.col("time").is_finite())
        order = frame.sort("series", "time", "ties")["row"].to_numpy().astype(np.int64)
        return cls(series[order], time[order]), order

    def __len__(self) -> int:
        return len(self.time)

    def take(self, kept: Bools | Ints | slice) -> "Sequences":
        return Sequences(self.series[kept], self.time[kept])

    @cached_property
    def begins(self) -> Bools:
        """Which rows are the first of their series."""
        return np.asarray(np.diff(self.series, prepend=-1) != 0)

    @cached_property
    def span(self) -> tuple[Ints, Ints]:
        """For each row, the first and the last row of its series."""
        starts = np.flatnonzero(self.begins)
        sizes = np.diff(starts, append=len(self))
        return starts.repeat(sizes), (starts + sizes - 1).repeat(sizes)

    @cached_property
    def step(self) -> float:
        """The usual time from one row to the next."""
        steps = self.changes(self.time)
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0

    @property
    def regularity(self) -> float:
        """The share of the steps that are about the usual one."""
        steps = self.changes(self.time)[~self.begins]
        return float(np.mean(np.abs(steps / self.step - 1) < 0.15)) if len(steps) else 0.0

    def shifted(self, values: Floats, lag: int) -> Floats:
        """Each row's value `lag` rows earlier in its series, or NaN."""
        at = np.arange(len(self)) - lag
        inside = at >= self.span[0] if lag > 0 else at <= self.span[1]
        return np.where(inside, values.take(at, mode="clip"), np.nan)

    def changes(self, values: Floats) -> Floats:
        """From the row before; NaN at the first of a series."""
        return np.where(self.begins, np.nan, np.diff(values, prepend=np.nan))

    def rolling(
        self, values: Floats, rows: int, share: float = 0.5, centred: bool = True
    ) -> Floats:
        """A quantile of the values in a window of rows: around each row, or else ending at it."""
        reach = min(rows // 2 if centred else rows - 1, self._longest)
        padded, places = self._padded(values, reach)
        # Polars is several times quicker with a window that ends at its row than a centred one.
        size, ahead = (2 * reach + 1, reach) if centred else (reach + 1, 0)
        column = pl.Series(padded, nan_to_null=True)
        quantiles = column.rolling_quantile(share, "linear", size, min_samples=1)
        return np.asarray(quantiles.fill_null(np.nan).to_numpy()[places + ahead])

    def smoothed(self, values: Floats, rows: int) -> Floats:
        """The mean in a window around each row, which reaches one further back if it is even."""
        padded, places = self._padded(values, rows)
        known, ends = ~np.isnan(padded), places + (rows - 1) // 2
        total, count = (
            np.convolve(each, np.ones(rows))[ends] for each in (np.where(known, padded, 0), known)
        )
        return np.asarray(total / np.maximum(count, 1))

    def overall(self, values: Floats, share: float = 0.5) -> Floats:
        """For each row, a quantile of its series."""
        return np.asarray(quantiles_of(self._groups, values, [share])[self._numbers, 0])

    def neighbours(self, usable: Bools) -> tuple[Ints, Ints]:
        """For each row, the nearest other usable row before and after it in its series, or -1."""
        rows, (first, last) = np.arange(len(self)), self.span
        before = np.maximum.accumulate(np.where(usable, rows, -1))
        after = np.minimum.accumulate(np.where(usable, rows, len(self))[::-1])[::-1]
        before, after = np.append(-1, before[:-1]), np.append(after[1:], len(self))
        return np.where(before >= first, before, -1), np.where(after <= last, after, -1)

    @cached_property
    def _numbers(self) -> Ints:
        """Each row's series, counted from 0 without gaps."""
        return np.cumsum(self.begins) - 1

    @cached_property
    def _groups(self) -> Groups:
        count = int(self.begins.sum())
        return Groups(self._numbers if count > 1 else None, max(count, 1))

    @cached_property
    def _longest(self) -> int:
        return int((self.span[1] - self.span[0]).max(initial=0))

    def _padded(self, values: Floats, gap: int) -> tuple[Floats, Ints]:
        """The values with `gap` NaNs after each series, and where each now stands."""
        places = np.arange(len(self)) + gap * self._numbers
        padded = np.full(len(self) + gap * self._groups.total, np.nan)
        padded[places] = values
        return padded, places
