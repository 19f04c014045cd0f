"""The default method."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.data import Data
from farout.findings.found import Choice, Found
from farout.methods.protocol import Fitted, Method, Verdict, require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout, Role


@dataclass(frozen=True)
class Auto(Method):
    """Each cell against its column and the rest of its row, with the likely true value."""

    name: ClassVar[str] = "auto"
    uses: ClassVar[tuple[Role, ...]] = ("measure", "flag", "category", "date")

    def fit(self, data: Data) -> "AutoFit":
        sample = data.sample(4000).matrix
        fences = np.full((3, len(data.layout)), np.nan)
        for at in data.layout.having("measure"):
            values = sample[:, at][~np.isnan(sample[:, at])]
            if len(values):
                low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], method="nearest")
                reach = np.log(data.rows * len(data.layout)) * (high - low or np.ptp(values))
                fences[:, at] = low - reach, middle, high + reach
        return AutoFit(low=fences[0], expected=fences[1], high=fences[2])


@dataclass(frozen=True, kw_only=True, eq=False)
class AutoFit(Fitted):
    low: Floats
    expected: Floats
    high: Floats

    def _cells(self, batch: Batch) -> Floats:
        reach = np.maximum(self.high - self.expected, 1e-9)
        return np.nan_to_num(np.abs(batch.matrix - self.expected) / reach)

    def judge(self, batch: Batch) -> Verdict:
        row, at = np.nonzero((batch.matrix < self.low) | (batch.matrix > self.high))
        score = self._cells(batch)[row, at]
        found = Found(
            row=row,
            kind="value",
            score=score,
            far=score > 2,
            reason="{column} is {value}, outside its plausible range of {low} to {high}.",
            column=Choice(batch.layout.names, at),
            value=batch.matrix[row, at],
            expected=self.expected[at],
            low=self.low[at],
            high=self.high[at],
        )
        return Verdict([found])

    def largest_cell_score(self, batch: Batch) -> Floats:
        return self._cells(batch).max(axis=1)

    def score(self, batch: Batch) -> Floats:
        return self.largest_cell_score(batch)

    def check(self, layout: Layout) -> None:
        for each in (self.low, self.expected, self.high):
            require_shape(each, [len(layout)])

    def limits(self, layout: Layout) -> pl.DataFrame:
        table = {"low": self.low, "high": self.high, "expected": self.expected}
        return pl.DataFrame({"column": layout.names, **table}).drop_nans()
