"""The default method once fitted: it judges any rows by what it learned from the table."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.findings.found import Found
from farout.methods.auto.census import Diagnoses
from farout.methods.auto.diagnosis.faults import EXTREME, UNLISTED, Faults
from farout.methods.auto.diagnosis.wording import cell_findings, lone_findings, row_findings
from farout.methods.auto.examining import Examiner, OddRows
from farout.methods.auto.marginal.survey import as_columns
from farout.methods.auto.patterns import ANY, Pattern, eased
from farout.methods.protocol import Fitted, Verdict
from farout.methods.scorers.ensemble import fit_ensemble
from farout.methods.scorers.in_time import fit_in_time
from farout.requiring import require_indices, require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.threads import in_blocks


@dataclass(frozen=True, eq=False)
class Glaring:
    """For the columns of measures, limits beyond which a value is listed whatever explains it."""

    columns: Ints
    medians: Floats
    limits: Floats

    def cells(self, batch: Batch) -> tuple[Ints, Ints]:
        """The rows of the finite values outside the limits, and their places in `columns`."""
        rows = [np.zeros(0, np.int64)]
        for column, (low, high) in zip(self.columns.tolist(), self.limits.tolist(), strict=True):
            values = batch.column(column)
            outside = np.flatnonzero((values < low) | (values > high))
            rows.append(outside[np.isfinite(values[outside])])
        return np.concatenate(rows), np.repeat(np.arange(len(self.columns)), [*map(len, rows[1:])])


@dataclass(frozen=True, kw_only=True, eq=False)
class AutoFit(Fitted):
    examiner: Examiner
    glaring: Glaring
    patterns: tuple[Pattern, ...] = ()
    ensemble: Fitted | None = None
    examined: list[tuple[Ints, Diagnoses]] = field(default_factory=list, init=False)
    """The fitted table's odd rows and their faults, so that judging it is quick. Never saved."""

    def judge(self, batch: Batch) -> Verdict:
        examiner, (glaring, at) = self.examiner, self.glaring.cells(batch)
        modelled = np.isin(self.glaring.columns[at], examiner.cells.positions)
        found = self._unmodelled(batch, glaring[~modelled], at[~modelled])
        if examiner.cells.measures and len(batch):
            rows = np.union1d(self._screened(batch), glaring[modelled])
            size = 4 * examiner.block_rows(batch)
            parts = in_blocks(lambda a, b: self._findings(batch, rows[a:b]), len(rows), size)
            found += [each for part in parts for each in part]
        return Verdict(found)

    def _screened(self, batch: Batch) -> Ints:
        if self.examined and (positions := batch.positions) is not None:
            return np.flatnonzero(np.isin(positions, self.examined[0][0]))

        def screened(start: int, stop: int) -> Ints:
            block = batch.take(slice(start, stop))
            return start + self.examiner.screen(*self.examiner.without_codes(block))

        return np.concatenate(in_blocks(screened, len(batch), self.examiner.block_rows(batch)))

    def _findings(self, batch: Batch, rows: Ints) -> list[Found]:
        examiner, batch = self.examiner, batch.take(rows)
        positions, names = examiner.cells.positions, batch.layout.names
        known = self.examined[0][1] if self.examined else Diagnoses()
        faults, odd = examiner.examine(batch, known.of(examiner, batch))
        if self.patterns:
            faults, odd = self._eased(batch, faults, odd)
        found = cell_findings(
            examiner.cells, names, faults, examiner.limits, examiner.bar.threshold
        )
        if len(odd.row):
            found.append(row_findings([names[at] for at in positions], *odd))
        return [replace(each, row=rows[each.row]) for each in found]

    def _eased(self, batch: Batch, faults: Faults, odd: OddRows) -> tuple[Faults, OddRows]:
        """Under the patterns, which never hide a glaring value."""
        columns, positions = as_columns(batch), self.examiner.cells.positions
        glares = np.zeros(columns.shape, bool)
        rows, at = self.glaring.cells(batch)
        glares[self.glaring.columns[at], rows] = True
        # An odd cell is no trait of its row.
        columns[positions[faults.measure], faults.row] = np.nan
        faults = eased(faults, columns[:, faults.row], positions, self.patterns)
        ceiling = np.where(glares[positions[faults.measure], faults.row], EXTREME, UNLISTED)
        faults = replace(faults, assessment=np.minimum(faults.assessment, ceiling))
        for pattern in (each for each in self.patterns if each.measure == ANY):
            covered = pattern.holds(columns[pattern.column, odd.row])
            odd = odd.take(~covered | glares[:, odd.row].any(axis=0))
        return faults.take(faults.assessment != UNLISTED), odd

    def _unmodelled(self, batch: Batch, rows: Ints, at: Ints) -> list[Found]:
        """In the columns that were too nearly constant to model."""
        if not len(rows):
            return []
        columns, glaring = self.glaring.columns[at], self.glaring
        values = batch.take(rows).matrix[np.arange(len(rows)), columns]
        names = batch.layout.names
        return [
            lone_findings(names, rows, columns, values, glaring.medians[at], glaring.limits[at])
        ]

    def with_scores(self, data: Data) -> "AutoFit":
        return self if self.ensemble else replace(self, ensemble=fit_in_time(fit_ensemble, data))

    def score(self, batch: Batch) -> Floats:
        if self.ensemble is None:
            raise ValueError("A fit scores rows only after `with_scores`.")
        return self.ensemble.score(batch)

    def limits(self, layout: Layout) -> pl.DataFrame:
        measures = self.examiner.cells.measures
        table = {
            "column": [layout.names[each.column] for each in measures],
            "low": self.examiner.limits[:, 0],
            "high": self.examiner.limits[:, 1],
            "expected": np.array([each.profile.median for each in measures]),
        }
        return pl.DataFrame(table, schema_overrides={"column": pl.String})

    def check(self, layout: Layout) -> None:
        self.examiner.check(layout)
        glaring = self.glaring
        require_shape(glaring.columns, [None], np.int64)
        require_indices(glaring.columns, len(layout))
        require_shape(glaring.medians, [len(glaring.columns)])
        require_shape(glaring.limits, [len(glaring.columns), 2])
        require_indices(np.array([each.column for each in self.patterns]), len(layout), ANY)
        require_indices(np.array([each.ceiling for each in self.patterns]), UNLISTED + 1)
        if self.ensemble:
            self.ensemble.check(layout)
