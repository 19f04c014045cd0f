"""The rows of a scanned table as the queue sees them: a first order, a prior, and traits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints, Singles
from farout.caching import cached_property
from farout.engine.data import Data, Partition, fingerprints, spaced
from farout.findings.store import Findings
from farout.methods.answers.picking import best
from farout.methods.answers.process import Metric, Placed, anchors_among, prior_of
from farout.methods.answers.traits import SAMPLE_ROWS, WHOLE_ROW, Described, Traits
from farout.methods.protocol import Fitted
from farout.tables.batch import Batch, joined

# Answers reorder the rows that rank first, up to this many cells of them. The rest follow.
MOST_CELLS, LEAST_ROWS = 8_000_000, 5_000
# Anchors keep to the lowest of the ranking, and leave the rest to be explored.
ANCHOR_SHARE = 0.8
# What a finding adds to its row's prior.
DOUBT = {"wrong": 0.4, "suspect": 0.1, "extreme": 0.0}


class _Rows(NamedTuple):
    numbers: Ints
    batch: Batch

    def take(self, places: Ints) -> "_Rows":
        return _Rows(self.numbers[places], self.batch.take(places))


@dataclass(frozen=True, eq=False)
class Candidates:
    data: Data
    fitted: Fitted
    scores: Floats
    findings: Findings

    @cached_property
    def rows(self) -> Ints:
        """Those that answers reorder: the rows with findings, and then the highest scores."""
        return self._first.numbers

    @cached_property
    def priors(self) -> Floats:
        doubt = np.zeros(len(self.rows))
        sureness = self._worst["assessment"].head(len(doubt)).replace_strict(DOUBT)
        doubt[: len(sureness)] = sureness.cast(pl.Float64)
        return prior_of(1 - np.arange(len(doubt)) / self.data.rows) + doubt

    @cached_property
    def metric(self) -> Metric:
        return Metric.fit(self._described(self._sample))

    @cached_property
    def traits(self) -> Singles:
        return self.metric.placed(self._described(self._first).values)

    def places(self, rows: Ints) -> Ints:
        """Where rows of the table stand among `rows`, or -1."""
        order, ascending = self._ascending
        at = ascending.searchsorted(rows).clip(max=len(order) - 1)
        return np.where(ascending[at] == rows, order[at], -1)

    def placed(self, rows: Ints) -> Placed:
        """Any rows of the table."""
        places = self.places(rows)
        traits, priors = self.traits[:, places], self.priors[places]
        if len(others := rows[places < 0]):
            traits[:, places < 0] = self.metric.placed(self._described(self._taken(others)).values)
            below = self._ascending_scores.searchsorted(self.scores[others])
            priors[places < 0] = prior_of(below / self.data.rows)
        return Placed(traits, priors)

    def anchors(self, answered: Ints, most: int) -> Placed:
        """Some unanswered rows from the lower part of the ranking."""
        places = anchors_among(len(self.rows), most, ANCHOR_SHARE)
        return Placed(self.traits, self.priors).take(places[~np.isin(self.rows[places], answered)])

    def later_rows(self) -> Ints:
        """All the others, in order."""
        order = self._ranking(self.data.rows)
        return order[self.places(order) < 0]

    @cached_property
    def _worst(self) -> pl.DataFrame:
        """Each flagged row's first finding, in the order of the events."""
        fields = ["row", "assessment", "cause", "column"]
        parts = (each[fields] for each in self.findings.in_rank_order())
        return pl.concat(parts).unique("row", keep="first", maintain_order=True)

    def _ranking(self, count: int) -> Ints:
        flagged = self._worst["row"].to_numpy()
        high = best(self.scores, count)
        return np.append(flagged, high[~np.isin(high, flagged)])[:count]

    @cached_property
    def _first(self) -> _Rows:
        count = max(MOST_CELLS // max(len(self.data.layout), 1), LEAST_ROWS)
        rows = self._taken(self._ranking(count))
        flagged = min(self._worst.height, len(rows.numbers))
        # Equal scores go by content, so that the table's order has no say.
        keys = [fingerprints(rows.batch), -self.scores[rows.numbers]]
        others = np.lexsort([key[flagged:] for key in keys])
        return rows.take(np.append(np.arange(flagged), flagged + others))

    @cached_property
    def _ascending(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.rows)
        return order, self.rows[order]

    @cached_property
    def _ascending_scores(self) -> Floats:
        return np.sort(self.scores)

    @cached_property
    def _sample(self) -> _Rows:
        shuffled = np.argsort(fingerprints(self._first.batch), kind="stable")
        return self._first.take(shuffled[spaced(len(shuffled), SAMPLE_ROWS)])

    @cached_property
    def _describer(self) -> Traits:
        numbers, batch = self._sample
        return Traits.fit(batch, self.scores[numbers], "measure", "flag", "date")

    def _described(self, rows: _Rows) -> Described:
        numbers, batch = rows
        kinds = self._worst.select("row", pl.col("cause", "column").fill_null("").rank("dense"))
        found = pl.DataFrame({"row": numbers}).join(kinds, "row", "left", maintain_order="left")
        return Described.joined(
            self._describer.of(batch, self.fitted.residuals(batch), self.scores[numbers]),
            Described.of(found.drop("row").fill_null(0).to_numpy().T, WHOLE_ROW, coded=True),
        )

    def _taken(self, rows: Ints) -> _Rows:
        """From the partitions that hold any of them."""
        order, partitions = np.argsort(rows), self.data.partitions
        starts = np.cumsum([0, *(each.rows for each in partitions)])
        own = np.split(rows[order], rows[order].searchsorted(starts[1:-1]))
        jobs = [job for job in zip(partitions, own, starts.tolist(), strict=False) if len(job[1])]
        ascending = joined(list(self.data.mapper(_taken_from, jobs)))
        return _Rows(rows, ascending.take(np.argsort(order)))


def _taken_from(job: tuple[Partition, Ints, int]) -> Batch:
    partition, rows, start = job
    return partition.load().take(rows - start)
