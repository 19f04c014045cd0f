"""Box plots: of a scan, from the method's own quartiles and limits, and of a treatment."""

from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from farout.engine.data import Data
from farout.engine.summary import Summary
from farout.methods.columns.quartiles import quartiles_of
from farout.report.boxes import boxes
from farout.report.phrases import excerpt, labelled
from farout.report.plots import canvas
from farout.report.plots.canvas import BODY, FOUND, INK, MOST_PANELS, MUTED, WASH
from farout.report.plots.marks import LABEL_SIZE, mark, some_findings
from farout.report.topics import by_column, most_found
from farout.report.window import Window
from farout.text import counted, number
from farout.treatment.treated import MOVED, Treated
from farout.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


# Boxes in a figure; those of the groups with the most findings are drawn.
MOST_BOXES = 60
# Inches for a box, and for the title and scale of a panel.
BOX_INCHES, PANEL_INCHES = 0.42, 0.52
HALF = 0.17

Box = Mapping[str, Any]


def chosen_columns(result: View, named: Sequence[str]) -> tuple[list[str], str]:
    """The columns to draw, and what the caption must say of the others."""
    if named:
        return list(named), ""
    names = most_found(result, by_column(result), MOST_PANELS)
    total = len(result.data.layout.having("measure"))
    return names, canvas.of_all(len(names), total, "measures")


def busiest_groups(result: View, most: int) -> list[str | None]:
    """The groups with the most findings, in their own order; just None without `by`."""
    groups = result.data.groups or [None]
    if len(groups) <= most:
        return list(groups)
    pieces = (piece.lazy().group_by("group").len().collect() for piece in result.found.pieces)
    counts = dict(pl.concat(pieces).group_by("group").sum().iter_rows())
    chosen = set(sorted(groups, key=lambda group: -counts.get(group, 0))[:most])
    return [group for group in groups if group in chosen]


def box_figure(result: View, named: Sequence[str]) -> "Figure":
    names, left_out = chosen_columns(result, named)
    groups = busiest_groups(result, max(1, MOST_BOXES // len(names)))
    table = boxes(result, names).filter(pl.col("group").is_in(groups, nulls_equal=True))
    rows = table.partition_by("column", as_dict=True)
    limits = ", dashes the limits" if table["low"].count() + table["high"].count() else ""
    caption = (
        f"Method: {result.method.name}. Boxes are quartiles{limits}, red marks findings; an "
        f"arrowhead is off the scale.{left_out}"
    )
    caption += canvas.of_all(len(groups), result.data.group_count, "groups")
    heights = [PANEL_INCHES + BOX_INCHES * max(len(own), 1.3) for own in rows.values()]
    figure, panels = canvas.panels(canvas.title_of(result), caption, heights)
    for axes, ((name,), own) in zip(panels, rows.items(), strict=True):
        _scan_panel(axes, result, name, own.to_dicts())
    return figure


def change_figure(treated: Treated) -> "Figure":
    compared = treated.compared.with_row_index("at")
    changed = compared.filter(MOVED)
    shown = (changed if changed.height else compared).head(MOST_PANELS)
    before, after = (
        _whole_boxes(d.select(shown["at"].to_list())) for d in treated.before_and_after()
    )
    caption = "Boxes span the quartiles, whiskers all the values; an arrowhead is off the scale."
    caption += canvas.of_all(shown.height, changed.height, "changed columns")
    title = f"{treated.table.source.name}: {'before and after' if changed.height else 'no change'}"
    figure, panels = canvas.panels(title, caption, [PANEL_INCHES + 2 * BOX_INCHES] * shown.height)
    for axes, moved, *pair in zip(panels, shown.to_dicts(), before, after, strict=True):
        named = [box | {"group": when} for box, when in zip(pair, ("before", "after"), strict=True)]
        if drawn := [box for box in named if np.isfinite(box["median"])]:
            _draw_boxes(axes, drawn, Window.of_boxes(drawn))
        shifts = (f"{each} {_shift(moved, each)}" for each in ("count", "mean", "std"))
        canvas.name_panel(
            axes, moved["column"], aside="     ".join(shifts), of=treated.table.source
        )
    return figure


def _shift(moved: Mapping[str, Any], name: str) -> str:
    ends = (moved[f"{name}_{when}"] for when in ("before", "after"))
    return " → ".join(dict.fromkeys("none" if end is None else number(end, 4) for end in ends))


def _whole_boxes(data: Data) -> list[dict[str, float]]:
    summary = Summary(data)
    names = ("whisker_low", "q1", "median", "q3", "whisker_high")
    table = np.hstack([summary.minimum, *quartiles_of(summary), summary.maximum])
    return [dict(zip(names, row, strict=True)) for row in table.tolist()]


def _scan_panel(axes: "Axes", result: View, name: str, own: Sequence[Box]) -> None:
    levels = {box["group"]: at for at, box in enumerate(own)}
    where = pl.col("column") == name
    if result.data.groups is not None:
        where &= pl.col("group").is_in(list(levels))
    findings, count = some_findings(result, where & pl.col("value").is_not_null())
    values, each = findings["value"].to_numpy(), findings.to_dicts()
    _draw_boxes(axes, own, Window.of_boxes(own, values), set(values.tolist()))
    labels = [labelled(f) for f in each]
    mark(axes, values, np.array([levels[f.get("group")] for f in each], float), labels, lift=10)
    canvas.name_panel(
        axes, name, aside=counted(count, "finding") if count else "", of=result.table.source
    )


def _draw_boxes(
    axes: "Axes", own: Sequence[Box], window: Window, marked: Container[float] = ()
) -> None:
    axes.set(xlim=window, ylim=(len(own) - 0.55, -0.65))
    axes.spines["left"].set_visible(False)
    named = {at: excerpt(box["group"], 24) for at, box in enumerate(own) if box["group"]}
    axes.set_yticks(list(named), list(named.values()))
    axes.tick_params("y", length=0)
    for at, box in enumerate(own):
        q1, median, q3 = window.pinned([box["q1"], box["median"], box["q3"]])
        axes.barh(at, q3 - q1, 2 * HALF, q1, color=WASH, edgecolor=BODY, zorder=2, gid="box")
        axes.vlines(median, at - HALF, at + HALF, INK, linewidth=1.6, zorder=3, gid="median")
        for end, hinge in ((box["whisker_low"], q1), (box["whisker_high"], q3)):
            _whisker(axes, window, at, hinge, end, end not in marked)
        limits = [v for v in (box.get("low"), box.get("high")) if v is not None]
        on_scale = [limit for limit in limits if not window.side(limit)]
        span = (at - 1.6 * HALF, at + 1.6 * HALF)
        axes.vlines(on_scale, *span, FOUND, (0, (2, 2)), linewidth=0.9, alpha=0.7, gid="limits")


def _whisker(axes: "Axes", window: Window, at: int, hinge: float, end: float, label: bool) -> None:
    side, tip = window.side(end), window.pinned(end)
    axes.plot([hinge, tip], [at, at], color=BODY, lw=1, marker="|><"[side], markevery=[1], zorder=1)
    if side and label:
        style: dict[str, Any] = {"size": LABEL_SIZE, "color": MUTED, "textcoords": "offset points"}
        axes.annotate(number(end), (tip, at), (0, -12), ha="right" if side > 0 else "left", **style)
