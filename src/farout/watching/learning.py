"""The rows that a watch learns from, and the model that it fits to them.

They are a sample of the latest batches. Doubted rows and those of broken batches are kept too,
because an expert may yet accept them, but no model is fitted to them.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from farout.engine.table import Table
from farout.errors import ColumnError, InputError
from farout.models.fitting import fit
from farout.models.model import Model
from farout.models.shifts.periods import Calendar
from farout.models.shifts.variation import Variation
from farout.preparing import prepare
from farout.result import Result
from farout.scanning import scan
from farout.tables.layout import match_names
from farout.tables.roles import words_in
from farout.tables.source import FramePart
from farout.treatment.decisions import Decisions
from farout.watching.batches import HELD
from farout.watching.options import Options
from farout.watching.progress import Progress
from farout.watching.rows import Marked, stacked, table_of

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 50_000, 1_000_000, 2000
# Large batches are thinned, so that the sample spans this many.
SPANNED = 28
# The model is fitted again once this share of its rows are newer than it. Over many runs, fitting
# then costs the same for each new row however long the history is.
REFIT_SHARE = 0.25
# New readings are scanned with this many before them, or so many for each new one.
CONTEXT_ROWS, CONTEXT_TIMES = 10_000, 60
# Up to this many new rows of a small table are scanned with it too, since a scan sees more than a
# model does: running totals, groups, and rows that are series.
FEW_ROWS = 100
# Rows form series only if this share have a time of their own in their series.
OWN_STAMPS = 0.45
DATE_PARTS = frozenset(("year", "yr", "quarter", "month", "week", "day"))
MARKS = pl.Schema(
    {"period": pl.Int64(), "content": pl.UInt64(), "doubted": pl.Boolean(), "held": HELD}
)
"""`held` are the open shifts of a row's batch."""
IS_WHOLE = pl.col("held").list.len() == 0


