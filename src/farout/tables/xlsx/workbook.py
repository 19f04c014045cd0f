"""One sheet of an xlsx workbook."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from farout.arrays import Ints
from farout.errors import InputError, OptionError, hint
from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.rows import Valued
from farout.tables.cells.shape import shape_of
from farout.tables.cells.survey import Run, Surveyor
from farout.tables.cells.tally import Cells, Kinds
from farout.tables.files.content import Stored
from farout.tables.files.options import Reading
from farout.tables.files.parts import FileSource
from farout.tables.xlsx.archive import check_workbook, formula_notes
from farout.tables.xlsx.loaded import Grid
from farout.text import listed

if TYPE_CHECKING:
    from fastexcel import ExcelReader


@dataclass(frozen=True, kw_only=True)
class SheetSource(FileSource):
    """Its one part's lines are the sheet's rows."""

    path: Path | None
    """None for a pipe."""
    stored: Stored
    stamp: tuple[int, int]
    """The workbook's, from before it was read."""
    sheet: str
    header: int | None
    """The sheet's row that has the names."""
    positions: Mapping[str, int]
    """Each column's position in the sheet, from 1."""
    totals: bool
    styles: Mapping[str, NumberStyle]
    """Of the columns whose numbers are mostly stored as text."""


@dataclass(frozen=True)
class _SheetBlock:
    path: Path | None
    grid: Grid
    positions: Mapping[str, int]

    def cells(self, kinds: Kinds, regular: bool = False) -> Cells:
        columns = {
            name: self.grid.column(self.positions[name], kind.style.decimal)
            for name, kind in kinds.items()
        }
        return Cells(columns, len(self.grid.lines), 0, self.grid.lines)

    def lines(self) -> Ints:
        return self.grid.lines


def open_workbook(stored: Stored, reading: Reading) -> SheetSource:
    from fastexcel import FastExcelError, read_excel

    try:
        stamp = stored.stamp()
        check_workbook(stored)
        with stored.open() as stream:
            book = read_excel(stream.read())
        sheet, grid = _chosen(book, reading, stored.name)
        notes = formula_notes(stored, sheet)
    except (FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot read {stored.name} as a workbook: {reason}.") from None
    source = _table(stored, stamp, sheet, grid, reading)
    if reading.sheet is None and (others := [f'"{s}"' for s in book.sheet_names if s != sheet]):
        notes.insert(0, f'Read the sheet "{sheet}". For {listed(others)}, use --sheet.')
    return replace(source, notes=[*notes, *source.notes])


def _chosen(book: "ExcelReader", reading: Reading, name: str) -> tuple[str, Grid]:
    """The sheet that was asked for, or else the first that shows a table of numbers."""
    commas = reading.decimal == ","
    if reading.sheet is not None:
        sheet = _named(str(reading.sheet), book.sheet_names, name)
        return sheet, Grid.load(book, sheet, commas)
    first = None
    for sheet in book.sheet_names:
        grid = Grid.load(book, sheet, commas)
        head, _ = grid.ends()
        if grid.visible and len(head) > 2 and set(Valued(head).sorts.values()) - {"date"}:
            return sheet, grid
        if first is None and head:
            first = sheet, grid
    if first is None:
        raise InputError(f"{name} is empty.")
    return first


def _named(asked: str, sheets: Sequence[str], name: str) -> str:
    alike = (sheet for sheet in sheets if sheet.strip().casefold() == asked.strip().casefold())
    if sheet := next(alike, None):
        return sheet
    if asked.isdecimal() and 1 <= int(asked) <= len(sheets):
        return sheets[int(asked) - 1]
    raise OptionError(f'No sheet "{asked}" in {name}. {hint(asked, sheets)}')


def _table(
    stored: Stored, stamp: tuple[int, int], sheet: str, grid: Grid, reading: Reading
) -> SheetSource:
    head, tail = grid.ends()
    complete = len(head) + len(tail) == len(grid.lines)
    name = f'Sheet "{sheet}" of {stored.name}'
    shape = shape_of(head, tail, complete, reading, name, place="row", width=len(grid.texts))
    body = grid.between(shape.last_above, shape.first_below)
    positions = {name: at for at, name in enumerate(shape.names)}
    survey = Surveyor(
        name=stored.name,
        separator="",
        decimal=reading.decimal,
        wanted=reading.wanted,
        unnamed=shape.unnamed,
        subtotals=shape.subtotals,
        place="row",
    ).survey(
        [Run(stored.name, 0, [_SheetBlock(stored.path, body, positions)])],
        {name: body.sample(at) for name, at in positions.items()},
    )
    [[part]] = survey.parts
    return SheetSource(
        name=stored.name,
        parts=[part],
        notes=shape.notes + survey.notes,
        path=stored.path,
        stored=stored,
        stamp=stamp,
        sheet=sheet,
        header=shape.header.line if shape.header else None,
        positions={name: grid.first_column + positions[name] for name in survey.kinds},
        totals=shape.totals,
        styles={n: style for n, style in survey.styles.items() if body.is_text(positions[n])},
        **survey.described(),
    )
