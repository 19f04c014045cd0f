"""The ways to learn a threshold, each a method that wraps the user's own.

Being methods, they are fitted inside the rules: a cell that the rules call missing or impossible
is never learned from, and never moves a threshold.
"""

from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import ClassVar

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import SEED, Data
from farout.errors import InputError, MissingExtraError
from farout.findings.found import TOP_SCORE
from farout.methods.answers.scorer import Answered
from farout.methods.grouped import fit_by_group
from farout.methods.protocol import Fitted, Method, TooFewRowsError
from farout.methods.scorers.classifier import Classifier
from farout.methods.scorers.ensemble import fit_ensemble
from farout.methods.scorers.explaining import Extent
from farout.methods.scorers.in_time import fit_in_time
from farout.methods.scorers.neighbourhood import Neighbourhood
from farout.models.calibration import HeldOut, cut_for_rate, rows_to_certify
from farout.models.folds import Learn, cross_scored, held, only, positions
from farout.models.labels import ABNORMAL, NORMAL, UNKNOWN, Marks
from farout.models.threshold import Threshold
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import counted, listed, number

LEAST_ROWS, LEAST_ANOMALIES = 5, 2
# More folds make each fit more like the final one, and cost a fit each.
FOLDS, LABELLED_FOLDS = 10, 5
# A table of twice this many rows holds them out for calibration instead of using folds. A small
# rate raises it, up to the second figure, until ten false alarms can be expected among them.
CALIBRATION_ROWS, MOST_CALIBRATION_ROWS = 20_000, 1_000_000
# The most rows of each class that a classifier learns from: more are slower and barely better.
MOST_ANOMALIES, MOST_OTHERS = 20_000, 50_000
# Unknown rows stand in for normal ones, unless this many are labelled normal, or a tenth as many
# that make up a twentieth of the table. Rows that someone looked at are seldom a fair sample.
ENOUGH_NORMAL = 2000
# Up to this many labels improve the scan's own ranking. From more, a classifier does better.
FEW_LABELS = 500
# A model from answers flags at most this share of the rows that are more likely sound than not.
MOST_UNLIKELY = 0.05
# The weight of a departure in time beside a classifier's score, which should lead.
BESIDE_LABELS = 0.3


def from_labels(
    method: Method, rate: float | None, marks: Marks, *, reviewed: bool, grouped: bool
) -> Method:
    """Decisions, or a few labels of both kinds, are answers about rows that someone picked. So are
    any few among groups, whose baselines a classifier could not learn from them."""
    few = np.count_nonzero(marks != UNKNOWN) <= min(FEW_LABELS, len(marks) / 4)
    answers = reviewed or (few and (grouped or (marks == NORMAL).any()))
    return (FromAnswers if answers and not method.own_scores else Supervised)(method, rate, marks)


@dataclass(frozen=True)
class _Learning(Method):
    method: Method
    rate: float | None

    vectorises_groups: ClassVar[bool] = True

    def select(self, layout: Layout) -> Layout:
        chosen = self.method.select(layout)
        if self.method.own_scores:
            return chosen
        # New rows lie beyond the fitted dates and running numbers, and are no odder for that.
        return chosen.take(chosen.having("measure", "flag", "category"))

    def fit_method(self, data: Data) -> Fitted:
        return fit_by_group(self.method, data).with_scores(data)


@dataclass(frozen=True)
class _Scorer(Method):
    """Makes a method of a function, so that it can be fitted group by group."""

    learn: Learn

    def fit(self, data: Data) -> Fitted:
        return self.learn(data)


