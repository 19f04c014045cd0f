"""From the scores of held-out rows to p-values, thresholds and an estimate of accuracy."""

import math
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats
from farout.text import counted

# Without enough rows for a rate, the scores' tail is extrapolated this many times as far as an
# exponential tail would need. Less risks the rate on a heavy tail; more misses real outliers.
CAUTION = 2.0
# Each known anomaly's score is smeared over this many points when a threshold is chosen, and by
# this many standard errors, so that five anomalies do not put it just under the fifth.
SMEAR_POINTS, SMEAR_ERRORS = 9, 3.0
# Added to the alarms, so that a known anomaly that happens to score highest counts for little.
LUCKY_ALARMS = 5


def p_values(calibration: Floats, scores: Floats) -> Floats:
    """Conformal p-values (Vovk, Gammerman and Shafer, 2005) against ascending scores."""
    return (_at_least(calibration, scores) + 1) / (len(calibration) + 1)


def rows_to_certify(rate: float) -> int:
    """The fewest calibration rows with which a p-value can be as small as `rate`."""
    return math.ceil(1 / rate - 1e-9) - 1


def cut_for_rate(calibration: Floats, rate: float) -> float:
    """The score above which the p-value is at most `rate`, or one beyond every score."""
    count = len(calibration)
    if count >= rows_to_certify(rate):
        return float(calibration[count - max(int(rate * (count + 1) + 1e-9), 1)])
    tail = calibration[-min(max(count // 10, 5), count // 2) - 1 :]
    excess = float(np.mean(tail[1:] - tail[0]))
    return float(tail[-1]) + CAUTION * excess * math.log(1 / (rate * (count + 1)))


@dataclass(frozen=True)
class Validation:
    """How the model did on rows that it had not been trained on."""

    precision: float
    recall: float
    average_precision: float
    anomalies: int
    folds: int
    unknown_as_normal: bool
    """If so, an anomaly that nobody has labelled counts as a false alarm."""

    def __str__(self) -> str:
        said = (
            f"Cross-validated in {self.folds} folds, on"
            f" {counted(self.anomalies, 'known anomaly', 'known anomalies')}:"
            f" precision {self.precision:.3f}, recall {self.recall:.3f},"
            f" average precision {self.average_precision:.3f}."
        )
        caveat = " Unknown rows count as normal here, so the true precision may be higher."
        return said + caveat * self.unknown_as_normal


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The ascending scores of labelled rows, each from a model that had not seen it."""

    anomalies: Floats
    others: Floats
    weight: float
    """Other rows for each anomaly in the table, over the same ratio in this sample of it."""
    unknown_as_normal: bool

    def best_cut(self) -> float:
        """The threshold with the highest F1, midway between two scores.

        Unlabelled anomalies among the other rows would push that too high, so then it is the one
        with the highest precision times recall, which they only scale (Lee and Liu, 2003).
        """
        low, high = np.quantile(self.anomalies, [0.25, 0.75])
        reach = SMEAR_ERRORS * (high - low) / 1.35 / math.sqrt(len(self.anomalies))
        smeared = np.sort(
            np.add.outer(self.anomalies, np.linspace(-reach, reach, SMEAR_POINTS)), None
        )
        scores = np.unique(np.concatenate([smeared, self.others]))
        cuts = np.append(scores[:-1] / 2 + scores[1:] / 2, scores[-1])
        cuts = cuts[cuts >= np.median(self.others)]
        hits = _above(smeared, cuts) / SMEAR_POINTS
        alarms = hits + self.weight * _above(self.others, cuts)
        if not self.unknown_as_normal:
            return float(cuts[np.argmax(hits / (alarms + len(self.anomalies)))])
        # Hits less their standard error, so that a few cannot outvote the rest.
        merit = (hits - np.sqrt(hits)).clip(min=0) ** 2 / (alarms + LUCKY_ALARMS)
        # A few anomalies give several peaks of about equal height, so all of them have a say.
        weights = (merit / (merit.max() or 1)) ** len(self.anomalies)
        weights *= np.diff(cuts, append=cuts[-1]).clip(max=reach)
        return float(cuts @ weights / weights.sum() if weights.any() else cuts[merit.argmax()])

    def validation(self, cut: float, folds: int) -> Validation:
        hits, false = (int((scores > cut).sum()) for scores in (self.anomalies, self.others))
        found = _at_least(self.anomalies, self.anomalies)
        precisions = found / (found + self.weight * _at_least(self.others, self.anomalies))
        return Validation(
            precision=hits / (hits + self.weight * false) if hits else 0.0,
            recall=hits / len(self.anomalies),
            average_precision=float(precisions.mean()),
            anomalies=len(self.anomalies),
            folds=folds,
            unknown_as_normal=self.unknown_as_normal,
        )


def _at_least(ascending: Floats, scores: Floats) -> Floats:
    return len(ascending) - np.searchsorted(ascending, scores).astype(np.float64)


def _above(ascending: Floats, scores: Floats) -> Floats:
    return len(ascending) - np.searchsorted(ascending, scores, "right").astype(np.float64)
