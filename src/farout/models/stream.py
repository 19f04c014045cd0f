"""New rows that come as one table after another, as from a pipe, and count as one batch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from farout.engine.repeats import Copies
from farout.engine.table import Table
from farout.findings.naming import spelled_cells
from farout.models.model import Model
from farout.models.shifts.evidence import Shift
from farout.result import Result
from farout.tables.written import as_compared, as_written


class Stream:
    """A key may not repeat one of an earlier table, and the shifts are those of all the rows.

    Under a model with time, each table's readings are the past of the next.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._comparison = model, model.comparison()
        self._seen: dict[tuple[str, ...], dict[tuple[str, ...], int]] = {}
        self.rows = self.flagged = 0

    def scan(self, table: Table, *, alone: bool = False) -> Result:
        """If the table is `alone`, no other follows, so its keys need not be remembered."""
        prepared = self._model.prepared(table)
        if not alone:
            prepared = replace(prepared, find_copies=self._copies)
        result = Result(prepared, self._model.fitted)
        if not alone and prepared.time and self._model.past:
            self._model = replace(self._model, past=prepared.time.leaving(self._model.past))
        flagged = int(np.count_nonzero(result.flagged))
        self.rows, self.flagged = self.rows + result.rows, self.flagged + flagged
        if self._comparison:
            self._comparison.add(result.table, flagged)
        return result

    def shifts(self) -> list[Shift]:
        return self._comparison.shifts() if self._comparison else []

    def _copies(self, table: Table, names: Sequence[str]) -> Copies:
        seen, parts = self._seen.setdefault(tuple(names), {}), table.source.parts
        cells = pl.concat(as_compared(part).read(names) for part in parts)
        lines = [line for part in parts if (line := part.lines(np.arange(part.rows))) is not None]
        places = np.concatenate(lines) if lines else self.rows + np.arange(table.rows)
        keys = zip(*(spelled_cells(column) for column in cells), strict=True)
        pairs = zip(keys, places.tolist(), strict=True)
        first = np.array([at if None in key else seen.setdefault(key, at) for key, at in pairs])
        rows = np.flatnonzero(first != places)
        return Copies(rows, first[rows], bool(lines), table.viewed(as_written).take(rows, names))
