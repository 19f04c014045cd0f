"""A table with changes waiting: as data, as a list of changes, or written to a file."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Bools
from farout.caching import cached_property
from farout.engine.context import marks_among
from farout.engine.data import Data
from farout.engine.quantiles import is_sorted_whole
from farout.engine.summary import Gathered, Gathering, Summary
from farout.engine.table import Table
from farout.findings.naming import Naming
from farout.tables.cells.totals import read_with_totals
from farout.tables.files.writer import Patched
from farout.tables.frames.native import NativeSource
from farout.tables.layout import Column, Layout
from farout.tables.patch import Patch
from farout.tables.source import Part
from farout.threads import Observer
from farout.treatment.comparison import STATISTICS as STATISTICS
from farout.treatment.comparison import (
    Moves,
    PatchMaker,
    compared_columns,
    compared_data,
    figures_of,
    held_figures,
    moves_in,
)

if TYPE_CHECKING:
    from farout.tables.writing.treated import Written


MOVED = pl.any_horizontal(
    pl.col(f"{n}_before").ne_missing(pl.col(f"{n}_after")) for n in STATISTICS
)
"""In `Treated.compared`: whether the treatment changed any statistic of a column."""


class Counts(NamedTuple):
    changed: int
    blanked: int
    dropped: int
    flagged: int


class Treated:
    """Nothing is worked out until it is asked for, and the input is never changed."""

    def __init__(
        self,
        table: Table,
        patchers: Sequence[PatchMaker],
        about: Mapping[str, object],
        measures: Sequence[str],
        notes: Sequence[str] = (),
    ) -> None:
        """`about` heads the change log; `measures` are the columns that `statistics` compares."""
        self.table, self.about, self.measures, self.notes = table, about, measures, list(notes)
        self.patchers: list[PatchMaker] = (
            [*map(_Remembered, patchers)] if table.source.held else list(patchers)
        )
        self._tally: _Tally | None = None
        marked = about.get("treatment") == "flag" and marks_among(table.source.schema)
        if marked and all(self._each(partial(_has_marks, marked[-1]))):
            self.patchers = [partial(_unmarked, patcher) for patcher in self.patchers]

    @cached_property
    def data(self) -> Any:
        """The treated table, of the type that came in; a Polars frame for a file."""
        source = self.table.source
        if isinstance(source, NativeSource):
            return source.restore(self.patchers)
        return pl.concat(self._each(_applied), how="vertical_relaxed")

    @cached_property
    def changes(self) -> Any:
        """Each changed cell and dropped record: row, line, column, action, old, new and reason.

        A database's rows also have their `key`.
        """
        changes = pl.concat(self._each(partial(_changes, self.table.source.key)))
        return self.table.present(changes if changes["label"].count() else changes.drop("label"))

    def first_changes(self, most: int) -> pl.DataFrame:
        """The start of `changes`, always as a Polars frame."""
        parts: list[pl.DataFrame] = self._each(partial(_first_changes, most, self.table.source.key))
        return pl.concat(parts).head(most)

    @cached_property
    def kept(self) -> Bools:
        """Which rows of the input stay: use it to filter labels or weights alike."""
        return np.concatenate(self._each(_kept))

    @cached_property
    def counts(self) -> Counts:
        """Cells changed and blanked; rows dropped and flagged."""
        return Counts(*np.sum((self._tally or self._tallied()).counts, axis=0).tolist())

    @cached_property
    def statistics(self) -> Any:
        """The count, mean, median and standard deviation of each measure, before and after."""
        return self.table.present(self.compared)

    @cached_property
    def compared(self) -> pl.DataFrame:
        """`statistics`, always as a Polars frame."""
        if not self.measures:  # Only checks were applied.
            names = [f"{name}_{when}" for name in STATISTICS for when in ("before", "after")]
            return pl.DataFrame(schema={"column": str} | dict.fromkeys(names, float))
        if self.table.source.held:
            before = Summary(self.table.data(self._layout))
            edits = self._each(partial(_moved, self._layout))
            figures = held_figures(before, edits, self._both)
        else:
            gathering = (self._tally or self._tallied()).gathering
            figures = figures_of(gathering.summary() if gathering else Summary(self._both))
        columns = {
            f"{name}_{when}": row[side::2].astype(np.int64 if name == "count" else np.float64)
            for name, row in zip(STATISTICS, figures, strict=True)
            for side, when in enumerate(("before", "after"))
        }
        return pl.DataFrame({"column": list(self.measures), **columns}, nan_to_null=True)

    def before_and_after(self) -> tuple[Data, Data]:
        """The measures as they were and as they will be. A dropped row is all missing."""
        before, after = (range(side, 2 * len(self.measures), 2) for side in (0, 1))
        return self._both.select(before).loaded(), self._both.select(after).loaded()

    def write(
        self, path: str | os.PathLike[str], *, values_only: bool = False, overwrite: bool = False
    ) -> "Written":
        """Write the treated table, and beside it the change log that `undo` needs.

        An existing file is replaced only if it is an unedited earlier output, or with `overwrite`.
        """
        from farout.tables.writing.treated import write_treated

        table, tally = self.table, None if self._tally else self._new_tally()
        written = write_treated(
            table.source,
            self.patchers,
            Path(path),
            about=self.about,
            mapper=table.mapper,
            values_only=values_only,
            overwrite=overwrite,
            keys=self._keys,
            observer=Observer(tally.look, tally.note) if tally else None,
        )
        self._tally = self._tally or tally
        return written

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.table.source.name}: {self.counts}>"

    @property
    def _layout(self) -> Layout:
        return Layout(
            tuple(Column(name, "measure") for name in self.measures), self.table.source.name
        )

    @property
    def _both(self) -> Data:
        return compared_data(self.table, self.patchers, self._layout)

    def _new_tally(self) -> "_Tally":
        """Statistics cost no reading if the table is held, so there they wait to be asked for."""
        streamed = self.measures and not self.table.source.held
        gathers = streamed and not is_sorted_whole(both := self._both)
        return _Tally(self._layout, Gathering(both) if gathers else None)

    def _tallied(self) -> "_Tally":
        """In a pass of its own, for when nothing was written."""
        tally = self._new_tally()
        for seen in self._pass(partial(_looked_at, tally.look)):
            tally.note(seen)
        self._tally = tally
        return tally

    def _keys(self) -> set[str]:
        naming = (c for c in self.table.layout if c.role in ("identifier", "category", "date"))
        return {column.name for column in naming}.difference(self.measures)

    def _each(self, work: Callable[["_Job"], Any]) -> list[Any]:
        return list(self._pass(work))

    def _pass(self, work: Callable[["_Job"], Any]) -> Iterator[Any]:
        jobs = map(_Job, self.table.source.parts, self.patchers, self.table.starts.tolist())
        return self.table.mapper(work, list(jobs), "Treating")


class _Remembered:
    """A part in memory has one patch, however many outputs ask for it."""

    def __init__(self, patcher: PatchMaker) -> None:
        self._patcher, self._patch = patcher, list[Patch]()

    def __call__(self, frame: pl.DataFrame) -> Patch:
        self._patch = self._patch or [self._patcher(frame)]
        return self._patch[0]


class _Job(NamedTuple):
    part: Part
    patcher: PatchMaker
    start: int

    def opened(self) -> tuple[pl.DataFrame, Patch]:
        frame = read_with_totals(self.part)
        return frame, self.patcher(frame)


_Seen: TypeAlias = tuple[Counts, Gathered]


class _Tally:
    """The counts, and perhaps the statistics, that one pass over the patched parts gives."""

    def __init__(self, layout: Layout, gathering: Gathering | None) -> None:
        self.gathering, self.counts = gathering, list[Counts]()
        self.look = partial(_look, layout, gathering.work if gathering else None)

    def note(self, seen: _Seen) -> None:
        self.counts.append(seen[0])
        if self.gathering:
            self.gathering.add(seen[1])


def _moved(layout: Layout, job: _Job) -> Moves | None:
    return moves_in(*job.opened(), layout)


def _applied(job: _Job) -> pl.DataFrame:
    frame, patch = job.opened()
    return patch.apply(frame)


def _changes(key: Sequence[str], job: _Job) -> pl.DataFrame:
    frame, patch = job.opened()
    changes = patch.changes(frame)
    rows = changes["row"].to_numpy()
    lines = pl.lit(job.part.lines(rows), pl.Int64)
    if key:
        naming = Naming(tuple(key))
        keys = naming.fields(naming.cells(job.part, rows)).get("key")
        changes = changes.select("row", pl.lit(keys, pl.String).alias("key"), pl.exclude("row"))
    return changes.select(pl.col("row") + job.start, lines.alias("line"), pl.exclude("row"))


def _first_changes(most: int, key: Sequence[str], job: _Job) -> pl.DataFrame:
    return _changes(key, job).head(most)


def _has_marks(names: list[str], job: _Job) -> bool:
    """Whether these columns, from an earlier `flag`, already say what this one would."""
    frame, patch = job.opened()
    assert patch.added is not None
    old, new = frame.get_column(names[1]).cast(pl.Float64, strict=False), patch.added.to_series(1)
    same_rows = frame.get_column(names[0]).equals(patch.added.to_series(0))
    return same_rows and np.allclose(old.to_numpy(), new.to_numpy(), equal_nan=True)


def _unmarked(patcher: PatchMaker, frame: pl.DataFrame) -> Patch:
    return replace(patcher(frame), added=None)


def _kept(job: _Job) -> Bools:
    return job.opened()[1].kept(job.part.rows)


def _looked_at(look: Callable[[Patched], _Seen], job: _Job) -> _Seen:
    return look(Patched(job.part, *job.opened(), first=False, last=False))


def _look(layout: Layout, gather: Callable[..., Gathered] | None, patched: Patched) -> _Seen:
    gathered = gather(compared_columns(patched.frame, patched.patch, layout)) if gather else []
    return _counts(patched), gathered


def _counts(patched: Patched) -> Counts:
    patch, edits = patched.patch, patched.edits.values()
    blanked = sum(edit.values.null_count() for edit in edits)
    changed = sum(len(edit.rows) for edit in edits) - blanked
    marks = patch.added.to_series() if patch.added is not None else None
    flagged = int(marks.sum()) if marks is not None and marks.dtype == pl.Boolean else 0
    return Counts(changed, blanked, len(patch.drop.rows), flagged)
