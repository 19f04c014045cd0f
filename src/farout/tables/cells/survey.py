"""The pass over every row that confirms or revises the guess made from a sample."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from farout.arrays import Ints
from farout.errors import InputError
from farout.tables.cells.guessing import Sample, among, as_text, guess, too_wordy
from farout.tables.cells.kinds import Kind, too_many_strays
from farout.tables.cells.meaning import named_as_key
from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.rows import HEAD_ROWS
from farout.tables.cells.spelling import MARK
from farout.tables.cells.tally import (
    Block,
    Kinds,
    Misfits,
    Places,
    Tallied,
    Tally,
    tally_block,
    without_values,
)
from farout.tables.files.options import Reading
from farout.tables.source import FramePart, is_quantity
from farout.text import counted, listed
from farout.threads import Mapper, on_threads

_CODE = re.compile(r"(?![OI][0-9]{1,3}$)[A-Z]{1,3}-?[0-9]+[A-Z]?|[0-9]{4,}[A-Z]{1,2}")
"""Such as C1 or 85123A, among codes that are mostly digits. O5 and I20 are mistyped numbers."""


class Run(NamedTuple):
    """The blocks of one file."""

    name: str
    first_line: int
    blocks: Sequence[Block]


@dataclass(frozen=True, eq=False)
class SurveyedPart:
    block: Block
    kinds: Kinds
    rows: int
    first_line: int
    consecutive: bool
    """Whether every line is a row."""
    regular: bool
    subtotals: Ints
    """The rows whose values are left unread."""
    frame: pl.DataFrame | None = None
    offsets: Ints | None = None
    """Each row's line in the block, if the part is held."""
    texts: Mapping[str, pl.Series] = field(default_factory=dict)
    """If the part is held, the cells of the columns that have offsets or strays."""

    @property
    def path(self) -> Path | None:
        return self.block.path

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if self.frame is not None:
            return FramePart(self.frame).read(columns)
        kinds = self.kinds if columns is None else {name: self.kinds[name] for name in columns}
        if not kinds:
            return pl.DataFrame()
        cells = without_values(self.block.cells(kinds, self.regular), kinds, self.subtotals)
        return _frame({name: kind.convert(cells[name]) for name, kind in kinds.items()}, kinds)

    def written(self, name: str) -> pl.Series:
        if name in self.texts:
            return self.texts[name]
        cells = self.block.cells({name: Kind("text")}, self.regular)
        return without_values(cells, self.kinds, self.subtotals)[name]

    def lines(self, rows: Ints) -> Ints:
        if self.consecutive or not len(rows):
            return rows + self.first_line
        offsets = self.block.lines() if self.offsets is None else self.offsets
        return offsets[rows] + self.first_line


@dataclass(frozen=True)
class Survey:
    kinds: Kinds
    decimal: str
    parts: list[list[SurveyedPart]]
    """For each run."""
    notes: list[str]

    @property
    def styles(self) -> dict[str, NumberStyle]:
        return {name: kind.style for name, kind in self.kinds.items() if is_quantity(kind.dtype)}

    def described(self) -> dict[str, Any]:
        """The `schema` and `places` of a source."""
        return {
            "schema": pl.Schema({name: kind.dtype for name, kind in self.kinds.items()}),
            "places": {name: k.style.places for name, k in self.kinds.items() if k.rounded},
        }


