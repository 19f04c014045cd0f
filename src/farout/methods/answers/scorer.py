"""A scan's row score, improved by an expert's answers, for rows that nobody has looked at."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats
from farout.engine.data import spaced
from farout.methods.answers.process import (
    Metric,
    Placed,
    Process,
    anchors_among,
    learned_from,
)
from farout.methods.answers.traits import Traits
from farout.methods.protocol import Fitted, Verdict
from farout.methods.scorers.explaining import blaming
from farout.requiring import require_shape
from farout.tables.batch import Batch, joined
from farout.tables.layout import Layout

# The quantiles of the scan's scores that give a row its prior.
RANKS = 1024
# The prior rises by this each time that the share of rows above falls e-fold. The queue's is flat
# near the top, where a model that had only answers of yes would then lose the scan's order.
PRIOR_SLOPE = 0.1
# A model judges the bulk of a table too, and so has more anchors than the queue, from more of it.
ANCHORS, ANCHOR_SHARE = 96, 0.95
# Rows that are described at a time, which bounds the memory.
BLOCK_ROWS = 50_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Answered(Fitted):
    """The score is roughly the chance that the expert would confirm the row."""

    scan: Fitted
    """With its groups and relations, whose residuals are traits."""
    traits: Traits
    priors: Floats
    """Ascending scores of the scan, over the prior that each gives."""
    process: Process

    @classmethod
    def fit(cls, scan: Fitted, unanswered: Batch, answered: Batch, yes: Bools) -> "Answered":
        """The unanswered rows are a sample. Both are in random order."""
        sample = joined([unanswered, answered])
        scores = scan.scores(sample)
        # New rows lie beyond the fitted dates, and are no more alike for that.
        traits = Traits.fit(sample, scores, "measure", "flag")
        described = traits.of(sample, scan.residuals(sample), scores)
        metric, ranks = (
            Metric.fit(described),
            np.append(spaced(len(scores), RANKS), len(scores) - 1),
        )
        priors = np.array([np.sort(scores)[ranks], -PRIOR_SLOPE * np.log1p(-ranks / len(scores))])
        placed = Placed(metric.placed(described.values), np.interp(scores, *priors))
        ranking, chosen = np.argsort(-scores[: len(unanswered)], kind="stable"), learned_from(yes)
        anchors = placed.take(ranking[anchors_among(len(ranking), ANCHORS, ANCHOR_SHARE)])
        process = Process.fit(metric, placed.take(len(unanswered) + chosen), yes[chosen], anchors)
        return cls(scan=scan, traits=traits, priors=priors, process=process)

    def score(self, batch: Batch) -> Floats:
        blocks = (batch.take(slice(at, at + BLOCK_ROWS)) for at in range(0, len(batch), BLOCK_ROWS))
        return np.concatenate([[], *map(self._expected, blocks)])

    def residuals(self, batch: Batch) -> Floats:
        return self.scan.residuals(batch)

    def judge(self, batch: Batch) -> Verdict:
        """An explanation for every row, which names the cells that the scan found oddest."""
        oddness = np.nan_to_num(self.residuals(batch)).clip(-1e6, 1e6) ** 2
        reason = "The row is like those that the expert confirmed, and stands out"
        return Verdict([blaming(batch, oddness, reason)])

    def check(self, layout: Layout) -> None:
        self.scan.check(layout)
        self.traits.check(layout)
        self.process.check(len(self.traits))
        require_shape(self.priors, [2, None])
        if not self.priors.shape[1]:
            raise ValueError("the scan's scores are missing")

    def _expected(self, batch: Batch) -> Floats:
        scores = self.scan.scores(batch)
        described = self.traits.of(batch, self.scan.residuals(batch), scores)
        placed = self.process.metric.placed(described.values)
        return self.process.mean(placed, np.interp(scores, *self.priors))
