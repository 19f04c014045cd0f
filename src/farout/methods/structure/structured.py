"""The default method's fit to one table, with what that table's structure adds to it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.findings.found import Found
from farout.methods.protocol import Fitted, MainFit, Verdict
from farout.methods.scorers.in_group import Lift, with_departures
from farout.methods.scorers.in_time import SAMPLE_ROWS
from farout.tables.batch import Batch
from farout.tables.layout import Layout


@dataclass(frozen=True, kw_only=True, eq=False)
class Structured(Fitted):
    """It holds findings by their positions in the table, so it is never saved in a model."""

    fit: Fitted
    found: Sequence[Found]
    lone: Sequence[Found]
    """These are listed only in rows of which the fit says nothing."""
    overruled: Mapping[str, Ints]
    """For each column, the rows of the fit's findings that give way to these."""
    by_key: Mapping[str, Callable[[], Floats]]
    """For each measure that a key explains, how far each row is from its key's median."""
    lift: Lift | None = None

    finds_infinity = True

    @property
    def departures(self) -> dict[str, Floats]:
        """Worked out only when scores are asked for."""
        with np.errstate(all="ignore"):
            return {name: work() for name, work in self.by_key.items()}

    def __getstate__(self) -> dict[str, object]:
        """A worker gets the figures, and not the table that they come from."""
        known = {name: partial(np.asarray, each) for name, each in self.departures.items()}
        return {**vars(self), "by_key": known}

    def judge(self, batch: Batch) -> Verdict:
        verdict, positions = self.fit.verdict(batch), batch.positions
        if positions is None:
            return verdict
        theirs = [_without(each, positions, self.overruled) for each in verdict.found]
        taken = positions[np.concatenate([np.zeros(0, np.int64), *(each.row for each in theirs)])]
        ours = [*self.found, *(each.take(~np.isin(each.row, taken)) for each in self.lone)]
        return replace(verdict, found=[*theirs, *(_among(each, positions) for each in ours)])

    def score(self, batch: Batch) -> Floats:
        scores, rows = self.fit.scores(batch), batch.positions
        if self.lift is None or rows is None:
            return scores
        return self.lift.raised(scores, (each[rows] for each in self.departures.values()))

    def residuals(self, batch: Batch) -> Floats:
        residuals, rows = self.fit.residuals(batch), batch.positions
        if rows is None:
            return residuals
        places = batch.layout.positions
        return with_departures(
            residuals, ((places[n], d[rows]) for n, d in self.departures.items())
        )

    def with_scores(self, data: Data) -> "Structured":
        fit, lift = self.fit.with_scores(data), None
        if self.departures:
            lift = Lift.fit(fit.scores(data.sample(SAMPLE_ROWS)), self.departures.values())
        return replace(self, fit=fit, lift=lift)

    def limits(self, layout: Layout) -> pl.DataFrame | None:
        return self.fit.limits(layout)

    def main_fits(self, layout: Layout) -> Iterator[MainFit]:
        return self.fit.main_fits(layout)

    def check(self, layout: Layout) -> None:
        self.fit.check(layout)


def _among(found: Found, positions: Ints) -> Found:
    """Those in these rows of the table, by their places among them."""
    order = np.argsort(positions, kind="stable")
    own = found.take(np.isin(found.row, positions))
    return replace(own, row=order[np.searchsorted(positions[order], own.row)])


def _without(found: Found, positions: Ints, cells: Mapping[str, Ints]) -> Found:
    rows, kept = positions[found.row], np.ones(len(found.row), np.bool_)
    for name, own in cells.items():
        kept &= ~(found.says("column", name) & np.isin(rows, own))
    return found if kept.all() else found.take(kept)
