"""The pictures that the pages give single causes: a typo's digits, and a change of scale."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from farout.errors import OptionError
from farout.report.drawing import Drawing, Plain
from farout.report.plots import canvas
from farout.report.plots.canvas import BODY, FIXED, FOUND, INK, MUTED, WASH
from farout.report.plots.series import EVENT_INCHES, about, worst_drawn
from farout.text import number
from farout.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The digits and the numbers that a panel has room for, so that all are drawn at one size.
DIGITS_ACROSS, NUMBERS_DOWN = 26, 4


def causes_figure(result: View, named: Sequence[str]) -> "Figure":
    shown, left_out = worst_drawn(result, named, Drawing.picture)
    if not shown:
        raise OptionError('No finding here is a likely typo or a change of scale. Try kind="box".')
    caption = f"Likely typos digit by digit, and the two sides of each change of scale.{left_out}"
    figure, panels = canvas.panels(canvas.title_of(result), caption, [EVENT_INCHES] * len(shown))
    for axes, (finding, picture) in zip(panels, shown, strict=True):
        axes.spines["left"].set_visible(False)
        axes.tick_params("y", length=0)
        {"digits": _digits, "scales": _scales}[picture["kind"]](axes, picture)
        name, group = finding["column"], finding.get("group")
        canvas.name_panel(axes, name, group, about(finding), result.table.source)
    return figure


def _digits(axes: "Axes", picture: Plain) -> None:
    rows = picture["rows"]
    axes.set(xlim=(-0.6, DIGITS_ACROSS), ylim=(NUMBERS_DOWN - 0.5, -0.5), xticks=[])
    axes.set_yticks(range(len(rows)), ["written", *["would fit"] * (len(rows) - 1)])
    axes.spines["bottom"].set_visible(False)
    for level, (before, differing, after) in enumerate(rows):
        # A digit that is left out is an empty box.
        colours = [INK] * len(before) + [FIXED if level else FOUND] * (len(differing) or 1)
        for at, digit in enumerate(before + (differing or " ") + after):
            colour = colours[at] if at < len(colours) else INK
            box = {"boxstyle": "round", "fc": WASH, "ec": WASH if colour == INK else colour}
            axes.text(
                at,
                level,
                digit,
                color=colour,
                family="monospace",
                ha="center",
                va="center",
                bbox=box,
            )


def _scales(axes: "Axes", picture: Plain) -> None:
    sides = picture["own"], picture["others"]
    for level, (logs, colour) in enumerate(zip(sides, (FOUND, BODY), strict=True)):
        spread = np.arange(len(logs)) * 0.618 % 1 * 0.3 - 0.15
        axes.scatter(logs, level + spread, 14, colour, alpha=0.6, linewidths=0, gid="side")
    start, end = map(np.median, sides)
    axes.plot([start, start, end, end], [0.25, 0.55, 0.55, 0.75], ":", color=MUTED, lw=1)
    axes.text((start + end) / 2, 0.48, picture["by"], color=FIXED, size=9, ha="center")
    low, high = picture["powers"]
    powers = range(low, high + 1, (high - low) // 10 + 1)
    axes.set_xticks(powers, [number(float(f"1e{power}")) for power in powers])
    axes.set_yticks([0, 1], picture["sides"])
    axes.set(xlim=(low - 0.1, high + 0.1), ylim=(1.4, -0.4), xlabel=picture["caption"])
