"""Reasons for the rows that a model flags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats
from farout.findings.found import Choice, Found
from farout.methods.protocol import Fitted, Verdict
from farout.methods.rows.space import Space
from farout.methods.scorers.features import Features
from farout.requiring import require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout

# A value is far beyond the fitted rows when it passes their extreme by this many times the
# extreme's own distance from the median. Less would flag the tail of a skewed column.
REACH = 3.0
# A measure that wanders over time may go this many times its fitted range beyond it.
WANDERING_REACH = 6.0


def blaming(batch: Batch, contributions: Floats, reason: str) -> Found:
    """A finding for every row, which names the columns that contribute most to its score."""
    ones, count = np.ones(len(batch.layout)), len(batch)
    return Space(ones, ones, ones, scaled=False).findings(
        batch,
        np.arange(count),
        contributions,
        score=np.zeros(count),
        far=np.zeros(count, np.bool_),
        reason=reason,
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Extent(Fitted):
    """Limits far beyond the fitted rows. A value outside them is flagged whatever its score."""

    features: Features
    low: Floats
    high: Floats

    @classmethod
    def of(cls, sample: Batch, *, constants_only: bool, unscored: Sequence[int] = ()) -> "Extent":
        """The `unscored` columns have no other guard, and so always get limits."""
        features = Features.fit(sample)
        low, high = np.full((2, len(sample.layout)), np.nan)
        cells, centre = sample.matrix[:, features.numeric], features.centre
        least, most = np.fmin.reduce(cells), np.fmax.reduce(cells)
        watched = np.array([not sample.layout[at].levels for at in features.numeric], np.bool_)
        if constants_only:
            watched &= (least == most) | np.isin(features.numeric, unscored)
        with np.errstate(over="ignore"):
            margin = np.where(watched, np.maximum(most - least, 2 * features.spread), np.nan)
            margin *= np.where(np.isin(features.numeric, unscored), WANDERING_REACH, 1)
            low[features.numeric] = least - np.maximum(margin, REACH * (centre - least))
            # A positive column may be log-normal, and so gets the same room on a log scale.
            skewed = (least >= 0) & (centre > 0)
            reach = np.maximum(REACH, most / np.where(skewed, centre, np.inf))
            high[features.numeric] = most + np.maximum(margin, reach * (most - centre))
        if sample.context:
            low[sample.context.wandering] = high[sample.context.wandering] = np.nan
        return cls(features=features, low=low, high=high)

    def beyond(self, batch: Batch) -> Bools:
        return (batch.matrix < self.low) | (batch.matrix > self.high)

    def score(self, batch: Batch) -> Floats:
        """How far the row's farthest value is beyond the extent, on a log scale."""
        with np.errstate(over="ignore"):
            excess = np.fmax(self.low - batch.matrix, batch.matrix - self.high)
            shares = (excess / (self.high - self.low)).clip(max=1e300)
        return np.asarray(np.log1p(np.fmax.reduce(shares, axis=1, initial=0.0)))

    def judge(self, batch: Batch) -> Verdict:
        rows, columns = np.nonzero(self.beyond(batch))
        centre = np.full(len(batch.layout), np.nan)
        centre[self.features.numeric] = self.features.centre
        found = Found(
            row=rows,
            kind="value",
            score=self.score(batch)[rows],
            far=True,
            reason="{column} is {value}, far beyond every fitted row; their median is {expected}.",
            column=Choice(batch.layout.names, columns),
            value=batch.matrix[rows, columns],
            expected=centre[columns],
            low=self.low[columns],
            high=self.high[columns],
        )
        return Verdict([found])

    def blame(self, batch: Batch) -> Verdict:
        """For rows that nothing else explains: the columns that lie farthest from their centres."""
        squares = self.features.of(batch.matrix).astype(np.float64) ** 2
        contributions = self.features.by_column(squares, len(batch.layout))
        return Verdict(
            [blaming(batch, contributions, "The row scores above the model's threshold")]
        )

    def check(self, layout: Layout) -> None:
        self.features.check(layout)
        require_shape(self.low, [len(layout)])
        require_shape(self.high, [len(layout)])
