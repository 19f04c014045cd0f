"""`by` for any method: each group is fitted and judged as a table of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Array, Floats, Ints
from farout.engine.bundles import over_bundles
from farout.engine.data import Data, Loaded
from farout.engine.groups import Groups
from farout.errors import InputError
from farout.methods.protocol import (
    Fitted,
    Labels,
    MainFit,
    Method,
    TooFewRowsError,
    Verdict,
    realised,
)
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import counted, listed
from farout.threads import on_threads

# Notes from further groups are only counted.
MOST_NOTES = 12


def fit_by_group(method: Method, data: Data) -> Fitted:
    """Fit a method to a table that may have groups."""
    if data.groups is None or method.vectorises_groups:
        return method.fit(data)
    return fit_each_group(method, data)


def fit_each_group(method: Method, data: Data) -> Fitted:
    assert data.groups is not None
    outcomes = _for_each_group(data, partial(_fitted_or_why_not, method))
    fits = tuple(each if isinstance(each, Fitted) else None for each in outcomes)
    named = list(zip(data.groups, outcomes, strict=True))
    if not any(fits):
        raise TooFewRowsError(f'No group can be judged. In "{named[0][0]}": {named[0][1]}')
    judged = [fit.notes for fit in fits if fit]
    shared = [note for note in judged[0] if len(judged) > 1 and all(note in n for n in judged)]
    said = [f"In every group: {note}" for note in shared] + [
        f'In "{label}": {note}'
        for label, each in named
        if not isinstance(each, TooFewRowsError)
        for note in (each.notes if isinstance(each, Fitted) else [str(each)])
        if note not in shared
    ]
    notes = too_small([label for label, each in named if isinstance(each, TooFewRowsError)])
    notes += said[:MOST_NOTES]
    if len(said) > MOST_NOTES:
        notes.append(f"{counted(len(said) - MOST_NOTES, 'more note')} on other groups not shown.")
    asked = {(q.column, q.value): q for fit in fits if fit for q in fit.questions}
    return Grouped(fits=fits, notes=tuple(notes), questions=tuple(asked.values()))


def too_small(groups: Sequence[object]) -> list[str]:
    """The note that names groups too small to judge, if there are any."""
    names = listed([f'"{label}"' for label in groups[:21]] + list(groups[21:]), 20)
    return [f"Too few rows to judge in {counted(len(groups), 'group')}: {names}."] * bool(groups)


@dataclass(frozen=True, kw_only=True, eq=False)
class Grouped(Fitted):
    fits: tuple[Fitted | None, ...]
    """By group; None for one that could not be judged."""

    finds_infinity = True

    def judge(self, batch: Batch) -> Verdict:
        judged = self._each(batch, lambda fit, rows: fit.verdict(rows))
        found = [replace(f, row=rows[f.row]) for rows, verdict in judged for f in verdict.found]
        scores = [(rows, v.scores) for rows, v in judged if v.scores is not None]
        labels = {
            name: partial(_placed, len(batch), [(rows, v.labels[name]) for rows, v in judged], -1)
            for name in (judged[0][1].labels if judged else ())
        }
        whole = len(scores) == len(judged)
        return Verdict(found, _placed(len(batch), scores, 0.0) if whole else None, labels)

    def score(self, batch: Batch) -> Floats:
        return _placed(len(batch), self._each(batch, lambda fit, rows: fit.scores(rows)), 0.0)

    def residuals(self, batch: Batch) -> Floats:
        residuals = super().residuals(batch)
        for rows, each in self._each(batch, lambda fit, rows: fit.residuals(rows)):
            residuals[rows] = each
        return residuals

    def check(self, layout: Layout) -> None:
        for fit in filter(None, self.fits):
            fit.check(layout)

    def limits(self, layout: Layout) -> pl.DataFrame | None:
        frames = [
            limits.with_columns(group=pl.lit(group, pl.Int64))
            for group, fit in enumerate(self.fits)
            if fit and (limits := fit.limits(layout)) is not None
        ]
        return pl.concat(frames, how="diagonal_relaxed") if frames else None

    def with_scores(self, data: Data) -> Fitted:
        return replace(self, fits=tuple(_for_each_group(data, self._ready_to_score)))

    def main_fits(self, layout: Layout) -> Iterator[MainFit]:
        return (MainFit(fit, layout, group) for group, fit in enumerate(self.fits) if fit)

    def _ready_to_score(self, group: int, data: Data) -> Fitted | None:
        return (fit := self.fits[group]) and fit.with_scores(data)

    def _each(self, batch: Batch, work: Callable[[Fitted, Batch], Any]) -> list[tuple[Ints, Any]]:
        members = Groups(batch.groups).members()
        fits = [(fit, rows) for group, rows in members if (fit := self.fits[group])]
        return list(on_threads(lambda job: (job[1], work(job[0], _ungrouped(batch, job[1]))), fits))


def _placed(rows: int, pieces: Sequence[tuple[Ints, Labels]], filler: float) -> Array:
    placed = np.full(rows, filler)
    for members, values in pieces:
        placed[members] = realised(values)
    return placed


def _ungrouped(batch: Batch, rows: Ints) -> Batch:
    return replace(batch.take(rows), groups=None)


def _fitted_or_why_not(method: Method, _: int, data: Data) -> Fitted | InputError:
    try:
        return method.fit(data)
    except InputError as error:
        return error


def _for_each_group(data: Data, work: Callable[[int, Data], Any]) -> list[Any]:
    """`work(group, its rows)` for every group that has any."""
    if data.held:
        done = dict(_in_memory(data, work))
    else:
        bundles = over_bundles(data, partial(_in_bundle, work), "Fitting")
        done = {group: result for each in bundles for group, result in each}
    return [done.get(group) for group in range(data.group_count)]


def _in_memory(data: Data, work: Callable[[int, Data], Any]) -> Iterator[tuple[int, Any]]:
    whole = data.draw(data.rows)

    def one(member: tuple[int, Ints]) -> tuple[int, Any]:
        group, rows = member
        return group, work(
            group, Data(data.layout, [Loaded(_ungrouped(whole, rows))], among=data.chances)
        )

    return on_threads(one, list(Groups(whole.groups).members()), "Fitting")


def _in_bundle(work: Callable[[int, Data], Any], groups: Ints, data: Data) -> list[tuple[int, Any]]:
    if data.held:
        return list(_in_memory(data, work))
    return [(int(groups[0]), work(int(groups[0]), data))]
