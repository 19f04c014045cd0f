"""Findings on a plot: a bounded number of them, with labels that do not collide."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.findings.table import ranked
from farout.report.plots.canvas import FOUND
from farout.report.window import Window
from farout.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


# Findings drawn in a panel: this many of the worst, and as many again from all the rest.
MOST_MARKS = 150
MOST_LABELS, LABEL_SIZE = 6, 7.5
# A label's size in inches: for each character, and from line to line.
CHARACTER, LINE = 0.066, 0.17
LEADER = {"arrowstyle": "-", "color": FOUND, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
POINTERS = {(0, 0): "o", (-1, 0): "<", (1, 0): ">", (0, -1): "v", (0, 1): "^"}


def some_findings(result: View, where: pl.Expr) -> tuple[pl.DataFrame, int]:
    """Of the findings that meet a condition: the worst, others evenly by rank, and the count."""
    pieces = [piece.lazy().filter(where) for piece in result.found.pieces]
    count = sum(piece.select(pl.len()).collect().item() for piece in pieces)
    spread = [piece.gather_every(count // MOST_MARKS + 1).collect() for piece in pieces]
    chosen = pl.concat([result.found.top(MOST_MARKS, where), *spread])
    return ranked(chosen.unique(["row", "column"], maintain_order=True)), count


def mark(axes: "Axes", x: Floats, y: Floats, labels: Sequence[str], lift: float = 8) -> None:
    """Points, worst first, on axes whose limits are set. An arrowhead is off the scale.

    Labels stand `lift` points above them, or below if it is negative.
    """
    across, up = Window(*sorted(axes.get_xlim())), Window(*sorted(axes.get_ylim()))
    sideways = across.side(x)
    upward = np.where(sideways, 0, up.side(y))
    x, y = across.pinned(x), up.pinned(y)
    for (right, above), pointer in POINTERS.items():
        if (chosen := (sideways == right) & (upward == above)).any():
            size = 20 if pointer == "o" else 42
            style: dict[str, Any] = {"marker": pointer, "edgecolors": "white", "linewidths": 0.5}
            axes.scatter(x[chosen], y[chosen], size, FOUND, zorder=4, clip_on=False, **style)
    _label(axes, x, y, labels, lift)


def _label(axes: "Axes", x: Floats, y: Floats, labels: Sequence[str], lift: float) -> None:
    """The worst first, leaving out any that would lie on another."""
    width, height = np.divide(axes.bbox.size, axes.figure.dpi).tolist()
    shares = axes.transLimits.transform(np.column_stack([x, y]))
    taken: list[tuple[float, float, float]] = []
    for at in np.flatnonzero(np.isfinite(shares).all(axis=1)).tolist():
        across, up = shares[at] * (width, height)
        length = len(labels[at]) * CHARACTER
        left = min(max(across - length / 2, 0), width - length)
        if any(left < b and a < left + length and abs(up - h) < LINE for a, b, h in taken):
            continue
        taken.append((left - CHARACTER, left + length + CHARACTER, up))
        hold = 0 if left == 0 else 1 if left == width - length else 0.5
        below = lift < 0 or (height > 1.5 and up > height - LINE)
        axes.annotate(
            labels[at],
            (x[at], y[at]),
            (0, -14 if below else lift),
            textcoords="offset points",
            ha={0: "left", 0.5: "center", 1: "right"}[hold],
            arrowprops=LEADER | {"relpos": (hold, below)},
            size=LABEL_SIZE,
            color=FOUND,
            zorder=5,
            in_layout=False,
            bbox={"facecolor": "white", "alpha": 0.75, "pad": 0.6, "linewidth": 0},
        )
        if len(taken) >= MOST_LABELS * max(1, height // 1.5):
            break
