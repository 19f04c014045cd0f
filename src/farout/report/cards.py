"""Findings as plain data for a browser: each with its row, similar rows, and what to plot."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.findings.table import with_reasons
from farout.report.likeness import Likeness
from farout.report.phrases import excerpt, place_of, plausible, spelled
from farout.report.sample import Sample
from farout.report.topics import TOPIC, title
from farout.report.window import LARGEST
from farout.view import View

Plain: TypeAlias = dict[str, Any]

# Of a wider table, a card shows the columns that the finding is about and the first of the rest.
MOST_COLUMNS = 30
CELL_LENGTH, REASON_LENGTH = 60, 500
CELL_DIGITS, LISTED_DIGITS, SINGLE_DIGITS = 12, 10, 7
# Rows behind a plot, enough to show a shape; and values behind all of a report's plots together.
MOST_DOTS, BACKDROP_CELLS = 1500, 60_000


class Cards:
    def __init__(self, result: View) -> None:
        self._result, self._sample = result, Sample(result)
        self._likeness = Likeness(self._sample)
        self._names = result.roles.names

    def lines(self, findings: pl.DataFrame) -> list[Plain]:
        """What a list shows of each finding."""
        described = with_reasons(self._result.corrections.of(findings)).with_columns(TOPIC)
        return [_line(finding) for finding in described.iter_rows(named=True)]

    def details(self, findings: pl.DataFrame, rows: pl.DataFrame) -> list[Plain]:
        """What opening each finding adds. `rows` holds the row of each."""
        own = zip(findings.iter_rows(named=True), rows.iter_slices(1), strict=True)
        return [self._detail(finding, row) for finding, row in own]

    def backdrop(self, details: Iterable[Plain]) -> Plain:
        """The sampled normal rows, in the columns and groups that these findings plot."""
        plots = [detail["plot"] for detail in details if detail["plot"]]
        columns = {at for plot in plots for at in plot["columns"]}
        grouped = self._result.grouping is not None
        in_view = np.isin(self._sample.groups, [plot["group"] or 0 for plot in plots])
        dots = np.flatnonzero(self._sample.normal & in_view)
        dots = dots[spaced(len(dots), min(MOST_DOTS, BACKDROP_CELLS // max(len(columns), 1)))]
        return {
            "columns": {str(at): self._axis(self._names[at], dots) for at in sorted(columns)},
            "groups": self._sample.groups[dots].tolist() if grouped else None,
        }

    def _axis(self, name: str, dots: Ints) -> Plain:
        column = self._sample.columns[name]
        return {
            "name": excerpt(name),
            "values": _numbers(self._sample.values(name)[dots]),
            "levels": [excerpt(level, 12) for level in column.levels],
            "date": column.role == "date" and not self._result.table.is_numeric(name),
        }

    def _detail(self, finding: Mapping[str, Any], row: pl.DataFrame) -> Plain:
        suspect = finding["column"] or finding["against"]
        plotted = self._plotted(finding, row)
        kept = set(list(dict.fromkeys([*plotted, *self._names[:MOST_COLUMNS]]))[:MOST_COLUMNS])
        names = [name for name in self._names if name in kept]
        similar = self._likeness.similar(row, names, finding)
        sampled = self._sample.frame
        return {
            "names": [excerpt(name) for name in names],
            "numeric": [row.get_column(name).dtype.is_numeric() for name in names],
            "suspect": names.index(suspect) if suspect else None,
            "hidden": len(self._names) - len(names),
            "cells": self._cells(row, names, 0),
            "similar": [self._cells(sampled, names, at) for at in similar.tolist()],
            "plot": self._plot(finding, row, plotted) if plotted else None,
        }

    def _plotted(self, finding: Mapping[str, Any], row: pl.DataFrame) -> list[str]:
        """The column that is judged, then any to set it against."""
        names = [name for name in (finding["column"], finding["against"]) if name is not None]
        if finding["column"] is None and names:
            layout = self._result.data.layout
            others = [layout.names[at] for at in layout.having("measure")[:MOST_COLUMNS]]
            names += self._likeness.telling(row, names[0], others)
        return names[:1] + [n for n in names[1:] if np.isfinite(self._sample.encoded(row, n)[0])]

    def _plot(self, finding: Mapping[str, Any], row: pl.DataFrame, names: Sequence[str]) -> Plain:
        marks = ("low", "high", "suggestion")
        groups, group = self._result.data.groups, finding.get("group")
        return {
            "columns": [self._names.index(name) for name in names],
            "at": _numbers(np.concatenate([self._sample.encoded(row, name) for name in names])),
            "group": groups.index(group) if groups and group is not None else None,
            **dict(zip(marks, _numbers(np.array([finding[m] for m in marks], float)), strict=True)),
        }

    def _cells(self, frame: pl.DataFrame, names: Sequence[str], at: int) -> list[str | None]:
        places = self._result.table.source.places
        return [_cell(frame.get_column(name), at, places.get(name)) for name in names]


def _line(finding: Mapping[str, Any]) -> Plain:
    digits = SINGLE_DIGITS if finding["single"] else LISTED_DIGITS
    fixes = {"set": spelled(finding["new"], digits), "blank": "blank", None: ""}
    return {
        "row": finding["row"],
        "place": place_of(finding),
        "column": None if finding["column"] is None else excerpt(finding["column"]),
        "value": spelled(finding["value"], digits),
        "range": plausible(finding["low"], finding["high"]),
        "fix": fixes[finding["action"]],
        "grade": finding["grade"],
        "topic": title(finding["topic"]),
        "reason": excerpt(finding["reason"], REASON_LENGTH),
    }


def _cell(column: pl.Series, at: int, places: int | None) -> str | None:
    cell = column[at]
    if isinstance(cell, float):
        if places is not None and abs(cell) < 1e15 and round(cell, places) == cell:
            return f"{cell:.{places}f}"
        digits = SINGLE_DIGITS if column.dtype == pl.Float32 else CELL_DIGITS
        return None if math.isnan(cell) else spelled(cell, digits)
    if isinstance(cell, pl.Series):
        cell = cell.head(CELL_LENGTH).to_list()
    return None if cell is None else excerpt(str(cell), CELL_LENGTH)


def _numbers(values: Floats) -> list[float | None]:
    """JSON has neither NaN nor infinity."""
    return [None if math.isnan(v) else v for v in np.clip(values, -LARGEST, LARGEST).tolist()]
