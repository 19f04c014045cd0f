"""Everything in a workbook that must follow when rows leave a sheet, or else forbids it."""

from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.xlsx.grid import cells_of, formula_of, letters, row_number
from farout.tables.xlsx.markup import local, named, rewrite_sheet
from farout.tables.xlsx.package import Package
from farout.tables.xlsx.references import Removal, filled, rows_of

FORMULA_TAGS = (
    "f",
    "formula",
    "formula1",
    "formula2",
    "definedName",
    "calculatedColumnFormula",
    "totalsRowFormula",
)
CHART_FOLDERS = ("xl/charts/", "xl/drawings/")


@dataclass
class CellFormulas:
    """Moves the references in the formulas of one sheet, taking its rows in order."""

    removal: Removal
    at_home: bool
    shared: dict[str | None, tuple[str, str]] = field(default_factory=dict)
    """The text and the cell of each formula that was filled down or across."""
    row: int = 0

    def follow(self, row: Element, *, dropped: bool = False) -> bool:
        self.row = row_number(row, self.row)
        for column, cell in cells_of(row).items():
            if (formula := formula_of(cell)) is None:
                continue
            address = f"{letters(column)}{self.row}"
            if formula.get("t") == "shared":
                self._spell_out(formula, address)
            elif self.at_home and "ref" in formula.attrib:
                self._move_array(formula, address)
            if formula.text and not dropped:
                formula.text = self.removal.formula(formula.text, at_home=self.at_home)
        return not dropped

    def _spell_out(self, formula: Element, address: str) -> None:
        """Give each cell its own formula, since they no longer move alike."""
        if formula.text and (self.at_home or self.removal.concerns(formula.text)):
            self.shared[formula.get("si")] = (formula.text, address)
        if first := self.shared.get(formula.get("si")):
            formula.text = filled(*first, address)
            for key in ("t", "si", "ref"):
                formula.attrib.pop(key, None)

    def _move_array(self, formula: Element, address: str) -> None:
        area = formula.attrib["ref"]
        if formula.get("t") != "array" or _is_cut(area, self.removal):
            raise _in_the_way(f"the array formula or data table at {address}")
        formula.set("ref", self.removal.areas(area))


def follow_on_sheet(root: Element, removal: Removal) -> None:
    """Move filters, merged cells, conditional formats, validations and links with their rows."""
    if named(root, "controls", "oleObjects"):
        raise _in_the_way("a form control or embedded object")
    for merged in named(root, "mergeCell"):
        if _is_cut(merged.attrib["ref"], removal):
            raise _in_the_way(f"the merged cell {merged.attrib['ref']}")
    follow_formulas(root, removal, at_home=True)
    _move_areas(root, removal)


def follow_in_table(table: Element, removal: Removal) -> None:
    follow_on_sheet(table, removal)
    around = int(table.get("headerRowCount", 1)) + int(table.get("totalsRowCount", 0))
    if len(rows_of(table.attrib["ref"])) <= around:
        raise _in_the_way("an Excel table that would have no rows")


def follow_elsewhere(package: Package, removal: Removal, with_formulas: set[str]) -> None:
    """Move the references in other sheets, in their Excel tables, and in charts."""
    sheets = package.sheets()
    home = sheets.pop(removal.sheet)
    _refuse_pinned(package, home, removal)
    for name in (
        name for sheet in sheets.values() for name in package.related(sheet, "table").values()
    ):
        with package.editing(name) as table:
            follow_formulas(table, removal, at_home=False)
    for name in with_formulas.intersection(sheets.values()):
        with package.open(name) as sheet:
            package.changed[name] = rewrite_sheet(
                sheet,
                CellFormulas(removal, at_home=False).follow,
                lambda root: follow_formulas(root, removal, at_home=False),
            )
    for name in package.archive.namelist():
        if name.startswith(CHART_FOLDERS) and name.endswith(".xml"):
            with package.editing(name) as chart:
                follow_formulas(chart, removal, at_home=name in _drawings(package, home))
    package.forget_calculation_order()


def follow_formulas(
    element: Element, removal: Removal, *, at_home: bool, only_row: int | None = None
) -> None:
    """In the element and all below it, before their own areas have moved."""
    tag = local(element.tag)
    if areas := element.get("sqref") or "".join(
        c.text or "" for c in element if local(c.tag) == "sqref"
    ):
        if at_home and not removal.areas(areas):
            return
        if tag in ("conditionalFormatting", "dataValidation"):
            only_row = rows_of(areas.split()[0])[0]
    if tag == "definedName":
        only_row = 0
    if element.text and tag in FORMULA_TAGS:
        element.text = removal.formula(element.text, at_home=at_home, only_row=only_row)
    # A link with an id leads out of the workbook, and its location is not a cell of ours.
    outward = tag == "hyperlink" and "id" in map(local, element.keys())
    for key in ("val",) if tag == "cfvo" else ("location", "textlink"):
        if (target := element.get(key)) and not outward:
            element.set(key, removal.formula(target, at_home=at_home))
    for child in element:
        follow_formulas(child, removal, at_home=at_home, only_row=only_row)


def _drawings(package: Package, sheet: str) -> list[str]:
    return list(package.related(sheet, "drawing").values())


def _move_areas(parent: Element, removal: Removal) -> None:
    """Move every area below this element, and remove whatever covered only dropped rows."""
    for child in list(parent):
        if local(child.tag) == "sheetViews":
            continue
        was_filled = _is_filled(child)
        _move_areas(child, removal)
        if not _move_own_area(child, removal) or (was_filled and not _is_filled(child)):
            parent.remove(child)
            if "count" in parent.attrib:
                parent.set("count", str(len(parent)))
    if local(parent.tag) == "table":
        _move_own_area(parent, removal)


def _is_filled(element: Element) -> bool:
    """Excel calls a workbook damaged if a list in it is empty."""
    if local(element.tag) == "sparklineGroup":
        return bool(named(element, "sparkline"))
    return len(element) > 0 or local(element.tag) == "autoFilter"


def _move_own_area(element: Element, removal: Removal) -> bool:
    """Whether any of the element's area is left."""
    for key in ("ref", "sqref"):
        if areas := element.get(key):
            element.set(key, removal.areas(areas))
            return bool(element.get(key))
    for child in element:
        if local(child.tag) == "sqref" and child.text:
            child.text = removal.areas(child.text)
            return bool(child.text)
    return True


def _refuse_pinned(package: Package, home: str, removal: Removal) -> None:
    """Comments and pivot tables keep their positions in places that are not edited here."""
    for kind, tag in (("comments", "comment"), ("pivotTable", "location")):
        for name in package.related(home, kind).values():
            for element in named(package.read(name), tag):
                if removal.moves(area := element.attrib["ref"]):
                    what = "comment" if kind == "comments" else "pivot table"
                    raise _in_the_way(f"the {what} at {area}")
    for name in package.archive.namelist():
        if name.startswith("xl/pivotCache/pivotCacheDefinition"):
            with package.editing(name) as cache:
                for source in named(cache, "worksheetSource", "rangeSet"):
                    if source.get("sheet") == removal.sheet and not _move_own_area(source, removal):
                        raise _in_the_way("a pivot table that would have no rows")


def _is_cut(area: str, removal: Removal) -> bool:
    """Whether an area of several rows loses any of them."""
    rows, left = rows_of(area), removal.area(area)
    return len(rows) > 1 and (left is None or len(rows_of(left)) < len(rows))


def _in_the_way(what: str) -> UnsafeEditError:
    return UnsafeEditError(f"Rows cannot be dropped from the workbook: {what} is in the way.")
