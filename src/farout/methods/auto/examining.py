"""The odd cells and rows of a batch: screen every row quickly, then diagnose those that remain."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.assessing import assessed, in_groups
from farout.methods.auto.diagnosis.blame import Bar
from farout.methods.auto.diagnosis.causes import CODE, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.faults import (
    EXTREME,
    MOST_FAULTS,
    SUSPECT,
    UNLISTED,
    Faults,
    diagnose,
    faults_at,
    suspects,
)
from farout.methods.auto.diagnosis.missing_codes import with_rare_codes
from farout.methods.auto.marginal.survey import as_columns
from farout.methods.auto.nearest_rows import Isolation
from farout.methods.auto.soundness import check_cells
from farout.requiring import require_shape
from farout.tables.batch import Batch
from farout.tables.context import EXPLAINED
from farout.tables.layout import Layout

# Rows are screened in blocks that stay in cache, yet are long enough to repay NumPy's overhead.
BLOCK_ROWS, BLOCK_CELLS = 16_384, 4_000_000
# The evidence of a known missing code, in thresholds: below gross errors, above marginal ones.
CODE_EVIDENCE = 2.4


class OddRows(NamedTuple):
    """Rows that are odd as a whole."""

    row: Ints
    shares: Floats
    """Measures by rows: how much each sets the row apart."""
    excess: Floats
    """How many times over the row passes the bar."""
    assessment: Ints

    def take(self, kept: Bools) -> "OddRows":
        return OddRows(
            self.row[kept], self.shares[:, kept], self.excess[kept], self.assessment[kept]
        )


@dataclass(frozen=True, eq=False)
class Examiner:
    cells: CellModel
    bar: Bar
    limits: Floats
    """Each measure's low and high, outside which a value stands out."""
    codes: tuple[Floats, ...]
    """Each measure's values that stand for missing."""
    isolation: Isolation | None

    def block_rows(self, batch: Batch) -> int:
        return max(256, min(BLOCK_ROWS, BLOCK_CELLS // len(batch.layout)))

    def without_codes(self, batch: Batch) -> tuple[Floats, Bools]:
        """Columns by rows with the codes blanked, and where they were, measures by rows."""
        columns = as_columns(batch)
        coded = np.zeros((len(self.codes), columns.shape[1]), bool)
        for at, (measure, codes) in enumerate(zip(self.cells.measures, self.codes, strict=True)):
            for code in codes:
                coded[at] |= columns[measure.column] == code
            if len(codes):
                columns[measure.column, coded[at]] = np.nan
        return columns, coded

    def screen(self, columns: Floats, coded: Bools) -> Ints:
        """The rows that may have a finding."""
        suspect = (coded | self._outside(columns)).any(axis=0)
        suspect |= suspects(self.cells, columns, self.bar)
        if self.isolation:
            suspect |= self.isolation.suspects(self.cells, columns)
        return np.flatnonzero(suspect)

    def diagnose(self, batch: Batch) -> Faults:
        return diagnose(self.cells, self.without_codes(batch)[0], self.bar)

    def examine(self, batch: Batch, diagnosed: Faults) -> tuple[Faults, OddRows]:
        cells, threshold = self.cells, self.bar.threshold
        columns, coded = self.without_codes(batch)
        faults = with_rare_codes(cells, diagnosed, CODE_EVIDENCE * threshold)
        if coded.any():
            sound = columns.copy()
            sound[cells.positions[faults.measure], faults.row] = np.nan
            faults = Faults.joined(
                [faults, faults_at(cells, sound, coded, CODE, CODE_EVIDENCE * threshold)]
            )
        faults = replace(faults, value=batch.matrix[faults.row, cells.positions[faults.measure]])
        faults = assessed(cells, faults, columns, self.limits, threshold)
        faults = faults.take(faults.assessment != UNLISTED)

        extreme = self._outside(columns)
        extreme[faults.measure, faults.row] = False
        if extreme.any():
            more = faults_at(cells, columns, extreme, UNKNOWN, 0.0)
            values = batch.matrix[more.row, cells.positions[more.measure]]
            faults = Faults.joined([faults, in_groups(cells, replace(more, value=values), columns)])
        odd = self._odd_rows(faults, columns)
        return faults.take(~np.isin(faults.row, odd.row) | (faults.diagnosis == CODE)), odd

    def _outside(self, columns: Floats) -> Bools:
        values = columns[self.cells.positions]
        outside: Bools = (values < self.limits[:, :1]) | (values > self.limits[:, 1:])
        for at, measure in enumerate(self.cells.measures):
            if not (context := measure.context):
                continue
            centre, width, mark = columns[context.column : context.column + 3]
            if context.in_time:
                outside[at] &= mark != EXPLAINED
            else:
                # The table's limits do not hold for a group that lies outside them.
                outside[at] &= ~((centre < self.limits[at, 0]) | (centre > self.limits[at, 1]))
                outside[at] |= context.outside(values[at], centre, width, self.bar.threshold)
        return outside

    def _odd_rows(self, faults: Faults, columns: Floats) -> OddRows:
        """Those with too many odd cells to blame any one, and those far from all other rows."""
        shares = np.zeros((len(self.cells.measures), columns.shape[1]))
        unknown = faults.take(~np.isin(faults.diagnosis, [CODE, SWAP]) & ~faults.by_context)
        shares[unknown.measure, unknown.row] = unknown.evidence / self.bar.threshold
        too_many = max(2, min(MOST_FAULTS, 0.6 * len(shares)))
        excess = np.where(np.count_nonzero(shares, axis=0) >= too_many, shares.max(axis=0), 0)
        if self.isolation:
            blameless = np.setdiff1d(np.arange(len(excess)), faults.row)
            far, distances, parts = self.isolation.find(self.cells, columns[:, blameless])
            shares[:, blameless[far]] = parts
            excess[blameless[far]] = distances / self.isolation.limit
        rows = np.flatnonzero(excess)
        doubted = np.isin(rows, unknown.row[unknown.assessment < EXTREME])
        return OddRows(rows, shares[:, rows], excess[rows], np.where(doubted, SUSPECT, EXTREME))

    def check(self, layout: Layout) -> None:
        count = len(self.cells.measures)
        check_cells(self.cells, len(layout))
        require_shape(self.limits, [count, 2])
        if len(self.codes) != count or not self.bar.threshold > 0:
            raise ValueError("the codes or the threshold are unsound")
        for codes in self.codes:
            require_shape(codes, [None])
        if self.isolation:
            self.isolation.check(count)
