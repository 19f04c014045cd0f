"""The default method once fitted: it judges any rows by what it learned from the table."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.findings.found import Found
from farout.methods.auto.census import Recalled
from farout.methods.auto.diagnosis.faults import UNLISTED
from farout.methods.auto.diagnosis.reading import read_all, standardised
from farout.methods.auto.diagnosis.reasons import cell_findings, lone_findings, row_findings
from farout.methods.auto.examining import Examiner
from farout.methods.auto.patterns import ANY, Pattern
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
    recurring: Floats = field(default_factory=lambda: np.zeros((2, 0)))
    """Measures and values, by pairs, that were odd again and again."""
    crowded: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The measures that had many extreme values."""
    examined: list[tuple[Ints, Recalled]] = field(default_factory=list, init=False)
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
        known = self.examined[0][1] if self.examined else Recalled()
        glares = np.zeros((len(names), len(batch)), bool)
        glaring, at = self.glaring.cells(batch)
        glares[self.glaring.columns[at], glaring] = True
        diagnosed = known.of(examiner, batch)
        faults, odd = examiner.examine(batch, diagnosed, self.patterns, glares[positions])
        found, model = [], examiner.cells.predictive
        if len(faults.row):
            found.append(
                cell_findings(
                    model,
                    names,
                    faults,
                    examiner.limits,
                    examiner.bar.threshold,
                    self.recurring,
                    self.crowded,
                )
            )
        if len(odd.row):
            found.append(row_findings([names[at] for at in positions], *odd))
        return [replace(each, row=rows[each.row]) for each in found]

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

    def residuals(self, batch: Batch) -> Floats:
        cells, found = self.examiner.cells, super().residuals(batch)

        def fill(start: int, stop: int) -> None:
            rows = cells.rows(self.examiner.without_codes(batch.take(slice(start, stop)))[0])
            own = standardised(cells.predictive, read_all(cells.predictive, rows))
            found[start:stop, cells.positions] = own.reshape(-1, stop - start).T

        if cells.measures:
            in_blocks(fill, len(batch), self.examiner.block_rows(batch) // 4)
        return found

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
        require_shape(self.recurring, [2, None])
        if self.ensemble:
            self.ensemble.check(layout)
