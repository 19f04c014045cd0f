"""From a number of bins, or the user's edges, to each column's bins and their statistics."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from farout.arrays import Floats
from farout.engine.data import Data
from farout.errors import OptionError
from farout.requiring import require_choice, require_count
from farout.treatment.binning import tally
from farout.treatment.binning.bins import Bins
from farout.treatment.binning.column import Binning, ColumnBins
from farout.treatment.binning.cuts import CLUSTERINGS, by_clustering, by_count, by_width
from farout.treatment.binning.decimals import between

BINNINGS = ("width", "count", "hierarchical", "optimal", "equal-width", "equal-count")
MOST_BINS = 10_000
# Bins in all columns and groups together. Each takes a few hundred bytes while it is fitted.
MOST_TOTAL_BINS = 20_000_000
# The values of a streamed table from which a clustering finds its cuts.
SAMPLE_CELLS = 10_000_000


def checked(bins: Any, binning: str) -> tuple[Binning, int | Floats]:
    """The kind of binning, with its number of bins or its edges."""
    require_choice("binning", binning, BINNINGS)
    if not np.iterable(bins):
        require_count("bins", bins or 0, 1, MOST_BINS)
        return cast(Binning, binning.removeprefix("equal-")), int(bins)
    try:
        edges = np.array(bins, np.float64)
    except (TypeError, ValueError) as error:
        raise OptionError(f"bins must be a number or a list of edges, not {bins!r}.") from error
    if edges.ndim != 1 or not 2 <= len(edges) <= MOST_BINS + 1:
        raise OptionError(f"Give from 2 to {MOST_BINS + 1:,} edges, as in 0,10,20.")
    if not (rising := edges[1:] > edges[:-1]).all():
        at = int(rising.argmin())
        raise OptionError(f"Edges must rise, but {edges[at + 1]:g} follows {edges[at]:g}.")
    return "edges", edges


def clustered_rows(data: Data) -> int:
    """How many rows a hierarchical or optimal binning looks at to find its cuts."""
    return data.rows if data.held else min(data.rows, SAMPLE_CELLS // len(data.layout))


def fit_bins(
    data: Data,
    bins: int | Sequence[float] | Floats = 10,
    binning: str = "width",
    *,
    medians: bool = True,
) -> Bins:
    """Bin every column of the data. Without `medians` they are NaN, which saves passes."""
    kind, asked = checked(bins, binning)
    count = asked if isinstance(asked, int) else len(asked) + 1
    if (total := count * len(data.layout) * data.group_count) > MOST_TOTAL_BINS:
        raise OptionError(
            f"That makes {total:,} bins in all, and smoothing takes {MOST_TOTAL_BINS:,}. "
            "Ask for fewer bins, columns or groups."
        )
    cuts = _cuts(data, kind, asked)
    tallies = tally.tallies(data, cuts)
    mean = tally.means(data, cuts, tallies)
    median = tally.medians(data, cuts, tallies) if medians else np.full_like(mean, np.nan)
    columns = {
        name: _column(kind, asked, cuts[at], tallies[at], mean[at], median[at])
        for at, name in enumerate(data.layout.names)
    }
    return Bins(columns)


def _cuts(data: Data, kind: Binning, asked: int | Floats) -> Floats:
    shape = len(data.layout), data.group_count
    if not isinstance(asked, int):
        # With a bin on either side for the values that are outside, which `_column` drops.
        with np.errstate(over="ignore"):
            return np.tile([*asked[:-1], np.nextafter(asked[-1], np.inf)], (*shape, 1))
    if asked == 1:
        return np.empty((*shape, 0))
    if kind in CLUSTERINGS:
        return by_clustering(CLUSTERINGS[kind], data.draw(clustered_rows(data)), shape[1], asked)
    return (by_width if kind == "width" else by_count)(data, asked)


def _column(
    kind: Binning,
    asked: int | Floats,
    cuts: Floats,
    counted: tally.BinCounts,
    mean: Floats,
    median: Floats,
) -> ColumnBins:
    minimum, maximum = counted.extremes()
    if isinstance(asked, int):
        inner = slice(None)
        if kind != "width":
            cuts = between(maximum[:, :-1], minimum[:, 1:])
        cuts = np.where(np.isfinite(cuts), cuts, np.nan)
        low = np.column_stack([np.fmin.reduce(minimum, axis=1), cuts])
        high = np.column_stack([cuts, np.full(len(cuts), np.nan)])
        top = np.fmax.reduce(maximum, axis=1, keepdims=True)
        high = np.where(np.isnan(high) & ~np.isnan(low), top, high)
    else:
        inner = slice(1, -1)
        low, high = (np.tile(edges, (len(cuts), 1)) for edges in (asked[:-1], asked[1:]))
    return ColumnBins(
        binning=kind,
        low=low,
        high=high,
        count=counted.rows[:, inner],
        minimum=minimum[:, inner].copy(),
        maximum=maximum[:, inner].copy(),
        mean=mean[:, inner],
        median=median[:, inner],
    )