@dataclass(frozen=True)
class Conformal(_Learning):
    """A threshold that a share `rate` of rows like the fitted ones will pass."""

    rate: float
    normal: bool
    """Whether the rows are clean, so that a score may trust each one of them."""
    wandering: tuple[str, ...] = ()
    """Measures whose next readings will not be like the fitted ones, so that no rate would hold."""

    def fit(self, data: Data) -> Threshold:
        if data.rows < LEAST_ROWS:
            raise TooFewRowsError(
                f"A threshold needs at least {LEAST_ROWS} rows to learn from; there"
                f" {'is' if data.rows == 1 else 'are'} {counted(data.rows, 'sample')} here."
            )
        learn: Learn = self.fit_method
        unscored = tuple(at for at, name in enumerate(data.layout.names) if name in self.wandering)
        if not self.method.own_scores:
            scorer_of = partial(
                fit_in_time, Neighbourhood.fit if self.normal else fit_ensemble, wandering=unscored
            )
            learn = partial(fit_by_group, _Scorer(scorer_of))
        wanted = min(max(CALIBRATION_ROWS, round(10 / self.rate)), MOST_CALIBRATION_ROWS)
        if data.rows > 2 * wanted:
            sample = data.sample(wanted)
            scorer = learn(only(data, positions(sample), invert=True))
            scores = _calibration(scorer.scores(sample.as_new()))
        else:
            sample, scorer = data.sample(data.rows), learn(data)
            scores = cross_scored(learn, data, sample, np.arange(data.rows) % FOLDS)
            scores = _calibration(scores, scorer.scores(sample.as_new()))
        certified = len(scores) >= rows_to_certify(self.rate)
        return Threshold(
            scorer=scorer,
            cut=cut_for_rate(scores, self.rate),
            calibration=scores,
            rate=self.rate,
            named=self.method.own_scores,
            extent=Extent.of(sample, constants_only=certified, unscored=unscored),
            explainer=None if self.method.own_scores else fit_by_group(self.method, data),
            notes=(
                *scorer.notes,
                *_uncertified(len(scores), self.rate),
                *_unscored(self.wandering),
            ),
            picked=scorer.picked,
        )


@dataclass(frozen=True, eq=False)
class Supervised(_Learning):
    """A classifier, or a named method fitted to the normal rows, with a threshold from labels."""

    marks: Marks

    def fit(self, data: Data) -> Threshold:
        if not self.method.own_scores and find_spec("sklearn") is None:
            raise MissingExtraError("Learning from labels", "learn")
        labelled = int(np.count_nonzero(self.marks == NORMAL))
        enough = labelled >= min(ENOUGH_NORMAL, max(ENOUGH_NORMAL / 10, data.rows / 20))
        anomalies = np.flatnonzero(self.marks == ABNORMAL)
        others = np.flatnonzero(self.marks == NORMAL if enough else self.marks != ABNORMAL)
        _require_both(len(anomalies), len(others))
        rng = np.random.default_rng(SEED)
        drawn = [
            rows if len(rows) <= most else rng.choice(rows, most, replace=False)
            for rows, most in ((anomalies, MOST_ANOMALIES), (others, MOST_OTHERS))
        ]
        chosen = only(data, np.concatenate(drawn))
        sample = chosen.sample(chosen.rows)
        abnormal = self.marks[positions(sample)] == ABNORMAL
        count = min(LABELLED_FOLDS, len(anomalies))
        folds = np.where(abnormal, abnormal.cumsum(), (~abnormal).cumsum()) % count
        scores = cross_scored(self._learn, data, sample, folds)
        weight = len(others) / len(drawn[1]) * len(drawn[0]) / len(anomalies)
        out = HeldOut(
            np.sort(scores[abnormal]), np.sort(scores[~abnormal]), weight, len(others) > labelled
        )
        scorer, ordinary = self._learn(held(data, sample)), sample.take(~abnormal)
        calibration = _calibration(out.others, scorer.scores(ordinary.as_new()))
        cut = out.best_cut() if self.rate is None else cut_for_rate(calibration, self.rate)
        return Threshold(
            scorer=replace(scorer, floor=cut) if isinstance(scorer, Classifier) else scorer,
            cut=cut,
            calibration=calibration,
            rate=self.rate,
            named=self.method.own_scores,
            extent=Extent.of(ordinary, constants_only=False),
            explainer=self._explainer(held(data, ordinary)),
            validation=out.validation(cut, count),
            notes=(*scorer.notes, *_uncertified(len(calibration), self.rate)),
            picked=scorer.picked,
        )

    def _explainer(self, ordinary: Data) -> Fitted | None:
        try:
            return None if self.method.own_scores else fit_by_group(self.method, ordinary)
        except TooFewRowsError:
            return None

    def _learn(self, data: Data) -> Fitted:
        rows = data.sample(data.rows)
        abnormal = self.marks[positions(rows)] == ABNORMAL
        if not self.method.own_scores:
            own, grouped = rows.without_context(), data.groups is not None
            return fit_in_time(
                lambda _: Classifier.fit(own, abnormal, grouped=grouped), data, BESIDE_LABELS
            )
        return self.fit_method(held(data, rows.take(~abnormal)))