@dataclass(frozen=True, kw_only=True)
class Surveyor:
    name: str
    """What messages call the table."""
    reading: Reading
    separator: str = ","
    unnamed: Collection[str] = ()
    """Columns to leave out if they are empty."""
    numbers: Collection[str] = ()
    """Columns that hold numbers, however many of their cells are words."""
    given: Kinds | None = None
    """Columns whose kind the file states."""
    subtotals: str | None = None
    """The column that names subtotals, if there are any."""
    headed: bool = False
    """Whether the names are in a row of the file, so that a second table may bring its own."""
    place: str = "line"
    hold: bool = True
    mapper: Mapper = on_threads

    def survey(self, runs: Sequence[Run], sample: Sample) -> Survey:
        """Read every block; and again, which is rare, if the rows overturn the sample's guess."""
        blocks = [block for run in runs for block in run.blocks]
        sure = among([*self.numbers, *self.reading.wanted, *self.reading.numbers], sample)
        sure |= {n for n, known in self.reading.notations.items() if known.family == "dates"}
        kinds, decimal = self._guess(sample)
        heard: set[tuple[str, str | None]] = set()
        while True:
            work = partial(tally_block, kinds=kinds, hold=self.hold, labels=self.subtotals)
            tallied = list(self.mapper(work, blocks, "Reading"))
            places = _places(runs, tallied)
            tallies = {n: Tally.joined([t.tallies[n] for t in tallied], places) for n in kinds}
            guessed = kinds
            shown = {(n, kinds[n].counterexample) for n, t in tallies.items() if t.witnesses}
            if late := shown - heard:
                heard |= late
                new = {n: sorted({*tallies[n].witnesses} - {*sample[n]}) for n, _ in late}
                sample = {n: [*cells, *new.get(n, ())] for n, cells in sample.items()}
                guessed, decimal = self._guess(sample)
            before = kinds
            kinds = {n: _revised(n, kinds[n], guessed[n], tallies[n], n in sure) for n in kinds}
            if all(kind.reads_like(before[name]) for name, kind in kinds.items()):
                break
            del tallied
        kinds = {
            name: replace(kind, strays=tuple(text for _, _, text in tallies[name].strays.first))
            for name, kind in kinds.items()
            if tallies[name].values or name not in self.unnamed
        }
        self._refuse_ambiguous(kinds)
        self._refuse_second_header(kinds, tallies)
        parts = (
            self._part(block, kinds, each, line)
            for block, each, (_, line) in zip(blocks, tallied, places, strict=True)
        )
        return Survey(
            kinds,
            decimal or ".",
            [[next(parts) for _ in run.blocks] for run in runs],
            self._notes(kinds, tallies, tallied, places),
        )

    def _guess(self, sample: Sample) -> tuple[Kinds, str | None]:
        kinds, decimal = guess(sample, self.separator, self.reading, self.numbers)
        return {**kinds, **(self.given or {})}, decimal

    def _refuse_ambiguous(self, kinds: Kinds) -> None:
        for name, kind in kinds.items():
            if (cell := kind.ambiguous) and kind.family == "dates":
                raise InputError(
                    f'Column "{name}" of {self.name} is ambiguous: in {cell}, the day or the month '
                    "may come first, and the model has not seen which. Write the year first."
                )
            if cell:
                mark, other = ",." if "," in cell else ".,"
                raise InputError(
                    f'Column "{name}" of {self.name} is ambiguous: its numbers look like {cell}. '
                    f'Give --decimal "{other}" if that is {cell.replace(mark, "")}, or '
                    f'--decimal "{mark}" if the mark is a decimal one.'
                )

    def _refuse_second_header(self, kinds: Kinds, tallies: Mapping[str, Tally]) -> None:
        """One that lies between the rows that were sampled has a word in every column of values."""
        valued = [name for name, kind in kinds.items() if not kind.is_text]
        if not self.headed or self.reading.footer is not None or len(valued) < 2:
            return
        rows: dict[tuple[str, int], list[str]] = {}
        for name in valued:
            for file, line, text in tallies[name].strays.first:
                if (
                    kinds[name].strays.count(text) == 1
                    and not MARK.match(text)
                    and line > HEAD_ROWS
                ):
                    rows.setdefault((file, line), []).append(text)
        for (file, line), words in rows.items():
            if len(set(words)) == len(valued) and words != valued:
                raise InputError(
                    f"{file} seems to hold a second table, with the names {listed(words)} on "
                    f"{self.place} {line:,}. Save each table by itself, or give --footer 0 to read "
                    "all rows as one."
                )

    def _part(self, block: Block, kinds: Kinds, tallied: Tallied, line: int) -> SurveyedPart:
        cells = tallied.cells
        frame = _frame(cells.columns, kinds) if self.hold else None
        return SurveyedPart(
            block,
            kinds,
            cells.rows,
            line,
            tallied.consecutive,
            cells.regular,
            tallied.subtotal_rows,
            frame,
            cells.lines,
            tallied.texts,
        )

    def _notes(
        self, kinds: Kinds, tallies: Mapping[str, Tally], tallied: Sequence[Tallied], places: Places
    ) -> list[str]:
        notes = []
        ragged = Misfits.joined([each.ragged for each in tallied], places)
        if ragged.count > max(1, sum(each.cells.rows for each in tallied) / 2) and not self.numbers:
            raise InputError(
                f"Most rows of {self.name} do not have as many fields as its header: "
                f"{self._where(ragged)}. Name the --separator or the --header line."
            )
        if any(each.cells.garbled for each in tallied):
            notes.append(
                "Some bytes are not UTF-8, and read as \ufffd. If many, give the --encoding."
            )
        if ragged.count:
            notes.append(
                f"Kept but did not read {counted(ragged.count, 'row')} with the wrong number of "
                f"fields: {self._where(ragged)}."
            )
        if (sums := Misfits.joined([each.subtotals for each in tallied], places)).count:
            notes.append(
                f"Kept but did not read {counted(sums.count, 'row')} of totals among the records: "
                f"{self._where(sums)}. To read all rows: --footer 0."
            )
        for name, kind in kinds.items():
            if kind.note:
                notes.append(f'Column "{name}" is read as text: {kind.note}.')
            elif (strays := tallies[name].strays).count:
                unit = f" in {kind.style.unit}" if kind.style.unit else ""
                notes.append(
                    f'Column "{name}" holds {kind.family}{unit}, so {counted(strays.count, "cell")}'
                    f" read as missing: {self._where(strays)}."
                )
        return notes

    def _where(self, faults: Misfits) -> str:
        shown = [
            (f'"{text}" on ' if text else "")
            + f"{self.place} {line}"
            + (f" of {file}" if file != self.name else "")
            for file, line, text in faults.first
        ]
        more = faults.count - len(shown)
        return listed([*shown, f"{more:,} more"] if more else shown)


