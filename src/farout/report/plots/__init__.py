"""Matplotlib figures, made without pyplot from summaries and bounded samples."""

from typing import TYPE_CHECKING, Any

import polars as pl

from farout.errors import ColumnError, OptionError, hint
from farout.report.plots.bins import bins_figure
from farout.report.plots.box import box_figure, change_figure
from farout.report.plots.canvas import FilePath, finished, require_image
from farout.report.plots.causes import causes_figure
from farout.report.plots.clusters import cluster_figure
from farout.report.plots.histogram import histogram_figure
from farout.report.plots.relation import curve_figure, relation_figure
from farout.report.plots.series import series_figure
from farout.requiring import require_choice
from farout.tables.layout import Names, match_names
from farout.treatment.treated import Treated
from farout.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


KINDS = {
    "box": box_figure,
    "histogram": histogram_figure,
    "curve": curve_figure,
    "relation": relation_figure,
    "clusters": cluster_figure,
    "series": series_figure,
    "causes": causes_figure,
}


def plot_result(
    result: View,
    path: FilePath | None = None,
    *,
    kind: str | None = None,
    columns: Names = None,
    **unknown: Any,
) -> "Figure":
    """The plot that suits the method, or one of `KINDS`, of the most telling columns or these."""
    for name in unknown:
        raise OptionError(f'A plot has no option "{name}". {hint(name, ("kind", "columns"))}')
    if not len(result.data.layout):
        raise ColumnError(f"There is nothing to plot: only rules were applied to {result.name}.")
    kind = kind or _usual_kind(result)
    require_choice("kind", kind, list(KINDS))
    require_image(path, result.table.source)
    return finished(KINDS[kind](result, _judged(result, columns)), path)


def plot_treated(treated: Treated, path: FilePath | None = None) -> "Figure":
    """Each column that a treatment changed, before and after."""
    require_image(path, treated.table.source)
    return finished(change_figure(treated), path)


def plot_bins(frame: pl.DataFrame, path: FilePath | None = None) -> "Figure":
    """The bins of each column, from `Bins.frame()`."""
    require_image(path)
    return finished(bins_figure(frame), path)


def _usual_kind(result: View) -> str:
    if result.targets:
        return "curve"
    if result.timeline is not None or result.periods:
        periods = [name for names in result.periods for name in names]
        timely = (pl.col("kind") == "time") | pl.col("column").is_in(periods)
        if 2 * result.found.top(where=timely).height > len(result.found):
            return "series"
    by_column = result.method.judges_cells or result.limit_table.height
    return "box" if by_column or len(result.data.layout) == 1 else "clusters"


def _judged(result: View, columns: Names) -> list[str]:
    layout = result.data.layout
    names = match_names(columns, result.roles.names, result.name)
    for name in names:
        if name not in layout.names or not result.table.is_numeric(name):
            raise ColumnError(
                f'Cannot plot "{name}": it is not among the numbers that were judged.'
            )
    return names
