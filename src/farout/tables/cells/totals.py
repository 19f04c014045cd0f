"""The values of the totals among a table's records, which a part leaves unread."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.cells.survey import SurveyedPart
from farout.tables.source import Part, is_quantity


def totals_in(part: Part, names: Iterable[str]) -> tuple[Ints, dict[str, pl.Series]]:
    """The rows of totals, and their cells in those of these columns that hold quantities."""
    if not isinstance(part, SurveyedPart) or not len(part.subtotals):
        return np.empty(0, np.int64), {}
    kinds = {name: part.kinds[name] for name in names if is_quantity(part.kinds[name].dtype)}
    cells = part.block.cells(kinds).columns if kinds else {}
    return part.subtotals, {
        name: kind.convert(cells[name].gather(part.subtotals)) for name, kind in kinds.items()
    }


def read_with_totals(part: Part) -> pl.DataFrame:
    """The part as a treatment sees it. A total that its column's type cannot hold stays unread."""
    frame = part.read()
    rows, totals = totals_in(part, frame.columns)
    for name, values in totals.items():
        column = frame.get_column(name)
        typed = values.cast(column.dtype, strict=False)
        frame = frame.with_columns(column.clone().scatter(rows, typed.set(typed != values, None)))
    return frame
