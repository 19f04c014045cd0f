"""Decisions of format 1, in which one on the first row of a run stood for the whole run."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.engine.table import Table
from farout.findings.events import KEY
from farout.findings.store import Findings
from farout.findings.table import CELL
from farout.methods.time.timeline import Timeline
from farout.tables.source import Part, as_floats
from farout.text import counted, listed
from farout.treatment.decision import Decision
from farout.treatment.matching import Matched, identify

IN_RUN = pl.col("cause").is_in(["stuck", "level-shift"])
"""The only causes that had runs."""


def with_whole_runs(
    matched: Matched, found: Findings, table: Table, timeline: Timeline | None
) -> Matched:
    """With a decision on each cell of those runs, in place of the one on its first.

    As in that format, a cell with a decision of its own stays out of the run, and so does a row
    that is decided as a whole. A row that holds any decision is not dropped with the run.
    """
    old = {(row, each.column): each for row, each in matched.placed if each.run}
    if not old or timeline is None:
        return matched
    decided = {(row, each.column) for row, each in matched.placed}
    decided_rows, placed, said = {row for row, _ in decided}, list(matched.placed), []
    cells = pl.DataFrame(list(old), {"row": pl.Int64, "column": pl.String}, orient="row")
    for first, column, rest in _runs_from(cells, found.top(where=IN_RUN), table, timeline):
        decision = old[first, column]
        free = [
            row
            for row in rest
            if decided.isdisjoint([(row, column), (row, None)])
            if not (decision.action == "drop" and row in decided_rows)
        ]
        placed[placed.index((first, decision))] = first, replace(decision, run=False)
        action = "keep" if decision.action == "set" else decision.action
        placed += [
            (row, Decision(named, column, action, None, decision.note, copy))
            for row, (named, copy) in zip(free, identify(table, free), strict=True)
        ]
        said.append(f"{action} {column} in {counted(len(free), 'more row')}")
    note = f"Decisions from farout 0.2.0 on a run's first row cover that run: {listed(said)}."
    return replace(matched, placed=placed, remarks=[*matched.remarks, *[note] * bool(said)])


def _runs_from(
    cells: pl.DataFrame, in_runs: pl.DataFrame, table: Table, timeline: Timeline
) -> Iterator[tuple[int, str, list[int]]]:
    """Each of these cells at which a run starts, with the run's other rows.

    A shift that lasts is a finding about its step alone. Its run went on to the next shift, or to
    the end of the series.
    """
    for start in in_runs.join(cells, CELL, "semi", maintain_order="left").iter_rows(named=True):
        first, column = start["row"], start["column"]
        own, series = in_runs.filter(column=column), _series_of(first, column, table, timeline)
        earlier, later = np.split(series, [np.flatnonzero(series == first)[0]])
        if start["treatable"]:
            members = own.filter(pl.col(KEY) == pl.lit(start[KEY], pl.UInt64))["row"].to_numpy()
            if not np.isin(earlier, members).any():
                yield first, column, later[1:][np.isin(later[1:], members)].tolist()
        else:
            shifted = np.isin(later[1:], own.filter(cause="level-shift")["row"])
            yield first, column, later[1:][~np.logical_or.accumulate(shifted)].tolist()


def _series_of(row: int, column: str, table: Table, timeline: Timeline) -> Ints:
    """The rows of this row's series that have a reading, in time order."""
    (series,), _ = timeline.place(table.take([row]), row, 1)
    jobs = list(zip(table.source.parts, table.starts.tolist(), strict=False))
    parts = table.mapper(partial(_in_series, timeline, series, column), jobs, "Matching")
    return pl.concat(parts).sort("time", "row")["row"].to_numpy()


def _in_series(timeline: Timeline, wanted: int, column: str, job: tuple[Part, int]) -> pl.DataFrame:
    part, start = job
    series, time = timeline.place(part.read(timeline.columns), start, part.rows)
    values = as_floats(part.read([column]).to_series()).to_numpy()
    rows = np.flatnonzero((series == wanted) & ~np.isnan(time) & ~np.isnan(values))
    return pl.DataFrame({"row": rows + start, "time": time[rows]})
