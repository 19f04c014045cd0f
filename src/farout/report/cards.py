"""Findings as plain data for a browser: each with its row, similar rows, and what to plot."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.findings.table import CELL, with_reasons
from farout.report.likeness import Likeness
from farout.report.naming import short_names
from farout.report.phrases import excerpt, outcome_of, place_of, plausible, spelled
from farout.report.sample import Sample
from farout.report.series import ON_A_CELL, as_plain, series_around
from farout.report.topics import QUEUED, TOPIC, title
from farout.report.window import LARGEST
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
LABEL_LENGTH, CELL_LENGTH, REASON_LENGTH = 72, 60, 500
CELL_DIGITS, LISTED_DIGITS, SINGLE_DIGITS, WRITTEN_DIGITS = 12, 10, 7, 15
# Rows behind a plot, enough to show a shape; and values behind all of a report's plots together.
FEWEST_DOTS, MOST_DOTS, BACKDROP_CELLS = 100, 1500, 90_000
DONE = {"set": "changed", "blank": "blanked", "drop": "row dropped", "flag": "flagged"}


class Cards:
    def __init__(self, result: View) -> None:
        self._result, self._names = result, result.roles.names
        self._timed = set(result.table.source.durations)
        self._series: dict[tuple[Any, ...], pl.DataFrame | None] = {}
        self._sample = Sample(result)
        self._likeness = Likeness(self._sample)
        self.labels = short_names(self._names, LABEL_LENGTH)
        """What the pages call each column."""

    def lines(self, findings: pl.DataFrame) -> list[Plain]:
        """What a list shows of each finding, or of each event that is `described`."""
        described = with_reasons(self._result.corrections.of(findings)).with_columns(TOPIC)
        return [self._line(finding) for finding in described.iter_rows(named=True)]

    def spelled(self, column: str | None, value: float | None, digits: int) -> str:
        """A value of this column."""
        dtype = self._result.table.source.schema.get(column) if column is not None else None
        return spelled(
            value, SINGLE_DIGITS if dtype == pl.Float32 else digits, dtype == pl.Duration
        )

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

    def cover(self, findings: pl.DataFrame, likely: pl.DataFrame | None = None) -> None:
        """Has rows of each finding's own group and series at hand. If that takes a pass over the
        table, those of the `likely` next findings come too."""
        wanted = findings if likely is None else pl.concat([findings, likely])
        if "group" in findings.columns and self._sample.lacking(findings["group"]):
            self._sample = Sample(self._result, wanted["group"])
            self._likeness = Likeness(self._sample)
        if self._result.timeline is not None:
            needed, wanted = findings.filter(ON_A_CELL), wanted.filter(ON_A_CELL)
            if not self._series.keys() >= set(needed[CELL].rows()):
                around = series_around(self._result, wanted)
                self._series = dict(zip(wanted[CELL].rows(), around, strict=True))

    def details(self, findings: pl.DataFrame, rows: pl.DataFrame) -> list[Plain]:
        """What opening each finding adds. `rows` holds the row of each."""
        self.cover(findings)
        own = zip(findings.iter_rows(named=True), rows.iter_slices(1), strict=True)
        return [self._detail(finding, row) for finding, row in own]

    def backdrop(self, details: Iterable[Plain]) -> Plain:
        """The normal rows behind each plot. Plots of the same columns and group share them."""
        plots = {each["plot"]["behind"]: each["plot"] for each in details if each["plot"]}
        share = BACKDROP_CELLS // max(sum(len(plot["columns"]) for plot in plots.values()), 1)
        most = min(max(share, FEWEST_DOTS), MOST_DOTS)
        return {key: self._behind(plot, most) for key, plot in plots.items()}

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
            "key": excerpt(finding["key"] or "", CELL_LENGTH),
            "column": self.labels.get(column),
            "value": self.spelled(column, finding["value"], LISTED_DIGITS),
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

    def _behind(self, plot: Plain, most: int) -> Plain:
        sample, names = self._sample, [self._names[at] for at in plot["columns"]]
        normal = np.flatnonzero(sample.normal & sample.in_group(plot["group"]))
        for name in names:
            normal = normal[~np.isnan(sample.values(name)[normal])]
        dots = normal[spaced(len(normal), most)]
        return {
            "columns": [self._axis(name, dots) for name in names],
            "sampled": len(dots) < len(normal) or not sample.holds_all(plot["group"]),
        }

    def _axis(self, name: str, dots: Ints) -> Plain:
        column, numeric = self._sample.columns[name], self._result.table.is_numeric(name)
        return {
            "name": self.labels[name],
            "values": _numbers(self._sample.values(name)[dots]),
            "levels": [excerpt(level, 12) for level in column.levels],
            "date": column.role == "date" and (bool(column.formats) or not numeric),
            "timed": name in self._timed,
        }

    def _detail(self, finding: Mapping[str, Any], row: pl.DataFrame) -> Plain:
        if finding["kind"] == QUEUED:
            measures = self._result.data.layout.measures[:MOST_COLUMNS]
            finding = {**finding, "against": self._likeness.oddest(row, measures)}
        suspect = finding["column"] or finding["against"]
        plotted, naming = self._plotted(finding, row), self._result.naming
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
        similar = self._likeness.similar(row, names, finding)
        series, places = self._in_series(finding), [finding["row"], *self._sample.rows[similar]]
        shown = self._as_written(pl.concat([row, self._sample.frame[similar]]), places)
        series_alone = series and (finding["kind"] == "time" or len(plotted) < 2)
        return {
            "names": [self.labels[name] for name in names],
            "numeric": [self._result.table.is_numeric(name) for name in names],
            "suspect": names.index(suspect) if suspect else None,
            "hidden": len(self._names) - len(names),
            "cells": self._cells(shown, names, 0),
            "similar": [self._cells(shown, names, at) for at in range(1, shown.height)],
            "plot": self._plot(finding, row, plotted) if plotted and not series_alone else None,
            "series": series,
        }

    def _as_written(self, rows: pl.DataFrame, places: Sequence[int]) -> pl.DataFrame:
        """With times in their own offsets, if that costs no pass over the file."""
        table = self._result.table
        kinds = kinds_of(table.source.parts[0]) if table.source.held else {}
        names = [name for name, kind in kinds.items() if zone_of(kind.dtype)]
        return rows.with_columns(table.viewed(as_written).take(places, names)) if names else rows

    def _in_series(self, finding: Mapping[str, Any]) -> Plain | None:
        series = self._series.get((finding["row"], finding["column"]))
        if series is None:
            return None
        axis = self._axis(finding["column"], np.empty(0, np.int64))
        return {"series": as_plain(series, finding), "column": axis}

    def _named_in(self, finding: Mapping[str, Any]) -> list[str]:
        """The columns that the reason names."""
        text = re.sub(r"(?<!\{)\{\w+\}", "", finding["template"])
        text = text.replace("{{", "{").replace("}}", "}")
        present = (name for name in self._names if name in text)
        return [name for name in present if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)]

    def _plotted(self, finding: Mapping[str, Any], row: pl.DataFrame) -> list[str]:
        """The column that is judged, then any to set it against."""
        names = [name for name in (finding["column"], finding["against"]) if name is not None]
        if finding["column"] is None and names:
            layout = self._result.data.layout
            others = [layout.names[at] for at in layout.having("measure")[:MOST_COLUMNS]]
            names += self._likeness.telling(row, names[0], others)
        values = [self._sample.encoded(row, name)[0] for name in names]
        if not names or np.isnan(values[0]):
            return []
        return names[:1] + [n for n, v in zip(names[1:], values[1:], strict=True) if np.isfinite(v)]

    def _plot(self, finding: Mapping[str, Any], row: pl.DataFrame, names: Sequence[str]) -> Plain:
        marks = ("low", "high", "suggestion")
        columns, group = [self._names.index(name) for name in names], finding.get("group")
        return {
            "columns": columns,
            "group": group,
            "behind": f"{columns} {group}",
            "at": _numbers(np.concatenate([self._sample.encoded(row, name) for name in names])),
            **dict(zip(marks, _numbers(np.array([finding[m] for m in marks], float)), strict=True)),
        }

    def _cells(self, frame: pl.DataFrame, names: Sequence[str], at: int) -> list[str | None]:
        places = self._result.table.source.places
        return [_cell(frame.get_column(name), at, places.get(name)) for name in names]


def _cell(column: pl.Series, at: int, places: int | None) -> str | None:
    cell = column[at]
    if isinstance(cell, float):
        if places is not None and abs(cell) < 1e15 and round(cell, places) == cell:
            return f"{cell:.{places}f}"
        digits = SINGLE_DIGITS if column.dtype == pl.Float32 else CELL_DIGITS
        return None if math.isnan(cell) else spelled(cell, digits)
    if isinstance(cell, timedelta):
        return spelled(cell.total_seconds(), CELL_DIGITS, timed=True)
    if isinstance(cell, pl.Series):
        cell = cell.head(CELL_LENGTH).to_list()
    return None if cell is None else excerpt(str(cell), CELL_LENGTH)


def _numbers(values: Floats) -> list[float | None]:
    """JSON has neither NaN nor infinity."""
    return [None if math.isnan(v) else v for v in np.clip(values, -LARGEST, LARGEST).tolist()]
