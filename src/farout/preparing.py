"""From what a user asks for to what a method is given: the table, its roles, groups and rules."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.caching import cached_property
from farout.engine.choosing import offered, with_roles
from farout.engine.data import Data, Loaded
from farout.engine.grouping import Grouping
from farout.engine.keys import key_columns
from farout.engine.repeats import later_copies
from farout.engine.table import Table, split_reading
from farout.errors import ColumnError, InputError
from farout.findings.found import Found
from farout.findings.naming import Naming
from farout.methods.judging import Ruling
from farout.methods.protocol import Fitted, Method
from farout.methods.registry import resolve
from farout.methods.structure.columns import Columns
from farout.methods.structure.foot import ends_in_wrong_total, with_wrong_total, without_last_row
from farout.methods.structure.keys import indicator_of, note_on_indicator
from farout.methods.structure.scan import Structure, is_small_enough, periods_of
from farout.methods.structure.wide import note_on
from farout.methods.time.deriving import InTime, Time, timeline_of
from farout.rules.reading import RulesLike, rules_for, to_judge
from farout.rules.rising import falls
from farout.rules.rows import FindCopies, RowRules
from farout.rules.rule import Rule
from farout.rules.ruled import (
    IfPossible,
    allowed_by,
    fit_with_rules,
    select_with_rules,
    sound_cells,
)
from farout.tables.batch import Batch
from farout.tables.layout import Layout, Names, match_names
from farout.tables.roles import unjudged_notes
from farout.tables.source import Part
from farout.text import listed
from farout.threads import serial_blas

NAME_IT = "To have a column of numbers judged, name it in columns (--columns)."


@dataclass(frozen=True, eq=False)
class Prepared:
    table: Table
    method: Method
    roles: Layout
    """Every column of the table, with its final role."""
    data: Data
    """The columns that the method uses."""
    grouping: Grouping | None = None
    rules: tuple[Rule, ...] = ()
    new: bool = False
    """Whether these are new rows, to be judged by a fit to others."""
    centres: Mapping[str, Floats] | None = None
    """For new rows, the fitted table's "median" and "mean", by column and group."""
    notes: tuple[str, ...] = ()
    """On the columns that are not judged."""
    row_rules: RowRules = field(default_factory=RowRules)
    naming: Naming = field(default_factory=Naming)
    find_copies: FindCopies = later_copies
    find_shifts: Callable[[int], Sequence[tuple[Any, ...]]] | None = None
    """For new rows, given how many are flagged: how they differ from the fitted ones."""
    fitted_values: Mapping[str, Floats] = field(default_factory=dict)
    """For new rows, an even spread of the values that each measure had in the fitted ones."""
    time: InTime | None = None
    structure: Structure | None = None
    asked: Mapping[str, Any] = field(default_factory=dict)
    """The options that `prepare` was given, but for the method's and those for reading."""

    def under(self, rules: RulesLike) -> "Prepared":
        """The same table and options, with other rules."""
        return prepare(self.table, self.method, **{**self.asked, "rules": rules})

    @serial_blas()
    def fit(self, data: Data | None = None) -> Fitted:
        """Fit the method, with groups and rules, to the table or to some of its rows."""
        return fit_with_rules(
            self.method, self.rules, self.with_context(self.data) if data is None else data
        )

    def fit_to_scan(self) -> Fitted:
        """As `fit`, but checks are worth a scan even if the method has nothing to go on."""
        checked = self.row_rules.checks or self.row_rules.unique
        method = self.structure.beside(self.method) if self.structure else self.method
        method = IfPossible(method) if checked else method
        fit = replace(self, method=method).fit(self.with_context(self.records))
        if not self.structure:
            return fit
        events, allowed = self.time.events if self.time else (), partial(allowed_by, self.rules)
        return self.structure.added_to(fit, self.to_judge, events, allowed, _found_in)

    @cached_property
    def records(self) -> Data:
        """The data without its totals, which a scan judges only by the rows that they add up."""
        return self.structure.without_totals(self.data) if self.structure else self.data

    def with_context(self, data: Data) -> Data:
        return self.time.with_context(data) if self.time else data

    @cached_property
    def to_judge(self) -> Data:
        return self.with_context(self.row_rules.for_judging(self.records, self.table))

    @serial_blas()
    def to_score(self, fitted: Fitted) -> tuple[Fitted, Data]:
        """The fit, ready to score, and the rows as it needs them."""
        if self.new or (self.time and self.method.own_scores):
            return fitted, self.to_judge
        data = self.time.with_unrest(self.records) if self.time else self.records
        return fitted.with_scores(data), self.row_rules.for_judging(data, self.table)

    @cached_property
    def rulings(self) -> list[Ruling]:
        rulings = self.row_rules.rulings(self.table, self.find_copies)
        events = [allowed_by(self.rules, each) for each in (self.time.events if self.time else ())]
        if not (events := [*self._falls(), *events]):
            return rulings
        spans = pairwise(self.table.starts.tolist())
        return [
            partial(_with_events, r, _within(events, *s))
            for r, s in zip(rulings, spans, strict=True)
        ]

    def _falls(self) -> list[Found]:
        """Under the rule `rises`, whatever the method. A model's new rows need a time."""
        offer = self.data.layout.measures
        if not (
            rising := [each.column for each in self.rules if each.rises and each.column in offer]
        ):
            return []
        by = self.grouping.columns if self.grouping else ()
        timeline = self.time.timeline if self.time else None
        if timeline is None:
            time, series = self.asked.get("time"), self.asked.get("series")
            timeline = timeline_of(
                self.table, self.roles, rising, resolve("auto"), time, series, by
            )
        if timeline is None and self.new:
            return []
        data = sound_cells(self.rules, self.data.select([*map(self.data.layout.find, rising)]))
        found = falls(Columns(self.table, self.roles, data, timeline, by), rising)
        return [allowed_by(self.rules, each) for each in found]

    def with_rule_scores(self, scores: Floats) -> Floats:
        return self.row_rules.scored(scores, self.table, self.rulings)


