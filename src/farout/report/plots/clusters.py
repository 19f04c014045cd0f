"""Rows as points in two dimensions: clusters in colour, and the outliers marked."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.errors import OptionError
from farout.report.phrases import place_of
from farout.report.plots import canvas
from farout.report.plots.canvas import BODY, MUTED
from farout.report.plots.marks import mark, some_findings
from farout.report.plots.scatter import cloud, name_axis, some_rows
from farout.report.sample import Sample
from farout.tables.layout import Column
from farout.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# None is near the colour of findings.
COLOURS = ("#4c78a8", "#3f9b8b", "#9a79b8", "#b8a04a", "#6cb2d1", "#7f9a4e", "#c58bb0", "#5c6470")
# Columns that go into the principal components.
MOST_PROJECTED = 200


def cluster_figure(result: View, named: Sequence[str]) -> "Figure":
    sample, layout = Sample(result), result.data.layout
    numbers = [layout.names[at] for at in layout.having("measure", "flag")]
    names = list(named) or numbers[:MOST_PROJECTED]
    if named and len(named) < 2:
        raise OptionError("Name two columns to plot against each other, or more to project.")
    findings, count = some_findings(result, pl.lit(True))
    count, findings = count - findings.height, findings.unique("row", maintain_order=True)
    dots, rows = some_rows(sample.normal), findings["row"].to_numpy()
    frame = result.table.take(rows)
    points = np.column_stack([sample.values(name)[dots] for name in names])
    found = np.column_stack([sample.encoded(frame, name) for name in names])
    axis = [sample.columns[name] for name in names]
    if len(names) == 1:
        points, found = np.c_[sample.rows[dots], points], np.c_[rows, found]
        axis.insert(0, Column("row", "measure"))
    elif len(names) > 2:
        points, found = _projected(points, found)
        axis = [Column(f"{nth} principal component", "measure") for nth in ("first", "second")]
    colour: Any = BODY
    caption = f"Method: {result.method.name}. "
    if len(dots) and (labels := result.clusters_in(sample.batch(dots))) is not None:
        colour = np.where(labels < 0, MUTED, np.take(COLOURS, labels, mode="wrap")).tolist()
        caption += "Colours are clusters. "
    caption += "Outliers are red; an arrowhead is off the scale."
    caption += " The rows are a sample." * bool(count or len(dots) + len(rows) < result.rows)
    figure, (axes,) = canvas.panels(canvas.title_of(result), caption, [5.2])
    cloud(axes, points[:, 0], points[:, 1], colour, (found[:, 0], found[:, 1]))
    mark(axes, found[:, 0], found[:, 1], [place_of(each) for each in findings.to_dicts()])
    name_axis(axes.xaxis, axis[0])
    name_axis(axes.yaxis, axis[1])
    return figure


def _projected(points: Floats, found: Floats) -> tuple[Floats, Floats]:
    """Both on the two main axes of the normal rows, standardised. A missing cell is average."""
    basis = np.ma.masked_invalid(points if len(points) > 1 else np.vstack([points, found]))
    with np.errstate(over="ignore", invalid="ignore"):
        centre, spread = basis.mean(axis=0).filled(0), basis.std(axis=0).filled(1)
        points, found = (
            np.clip(np.nan_to_num((each - centre) / np.where(spread > 0, spread, 1)), -1e9, 1e9)
            for each in (points, found)
        )
    axes = np.linalg.eigh(points.T @ points).eigenvectors[:, :-3:-1]
    return points @ axes, found @ axes
