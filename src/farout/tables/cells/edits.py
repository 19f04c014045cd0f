"""New values for cells that hold their numbers as text."""

import polars as pl

from farout.tables.cells.durations import DurationStyle
from farout.tables.cells.numbers import NumberStyle
from farout.tables.patch import Edit
from farout.tables.source import is_quantity


def spelled(edit: Edit, style: NumberStyle | None) -> Edit:
    """In the column's style, or else plainly. A blank stays null, and a label as it is."""
    values = edit.values
    if not is_quantity(values.dtype):
        return edit
    style = style or (DurationStyle() if values.dtype == pl.Duration else NumberStyle())
    return edit._replace(values=style.spell(values).set(values.is_null(), None))
