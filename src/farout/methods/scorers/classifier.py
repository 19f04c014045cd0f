"""A classifier for rare anomalies: a weighted sum of log odds from members that fail differently.

With a handful of anomalies the simple members lead: a linear model, and how much nearer a row is
to the anomalies than to ordinary rows. With hundreds, boosted trees lead. A row far from every
row seen, which no member need recognise, is raised to just above the threshold.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints, Singles, frozen
from farout.engine.data import spaced
from farout.methods.protocol import Fitted, Verdict
from farout.methods.scorers.boosting import bagged, boosted
from farout.methods.scorers.ensemble import Ensemble
from farout.methods.scorers.explaining import blaming
from farout.methods.scorers.features import LEAST_REFERENCE, SAMPLE_ROWS, Features
from farout.methods.scorers.logistic import LogisticModels
from farout.requiring import require_indices, require_shape
from farout.stats.trees import Forest
from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout

# With this many anomalies, half the weight has moved from the simple members to the boosted trees.
HALF_TRUST = 20
# The smooth members' weights. The linear model's goes from the first value to the second as
# anomalies grow in number. Halving or doubling any one changes the ranking little.
LINEAR_WEIGHTS, KERNEL_WEIGHT = (0.5, 0.1), 0.2
# A row is new once it is this many times as remote as all but 0.1% of the other rows. Less would
# flag the tails of skewed columns.
NOVEL = 1.5
# A reason considers this many of a row's columns, the farthest from typical; each costs a scoring.
SUSPECTS = 16


@dataclass(frozen=True, kw_only=True, eq=False)
class Classifier(Fitted):
    ordinary: Ensemble
    """The unsupervised score, of the rows that are not known anomalies."""
    novel: float
    gaps: Ints
    """The features that were sometimes missing. Whether each is missing is a feature too."""
    typical: Floats
    """Each column's median or commonest value, for reasons."""
    smooth: LogisticModels
    bagged: Forest
    boosted: Forest
    trust: float
    """From 0 to 1, rising with the number of anomalies."""
    grouped: bool
    """With `by`, a row's group is one more category: a group alone has too few anomalies."""
    floor: float = -math.inf
    """The least score of a new kind of row: the threshold, once there is one."""
    # The defaults from here on are those of the models that were saved without them.
    bagged_weight: float = 0.2
    boosted_weight: float = 0.8
    trust_power: float = 1.5
    """The boosted trees' weight grows with this power of the trust."""
    cushions: tuple[float, float] = (0.02, 0.01)
    """Added to the share of the votes, and to the remoteness, before their logarithms."""

    @classmethod
    def fit(cls, sample: Batch, abnormal: Bools, *, grouped: bool) -> "Classifier":
        """From rows in random order."""
        sample = _with_group(sample, grouped)
        others = sample.take(~abnormal)
        features = Features.fit(sample, sample.take(abnormal))
        placed = features.of(sample.matrix)
        usual = frozen(placed[~abnormal][spaced(len(others), SAMPLE_ROWS)])
        ordinary = Ensemble.of(features, usual, LEAST_REFERENCE)
        gaps = np.flatnonzero(np.isnan(placed).any(axis=0))
        rows, count = _filled(placed, gaps), int(abnormal.sum())
        trust = count / (count + HALF_TRUST)
        linear = float(np.interp(trust, [0, 1], LINEAR_WEIGHTS))
        return cls(
            ordinary=ordinary,
            novel=NOVEL * float(np.quantile(ordinary.remoteness(usual), 0.999)) + 1e-3,
            gaps=gaps,
            typical=_typical(others),
            smooth=LogisticModels.fit(rows, abnormal, linear, KERNEL_WEIGHT),
            bagged=bagged(rows, abnormal),
            boosted=boosted(rows, abnormal),
            trust=trust,
            grouped=grouped,
        )

    def score(self, batch: Batch) -> Floats:
        return self._scored(_with_group(batch, self.grouped).matrix)

    def judge(self, batch: Batch) -> Verdict:
        """An explanation for every row: how much its score falls when a column is made typical."""
        cells, features = _with_group(batch, self.grouped).matrix, self.ordinary.features
        apart = np.abs(features.of(cells) - features.of(self.typical[None]))
        apart = features.by_column(np.nan_to_num(apart, nan=1.0), len(self.typical))
        suspects = np.argsort(-apart[:, : len(batch.layout)], axis=1, kind="stable")[:, :SUSPECTS]
        each, scores = np.arange(len(batch)), self._scored(cells)
        # A trace of the distances breaks the tie when no one column lowers the score.
        falls = 1e-9 * apart[:, : len(batch.layout)]
        for columns in suspects.T:
            changed = cells.copy()
            changed[each, columns] = self.typical[columns]
            falls[each, columns] += (scores - self._scored(changed)).clip(min=0)
        novel = self.ordinary.remoteness(features.of(cells)) > self.novel
        found = []
        for chosen, reason in (
            (~novel, "The row resembles the known anomalies"),
            (novel, "The row is far from the rows that the model learned from"),
        ):
            rows = np.flatnonzero(chosen)
            found.append(replace(blaming(batch.take(rows), falls[rows], reason), row=rows))
        return Verdict(found)

    def check(self, layout: Layout) -> None:
        layout = _with_group_column(layout) if self.grouped else layout
        self.ordinary.check(layout)
        require_shape(self.typical, [len(layout)])
        require_shape(self.gaps, [None], np.int64)
        require_indices(self.gaps, len(self.ordinary.features))
        for member in (self.smooth, self.bagged, self.boosted):
            member.check(len(self.ordinary.features) + len(self.gaps))
        if not self.novel > 0:
            raise ValueError("the classifier's reach is not positive")

    def _scored(self, cells: Floats) -> Floats:
        return self.ordinary.features.scored(self._log_odds, cells)

    def _log_odds(self, placed: Singles) -> Floats:
        rows, remoteness = _filled(placed, self.gaps), self.ordinary.remoteness(placed)
        odds, apart = self.smooth.terms(rows)
        cells = rows.astype(np.float64)
        votes = self.bagged.total(cells)
        vote, step = self.cushions
        odds += self.bagged_weight * np.log((votes + vote) / (1 + vote - votes))
        odds += (1 - self.trust) * np.log((remoteness / self.smooth.width + step) / apart)
        odds += self.boosted_weight * self.trust**self.trust_power * self.boosted.total(cells)
        if (novel := remoteness > self.novel).any():
            odds[novel] = np.maximum(
                odds[novel], self.floor + np.log1p(remoteness[novel] / self.novel)
            )
        return odds


def _filled(placed: Singles, gaps: Ints) -> Singles:
    missing = np.isnan(placed)
    filled = np.where(missing, np.float32(0), placed)
    return frozen(np.hstack([filled, missing[:, gaps]]) if len(gaps) else filled)


def _typical(rows: Batch) -> Floats:
    typical = np.full(len(rows.layout), np.nan)
    for at, cells in enumerate(rows.matrix[spaced(len(rows), SAMPLE_ROWS)].T):
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        if len(values):
            middle = np.searchsorted(counts.cumsum(), counts.sum() / 2)
            typical[at] = values[counts.argmax() if rows.layout[at].role == "category" else middle]
    return typical


def _with_group(batch: Batch, grouped: bool) -> Batch:
    if not grouped or batch.groups is None:
        return batch
    return Batch(_with_group_column(batch.layout), np.column_stack([batch.matrix, batch.groups]))


def _with_group_column(layout: Layout) -> Layout:
    return replace(layout, columns=(*layout.columns, Column("group", "category")))
