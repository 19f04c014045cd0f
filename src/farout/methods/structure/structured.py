"""The default method's fit to one table, with what that table's structure adds to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.findings.found import Found
from farout.methods.protocol import Fitted, MainFit, Verdict
from farout.methods.scorers.in_time import SAMPLE_ROWS, UPPER_SHARE
from farout.methods.structure.usual import MAD_TO_DEVIATION
from farout.tables.batch import Batch
from farout.tables.layout import Layout

# A row's departure from its key's median counts this many times as much as its other score.
KEY_WEIGHT = 3.0
# A score from here up is that of a broken rule or an infinite value, and stays as it is.
SETTLED = 1e9


@dataclass(frozen=True, kw_only=True, eq=False)
class Structured(Fitted):
    """It holds findings by their positions in the table, so it is never saved in a model."""

    fit: Fitted
    found: Sequence[Found]
    overruled: pl.DataFrame
    """The `row` and `column` of the fit's findings that give way to these."""
    departures: Mapping[str, Floats]
    """For each measure that a key explains, how far each row is from its key's median."""
    scale: tuple[float, float] | None = None
    """The median and the unit of the fit's scores."""
    lift: Floats | None = None
    """Each row's score by its departures."""

    finds_infinity = True

    def judge(self, batch: Batch) -> Verdict:
        verdict, positions = self.fit.verdict(batch), batch.positions
        if positions is None:
            return verdict
        theirs = [_without(each, positions, self.overruled) for each in verdict.found]
        return replace(verdict, found=[*theirs, *(_among(each, positions) for each in self.found)])

    def score(self, batch: Batch) -> Floats:
        scores = self.fit.scores(batch)
        if self.scale is None or self.lift is None or batch.positions is None:
            return scores
        own = np.arcsinh((scores - self.scale[0]) / self.scale[1])
        return np.where(scores < SETTLED, np.maximum(own, self.lift[batch.positions]), scores)

    def residuals(self, batch: Batch) -> Floats:
        residuals = self.fit.residuals(batch).copy()
        for name, sizes in self.departures.items() if batch.positions is not None else ():
            own, theirs = sizes[batch.positions], residuals[:, batch.layout.positions[name]]
            np.copyto(theirs, own / MAD_TO_DEVIATION, where=own != 0)
        return residuals

    def with_scores(self, data: Data) -> "Structured":
        fit = self.fit.with_scores(data)
        if not self.departures:
            return replace(self, fit=fit)
        sizes = np.abs([*self.departures.values()]).max(axis=0)
        usual, reach = _scale(sizes)
        lift = KEY_WEIGHT * np.arcsinh((sizes - usual) / reach)
        return replace(self, fit=fit, scale=_scale(fit.scores(data.sample(SAMPLE_ROWS))), lift=lift)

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
