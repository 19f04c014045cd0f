"""What KNN and LOF share: a score from each row's k nearest others, and a cut on it."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.findings.found import TOP_SCORE
from farout.methods.protocol import Fitted, Verdict
from farout.methods.rows.neighbours.reference import Reference, contrasts
from farout.requiring import require_shape
from farout.stats.cutoffs import FAR
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import counted, number


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredFit(Fitted):
    reference: Reference
    k: int
    cut: float
    known: Floats
    """The scores of the reference's rows, which setting the cut took."""

    @abstractmethod
    def measure(self, queries: Floats) -> Floats:
        """The scores of rows that are not in the reference."""

    @property
    @abstractmethod
    def reason(self) -> str: ...

    def score(self, batch: Batch) -> Floats:
        return self._scores(batch, self.reference.own(batch))

    def judge(self, batch: Batch) -> Verdict:
        reference, own = self.reference, self.reference.own(batch)
        scores = self._scores(batch, own)
        rows = np.flatnonzero((scores > self.cut) | reference.space.departing(batch.matrix))
        if not len(rows):
            return Verdict([], scores)
        queries = reference.queries(batch.take(rows))
        _, contributions = contrasts(reference.index, queries, self.k, own[rows])
        found = reference.space.findings(
            batch,
            rows,
            contributions,
            score=scores[rows],
            far=scores[rows] > FAR * self.cut,
            reason=self.reason,
        )
        return Verdict([found], scores)

    def check(self, layout: Layout) -> None:
        self.reference.check(layout)
        require_shape(self.known, [len(self.reference.index)])
        if not 1 <= self.k < len(self.known):
            raise ValueError("k is not below the number of fitted rows")

    def _scores(self, batch: Batch, own: Ints) -> Floats:
        scores, others = self.known[own], np.flatnonzero(own < 0)
        if len(others):
            unseen = batch if len(others) == len(batch) else batch.take(others)
            scores[others] = self.measure(self.reference.queries(unseen))
        return self.reference.space.raised(scores, batch.matrix, FAR * self.cut).clip(max=TOP_SCORE)


def described(reference: Reference, k: int, cut: float, asked: int | None) -> tuple[str, ...]:
    """The notes on a fit."""
    compared = f"Each row is compared with its {counted(k, 'nearest neighbour')}"
    picked = f" (k = {k} was picked)" if asked is None else ""
    notes = [f"{compared}{picked}, and is flagged if its score is above {number(cut, 3)}."]
    if not reference.whole:
        notes.append(
            "The table does not fit in memory, so neighbours come from a sample of"
            f" {len(reference.index):,} rows. Every row is judged."
        )
    return (*reference.space.notes, *notes)
