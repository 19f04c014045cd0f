"""A fitted model: it scores and judges rows that it has not seen."""

import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.caching import cached_property
from farout.engine.data import Data
from farout.engine.grouping import Grouping
from farout.engine.keys import key_columns
from farout.engine.table import Table, split_reading
from farout.findings.naming import Naming
from farout.methods.judging import per_row
from farout.methods.protocol import Fitted, Method
from farout.methods.time.deriving import InTime
from farout.methods.time.past import Past
from farout.models import saved
from farout.models.calibration import Validation, p_values
from farout.models.new_rows import as_matrix, has_pandas_zone, opened
from farout.models.shifts.baseline import Baseline
from farout.models.shifts.comparing import Comparison
from farout.models.shifts.evidence import Shift
from farout.models.threshold import Threshold, require_calibration
from farout.models.verdicts import verdicts
from farout.preparing import Prepared
from farout.requiring import require_shape
from farout.result import Result
from farout.rules.rows import RowRules
from farout.rules.rule import Rule
from farout.rules.ruled import sound_cells
from farout.tables.batch import Batch
from farout.tables.files.options import Reading
from farout.tables.layout import Layout, Names, match_names
from farout.tables.notation import Notation
from farout.tables.singles import as_printed
from farout.text import counted, listed, number
from farout.threads import serial_blas
from farout.treatment.decisions import DecisionsLike

Setting: TypeAlias = Literal["unsupervised", "normal", "supervised"]

