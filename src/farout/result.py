"""The result of a scan, and what can be made of it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from farout.arrays import Floats, Ints
from farout.caching import cached_property
from farout.errors import OptionError
from farout.findings.events import public_events
from farout.findings.store import Findings
from farout.findings.table import public
from farout.methods.judging import Judged, judge, per_row
from farout.methods.protocol import Fitted, Method, realised
from farout.preparing import Prepared
from farout.rules.rule import Treatment
from farout.tables.batch import Batch
from farout.treatment.cleaning import Cleaning, Only
from farout.treatment.coverage import with_partly_decided, without_kept
from farout.treatment.decisions import Decisions, DecisionsLike
from farout.treatment.format1 import store_whole_runs, with_whole_runs
from farout.treatment.matching import Matched
from farout.view import View

if TYPE_CHECKING:
    from farout.queueing.queue import Queue

FilePath = str | os.PathLike[str]


class Result(View):
    """Frames are pandas for pandas input, and Polars otherwise."""

    def __init__(
        self,
        prepared: Prepared,
        fitted: Fitted,
        decisions: DecisionsLike = None,
        *,
        found: Findings | None = None,
    ) -> None:
        """The rows are judged, unless what was `found` in them is given."""
        self.prepared, table = prepared, prepared.table
        if found is None:
            judged = judge(fitted, table, prepared.to_judge, prepared.rulings, prepared.naming)
        else:
            judged = Judged(found, [], 0)
        self._raised = judged.findings
        """Even those that a decision keeps."""
        self._decisions, self._matched = decisions, self.matched(decisions)
        if self._matched:
            judged = replace(judged, findings=without_kept(self._raised, self._matched))
        super().__init__(prepared, fitted, judged, self._matched.notes if self._matched else ())

    @cached_property
    def findings(self) -> Any:
        """Every finding, in the order of `events`."""
        return self.table.present(public(self.found.numbered()))

    @cached_property
    def events(self) -> Any:
        """A row for each event, worst first. An event is all the findings that have one cause."""
        return self.table.present(pl.concat(map(public_events, self.found.events())))

    @cached_property
    def scores(self) -> Floats:
        """For each row; higher is more outlying."""
        data, verdicts = self.prepared.to_judge, self._judged.verdicts
        scores: Iterable[Floats]
        scores = [verdict.scores for verdict in verdicts if verdict.scores is not None]
        if len(scores) < len(data.partitions):
            fitted, data = self.prepared.to_score(self.fitted)
            scores = data.map(fitted.scores, "Scoring")
        return self.prepared.with_rule_scores(per_row(scores, data))

    @cached_property
    def shifts(self) -> Any:
        """From a model: the `column`, `kind` and `reason` of each way in which the batch as a whole
        differs from the fitted rows."""
        return self.table.present(self.shift_table)

    @cached_property
    def clusters(self) -> Ints:
        """For each row, its cluster under dbscan or kmeans; -1 for none."""
        data, verdicts = self.data, self._judged.verdicts
        held = (_clusters(verdict.labels, self.method) for verdict in verdicts)
        work = partial(_judged_clusters, self.fitted, self.method)
        return per_row(held if verdicts else data.map(work, "Clustering"), data)

    @cached_property
    def limits(self) -> Any:
        """`low`, `high` and the method's statistics, for each column and group."""
        return self.table.present(self.limit_table)

    @cached_property
    def columns(self) -> Any:
        """The `name`, `role` and count of `missing` cells of every column."""
        return self.table.present(self.column_table)

    def clean(
        self,
        treat: Treatment | None = None,
        *,
        grade: str = "out",
        only: Only = None,
        decisions: DecisionsLike = None,
    ) -> "Cleaned":
        """Treat the findings. Decisions and rules come first.

        Args:
            grade: With "far", treat only the findings of that grade.
            only: Treat only the findings with one of these assessments or causes. For "correct"
                it defaults to "wrong".
        """
        matched = self.matched(decisions) or self._matched
        cleaned = Cleaned(self, treat, grade, only, matched)
        store_whole_runs(self._decisions if decisions is None else decisions, matched)
        return cleaned

    def queue(self, decisions: DecisionsLike = None) -> "Queue":
        """The rows in the order in which to look at them, which learns from each answer.

        Args:
            decisions: Earlier answers, and where to keep new ones; a file need not exist yet.
                Without it, the scan's own decisions are the earlier answers, and none is stored.
        """
        from farout.queueing.candidates import Candidates
        from farout.queueing.queue import Queue
        from farout.queueing.stored import store_answer

        candidates = Candidates(self.prepared.to_judge, self.fitted, self.scores, self._raised)
        if decisions is None:
            return Queue(candidates, self._matched.answers if self._matched else {})
        if isinstance(decisions, str | os.PathLike):
            decisions = Decisions(decisions)
        stored = Decisions.load(decisions)
        matched = self.matched(stored) or Matched()
        store = partial(store_answer, stored, matched, self.table, self._raised)
        return Queue(candidates, matched.answers, store)

    def matched(self, decisions: DecisionsLike) -> Matched | None:
        """Where these decisions stand in the table, with notes on what they no longer cover."""
        if decisions is None:
            return None
        matched = Decisions.load(decisions).match(self.prepared.table)
        matched = with_whole_runs(matched, self.prepared, self._raised)
        return with_partly_decided(matched, self._raised)

    def steps(self) -> str:
        """The working of a column method, as a student would write it."""
        from farout.report.steps import steps

        return steps(self)

    def plot(self, path: FilePath | None = None, **options: Any) -> Any:
        """A Matplotlib figure, saved if given a PNG, SVG or PDF path."""
        from farout.report.plots import plot_result

        return plot_result(self, path, **options)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML file."""
        from farout.report.html import write_report

        write_report(self, path)

    def write_findings(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write every finding, worst first, in the format that the extension names.

        Without `overwrite`, the only file that it replaces is an earlier one of findings.
        """
        from farout.report.listing import write_findings

        write_findings(self, path, overwrite)

    def __repr__(self) -> str:
        from farout.report.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from farout.report.html import notebook_view

        return notebook_view(self)


class Cleaned(Cleaning):
    """What `Result.clean` gives: the treated table, with its plot and report."""

    def __init__(
        self,
        result: Result,
        treat: Treatment | None,
        grade: str,
        only: Only,
        matched: Matched | None,
    ) -> None:
        super().__init__(result.prepared, result.found, treat, grade, only, matched)
        self.result = result

    def plot(self, path: FilePath | None = None) -> Any:
        """Before against after: a Matplotlib figure, saved if given a PNG, SVG or PDF path."""
        from farout.report.plots import plot_treated

        return plot_treated(self, path)

    def report(self, path: FilePath) -> None:
        """Write the scan's HTML report, with what becomes of each finding.

        After `write` it names the output. Before that it says what would be done.
        """
        from farout.report.html import write_report

        write_report(self.result, path, self)

    def _repr_html_(self) -> str:
        from farout.report.html import notebook_view

        return notebook_view(self.result, self)


def _clusters(labels: Mapping[str, Any], method: Method) -> Ints:
    if "cluster" not in labels:
        raise OptionError(f"The {method.name} method makes no clusters; dbscan and kmeans do.")
    return realised(labels["cluster"])


def _judged_clusters(fitted: Fitted, method: Method, batch: Batch) -> Ints:
    return _clusters(fitted.verdict(batch).labels, method)
