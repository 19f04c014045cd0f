"""Rules that read a row's own cells, words and dates too, rather than the numbers a method sees."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.engine.data import Data
from farout.engine.repeats import Copies, later_copies
from farout.engine.table import Table
from farout.findings.found import Event, Found, verbatim
from farout.methods.judging import Ruling
from farout.rules.condition import Condition
from farout.rules.operand import cells_for, quoted
from farout.rules.rule import Case, Rule
from farout.rules.ruled import RULE_SCORE
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.tables.source import Part, unnamed
from farout.tables.written import kinds_of
from farout.text import listed

FindCopies: TypeAlias = Callable[[Table, Sequence[str]], Copies]

ruled_out = partial(Found, score=RULE_SCORE, far=True, assessment="wrong")


@dataclass(frozen=True)
class Check:
    holds: Condition
    where: Condition | None = None
    name: str | None = None
    of_bounds: bool = False
    """Whether it stands for a column's min and max, in the cells such as >5000 alone."""

    @property
    def conditions(self) -> list[Condition]:
        return [self.holds] if self.where is None else [self.holds, self.where]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.conditions for name in each.columns))

    @property
    def label(self) -> str:
        if self.name:
            return f'"{self.name}"'
        return " where ".join(" ".join(each.sql.split()) for each in self.conditions)

    def among(self, checks: Sequence["Check"]) -> "Check":
        """Decisions know a check by its label, so a name that is shared gains the condition."""
        if not self.name or sum(each.name == self.name for each in checks) == 1:
            return self
        return replace(self, name=f"{self.name}: {replace(self, name=None).label}")

    def found(self, frame: pl.DataFrame, truths: Sequence[pl.Series]) -> Found:
        """Given each condition's `rough` truth. Only the rows that fail it get a closer look."""
        failing = _failing(truths)
        if self.of_bounds:
            failing &= unnamed(frame.get_column(self.columns[0])).is_null()
        cells = frame.gather(rows := failing.arg_true())
        if any(each.has_disguised_blanks(cells) for each in self.conditions):
            failing = _failing([each.truth(cells) for each in self.conditions])
            rows, cells = rows.filter(failing), cells.filter(failing)
        if len(rows) and (excused := self.holds.holds_in_decimals(cells)) is not None:
            rows, cells = rows.filter(~excused), cells.filter(~excused)
        label = verbatim(self.label)
        return ruled_out(
            row=rows.to_numpy().astype(np.int64),
            kind="row",
            cause="check",
            check=self.label,
            reason=f"The row breaks the check {label}: {{quoted}}.",
            quoted=quoted(cells, (each for c in self.conditions for each in c.operands)),
            event=Event(
                repr([self.name, *(each.sql for each in self.conditions)]),
                reason=f"{{rows}} break the check {label}. In the first, {{quoted}}.",
            ),
        )


