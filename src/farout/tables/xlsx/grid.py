"""The rows and cells of a worksheet, whose positions the XML may give or leave implied."""

from functools import cache
from xml.etree.ElementTree import Element

from farout.tables.xlsx.markup import prefix


@cache
def letters(column: int) -> str:
    """The name of a column, counting from 0."""
    from openpyxl.utils import get_column_letter

    return get_column_letter(column + 1)


@cache
def column_number(name: str) -> int:
    from openpyxl.utils import column_index_from_string

    return column_index_from_string(name) - 1


def column_of(address: str) -> int:
    return column_number(address.rstrip("0123456789"))


def row_number(row: Element, previous: int) -> int:
    return int(row.get("r", previous + 1))


def cells_of(row: Element) -> dict[int, Element]:
    """The row's cells by column."""
    cells, column, tag = {}, -1, prefix(row) + "c"
    for cell in row:
        if cell.tag == tag:
            column = column_of(address) if (address := cell.get("r")) else column + 1
            cells[column] = cell
    return cells


def lay_out(row: Element, cells: dict[int, Element], number: int) -> None:
    """Make these the row's cells, and give the row and each cell its address."""
    row[:] = [cells[column] for column in sorted(cells)] + [
        other for other in row if other.tag != prefix(row) + "c"
    ]
    row.set("r", str(number))
    row.attrib.pop("spans", None)
    for column, cell in cells.items():
        cell.set("r", f"{letters(column)}{number}")


def formula_of(cell: Element) -> Element | None:
    return cell[0] if len(cell) and cell[0].tag == cell.tag[:-1] + "f" else None
