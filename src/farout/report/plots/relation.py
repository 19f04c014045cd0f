"""A measure against what predicts it: the regression curve, or the relations that `auto` found."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.errors import OptionError
from farout.report.phrases import labelled
from farout.report.plots import canvas
from farout.report.plots.box import busiest_groups
from farout.report.plots.canvas import BODY, FIXED, FOUND, INK, MOST_PANELS, WASH
from farout.report.plots.marks import mark, some_findings
from farout.report.plots.scatter import cloud, name_axis, some_rows
from farout.report.sample import Sample
from farout.report.window import Window
from farout.tables.batch import Batch, encode
from farout.tables.layout import Column
from farout.text import counted, listed
from farout.view import Target, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


CURVE_POINTS = 200
# Lines to the corrections of the worst findings; more would hide the cloud.
MOST_CORRECTIONS = 40
CORRECTIONS = "Rings are suggested corrections; an arrowhead is off the scale."


def relation_figure(result: View, named: Sequence[str]) -> "Figure":
    related = pl.col("column").is_not_null() & pl.col("against").is_not_null()
    related &= pl.col("column").is_in(named) if named else True
    pieces = (p.lazy().filter(related).group_by("column", "against") for p in result.found.pieces)
    counts = (
        pl.concat(piece.len().collect() for piece in pieces).group_by("column", "against").sum()
    )
    if not counts.height:
        raise OptionError('No finding here rests on another column. Try kind="box".')
    pairs = counts.sort("len", "column", "against", descending=[True, False, False])
    pairs = pairs.head(MOST_PANELS)
    caption = CORRECTIONS + canvas.of_all(pairs.height, counts.height, "relations")
    figure, panels = canvas.grid_of(canvas.title_of(result), caption, pairs.height, 2.8)
    sample = Sample(result)
    dots = some_rows(sample.normal)
    for axes, (name, against, count) in zip(panels, pairs.iter_rows(), strict=True):
        where = (pl.col("column") == name) & (pl.col("against") == against)
        findings, _ = some_findings(result, where)
        x = sample.encoded(result.table.take(findings["row"].to_numpy()), against)
        _draw(axes, sample.values(against)[dots], sample.values(name)[dots], x, findings)
        name_axis(axes.xaxis, sample.columns[against])
        canvas.name_panel(axes, name, aside=counted(count, "finding"), of=result.table.source)
    return figure


def curve_figure(result: View, named: Sequence[str]) -> "Figure":
    busiest = busiest_groups(result, MOST_PANELS)
    targets = [t for t in result.targets if t.group in busiest and (not named or t.name in named)]
    if not targets:
        raise OptionError('Only the targets of the regression method have a curve. Try kind="box".')
    shown = targets[:MOST_PANELS]
    caption = f"The curve and its interval. {CORRECTIONS}"
    caption += canvas.of_all(len(shown), len(targets), "curves")
    groups = len({target.group for target in shown})
    caption += canvas.of_all(groups, result.data.group_count, "groups")
    figure, panels = canvas.grid_of(canvas.title_of(result), caption, len(shown), 2.8)
    sample = Sample(result)
    for axes, target in zip(panels, shown, strict=True):
        _curve_panel(axes, result, sample, target)
    return figure


def _curve_panel(axes: "Axes", result: View, sample: Sample, target: Target) -> None:
    """With one predictor, against it. With several, against the prediction, as no one shows all."""
    fit, layout, name = target.fit, target.layout, target.name
    where = pl.col("column") == name
    where &= True if target.group is None else pl.col("group") == target.group
    findings, count = some_findings(result, where)
    dots = encode(sample.frame[some_rows(sample.normal & sample.in_group(target.group))], layout)
    curve = fit.curve(layout, name)
    y, predictors = dots.column(layout.find(name)), [curve.columns[at] for at in curve.strongest]
    if len(predictors) == 1 and not (along := layout[predictors[0]]).levels:
        rows = result.table.take(findings["row"].to_numpy())
        _draw(axes, dots.column(predictors[0]), y, sample.encoded(rows, along.name), findings)
        grid = np.full((CURVE_POINTS, len(layout)), np.nan)
        x = grid[:, predictors[0]] = np.linspace(*axes.get_xlim(), CURVE_POINTS)
        expected, low, high = fit.predict(Batch(layout, grid), name)
    else:
        band = np.array(fit.predict(dots, name))
        _draw(axes, band[0], y, findings["expected"].to_numpy(), findings)
        band = band[:, ~np.isnan(dots.matrix[:, predictors]).any(axis=1)]
        x, low, high = band[:, np.argsort(band[0])]
        sources = listed([layout.names[at] for at in predictors], 1) or "its mean"
        expected, along = x, Column(f"predicted from {sources}", "measure")
    axes.fill_between(x, low, high, color=WASH, lw=0, zorder=0, rasterized=True, gid="interval")
    axes.plot(x, expected, color=INK, lw=1.1, gid="curve")
    name_axis(axes.xaxis, along)
    canvas.name_panel(
        axes, name, target.group, counted(count, "finding") * bool(count), result.table.source
    )


def _draw(axes: "Axes", x: Floats, y: Floats, found_x: Floats, findings: pl.DataFrame) -> None:
    values, fixes = findings["value"].to_numpy(), findings["suggestion"].to_numpy()
    cloud(axes, x, y, BODY, (found_x, values))
    across, up = Window(*axes.get_xlim()), Window(*axes.get_ylim())
    fixed = np.flatnonzero(~np.isnan(fixes + found_x))[:MOST_CORRECTIONS]
    at, to = across.pinned(found_x[fixed]), up.pinned(fixes[fixed])
    axes.vlines(at, up.pinned(values[fixed]), to, FOUND, linewidth=0.7, alpha=0.35)
    axes.scatter(at, to, 22, "white", edgecolors=FIXED, zorder=3, gid="corrections")
    mark(axes, found_x, values, [labelled(each) for each in findings.to_dicts()])
