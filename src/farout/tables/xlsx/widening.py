"""A filter or an Excel table takes in the added columns, or sorting would leave them behind."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement

from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.xlsx.grid import column_of, letters
from farout.tables.xlsx.markup import named, prefix
from farout.tables.xlsx.references import rows_of


@dataclass(frozen=True)
class Widening:
    rows: range
    """The sheet's rows that get cells, from the header if there is one."""
    first: int
    """The first added column, from 0."""
    names: Sequence[str]

    def area(self, area: str) -> str:
        """As it is if it lies above or below the rows. Raises unless it ends just before them."""
        rows, corner = rows_of(area), area.rpartition(":")[2]
        if rows[-1] < self.rows[0] or rows[0] > self.rows[-1]:
            return area
        beside = ":" in area and column_of(corner.replace("$", "")) == self.first - 1
        if not (beside and self.names and rows[0] == self.rows[0]):
            raise _refusal(area)
        last = letters(self.first + len(self.names) - 1)
        return area.removesuffix(corner) + corner.replace(letters(self.first - 1), last)

    def filters(self, root: Element) -> None:
        for element in named(root, "autoFilter"):
            element.set("ref", self.area(element.attrib["ref"]))

    def table(self, table: Element) -> None:
        if (wider := self.area(area := table.attrib["ref"])) == area:
            return
        (columns,) = named(table, "tableColumns")
        taken = {column.attrib["name"].casefold() for column in columns}
        if "tableType" in table.attrib or taken & {name.casefold() for name in self.names}:
            raise _refusal(area)  # A query fills it, or Excel would call the names damaged.
        table.set("ref", wider)
        self.filters(table)
        last = max(int(column.attrib["id"]) for column in columns)
        for number, name in enumerate(self.names, last + 1):
            SubElement(columns, prefix(columns) + "tableColumn", id=str(number), name=name)
        columns.set("count", str(len(columns)))

    def filter_name(self, workbook: Element, sheet: str) -> None:
        """Excel keeps a filter's area in a hidden name too."""
        position = [each.get("name") for each in named(workbook, "sheet")].index(sheet)
        for name in named(workbook, "definedName"):
            own = (name.get("name"), name.get("localSheetId")) == (
                "_xlnm._FilterDatabase",
                str(position),
            )
            tab, mark, area = (name.text or "").rpartition("!")
            if own and area.endswith(f"${letters(self.first - 1)}${rows_of(area)[-1]}"):
                name.text = tab + mark + self.area(area)


def _refusal(area: str) -> UnsafeEditError:
    return UnsafeEditError(
        f"Columns cannot be added to the workbook: the Excel table or filter at {area} cannot take "
        "them in, so sorting would part them from their rows."
    )