LEARNED_FROM = {
    "unsupervised": ("unlabelled row", None),
    "normal": ("normal row", None),
    "supervised": ("row with labels", "rows with labels"),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """What `fit` and `load` return. It never changes, so threads may share one.

    New rows come as any table that `scan` takes, and are matched by column name. An array is
    matched by position; one row may be a flat array, a list, or a dictionary of values.
    """

    method: Method
    setting: Setting
    rows: int
    """In the fitted table."""
    inputs: tuple[str, ...]
    """The fitted table's columns, without its labels: the order that an array is taken to have."""
    layout: Layout
    """The columns that the model reads."""
    grouping: Grouping | None
    rules: tuple[Rule, ...]
    fitted: Fitted
    own_scores: Floats | None
    """Without a threshold, the fitted rows' ascending scores, for p-values."""
    centres: Mapping[str, Floats]
    """The "median" and "mean" of each column and group, for the treatments of those names."""
    fit_notes: tuple[str, ...]
    row_rules: RowRules = field(default_factory=RowRules)
    key: tuple[str, ...] | None = None
    """The columns that named the fitted rows, and so name new ones, however few they are."""
    baseline: Baseline | None = None
    """What shifts are measured from. Format 1 had none."""
    past: Past | None = None
    """If it was fitted with time, what a new reading is judged from."""
    notations: Mapping[str, Notation] | None = None
    """How the fitted columns were written. Formats 1 and 2 did not say."""
    code_page: str | None = None
    """Of the fitted file, if it was text but not Unicode."""

    def score(self, table: Any, **options: Any) -> Floats:
        """For each row; higher is more outlying. `options` say how to read a file, and `client`."""
        if self._takes_arrays and not options:
            cells = as_matrix(table, self.layout.names)
            if cells is not None:
                matrix = np.asarray(cells, float) if self.notations is None else as_printed(cells)
                # One row is too little for BLAS to share out, and too quick to spare the time.
                with serial_blas() if len(matrix) > 1 else nullcontext():
                    return self.fitted.scores(Batch(self.layout, matrix))
        new = self._opened(table, options)
        rules = self.row_rules.with_limits(self.rules, new)
        data = self._data(new)
        time, data = self._in_time(new, data), rules.for_judging(data, new)
        data = time.with_context(data) if time else data
        scores = per_row(data.map(self.fitted.scores, "Scoring"), data)
        return rules.scored(scores, new)

    def p_values(self, table: Any, **options: Any) -> Floats:
        """For each row, the probability that a normal row would score at least as high."""
        return p_values(self._calibration, self.score(table, **options))

    def scan(
        self, table: Any, *, decisions: DecisionsLike = None, keep: Names = None, **options: Any
    ) -> Result:
        """The findings in new rows, as `farout.scan` gives them, and the batch's `shifts`."""
        return Result(self.prepared(table, keep, **options), self.fitted, decisions)

    def verdicts(self, table: Any, *, keep: Names = None, **options: Any) -> Any:
        """Each row's score, p_value, flagged, grade and reason, and the columns to `keep`."""
        result = self.scan(table, **options)
        return result.table.present(pl.concat(self.verdicts_of(result, keep)))

    def verdicts_of(self, result: Result, keep: Names = None) -> Iterator[pl.DataFrame]:
        """`verdicts` for a result of `scan`, one part of its table at a time."""
        return verdicts(result, self._calibration, keep)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file of data only, which `farout.load` reads."""
        saved.write(self, path)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that new rows must have."""
        judged = (*self.layout.names, *(self.grouping.columns if self.grouping else ()))
        others = [*self.row_rules.columns, *(self.past.timeline.columns if self.past else ())]
        return (*judged, *dict.fromkeys(name for name in others if name not in judged))

    @property
    def threshold(self) -> float | None:
        """The score above which a row is flagged; None if the method's own findings decide."""
        return None if self._threshold is None else self._threshold.cut

    @property
    def false_alarm_rate(self) -> float | None:
        return None if self._threshold is None else self._threshold.rate

    @property
    def validation(self) -> Validation | None:
        """With labels, the cross-validated `precision`, `recall` and `average_precision`."""
        return None if self._threshold is None else self._threshold.validation

    @property
    def notes(self) -> list[str]:
        """What was skipped, picked or assumed in fitting, a sentence each."""
        return [*self.fit_notes, *self.fitted.notes]

    @property
    def summary(self) -> str:
        """What was learned, from what, and how well."""
        rows = counted(self.rows, *LEARNED_FROM[self.setting])
        lines = [f"Model: {self.method.name}, from {rows}. Columns: {listed(self.columns, 12)}."]
        if self.threshold is not None:
            rate = self.false_alarm_rate
            why = "chosen from the labels" if rate is None else f"false-alarm rate {number(rate)}"
            lines.append(f"A score above {number(self.threshold, 4)} is flagged ({why}).")
        return "\n".join(lines + ([str(self.validation)] if self.validation else []))

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.notes])

    def check(self) -> None:
        """Raise ValueError unless every shape and index is sound."""
        if not 0 < len(set(self.columns)) == len(self.columns):
            raise ValueError("the model's columns are missing or repeated")
        self.fitted.check(self.layout)
        if self.past:
            self.past.check()
        self.row_rules.check(self.layout.names)
        if self.baseline:
            self.baseline.check(self.columns)
        require_calibration(self._calibration)
        groups = len(self.grouping.keys) if self.grouping else 1
        for name in ("median", "mean"):
            require_shape(self.centres[name], [len(self.layout), groups])

    @cached_property
    def _threshold(self) -> Threshold | None:
        whole = (fit for fit, _, group in self.fitted.main_fits(self.layout) if group is None)
        return next((fit for fit in whole if isinstance(fit, Threshold)), None)

    @property
    def _calibration(self) -> Floats:
        if self._threshold is not None:
            return self._threshold.calibration
        return np.empty(0) if self.own_scores is None else self.own_scores

    @cached_property
    def _takes_arrays(self) -> bool:
        """Whether an array of the model's own columns is a batch as it stands."""
        plain = self.grouping is None and not any(c.levels or c.role == "date" for c in self.layout)
        plain &= not (self.row_rules or self.past)
        return plain and list(self.columns) == [n for n in self.inputs if n in self.columns]

    def reading(self, options: dict[str, Any]) -> tuple[Reading, dict[str, Any]]:
        """How to read new rows, given the user's options; and the options that are not on that."""
        reading, others = split_reading(options, self.layout.measures)
        scaled = {
            each.name: Notation("numbers", scaled=True) for each in self.layout if each.scaled
        }
        return replace(
            reading, notations=self.notations or scaled, code_page=self.code_page
        ), others

    def _opened(self, table: Any, options: dict[str, Any]) -> Table:
        new = opened(table, self.inputs, self.columns, *self.reading(options))
        # Models without notations were fitted to pandas' times without their zone.
        return new.local if self.notations is None and has_pandas_zone(table) else new

    def _data(self, new: Table) -> Data:
        layout = replace(self.layout, table=new.source.name)
        values = new.binary if self.notations is None else new
        return self.row_rules.for_fitting(values.data(layout, self.grouping, new=True), new)

    def _in_time(self, new: Table, data: Data) -> InTime | None:
        if self.past is None:
            return None
        return InTime.from_the_past(self.past, new, sound_cells(self.rules, data))

    def prepared(self, table: Any, keep: Names = None, **options: Any) -> Prepared:
        """New rows, ready to be judged."""
        new = self._opened(table, options)
        layout = replace(self.layout, table=new.source.name)
        fitted = dict(zip(layout.names, layout, strict=True))
        others = new.layout.columns if len(new.source.schema) > len(layout) else ()
        roles = {each.name: each for each in others} | fitted
        every = Layout(tuple(roles[name] for name in new.source.schema), layout.table)
        key = self.key
        if key is None or not set(key) <= set(every.names) or new.source.index or new.source.key:
            key = tuple(key_columns(new, every, self.row_rules.unique))
        return Prepared(
            new,
            self.method,
            every,
            data := self._data(new),
            self.grouping,
            self.rules,
            new=True,
            centres=self.centres,
            row_rules=self.row_rules.with_limits(self.rules, new),
            naming=Naming(key, tuple(match_names(keep, every.names, every.table))),
            find_shifts=partial(self._shifts, new) if self.baseline else None,
            fitted_values=self.baseline.values if self.baseline else {},
            time=self._in_time(new, data),
        )

    def comparison(self) -> Comparison | None:
        """A fresh comparison of new rows with the fitted ones, if the model remembers those."""
        units = {name: each.unit for name, each in (self.notations or {}).items() if each.unit}
        return Comparison(self.baseline, self.false_alarm_rate, units) if self.baseline else None

    def _shifts(self, new: Table, flagged: int) -> list[Shift]:
        comparison = self.comparison()
        return comparison.add(new, flagged).shifts() if comparison else []


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. The file is data only: nothing in it is run."""
    return saved.read(path, Model)
