"""Each of the worst events in its series, with the band that was expected there."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl

from farout.errors import OptionError
from farout.report.drawing import Drawing, Plain
from farout.report.phrases import excerpt, labelled, place_of
from farout.report.pictures import steps
from farout.report.plots import canvas
from farout.report.plots.canvas import BODY, FIXED, FOUND, MUTED
from farout.report.plots.marks import LABEL_SIZE, mark
from farout.report.series import ON_A_CELL, breaks, in_run, skips, stamped
from farout.report.topics import title
from farout.report.window import Window
from farout.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_EVENTS, EVENT_INCHES = 6, 1.7
# Events among which those with a drawing are sought.
CANDIDATES = 60

Drawn = TypeVar("Drawn")


def worst_drawn(
    result: View, named: Sequence[str], draw: Callable[[Drawing, Plain, pl.DataFrame], Drawn | None]
) -> tuple[list[tuple[Plain, Drawn]], str]:
    """The worst events of which `draw` makes something, and what a caption must say of the rest."""
    wanted = ON_A_CELL & (pl.col("column").is_in(named) if named else True)
    findings = result.found.some_events(lambda events: events.filter(wanted).head(CANDIDATES))
    drawing, rows = Drawing(result), result.table.take(findings["row"].to_numpy())
    drawing.cover(findings)
    each = zip(findings.to_dicts(), rows.iter_slices(1), strict=True)
    every = ((finding, draw(drawing, finding, row)) for finding, row in each)
    shown = list(islice(((f, drawn) for f, drawn in every if drawn is not None), MOST_EVENTS))
    return shown, canvas.of_all(len(shown), sum(result.found.event_counts.values()), "events")


def about(finding: Plain) -> str:
    where = excerpt(finding["key"] or place_of(finding))
    return f"{title(finding['cause'] or finding['kind'])}: {where}"


def series_figure(result: View, named: Sequence[str]) -> "Figure":
    shown, left_out = worst_drawn(result, named, Drawing.series)
    if not shown:
        raise OptionError('No finding here is in a column that follows time. Try kind="box".')
    caption = "Each event in its series. The band is what was expected, and red shading a run."
    caption += left_out
    views = [view for finding, series in shown for view in _views(finding, series)]
    figure, panels = canvas.panels(canvas.title_of(result), caption, [EVENT_INCHES] * len(views))
    for axes, (finding, series, aside) in zip(panels, views, strict=True):
        _draw(axes, finding, series)
        canvas.name_panel(axes, finding["column"], finding.get("group"), aside, result.table.source)
    return figure


def _views(finding: Plain, series: pl.DataFrame) -> Iterator[tuple[Plain, pl.DataFrame, str]]:
    """A fall in a running total is hard to see, so its steps get a panel too."""
    yield finding, series, about(finding)
    if finding["cause"] == "decrease":
        stepped = steps(series)
        step = stepped.filter(row=finding["row"])["value"].first()
        yield finding | {"value": step}, stepped, "The change from each reading to the next"


def _draw(axes: "Axes", finding: Mapping[str, Any], series: pl.DataFrame) -> None:
    cells = series["time", "value", "expected", "low", "high"].to_numpy()
    own = (series["row"] == finding["row"]).to_numpy()
    window = Window.of_values(np.r_[cells[~own, 1], cells[:, 3:].ravel()], cells[:, 1])
    time, values, expected, low, high = np.insert(cells, breaks(series), np.nan, axis=0).T
    axes.fill_between(time, low, high, color=FIXED, alpha=0.12, lw=0, gid="band")
    # A band at one reading alone has no area.
    axes.vlines(cells[own, 0], cells[own, 3], cells[own, 4], FIXED, alpha=0.25, lw=7, gid="range")
    axes.plot(time, expected, color=FIXED, lw=0.8, alpha=0.7, gid="expected")
    axes.plot(time, window.pinned(values), color=BODY, lw=1.1, marker=".", ms=3, gid="series")
    for side, pointer in ((-1, "v"), (1, "^")):
        off = (window.side(cells[:, 1]) == side) & ~own
        axes.plot(cells[off, 0], window.pinned(cells[off, 1]), pointer, color=BODY, ms=6, gid="off")
    edges = np.flatnonzero(np.diff(in_run(series), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        axes.axvspan(cells[start, 0], cells[stop - 1, 0], color=FOUND, alpha=0.1, lw=0, gid="run")
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": LABEL_SIZE, "color": MUTED}
    for at in skips(series):
        axes.text(cells[at - 1 : at + 1, 0].mean(), sum(window) / 2, "readings\nleft out", **style)
    ticks = stamped(series)
    axes.set_xticks(cells[ticks, 0], series["stamp"].gather(ticks).to_list())
    axes.set(xlim=axes.get_xlim(), ylim=window)
    lift = -1 if (window.share(cells[own, 1]) > 0.5).any() else 8  # Clear of the panel's title.
    mark(axes, cells[own, 0], cells[own, 1], [labelled(finding)], lift)
