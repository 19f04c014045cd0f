"""Histograms of every value, with the method's limits."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.groups import Groups
from farout.engine.passes import column_pass
from farout.report.boxes import boxes
from farout.report.plots import canvas
from farout.report.plots.box import busiest_groups, chosen_columns
from farout.report.plots.canvas import BODY, FOUND, MOST_PANELS
from farout.report.plots.marks import LABEL_SIZE, mark, some_findings
from farout.report.sample import Sample
from farout.report.window import Window
from farout.text import counted, number
from farout.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


FEWEST_BARS, MOST_BARS = 12, 60
# A column with this share of whole numbers gets bars of whole widths.
MOSTLY = 0.9


def histogram_figure(result: View, named: Sequence[str]) -> "Figure":
    names, left_out = chosen_columns(result, named)
    groups = busiest_groups(result, max(1, MOST_PANELS // len(names)))
    table = boxes(result, names).filter(pl.col("group").is_in(groups, nulls_equal=True))
    own, data, sample = table.to_dicts(), result.data, Sample(result)
    found = [some_findings(result, _of(box)) for box in own]
    windows = [Window.of_boxes([b], f["value"]) for b, (f, _) in zip(own, found, strict=True)]
    bars = int(np.clip(2 * np.sqrt(result.rows / data.group_count), FEWEST_BARS, MOST_BARS))
    edges: list[dict[int, Floats]] = [{} for _ in names]
    keys = [(names.index(b["column"]), (data.groups or [None]).index(b["group"])) for b in own]
    for (column, group), window in zip(keys, windows, strict=True):
        edges[column][group] = _edges(window, bars, sample.values(names[column]))
    data = data.select([data.layout.find(name) for name in names])
    counts = column_pass(data, partial(_counts, edges), _summed)
    caption = f"Method: {result.method.name}. Dashes are limits; an arrowhead is off the scale."
    caption += left_out + canvas.of_all(len(groups), data.group_count, "groups")
    figure, panels = canvas.grid_of(canvas.title_of(result), caption, len(own), 2.2)
    for at, (axes, (column, group)) in enumerate(zip(panels, keys, strict=True)):
        axes.stairs(counts[column][group], edges[column][group], fill=True, color=BODY, alpha=0.6)
        axes.set(xlim=windows[at], ylim=(0, 1.2 * max(counts[column][group].max(), 1)))
        box, (findings, count) = own[at], found[at]
        _annotate(axes, box, findings)
        aside = counted(count, "finding") * bool(count)
        canvas.name_panel(axes, box["column"], box["group"], aside, result.table.source)
    return figure


def _of(box: Mapping[str, Any]) -> pl.Expr:
    where: pl.Expr = (pl.col("column") == box["column"]) & pl.col("value").is_not_null()
    return where if box["group"] is None else where & (pl.col("group") == box["group"])


def _edges(window: Window, bars: int, values: Floats) -> Floats:
    """Bars hold equally many whole numbers, or some would stand out for holding one more."""
    low, width = window.low, (window.high - window.low) / bars
    if np.mean(values == np.round(values)) > MOSTLY * np.mean(values == values):
        low, width = np.floor(low) - 0.5, np.ceil(width)
    return low + width * np.arange(np.ceil((window.high - low) / width) + 1)


def _counts(
    edges: Sequence[Mapping[int, Floats]], column: int, values: Floats, groups: Groups
) -> dict[int, Ints]:
    return {
        group: np.histogram(values if groups.codes is None else values[groups.codes == group], own)[
            0
        ]
        for group, own in edges[column].items()
    }


def _summed(counts: Sequence[Mapping[int, Ints]]) -> dict[int, Ints]:
    return {group: np.sum([each[group] for each in counts], axis=0) for group in counts[0]}


def _annotate(axes: "Axes", box: Mapping[str, Any], findings: pl.DataFrame) -> None:
    window, top = Window(*axes.get_xlim()), axes.get_ylim()[1]
    axes.locator_params("y", integer=True, nbins=4)
    for limit in (box["low"], box["high"]):
        if limit is not None and not window.side(limit):
            axes.axvline(limit, 0, 0.9, color=FOUND, linestyle=(0, (2, 2)), lw=0.9, gid="limits")
            axes.text(
                limit, top * 0.92, number(limit, 4), ha="center", size=LABEL_SIZE, color=FOUND
            )
    values = findings["value"].to_numpy()
    mark(axes, values, np.full(len(values), top / 25), [number(v, 7) for v in values.tolist()])