@dataclass(frozen=True, eq=False)
class FromAnswers(_Learning):
    """The method's own fit and ranking, corrected by what an expert said of a few rows."""

    marks: Marks

    def select(self, layout: Layout) -> Layout:
        return self.method.select(layout)

    def fit(self, data: Data) -> Threshold:
        anomalies = int(np.count_nonzero(self.marks == ABNORMAL))
        _require_both(anomalies, data.rows - anomalies)
        answers, sample = np.flatnonzero(self.marks != UNKNOWN), data.sample(CALIBRATION_ROWS)
        scorer, ordinary = self._learn(data), sample.take(self.marks[positions(sample)] != ABNORMAL)
        scores = scorer.scores(ordinary)
        if self.rate is None:
            calibration = _calibration(scores)
        else:  # A kept row scores low for its own answer, which no new row will have.
            calibration = _calibration(self._held_out(data, answers, ordinary), scores)
        confirmed = np.sort(scorer.process.left_out()[scorer.process.yes])
        weight = (data.rows - anomalies) / len(ordinary) * len(confirmed) / anomalies
        out = HeldOut(confirmed, calibration, weight, unknown_as_normal=len(answers) < data.rows)
        # Until most rows are answered, those confirmed are the plainest anomalies, and the cut that
        # suits them can be too high.
        likely = out.best_cut()
        if 2 * len(answers) <= data.rows:
            likely = min(max(likely, cut_for_rate(calibration, MOST_UNLIKELY)), 0.5)
        cut = likely if self.rate is None else cut_for_rate(calibration, self.rate)
        return Threshold(
            scorer=scorer,
            cut=cut,
            calibration=calibration,
            rate=self.rate,
            named=False,
            extent=Extent.of(ordinary, constants_only=False),
            explainer=scorer.scan,
            validation=out.validation(cut, len(confirmed)),
            notes=(*scorer.scan.notes, *_uncertified(len(calibration), self.rate)),
        )

    def _learn(self, data: Data) -> Answered:
        chosen = only(data, np.flatnonzero(self.marks != UNKNOWN))
        answered, sample = chosen.sample(chosen.rows), data.sample(CALIBRATION_ROWS)
        unanswered = sample.take(self.marks[positions(sample)] == UNKNOWN)
        yes = self.marks[positions(answered)] == ABNORMAL
        return Answered.fit(self.fit_method(data), unanswered, answered, yes)

    def _held_out(self, data: Data, answers: Ints, ordinary: Batch) -> Floats:
        """The ordinary rows' scores, each from a fit without it, in no particular order."""
        chosen = only(data, np.union1d(answers, positions(ordinary)))
        rows = chosen.sample(chosen.rows)
        # The answers come first, so that every fit gets its share of them.
        order = np.argsort(-self.marks[positions(rows)], kind="stable")
        scores = cross_scored(self._learn, data, rows, np.argsort(order) % LABELLED_FOLDS)
        return scores[np.isin(positions(rows), positions(ordinary))]


def _calibration(held_out: Floats, final: Floats | None = None) -> Floats:
    """The rows' held-out scores in order, each raised to the final fit's score of the same rank.

    A heap of equal rows scores a little differently under each fit, and would otherwise be
    flagged whole if the final fit happened to score it highest. A row with an infinite value is
    flagged whatever the threshold, and so has no say in it.
    """
    scores = np.sort(held_out) if final is None else np.maximum(np.sort(held_out), np.sort(final))
    scores = scores[scores < TOP_SCORE]
    if len(scores) < LEAST_ROWS:
        raise TooFewRowsError("Nearly every row has an infinite value. Leave that column out.")
    return scores


def _require_both(anomalies: int, others: int) -> None:
    if anomalies < LEAST_ANOMALIES:
        raise InputError(
            f"{counted(anomalies, 'row is', 'rows are')} labelled abnormal, and one class cannot be"
            f" learned from fewer than {LEAST_ANOMALIES}. Label more, or fit the clean rows with"
            " normal (--normal)."
        )
    if others < LEAST_ROWS:
        raise InputError(
            f"{counted(others, 'row is', 'rows are')} normal or unlabelled, and that class needs at"
            f" least {LEAST_ROWS}. Add ordinary rows; they need no labels."
        )


def _unscored(names: tuple[str, ...]) -> tuple[str, ...]:
    said = (
        f"Left out of the score, since no false-alarm rate holds for what wanders over time:"
        f" {listed(names)}. Only a value far beyond the fitted ones is flagged. Fit with time"
        " (--time) to judge them from the readings before."
    )
    return (said,) * bool(names)


def _uncertified(rows: int, rate: float | None) -> tuple[str, ...]:
    if rate is None or rows >= rows_to_certify(rate):
        return ()
    return (
        f"Too few rows to certify a false-alarm rate of {number(rate)}: that takes"
        f" {rows_to_certify(rate):,}, and the model was calibrated on {rows:,}. Only a row far"
        " beyond all of them is flagged.",
    )
