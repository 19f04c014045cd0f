"""Changes to one sheet of a workbook, made in its XML so that all else stays as it is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, fromstring

from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.xlsx import dropping
from farout.tables.xlsx.cells import MOST_COLUMNS
from farout.tables.xlsx.grid import cells_of, column_of, formula_of, lay_out, letters, row_number
from farout.tables.xlsx.markup import local, named, prefix, rewrite_sheet
from farout.tables.xlsx.package import WORKBOOK, Package
from farout.tables.xlsx.references import Removal, rows_of
from farout.tables.xlsx.widening import Widening

FORMULA = re.compile(rb"<(\w+:)?(f|formula\d?)[\s>/]")
LINK = re.compile(rb"\slocation=|cfvo ")
BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")
"""The format fixes the order of a workbook's elements, and calcPr comes next after these."""


@dataclass(frozen=True)
class SheetChanges:
    """Cells are given as their `contents`, where None is an empty cell."""

    sheet: str
    edited: Mapping[int, Mapping[int, str | None]]
    """By sheet row, then by column from 0."""
    dropped: Sequence[int]
    added: Mapping[int, Sequence[str | None]]
    """By sheet row: cells to put to the right of all that these rows hold."""
    names: Sequence[str] = ()
    """Of the added columns, if they have a header."""


def edit_workbook(package: Package, changes: SheetChanges) -> bool:
    """Make the changes, and say whether the stored value of a formula may now be stale."""
    if not (changes.edited or changes.dropped or changes.added):
        return False
    sheets = package.sheets()
    home = sheets[changes.sheet]
    with_formulas, with_links = _holding(package, list(sheets.values()), FORMULA, LINK)
    removal = Removal(changes.sheet, changes.dropped) if changes.dropped else None
    first_free = _first_free_column(package, home, changes)
    rows = range(min(changes.added, default=0), max(changes.added, default=0) + 1)
    widening = Widening(rows, first_free, changes.names) if changes.added else None
    editor = _SheetEditor(changes, removal, first_free, widening)
    with package.open(home) as sheet:
        package.changed[home] = rewrite_sheet(sheet, editor.each_row, editor.the_rest)
    for name in package.related(home, "table").values():
        with package.editing(name) as table:
            if widening:
                widening.table(table)
            if removal:
                dropping.follow_in_table(table, removal)
    if removal:
        dropping.follow_elsewhere(package, removal, with_formulas | with_links)
    stale = bool(with_formulas and (changes.edited or changes.dropped))
    with package.editing(WORKBOOK) as workbook:
        if widening:
            widening.filter_name(workbook, changes.sheet)
        if removal:
            dropping.follow_formulas(workbook, removal, at_home=False)
        if stale:
            _recalculate_on_opening(workbook)
    return stale


@dataclass
class _SheetEditor:
    changes: SheetChanges
    removal: Removal | None
    first_free: int
    widening: Widening | None
    row: int = 0
    filled: list[str] = field(default_factory=list)
    """The areas that array formulas fill; only the first cell of each shows the formula."""

    def __post_init__(self) -> None:
        self.dropped = set(self.changes.dropped)
        self.formulas = self.removal and dropping.CellFormulas(self.removal, at_home=True)

    def each_row(self, row: Element) -> bool:
        self.row = row_number(row, self.row)
        if self.formulas and not self.formulas.follow(row, dropped=self.row in self.dropped):
            return False
        cells = cells_of(row)
        self._edit(row, cells)
        number = self.removal.moved(self.row) if self.removal else self.row
        if number != self.row or self.row in self.changes.edited or self.row in self.changes.added:
            lay_out(row, cells, number)
        return True

    def the_rest(self, root: Element) -> None:
        if self.widening:
            self.widening.filters(root)
        if self.removal:
            dropping.follow_on_sheet(root, self.removal)
        if self.changes.added:
            last = self.first_free + max(map(len, self.changes.added.values())) - 1
            for extent in named(root, "dimension"):
                first, _, corner = extent.attrib["ref"].partition(":")
                right = max(last, column_of(corner or first))
                extent.set("ref", f"{first}:{letters(right)}{rows_of(corner or first)[-1]}")

    def _edit(self, row: Element, cells: dict[int, Element]) -> None:
        for formula in map(formula_of, cells.values()):
            if formula is not None and formula.get("t") in ("array", "dataTable"):
                self.filled.append(formula.get("ref", "A1"))
        self.filled = [area for area in self.filled if rows_of(area)[-1] >= self.row]
        for column, content in self.changes.edited.get(self.row, {}).items():
            cell = cells.setdefault(column, Element(prefix(row) + "c"))
            if formula_of(cell) is not None or any(_spans(area, column) for area in self.filled):
                raise UnsafeEditError(
                    f'Cell {letters(column)}{self.row} of sheet "{self.changes.sheet}" holds a '
                    "formula, which a new value would destroy."
                )
            _fill(cell, content)
        for column, content in enumerate(self.changes.added.get(self.row, ()), self.first_free):
            if content is not None:
                _fill(cells.setdefault(column, Element(prefix(row) + "c")), content)


def _fill(cell: Element, content: str | None) -> None:
    """Replace what the cell holds, and keep its format."""
    new = fromstring(f"<c{content or '/>'}")
    for element in new.iter():
        element.tag = prefix(cell) + element.tag
    cell.attrib = {key: value for key, value in cell.items() if key in ("r", "s")} | new.attrib
    cell[:] = new


def _spans(area: str, column: int) -> bool:
    left, _, right = area.partition(":")
    return column_of(left) <= column <= column_of(right or left)


def _first_free_column(package: Package, home: str, changes: SheetChanges) -> int:
    """Notes may stand beside the table, and added columns must not cover them."""
    if not changes.added:
        return 0
    number = last = 0

    def measure(row: Element) -> bool:
        nonlocal number, last
        number = row_number(row, number)
        if number in changes.added:
            last = max([last, *(column for column, cell in cells_of(row).items() if len(cell))])
        return False

    with package.open(home) as sheet:
        rewrite_sheet(sheet, measure, lambda _: None)
    if last + max(map(len, changes.added.values())) >= MOST_COLUMNS:
        raise UnsafeEditError(f'Sheet "{changes.sheet}" has no room for more columns.')
    return last + 1


def _holding(package: Package, parts: list[str], *patterns: re.Pattern[bytes]) -> list[set[str]]:
    """For each pattern, the parts in which it occurs."""
    found: list[set[str]] = [set() for _ in patterns]
    for name in parts:
        content = package.archive.read(name)
        for pattern, names in zip(patterns, found, strict=True):
            if pattern.search(content):
                names.add(name)
    return found


def _recalculate_on_opening(workbook: Element) -> None:
    if not named(workbook, "calcPr"):
        at = max(at for at, child in enumerate(workbook) if local(child.tag) in BEFORE_CALCULATION)
        workbook.insert(at + 1, Element(prefix(workbook) + "calcPr"))
    named(workbook, "calcPr")[0].set("fullCalcOnLoad", "1")