def _revised(name: str, kind: Kind, guessed: Kind, tally: Tally, sure: bool) -> Kind:
    """The kind after every row was read as `kind`. A `sure` column never turns to text."""
    if kind.is_text and not kind.counterexample:
        return kind
    if not guessed.reads_like(kind):
        return guessed
    if not sure:
        words = tally.strays.count - tally.marks
        codes = {text for _, _, text in tally.strays.first if _CODE.fullmatch(text)}
        if kind.dtype.is_integer() and words and named_as_key(name, bool(codes)):
            return Kind("numbers")
        if kind.dtype.is_integer() and len(codes) > 1:
            return as_text(f'it holds codes such as "{min(codes)}"', "numbers")
        if too_many_strays(words, words + tally.values):
            return too_wordy(tally.strays.first[0][2])
    return replace(guessed, dtype=pl.Float64()) if tally.fractions else guessed


def _places(runs: Sequence[Run], tallied: Sequence[Tallied]) -> Places:
    places: list[tuple[str, int]] = []
    for run in runs:
        line = run.first_line
        for _ in run.blocks:
            places.append((run.name, line))
            line += tallied[len(places) - 1].cells.line_count
    return places


def _frame(columns: Mapping[str, pl.Series], kinds: Kinds) -> pl.DataFrame:
    typed = (
        (columns[name] if columns[name].dtype == kind.dtype else columns[name].cast(kind.dtype))
        for name, kind in kinds.items()
    )
    return pl.DataFrame(dict(zip(kinds, typed, strict=True)))
