"""Where references point once rows of a sheet are gone."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.xlsx.cells import MOST_ROWS

_COLUMN = r"\$?[A-Za-z]{1,3}\$?"
AREA = re.compile(rf"({_COLUMN})(\d+)(?::({_COLUMN})(\d+))?|(\$?)(\d+):(\$?)(\d+)")
"""A cell, a block of cells, or whole rows."""
UNMOVED = re.compile(rf"{_COLUMN}:{_COLUMN}|[^:]*|[^:]*\[.*\]", re.DOTALL)
"""Whole columns, a name, or part of an Excel table."""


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
        if not (match := AREA.fullmatch(area)):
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

    def formula(self, formula: str, *, at_home: bool) -> str:
        """The formula afterwards. `at_home` says that a bare "A1" means the sheet's own cell."""
        from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

        if not (at_home or self.concerns(formula)):
            return formula
        try:
            tokens = Tokenizer(f"={formula.removeprefix('=')}").items
        except (TokenizerError, IndexError):
            raise _unsafe(formula, "cannot be followed") from None
        before = [token.value for token in tokens]
        for token in tokens:
            if token.type == Token.FUNC and re.search(r"(?i):|^(INDIRECT|OFFSET)\(", token.value):
                raise _unsafe(formula, "works out which cells it reads")
            if token.subtype == Token.RANGE:
                token.value = self._reference(token.value, formula, at_home)
        after = [token.value for token in tokens]
        return formula if after == before else "".join(after)

    def _reference(self, reference: str, formula: str, at_home: bool) -> str:
        sheet, mark, area = reference.rpartition("!")
        if ":" in sheet:
            raise _unsafe(formula, "spans several sheets")
        name = sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet
        if not (name.casefold() == self.sheet.casefold() if mark else at_home):
            return reference
        if not (AREA.fullmatch(area) or UNMOVED.fullmatch(area)):
            raise _unsafe(formula, "cannot be followed")
        if (moved := self.area(area)) is None:
            raise _unsafe(formula, f"reads {reference}, which would be dropped")
        return sheet + mark + moved


def _unsafe(formula: str, why: str) -> UnsafeEditError:
    shown = formula if len(formula) <= 80 else formula[:77] + "..."
    return UnsafeEditError(f"Rows cannot be dropped from the workbook: the formula ={shown} {why}.")
