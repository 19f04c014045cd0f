"""Any score with a threshold on it: a row is flagged if it scores above the cut, or is wrong."""

import math
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats
from farout.findings.found import Found
from farout.methods.protocol import Fitted, Verdict
from farout.methods.scorers.explaining import Extent
from farout.models.calibration import Validation
from farout.requiring import require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout

# A row is far once it passes the cut by this share of the cut's distance from the median score.
FAR = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class Threshold(Fitted):
    scorer: Fitted
    cut: float
    calibration: Floats
    """The ascending scores of normal rows, each from a fit that had not seen it."""
    rate: float | None
    """The false-alarm rate that set the cut, if one did."""
    extent: Extent
    named: bool
    """Whether the scorer is a method that the user named, whose findings are the best reasons."""
    explainer: Fitted | None = None
    """A method whose findings name cells and causes, where the scorer's cannot. What it finds
    wrong, or at odds with a formula, is flagged whatever the row scores."""
    validation: Validation | None = None
    """With labels. The classifier then gives the reasons for a high score, not the explainer."""

    finds_infinity = True

    def score(self, batch: Batch) -> Floats:
        return self._with_lasting_faults(batch, self._own_scores(batch))

    def _with_lasting_faults(self, batch: Batch, scores: Floats) -> Floats:
        """Above the cut while the recent readings are at fault. Time gives those findings."""
        if not batch.context or (excess := batch.context.sustained) is None:
            return scores
        lifted = np.nextafter(self.cut, np.inf) + np.log(np.fmax(excess, 1))
        return np.where(excess > 1, np.maximum(scores, lifted), scores)

    def _own_scores(self, batch: Batch) -> Floats:
        scores = self.scorer.scores(batch)
        if (beyond := self.extent.beyond(batch)).any():
            lifted = np.nextafter(self.cut, np.inf) + self.extent.score(batch)
            scores = np.where(beyond.any(axis=1), np.maximum(scores, lifted), scores)
        return scores

    def judge(self, batch: Batch) -> Verdict:
        scores = self._own_scores(batch)
        far = self.cut + FAR * abs(self.cut - self.calibration[len(self.calibration) // 2])
        grave = (scores > far) | self.extent.beyond(batch).any(axis=1)
        graded = [
            replace(each, score=scores[each.row], far=each.far | grave[each.row])
            for each in self._reasons(batch, scores > self.cut)
        ]
        return Verdict(graded, self._with_lasting_faults(batch, scores))

    def residuals(self, batch: Batch) -> Floats:
        return (self.explainer or self.scorer).residuals(batch)

    def check(self, layout: Layout) -> None:
        for part in filter(None, (self.scorer, self.extent, self.explainer)):
            part.check(layout)
        require_calibration(self.calibration)
        if not math.isfinite(self.cut):
            raise ValueError("the threshold is not a number")

    def _reasons(self, batch: Batch, unexplained: Bools) -> list[Found]:
        """The explainer's sure findings, and for each high row those of the first that has any."""
        found = []
        for each in self.explainer.verdict(batch).found if self.explainer else ():
            sure = each.says("assessment", "wrong") | each.says("cause", "formula")
            found.append(each.take(sure if self.validation else sure | unexplained[each.row]))
        for each in found:
            unexplained[each.row] = False
        order = [self.scorer, self.extent] if self.named else [self.extent, self.scorer]
        for explain in (*(each.verdict for each in order), self.extent.blame):
            if len(rows := np.flatnonzero(unexplained)):
                for each in explain(batch.take(rows)).found:
                    found.append(replace(each, row=rows[each.row]))
                    unexplained[rows[each.row]] = False
        return found


def require_calibration(scores: Floats) -> None:
    require_shape(scores, [None])
    if not (len(scores) and (scores[:-1] <= scores[1:]).all()):
        raise ValueError("the calibration scores are missing or out of order")
