"""Any method under rules: known bad cells are findings, and never reach the method."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.data import Data
from farout.findings.found import MISSING_CODE, Choice, Event, Found
from farout.methods.grouped import fit_by_group
from farout.methods.protocol import Fitted, MainFit, Method, TooFewRowsError, Verdict
from farout.rules.rule import Bounds, Rule
from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout

# What an expert has ruled out ranks above what a method suspects.
RULE_SCORE = 1e9


def select_with_rules(method: Method, rules: Sequence[Rule], layout: Layout) -> Layout:
    """The method's columns, then any others that rules judge."""
    ruled = {rule.column for rule in rules if rule.judges}
    # A rule's bounds apply to the numbers in a column, so a ruled category is read as those
    # numbers instead of as level codes.
    uncoded = (
        Column(c.name, "identifier", running=True)
        if c.name in ruled and (c.levels or c.formats)
        else c
        for c in layout
    )
    layout = replace(layout, columns=tuple(uncoded))
    chosen = method.select(layout)
    if not rules:
        return chosen
    more = [column for column in layout if column.name in ruled - set(chosen.names)]
    return replace(chosen, columns=(*chosen.columns, *more))


def fit_with_rules(method: Method, rules: Sequence[Rule], data: Data) -> Fitted:
    layout = data.layout
    rules = [rule for rule in rules if rule.column in layout.names]
    bounds = _bounds_of(rules)
    if not any(rule.judges for rule in rules):
        return fit_by_group(method, data)
    sound = sound_cells(rules, data)
    used = tuple(layout.find(name) for name in method.select(layout).names)
    members = [Member(used, fit_by_group(method, sound.select(used)))]
    for rule in rules:
        if rule.method:
            own = (layout.find(rule.column),)
            members.append(
                Member(own, fit_by_group(rule.method, sound.select(own).without_context()))
            )
    asked = [question for member in members for question in member.fitted.questions]
    return Ruled(
        bounds=bounds,
        members=tuple(members),
        notes=tuple(dict.fromkeys(note for member in members for note in member.fitted.notes)),
        questions=tuple(
            q for q in asked if not bounds.get(q.column, Bounds()).is_fine(np.array([q.value]))[0]
        ),
        picked=members[0].fitted.picked,
    )


@dataclass(frozen=True)
class IfPossible(Method):
    """A method that stands aside if it has too little to learn from, so that checks still run."""

    method: Method

    vectorises_groups: ClassVar[bool] = True

    def select(self, layout: Layout) -> Layout:
        return self.method.select(layout)

    def fit(self, data: Data) -> Fitted:
        try:
            if not len(data.layout):
                raise TooFewRowsError(f"{data.layout.table} has no measure to judge.")
            return fit_by_group(self.method, data)
        except TooFewRowsError as error:
            return _NoFindings(notes=(f"Only the rules were applied: {error}",))


@dataclass(frozen=True, kw_only=True, eq=False)
class _NoFindings(Fitted):
    finds_infinity = True

    def judge(self, batch: Batch) -> Verdict:
        return Verdict([])

    def score(self, batch: Batch) -> Floats:
        return np.zeros(len(batch))

    def check(self, layout: Layout) -> None:
        pass


@dataclass(frozen=True)
class Member:
    columns: tuple[int, ...]
    fitted: Fitted


