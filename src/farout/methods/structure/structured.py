"""The default method's fit to one table, with what that table's structure adds to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.findings.found import Found
from farout.methods.protocol import Fitted, MainFit, Verdict
from farout.methods.scorers.in_time import SAMPLE_ROWS, UPPER_SHARE
from farout.tables.batch import Batch
from farout.tables.layout import Layout

# A row's departure from its key's median counts this many times as much as its other score.
KEY_WEIGHT = 4.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Structured(Fitted):
    """It holds findings by their positions in the table, so it is never saved in a model."""

    fit: Fitted
    found: Sequence[Found]
    overruled: pl.DataFrame
    """The `row` and `column` of the fit's findings that give way to these."""
    departures: Floats | None = None
    """Each row's distance from the others with its key, where a key explains a quantity."""
    lift: Floats | None = None
    """The same, on the scale of the fit's scores."""

    finds_infinity = True

    def judge(self, batch: Batch) -> Verdict:
        verdict, positions = self.fit.verdict(batch), batch.positions
        if positions is None:
            return verdict
        theirs = [_without(each, positions, self.overruled) for each in verdict.found]
        return replace(verdict, found=[*theirs, *(_among(each, positions) for each in self.found)])

    def score(self, batch: Batch) -> Floats:
        scores = self.fit.scores(batch)
        if self.lift is None or batch.positions is None:
            return scores
        return np.asarray(np.maximum(scores, self.lift[batch.positions]))

    def residuals(self, batch: Batch) -> Floats:
        return self.fit.residuals(batch)

    def with_scores(self, data: Data) -> "Structured":
        fit, lift = self.fit.with_scores(data), None
        if (departures := self.departures) is not None:
            middle, unit = _scale(fit.scores(data.sample(SAMPLE_ROWS)))
            usual, reach = _scale(departures)
            lift = middle + unit * KEY_WEIGHT * (departures - usual) / reach
        return replace(self, fit=fit, lift=lift)

    def limits(self, layout: Layout) -> pl.DataFrame | None:
        return self.fit.limits(layout)

    def main_fits(self, layout: Layout) -> Iterator[MainFit]:
        return self.fit.main_fits(layout)

    def check(self, layout: Layout) -> None:
        self.fit.check(layout)


def _scale(scores: Floats) -> tuple[float, float]:
    middle, upper = np.quantile(scores, [0.5, UPPER_SHARE]).tolist()
    return middle, upper - middle or 1.0


def _among(found: Found, positions: Ints) -> Found:
    """Those in these rows of the table, by their places among them."""
    order = np.argsort(positions, kind="stable")
    own = found.take(np.isin(found.row, positions))
    return replace(own, row=order[np.searchsorted(positions[order], own.row)])


def _without(found: Found, positions: Ints, cells: pl.DataFrame) -> Found:
    rows, kept = positions[found.row], np.ones(len(found.row), np.bool_)
    for (name,), own in cells.group_by("column"):
        kept &= ~(found.says("column", str(name)) & np.isin(rows, own["row"].to_numpy()))
    return found if kept.all() else found.take(kept)
