"""One sheet of a workbook. All that fastexcel opens are read; only xlsx can be edited."""

import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from farout.arrays import Ints
from farout.errors import InputError, OptionError, first_line, hint
from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.rows import Row, Valued
from farout.tables.cells.shape import shape_of
from farout.tables.cells.survey import Run, Surveyor
from farout.tables.cells.tally import Cells, Kinds
from farout.tables.files.content import Stored
from farout.tables.files.formats import OLD_WORKBOOK
from farout.tables.files.options import Reading
from farout.tables.files.parts import FileSource
from farout.tables.xlsx.archive import checked, formula_notes, is_xlsx, ods_times
from farout.tables.xlsx.loaded import Grid
from farout.tables.xlsx.ods import TimeCell
from farout.text import listed

if TYPE_CHECKING:
    from fastexcel import ExcelReader

    from farout.tables.xlsx.sheet import SheetWriter

"""How an .xls file starts, and so does an .xlsx with a password."""
_FRONT_MATTER = re.compile(r"(?i)index|(?:table of )?contents?|toc|inhalt\w*|notes?|read ?me|cover")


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
    format: str = "xlsx"

    def editor(self, file: int, out: Path) -> "SheetWriter | None":
        """A workbook with macros must keep its extension, or Excel will not open it."""
        macros = self.path is not None and self.path.suffix.lower() == ".xlsm"
        suits = out.suffix.lower() == (".xlsm" if macros else ".xlsx")
        return self.original(file) if suits and self.format == "xlsx" else None

    def original(self, file: int) -> "SheetWriter":
        from farout.tables.xlsx.sheet import SheetWriter

        return SheetWriter(
            format=self.format,
            stored=self.stored,
            stamp=self.stamp,
            sheet=self.sheet,
            header=self.header,
            columns=self.positions,
            styles=self.styles,
            totals=self.totals,
        )

    @property
    def holds_more(self) -> bool:
        return True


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
        with stored.open() as stream:
            old = stream.read(len(OLD_WORKBOOK)) == OLD_WORKBOOK
        stored = stored if old else checked(stored)
        stamp, format = stored.stamp(), "xls" if old else _zipped_format(stored)
        times = ods_times(stored) if format == "ods" else {}
        with stored.open() as stream:
            book = read_excel(stream.read())
        sheet, grid = _chosen(book, times, reading, stored.name)
        notes = formula_notes(stored, sheet) if format == "xlsx" else []
    except (FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError) as error:
        reason = first_line(error)
        raise InputError(
            f"Cannot read {stored.name} as a workbook: {reason}. If it has a password, remove it."
        ) from None
    source = _table(stored, stamp, sheet, grid, reading)
    if reading.sheet is None and (others := [f'"{s}"' for s in book.sheet_names if s != sheet]):
        notes.insert(0, f'Read the sheet "{sheet}". For {listed(others)}, use --sheet.')
    return replace(source, format=format, notes=[*notes, *source.notes])


def _zipped_format(stored: Stored) -> str:
    if is_xlsx(stored):
        return "xlsx"
    with stored.open() as stream:
        return "ods" if "content.xml" in zipfile.ZipFile(stream).namelist() else "xlsb"


def _chosen(
    book: "ExcelReader", times: Mapping[str, Sequence[TimeCell]], reading: Reading, name: str
) -> tuple[str, Grid]:
    """The sheet that was asked for, or else the first that shows a table of numbers."""
    commas = reading.decimal == ","
    if reading.sheet is not None:
        sheet = _named(str(reading.sheet), book.sheet_names, name)
        return sheet, Grid.load(book, sheet, commas, times.get(sheet, ()))
    others: list[tuple[bool, str, Grid]] = []
    for sheet in book.sheet_names:
        grid = Grid.load(book, sheet, commas, times.get(sheet, ()))
        head, _ = grid.ends()
        valued = Valued(head)
        numbers = grid.visible and len(head) > 2 and bool(set(valued.sorts.values()) - {"date"})
        if numbers and not _is_index(sheet, head, valued, book.sheet_names):
            return sheet, grid
        if head and not (others and others[0][0] >= numbers):
            others = [(numbers, sheet, grid)]
    if not others:
        raise InputError(f"{name} is empty.")
    return others[0][1:]


def _is_index(sheet: str, rows: Sequence[Row], valued: Valued, sheets: Sequence[str]) -> bool:
    """Whether a sheet lists the others: by its name, or as its numbers only count its rows, or as
    most of its rows name one."""
    numbers = [each for row in rows if (each := valued.numbers(row))]
    counting = numbers == [[at] for at in range(1, len(numbers) + 1)] and len(valued.sorts) == 1
    names = sum(any(cell in sheets and cell != sheet for cell in row.cells) for row in rows)
    listing = 0 < len(numbers) <= 2 * names <= 2 * len(sheets)
    return bool(_FRONT_MATTER.fullmatch(sheet.strip())) or counting or listing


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
    elapsed = tuple(shape.names[at] for at in grid.elapsed)
    survey = Surveyor(
        name=stored.name,
        separator="",
        reading=replace(reading, wanted=reading.wanted + elapsed),
        unnamed=shape.unnamed,
        subtotals=shape.subtotals,
        headed=True,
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
        foot_total=shape.foot_total,
        reopen=partial(open_workbook, stored),
        styles={n: style for n, style in survey.styles.items() if body.is_text(positions[n])},
        **survey.described(),
    )
