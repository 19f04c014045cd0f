"""What every figure shares: its colours, its frame, and how it is saved."""

import io
import os
import textwrap
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from farout.errors import OptionError
from farout.report.naming import short_names
from farout.report.phrases import excerpt, verdict_of
from farout.tables.files.atomic import delivered, refuse_inputs
from farout.tables.source import Source
from farout.text import number
from farout.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


FilePath: TypeAlias = str | os.PathLike[str]

INK, MUTED, RULE = "#1f2a33", "#66717b", "#d9dde0"
BODY, WASH, FOUND, FIXED = "#6f8ba4", "#dfe8ef", "#c8451f", "#0f7b6c"
WIDTH, DPI, CAPTION_WIDTH = 9.0, 150, 138
# Panels in a figure: more would be too small to read. `columns` chooses others.
MOST_PANELS = 12
# Without a date, equal figures give equal files.
METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def panels(
    title: str, caption: str, heights: Sequence[float], across: int = 1
) -> tuple["Figure", list["Axes"]]:
    """A titled figure with a panel for each height, in inches."""
    from matplotlib.figure import Figure

    across = max(1, min(across, len(heights)))
    rows = list(heights[::across]) or [0.1]
    caption = textwrap.fill(caption, CAPTION_WIDTH)
    head = 0.75 + 0.15 * caption.count("\n")
    height = head + sum(rows) + 0.1
    figure = Figure((WIDTH, height), facecolor="white", layout="constrained")
    engine: Any = figure.get_layout_engine()
    engine.set(rect=(0.012, 0.05 / height, 0.97, 1 - head / height), h_pad=0.08, w_pad=0.1)
    figure.text(0.022, 1 - 0.33 / height, excerpt(title, 80), size=12, weight="bold", color=INK)
    figure.text(0.022, 1 - 0.46 / height, caption, size=8.5, color=MUTED, va="top")
    grid = figure.add_gridspec(len(rows), across, height_ratios=rows)
    return figure, [_plain(figure.add_subplot(grid[at])) for at in range(len(heights))]


def grid_of(title: str, caption: str, count: int, tall: float) -> tuple["Figure", list["Axes"]]:
    """Panels of one size; a lone one gets more room."""
    across = 2 if count in (2, 4) else 3
    return panels(title, caption, [tall * (1.6 if count == 1 else 1)] * count, across)


def title_of(result: View) -> str:
    verdict = (
        "the batch has shifted" if result.shift_table.height else verdict_of(result.headline)[1]
    )
    return f"{excerpt(result.title, 50)}: {verdict.lower()}"


def name_panel(
    axes: "Axes", name: str, group: str | None = None, aside: str = "", of: Source | None = None
) -> None:
    """`of` is the table that has this column, and its others to tell it from."""
    text = short_names(list(of.schema) if of else [name], 22 if group else 28)[name]
    text += ", seconds" * bool(of and name in of.durations)
    text += f" in {excerpt(group, 16)}" if group else ""
    axes.set_title(text, loc="left", size=9.5, weight="bold", color=INK, pad=4)
    axes.set_title(aside, loc="right", size=8, color=MUTED, pad=4)


def of_all(shown: int, total: int, noun: str) -> str:
    """What a caption adds when a figure leaves some out."""
    return f" Showing {shown:,} of {total:,} {noun}." if shown < total else ""


def require_image(path: FilePath | None, source: Source | None = None) -> None:
    if path is None:
        return
    if _format(path) not in METADATA:
        raise OptionError(f'Cannot write a plot to "{path}". End the name in .png, .svg or .pdf.')
    if source is not None:
        refuse_inputs(Path(path), source)


def finished(figure: "Figure", path: FilePath | None) -> "Figure":
    from matplotlib.text import Text

    for text in figure.findobj(Text):  # A name such as "$ in $" is not a formula.
        text.set_parse_math(False)
        text.set_usetex(False)
    # A notebook shows a figure that pyplot does not know of only if it has this method.
    figure._repr_png_ = partial(_rendered, figure, "png", 100)  # type: ignore[attr-defined]
    if path is not None:
        with delivered(Path(path)) as draft:
            draft.write_bytes(_rendered(figure, _format(path), DPI))
    return figure


def _rendered(figure: "Figure", format: str, dpi: int) -> bytes:
    from matplotlib import rc_context

    image = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "farout"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(image, format=format, dpi=dpi, metadata=METADATA[format])
    return image.getvalue()


def _format(path: FilePath) -> str:
    return Path(path).suffix.lower()[1:]


def _plain(axes: "Axes") -> "Axes":
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(RULE)
    axes.tick_params(color=RULE, labelcolor=MUTED, labelsize=8, length=3)
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(partial(_tick, axis))
        axis.label.set(color=MUTED, size=8.5)
    return axes


def _tick(axis: Any, value: float, _: object) -> str:
    """Thousands are marked on the whole of a scale or none of it; a scale of years has none."""
    large = 1e4 <= max(map(abs, axis.get_view_interval())) < 1e15
    return f"{value + 0.0:,.0f}" if large and value % 1 == 0 else number(value, 10)
