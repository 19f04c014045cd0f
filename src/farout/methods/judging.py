"""The one driver of judging: every partition's verdict, whether in memory, streamed or on Dask."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Array, Ints
from farout.engine.data import Data, Partition
from farout.engine.table import Table
from farout.findings.events import one_for_each_cell
from farout.findings.found import Found, shortlist
from farout.findings.naming import Naming
from farout.findings.store import Findings, Held, Piece, Spilled
from farout.findings.table import as_frame
from farout.tables.files.scratch import Scratch
from farout.tables.source import Part
from farout.threads import serial_blas

if TYPE_CHECKING:
    from farout.methods.protocol import Fitted, Recalled, Verdict


Ruling: TypeAlias = Callable[[Part], list[Found]]
"""Gives the findings that rules make from a part's own cells."""
_ByRow: TypeAlias = Callable[[Ints], Any]


class _JudgingJob(NamedTuple):
    partition: Partition
    part: Part
    start: int
    file: str | None
    ruling: Ruling
    recalled: "Recalled | None"


class _Outcome(NamedTuple):
    piece: Held
    verdict: "Verdict | None"
    in_unseen_groups: int


@dataclass(frozen=True, eq=False)
class Judged:
    findings: Findings
    verdicts: "list[Verdict]"
    """Of a table in memory, each partition's, with any scores and labels. Empty if streamed."""
    in_unseen_groups: int
    """Rows in groups that the fit never saw."""


@serial_blas()
def judge(
    fitted: "Fitted",
    table: Table,
    data: Data,
    rulings: Sequence[Ruling],
    naming: Naming,
) -> Judged:
    starts = table.starts.tolist()
    parts, recalled = table.source.parts, fitted.recalled(data) or repeat(None)
    jobs = map(_JudgingJob, data.partitions, parts, starts, table.files, rulings, recalled)
    groups = None if data.groups is None else pl.Series([*data.groups, None], dtype=pl.String)
    work = partial(_judged, fitted, table.source.durations, groups, naming, data.held)
    scratch = None if data.held else Scratch()
    pieces: list[Piece] = []
    verdicts, in_unseen_groups = [], 0
    for outcome in data.mapper(work, list(jobs), "Judging"):
        pieces.append(outcome.piece if scratch is None else Spilled(outcome.piece, scratch))
        verdicts += [] if outcome.verdict is None else [outcome.verdict]
        in_unseen_groups += outcome.in_unseen_groups
    return Judged(Findings(pieces), verdicts, in_unseen_groups)


@serial_blas()
def per_row(pieces: Iterable[Array], data: Data) -> Array:
    """Each partition's values as one array, which is on disk if the table is streamed."""
    if data.held:
        arrays = list(pieces)
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    with tempfile.TemporaryFile(prefix="farout-") as file:
        for piece in pieces:
            piece.tofile(file)
        file.flush()
        return np.asarray(np.memmap(file, piece.dtype, "r+"))


def _judged(
    fitted: "Fitted",
    durations: list[str],
    groups: pl.Series | None,
    naming: Naming,
    held: bool,
    job: _JudgingJob,
) -> _Outcome:
    found, verdict, codes = job.ruling(job.part), None, None
    ruled_cells = sum(len(each.row) for each in found if each.column is not None)
    if job.recalled:
        recalled_rows, recall = job.recalled
    else:
        batch = job.partition.load()
        verdict, codes = fitted.verdict(batch), batch.groups
        found, recalled_rows, recall = [*verdict.found, *found], np.empty(0, np.int64), list
    rows = np.concatenate([recalled_rows, *(each.row for each in found)], dtype=np.int64)
    by_row: dict[str, _ByRow] = {"lines": job.part.lines, "cells": partial(naming.cells, job.part)}
    if codes is not None:
        by_row["codes"] = codes.take
    if not held:  # Of the part, only what its findings need may outlive this call.
        needed = "codes" in by_row or naming != Naming() or job.part.lines(rows[:0]) is not None
        distinct = np.unique(rows) if needed else rows[:0]
        by_row = {name: partial(_looked_up, distinct, f(distinct)) for name, f in by_row.items()}
    piece = Held(
        rows + job.start,
        partial(_framed, recall, found, durations, job.start, job.file, groups, naming, by_row),
        bool(job.recalled) or any(each.event is not None for each in found),
    )
    if ruled_cells and ruled_cells < len(rows):
        piece = Held.of(one_for_each_cell(piece.unranked()))
    in_unseen_groups = 0 if codes is None else int(np.count_nonzero(codes < 0))
    return _Outcome(piece, verdict if held else None, in_unseen_groups)


def _looked_up(known: Ints, values: Ints | pl.DataFrame | None, rows: Ints) -> Any:
    return None if values is None else values[np.searchsorted(known, rows)]


def _framed(
    recall: Callable[[], Sequence[Found]],
    found: Sequence[Found],
    durations: list[str],
    start: int,
    file: str | None,
    groups: pl.Series | None,
    naming: Naming,
    by_row: Mapping[str, _ByRow],
    most: int | None,
) -> pl.DataFrame:
    found = [*recall(), *found]
    listed = found if most is None else shortlist(found, most)
    frame = as_frame(listed, start, by_row.get("codes", np.zeros_like))
    rows = frame.get_column("row").to_numpy() - start
    line = pl.lit(by_row["lines"](rows) if len(rows) else None, pl.Int64)
    frame = frame.with_columns(line=line)
    frame = frame.with_columns(**naming.fields(by_row["cells"](rows)))
    if durations:
        frame = frame.with_columns(duration=pl.col("column").is_in(durations))
    if file is not None:
        frame = frame.with_columns(file=pl.lit(file))
    if groups is not None:
        frame = frame.with_columns(group=groups.gather(by_row["codes"](rows)))
    return frame
