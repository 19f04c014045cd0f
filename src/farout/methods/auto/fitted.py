"""The default method once fitted: it judges any rows by what it learned from a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.engine.data import Data
from farout.findings.found import Choice, Found
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.blame import Bar
from farout.methods.auto.diagnosis.causes import CODE, SWAP
from farout.methods.auto.diagnosis.faults import MOST_FAULTS, Faults, diagnose, suspects
from farout.methods.auto.diagnosis.missing_codes import coded_faults, with_rare_codes
from farout.methods.auto.diagnosis.wording import FAR_SCORE, as_score, cell_findings, row_findings
from farout.methods.auto.marginal.survey import DUST, as_columns
from farout.methods.auto.nearest_rows import Isolation
from farout.methods.auto.soundness import check_cells
from farout.methods.protocol import Fitted, Verdict
from farout.methods.scorers.ensemble import Ensemble, fit_ensemble
from farout.requiring import require_indices, require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.threads import in_blocks

# Rows are screened in blocks that stay in cache, yet are long enough to repay NumPy's overhead.
BLOCK_ROWS, BLOCK_CELLS = 8192, 4_000_000
# The evidence of a known missing code, in thresholds: below gross errors, above marginal ones.
CODE_EVIDENCE = 2.4


@dataclass(frozen=True, kw_only=True, eq=False)
class AutoFit(Fitted):
    cells: CellModel
    bar: Bar
    bounds: Floats
    """Each measure's low and high."""
    codes: tuple[Floats, ...]
    """Each measure's values that stand for missing."""
    constant_columns: Ints
    constants: Floats
    isolation: Isolation | None
    ensemble: Ensemble | None = None

    def judge(self, batch: Batch) -> Verdict:
        found = self._departures(batch)
        if self.cells.measures and len(batch):
            size = max(256, min(BLOCK_ROWS, BLOCK_CELLS // len(batch.layout)))
            blocks = in_blocks(partial(self._screen, batch.columns), len(batch), size)
            rows = np.concatenate(blocks)
            if len(rows):
                parts = in_blocks(lambda a, b: self._examine(batch, rows[a:b]), len(rows), 4 * size)
                found += [each for part in parts for each in part]
        return Verdict(found)

    def _without_codes(self, columns: Floats) -> tuple[Floats, Bools]:
        """Columns by rows with the codes blanked, and where they were, measures by rows."""
        coded = np.zeros((len(self.codes), columns.shape[1]), bool)
        for at, (measure, codes) in enumerate(zip(self.cells.measures, self.codes, strict=True)):
            for code in codes:
                coded[at] |= columns[measure.column] == code
            if len(codes):
                columns[measure.column, coded[at]] = np.nan
        return columns, coded

    def _screen(self, cells: Sequence[Floats], start: int, stop: int) -> Ints:
        block = np.array([column[start:stop] for column in cells])
        block[np.isinf(block)] = np.nan
        columns, coded = self._without_codes(as_columns(block.T))
        suspect = coded.any(axis=0) | suspects(self.cells, columns, self.bar)
        if self.isolation:
            suspect |= self.isolation.suspects(self.cells, columns)
        return start + np.flatnonzero(suspect)

    def _examine(self, batch: Batch, rows: Ints) -> list[Found]:
        matrix, cells, names = batch.take(rows).matrix, self.cells, batch.layout.names
        columns, coded = self._without_codes(as_columns(matrix))
        evidence = CODE_EVIDENCE * self.bar.threshold
        faults = with_rare_codes(cells, diagnose(cells, columns, self.bar), columns, evidence)
        whole, shares, score = self._odd_rows(faults, columns)
        faults = faults.take(~np.isin(faults.row, whole) | (faults.diagnosis == CODE))
        if coded.any():
            columns[cells.positions[faults.measure], faults.row] = np.nan
            faults = Faults.joined([faults, coded_faults(cells, columns, coded, evidence)])
        values = matrix[faults.row, cells.positions[faults.measure]]
        found = cell_findings(cells, names, faults, values, self.bounds, self.bar.threshold)
        if len(whole):
            found.append(row_findings([names[at] for at in cells.positions], whole, shares, score))
        return [replace(each, row=rows[each.row]) for each in found]

    def _odd_rows(self, faults: Faults, columns: Floats) -> tuple[Ints, Floats, Floats]:
        """The rows that are odd as a whole, each measure's share in that, and their scores."""
        shares = np.zeros((len(self.cells.measures), columns.shape[1]))
        unknown = faults.take(~np.isin(faults.diagnosis, [CODE, SWAP]))
        shares[unknown.measure, unknown.row] = as_score(unknown.evidence, self.bar.threshold)
        too_many = max(2, min(MOST_FAULTS, 0.6 * len(shares)))
        score = np.where(np.count_nonzero(shares, axis=0) >= too_many, shares.max(axis=0), 0)
        if self.isolation:
            blameless = np.setdiff1d(np.arange(len(score)), faults.row)
            far, distances, parts = self.isolation.find(self.cells, columns[:, blameless])
            shares[:, blameless[far]] = parts
            score[blameless[far]] = as_score(distances, self.isolation.limit)
        rows = np.flatnonzero(score)
        return rows, shares[:, rows], score[rows]

    def _departures(self, batch: Batch) -> list[Found]:
        if not len(self.constants):
            return []
        values = batch.select(self.constant_columns.tolist()).matrix
        row, at = np.nonzero(
            np.abs(as_columns(values).T - self.constants) > DUST * np.abs(self.constants)
        )
        if not len(row):
            return []
        usual = self.constants[at]
        departure = Found(
            row=row,
            kind="value",
            score=FAR_SCORE,
            far=True,
            reason="{column} is {value}, where nearly every row has {expected}.",
            column=Choice(batch.layout.names, self.constant_columns[at]),
            value=values[row, at],
            expected=usual,
            low=usual,
            high=usual,
        )
        return [departure]

    def with_scores(self, data: Data) -> "AutoFit":
        return self if self.ensemble else replace(self, ensemble=fit_ensemble(data))

    def score(self, batch: Batch) -> Floats:
        if self.ensemble is None:
            raise ValueError("A fit scores rows only after `with_scores`.")
        return self.ensemble.score(batch)

    def limits(self, layout: Layout) -> pl.DataFrame:
        measures = self.cells.measures
        table = {
            "column": [layout.names[each.column] for each in measures],
            "low": self.bounds[:, 0],
            "high": self.bounds[:, 1],
            "expected": np.array([each.profile.median for each in measures]),
        }
        return pl.DataFrame(table, schema_overrides={"column": pl.String})

    def check(self, layout: Layout) -> None:
        count = len(self.cells.measures)
        check_cells(self.cells, len(layout))
        require_shape(self.bounds, [count, 2])
        require_shape(self.constant_columns, [None], np.int64)
        require_indices(self.constant_columns, len(layout))
        require_shape(self.constants, [len(self.constant_columns)])
        if len(self.codes) != count or not self.bar.threshold > 0:
            raise ValueError("the codes or the threshold are unsound")
        for codes in self.codes:
            require_shape(codes, [None])
        if self.isolation:
            self.isolation.check(count)
        if self.ensemble:
            self.ensemble.check(layout)
