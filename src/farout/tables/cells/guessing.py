"""Each column's kind, guessed from a sample of its cells."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from farout.caching import cached_property
from farout.tables.cells.dates import date_format, month_first
from farout.tables.cells.kinds import Kind, too_many_strays
from farout.tables.cells.numbers import Spellings, commonest, style_of
from farout.tables.cells.spelling import (
    CURRENCY,
    ERRORS,
    MISSING,
    MISSING_TEXT,
    examples,
    may_scale,
    spelling_of,
)
from farout.text import listed

Sample = Mapping[str, Sequence[str]]
"""Some cells of each column, without padding."""

CODE = r"^\s*0[0-9]+\s*$"
"""Digits with a leading zero, which a number would lose."""
RARE_CODES = Kind("numbers", note="a few of its cells have a leading zero, as codes do")
"""Said aloud, because those cells might be slips in a column that should be judged."""
_MARKED = r"[0-9][.,][0-9]"
_TELLING_MARK = (
    r"[.,][0-9]{1,2}(?:[^0-9]|$)|[.,][0-9]{4}|(?:^|[^0-9.,])0[.,]|[0-9]{4}[.,]|[.,].*[.,]"
)
_PAST_TWELVE = r"^\s*(?:[0-9]{1,2}[-/])?(?:1[3-9]|[23][0-9])[-/]"


class _Evidence:
    """What a sample shows of one column."""

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        every = examples([cell for cell in cells if cell not in ERRORS])
        self.missing = commonest(((cell, n) for cell, n in every if cell in MISSING), "")
        self.written = [(cell, count) for cell, count in every if cell not in MISSING]
        self.filled = sum(count for _, count in self.written)
        self.spellings: Spellings = [
            (spelling, count) for cell, count in self.written if (spelling := spelling_of(cell))
        ]

    @cached_property
    def unit(self) -> str:
        """A currency counts even if only the first row shows it, as in accounts."""
        usual = commonest(((each.unit, count) for each, count in self.spellings), "")
        money = ((each.unit, n) for each, n in self.spellings if CURRENCY.fullmatch(each.unit))
        return usual or commonest(money, "")

    @cached_property
    def numbers(self) -> Spellings:
        return [
            (each, count)
            for each, count in self.spellings
            if each.unit == self.unit
            or (not each.unit and (not may_scale(self.unit) or not each.digits.strip("0.,")))
        ]

    def mostly(self, count: int) -> bool:
        return count > 0 and not too_many_strays(self.filled - count, self.filled)

    @cached_property
    def numeric(self) -> bool:
        # 50-, 55-, 60- are age bands, not negatives with a trailing sign.
        bands = all(each.after == "-" and each.digits.isdecimal() for each, _ in self.numbers)
        count = sum(count for _, count in self.numbers)
        # 1Fam among Duplex and Twnhs is a level of a category, not a quantity of Fam.
        level = self.unit.isalpha() and count < self.filled and self._one_number
        return not (bands or level) and self.mostly(count)

    @property
    def _one_number(self) -> bool:
        return len({cell for cell in self.cells if spelling_of(cell)}) <= 2 < self.filled / 5

    def undecided(self, mark: str) -> int:
        """The count of cells such as 1,234, whose one mark could be either kind."""
        return sum(n for each, n in self.numbers if each.decimals == ".," and mark in each.digits)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark, if the column itself shows it."""
        point, comma = (sum(n for each, n in self.numbers if each.decimals == m) for m in ".,")
        # One 12,5 among many like 1.234 is a slip, not a sign that the points mark thousands.
        if comma > point and (comma > self.undecided(".") / 10 or self._groups_with_points):
            return ","
        return "." if point else None

    @property
    def _groups_with_points(self) -> bool:
        return any(each.decimals == "," and "." in each.digits for each, _ in self.numbers)


def guess(
    sample: Sample, separator: str, decimal: str | None, numbers: Collection[str] = ()
) -> tuple[dict[str, Kind], str | None]:
    """The kinds, and the table's decimal mark if it was given or its columns agree on one.

    The columns in `numbers` are known to hold numbers, whatever else the sample shows.
    """
    columns = {name: _Evidence(cells) for name, cells in sample.items()}
    numeric = {name for name, column in columns.items() if name in numbers or column.numeric}
    shown = {columns[name].decimal for name in numeric} - {None}
    usual = decimal or (shown.pop() if len(shown) == 1 else None)
    kinds = {}
    for name, column in columns.items():
        if name not in numeric:
            kinds[name] = _other_kind(column)
        elif name not in numbers and (codes := _code_kind(column)):
            kinds[name] = codes
        else:
            mark = decimal or column.decimal or _implied_decimal(column, separator, usual)
            kinds[name] = _number_kind(column, mark)
    return kinds, usual


