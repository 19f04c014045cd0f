"""What a card plots of a finding, and the rows behind it, as plain data for a browser."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.findings.events import KEY
from farout.findings.table import CELL, RAW_SCHEMA
from farout.report.likeness import Likeness
from farout.report.naming import short_names
from farout.report.phrases import excerpt, spelled
from farout.report.pictures import along_row, digits, steps, two_scales
from farout.report.sample import Sample
from farout.report.series import ON_A_CELL, as_plain, series_around
from farout.report.window import LARGEST
from farout.view import View

Plain: TypeAlias = dict[str, Any]

# Rows behind a plot, enough to show a shape; and values behind all of a report's plots together.
FEWEST_DOTS, MOST_DOTS, BACKDROP_CELLS = 100, 1500, 90_000
# The rows that a batch needs for a plot of its own, and the periods drawn on either side in a row.
FEWEST_NEW_ROWS, ROW_REACH = 20, 48
# The columns among which one is sought to set a whole row apart.
MOST_COLUMNS = 30
LABEL_LENGTH, LISTED_DIGITS, SINGLE_DIGITS = 72, 10, 7


class Drawing:
    def __init__(self, result: View) -> None:
        self._result, self._names = result, result.roles.names
        self._timed = set(result.table.source.durations)
        self.labels = short_names(self._names, LABEL_LENGTH)
        """What the pages call each column."""
        self._series: dict[tuple[Any, ...], pl.DataFrame | None] = {}
        self.sample = Sample(result)
        self.likeness = Likeness(self.sample)

    def spelled(self, column: str | None, value: float | None, figures: int) -> str:
        """A value of this column."""
        dtype = self._result.table.source.schema.get(column) if column is not None else None
        return spelled(
            value, SINGLE_DIGITS if dtype == pl.Float32 else figures, dtype == pl.Duration
        )

    def cover(self, findings: pl.DataFrame, likely: pl.DataFrame | None = None) -> None:
        """Has rows of each finding's own group and series at hand. If that takes a pass over the
        table, those of the `likely` next findings come too."""
        wanted = findings if likely is None else pl.concat([findings, likely])
        if "group" in findings.columns and self.sample.lacking(findings["group"]):
            self.sample = Sample(self._result, wanted["group"])
            self.likeness = Likeness(self.sample)
        if self._result.timeline is not None:
            needed, wanted = findings.filter(ON_A_CELL), wanted.filter(ON_A_CELL)
            if not self._series.keys() >= set(needed[CELL].rows()):
                around = series_around(self._result, wanted)
                self._series = dict(zip(wanted[CELL].rows(), around, strict=True))

    def plots(self, finding: Mapping[str, Any], row: pl.DataFrame, plotted: Sequence[str]) -> Plain:
        """Given the columns that `plotted` chose."""
        series, fitted = (
            self._in_series(finding, row),
            self._among_fitted(finding, row, plotted[:1]),
        )
        timely = series and (finding["kind"] == "time" or len(series) > 1)
        few_rows = fitted and self.sample.normal.sum() < FEWEST_NEW_ROWS
        needless = timely or few_rows or (len(plotted) < 2 and (series or fitted))
        return {
            "picture": self.picture(finding, row),
            "series": series,
            "fitted": fitted,
            "plot": self._plot(finding, row, plotted) if plotted and not needless else None,
        }

    def backdrop(self, details: Iterable[Plain]) -> Plain:
        """The normal rows behind each plot. Plots of the same columns and group share them."""
        plots = {each["plot"]["behind"]: each["plot"] for each in details if each["plot"]}
        plots |= {each["fitted"]["behind"]: each["fitted"] for each in details if each["fitted"]}
        share = BACKDROP_CELLS // max(sum(len(plot["columns"]) for plot in plots.values()), 1)
        most = min(max(share, FEWEST_DOTS), MOST_DOTS)
        return {key: self._behind(plot, most) for key, plot in plots.items()}

    def _behind(self, plot: Plain, most: int) -> Plain:
        sample, names = self.sample, [self._names[at] for at in plot["columns"]]
        if plot["behind"].startswith("fitted"):
            values = self._result.fitted_values[names[0]]
            axis = self._axis(names[0], np.empty(0, np.int64))
            axis["values"] = plain_numbers(values[spaced(len(values), most)])
            return {"columns": [axis], "sampled": True, "of": "fitted row"}
        normal = np.flatnonzero(sample.normal & sample.in_group(plot["group"]))
        for name in names:
            normal = normal[~np.isnan(sample.values(name)[normal])]
        dots = normal[spaced(len(normal), most)]
        return {
            "columns": [self._axis(name, dots) for name in names],
            "sampled": len(dots) < len(normal) or not sample.holds_all(plot["group"]),
            "of": "normal new row" if self._result.by_model else "normal row",
        }

    def _axis(self, name: str, dots: Ints) -> Plain:
        column, numeric = self.sample.columns[name], self._result.table.is_numeric(name)
        return {
            "name": self.labels[name],
            "values": plain_numbers(self.sample.values(name)[dots]),
            "levels": [excerpt(level, 12) for level in column.levels],
            "date": column.role == "date" and (bool(column.formats) or not numeric),
            "timed": name in self._timed,
        }

    def _among_fitted(
        self, finding: Mapping[str, Any], row: pl.DataFrame, names: Sequence[str]
    ) -> Plain | None:
        """Under a model, the plot of a value among those of the fitted rows."""
        if not names or not len(self._result.fitted_values.get(names[0], ())):
            return None
        return self._plot(finding, row, names) | {
            "group": None,
            "behind": f"fitted {self._names.index(names[0])}",
        }

    def series(self, finding: Mapping[str, Any], row: pl.DataFrame) -> pl.DataFrame | None:
        """The stretch around a finding that was covered: of its series, or of its row if the
        table's columns are periods."""
        if not (periods := self._periods(finding["column"])):
            return self._series.get((finding["row"], finding["column"]))
        values = np.concatenate([self.sample.encoded(row, each) for each in periods])
        members = self._members(finding, pl.col("row") == finding["row"])
        return along_row(values, periods, finding, members, ROW_REACH)

    def _periods(self, name: str | None) -> Sequence[str]:
        return next((each for each in self._result.periods if name in each), ())

    def _in_series(self, finding: Mapping[str, Any], row: pl.DataFrame) -> list[Plain]:
        """The finding in its series or along its row, and then the steps of a total that falls."""
        if (series := self.series(finding, row)) is None:
            return []
        periods = self._periods(name := finding["column"])
        axis = self._axis(name, np.empty(0, np.int64))
        axis["name"] = "its row" if periods else axis["name"]
        plots = [{"series": as_plain(series, finding), "column": axis, "wide": bool(periods)}]
        if finding["cause"] == "decrease":
            stepped = axis | {"name": "the change from each reading to the next"}
            plots.append(
                plots[0]
                | {"series": as_plain(steps(series), finding), "column": stepped, "steps": True}
            )
        return plots

    def picture(self, finding: Mapping[str, Any], row: pl.DataFrame) -> Plain | None:
        """Of the cause of a finding that was covered, if it has one."""
        if (name := finding["column"]) is None:
            return None
        if finding["cause"] in ("scale", "unit"):
            return None if finding[KEY] is None else self._two_scales(finding, row)
        if finding["cause"] == "typo" or finding["alternatives"]:
            meant = finding["alternatives"] or [finding["suggestion"]]
            texts = [self.spelled(name, each, LISTED_DIGITS) for each in (finding["value"], *meant)]
            return digits(texts[0], list(filter(None, texts[1:])))
        return None

    def _two_scales(self, finding: Mapping[str, Any], row: pl.DataFrame) -> Plain | None:
        """A block in time is set against its own series, since others may have any size."""
        name, sample = finding["column"], self.sample
        along = "row" if self._periods(name) else "column"
        if finding["kind"] == "time" and (series := self.series(finding, row)) is not None:
            others = series.filter(~pl.col("in_event"))["value"].to_numpy()
        else:
            along = "column"
            others = sample.values(name)[sample.normal & sample.in_group(finding.get("group"))]
        members = self._members(finding, pl.col(along) == finding[along])
        return two_scales(
            finding, members, others, "its row" if along == "row" else self.labels[name]
        )

    def _members(self, finding: Mapping[str, Any], where: pl.Expr) -> pl.DataFrame:
        """The worst findings of this one's event that meet a condition."""
        if finding[KEY] is None:
            return pl.DataFrame([finding], RAW_SCHEMA)
        own = pl.col(KEY) == pl.lit(finding[KEY], pl.UInt64)
        return self._result.found.top(MOST_DOTS, own & where)

    def plotted(self, finding: Mapping[str, Any], row: pl.DataFrame) -> list[str]:
        """The column that is judged, then any to set it against."""
        if finding["cause"] == "total":  # Even a right total stands far from its rows.
            return []
        names = [name for name in (finding["column"], finding["against"]) if name is not None]
        if finding["kind"] == "relation" and names:
            names = list(dict.fromkeys([*names, *finding.get("columns", ())]))[:2]
        if finding["column"] is None and names:
            layout = self._result.data.layout
            others = [layout.names[at] for at in layout.having("measure")[:MOST_COLUMNS]]
            names += self.likeness.telling(row, names[0], others)
        values = [self.sample.encoded(row, name)[0] for name in names]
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
            "at": plain_numbers(np.concatenate([self.sample.encoded(row, name) for name in names])),
            **dict(
                zip(marks, plain_numbers(np.array([finding[m] for m in marks], float)), strict=True)
            ),
        }


def plain_numbers(values: Floats) -> list[float | None]:
    """JSON has neither NaN nor infinity."""
    return [None if math.isnan(v) else v for v in np.clip(values, -LARGEST, LARGEST).tolist()]
