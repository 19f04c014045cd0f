"""The result of a scan, which every output reads."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.errors import OptionError
from farout.findings.table import public
from farout.methods.judging import judge, per_row
from farout.methods.protocol import Fitted, Method, Question, realised
from farout.preparing import Prepared
from farout.rules.rule import Treatment
from farout.tables.batch import Batch
from farout.text import counted, listed
from farout.treatment.cleaning import Cleaned
from farout.treatment.decisions import Decisions, DecisionsLike

FilePath = str | os.PathLike[str]


class Result:
    """Frames are pandas for pandas input, and Polars otherwise."""

    def __init__(self, prepared: Prepared, fitted: Fitted, decisions: DecisionsLike = None) -> None:
        self.prepared, self.fitted = prepared, fitted
        table = prepared.table
        self._matched = None if decisions is None else Decisions.load(decisions).match(table)
        kept = self._matched.actions.filter(action="keep") if self._matched else None
        self._judged = judge(fitted, table, prepared.data, kept)
        self.found = self._judged.findings
        """The findings in raw form, which need not fit in memory."""

    @property
    def method(self) -> Method:
        return self.prepared.method

    @property
    def name(self) -> str:
        return self.prepared.table.source.name

    @property
    def rows(self) -> int:
        return self.prepared.table.rows

    @cached_property
    def findings(self) -> Any:
        """Every finding, worst first."""
        return self.prepared.table.present(public(self.found.top()))

    @cached_property
    def flagged(self) -> Bools:
        """For each row, whether it has a finding."""
        flagged = np.zeros(self.rows, np.bool_)
        for piece in self.found.pieces:
            flagged[piece.rows] = True
        return flagged

    @cached_property
    def scores(self) -> Floats:
        """For each row; higher is more outlying."""
        data, verdicts = self.prepared.data, self._judged.verdicts
        known = [verdict.scores for verdict in verdicts if verdict.scores is not None]
        if len(known) == len(data.partitions):
            return per_row(known, data)
        fitted = self.fitted if self.prepared.new else self.fitted.with_scores(data)
        return per_row(data.map(fitted.scores, "Scoring"), data)

    @cached_property
    def clusters(self) -> Ints:
        """For each row, its cluster under dbscan or kmeans; -1 for none."""
        data, verdicts = self.prepared.data, self._judged.verdicts
        held = (_clusters(verdict.labels, self.method) for verdict in verdicts)
        work = partial(_judged_clusters, self.fitted, self.method)
        return per_row(held if verdicts else data.map(work, "Clustering"), data)

    @cached_property
    def limits(self) -> Any:
        """`low`, `high` and the method's statistics, for each column and group."""
        return self.prepared.table.present(self.limit_table)

    @cached_property
    def limit_table(self) -> pl.DataFrame:
        """`limits`, always as a Polars frame."""
        data = self.prepared.data
        limits = self.fitted.limits(data.layout)
        if limits is None:
            limits = pl.DataFrame(schema={"column": str, "low": float, "high": float})
        labels = pl.lit(None, pl.String)
        if data.groups is not None and "group" in limits.columns:
            labels = pl.lit(pl.Series(data.groups, dtype=pl.String).gather(limits["group"]))
        return limits.select("column", labels.alias("group"), pl.exclude("column", "group"))

    @cached_property
    def columns(self) -> Any:
        """The `name`, `role` and count of `missing` cells of every column."""
        return self.prepared.table.present(self.column_table)

    @cached_property
    def column_table(self) -> pl.DataFrame:
        """`columns`, always as a Polars frame."""
        missing = self.prepared.table.missing
        rows = [(column.name, column.role, missing[column.name]) for column in self.prepared.roles]
        return pl.DataFrame(rows, ["name", "role", "missing"], orient="row")

    @property
    def notes(self) -> list[str]:
        """What was skipped, picked or assumed, a sentence each."""
        notes = [*self.prepared.table.source.notes, *self.fitted.notes]
        if strangers := self._judged.strangers:
            notes.append(
                f"{counted(strangers, 'row')} not judged: the model has not seen the group."
            )
        return notes + (self._matched.notes if self._matched else [])

    @property
    def questions(self) -> tuple[Question, ...]:
        """Masses of zeros that may stand for missing. A rule's `missing` key confirms one."""
        return self.fitted.questions

    @property
    def picked(self) -> Mapping[str, float | str]:
        """The options that were left out and picked from the data."""
        return self.fitted.picked

    @property
    def headline(self) -> str:
        """The table and the verdict, in two sentences."""
        roles = [column.role for column in self.prepared.roles]
        plurals = {"category": "categories", "text": "texts"}
        kinds = [
            counted(roles.count(r), r, plurals.get(r))
            for r in ("measure", "flag", "category")
            if r in roles
        ]
        verdict = "No row needs a look."
        if count := int(np.count_nonzero(self.flagged)):
            share = (
                f"{100 * count / self.rows:.2g}"
                if count < self.rows / 10
                else f"{100 * count / self.rows:.0f}"
            )
            verdict = f"{counted(count, 'row needs', 'rows need')} a look ({share}%)."
        return f"{self.name}: {listed([counted(self.rows, 'row'), *kinds])}. {verdict}"

    def clean(
        self, treat: Treatment | None = None, *, grade: str = "out", decisions: DecisionsLike = None
    ) -> Cleaned:
        """Treat the findings, or only those graded "far". Decisions and rules come first."""
        matched = self._matched
        if decisions is not None:
            matched = Decisions.load(decisions).match(self.prepared.table)
        return Cleaned(self, treat, grade, matched)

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

    def write_findings(self, path: FilePath) -> None:
        """Write every finding, worst first, in the format that the extension names."""
        from farout.report.listing import write_findings

        write_findings(self, path)

    def __repr__(self) -> str:
        from farout.report.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from farout.report.html import notebook_view

        return notebook_view(self)


def _clusters(labels: Mapping[str, Any], method: Method) -> Ints:
    if "cluster" not in labels:
        raise OptionError(f"The {method.name} method makes no clusters; dbscan and kmeans do.")
    return realised(labels["cluster"])


def _judged_clusters(fitted: Fitted, method: Method, batch: Batch) -> Ints:
    return _clusters(fitted.verdict(batch).labels, method)
