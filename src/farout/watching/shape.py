"""Changes to a table as a whole: columns that come or go, and a past that is rewritten."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from farout.engine.table import Table
from farout.errors import ColumnError, hint
from farout.models.shifts.evidence import Shift, ShiftKind
from farout.text import counted, listed
from farout.watching.batches import Batches, Sign
from farout.watching.beginning import take_columns
from farout.watching.learning import Learner
from farout.watching.loads import Piece
from farout.watching.matching import cell, earlier
from farout.watching.memory import Unseen
from farout.watching.progress import OpenShift
from farout.watching.rows import Marked
from farout.watching.shifts import Shifts

# Earlier rows are rewritten, rather than edited, if most of them change in this many periods, and
# they are this many.
REWRITTEN_PERIODS, REWRITTEN_ROWS = 3, 50
# A table grows sideways if this many of its measures are named as the new one is, but for digits.
FEWEST_NUMBERED = 3


@dataclass
class Shape:
    shifts: Shifts
    learner: Learner
    state: Path
    lost: list[str] = field(default_factory=list)
    gained: list[str] = field(default_factory=list)
    sideways: bool = False
    """Whether the new columns are the next periods of a wide table, and so hold its new values."""

    def take(self, table: Table) -> None:
        """Find the columns that the table lacks, and tell of its new ones."""
        progress, source = self.learner.progress, table.source
        self.lost = [name for name in progress.compared if name not in source.schema]
        needed = progress.key or (self.lost if self.lost == progress.compared else ())
        if absent := [name for name in needed if name in self.lost]:
            raise ColumnError(
                f'{source.name} has no column "{absent[0]}", by which the rows of {self.state} are'
                f" known. {hint(absent[0], source.schema)}"
            )
        progress.retired = [name for name in progress.retired if name in self.lost]
        numbered = Counter(map(_pattern, progress.measures))
        new = take_columns(table, self.learner.options, progress, self.learner.calendar)
        self.gained = [name for name in new if name not in progress.ignored]
        strange = [name for name in self.gained if numbered[_pattern(name)] < FEWEST_NUMBERED]
        self.sideways = bool(self.gained) and not strange
        for name in strange:
            self._see(name, "new-column", f"There is a new column, {name}.")
        self.shifts.close(lambda each: each.kind == "new-column")

    def lacking(self, rows: Marked, batches: Batches) -> Piece:
        """Tell of the lost columns, which keep these rows and their batches out of the baseline."""
        self.shifts.close(lambda each: each.kind == "lost-column" and each.column not in self.lost)
        lost = [name for name in self.lost if name not in self.learner.progress.retired]
        shifts = [self._see(name, "lost-column", f"The column {name} is gone.") for name in lost]
        for period in set(rows.marks["batch"].drop_nulls()) & batches.keys():
            batches[period].held += [each.number for each in shifts if each.period <= period]
        return Piece(np.arange(len(rows)), shifts)

    def edits(self, unseen: Unseen) -> tuple[Marked, pl.Series]:
        """The rows to judge, and the contents that they or a deletion have outdated.

        A change to most of the earlier rows is one thing to tell, however many they are.
        """
        rows, gone, period = unseen.rows, unseen.gone, pl.col("period")
        edited = pl.col("changed") & (period <= self.learner.progress.newest)
        had = period.replace_strict(unseen.counts, default=0, return_dtype=pl.Int64)
        mostly = edited & (2 * edited.sum().over("period") > had) & (not self.sideways)
        bulk = rows.where(mostly).marks
        if unseen.reshaped and not self.sideways:
            self.learner.renew(rows.where(edited).marks)
            rows, gone = rows.where(~edited), gone.clear()
        elif bulk.height >= REWRITTEN_ROWS and bulk["period"].n_unique() >= REWRITTEN_PERIODS:
            self._tell_rewritten(bulk)
            self.learner.renew(bulk)
            rows, gone = rows.where(~mostly), gone.clear()
        elif len(rows):
            self.shifts.close(lambda each: each.kind == "rewritten")
        return rows, pl.concat([gone, rows.marks["was"].drop_nulls()])

    def _tell_rewritten(self, marks: pl.DataFrame) -> None:
        measures = enumerate(self.learner.progress.measures)
        names = [name for at, name in measures if (marks[cell(at)] != marks[earlier(at)]).any()]
        where = f", in {listed(names)}" * bool(names)
        self._see(
            None, "rewritten", f"{counted(marks.height, 'earlier row')} changed at once{where}."
        )

    def _see(self, column: str | None, kind: ShiftKind, reason: str) -> OpenShift:
        return self.shifts.see(Sign(Shift(column, kind, reason)), self.learner.progress.newest)


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "0", name)
