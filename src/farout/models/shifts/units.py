"""New rows in another unit or currency than the fitted ones, which are therefore not judged."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from farout.engine.table import Table
from farout.models.shifts.baseline import LEAST_BLANK, sample_of
from farout.models.shifts.evidence import FEWEST_ROWS, Share, Shift
from farout.tables.cells.spelling import examples, same_unit, spelling_of
from farout.tables.written import as_compared, kinds_of
from farout.text import listed


class Units:
    """Counts the cells in other units, over the pieces of a batch."""

    def __init__(self, fitted: Mapping[str, str]) -> None:
        self._fitted, self._rows = fitted, 0
        self._others = {name: Counter[str]() for name in fitted}

    def add(self, table: Table) -> None:
        self._rows += table.rows
        for name, kind in kinds_of(table.source.parts[0]).items():
            if name in self._fitted and kind.strays:
                cells = sample_of(table.viewed(as_compared), [name]).to_series().cast(pl.String)
                for cell, count in examples(cells.drop_nulls().to_list()):
                    unit = spelling.unit if (spelling := spelling_of(cell)) else ""
                    if unit and not same_unit(unit, self._fitted[name]):
                        self._others[name][unit] += round(count * table.rows / len(cells))

    def shifts(self) -> dict[str, Shift]:
        found = {}
        for name, units in self._others.items():
            share = Share(units.total(), self._rows)
            if share.size >= (LEAST_BLANK if share.part >= FEWEST_ROWS else 0.5):
                extent = "every row" if share.size >= 1 else f"{share} of the rows"
                said = (
                    f"{name} is in {listed(sorted(units))} in {extent}, but the fitted rows are in "
                    f"{self._fitted[name]}. Those cells were not judged."
                )
                found[name] = Shift(name, "rescaled", said)
        return found
