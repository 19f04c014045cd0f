"""A later run, which judges what is new and learns from what is sound."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from farout.engine.table import Table
from farout.errors import ColumnError, InputError, OptionError, hint
from farout.findings.table import CELL
from farout.models.model import Model
from farout.models.shifts.evidence import Shift
from farout.models.shifts.statistics import EVIDENCE
from farout.text import counted, listed
from farout.treatment.decisions import Decisions
from farout.watching.arrivals import Arrivals
from farout.watching.batches import Batches, Sign
from farout.watching.beginning import take_columns
from farout.watching.fetching import last_key
from farout.watching.judging import Judge, as_one_event, due_to, rows_with
from farout.watching.learning import MARKS, Learner
from farout.watching.loads import Load, Piece
from farout.watching.matching import cell, earlier
from farout.watching.memory import Memory, Unseen
from farout.watching.progress import OpenShift
from farout.watching.rows import Marked, conformed, table_of
from farout.watching.shifts import LASTING, VALUES, Shifts
from farout.watching.state import State
from farout.watching.telling import Told, in_events, undecided, with_signatures

# Earlier rows are rewritten, rather than edited, if most of them change in this many periods, and
# they are this many.
REWRITTEN_PERIODS, REWRITTEN_ROWS = 3, 50
# Series are sought again at each fit until there are this many rows to tell from.
SETTLED_ROWS = 2000


@dataclass
class Check:
    state: State
    model: Model
    learner: Learner
    batches: Batches
    told: Told
    decisions: Decisions
    now: datetime
    notes: list[str] = field(default_factory=list)
    continuing: int = 0
    """The findings that went on from earlier ones."""

    def __post_init__(self) -> None:
        self.progress, self.run = self.learner.progress, self.state.next_run
        self.memory = Memory(self.state, self.progress, self.learner.calendar)
        self.shifts = Shifts(self.progress, self.run)

    def prepare(self, accept: bool | Collection[str], *, other_options: bool) -> None:
        """Take in what an expert has said since the last run."""
        decided = self.told.decided(self.decisions, self.progress.source)
        for kept in (True, False):
            self.learner.doubt(
                decided.filter((pl.col("action") == "keep") == kept)["content"], not kept
            )
        chosen = self._chosen(accept)
        self._accept(chosen, "")
        if other_options:
            self.learner.seek_series(self.learner.sample.rows)
            self.model = self.learner.fitted(self.model)
            self.notes.append("The options or the rules have changed, so the model was refitted.")
        elif chosen:
            self._refit()

    def judge(self, table: Table | None, first: int) -> tuple[Marked, pl.DataFrame]:
        """The new and changed rows, and the findings to tell. None is a table without rows."""
        progress, calendar = self.progress, self.learner.calendar
        types = self.learner.sample.rows.schema
        empty, table = table is None, table or self.no_rows()
        lost = [] if empty else self._columns(table)
        conform = partial(
            conformed, names=progress.columns, types=types, measures=progress.measures
        )
        unseen = self.memory.unseen(table, conform, first)
        progress.last_key = last_key(unseen.rows, progress)
        self.notes += unseen.notes
        rows = self._without_rewritten(unseen)
        self.learner.remove(rows.marks["was"], [each.number for each in self.shifts.open])

        last = self.told.findings.filter(arrival=progress.arrivals)
        found = Judge(self.model, self.learner, last).findings(rows)
        load = Load(
            self.model, self.batches, self.shifts, Arrivals(progress, calendar, self.now), lost
        )
        rows = load.placed(rows, unseen.counts).marking(flagged=rows_with(found, len(rows)))
        pieces = load.judged(rows, unseen.counts, empty=empty)
        if not empty:
            pieces.append(self._lacking(rows, lost))
        found = found.with_columns(
            shift=pl.lit(None, pl.Int64), copy=rows.marks["copy"][found["row"]]
        )
        for piece in pieces:
            found = due_to(found, *piece)
        own = self._undecided(found.filter(pl.col("shift").is_null()), rows)
        progress.arrivals += bool(len(rows))
        own = in_events(self.told.repeating(own, progress.arrivals))
        self.told.add(own, rows, self.run, progress.arrivals)
        self.continuing = int(own["continues"].sum())
        self._learn(rows, own, pieces)
        return rows, pl.concat(
            [own.filter(~pl.col("continues")), as_one_event(found, self.shifts.told)],
            how="diagonal",
        )

    def settle(self) -> None:
        """Accept what has lasted, and fit again if it is time to."""
        self._accept(self.shifts.lasting(), f", having lasted {LASTING} batches")
        if self.learner.is_due:
            self._refit()

    def no_rows(self) -> Table:
        names = self.progress.hashed
        rows = conformed(self.learner.sample.rows.clear(), names, {}, ())
        return table_of(rows, **self.progress.source)

    def _columns(self, table: Table) -> list[str]:
        """Tell of the table's new columns, and give those that it lacks."""
        progress, source = self.progress, table.source
        lost = [name for name in progress.compared if name not in source.schema]
        needed = progress.key or (lost if len(lost) == len(progress.compared) else ())
        if absent := [name for name in needed if name in lost]:
            raise ColumnError(
                f'{source.name} has no column "{absent[0]}", by which the rows of {self.state.path}'
                f" are known. {hint(absent[0], source.schema)}"
            )
        new = take_columns(table, self.learner.options, progress, self.learner.calendar)
        if new := [name for name in new if name not in progress.ignored]:
            for name in new:
                said = f"There is a new column, {name}."
                self.shifts.see(Sign(Shift(name, "new-column", said)), progress.newest)
            self.shifts.close(lambda each: each.kind == "new-column")
        progress.retired = [name for name in progress.retired if name in lost]
        return lost

    def _lacking(self, rows: Marked, lost: Collection[str]) -> Piece:
        self.shifts.close(lambda each: each.kind == "lost-column" and each.column not in lost)
        shifts = [
            self.shifts.see(
                Sign(Shift(name, "lost-column", f"The column {name} is gone.")),
                self.progress.newest,
            )
            for name in lost
            if name not in self.progress.retired
        ]
        for period in set(rows.marks["batch"].drop_nulls()) & self.batches.keys():
            if period >= min((each.period for each in shifts), default=period + 1):
                self.batches[period].held += [each.number for each in shifts]
        return Piece(np.arange(len(rows)), shifts)

    def _without_rewritten(self, unseen: Unseen) -> Marked:
        """A change to most of the earlier rows is one thing to tell, however many they are."""
        rows, period, newest = unseen.rows, pl.col("period"), self.progress.newest
        edited = pl.col("changed") & ((period <= newest) | (not self.learner.calendar))
        if unseen.reshaped:
            return rows.where(~edited)
        had = period.replace_strict(unseen.counts, default=0, return_dtype=pl.Int64)
        mostly = edited & (2 * edited.sum().over("period") > had)
        bulk = rows.where(mostly).marks
        if bulk.height < REWRITTEN_ROWS or bulk["period"].n_unique() < REWRITTEN_PERIODS:
            if len(rows):
                self.shifts.close(lambda each: each.kind == "rewritten")
            return rows
        names = [
            name
            for at, name in enumerate(self.progress.measures)
            if (bulk[cell(at)] != bulk[earlier(at)]).any()
        ]
        where = f", in {listed(names)}" * bool(names)
        said = f"{counted(bulk.height, 'earlier row')} changed at once{where}."
        self.shifts.see(Sign(Shift(None, "rewritten", said)), newest)
        return rows.where(~mostly)

    def _undecided(self, found: pl.DataFrame, rows: Marked) -> pl.DataFrame:
        """Those that no decision covers, with their signatures and their rows' `identity`."""
        grouping, timeline = self.model.grouping, self.progress.timeline
        series = timeline["series"] if timeline else list(grouping.columns if grouping else ())
        if len(self.decisions) and found.height:
            actions = self.decisions.match(table_of(rows.rows, **self.progress.source)).actions
            found = found.join(actions, CELL, "anti", nulls_equal=True, maintain_order="left")
            found = undecided(found, rows.rows, series, self.decisions)
        found = found.with_columns(identity=rows.marks["identity"][found["row"]])
        return with_signatures(found, rows.rows, series)

    def _learn(self, rows: Marked, found: pl.DataFrame, pieces: Collection[Piece]) -> None:
        held: list[list[int]] = [[] for _ in range(len(rows))]
        for piece in (piece for piece in pieces if piece.shifts):
            for at in piece.rows.tolist():
                held[at] += [each.number for each in piece.shifts]
        doubted = rows_with(found.filter(pl.col("assessment") != "extreme"), len(rows))
        period = pl.col("period").clip(upper_bound=self.progress.newest)
        dated = pl.when(pl.col("period") > -(2**61)).then(period).otherwise(self.progress.newest)
        self.learner.add(
            rows.marking(period=dated, doubted=doubted, held=pl.Series(held, dtype=MARKS["held"]))
        )
        self.learner.remove(pl.Series(dtype=pl.UInt64), [each.number for each in self.shifts.open])

    def _chosen(self, accept: bool | Collection[str]) -> list[OpenShift]:
        if isinstance(accept, bool):
            if accept and not self.shifts.open:
                self.notes.append("There is no open shift to accept.")
            return self.shifts.open * accept
        names = {name for each in self.shifts.open for name in (each.column, each.kind) if name}
        for name in accept:
            if name not in names:
                others = hint(name, sorted(names)) if names else "None is open."
                raise OptionError(f'No open shift has the column or kind "{name}". {others}')
        return [each for each in self.shifts.open if {each.column, each.kind} & {*accept}]

    def _accept(self, shifts: Collection[OpenShift], why: str) -> None:
        for shift in shifts:
            self.learner.accept(shift.number, afresh=shift.kind in (*VALUES, "flagged"))
            outdated = EVIDENCE.get(
                "blank" if shift.kind == "lost-column" else shift.kind, [shift.kind]
            )
            self.batches.accept(shift.number, outdated, shift.column, shift.period)
            self.progress.retired += [shift.column or ""] * (shift.kind == "lost-column")
        self.shifts.accept(shifts, why)

    def _refit(self) -> None:
        sample = self.learner.sample
        try:
            if len(sample) < SETTLED_ROWS and not self.progress.timeline:
                self.learner.seek_series(sample.rows)
            self.model = self.learner.fitted(self.model)
        except InputError as error:
            self.notes.append(f"The earlier model stays, since none can be fitted now. {error}")
