"""Many small groups under one model, in which each group has only a centre and a width of its own.

A small group cannot show how far its tails reach or how its columns relate, so it borrows both from
the others. Its median and spread are its context, as its neighbours are a reading's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.engine.summary import Summary
from farout.methods.auto.fitted import AutoFit
from farout.methods.auto.marginal.profile import FEWEST_VALUES, Profile
from farout.methods.auto.survey import SampleProfile
from farout.methods.protocol import Fitted, Verdict
from farout.methods.scorers.in_group import InGroups, with_departures
from farout.requiring import require_indices, require_shape
from farout.tables.batch import Batch
from farout.tables.context import ALONE, Context
from farout.tables.layout import Layout

# Groups with under MANY_ROWS rows on average are pooled if there are over MANY_GROUPS. Groups with
# under FEW_ROWS, which show no relation of their own, are pooled if there are over FEW_GROUPS.
MANY_GROUPS, MANY_ROWS, FEW_GROUPS, FEW_ROWS = 100, 1000, 20, 30
# A group's spread is read between these quantiles, which are 2 x 1.15 normal deviations apart.
SHARES, SPAN = (0.125, 0.5, 0.875), 2.3
# The variance of the log of that spread, and of the median in spreads, times the group's rows.
SPREAD_NOISE, CENTRE_NOISE = 1.0, 1.6


@dataclass(frozen=True, eq=False)
class GroupContext:
    columns: Ints
    centres: Floats
    """By column and group, with a last group for the rows that the fit never saw."""
    widths: Floats

    def added(self, batch: Batch) -> Batch:
        assert batch.groups is not None
        centre, width = (each.take(batch.groups, axis=1) for each in (self.centres, self.widths))
        in_time, mark = (
            np.zeros(len(self.columns), bool),
            np.broadcast_to(float(ALONE), centre.shape),
        )
        own = Context(self.columns, in_time, centre, width, mark)
        context = batch.context.beside(own) if batch.context else own
        return replace(batch.in_known_groups(), groups=None, context=context)

    def of(self, data: Data) -> Data:
        return replace(data.derive(self.added), groups=None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Pooled(Fitted):
    context: GroupContext
    fit: AutoFit
    in_groups: InGroups | None = None
    """For scores, where the groups explain a measure or a ratio."""

    @classmethod
    def of(cls, context: GroupContext, fit: AutoFit) -> "Pooled":
        groups = context.centres.shape[1] - 1
        note = f"The {groups:,} groups share one model, each with its own centre and spread."
        return cls(context=context, fit=fit, notes=(note, *fit.notes), questions=fit.questions)

    def judge(self, batch: Batch) -> Verdict:
        return self.fit.judge(self.context.added(batch))

    def score(self, batch: Batch) -> Floats:
        scores = self.fit.score(self.context.added(batch))
        if self.in_groups is None:
            return scores
        return self.in_groups.lift.raised(scores, self.in_groups.departures(batch).values())

    def residuals(self, batch: Batch) -> Floats:
        departures = self.in_groups.departures(batch) if self.in_groups else {}
        return with_departures(self.fit.residuals(self.context.added(batch)), departures.items())

    def with_scores(self, data: Data) -> "Pooled":
        ready = replace(self, fit=self.fit.with_scores(self.context.of(data)))
        if self.fit.ensemble or data.draw(1).context:  # It is ready, or time is the baseline.
            return ready
        return replace(ready, in_groups=InGroups.fit(data, ready))

    def limits(self, layout: Layout) -> pl.DataFrame:
        whole = self.fit.limits(layout)
        return pl.concat(self._limits(whole), how="diagonal_relaxed") if whole.height else whole

    def check(self, layout: Layout) -> None:
        context = self.context
        require_shape(context.columns, [None], np.int64)
        require_indices(context.columns, len(layout))
        require_shape(context.centres, [len(context.columns), None])
        require_shape(context.widths, context.centres.shape)
        self.fit.check(layout)
        if self.in_groups:
            self.in_groups.check(layout)

    def _limits(self, whole: pl.DataFrame) -> Iterator[pl.DataFrame]:
        examiner, count = self.fit.examiner, self.context.centres.shape[1] - 1
        for measure, (name, *limits) in zip(examiner.cells.measures, whole.rows(), strict=True):
            table = np.repeat(np.array(limits)[:, None], count, axis=1)
            if measure.context and not measure.context.in_time:
                at = np.searchsorted(self.context.columns, measure.column)
                centre, width = self.context.centres[at, :-1], self.context.widths[at, :-1]
                low, high = measure.context.bounds(examiner.bar.threshold, centre, width)
                own = np.array([np.maximum(low, 0) if limits[0] >= 0 else low, high, centre])
                table = np.where(np.isnan(own), table, own)
            frame = pl.DataFrame(table, ["low", "high", "expected"], orient="col")
            yield frame.select(pl.lit(name).alias("column"), pl.all(), group=pl.int_range(count))


def is_pooled(data: Data) -> bool:
    groups = data.group_count
    return groups > FEW_GROUPS and data.rows < groups * (
        MANY_ROWS if groups > MANY_GROUPS else FEW_ROWS
    )


def fit_groups(data: Data, seen: SampleProfile) -> GroupContext:
    """`seen` is of the whole table. A measure that has context in time keeps that."""
    codes = dict(zip(seen.profiles, seen.codes, strict=True))
    timed = data.draw(1).context
    columns = [at for at in seen.profiles if not timed or at not in timed.columns]
    table = np.full((2, len(columns), data.group_count + 1), np.nan)
    if columns:
        summary = Summary(
            data.select(columns).derive(partial(_uncoded, [codes[at] for at in columns]))
        )
        quantiles = summary.quantiles(SHARES)
        for at, column in enumerate(columns):
            table[:, at, :-1] = _shrunk(seen.profiles[column], quantiles[at], summary.count[at])
    return GroupContext(np.array(columns, np.int64), table[0], table[1])


def _uncoded(codes: list[Floats], batch: Batch) -> Batch:
    return batch.mapped(lambda at, values: np.where(np.isin(values, codes[at]), np.nan, values))


def _shrunk(profile: Profile, quantiles: Floats, sizes: Ints) -> tuple[Floats, Floats]:
    """Each group's centre and width. The log of its spread is pulled towards the usual one by as
    much as it is uncertain (empirical Bayes); a group of ties has the usual one."""
    scale, centre = profile.humps[0].scale, quantiles[:, 1]
    spread = (scale.forward(quantiles[:, 2]) - scale.forward(quantiles[:, 0])) / SPAN
    known = (sizes >= FEWEST_VALUES) & (spread > 0)
    if not known.any():
        return np.full(len(sizes), np.nan), np.full(len(sizes), np.nan)
    logs, noise = np.log(spread[known]), SPREAD_NOISE / (sizes[known] - 2)
    usual = np.median(logs)
    between = max(float(np.mean((logs - usual) ** 2 - noise)), 0.01)
    pulled, variance = np.full(len(sizes), usual), np.full(len(sizes), between)
    trust = between / (between + noise)
    pulled[known], variance[known] = usual + trust * (logs - usual), trust * noise
    width = (
        np.exp(pulled + variance)
        * np.sqrt(1 + CENTRE_NOISE / np.maximum(sizes, 1))
        / scale.slope(centre)
    )
    usable = np.where(sizes >= FEWEST_VALUES, 1, np.nan)
    return centre * usable, np.maximum(width, profile.digits.step / 2) * usable