@dataclass(frozen=True)
class RowRules:
    checks: tuple[Check, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()
    """Keys, each of one column or several."""
    cases: tuple[Case, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.checks or self.unique or self.cases)

    @property
    def columns(self) -> list[str]:
        keyed = (name for key in self.unique for name in key)
        return list(dict.fromkeys([*self._read, *keyed]))

    def with_limits(self, rules: Sequence[Rule], table: Table) -> "RowRules":
        """A method never sees a bound such as >5000. So in a table that has unread cells, a check
        holds them to their column's min and max."""
        kinds, limits = kinds_of(table.source.parts[0]) if rules else {}, []
        for rule in rules:
            if not ((kind := kinds.get(rule.column)) and kind.strays and kind.dtype.is_numeric()):
                continue
            name = '"' + rule.column.replace('"', '""') + '"'
            ends = ((">=", rule.bounds.low), ("<=", rule.bounds.high))
            if terms := [f"{name} {sign} {end:.15g}" for sign, end in ends if math.isfinite(end)]:
                key, codes = f"columns.{rule.column}", {rule.column: rule.bounds.missing}
                holds = Condition.on(table, " AND ".join(terms), key, codes)
                limits.append(Check(holds, of_bounds=True))
        if not limits:
            return self
        return replace(self, checks=(*(c for c in self.checks if not c.of_bounds), *limits))

    def for_fitting(self, data: Data, table: Table) -> Data:
        """Without the values that a case rules out, so that they cannot bend the fit."""
        return _without(data, table, [c for c in self.cases if c.impossible], Case.is_impossible)

    def for_judging(self, data: Data, table: Table) -> Data:
        """Without the values that a case calls fine, so that nothing holds them against a row."""
        return _without(data, table, [c for c in self.cases if c.fine], Case.is_fine)

    def rulings(self, table: Table, find_copies: FindCopies = later_copies) -> list[Ruling]:
        """For each part of the table, a way to get its findings."""
        copies = [find_copies(table, key) for key in self.unique]
        spans = zip(table.starts.tolist(), table.starts[1:].tolist(), strict=False)
        return [partial(self._found, [_duplicates(c, *span) for c in copies]) for span in spans]

    def within(self, layout: Layout) -> "RowRules":
        """Without the cases of columns that are left out. Checks and keys always apply."""
        return replace(self, cases=tuple(c for c in self.cases if c.column in layout.names))

    def broken_rows(self, table: Table, rulings: Sequence[Ruling] | None = None) -> Ints:
        """The position of each finding's row."""
        if not self:
            return np.empty(0, np.int64)
        rulings = self.rulings(table) if rulings is None else rulings
        jobs = list(zip(rulings, table.source.parts, table.starts, strict=False))
        return np.concatenate(list(table.mapper(_rows_found, jobs, "Checking")))

    def scored(
        self, scores: Floats, table: Table, rulings: Sequence[Ruling] | None = None
    ) -> Floats:
        """The scores, with those of the rows that have a finding at the top."""
        if len(rows := self.broken_rows(table, rulings)):
            scores = np.require(scores, requirements="W")
            scores[rows] = np.maximum(scores[rows], RULE_SCORE)
        return scores

    def check(self, judged: Sequence[str]) -> None:
        for each in self._conditions:
            each.check()
        if not all(self.unique) or not all(case.fits(judged) for case in self.cases):
            raise ValueError("the rules do not fit the columns")

    @property
    def _conditions(self) -> list[Condition]:
        checked = [each for check in self.checks for each in check.conditions]
        return checked + [case.where for case in self.cases]

    @property
    def _read(self) -> list[str]:
        named = [name for each in self._conditions for name in each.columns]
        return list(dict.fromkeys(named + [case.column for case in self.cases]))

    def cells(self, part: Part) -> pl.DataFrame:
        return cells_for(part, self._read, (e for c in self._conditions for e in c.operands))

    def _found(self, duplicates: list[Found], part: Part) -> list[Found]:
        if not self._read:
            return duplicates
        frame = self.cells(part)
        truths = _rough_truths([each for c in self.checks for each in c.conditions], frame)
        checks = (each.among(self.checks) for each in self.checks)
        broken = [c.found(frame, [next(truths) for _ in c.conditions]) for c in checks]
        return [*broken, *_impossible(self.cases, frame), *duplicates]


def _failing(truths: Sequence[pl.Series]) -> pl.Series:
    holds, *where = truths
    return ~holds & where[0] if where else ~holds


def _rough_truths(conditions: Sequence[Condition], frame: pl.DataFrame) -> Iterator[pl.Series]:
    try:
        answers = pl.collect_all([each.rough(frame) for each in conditions])
    except pl.exceptions.PolarsError:  # One at a time, the error names its condition.
        return (each.truth(frame) for each in conditions)
    return (each.to_series() for each in answers)


def _impossible(cases: Sequence[Case], frame: pl.DataFrame) -> Iterator[Found]:
    raised: dict[str, Bools] = {}
    for case in (each for each in cases if each.impossible):
        before = raised.get(case.column, np.zeros(frame.height, np.bool_))
        rows = np.flatnonzero((now := case.is_impossible(frame)) & ~before)
        raised[case.column] = before | now
        where = verbatim(" ".join(case.where.sql.split()))
        yield ruled_out(
            row=rows,
            kind="value",
            cause="impossible",
            reason=f"{{column}} is {{value}}, which the rules call impossible where {where}.",
            column=case.column,
            value=case.values(frame)[rows],
            event=Event(
                f"impossible {case.column} where {where}",
                reason=f"{{column}} is impossible in {{rows}}, by the rule for where {where}.",
            ),
        )


def _duplicates(copies: Copies, start: int, stop: int) -> Found:
    own = slice(*np.searchsorted(copies.rows, [start, stop]).tolist())
    names, place = verbatim(listed(copies.cells.columns)), "line" if copies.by_line else "position"
    return ruled_out(
        row=copies.rows[own] - start,
        kind="row",
        cause="duplicate",
        check=f"unique {', '.join(copies.cells.columns)}",
        reason=f"The row repeats the {names} of {place} {{figure}}: {{quoted}}.",
        figure=copies.first[own].astype(np.float64),
        quoted=copies.cells[own],
        event=Event(
            f"unique {copies.cells.columns}",
            reason=f"{{rows}} repeat the {names} of an earlier row. The first repeats {place} "
            "{figure}: {quoted}.",
        ),
    )


def _rows_found(job: tuple[Ruling, Part, int]) -> Ints:
    ruling, part, start = job
    return np.concatenate([np.empty(0, np.int64), *(each.row + start for each in ruling(part))])


_Hides: TypeAlias = Callable[[Case, pl.DataFrame], Bools]


def _without(data: Data, table: Table, cases: Sequence[Case], hides: _Hides) -> Data:
    if not cases:
        return data
    return data.derive([partial(_hidden, cases, hides, part) for part in table.source.parts])


def _hidden(cases: Sequence[Case], hides: _Hides, part: Part, batch: Batch) -> Batch:
    frame = RowRules(cases=tuple(cases)).cells(part)
    columns = list(batch.columns)
    for case in cases:
        at = batch.layout.find(case.column)
        columns[at] = np.where(hides(case, frame), np.nan, columns[at])
    return replace(batch, cells=columns)
