"""Findings as plain data for a browser: each with its row, similar rows, and its plots."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.findings.table import with_reasons
from farout.report.drawing import LISTED_DIGITS, SINGLE_DIGITS, Drawing, plain_numbers
from farout.report.phrases import excerpt, outcome_of, place_of, plausible, spelled
from farout.report.topics import QUEUED, TOPIC, title
from farout.report.twins import twins_of
from farout.tables.cells.offsets import zone_of
from farout.tables.written import as_written, kinds_of
from farout.text import listed
from farout.treatment.patcher import OUTCOME
from farout.view import View

Plain: TypeAlias = dict[str, Any]

# Of a wider table, a card shows the columns that the finding is about and the first of the rest.
MOST_COLUMNS = 30
# With more columns than fit on a screen, those that the finding is about come first.
COLUMNS_IN_ORDER = 12
# Where the columns are periods, those shown on either side.
NEAR_PERIODS = 5
CELL_LENGTH, REASON_LENGTH = 60, 500
CELL_DIGITS, WRITTEN_DIGITS = 12, 15
DONE = {"set": "changed", "blank": "blanked", "drop": "row dropped", "flag": "flagged"}


class Cards:
    def __init__(self, result: View) -> None:
        self._result, self._names = result, result.roles.names
        self._timed = set(result.table.source.durations)
        self._twins: dict[int, pl.DataFrame] = {}
        self._written_sample = lru_cache(1)(lambda each: self._as_written(each.frame, each.rows))
        self.drawing = Drawing(result)
        self.labels, self.spelled = self.drawing.labels, self.drawing.spelled

    def lines(self, findings: pl.DataFrame) -> list[Plain]:
        """What a list shows of each finding, or of each event that is `described`."""
        if "cells" not in findings.columns:  # On its own, even a rival cell offers its suggestion.
            findings = findings.with_columns(treatable=True)
        described = with_reasons(self._result.corrections.of(findings)).with_columns(TOPIC)
        return [self._line(finding) for finding in described.iter_rows(named=True)]

    def outcome(self, column: str | None, outcome: Sequence[Any]) -> Plain | None:
        """One row of `Patcher.outcomes`, for a finding in this column."""
        action, new, because = outcome[: len(OUTCOME)]
        if action is None:
            return None
        value = self.spelled(column, new, WRITTEN_DIGITS)
        return {
            "action": action,
            "value": value,
            "text": DONE[action] + (value and f" to {value}"),
            "because": self.labels.get(because),
        }

    def outcomes(self, counts: Sequence[int]) -> Plain | None:
        """What becomes of an event of several findings, from its counts in `tallied`."""
        *done, left = counts
        text = outcome_of(done) + f"; {left:,} left" * bool(left)
        return (
            {"action": "several", "value": "", "text": text, "because": None} if any(done) else None
        )

    def details(self, findings: pl.DataFrame, rows: pl.DataFrame) -> list[Plain]:
        """What opening each finding adds. `rows` holds the row of each."""
        self.drawing.cover(findings)
        self._twins = twins_of(self._result, findings)
        written = self._as_written(rows, findings["row"].to_numpy()).iter_slices(1)
        own = zip(findings.iter_rows(named=True), rows.iter_slices(1), written, strict=True)
        return [self._detail(*each) for each in own]

    def _line(self, finding: Mapping[str, Any]) -> Plain:
        column = finding["column"]
        fixes = {
            "set": self.spelled(column, finding["new"], LISTED_DIGITS),
            "blank": "blank",
            None: "",
        }
        names = sorted(finding.get("columns", [column]), key=lambda name: name != column)
        return {
            "row": finding["row"],
            "place": place_of(finding),
            "key": excerpt(self._key(finding["key"] or ""), CELL_LENGTH),
            "column": self.labels.get(column),
            "value": self.spelled(column, finding["value"], LISTED_DIGITS),
            "number": plain_numbers(np.array([finding["value"]], float))[0],
            "range": plausible(finding["low"], finding["high"], column in self._timed),
            "fix": fixes[finding["action"]],
            "assessment": finding["assessment"],
            "grade": finding["grade"],
            "topic": title(finding["topic"]),
            "reason": excerpt(finding["reason"], REASON_LENGTH),
            "rows": finding.get("rows", 1),
            "cells": finding.get("cells", 1),
            "columns": listed([self.labels[name] for name in names if name is not None], 3),
            "alternatives": [
                self.spelled(column, each, LISTED_DIGITS) for each in finding["alternatives"] or ()
            ],
        }

    def _key(self, key: str) -> str:
        """A bare number gets its column's name, or it would read as one more line or position."""
        names = self._result.naming.key
        return f"{self.labels.get(names[0], names[0])} {key}" if names and key.isdigit() else key

    def _detail(
        self, finding: Mapping[str, Any], row: pl.DataFrame, written: pl.DataFrame
    ) -> Plain:
        sample, likeness = self.drawing.sample, self.drawing.likeness
        if finding["kind"] == QUEUED:
            measures = self._result.data.layout.measures[:MOST_COLUMNS]
            finding = {**finding, "against": likeness.oddest(row, measures)}
        suspect = finding["column"] or finding["against"]
        plotted, naming = self.drawing.plotted(finding, row), self._result.naming
        about = [
            *filter(None, [suspect]),
            *finding.get("columns", ()),
            *self._named_in(finding),
            *plotted,
        ]
        wanted = [*about, *naming.key, *naming.kept, *self._names[:MOST_COLUMNS]]
        names = list(dict.fromkeys(wanted))[:MOST_COLUMNS]
        if len(self._names) <= COLUMNS_IN_ORDER:
            names = list(self._names)
        elif periods := next((each for each in self._result.periods if suspect in each), None):
            at = periods.index(suspect)
            near = periods[max(at - NEAR_PERIODS, 0) : at + NEAR_PERIODS + 1]
            names = list(dict.fromkeys([*naming.key, *naming.kept, *near]))
        similar = likeness.similar(row, names, finding)
        shown = pl.concat([written, self._written_sample(sample)[similar]])
        twin = self._twins.get(finding["row"]) if finding["cause"] == "duplicate" else None
        return {
            "names": [self.labels[name] for name in names],
            "numeric": [self._result.table.is_numeric(name) for name in names],
            "suspect": names.index(suspect) if suspect else None,
            "hidden": len(self._names) - len(names),
            "cells": self._cells(shown, names, 0),
            "twin": None if twin is None else self._cells(twin, names, 0),
            "similar": [self._cells(shown, names, at) for at in range(1, shown.height)],
            **self.drawing.plots(finding, row, plotted),
        }

    def _as_written(self, rows: pl.DataFrame, places: Ints) -> pl.DataFrame:
        """With times in their own offsets."""
        table = self._result.table
        names = [n for n, kind in kinds_of(table.source.parts[0]).items() if zone_of(kind.dtype)]
        names = names if len(places) else []
        return rows.with_columns(table.viewed(as_written).take(places, names)) if names else rows

    def _named_in(self, finding: Mapping[str, Any]) -> list[str]:
        """The columns that the reason names."""
        text = re.sub(r"(?<!\{)\{\w+\}", "", finding["template"])
        text = text.replace("{{", "{").replace("}}", "}")
        present = (name for name in self._names if name in text)
        return [name for name in present if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)]

    def _cells(self, frame: pl.DataFrame, names: Sequence[str], at: int) -> list[str | None]:
        places = self._result.table.source.places
        return [_cell(frame.get_column(name), at, places.get(name)) for name in names]


def _cell(column: pl.Series, at: int, places: int | None) -> str | None:
    cell = column[at]
    if isinstance(cell, float):
        if places is not None and abs(cell) < 1e15 and round(cell, places) == cell:
            return f"{cell:.{places}f}"
        figures = SINGLE_DIGITS if column.dtype == pl.Float32 else CELL_DIGITS
        return None if math.isnan(cell) else spelled(cell, figures)
    if isinstance(cell, timedelta):
        return spelled(cell.total_seconds(), CELL_DIGITS, timed=True)
    if isinstance(cell, pl.Series):
        cell = cell.head(CELL_LENGTH).to_list()
    return None if cell is None else excerpt(str(cell), CELL_LENGTH)
