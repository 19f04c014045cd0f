"""Where references point once rows of a sheet are gone."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.xlsx.cells import MOST_ROWS

_COLUMN = r"\$?(?i:[A-Z]{1,2}|[A-W][A-Z]{2}|X[A-E][A-Z]|XF[A-D])\$?"
"""Up to XFD. Beyond it, a word such as YTD2024 is a name."""
AREA = re.compile(rf"({_COLUMN})(\d+)(?::({_COLUMN})(\d+))?|(\$?)(\d+):(\$?)(\d+)")
"""A cell, a block of cells, or whole rows."""
COLUMNS = re.compile(rf"{_COLUMN}:{_COLUMN}")
NAMED = re.compile(r"[^:]*|[^:]*\[.*\]", re.DOTALL)
"""A name, or part of an Excel table."""
RELATIVE_ROW = re.compile(r"(?<![$\d])\d+")


def is_area(text: str) -> bool:
    """Q20240101 looks like a cell, and is a name too."""
    return AREA.fullmatch(text) is not None and rows_of(text)[-1] <= MOST_ROWS


def rows_of(area: str) -> range:
    """The rows that an area such as "B2:C9" covers."""
    numbers = [int(number) for number in re.findall(r"\d+", area)] or [1, MOST_ROWS]
    return range(min(numbers), max(numbers) + 1)


@dataclass(frozen=True)
class Removal:
    """Rows that leave one sheet. References follow as they do when Excel deletes rows."""

    sheet: str
    rows: Sequence[int]
    """Ascending sheet rows."""

    def moved(self, row: int) -> int:
        return row - bisect_left(self.rows, row)

    def moves(self, area: str) -> bool:
        return rows_of(area)[-1] >= self.rows[0]

    def area(self, area: str) -> str | None:
        """The area afterwards, or None if all of it is gone."""
        if not (is_area(area) and (match := AREA.fullmatch(area))):
            return area
        left, _, right, _ = match.groups()[:4] if match[1] else match.groups()[4:]
        rows = rows_of(area)
        top, bottom = self.moved(rows[0]), rows[-1] - bisect_right(self.rows, rows[-1])
        if bottom < top:
            return None
        if right is None:
            return f"{left}{top}"
        return f"{left}{top}:{right}{MOST_ROWS if rows[-1] == MOST_ROWS else bottom}"

    def areas(self, areas: str) -> str:
        """A list of areas with spaces between, without those that are gone."""
        return " ".join(filter(None, map(self.area, areas.split())))

    def concerns(self, formula: str) -> bool:
        """Whether a formula that lives elsewhere may point into the sheet."""
        folded = formula.casefold().replace("''", "'")
        spans_sheets = re.search(r":[^!(),]*!", folded) is not None
        return self.sheet.casefold() in folded or "indirect(" in folded or spans_sheets

    def formula(self, formula: str, *, at_home: bool, only_row: int | None = None) -> str:
        """The formula afterwards. `at_home` says that a bare "A1" means the sheet's own cell.

        In a name or a conditional format, a row without $ is counted from each cell that uses it.
        Such a reference keeps its meaning only if it is to that cell's own row, `only_row`; 0 says
        that there is no such row.
        """

        def moved(sheet: str, area: str) -> str:
            if ":" in sheet:
                raise _unsafe(formula, "spans several sheets")
            name = sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet
            ours = name.casefold() == self.sheet.casefold() if sheet else at_home
            if only_row is not None and is_area(area) and (ours or at_home):
                relative = set(map(int, RELATIVE_ROW.findall(area)))
                if relative - ({only_row} if ours and at_home else set()):
                    raise _unsafe(formula, "counts rows from the cell that uses it")
            if not ours:
                return area
            if not (is_area(area) or COLUMNS.fullmatch(area) or NAMED.fullmatch(area)):
                raise _unsafe(formula, "cannot be followed")
            if (after := self.area(area)) is None:
                reference = f"{sheet}!{area}".removeprefix("!")
                raise _unsafe(formula, f"reads {reference}, which would be dropped")
            return after

        return _rewritten(formula, moved) if at_home or self.concerns(formula) else formula


def filled(formula: str, first: str, cell: str) -> str:
    """The formula of the cell `first`, as it reads when it is filled down or across to `cell`."""
    from openpyxl.formula.translate import Translator

    def moved(sheet: str, area: str) -> str:
        if is_area(area) or COLUMNS.fullmatch(area):
            return str(Translator(f"={area}", first).translate_formula(cell)[1:])
        if not NAMED.fullmatch(area):
            raise _unsafe(formula, "cannot be followed")
        return area

    return _rewritten(formula, moved)


def _rewritten(formula: str, change: Callable[[str, str], str]) -> str:
    """With the area of each reference changed, given its sheet as written and that area."""
    from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

    try:
        tokens = Tokenizer(f"={formula.removeprefix('=')}").items
    except (TokenizerError, IndexError):
        raise _unsafe(formula, "cannot be followed") from None
    before = [token.value for token in tokens]
    for token in tokens:
        if token.type == Token.FUNC and re.search(r"(?i):|^(INDIRECT|OFFSET)\(", token.value):
            raise _unsafe(formula, "works out which cells it reads")
        if token.subtype == Token.RANGE:
            sheet, mark, area = token.value.rpartition("!")
            token.value = sheet + mark + change(sheet, area)
    after = [token.value for token in tokens]
    return formula if after == before else "".join(after)


def _unsafe(formula: str, why: str) -> UnsafeEditError:
    shown = formula if len(formula) <= 80 else formula[:77] + "..."
    return UnsafeEditError(f"Rows cannot be dropped from the workbook: the formula ={shown} {why}.")
