"""The default method's fit to one table, with what that table's structure adds to it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.findings.found import ASSESSMENTS, MISSING_CODE, Found
from farout.findings.table import CELL, as_frame
from farout.methods.protocol import Fitted, MainFit, Verdict
from farout.methods.structure.blame import Breaches, blamed
from farout.methods.structure.bounds import broken_bounds
from farout.methods.structure.columns import Columns
from farout.methods.structure.places import stray_places
from farout.methods.structure.shares import broken_row_totals, broken_shares
from farout.methods.structure.steps import broken_steps
from farout.methods.structure.totals import broken_totals
from farout.tables.batch import Batch
from farout.tables.layout import Layout

SAID = [*CELL, "assessment", "suggestion", "score", "cause", "low", "high"]
FINDERS = (broken_steps, broken_shares, broken_bounds)


@dataclass(frozen=True, kw_only=True, eq=False)
class Structured(Fitted):
    """It holds findings by their positions in the table, so it is never saved in a model."""

    fit: Fitted
    found: Sequence[Found]
    overruled: pl.DataFrame
    """The `row` and `column` of the fit's findings that give way to these."""

    finds_infinity = True

    def judge(self, batch: Batch) -> Verdict:
        verdict, positions = self.fit.verdict(batch), batch.positions
        if positions is None:
            return verdict
        theirs = [_without(each, positions, self.overruled) for each in verdict.found]
        return replace(verdict, found=[*theirs, *(_among(each, positions) for each in self.found)])

    def score(self, batch: Batch) -> Floats:
        return self.fit.scores(batch)

    def residuals(self, batch: Batch) -> Floats:
        return self.fit.residuals(batch)

    def with_scores(self, data: Data) -> "Structured":
        return replace(self, fit=self.fit.with_scores(data))

    def limits(self, layout: Layout) -> pl.DataFrame | None:
        return self.fit.limits(layout)

    def main_fits(self, layout: Layout) -> Iterator[MainFit]:
        return self.fit.main_fits(layout)

    def check(self, layout: Layout) -> None:
        self.fit.check(layout)


def structure_findings(
    columns: Columns,
    periods: Sequence[Sequence[str]],
    fit: Fitted,
    data: Data,
    in_periods: Sequence[Found],
    beside: Sequence[Found],
    allowed: Callable[[Found], Found],
) -> tuple[list[Found], pl.DataFrame]:
    """What the table's constraints find, and the cells in which that overrules the fit."""
    wide = {name for names in periods for name in names}
    plain = columns.without(wide)
    with np.errstate(all="ignore"):
        breaches: list[tuple[Columns, Breaches]] = [
            *((columns, each) for each in broken_totals(columns)),
            *((columns, each) for names in periods for each in broken_row_totals(columns, names)),
            *((plain, each) for find in FINDERS if plain.names for each in find(plain)),
        ]
        found = [*in_periods, *(allowed(each) for each in stray_places(plain))]
        if not breaches and not any(len(each.row) for each in found):
            return [], pl.DataFrame()
        rows = np.unique(np.concatenate([b.row for _, b in breaches] + [f.row for f in found]))
        theirs = pl.concat(data.map(partial(_findings_in, fit, rows))).select(SAID)
        standing = as_frame(beside).select(SAID).filter(pl.col("row").is_in(rows))
        said = pl.concat([standing, theirs, as_frame(found).select(SAID)])
        for among, each in breaches:
            said = said.unique(CELL, keep="first")
            found.append(allowed(blamed(each, among.names, said)))
            # A cell that one constraint blames is the likelier cause of another's breach.
            said = pl.concat([said, as_frame(found[-1:]).select(SAID)])
    return _merged(found, theirs, standing)


def _merged(
    found: list[Found], theirs: pl.DataFrame, standing: pl.DataFrame
) -> tuple[list[Found], pl.DataFrame]:
    """Of the findings on one cell, the one that says most."""
    ours = as_frame(found).select(SAID).with_row_index("at")
    rank = pl.col("assessment").replace_strict(ASSESSMENTS, range(len(ASSESSMENTS)))
    doubted, repaired = rank < 2, pl.col("suggestion").is_not_null()
    # Half of a swap cannot be taken from the other, and a code needs no other explanation.
    firm = doubted & pl.col("cause").is_in(["swap", MISSING_CODE, "impossible"])
    exact = repaired & (pl.col("low").eq_missing(pl.col("high")))
    ranked = pl.concat(
        [
            standing.with_columns(order=0),
            theirs.with_columns(order=pl.when(firm).then(0).when(doubted).then(2).otherwise(4)),
            ours.with_columns(order=pl.when(exact).then(1).when(doubted).then(3).otherwise(5)),
        ],
        how="diagonal",
    ).sort("order", rank, -pl.col("score"), maintain_order=True)
    winners = ranked.unique(CELL, keep="first").drop_nulls("at")
    kept = np.isin(np.arange(ours.height), winners["at"].to_numpy())
    cuts = np.cumsum([len(each.row) for each in found])[:-1]
    found = [each.take(own) for each, own in zip(found, np.split(kept, cuts), strict=True)]
    return [each for each in found if len(each.row)], winners.select(CELL)


def _findings_in(fit: Fitted, rows: Ints, batch: Batch) -> pl.DataFrame:
    assert batch.positions is not None
    own = np.flatnonzero(np.isin(batch.positions, rows))
    frame = as_frame(fit.verdict(batch.take(own)).found if len(own) else [])
    return frame.with_columns(row=pl.Series(batch.positions[own][frame["row"].to_numpy()]))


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
