"""A watch's history as a report, with a plot of each statistic batch by batch."""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from farout.models.shifts.statistics import parts_of
from farout.report.page import rendered, templates
from farout.text import number
from farout.version import __version__

TITLES = {
    "rows": "Rows",
    "repeated": "Rows that repeat, %",
    "place": "{}, trimmed mean",
    "spread": "{}, spread",
    "blank": "{}, blank, %",
}
MOST_PLOTS, MOST_BATCHES, MOST_RUNS, MOST_EVENTS = 40, 200, 100, 200
WIDTH, HEIGHT, MARGIN = 320, 80, 5


def history_page(batches: pl.DataFrame, shifted: Collection[str | None], **content: Any) -> str:
    """The plots of the table as a whole come first, and then those of the `shifted` columns."""
    batches = batches.tail(MOST_BATCHES)
    names = [name for name in batches.columns if parts_of(name)[0] in TITLES]
    names = [name for name in names if np.nan_to_num(batches[name].to_numpy()).any()]
    names.sort(key=lambda name: parts_of(name)[1] not in {None, *shifted})
    plots = [_plot(batches, name) for name in names[:MOST_PLOTS]]
    content |= {"plots": plots, "size": (WIDTH, HEIGHT), "version": __version__, "data": {}}
    content |= {"most_runs": MOST_RUNS, "most_events": MOST_EVENTS}
    return rendered(templates("farout.watching"), "history", [], **content).html


def _plot(batches: pl.DataFrame, name: str) -> dict[str, Any]:
    statistic, column = parts_of(name)
    title = TITLES[statistic]
    values = batches[name].to_numpy() * (100 if title.endswith("%") and statistic != "place" else 1)
    known = np.flatnonzero(np.isfinite(values))
    low, high = min(values[known].min(), 0 if statistic != "place" else np.inf), values[known].max()
    across = MARGIN + (WIDTH - 2 * MARGIN) * np.arange(len(values)) / max(len(values) - 1, 1)
    down = HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * (values - low) / (high - low or 1)
    points = [
        {
            "x": round(float(across[at]), 1),
            "y": round(float(down[at]), 1),
            "sound": batches["sound"][at],
            "label": f"{batches['batch'][at]}: {number(values[at], 4)}",
        }
        for at in known.tolist()
    ]
    return {
        "title": title.replace("{}", column or ""),
        "range": f"{number(low, 3)} to {number(high, 3)}",
        "span": (batches["batch"][0], batches["batch"][-1]),
        "points": points,
    }