def _implied_decimal(column: _Evidence, separator: str, usual: str | None) -> str | None:
    """The decimal mark of a column that does not show its own; None if it cannot be told."""
    points, commas = column.undecided("."), column.undecided(",")
    if points and commas:
        return None
    if points and separator == ",":
        return None if usual == "," else "."
    if usual or not (points or commas):
        return usual or "."
    if points and separator != ";":
        return "."
    # Whole numbers beside several with three digits after the mark: those are thousands.
    whole = sum(n for each, n in column.numbers if each.digits.isdecimal() and each.digits != "0")
    if whole and points + commas >= 3:
        return "," if points else "."
    return None


def _code_kind(column: _Evidence) -> Kind | None:
    """Keys are whole numbers with leading zeros, or too long for a float."""
    if not all(each.digits.isdecimal() for each, _ in column.numbers):
        return None
    long = sum(n for each, n in column.numbers if int(each.digits) > 2**53)
    padded = sum(count for cell, count in column.written if re.match(CODE, cell))
    if 10 * long > column.filled or 50 * padded > column.filled:
        return Kind("numbers")
    return RARE_CODES if padded else None


def _number_kind(column: _Evidence, decimal: str | None) -> Kind:
    style = style_of(column.numbers, decimal or ".", column.unit, column.missing)
    digits = [each.digits for each, _ in column.numbers if style.decimal in each.decimals]
    whole = not re.search(f"[{style.decimal}eEi]", "".join(digits))
    kind = Kind("numbers", pl.Int64() if whole else pl.Float64(), style)
    if decimal is None:
        example = next(each for each in digits if re.search(_MARKED, each))
        return replace(kind, counterexample=_TELLING_MARK, ambiguous=example)
    if not any(re.search(_MARKED, each) for each in digits):
        return replace(kind, counterexample=_MARKED)
    padded = re.compile(rf"[{decimal}][0-9]+0(?![0-9])")
    fixed = style.places >= 2 and not style.exponent
    return replace(kind, rounded=fixed and any(map(padded.search, column.cells)))


def _other_kind(column: _Evidence) -> Kind:
    written = column.written
    if not written:
        return Kind("nothing", counterexample=r"\S")
    if column.mostly(sum(count for cell, count in written if cell.lower() in ("true", "false"))):
        return Kind("true or false", pl.Boolean())
    formats = [(form, count) for cell, count in written if (form := date_format(cell))]
    if column.mostly(sum(count for _, count in formats)):
        return _date_kind(column, tuple(dict.fromkeys(form for form, _ in formats)))
    if any(cell == "+" for cell, _ in written):
        return Kind("text", missing=tuple(each for each in MISSING_TEXT if each != "-"))
    units = sorted({each.unit or "none" for each, _ in column.spellings})
    if 1 < len(units) <= 6 and column.mostly(sum(count for _, count in column.spellings)):
        return Kind("text", note=f"it mixes units ({listed(units)})")
    if column.filled / 2 < sum(count for _, count in column.numbers) < column.filled:
        word = next(cell for cell, _ in written if spelling_of(cell) not in dict(column.numbers))
        return as_text(word)
    return Kind("text")


def as_text(stray: str) -> Kind:
    return Kind("text", note=f'too many of its cells are like "{stray[:40]}"')


def _date_kind(column: _Evidence, formats: tuple[str, ...]) -> Kind:
    """Cells that leave the day, the century or their order open stay text."""
    if not all("%d" in form and "%Y" in form for form in formats):
        return Kind("dates")
    if any(form.startswith(("%d/", "%d-%m")) for form in formats):
        day_leads, month_leads = (
            any(re.match(pattern, cell) for cell in column.cells)
            for pattern in (r"(1[3-9]|[23]\d)[-/]\d", r"\d\d?[-/](1[3-9]|[23]\d)[-/]")
        )
        if day_leads == month_leads:
            return Kind("dates", counterexample=None if day_leads else _PAST_TWELVE)
        if month_leads:
            formats = month_first(formats)
    zoned = {form.endswith("z") for form in formats}
    if len(zoned) > 1:
        return Kind("dates")
    if not any(":" in form for form in formats):
        return Kind("dates", pl.Date(), formats=formats, counterexample=":")
    days = tuple(re.sub("[ T]%[HI].*", "", form) for form in formats if not form.endswith("z"))
    formats = tuple(dict.fromkeys(formats + days))
    return Kind("dates", pl.Datetime("us", "UTC" if zoned.pop() else None), formats=formats)
