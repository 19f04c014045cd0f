"""Rows in the order of their series and time, and arithmetic that stays within each series."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from farout.arrays import Array, Bools, Floats, Ints
from farout.caching import cached_property
from farout.engine.groups import Groups

# Up to this many rows, sorting each window is quicker than updating it. So many cells are sorted at
# a time, which stay in cache.
SORTED_WINDOW, SORTED_CELLS = 64, 1 << 17
# A spread is worked out at every few rows, and long tables are followed in pieces of so many.
SPREAD_STRIDE, PIECE_ROWS = 5, 60_000
# Up to this many readings in a row are a spike, and more are a fault that lasts.
SPIKE_ROWS = 3
# A series that does a thing more often than this does so by nature.
FEW_TIMES = 6
# A leap is this many of the steps that a series usually takes.
LEAP_STEPS = 8.0
# A record is regular where this share of its steps are equal.
REGULAR = 0.8


def smallest_step(sizes: Floats) -> float:
    """Of those that are not 0, if there are any: the last digit in which a measure moves."""
    return float(np.min(sizes, where=sizes > 0, initial=np.inf)) if (sizes > 0).any() else 0.0


def correlations(lines: Floats) -> tuple[Floats, Floats]:
    """Of lines that are centred on 0; and the size of each."""
    products = lines @ lines.T
    sizes = np.sqrt(np.diag(products)) + 1e-150
    return products / np.outer(sizes, sizes), sizes


def quantiles_of(groups: Groups, values: Floats, shares: Sequence[float]) -> Floats:
    """Groups by shares, of the finite values; NaN for a group that has none."""
    quantiles = np.full((groups.total, len(shares)), np.nan)
    for members, ordered, sizes in groups.sorted(values):
        quantiles[members] = _in_sorted(ordered, sizes[:, None], np.array(shares))
    return quantiles


def quantiles_of_lines(lines: Floats, shares: Sequence[float]) -> Floats:
    """Lines by shares, of the values that are not NaN."""
    sizes = np.count_nonzero(~np.isnan(lines), axis=1)
    return _in_sorted(np.sort(lines), sizes[:, None], np.array(shares))


def trailing_quantiles(values: Floats, size: int, share: float) -> Floats:
    """A quantile of the values that are not NaN in the window that ends at each one."""
    if size > SORTED_WINDOW or not len(values):
        column = pl.Series(values, nan_to_null=True)
        rolled = column.rolling_quantile(share, "linear", size, min_samples=1)
        return np.asarray(rolled.fill_null(np.nan).to_numpy())
    padded = np.concatenate([np.full(size, np.nan), values])
    windows, known = sliding_window_view(padded[1:], size), np.cumsum(~np.isnan(padded))
    sizes, step = (known[size:] - known[:-size])[:, None], SORTED_CELLS // size
    blocks = [
        _in_sorted(np.sort(windows[at : at + step]), sizes[at : at + step], np.array([share]))
        for at in range(0, len(values), step)
    ]
    return np.concatenate(blocks)[:, 0]


def _sums(values: Array, rows: int) -> Array:
    """Of the window that ends at each value, by doubling. A running sum would lose small values
    to the large ones before them."""
    if rows == 1:
        return values
    half = _sums(values, rows // 2)
    sums = half.copy()
    sums[rows // 2 :] += half[: -(rows // 2)]
    if rows % 2:
        sums[rows - 1 :] += values[: 1 - rows]
    return sums


def _in_sorted(ordered: Floats, sizes: Ints, shares: Floats) -> Floats:
    """Lines by shares: interpolated quantiles of the first `sizes` values of each line."""
    at = np.maximum(sizes - 1, 0) * shares
    rank = at.astype(np.int64)
    rest, cell = at - rank, rank + np.arange(0, ordered.size, ordered.shape[1])[:, None]
    low, high = ordered.take(cell), ordered.take(cell + (rest > 0))
    with np.errstate(invalid="ignore"):
        return np.asarray(low + rest * (high - low))


@dataclass(frozen=True, eq=False)
class Sequences:
    series: Ints
    """Each row's series, ascending."""
    time: Floats
    """Ascending within each series."""
    offset: Floats | None = None
    """What the local clock adds to each time, where times have a zone."""
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """What others worked out from the times."""

    @classmethod
    def sorting(cls, series: Ints, time: Floats, ties: Array) -> tuple["Sequences", Ints]:
        """The rows that have a time and a series, and where each came from."""
        if len(time) and series.min() >= 0 and np.isfinite(time).all():
            # Most tables come series by series, or else time by time.
            ascending = (np.diff(series) >= 0).all()
            order = np.arange(len(time)) if ascending else Groups(series).order
            rows = cls(series[order], time[order])
            if not (rows.changes(rows.time) <= 0).any():
                return rows, order
        frame = pl.DataFrame({"series": series, "time": time, "ties": ties}).with_row_index("row")
        frame = frame.filter(pl.col("series") >= 0, pl.col("time").is_finite())
        order = frame.sort("series", "time", "ties")["row"].to_numpy().astype(np.int64)
        return cls(series[order], time[order]), order

    def __len__(self) -> int:
        return len(self.time)

    def take(self, kept: Bools | Ints | slice) -> "Sequences":
        if isinstance(kept, np.ndarray) and kept.dtype == bool and kept.all():
            return self  # Measures without gaps share all that is worked out from the times.
        offset = None if self.offset is None else self.offset[kept]
        return Sequences(self.series[kept], self.time[kept], offset)

    @property
    def local(self) -> Floats:
        """The times that days and weeks go by."""
        return self.time if self.offset is None else self.time + self.offset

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
    def lengths(self) -> Ints:
        """For each row, how many rows its series has."""
        return self.span[1] - self.span[0] + 1

    @cached_property
    def pieces(self) -> list[tuple[slice, "Sequences"]]:
        """The rows in pieces of whole series, whose arrays are small enough to stay in cache."""
        cuts = np.linspace(0, len(self), max(len(self) // PIECE_ROWS, 1), endpoint=False)
        starts = np.unique(self.span[0][cuts.astype(np.int64)]).tolist() if len(self) else []
        parts = map(slice, starts, [*starts[1:], None])
        return [(own, self.take(own) if starts[1:] else self) for own in parts]

    def holding(self, chosen: Bools) -> list[slice]:
        """The series that hold any of the chosen rows."""
        firsts = np.unique(self.span[0][chosen]).tolist()
        return [slice(first, int(self.span[1][first]) + 1) for first in firsts]

    @cached_property
    def stamps(self) -> Ints:
        """A number for each row, which the rows of other series at its time share."""
        return np.asarray(np.unique(self.time).searchsorted(self.time))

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

    @property
    def is_regular(self) -> bool:
        return self.regularity >= REGULAR

    def shifted(self, values: Floats, lag: int) -> Floats:
        """Each row's value `lag` rows earlier in its series, or NaN."""
        room = self._behind if lag > 0 else self._ahead
        return np.where(room >= abs(lag), np.roll(values, lag), np.nan)

    def changes(self, values: Floats) -> Floats:
        """From the row before; NaN at the first of a series."""
        changes = np.empty(len(values))
        np.subtract(values[1:], values[:-1], out=changes[1:])
        changes[self.begins] = np.nan
        return changes

    def rolling(
        self, values: Floats, rows: int, share: float = 0.5, centred: bool = True
    ) -> Floats:
        """A quantile of the values in a window of rows: around each row, or else ending at it."""
        reach = min(rows // 2 if centred else rows - 1, self._longest)
        padded, places = self._padded(values, reach)
        size, ahead = (2 * reach + 1, reach) if centred else (reach + 1, 0)
        return trailing_quantiles(padded, size, share)[places + ahead]

    def spread(self, sizes: Floats, rows: int, share: float) -> Floats:
        """As a centred `rolling`, but worked out at every few rows: a spread changes slowly."""
        padded, places = self._padded(sizes, reach := min(rows // 2, self._longest))
        windows = sliding_window_view(np.append(np.full(reach, np.nan), padded), 2 * reach + 1)
        anew = self._behind % SPREAD_STRIDE == 0
        middles = places[anew] + np.minimum(self._ahead[anew], SPREAD_STRIDE // 2)
        blocks = np.array_split(middles, 1 + len(middles) * rows // SORTED_CELLS)
        spreads = np.concatenate([quantiles_of_lines(windows[at], [share]) for at in blocks])
        return np.asarray(spreads[np.cumsum(anew) - 1, 0])

    def smoothed(self, values: Floats, rows: int) -> Floats:
        """The mean in a window around each row, which reaches one further back if it is even."""
        padded, places = self._padded(values, rows)
        known, ends = ~np.isnan(padded), places + (rows - 1) // 2
        total, count = _sums(np.where(known, padded, 0), rows), _sums(known.view(np.uint8), rows)
        return np.asarray((total / np.maximum(count, 1))[ends])

    def overall(self, values: Floats, share: float = 0.5) -> Floats:
        """For each row, a quantile of its series."""
        return np.asarray(quantiles_of(self._groups, values, [share])[self._numbers, 0])

    def quantiles(self, values: Floats, shares: Sequence[float]) -> Floats:
        """As `overall`, with a line for each share."""
        return np.asarray(quantiles_of(self._groups, values, shares)[self._numbers].T)

    def split(self, firsts: Bools) -> "Sequences":
        """With a further series from each of these rows on."""
        return replace(self, series=np.cumsum(self.begins | firsts) - 1) if firsts.any() else self

    def neighbours(self, usable: Bools) -> tuple[Ints, Ints]:
        """For each row, the nearest other usable row before and after it in its series, or -1."""
        rows, (first, last) = np.arange(len(self)), self.span
        before = np.maximum.accumulate(np.where(usable, rows, -1))
        after = np.minimum.accumulate(np.where(usable, rows, len(self))[::-1])[::-1]
        before, after = np.append(-1, before[:-1]), np.append(after[1:], len(self))
        return np.where(before >= first, before, -1), np.where(after <= last, after, -1)

    @cached_property
    def _behind(self) -> Ints:
        """How many rows of its series come before each row."""
        return np.arange(len(self)) - self.span[0]

    @cached_property
    def _ahead(self) -> Ints:
        return self.span[1] - np.arange(len(self))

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
        return int((self.lengths - 1).max(initial=0))

    def _padded(self, values: Floats, gap: int) -> tuple[Floats, Ints]:
        """The values with `gap` NaNs after each series, and where each now stands."""
        places = np.arange(len(self)) + gap * self._numbers
        padded = np.full(len(self) + gap * self._groups.total, np.nan)
        padded[places] = values
        return padded, places
