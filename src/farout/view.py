"""What a scan found, as reports read it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.caching import cached_property
from farout.engine.repeats import count_copies, own_columns
from farout.methods.judging import Judged
from farout.methods.protocol import Fitted, Question, realised
from farout.methods.time.excerpts import excerpts
from farout.preparing import Prepared
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import counted, listed
from farout.treatment.corrections import Corrections

if TYPE_CHECKING:
    from farout.methods.regression import Curves

REFIT = "This model is from an earlier farout, and must be refitted to check shifts. Fit it again."
SHIFT_SCHEMA = pl.Schema(dict.fromkeys(("column", "kind", "reason"), pl.String))


class Target(NamedTuple):
    """A column that has a regression curve, in one group."""

    fit: "Curves"
    layout: Layout
    """The columns that the fit reads."""
    name: str
    group: str | None


class View:
    """All that a report may read. `Result` adds scores, treatment and the outputs."""

    is_excerpt = False
    """Whether the rows are only some of the user's table, as a watch's are."""

    def __init__(
        self, prepared: Prepared, fitted: Fitted, judged: Judged, decision_notes: Sequence[str]
    ) -> None:
        self.table, self.method, self.rules = prepared.table, prepared.method, prepared.rules
        self.grouping, self.row_rules = prepared.grouping, prepared.row_rules
        self.naming = prepared.naming
        """The columns that make each finding's `key`, and those that are `kept` with it."""
        self.timeline = prepared.time.timeline if prepared.time else None
        """The time and series columns, if time was taken into account."""
        self._prepared = prepared
        self._find_shifts = prepared.find_shifts
        self.roles = prepared.roles
        """Every column of the table, with its role."""
        self._role_notes = prepared.notes
        self.data = prepared.data
        """The columns that were judged, as the method saw them."""
        self.by_model = prepared.new
        """Whether the rows were judged by a model that was fitted to others."""
        self.fitted_values = prepared.fitted_values
        self.periods = (
            [each.names for each in prepared.structure.periods] if prepared.structure else []
        )
        """In a wide table, the columns of each measure, in time order."""
        self.found = judged.findings
        """The findings in raw form, which need not fit in memory."""
        self.fitted, self._judged, self._decision_notes = fitted, judged, list(decision_notes)

    @property
    def name(self) -> str:
        return self.table.source.name

    @property
    def title(self) -> str:
        """The table's name, with its sheet if it is in a workbook."""
        sheet = getattr(self.table.source, "sheet", None)
        return self.name if sheet is None else f'{self.name}, sheet "{sheet}"'

    @property
    def rows(self) -> int:
        return self.table.rows

    @cached_property
    def flagged(self) -> Bools:
        """For each row, whether it has a finding."""
        flagged = np.zeros(self.rows, np.bool_)
        for piece in self.found.pieces:
            flagged[piece.rows] = True
        return flagged

    @cached_property
    def limit_table(self) -> pl.DataFrame:
        """`limits`, always as a Polars frame."""
        data = self.data
        limits = self.fitted.limits(data.layout)
        if limits is None:
            limits = pl.DataFrame(schema={"column": str, "low": float, "high": float})
        labels = pl.lit(None, pl.String)
        if data.groups is not None and "group" in limits.columns:
            labels = pl.lit(pl.Series(data.groups, dtype=pl.String).gather(limits["group"]))
        return limits.select("column", labels.alias("group"), pl.exclude("column", "group"))

    @cached_property
    def column_table(self) -> pl.DataFrame:
        """`columns`, always as a Polars frame."""
        missing = self.table.missing
        rows = [(column.name, column.role, missing[column.name]) for column in self.roles]
        return pl.DataFrame(rows, ["name", "role", "missing"], orient="row")

    @property
    def checks_shifts(self) -> bool:
        return self._find_shifts is not None

    @cached_property
    def shift_table(self) -> pl.DataFrame:
        """`shifts`, always as a Polars frame. It is empty unless a model judged the rows."""
        find = self._find_shifts
        shifts = find(int(np.count_nonzero(self.flagged))) if find else []
        return pl.DataFrame([tuple(each) for each in shifts], SHIFT_SCHEMA, orient="row")

    @cached_property
    def duplicates(self) -> int:
        """The number of rows that equal an earlier one in every cell."""
        names = own_columns(self.table)
        return count_copies(self.table, names) if len(names) > 1 else 0

    @property
    def notes(self) -> list[str]:
        """What was skipped, picked or assumed, and how many rows repeat, a sentence each."""
        copies = counted(self.duplicates, "row is an exact duplicate", "rows are exact duplicates")
        return self.remarks + [f"{copies} of an earlier row."] * bool(self.duplicates)

    @property
    def remarks(self) -> list[str]:
        """The notes that need no pass over the table."""
        source = self.table.source
        notes = [*source.notes, *source.later_notes(), *self._role_notes, *self.fitted.notes]
        if unseen := self._judged.in_unseen_groups:
            notes.append(
                f"{counted(unseen, 'row')} not judged by group: the model has not seen the "
                "group. Any rules, and what labels have taught it, still apply."
            )
        refit = [REFIT] * (self.by_model and not self.checks_shifts)
        return notes + refit + self._decision_notes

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
        roles = [column.role for column in self.roles]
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
        return f"{self.title}: {listed([counted(self.rows, 'row'), *kinds])}. {verdict}"

    @cached_property
    def corrections(self) -> Corrections:
        """What accepting each suggestion would change."""
        return Corrections(self.table.source, self.found)

    @cached_property
    def targets(self) -> list[Target]:
        """Empty unless the method is regression."""
        from farout.methods.regression import Curves

        groups = self.data.groups or [None]
        return [
            Target(fit, layout, layout.names[curve.target.column], groups[group or 0])
            for fit, layout, group in self.fitted.main_fits(self.data.layout)
            if isinstance(fit, Curves)
            for curve in fit.curves
        ]

    def series_around(self, findings: pl.DataFrame) -> list[pl.DataFrame | None]:
        """For each raw finding, its series nearby with the expected band, if it has one."""
        if (time := self._prepared.time) is None:
            return [None] * findings.height
        return excerpts(
            time.timeline, self.table, time.with_context(self._prepared.data, whole=True), findings
        )

    def clusters_in(self, batch: Batch) -> Ints | None:
        """Each row's cluster, if the method makes any."""
        labels = self.fitted.verdict(batch).labels.get("cluster")
        return None if labels is None else realised(labels).astype(np.int64)
