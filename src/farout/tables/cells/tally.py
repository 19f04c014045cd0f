"""One run of rows, converted under a guess at its columns, with what did not fit the guess."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.cells.foot import SUBTOTAL
from farout.tables.cells.kinds import Kind, strays
from farout.tables.cells.offsets import zone_of
from farout.tables.cells.spelling import MARK, MISSING, SIDE

Kinds = Mapping[str, Kind]
Places = Sequence[tuple[str, int]]
"""The file and the first line of each block."""

SHOWN = 5
"""How many faults of one sort a note lists by line."""
WITNESSES = 200
"""How many cells from beyond the sample may revise a column's guess."""


@dataclass(frozen=True)
class Cells:
    """Columns as a parser gave them: text, or already typed."""

    columns: Mapping[str, pl.Series]
    rows: int
    line_count: int
    lines: Ints | None = None
    """Each row's line in the block, from 0. None if every line is a row."""
    ragged: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows with the wrong number of fields. Their cells are null."""
    regular: bool = False
    """Whether one typed parse gave these, so that another reading needs no checks."""
    garbled: bool = False
    """Whether some bytes were not UTF-8, and were read as the replacement character."""

    def faults(self, rows: Ints, column: pl.Series | None = None) -> "Misfits":
        """These rows, the first few with their lines and their cells in a column of text."""
        shown = rows[:SHOWN]
        lines = shown if self.lines is None else self.lines[shown]
        texts = [""] * len(shown) if column is None else column.gather(shown)
        first = (("", int(n), text.strip()[:40]) for n, text in zip(lines, texts, strict=True))
        return Misfits(len(rows), tuple(first))


class Block(Protocol):
    """A run of rows in a file."""

    @property
    def path(self) -> Path | None: ...

    def cells(self, kinds: Kinds, regular: bool = False) -> Cells:
        """The columns that have a kind, and perhaps others. Each series is nameless, since
        Polars takes some names for patterns."""

    def lines(self) -> Ints:
        """Each row's line in the block, from 0."""


@dataclass(frozen=True)
class Misfits:
    count: int = 0
    first: tuple[tuple[str, int, str], ...] = ()
    """The file, line and text of the first few."""

    @classmethod
    def joined(cls, blocks: Sequence["Misfits"], places: Places) -> "Misfits":
        first = (
            (file, start + line, text)
            for block, (file, start) in zip(blocks, places, strict=True)
            for _, line, text in block.first
        )
        return cls(sum(block.count for block in blocks), tuple(islice(first, SHOWN)))


@dataclass(frozen=True)
class Tally:
    """How one column's cells fitted its kind."""

    values: int = 0
    strays: Misfits = Misfits()
    fractions: bool = False
    witnesses: tuple[str, ...] = ()
    """Cells that match the kind's `counterexample`, and so call for a new guess."""
    marks: int = 0
    """How many of the strays stand in for a number, as <0.05 does."""

    @classmethod
    def joined(cls, blocks: Sequence["Tally"], places: Places) -> "Tally":
        return cls(
            sum(block.values for block in blocks),
            Misfits.joined([block.strays for block in blocks], places),
            any(block.fractions for block in blocks),
            tuple(islice(chain.from_iterable(block.witnesses for block in blocks), WITNESSES)),
            sum(block.marks for block in blocks),
        )


@dataclass(frozen=True)
class Tallied:
    cells: Cells
    """Converted. Without its columns and lines if the table is not held."""
    consecutive: bool
    ragged: Misfits
    tallies: Mapping[str, Tally]
    subtotal_rows: Ints
    subtotals: Misfits
    texts: Mapping[str, pl.Series]
    """If the table is held, the columns whose text says more than their values."""


def without_values(cells: Cells, kinds: Kinds, rows: Ints) -> Mapping[str, pl.Series]:
    """The columns, with nothing but text left in these rows."""
    return {
        name: column if kinds[name].is_text or not len(rows) else column.clone().scatter(rows, None)
        for name, column in cells.columns.items()
        if name in kinds
    }


def tally_block(block: Block, kinds: Kinds, hold: bool, labels: str | None) -> Tallied:
    """`labels` is the column that names subtotals, if the table has any."""
    cells = block.cells(kinds)
    rows, subtotals = np.empty(0, np.int64), Misfits()
    if labels is not None and (column := cells.columns[labels]).dtype == pl.String:
        rows = column.str.contains(SUBTOTAL.pattern).arg_true().cast(pl.Int64).to_numpy()
        subtotals = cells.faults(rows, column)
        cells = replace(cells, columns=without_values(cells, kinds, rows))
    columns, tallies, texts = {}, {}, {}
    for name, kind in kinds.items():
        values = kind.convert(cells.columns[name])
        tallies[name] = _tally(cells, cells.columns[name], values, kind)
        if hold:
            columns[name] = values.rechunk()
        if hold and (tallies[name].strays.count or zone_of(kind.dtype)):
            texts[name] = cells.columns[name]
    kept = replace(cells, columns=columns, lines=cells.lines if hold else None)
    ragged = cells.faults(cells.ragged)
    return Tallied(kept, cells.lines is None, ragged, tallies, rows, subtotals, texts)


def _tally(cells: Cells, column: pl.Series, values: pl.Series, kind: Kind) -> Tally:
    tally = Tally(len(values) - values.null_count(), fractions=values.dtype.is_float())
    if column.dtype != pl.String:
        return tally
    if kind.counterexample and (matching := column.str.contains(kind.counterexample)).any():
        telling = column.filter(matching).str.strip_chars()
        telling = telling.filter(~telling.is_in(list(MISSING)))
        tally = replace(tally, witnesses=tuple(telling.head(WITNESSES)))
    if not kind.is_text and len(rows := strays(column, values)):
        words = column.gather(rows).str.strip_chars()
        marks = int((words.str.contains(MARK.pattern) | words.is_in(list(kind.marks))).sum())
        tally = replace(tally, strays=cells.faults(rows.to_numpy(), column), marks=marks)
        if kind.dtype.is_numeric() and not kind.style.minus:
            sided = words.filter(words.str.contains(SIDE)).head(WITNESSES)
            tally = replace(tally, witnesses=(*tally.witnesses, *sided))
    return tally