@dataclass(frozen=True, kw_only=True, eq=False)
class Ruled(Fitted):
    bounds: Mapping[str, Bounds]
    members: tuple[Member, ...]
    """The scan's method, then the methods of single columns, which overrule it there."""

    finds_infinity = True

    def judge(self, batch: Batch) -> Verdict:
        sound = _masked(self.bounds, batch)
        broken = zip(self._broken(batch), self.bounds, strict=True)
        found = [self._with_expected(own, name, batch, sound) for own, name in broken]
        overruled = self._overruled(batch.layout)
        verdicts = [
            member.fitted.verdict((sound.without_context() if at else sound).select(member.columns))
            for at, member in enumerate(self.members)
        ]
        for at, verdict in enumerate(verdicts):
            found += [
                _allowed(self.bounds, each, () if at else overruled) for each in verdict.found
            ]
        return Verdict(found, labels=verdicts[0].labels)

    def score(self, batch: Batch) -> Floats:
        main = self.members[0]
        scores = main.fitted.scores(_masked(self.bounds, batch).select(main.columns)).copy()
        for broken in self._broken(batch):
            scores[broken.row] = np.maximum(scores[broken.row], RULE_SCORE)
        return scores

    def residuals(self, batch: Batch) -> Floats:
        main, residuals = self.members[0], super().residuals(batch)
        sound = _masked(self.bounds, batch).select(main.columns)
        residuals[:, main.columns] = main.fitted.residuals(sound)
        return residuals

    def with_scores(self, data: Data) -> Fitted:
        main = self.members[0]
        sound = data.derive(partial(_masked, self.bounds)).select(main.columns)
        ready = replace(main, fitted=main.fitted.with_scores(sound))
        return replace(self, members=(ready, *self.members[1:]))

    def main_fits(self, layout: Layout) -> Iterator[MainFit]:
        main = self.members[0]
        return main.fitted.main_fits(layout.take(main.columns))

    def limits(self, layout: Layout) -> pl.DataFrame | None:
        frames = [member.fitted.limits(layout.take(member.columns)) for member in self.members]
        if frames[0] is not None:
            frames[0] = frames[0].filter(~pl.col("column").is_in(self._overruled(layout)))
        some = [frame for frame in frames if frame is not None]
        return pl.concat(some, how="diagonal_relaxed") if some else None

    def check(self, layout: Layout) -> None:
        ranges = [each for b in self.bounds.values() for each in (*b.impossible, *b.fine)]
        columns = {at for member in self.members for at in member.columns}
        if not (
            self.members
            and set(self.bounds) <= set(layout.names)
            and columns <= set(range(len(layout)))
            and all(len(each) == 2 for each in ranges)
        ):
            raise ValueError("the rules do not fit the columns")
        for member in self.members:
            member.fitted.check(layout.take(member.columns))

    def _overruled(self, layout: Layout) -> list[str]:
        return [layout.names[member.columns[0]] for member in self.members[1:]]

    def _with_expected(self, own: Found, name: str, batch: Batch, sound: Batch) -> Found:
        """With what the method makes of a column's hidden cells when it is shown them, so that a
        rule does not cost their expected values and suggestions. The row's others stay hidden."""
        if not len(own.row):
            return own
        main, at = self.members[0], batch.layout.find(name)
        values = batch.column(at)[own.row]
        shown = sound.take(own.row).mapped(lambda column, rest: values if column == at else rest)
        guesses = np.full((2, len(own.row)), np.nan)
        for some in main.fitted.verdict(shown.as_new().select(main.columns)).found:
            each = some.take(some.says("column", name))
            # Half of a swap cannot be mended alone.
            sure = each.says("assessment", "wrong") & ~each.says("cause", "swap")
            guesses[0, each.row] = each.expected
            guesses[1, each.row] = np.where(sure, each.suggestion, np.nan)
        expected, repair = map(self.bounds[name].sound, guesses)
        repair[own.says("cause", MISSING_CODE)] = np.nan
        if batch.context and batch.context.find(at) is not None:
            expected[:] = np.nan  # A hidden cell has no context, without which this is poor.
        return replace(own, expected=expected, suggestion=repair)

    def _broken(self, batch: Batch) -> Iterator[Found]:
        for name, bounds in self.bounds.items():
            values = batch.column(batch.layout.find(name))
            coded = bounds.is_code(values)
            rows = np.flatnonzero(coded | bounds.is_impossible(values))
            why = np.select(
                [coded[rows], values[rows] < bounds.low, values[rows] > bounds.high], [0, 1, 2], 3
            )
            low, high = (
                np.where(coded[rows] | np.isinf(side), np.nan, side)
                for side in (bounds.low, bounds.high)
            )
            yield Found(
                row=rows,
                kind="value",
                score=RULE_SCORE,
                far=True,
                reason=Choice(REASONS, why),
                column=name,
                value=values[rows],
                low=low,
                high=high,
                cause=Choice([MISSING_CODE, "impossible"], why > 0),
                assessment="wrong",
                event=Event(
                    Choice([f"rule {at} for {name}" for at in range(len(REASONS))], why),
                    np.where(coded[rows], values[rows], 0),
                    reason=Choice(EVENT_REASONS, why),
                ),
            )


def allowed_by(rules: Sequence[Rule], found: Found) -> Found:
    """For findings that are made beside the method's."""
    overruled = [rule.column for rule in rules if rule.method]
    return _allowed(_bounds_of(rules), found, overruled)


def sound_cells(rules: Sequence[Rule], data: Data) -> Data:
    """The table without the cells that the rules call missing or impossible."""
    return data.derive(partial(_masked, bounds)) if (bounds := _bounds_of(rules)) else data


def _bounds_of(rules: Sequence[Rule]) -> dict[str, Bounds]:
    return {rule.column: rule.bounds for rule in rules if rule.bounds != Bounds()}


def _allowed(bounds: Mapping[str, Bounds], found: Found, overruled: Sequence[str]) -> Found:
    """Without the findings in overruled columns, and those on values that are always fine."""
    count = len(found.row)
    column = found.column
    names, picks = column if isinstance(column, Choice) else ([column], np.zeros(count, int))
    values, kept = np.broadcast_to(found.value, count), np.ones(count, np.bool_)
    for at, name in enumerate(names):
        if name in overruled:
            kept &= picks != at
        elif name is not None and name in bounds:
            kept &= (picks != at) | ~bounds[name].is_fine(values)
    return found.take(kept)


REASONS = (
    "{column} is {value}, which the rules call a code for missing.",
    "{column} is {value}, below the least that the rules allow, {low}.",
    "{column} is {value}, above the most that the rules allow, {high}.",
    "{column} is {value}, which the rules call impossible.",
)
EVENT_REASONS = (
    "{column} is {value} in {rows}, which the rules call a code for missing.",
    "{column} is below the least that the rules allow, {low}, in {rows}.",
    "{column} is above the most that the rules allow, {high}, in {rows}.",
    "{column} has a value that the rules call impossible in {rows}.",
)


def _masked(bounds: Mapping[str, Bounds], batch: Batch) -> Batch:
    def sound(column: int, values: Floats) -> Floats:
        known = bounds.get(batch.layout.names[column])
        return values if known is None else known.sound(values)

    return batch.mapped(sound)