@dataclass
class Learner:
    sample: Marked
    """In the order of the periods."""
    options: Options
    progress: Progress
    calendar: Calendar | None

    @property
    def sound(self) -> Marked:
        return self.sample.where(IS_WHOLE & ~pl.col("doubted"))

    @property
    def is_due(self) -> bool:
        return self.progress.unfitted >= REFIT_SHARE * len(self.sample) > 0

    def add(self, rows: Marked, spanned: int = SPANNED) -> None:
        """Rows with their `MARKS`. The oldest make room for them."""
        most = max(min(MOST_ROWS, MOST_CELLS // rows.rows.width), FEWEST_ROWS)
        if not self.progress.timeline:
            rows = rows.where(pl.col("content").rank("ordinal").over("period") <= most // spanned)
        self.progress.unfitted += len(rows.where(IS_WHOLE))
        sample = self.sample.then(rows)
        order = np.argsort(sample.marks["period"].to_numpy(), kind="stable")
        self.sample = sample.take(order[-most:])

    def remove(self, contents: pl.Series) -> None:
        self.sample = self.sample.where(~pl.col("content").is_in(contents.implode()))

    def renew(self, marks: pl.DataFrame) -> None:
        """Know the rows that have changed by their new `content`, so that an edit finds them."""
        pairs = marks.drop_nulls("was").unique("was")
        self.sample = self.sample.marking(
            content=pl.col("content").replace(*pairs["was", "content"])
        )

    def keep_held(self, still_open: Collection[int]) -> None:
        """Drop the rows of the other shifts, which have ended without being accepted."""
        ended = pl.col("held").list.set_difference(pl.lit(list(still_open), HELD))
        self.sample = self.sample.where(ended.list.len() == 0)

    def accept(self, shift: int, *, afresh: bool) -> None:
        """Learn from the rows of a shift; if `afresh`, no longer from those that came before."""
        own = self.sample.marks["held"].list.contains(shift).to_numpy()
        if afresh and (own & (self.sample.marks["held"].list.len() == 1).to_numpy()).any():
            self.sample = self.sample.where(own | (np.arange(len(own)) > np.flatnonzero(own)[-1]))
        others = pl.col("held").list.set_difference(pl.lit([shift], HELD))
        self.sample = self.sample.marking(held=others)
        self.progress.unfitted = MOST_ROWS

    def doubt(self, contents: pl.Series, doubted: bool) -> None:
        chosen = pl.col("content").is_in(contents.implode())
        self.sample = self.sample.marking(
            doubted=pl.when(chosen).then(doubted).otherwise("doubted")
        )

    def seek_series(self, rows: pl.DataFrame) -> None:
        """Find whether these rows are readings that follow one another."""
        options, self.progress.timeline = self.options, None
        if not options.method.reads_time:
            return
        asked = {name: options[name] for name in ("time", "series")}
        for names in filter(None, asked.values()):
            match_names(names, rows.columns, self.progress.source["name"])
        try:
            in_time = prepare(self._table(rows), options.method, **options.learning, **asked).time
        except ColumnError:  # There are too few times yet. Any other fault stops the fit as well.
            return
        if in_time is None:
            return
        timeline = in_time.timeline
        stamps = FramePart(rows).read(timeline.columns)
        if not stamps.width or options["series"] or stamps.n_unique() >= OWN_STAMPS * rows.height:
            self.progress.timeline = {
                "time": timeline.clock.names if timeline.clock else None,
                "series": list(timeline.series.columns if timeline.series else ()),
            }

    def scanned(self, rows: pl.DataFrame) -> Result:
        """Some rows, judged among themselves."""
        sought = len(self.sample) <= CONTEXT_ROWS and self.options["time"] is not False
        scanned = partial(scan, self._table(rows), self.options.method, **self.options.learning)
        if timeline := self.progress.timeline:
            with suppress(ColumnError):  # Just after a change is accepted, there are too few times.
                return scanned(**timeline)
        return scanned(time=None if sought else False)

    def context_for(self, rows: Marked) -> Marked | None:
        """The earlier rows to scan these with; None if the model is to judge them."""
        if self.progress.timeline:  # A fault that lasts is seen only with its doubted readings.
            whole = self.sample.where(IS_WHOLE)
            return whole.take(
                np.arange(len(whole))[-max(CONTEXT_ROWS, CONTEXT_TIMES * len(rows)) :]
            )
        few = len(rows.where(~pl.col("changed"))) <= FEW_ROWS
        return self.sound if few and len(self.sample) + len(rows) <= CONTEXT_ROWS else None

    def answered(self, decided: Marked, decisions: Decisions) -> Model:
        """A model of the rows that an expert confirms, from those that were `decided` on."""
        others = self.sound.where(~pl.col("content").is_in(decided.marks["content"].implode()))
        # The decided rows are among the latest, which says nothing of those to come.
        dates = self.calendar.clock.names if self.calendar else []
        return self._fit(stacked(others.rows, decided.rows), dates, labels=decisions)

    def fitted(self, earlier: Model | None) -> Model:
        """The model judges each row alone. It also holds the calendar, and how to read a file."""
        model = self._fit(self.sound.rows)
        assert model.baseline is not None
        timeline, self.progress.unfitted = self.progress.timeline or {}, 0
        stamp = [*timeline["series"], *timeline["time"]] if timeline.get("time") else None
        return replace(
            model,
            key=tuple(self.progress.key or stamp or model.key or ()),
            baseline=replace(model.baseline, variation=Variation(self.calendar, _NONE, {})),
            notations={**(model.notations or {}), **((earlier and earlier.notations) or {})},
        )

    def _fit(self, rows: pl.DataFrame, unused: Collection[str] = (), **labels: Any) -> Model:
        if not rows.height:
            raise InputError("No sound row is left to learn from.")
        options = self.options.learning
        if self.calendar and not options["columns"]:  # Next month is no outlier.
            parts = [name for name in rows.columns if is_date_part(name)]
            options["ignore"] = [*(options["ignore"] or ()), *parts, *unused]
        return fit(self._table(rows), self.options.method, **options, **labels)

    def _table(self, rows: pl.DataFrame) -> Table:
        return table_of(rows, **self.progress.source)


def is_date_part(name: str) -> bool:
    return {*words_in(name)} <= DATE_PARTS


def calendar_of(model: Model) -> Calendar | None:
    return (
        model.baseline.variation.calendar if model.baseline and model.baseline.variation else None
    )


_NONE = np.empty(0, np.int64)
