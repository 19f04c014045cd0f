"""A cloud of sampled rows on axes of numbers, dates or categories."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.engine.data import spaced
from farout.report.phrases import excerpt
from farout.report.window import Window
from farout.tables.layout import Column

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Dots in a panel: enough to show a shape, few enough for a small SVG or PDF.
MOST_DOTS = 3000
MOST_LEVEL_TICKS = 8
EPOCH = date(1970, 1, 1)


def some_rows(chosen: Bools) -> Ints:
    rows = np.flatnonzero(chosen)
    return rows[spaced(len(rows), MOST_DOTS)]


def cloud(axes: "Axes", x: Floats, y: Floats, colour: Any, marked: tuple[Floats, Floats]) -> None:
    """Draws the dots, and sets the scales to hold them and the marked points that are near."""
    few = len(x) < 600
    style: dict[str, Any] = {"linewidths": 0, "alpha": 0.75 if few else 0.4, "gid": "sample"}
    axes.scatter(x, y, np.clip(9000 / max(len(x), 1), 7, 18), colour, rasterized=not few, **style)
    across, up = (
        Window.of_values(values if len(values) else extra, extra)
        for values, extra in zip((x, y), marked, strict=True)
    )
    axes.set(xlim=across, ylim=up)


def name_axis(axis: Any, column: Column) -> None:
    axis.set_label_text(excerpt(column.name, 36))
    if column.levels:
        ticks = range(0, len(column.levels), -(-len(column.levels) // MOST_LEVEL_TICKS))
        axis.set_ticks(ticks, [excerpt(column.levels[at], 9) for at in ticks])
    elif column.role == "date":
        axis.get_major_locator().set_params(nbins=3)
        axis.set_major_formatter(_day)


def _day(days: float, _: object) -> str:
    known = (date.min - EPOCH).days <= days <= (date.max - EPOCH).days
    return str(EPOCH + timedelta(days)) if known else ""
