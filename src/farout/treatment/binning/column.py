"""One column's bins, and the values that they give."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.engine.groups import Groups
from farout.engine.passes import BLOCK_ROWS
from farout.tables.batch import as_labels
from farout.threads import in_blocks
from farout.treatment.binning.decimals import shortened
from farout.treatment.binning.tally import slots

To: TypeAlias = Literal["mean", "median", "edge", "label"]
Binning: TypeAlias = Literal["width", "count", "hierarchical", "optimal", "edges"]


@dataclass(frozen=True, kw_only=True, eq=False)
class ColumnBins:
    """Arrays of groups by bins. A group with fewer bins than others is padded with NaN.

    A bin holds its low edge and not its high one, but a group's last bin holds both.
    """

    binning: Binning
    low: Floats
    high: Floats
    count: Ints
    minimum: Floats
    """With the other statistics, NaN for an empty bin."""
    maximum: Floats
    mean: Floats
    median: Floats

    @cached_property
    def real(self) -> Bools:
        """Which bins are not padding."""
        return ~np.isnan(self.low)

    @cached_property
    def _cuts(self) -> Floats:
        return np.where(self.real, self.low, np.inf)[:, 1:].copy()

    @cached_property
    def _tops(self) -> Floats:
        tops: Floats = np.fmax.reduce(self.high, axis=1)
        return tops

    def covers(self, groups: Ints | None = None) -> Bools:
        """Which rows are in a group that has bins."""
        covered: Bools = Groups(groups).each(np.append(self.real[:, 0], False))
        return covered

    def beyond(self, values: Floats, groups: Ints | None = None) -> Bools:
        """Which values lie outside the outer edges."""
        each = Groups(groups).each
        outside: Bools = (values < each(self.low[:, 0])) | (values > each(self._tops))
        return outside

    def locate(self, values: Floats, groups: Ints | None = None) -> Ints:
        """Each value's place in the flattened arrays: with one group, the number of its bin.

        A value beyond the edges joins the nearest bin, unless the user set the edges. Then it
        gets -1, as does one that is missing or infinite, or whose group has no bins.
        """
        placed = np.isfinite(values) & self.covers(groups)
        if self.binning == "edges":
            placed &= ~self.beyond(values, groups)
        places = slots(self._cuts, values, groups)
        return places if placed.all() else np.where(placed, places, -1)

    @cached_property
    def boundaries(self) -> tuple[Floats, Floats]:
        """What smoothing to an edge chooses from. Bins that were drawn around their values end
        at the least and greatest of those."""
        if self.binning in ("width", "edges"):
            return self.low, self.high
        return self.minimum, self.maximum

    @cached_property
    def centres(self) -> dict[str, Floats]:
        """The mean and the median. For an empty bin both are its middle, if it has one."""
        with np.errstate(invalid="ignore"):
            middle = self.low / 2 + self.high / 2
        return {
            "mean": np.where(self.count > 0, self.mean, middle),
            "median": np.where(self.count > 0, self.median, middle),
        }

    def smooth(self, values: Floats, to: To = "mean", groups: Ints | None = None) -> Floats:
        """The values after smoothing to "mean", "median" or "edge"; one in no bin stays."""
        smoothed = np.empty(len(values))

        def fill(start: int, stop: int) -> None:
            members = None if groups is None else groups[start:stop]
            smoothed[start:stop] = self._smoothed(values[start:stop], to, members)

        in_blocks(fill, len(values), BLOCK_ROWS)
        return smoothed

    def _smoothed(self, values: Floats, to: To, groups: Ints | None) -> Floats:
        places = self.locate(values, groups)
        if to == "edge":
            low, high = (each.ravel()[places] for each in self.boundaries)
            with np.errstate(over="ignore", invalid="ignore"):
                new = np.where(high - values < values - low, high, low)
        else:
            new = self.centres[to].take(places)
        moved = (places >= 0) & np.isfinite(new)
        return new if moved.all() else np.where(moved, new, values)

    @cached_property
    def labels(self) -> pl.Series:
        """In the order of the flattened arrays, as in "[10, 20)"; null for padding."""
        low, high = (as_labels(pl.Series(edges.ravel())) for edges in self._shown_edges())
        last = pl.Series(np.diff(self.real, axis=1, append=False).ravel())
        closing = pl.when(last).then(pl.lit("]")).otherwise(pl.lit(")"))
        return pl.select(pl.format("[{}, {}{}", low, high, closing)).to_series()

    def label(self, values: Floats, groups: Ints | None = None) -> pl.Series:
        """Each value's label. A value in no bin is spelled out, and a missing one is null."""
        places = self.locate(values, groups)
        labels = self.labels.gather(np.maximum(places, 0))
        loose = np.flatnonzero(places < 0)
        return labels.scatter(loose, as_labels(pl.Series(values[loose])))

    def _shown_edges(self) -> tuple[Floats, Floats]:
        if self.binning == "edges":
            return self.low, self.high
        ends = np.full((len(self.low), 1), np.nan)
        edges = np.hstack([self.low[:, :1], self.high])
        below = np.fmax.accumulate(np.hstack([ends, self.maximum]), axis=1)
        above = np.fmin.accumulate(np.hstack([self.minimum, ends])[:, ::-1], axis=1)[:, ::-1]
        # The last edge may equal the greatest value.
        below = np.where(np.isnan(above), np.nextafter(below, -np.inf), below)
        widths = self.high / 2 - self.low / 2
        width = np.fmin(np.hstack([ends, widths]), np.hstack([widths, ends]))
        below, above = np.fmax(below, -np.inf), np.fmin(above, np.inf)
        shown = shortened(*(each.ravel() for each in (edges, below, above, width)))
        shown = shown.reshape(edges.shape)
        return shown[:, :-1], shown[:, 1:]
