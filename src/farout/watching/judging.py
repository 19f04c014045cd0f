"""The findings in new and changed rows: by the model, or among the rows that came before."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.findings.events import KEY, one_for_each_cell
from farout.findings.found import Choice, Event, Found, verbatim
from farout.findings.table import CELL, RAW_SCHEMA, as_frame
from farout.models.model import Model
from farout.result import Result
from farout.tables.cells.spelling import BOUND
from farout.tables.excerpts import split
from farout.text import listed
from farout.watching.changes import unusual_changes
from farout.watching.learning import Learner
from farout.watching.matching import earlier
from farout.watching.progress import OpenShift
from farout.watching.rows import Marked, stacked, table_of
from farout.watching.shifts import VALUES
from farout.watching.telling import BY_RULE


@dataclass(frozen=True)
class Judge:
    model: Model
    learner: Learner
    told: pl.DataFrame
    """The stored findings."""
    answers: Model | None

    def findings(self, rows: Marked) -> pl.DataFrame:
        """Raw, saying whether each is on a `changed` row, and `continues` one that was told."""
        before = self.learner.context_for(rows)
        found = self._found(rows.rows, before)
        if rows.marks["was"].count():
            found = self._with_changes(found, rows, before)
        unread = as_frame([*self._unread(rows.rows)]).join(found, CELL, "anti")
        found = pl.concat([found, unread, *self._of_rows(rows, found)], how="diagonal")
        return found.with_columns(
            pl.col("continues").fill_null(False), changed=rows.marks["changed"][found["row"]]
        )

    def _found(self, rows: pl.DataFrame, before: Marked | None) -> pl.DataFrame:
        progress = self.learner.progress
        if not rows.height:
            return as_frame([]).with_columns(continues=False)
        if before is None:
            result = self.model.scan(table_of(rows, **progress.source))
            return raw_findings(result).with_columns(continues=False)
        found = raw_findings(self.learner.scanned(stacked(before.rows, rows)))
        old = found.filter(pl.col("row") < len(before))
        old = old.with_columns(content=before.marks["content"][old["row"]])
        last = self.told.filter(arrival=progress.arrivals)
        runs = old.join(last, ["content", "column"], "semi")[KEY].drop_nulls()
        return found.filter(pl.col("row") >= len(before)).with_columns(
            pl.col("row") - len(before),
            continues=pl.col(KEY).is_in(runs.implode()).fill_null(False) & ~BY_RULE,
        )

    def _unread(self, rows: pl.DataFrame) -> Iterator[Found]:
        """On text among a measure's numbers, unless it is a bound or earlier rows have it too."""
        texts, known = split(rows)[1], split(self.learner.sample.rows)[1]
        for name in (name for name in self.model.layout.measures if name in texts):
            text, usual = texts[name], known.get(name, texts[name].clear())
            odd = rows.get_column(name).is_null() & ~text.str.contains(BOUND)
            at = (odd & ~text.is_in(usual.implode())).arg_true()
            said = [f'{{column}} is "{verbatim(each)}", which is no number.' for each in text[at]]
            yield Found(
                row=at.to_numpy(),
                kind="value",
                score=1.0,
                far=True,
                reason=Choice(said, np.arange(len(at))),
                assessment="suspect",
                column=name,
            )

    def _of_rows(self, rows: Marked, found: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """On rows that repeat a key, and on those that are like the ones an expert confirmed."""
        progress = self.learner.progress
        if progress.unique:
            known = rows_with(found.filter(cause="duplicate"), len(rows))
            said = f"The row has the {verbatim(listed(progress.key))} of an earlier one."
            repeats = Found(
                row=np.flatnonzero(rows.marks["copy"].to_numpy() & ~known),
                kind="row",
                score=1.0,
                far=True,
                reason=said,
                assessment="wrong",
                cause="duplicate",
                event=Event("repeated key", reason="{rows} have the key of an earlier one."),
            )
            yield as_frame([repeats])
        if self.answers and len(rows):
            alike = raw_findings(self.answers.scan(table_of(rows.rows, **progress.source)))
            yield alike.join(found, "row", "anti", maintain_order="left")

    def _with_changes(
        self, found: pl.DataFrame, rows: Marked, before: Marked | None
    ) -> pl.DataFrame:
        """What a row already had is not new, and a change that ends a finding mends it."""
        progress, paired = self.learner.progress, rows.marks["was"].is_not_null()
        cells = {each.name: each for each in rows.rows}
        for at, name in enumerate(progress.measures):
            if name in cells and cells[name].dtype.is_numeric():
                values = rows.marks[earlier(at)].fill_nan(None)
                cells[name] = values.zip_with(paired, cells[name].cast(pl.Float64))
        had = self._found(pl.DataFrame(cells), before).filter(pl.lit(paired).gather("row"))
        same = [*CELL, "value"]
        old = found.filter(~BY_RULE).join(had, same, "semi", nulls_equal=True)
        still_open = old.with_columns(content=rows.marks["was"][old["row"]], continues=True).join(
            self.told, ["content", "column"], "semi", nulls_equal=True
        )
        found = found.join(old, [*same, "cause"], "anti", nulls_equal=True, maintain_order="left")
        found = pl.concat([found, still_open.drop("content")])
        changes = as_frame([*unusual_changes(rows.marks, self.model.layout.measures, progress)])
        mended = had.join(old, same, "anti", nulls_equal=True).filter(~BY_RULE)
        changes = changes.join(mended, "row", "anti").with_columns(continues=False)
        # The model's finding says more, where there is one, but it should give the earlier value.
        was = changes.select(*CELL, was=pl.col("expected").cast(pl.String).str.strip_suffix(".0"))
        found = found.join(was, CELL, "left", maintain_order="left").with_columns(
            template=pl.coalesce(pl.format("{} It was {} before.", "template", "was"), "template")
        )
        return one_for_each_cell(pl.concat([found.drop("was"), changes], how="diagonal"))


def raw_findings(result: Result) -> pl.DataFrame:
    found = result.found.top()
    return found.select(name for name in [*RAW_SCHEMA, "group"] if name in found.schema)


def due_to(findings: pl.DataFrame, rows: Ints, shifts: Sequence[OpenShift]) -> pl.DataFrame:
    """The findings, with the `shift` of these rows that explains each, where one does.

    A column that has moved also breaks the relations of the others. A rule is broken regardless.
    """
    own = pl.col("row").is_in(pl.Series(rows).implode()) & ~BY_RULE
    for shift in shifts:
        explained = pl.lit(shift.kind == "flagged")
        if shift.kind in VALUES:
            explained = (pl.col("column") == shift.column) | pl.col("kind").is_in(
                ["relation", "row"]
            )
        elif shift.kind == "repeated":
            explained = pl.col("copy")
        number = pl.when(own & explained).then(shift.number)
        findings = findings.with_columns(shift=pl.coalesce("shift", number))
    return findings


def as_one_event(findings: pl.DataFrame, shifts: Collection[OpenShift]) -> pl.DataFrame:
    """The findings that each of these shifts explains, as one event. Others' are left out."""
    reasons = {
        each.number: f"{{rows}} stand out with the shift in {verbatim(each.column)}."
        if each.column
        else "{rows} stand out. The worst: "
        for each in shifts
        if each.kind != "repeated"
    }
    said = pl.col("shift").replace_strict(reasons, default=None, return_dtype=pl.String)
    return findings.filter(pl.col("shift").is_in(list(reasons))).with_columns(
        pl.col("shift").hash().alias(KEY),
        event_template=pl.when(said.str.ends_with(" "))
        .then(said + pl.col("template"))
        .otherwise(said),
    )


def rows_with(findings: pl.DataFrame, rows: int) -> Bools:
    """For each row, whether it has one of these findings."""
    return np.bincount(findings["row"].to_numpy(), minlength=rows) > 0
