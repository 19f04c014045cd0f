"""The bins that smoothing made."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from farout.report.plots import canvas
from farout.report.plots.canvas import BODY, INK, MOST_PANELS, WASH
from farout.report.window import Window
from farout.text import counted, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def bins_figure(frame: pl.DataFrame) -> "Figure":
    tables = frame.partition_by("column", "group", as_dict=True)
    shown = list(tables.items())[:MOST_PANELS]
    caption = "A bar spans a bin and counts its values; the dot is their mean."
    caption += canvas.of_all(len(shown), len(tables), "sets of bins")
    figure, panels = canvas.grid_of("Bins", caption, len(shown), 2.2)
    for axes, ((name, group), bins) in zip(panels, shown, strict=True):
        aside = counted(bins.height, "bin")
        if (filled := bins.filter(pl.col("count") > 0)).height:
            aside += _draw(axes, filled)
        canvas.name_panel(axes, name, group, aside)
    return figure


def _draw(axes: "Axes", bins: pl.DataFrame) -> str:
    """Gives the words for any part of the bins that is off the scale."""
    low, high = (
        bins.select(pl.when(pl.col(edge).is_finite()).then(edge).otherwise(end)).to_numpy()[:, 0]
        for edge, end in (("low", "min"), ("high", "max"))
    )
    counts, means = bins["count"].to_numpy(), bins["mean"].to_numpy()
    first, last = np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.25, 0.75]))
    window = Window.around([low[first], high[last]], [low[0], high[-1]])
    left, right = window.pinned(low), window.pinned(high)
    axes.bar(left, counts, right - left, align="edge", color=WASH, edgecolor=BODY, linewidth=0.8)
    axes.scatter(window.pinned(means), counts, 9, INK, zorder=3)
    axes.set(xlim=window, ylim=(0, 1.1 * counts.max()))
    axes.locator_params("y", integer=True, nbins=4)
    ends = (("from", low[0]), ("to", high[-1]))
    return "".join(f", {word} {number(end, 4)}" for word, end in ends if window.side(end))