@serial_blas()
def prepare(
    table: Any,
    method: Method | str = "auto",
    *,
    columns: Names = None,
    ignore: Names = None,
    by: Names = None,
    rules: RulesLike = None,
    keep: Names = None,
    time: Time = None,
    series: Names = None,
    client: Any = None,
    **options: Any,
) -> Prepared:
    """`options` are the method's, and those that say how to read a file."""
    reading, options = split_reading(options, to_judge(columns, rules))
    method = resolve(method, options)
    opened = Table.open(table, reading, client)
    structured = method.name == "auto" and is_small_enough(opened)
    if structured and opened is not table:
        opened = with_wrong_total(opened)
    ends_in_total = structured and ends_in_wrong_total(opened)
    names, called = list(opened.source.schema), opened.source.name
    named, ignored, keys = (match_names(each, names, called) for each in (columns, ignore, by))
    own = match_names(method.named_columns, names, called)
    kept = match_names(keep, names, called)
    standing, row_rules = rules_for(rules, opened)
    given = {rule.column: rule.role for rule in standing if rule.role}
    roles = with_roles(opened, given, named)
    on_offer = offered(roles, named and named + own, ignored + keys)
    may_be_wide = structured and time is None and not series
    periods = periods_of(opened, offered(on_offer, [], [*given])) if may_be_wide else []
    if wide := [name for each in periods for name in each.names]:
        roles = with_roles(opened, given, [*named, *wide])
        on_offer = offered(roles, on_offer.names, [])
    in_rows = offered(on_offer, [], wide).measures
    timeline = None
    if in_rows or not wide:
        placing = offered(roles, [], ignored + wide)
        timeline = timeline_of(opened, placing, in_rows, method, time, series, keys)
    if timeline:
        roles = timeline.placing(roles)
        on_offer = offered(roles, on_offer.names, [])
    placed = timeline.columns if timeline else []
    indicator = (
        indicator_of(opened, offered(on_offer, [], placed)) if structured and by is None else None
    )
    if indicator:
        keys, on_offer = [indicator], offered(on_offer, [], [indicator])
    layout = select_with_rules(method, standing, on_offer)
    judged = layout.having("measure") or (layout.having("flag") and "flag" in method.uses)
    if not judged and not (row_rules.checks or row_rules.unique):
        if not len(on_offer):
            raise ColumnError(f"No column of {called} is left to judge: see ignore and by.")
        found = listed([f'"{column.name}" ({column.role})' for column in on_offer])
        raise InputError(
            f"The {method.name} method has no measure to judge in {called}, only {found}. "
            + " ".join(opened.source.notes or [NAME_IT])
        )
    grouping = opened.grouping(keys)
    data = opened.data(opened.with_all_levels(layout), grouping) if judged else _no_columns(opened)
    row_rules = row_rules.within(data.layout)
    ruled = {*own, *(rule.column for rule in standing), *opened.source.key, *opened.source.linked}
    notes = unjudged_notes(column for column in on_offer if column.name not in ruled)
    notes += [note_on_indicator(indicator)] if indicator else []
    if words := [f'"{name}"' for name in named if not opened.is_numeric(name)]:
        notes.append(f"No numbers to judge in {listed(words)}, which can only give context.")
    data, in_time = row_rules.for_fitting(data, opened), None
    data = without_last_row(data) if ends_in_total and judged else data
    key = key_columns(opened, roles, row_rules.unique)
    if timeline:
        notes.append(timeline.note())
        declared = opened.source.key or row_rules.unique
        key = key if declared or not timeline.clock else timeline.columns
        if timeline.courses:
            in_time = InTime.from_both_sides(timeline, opened, sound_cells(standing, data), method)
    structure = None
    if structured and data.layout.measures:
        sound = sound_cells(standing, row_rules.for_judging(data, opened))
        whole = Columns(opened, on_offer, sound, timeline, keys, ends_in_total)
        structure = Structure(whole, periods)
        notes += [note_on(periods)] if periods else []
    return Prepared(
        opened,
        method,
        roles,
        data,
        grouping,
        standing,
        notes=tuple(notes),
        row_rules=row_rules,
        naming=Naming(tuple(key), tuple(kept)),
        time=in_time,
        structure=structure,
        asked={"columns": columns, "ignore": ignore, "by": by, "rules": rules, "keep": keep}
        | {"time": time, "series": series},
    )


def _found_in(frame: pl.DataFrame, options: Mapping[str, Any]) -> list[Found]:
    try:
        long = prepare(frame, **{"by": (), **options})
        fit = long.fit()
    except InputError:  # It has too few values.
        return []
    (batch,) = (each.load() for each in long.to_judge.partitions)
    return [*fit.verdict(batch).found, *(long.time.events if long.time else ())]


def _within(found: Sequence[Found], start: int, stop: int) -> list[Found]:
    """Those in one part, by their positions in it."""
    own = [each.take((start <= each.row) & (each.row < stop)) for each in found]
    return [replace(each, row=each.row - start) for each in own if len(each.row)]


def _with_events(ruling: Ruling, events: list[Found], part: Part) -> list[Found]:
    return [*ruling(part), *events]


def _no_columns(table: Table) -> Data:
    layout, source = table.layout.take([]), table.source
    partitions = [Loaded(Batch(layout, np.empty((part.rows, 0)))) for part in source.parts]
    return Data(layout, partitions, source.held, mapper=table.mapper)
