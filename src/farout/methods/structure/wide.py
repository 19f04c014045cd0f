"""A wide table's rows are series. They are stacked and scanned as any long table is, and the
findings are then moved back to the cells that they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.engine.data import Data, spaced
from farout.findings.found import Choice, Found
from farout.methods.grouped import fit_by_group
from farout.methods.protocol import Fitted, Method, TooFewRowsError, Verdict
from farout.methods.scorers.ensemble import fit_ensemble
from farout.methods.structure.blame import with_slips
from farout.methods.structure.columns import PROBE_ROWS, Columns, Scan
from farout.methods.structure.periods import Periods
from farout.methods.structure.usual import scaled
from farout.stats.medians import group_medians, polished
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import listed

SERIES, TIME, VALUE = "its row", "the period", "value"
"""The columns of the long table, as the sentences of findings call them."""
_WIDE_WORDS = {
    " rows": " periods",
    "{rows}": "{columns}",
    "{column} is a running total": "The row is a running total",
    "{column} is in two units": "The row is in two units",
}
# Rows have memory if one period's change is under this share of the change over many.
MEMORY = 0.85
# Where over this share of the rows have spikes, some are rough by nature, as rates of growth are
# beside totals. A spike must then exceed so many of its row's median deviations, or steps, or,
# since steady growth is no roughness, so many of its median changes from one step to the next.
ROUGH, GROSS_SPREADS, GROSS_STEPS, GROSS_BENDS = 0.02, 20.0, 40.0, 200.0
# Fewer rows cannot show what a period does to them all. More are pooled, as `by` pools groups.
FEWEST_PEERS, MOST_CATEGORIES = 5, 300


@dataclass(frozen=True, eq=False)
class Stacked:
    frame: pl.DataFrame
    options: dict[str, Any]
    """Those that the long table is scanned with."""
    rows: Ints
    """Of each of its rows, in the wide table."""
    columns: Choice
    step: float

    @classmethod
    def of(cls, columns: Columns, periods: Periods) -> "Stacked":
        positions = {name: at for at, name in enumerate(columns.names)}
        cells = np.array([columns.column(positions[name]) for name in periods.names])
        rows, at = np.nonzero(~np.isnan(cells.T))
        times, values = periods.times.gather(at), cells[at, rows]
        step = min(columns.step(positions[name]) for name in periods.names[-3:])
        options: dict[str, Any]
        if periods.monthly and (years := _years(columns)) is not None:
            # A year to a row and a month to a column make one long series.
            months = (12 * (years[rows] - 1970) + times.to_numpy() - 1).astype("datetime64[M]")
            long, options = {TIME: months.astype("datetime64[D]")}, {"time": TIME, "series": []}
        elif _has_memory(cells, step):
            long, options = {SERIES: rows, TIME: times}, {"time": TIME, "series": SERIES}
        else:
            # Its row and its period say all that can be said of a value.
            long = {SERIES: "r" + pl.Series(rows).cast(str), TIME: "p" + pl.Series(at).cast(str)}
            many = cells.shape[1] > MOST_CATEGORIES
            options = {"time": False, "by": SERIES if many else ()}
        options["columns"] = [VALUE] if options["time"] else None
        frame = pl.DataFrame({**long, VALUE: values})
        return cls(frame, options, rows, Choice(periods.names, at), step)

    def found(self, scan: Scan) -> list[Found]:
        found = [each for each in scan(self.frame, self.options) if len(each.row)]
        slight = [each.says("cause", "spike") & ~self._gross(each) for each in found]
        rough = {row for f, own in zip(found, slight, strict=True) for row in self.rows[f.row[own]]}
        if len(rough) > max(3, ROUGH * self.rows.max(initial=0)):
            found = [each.take(~own) for each, own in zip(found, slight, strict=True)]
        return [self._unstacked(with_slips(each, self.step)) for each in found]

    def _gross(self, found: Found) -> Bools:
        """Whether each value departs by far more than its row varies, steps or bends."""
        return np.asarray(np.abs(found.value - found.expected) > self._reach[self.rows[found.row]])

    @cached_property
    def _reach(self) -> Floats:
        values, rows = self.frame[VALUE].to_numpy(), self.rows
        steps = np.where(np.diff(rows, prepend=-1), np.nan, np.diff(values, prepend=0))
        changes = values - group_medians(values, rows)[0][rows], steps, np.diff(steps, prepend=0)
        spread, step, bend = (group_medians(np.abs(each), rows)[0] for each in changes)
        bend = np.maximum(bend, self.step)  # Interpolated rows have none.
        return np.fmin(np.fmin(GROSS_SPREADS * spread, GROSS_STEPS * step), GROSS_BENDS * bend)

    def _unstacked(self, found: Found) -> Found:
        options, picks = self.columns
        event = found.event and found.event._replace(
            name=_prefixed(options[0], found.event.name), reason=_in_periods(found.event.reason)
        )
        return replace(
            found,
            row=self.rows[found.row],
            column=Choice(options, picks[found.row]),
            reason=_in_periods(found.reason) or "",
            against=Choice(options, np.abs(picks[found.row] - 1)),
            event=event,
        )


def note_on(periods: Sequence[Periods]) -> str:
    spans = listed([f'"{each.names[0]}" to "{each.names[-1]}"' for each in periods])
    return f"Time: the columns {spans}, so each row is a series. --no-time overrules this."


def _has_memory(cells: Floats, step: float) -> bool:
    """Whether values that are close in time are more alike than others of their row, once each
    period's effect on all rows is taken out. `cells` are periods by rows."""
    logs = scaled(cells[:, spaced(cells.shape[1], PROBE_ROWS)], step)
    if logs.shape[1] < FEWEST_PEERS:
        return True
    periods, rows = np.indices(logs.shape).reshape(2, -1)
    residuals = logs - polished(logs.ravel(), [rows, periods]).reshape(logs.shape)
    near, far = (np.abs(residuals[lag:] - residuals[:-lag]) for lag in (1, max(len(logs) // 3, 3)))
    near, far = (np.minimum(each[~np.isnan(each)], 1) for each in (near, far))
    return not len(near) or not len(far) or bool(near.mean() < MEMORY * far.mean())


def _years(columns: Columns) -> Ints | None:
    """The year of each row, if a column gives each row its own."""
    for name in (each.name for each in columns.offered if each.running):
        years = columns.read([name]).to_series().cast(pl.Int64, strict=False)
        if years.is_between(1500, 2200).all() and years.drop_nulls().n_unique() == len(years):
            return years.to_numpy()
    return None


def _prefixed(prefix: str | None, words: str | Choice | None) -> str | Choice | None:
    if isinstance(words, Choice):
        return Choice([each and f"{prefix} {each}" for each in words.options], words.picks)
    return words and f"{prefix} {words}"


def _in_periods(words: str | Choice | None) -> str | Choice | None:
    """What were rows of the long table are columns of the wide one."""
    if isinstance(words, Choice):
        return Choice([_respelled(each) for each in words.options], words.picks)
    return _respelled(words)


def _respelled(template: str | None) -> str | None:
    for old, new in _WIDE_WORDS.items():
        template = template and template.replace(old, new)
    return template


@dataclass(frozen=True)
class BesidePeriods(Method):
    """A method, on all the columns but the periods."""

    method: Method
    periods: frozenset[str]

    vectorises_groups: ClassVar[bool] = True

    def select(self, layout: Layout) -> Layout:
        return self.method.select(layout)

    def fit(self, data: Data) -> Fitted:
        others = [at for at, name in enumerate(data.layout.names) if name not in self.periods]
        try:
            measures = data.layout.take(others).measures
            fit = fit_by_group(self.method, data.select(others)) if measures else None
        except TooFewRowsError:
            fit = None
        notes, questions = (fit.notes, fit.questions) if fit else ((), ())
        return _Beside(others=others, fit=fit, notes=notes, questions=questions)


@dataclass(frozen=True, kw_only=True, eq=False)
class _Beside(Fitted):
    others: list[int]
    fit: Fitted | None
    ensemble: Fitted | None = None
    """Scores whole rows, periods included."""

    def judge(self, batch: Batch) -> Verdict:
        return self.fit.judge(batch.select(self.others)) if self.fit else Verdict([])

    def with_scores(self, data: Data) -> Fitted:
        return replace(self, ensemble=self.ensemble or fit_ensemble(data.ungrouped()))

    def score(self, batch: Batch) -> Floats:
        assert self.ensemble is not None
        return self.ensemble.score(batch)

    def limits(self, layout: Layout) -> pl.DataFrame | None:
        return self.fit.limits(layout.take(self.others)) if self.fit else None

    def check(self, layout: Layout) -> None:
        if self.fit:
            self.fit.check(layout.take(self.others))
