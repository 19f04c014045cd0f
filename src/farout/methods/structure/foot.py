"""A Total row at the foot. A reader skips it; but if it is wrong it has to be one of the table's
rows, so that findings can name its cells and a repair can reach them."""

from dataclasses import replace

import numpy as np
import polars as pl

from farout.engine.data import Data
from farout.engine.table import Table
from farout.methods.structure.columns import Columns
from farout.methods.structure.sums import FEWEST_TERMS, Sums, lone_sums
from farout.tables.cells.foot import is_total
from farout.tables.cells.survey import SurveyedPart
from farout.tables.files.parts import FileSource
from farout.tables.source import as_floats

KEPT = "The totals row at the foot does not add up, so it is read as the table's last row."


def with_wrong_total(table: Table) -> Table:
    """The table, read again with its skipped Total row if that does not add up."""
    source, part = table.source, table.source.parts[0]
    if not (isinstance(source, FileSource) and isinstance(part, SurveyedPart)):
        return table
    if not (source.foot_total and source.reopen):
        return table
    cells, below = source.foot_total
    totals = {
        name: as_floats(part.kinds[name].convert(pl.Series([cells.get(name)], dtype=pl.String)))[0]
        for name in table.layout.measures
    }
    if not _is_wrong(table, totals, table.rows):
        return table
    reading = replace(source.reading, footer=below)
    whole = source.reopen(reading)
    # A label among numbers or dates is not read, which is no news here.
    notes = [KEPT, *(note for note in source.notes if not note.startswith("Skipped the totals"))]
    return Table(replace(whole, reading=reading, notes=notes, ends_in_total=True), table.mapper)


def ends_in_wrong_total(table: Table) -> bool:
    if isinstance(table.source, FileSource) and table.source.ends_in_total:
        return True
    labels = [name for name, dtype in table.source.schema.items() if dtype == pl.String]
    if table.rows <= FEWEST_TERMS or not labels:
        return False
    last = table.source.parts[-1].read(labels)
    label = next((each for each in last if len(each) and is_total(each[-1] or "")), None)
    if label is None or label.str.contains("(?i)total").sum() > 1:
        return False
    cells = table.take([table.rows - 1], table.layout.measures)
    return _is_wrong(table, {each.name: as_floats(each)[0] for each in cells}, table.rows - 1)


def without_last_row(data: Data) -> Data:
    """With that row blank."""
    return data.without([(at, np.array([data.rows - 1])) for at in range(len(data.layout))])


def _is_wrong(table: Table, totals: dict[str, float | None], rows: int) -> bool:
    """Whether one of these totals is not the sum of the table's first rows."""
    measures = table.layout.take(table.layout.having("measure"))
    if not len(measures):
        return False
    columns = Columns(table, measures, table.data(measures), None)
    owner = np.where(np.arange(table.rows) < rows, 0, -1)
    sums = [
        Sums.of(np.array([totals[name]], float), columns.column(at), owner, columns.step(at))
        for at, name in enumerate(columns.names)
    ]
    with np.errstate(all="ignore"):
        return any(each.any() for each in lone_sums(sums))
