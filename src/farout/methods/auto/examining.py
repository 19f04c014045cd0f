"""The odd cells and rows of a batch: screen every row quickly, then diagnose those that remain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.causes import CODE, SWAP, ErrorRate
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.assessing import Standing, assess
from farout.methods.auto.diagnosis.blame import MOST_FAULTS, diagnose, screen_surprise
from farout.methods.auto.diagnosis.diagnoses import Diagnoses, diagnoses_at
from farout.methods.auto.diagnosis.faults import EXTREME, SUSPECT, UNLISTED, Faults
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.codes import SET_ASIDE
from farout.methods.auto.nearest_rows import Isolation
from farout.methods.auto.patterns import ANY, Pattern
from farout.methods.auto.soundness import check_cells
from farout.requiring import require_shape
from farout.tables.batch import Batch
from farout.tables.context import EXPLAINED
from farout.tables.layout import Layout

# Rows are screened in blocks that stay in cache, yet are long enough to repay NumPy's overhead.
BLOCK_ROWS, BLOCK_CELLS = 16_384, 4_000_000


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
    bar: ErrorRate
    limits: Floats
    """Each measure's low and high, outside which a value stands out."""
    codes: tuple[Floats, ...]
    """Each measure's values that stand for missing."""
    isolation: Isolation | None

    def block_rows(self, batch: Batch) -> int:
        return max(256, min(BLOCK_ROWS, BLOCK_CELLS // len(batch.layout)))

    def without_codes(self, batch: Batch) -> tuple[Grid, Bools]:
        """The batch with its codes set aside, and where they were, measures by rows."""
        grid = Grid.of(batch)
        columns, coded = grid.values, np.zeros((len(self.codes), len(grid)), bool)
        for at, (measure, codes) in enumerate(zip(self.cells.measures, self.codes, strict=True)):
            for code in codes:
                coded[at] |= columns[measure.column] == code
            if len(codes):
                columns[measure.column, coded[at]] = SET_ASIDE
        return grid, coded

    def screen(self, grid: Grid, coded: Bools) -> Ints:
        """The rows that may have a finding."""
        suspect = (coded | self._outside(grid)).any(axis=0)
        suspect |= self.cells.suspects(grid, screen_surprise(self.bar))
        if self.isolation:
            suspect |= self.isolation.suspects(self.cells, grid.values)
        return np.flatnonzero(suspect)

    def diagnose(self, batch: Batch) -> Diagnoses:
        return diagnose(self.cells, self.without_codes(batch)[0], self.bar)

    def examine(
        self,
        batch: Batch,
        diagnosed: Diagnoses,
        patterns: Sequence[Pattern] = (),
        glares: Bools | None = None,
    ) -> tuple[Faults, OddRows]:
        """`diagnosed` are the batch's wrong cells. Its codes and extreme values join them.

        `glares` are measures by rows: the values that no pattern may hide.
        """
        cells = self.cells
        grid, coded = self.without_codes(batch)
        columns, others, sound = grid.values, coded | self._outside(grid), grid.values.copy()
        others[diagnosed.measure, diagnosed.row] = False
        sound[cells.positions[diagnosed.measure], diagnosed.row] = SET_ASIDE
        values = Grid.of(batch).values[cells.positions]
        more = diagnoses_at(cells, replace(grid, values=sound), values, others, self.bar.leniency)
        more.diagnosis[coded[more.measure, more.row]] = CODE
        every = Diagnoses.joined([diagnosed, more])
        glares = np.zeros(coded.shape, bool) if glares is None else glares
        standing = Standing(
            self.limits[every.measure].T, glares[every.measure, every.row], patterns
        )
        faults = assess(cells, every, columns, standing, self.bar)
        faults = replace(faults, value=batch.matrix[faults.row, cells.positions[faults.measure]])
        listed = faults.assessment != UNLISTED
        # A cell that is listed, or that a pattern accounts for, does not set its row apart as well.
        accounted, faults = faults.row[listed | (faults.pattern >= 0)], faults.take(listed)
        odd = self._odd_rows(faults, accounted, grid)
        for pattern in (each for each in patterns if each.measure == ANY):
            spared = glares[:, odd.row].any(axis=0) | np.isin(odd.row, faults.row)
            odd = odd.take(spared | ~pattern.holds(columns[pattern.column, odd.row]))
        return faults.take(~np.isin(faults.row, odd.row) | (faults.diagnosis == CODE)), odd

    def _outside(self, grid: Grid) -> Bools:
        values = grid.values[self.cells.positions]
        outside: Bools = (values < self.limits[:, :1]) | (values > self.limits[:, 1:])
        for at, measure in enumerate(self.cells.measures):
            if not (context := measure.context):
                continue
            centre, width, mark = grid.baseline(measure.column)
            if context.in_time:
                outside[at] &= mark != EXPLAINED
            else:
                # The table's limits do not hold for a group that lies outside them.
                outside[at] &= ~((centre < self.limits[at, 0]) | (centre > self.limits[at, 1]))
                outside[at] |= context.outside(values[at], centre, width, self.bar.threshold)
        return outside

    def _odd_rows(self, faults: Faults, accounted: Ints, grid: Grid) -> OddRows:
        """Those with too many odd cells to blame any one, and those far from all other rows."""
        shares = np.zeros((len(self.cells.measures), len(grid)))
        unknown = faults.take(
            ~np.isin(faults.diagnosis, [CODE, SWAP])
            & ~faults.by_baseline
            & ~faults.is_rival
            & (faults.evidence > self.bar.threshold)
        )
        shares[unknown.measure, unknown.row] = unknown.evidence / self.bar.threshold
        too_many = max(2, min(MOST_FAULTS, 0.6 * len(shares)))
        excess = np.where(np.count_nonzero(shares, axis=0) >= too_many, shares.max(axis=0), 0)
        if self.isolation:
            blameless = np.setdiff1d(np.arange(len(excess)), accounted)
            far, distances, parts = self.isolation.find(self.cells, grid.take(blameless))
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
