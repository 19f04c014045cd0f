"""A later run, which judges what is new and learns from what is sound."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import polars as pl

from farout.engine.table import Table
from farout.errors import FaroutError, InputError, OptionError, hint
from farout.models.model import Model
from farout.models.shifts.statistics import EVIDENCE
from farout.treatment.decisions import Decisions
from farout.treatment.matching import covered
from farout.watching.arrivals import Arrivals
from farout.watching.batches import HELD, Batches
from farout.watching.fetching import last_key
from farout.watching.judging import Judge, as_one_event, due_to, rows_with
from farout.watching.learning import Learner
from farout.watching.loads import Load, Piece
from farout.watching.memory import UNDATED, Memory
from farout.watching.progress import OpenShift
from farout.watching.rows import Marked, conformed, table_of
from farout.watching.shape import Shape
from farout.watching.shifts import LASTING, VALUES, Shifts
from farout.watching.state import State
from farout.watching.telling import Told, in_events, undecided, with_signatures

# Series are sought again at each fit until there are this many rows to tell from.
SETTLED_ROWS = 2000
FEWEST_CONFIRMED = 2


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
        self.learner.doubt(decided.filter(action="keep")["content"], False)
        self._rejected = decided.filter(pl.col("action") != "keep")["content"]
        self.learner.doubt(self._rejected, True)
        chosen = self._chosen(accept)
        self._accept(chosen, "")
        if other_options:
            self.learner.seek_series(self.learner.sample.rows)
            self.model, self.progress.answers = self.learner.fitted(self.model), ""
            self.notes.append("The options or the rules have changed, so the model was refitted.")
        elif chosen:
            self._refit()
        self._answers = self._answered(decided)

    def judge(self, table: Table | None, first: int) -> tuple[Marked, pl.DataFrame]:
        """The new and changed rows, and the findings to tell. None is a table without rows."""
        progress, learner = self.progress, self.learner
        shape = Shape(self.shifts, learner, self.state.path)
        if table:
            shape.take(table)
        types = learner.sample.rows.schema
        conform = partial(
            conformed, names=progress.columns, types=types, measures=progress.measures
        )
        unseen = self.memory.unseen(table or self._no_rows(), conform, first)
        progress.last_key = last_key(unseen.rows, progress)
        self.notes += unseen.notes
        rows, outdated = shape.edits(unseen)
        learner.remove(outdated)

        found = Judge(self.model, learner, self.told.findings, self._answers).findings(rows)
        arrivals = Arrivals(progress, learner.calendar, self.now)
        load = Load(self.model, self.batches, self.shifts, arrivals, shape.lost, learner.sample)
        rows = load.placed(rows, unseen.counts).marking(flagged=rows_with(found, len(rows)))
        pieces = load.judged(rows, unseen.counts)
        if table:
            pieces.append(shape.lacking(rows, self.batches))
        copy = rows.marks["copy"][found["row"]]
        found = found.with_columns(shift=pl.lit(None, pl.Int64), copy=copy)
        for piece in pieces:
            found = due_to(found, *piece)

        progress.arrivals += bool(len(rows))
        own = self._undecided(found.filter(pl.col("shift").is_null()), rows)
        own = in_events(self.told.repeating(own, progress.arrivals, self._rejected))
        self.told.add(own, rows, outdated, self.run, progress.arrivals)
        self.continuing = int(own["continues"].sum())
        self._learn(rows, own, pieces)
        if shape.gained:
            self._refit()
        news = [own.filter(~pl.col("continues")), as_one_event(found, self.shifts.told)]
        return rows, pl.concat(news, how="diagonal")

    def settle(self) -> None:
        """Accept what has lasted, and fit again if it is time to."""
        self._accept(self.shifts.lasting(), f", having lasted {LASTING} batches")
        if self.learner.is_due:
            self._refit()

    def _no_rows(self) -> Table:
        rows = conformed(self.learner.sample.rows.clear(), self.progress.hashed, {}, ())
        return table_of(rows, **self.progress.source)

    def _answered(self, decided: pl.DataFrame) -> Model | None:
        """A model of what the expert confirms, once there are a few such rows."""
        if decided.filter(action="confirm")["content"].n_unique() < FEWEST_CONFIRMED:
            return None
        answers = sorted(decided["content", "action"].rows())
        digest = hashlib.sha256(json.dumps(answers).encode()).hexdigest()
        if digest == self.progress.answers:
            return self.state.model("answers")
        rows = self.told.rows.where(pl.col("content").is_in(decided["content"].implode()))
        try:
            model = self.learner.answered(rows, self.decisions)
        except FaroutError as error:
            self.notes.append(f"Nothing could be learned from the confirmed rows. {error}")
            return None
        self.state.store("answers", model)
        self.progress.answers = digest
        return model

    def _undecided(self, found: pl.DataFrame, rows: Marked) -> pl.DataFrame:
        """Those that no decision covers, with their signatures and their rows' `identity`."""
        grouping, timeline = self.model.grouping, self.progress.timeline
        series = timeline["series"] if timeline else list(grouping.columns if grouping else ())
        if len(self.decisions) and found.height:
            actions = self.decisions.match(table_of(rows.rows, **self.progress.source)).actions
            found = found.filter(~covered(found, actions))
            found = undecided(found, rows.rows, series, self.decisions)
        found = found.with_columns(identity=rows.marks["identity"][found["row"]])
        return with_signatures(found, rows.rows, series, in_time=bool(timeline))

    def _learn(self, rows: Marked, found: pl.DataFrame, pieces: Collection[Piece]) -> None:
        held: list[list[int]] = [[] for _ in range(len(rows))]
        for piece in (piece for piece in pieces if piece.shifts):
            for at in piece.rows.tolist():
                held[at] += [each.number for each in piece.shifts]
        doubted = rows_with(found.filter(pl.col("assessment") != "extreme"), len(rows))
        own = pl.col("period").is_between(UNDATED, self.progress.newest, "right")
        period = pl.when(own).then("period").otherwise(self.progress.newest)
        self.learner.add(
            rows.marking(period=period, doubted=doubted, held=pl.Series(held, dtype=HELD))
        )
        self.learner.keep_held([each.number for each in self.shifts.open])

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
            self.model, self.progress.answers = self.learner.fitted(self.model), ""
        except InputError as error:
            self.notes.append(f"The earlier model stays, since none can be fitted now. {error}")
