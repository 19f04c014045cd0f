"""Flagged rows and their identities. Each fetch is a pass over the table, so it reads ahead."""

from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.engine.table import Table
from farout.treatment.matching import identify

# Cells read ahead. More makes pauses rarer and longer; a streamed table's pass is the longer part.
CELLS_AHEAD, STREAMED_CELLS_AHEAD = 3_000, 200_000

Identity = tuple[dict[str, Any], int]


class Rows:
    def __init__(self, table: Table) -> None:
        self._table = table
        cells = CELLS_AHEAD if table.source.held else STREAMED_CELLS_AHEAD
        self.ahead = max(2, cells // len(table.source.schema))
        """How many rows are worth naming to `fetch`."""
        self._cells: dict[int, tuple[pl.DataFrame, int]] = {}
        self._identities: dict[int, Identity] = {}

    def fetch(self, row: int, likely: Ints) -> pl.DataFrame:
        """One row, ready to be decided on. If it costs a pass, the likely next ones come too."""
        if row not in self._cells:
            rows = sorted({row, *likely.tolist()} - self._cells.keys())
            frame = self._table.take(rows)
            self.identities(np.array(rows))
            self._cells.update({each: (frame, at) for at, each in enumerate(rows)})
        frame, at = self._cells[row]
        return frame.slice(at, 1)

    def identities(self, rows: Ints) -> list[Identity]:
        """What a decision names each row by."""
        if unknown := sorted(set(rows.tolist()) - self._identities.keys()):
            self._identities.update(zip(unknown, identify(self._table, unknown), strict=True))
        return [self._identities[row] for row in rows.tolist()]
