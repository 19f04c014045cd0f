"""How a column writes its numbers: reading them from text, and spelling new ones the same way."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

from farout.tables.reading.spelling import (
    GROUP_MARKS,
    MINUS,
    SIGNS,
    Spelling,
    digits_pattern,
    may_scale,
    signed_pattern,
)

T = TypeVar("T")
Spellings = Sequence[tuple[Spelling, int]]
"""Each way in which a column writes a number, with the count of such cells."""


@dataclass(frozen=True)
class NumberStyle:
    decimal: str = "."
    group: str = ""
    """The mark between thousands."""
    places: int = 0
    """The decimals that every cell shows, if all show as many."""
    unit: str = ""
    """The currency, percent sign or unit that cells may carry. It never scales: 12% is 12."""
    positive: tuple[str, str] = ("", "")
    """The text before and after the digits."""
    negative: tuple[str, str] = ("-", "")
    missing: str = ""

    @property
    def plain(self) -> bool:
        """Whether a CSV parser reads these numbers unaided."""
        return (self.decimal, self.group, self.unit, self.negative) == (".", "", "", ("-", ""))

    def parse(self, cells: pl.Series, whole: bool) -> pl.Series:
        """Null where a cell is no such number. Int64 if `whole` is asked for and is true."""
        dtype = pl.Int64 if whole else pl.Float64
        values = self._undressed(cells).cast(dtype, strict=False)
        if values.null_count() > cells.null_count():
            rest = (values.is_null() & cells.is_not_null()).arg_true()
            more = self._parsed_in_full(cells.gather(rest), whole)
            values = values.cast(more.dtype).scatter(rest, more)
        if may_scale(self.unit):
            return values.set(~cells.str.contains(self.unit, literal=True) & (values != 0), None)
        return values

    def _undressed(self, cells: pl.Series) -> pl.Series:
        """The usual cell as a plain number, by literal edits that cannot change a value."""
        before, after = self.positive
        if before:
            cells = cells.str.strip_prefix(before)
        if after:
            cells = cells.str.strip_suffix(after)
        if self.decimal == ",":
            pointed = cells.str.contains(".", literal=True)
            cells = cells.str.replace(",", ".", literal=True).set(pointed, None)
        return cells

    def _parsed_in_full(self, cells: pl.Series, whole: bool) -> pl.Series:
        digits = f"(?:{digits_pattern(self.decimal)}|(?i:inf|infinity))"
        pattern = signed_pattern(digits, pl.escape_regex(self.unit))
        text = pl.first().str.strip_chars()
        bare = text.str.replace(self.unit, "", literal=True) if self.unit else text
        marks = dict.fromkeys(GROUP_MARKS + ".,", "") | {self.decimal: "."}
        plain, negative = cells.to_frame().select(
            plain=pl.when(text.str.contains(f"^{pattern}$")).then(
                bare.str.strip_chars(SIGNS).str.replace_many(marks)
            ),
            negative=text.str.contains(f"^[^0-9]*[{MINUS}(]|-$"),
        )
        sizes = plain.cast(pl.Int64 if whole else pl.Float64, strict=False)
        if sizes.null_count() > plain.null_count():
            sizes = plain.cast(pl.Float64, strict=False)
        return (-sizes).zip_with(negative.fill_null(False), sizes)

    def spell(self, values: pl.Series) -> pl.Series:
        """The numbers as this column would write them. None is ever rounded."""
        value = pl.first().fill_nan(None) if values.dtype.is_float() else pl.first()
        shortest = value.cast(pl.String).str.strip_prefix("-").str.strip_suffix(".0")
        parts = shortest.str.split_exact(".", 1)
        whole, fraction = parts.struct[0], parts.struct[1].fill_null("")
        if self.group:
            backwards = whole.str.reverse().str.replace_all("([0-9]{3})", "${1}" + self.group)
            whole = backwards.str.reverse().str.strip_prefix(self.group)
        fraction = fraction.str.pad_end(self.places, "0")
        digits = (
            pl.when(shortest.str.contains("[ei]"))
            .then(shortest.str.replace(".", self.decimal, literal=True))
            .otherwise((whole + self.decimal + fraction).str.strip_suffix(self.decimal))
        )
        negative, positive = (
            pl.lit(before) + digits + after for before, after in (self.negative, self.positive)
        )
        spelled = pl.when(value < 0).then(negative).otherwise(positive).fill_null(self.missing)
        return values.alias("").to_frame().select(spelled).to_series().alias(values.name)


def commonest(counted: Iterable[tuple[T, int]], default: T) -> T:
    counts = Counter[T]()
    for each, count in counted:
        counts[each] += count
    return max(counts, key=counts.__getitem__, default=default)


def style_of(spellings: Spellings, decimal: str, unit: str, missing: str) -> NumberStyle:
    """The style that most of these numbers share."""
    fitting = [
        (each, count)
        for each, count in spellings
        if decimal in each.decimals and each.unit in ("", unit) and each.digits != "inf"
    ]
    dress = [(each.negative, (each.before, each.after), count) for each, count in fitting]
    negative = commonest(((around, n) for minus, around, n in dress if minus), ("-", ""))
    unsigned = [re.sub(f"[{MINUS}()]", "", side) for side in negative]
    before, after = commonest(
        ((around, n) for minus, around, n in dress if not minus), (unsigned[0], unsigned[1])
    )
    if not any(minus for minus, _, _ in dress):
        negative = ("-" + before.replace("+", ""), after)
    wholes = [(each.digits.partition(decimal)[0], count) for each, count in fitting]
    groups = ((re.sub("[-+0-9eE]", "", whole)[:1], n) for whole, n in wholes if len(whole) > 3)
    places = {
        0 if "e" in each.digits.lower() else len(each.digits.partition(decimal)[2])
        for each, _ in fitting
    }
    fixed = places.pop() if len(places) == 1 else 0
    group = commonest(groups, "")
    return NumberStyle(decimal, group, fixed, unit, (before, after), negative, missing)
