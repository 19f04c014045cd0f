"""The queue: it starts as the scan's own ranking, and each answer reorders what is left."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints, Singles
from farout.engine.data import spaced
from farout.errors import OptionError
from farout.methods.answers.picking import picks
from farout.methods.answers.process import Process, learned_from
from farout.queueing.candidates import Candidates
from farout.requiring import require_count
from farout.text import counted
from farout.threads import serial_blas

# Two rows are alike if they are under this share of the mean distance from the first to any row.
# Rows that are offered at once, and so may be decided unread, have to be nearer.
ALIKE, SAME_KIND = 0.5, 0.4
SAMPLE_ROWS = 1000
# Anchors stand in until there are two answers of no for each yes, or this many. More would keep the
# queue from exploring.
MOST_ANCHORS = 24
# The answers, all the same, from which the rows like them are offered at once.
SEVERAL = 3
# A row is of their kind if it is like each of them, and the answer to expect is this near theirs.
NEARLY = 0.2


class _Learned(NamedTuple):
    process: Process
    rows: Ints
    """The answered rows that it holds."""
    unanswered: Bools
    """For each candidate."""


class Queue:
    """Made by `Result.queue`. Rows are numbered from 0, as in `findings`.

    The order depends only on the table and the answers, not on the order in which they came.
    """

    def __init__(
        self,
        candidates: Candidates,
        answers: Mapping[int, bool],
        store: Callable[[int, bool | None], None] | None = None,
    ) -> None:
        self._candidates, self._answers, self._store = candidates, dict(answers), store
        self._learned: _Learned | None = None

    @property
    def answers(self) -> dict[int, bool]:
        """Each answered row, oldest first, and whether it is an anomaly."""
        return dict(self._answers)

    def answer(self, row: int, anomalous: bool | None) -> None:
        """Say whether a row is an anomaly. A later answer replaces it, and None withdraws it."""
        row = self._checked(row)
        number = isinstance(anomalous, int | float | np.number | np.bool_)
        if anomalous is not None and not (number and anomalous in (0, 1)):
            raise OptionError(f"An answer is True or False, not {anomalous!r}.")
        anomalous = None if anomalous is None else bool(anomalous)
        if self._answers.get(row) == anomalous:
            return
        if self._store:
            self._store(row, anomalous)
        self._answers.pop(row, None)
        if anomalous is not None:
            self._answers[row] = anomalous
        self._learned = None

    @serial_blas()
    def next(self, n: int = 1, among: Collection[int] | None = None) -> list[int]:
        """The `n` rows to look at next, or all that are unanswered if they are fewer.

        Args:
            among: Offer only these rows, such as those with findings.
        """
        require_count("n", n, 0)
        candidates = self._candidates
        if not (n and candidates.data.rows):
            return []
        chosen = among if among is None or isinstance(among, np.ndarray) else list(among)

        def wanted(rows: Ints) -> Bools:
            return np.ones(len(rows), np.bool_) if chosen is None else np.isin(rows, chosen)

        if self._answers:
            process, means = self._learn().process, self._means(wanted(candidates.rows))
            rows = candidates.rows[picks(process, candidates.traits, candidates.priors, means, n)]
        else:
            rows = candidates.rows[wanted(candidates.rows)]
        short = len(rows) < n and len(candidates.rows) < candidates.data.rows
        if short and (chosen is None or not np.isin(chosen, candidates.rows).all()):
            later = candidates.later_rows()
            rows = np.append(rows, later[wanted(later) & ~np.isin(later, list(self._answers))])
        return [int(row) for row in rows[:n]]

    @serial_blas()
    def like(self, row: int) -> dict[int, bool]:
        """The answered rows that are like this one, the nearest first, with their answers."""
        row = self._checked(row)
        if not self._answers:
            return {}
        process, answered, _ = self._learn()
        apart = self._apart([row], process.answered[:, : process.answers])[0]
        order = np.argsort(apart, kind="stable")
        order = order[(apart[order] < ALIKE) & (answered[order] != row)]
        return dict(zip(answered[order].tolist(), process.yes[order].tolist(), strict=True))

    def why(self, row: int) -> str:
        """A sentence on why a row has its place in the queue."""
        answers = list(self.like(row).values())
        yes, no = answers.count(True), answers.count(False)
        if yes:
            kept = f", and {no:,} that you kept" * bool(no)
            return f"Like {counted(yes, 'row')} that you confirmed{kept}."
        if no:
            return f"Like {counted(no, 'row')} that you kept."
        if self._answers:
            return "Unlike the rows answered so far, so it may be another kind."
        return "Next in the scan's ranking."

    @serial_blas()
    def rest_like(self, row: int) -> list[int]:
        """The unanswered rows of an answered row's kind, in the scan's order.

        It is empty until several rows like it have had its answer, and none the other.
        """
        answer, alike = self._answers.get(self._checked(row)), self.like(row)
        if answer is None or set(alike.values()) != {answer} or len(alike) + 1 < SEVERAL:
            return []
        candidates = self._candidates
        near = self._apart([row, *alike][:SEVERAL], candidates.traits).max(axis=0) < SAME_KIND
        return [int(each) for each in candidates.rows[np.abs(self._means(near) - answer) < NEARLY]]

    def __repr__(self) -> str:
        left, found = self._candidates.data.rows - len(self._answers), sum(self._answers.values())
        return (
            f"Queue: {counted(len(self._answers), 'answer')}, of which {found:,} confirmed; "
            f"{counted(left, 'row')} left."
        )

    def _checked(self, row: int) -> int:
        if row is None:
            raise OptionError("A row is its number in the table, counted from 0.")
        require_count("row", row, 0, self._candidates.data.rows - 1)
        return int(row)

    def _apart(self, rows: list[int], others: Singles) -> Singles:
        """From each row to each of the others, as a share of its mean distance to any row."""
        metric, every = self._learn().process.metric, self._candidates.traits
        traits = self._candidates.placed(np.array(rows)).traits
        usual = metric.between(traits, every[:, spaced(every.shape[1], SAMPLE_ROWS)]).mean(axis=1)
        return np.asarray(metric.between(traits, others) / (usual[:, None] + 1e-9))

    def _means(self, wanted: Bools) -> Floats:
        """The answer to expect for each candidate; -inf if it is answered or not wanted."""
        process, _, unanswered = self._learn()
        places, means = np.flatnonzero(wanted & unanswered), np.full(len(wanted), -np.inf)
        means[places] = process.mean(self._candidates.traits, self._candidates.priors, places)
        return means

    def _learn(self) -> _Learned:
        if self._learned is None:
            candidates = self._candidates
            rows = np.array(sorted(self._answers), np.int64)
            places = candidates.places(rows)
            rows = rows[np.argsort(places, kind="stable")]
            yes = np.array([self._answers[row] for row in rows.tolist()])
            lacking = min(MOST_ANCHORS, 2 * int(yes.sum())) - int((~yes).sum())
            anchors, chosen = candidates.anchors(rows, max(lacking, 0)), learned_from(yes)
            rows, yes = rows[chosen], yes[chosen]
            process = Process.fit(candidates.metric, candidates.placed(rows), yes, anchors)
            unanswered = np.ones(len(candidates.rows), np.bool_)
            unanswered[places[places >= 0]] = False
            self._learned = _Learned(process, rows, unanswered)
        return self._learned
