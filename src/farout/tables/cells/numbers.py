"""How a column writes its numbers: reading them from text, and spelling new ones the same way."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import polars as pl

from farout.tables.cells.garbling import GARBLED
from farout.tables.cells.spelling import (
    CURRENCY,
    MINUS,
    SIDE,
    Spelling,
    digits_pattern,
    may_scale,
    signed_pattern,
)
from farout.tables.source import unnamed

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
    lakhs: bool = False
    """Whether digits above the thousands go in pairs, as in India."""
    exponent: str = ""
    """Such as E+04, if every cell has one. `places` is then of the digits before it."""
    width: int = 1
    """The digits to which whole numbers are padded with zeros, as in 080."""
    minus: str = ""
    """Which of CR and DR marks a negative amount, if the column has either."""

    @property
    def bare(self) -> bool:
        """Whether a CSV parser that knows the decimal mark reads these numbers unaided."""
        return (self.group, self.unit, self.minus, self.negative) == ("", "", "", ("-", ""))

    def parse(self, cells: pl.Series, whole: bool) -> pl.Series:
        """Null where a cell is no such number. Int64 if `whole` is asked for and is true."""
        if self.minus:
            sizes = self._unsided(cells.str.strip_chars().str.replace(SIDE, ""), whole)
            negative = cells.str.contains(rf"(?i)^\s*{self.minus}|{self.minus}\.?\s*$")
            return (0 - sizes.abs()).zip_with(negative.fill_null(False), sizes).alias(cells.name)
        return self._unsided(cells, whole)

    def _unsided(self, cells: pl.Series, whole: bool) -> pl.Series:
        """The quickest way that may do, then the surest for the cells that are left."""
        if self.bare and self.decimal == ".":
            values = cells.cast(pl.Int64 if whole else pl.Float64, strict=False)
        else:
            values = self._parsed_in_full(cells, whole)
        if values.null_count() == cells.null_count():
            return values
        rest = (values.is_null() & cells.is_not_null()).arg_true()
        more = self._parsed_in_full(cells.gather(rest).str.replace_many(GARBLED), whole)
        dtype = pl.Float64 if more.dtype.is_float() else values.dtype
        return values.cast(dtype).scatter(rest, more.cast(dtype))

    def garbled(self, signs: Mapping[int, str]) -> "NumberStyle":
        """With its minus signs and spaces as a wrong encoding shows them, to be written back so."""
        (a, b), (c, d) = ([s.translate(signs) for s in e] for e in (self.positive, self.negative))
        return replace(self, group=self.group.translate(signs), positive=(a, b), negative=(c, d))

    def _parsed_in_full(self, cells: pl.Series, whole: bool) -> pl.Series:
        """Parse cells that are known to match the pattern of a number.

        Units and thousands marks are removed in one pass over the bytes, which is several times
        faster than an edit of each cell for each mark.
        """
        digits = f"(?:{digits_pattern(self.decimal)}|(?i:inf|infinity))"
        unit = pl.escape_regex(self.unit)
        zero = rf"|\s*(?:{unit}\s*-|-\s*{unit})\s*" if CURRENCY.fullmatch(self.unit) else ""
        pattern = f"^(?:{signed_pattern(digits, unit)}{zero})$"
        vouched = pl.when(pl.first().str.contains(pattern)).then(pl.first()).otherwise(pl.lit(""))
        joined = cells.to_frame().select(vouched.str.join("\n").cast(pl.Binary)).item()
        lines = b"0\n" + self._undressed(joined + b"\n")
        fractions = not whole or any(mark in lines for mark in b".eEiI")
        try:
            frame = pl.read_csv(lines, schema={"0": pl.Float64 if fractions else pl.Int64})
        except pl.exceptions.ComputeError:  # An integer of more than 64 bits.
            frame = pl.read_csv(lines, schema={"0": pl.Float64}, ignore_errors=True)
        values = frame.to_series().head(len(cells)).alias(cells.name)
        if may_scale(self.unit):
            return values.set(~cells.str.contains(self.unit, literal=True) & (values != 0), None)
        return values

    def _undressed(self, lines: bytes) -> bytes:
        """Each number as a CSV parser wants it. A minus of several bytes is known by its last."""
        minuses = bytes(minus.encode()[-1] for minus in MINUS + "(")
        kept = b"0123456789+eEiInNfFtTyY\n" + self.decimal.encode() + minuses
        if any(code in kept for code in self.unit.encode()):
            lines = lines.replace(self.unit.encode(), b"")
        table = bytes.maketrans(self.decimal.encode() + minuses, b"." + b"-" * len(minuses))
        lines = lines.translate(table, bytes(code for code in range(256) if code not in kept))
        if b"-\n" not in lines:
            return lines
        # A last dash stands for no cents, for zero, or else for the sign.
        lines = re.sub(rb"(?m)^-$", b"0", re.sub(rb"\.-+\n", b"\n", lines))
        return re.sub(rb"(?m)^(.+)-$", rb"-\1", lines)

    def spell(self, values: pl.Series) -> pl.Series:
        """The numbers as this column would write them. None is ever rounded."""
        value = pl.first().fill_nan(None) if values.dtype.is_float() else pl.first()
        shortest = value.cast(pl.String).str.strip_prefix("-").str.strip_suffix(".0")
        parts = shortest.str.split_exact(".", 1)
        whole, fraction = parts.struct[0].str.zfill(self.width), parts.struct[1].fill_null("")
        if self.group:
            run = "(^[0-9]{3}|[0-9]{2})" if self.lakhs else "([0-9]{3})"
            backwards = whole.str.reverse().str.replace_all(run, "${1}" + self.group[::-1])
            whole = backwards.str.reverse().str.strip_prefix(self.group)
        fraction = fraction.str.pad_end(self.places, "0")
        digits = (
            pl.when(shortest.str.contains("[ei]"))
            .then(shortest.str.replace(".", self.decimal, literal=True))
            .otherwise((whole + self.decimal + fraction).str.strip_suffix(self.decimal))
        )
        if self.exponent:
            digits = pl.lit(pl.Series(list(map(self._scientific, values)), dtype=pl.String))
        negative, positive = (
            pl.lit(before) + digits + after for before, after in (self.negative, self.positive)
        )
        spelled = pl.when(value < 0).then(negative).otherwise(positive).fill_null(self.missing)
        return unnamed(values).to_frame().select(spelled).to_series().alias(values.name)

    def _scientific(self, value: float | None) -> str | None:
        if value is None or np.isnan(value):
            return None
        width = len(self.exponent.lstrip("eE+-"))
        text = np.format_float_scientific(abs(value), min_digits=self.places, exp_digits=width)
        return text.replace(".e", "e").replace(".", self.decimal).replace("e", self.exponent[0])


def commonest(counted: Iterable[tuple[T, int]], default: T) -> T:
    counts = Counter[T]()
    for each, count in counted:
        counts[each] += count
    return max(counts, key=counts.__getitem__, default=default)


def style_of(
    spellings: Spellings, decimal: str, unit: str, missing: str, minus: str
) -> NumberStyle:
    """The style that most of these numbers share."""
    fitting = [
        (each, count)
        for each, count in spellings
        if decimal in each.decimals and each.unit in ("", unit) and each.digits not in ("0", "inf")
    ]
    positive, negative = _signs(fitting, minus)
    wholes = [(each.digits.partition(decimal)[0], count) for each, count in fitting]
    groups = ((re.sub("[-+0-9eE]", "", whole)[:1], n) for whole, n in wholes if len(whole) > 3)
    halves = [re.split("(?=[eE])", each.digits) for each, _ in fitting]
    scientific = halves and all(re.search("[eE][-+]", each.digits) for each, _ in fitting)
    exponent = halves[0][1] if scientific else ""
    places = {
        0 if power and not exponent else len(digits.partition(decimal)[2])
        for digits, *power in halves
    }
    fixed = places.pop() if len(places) == 1 else 0
    group = commonest(groups, "")
    lakhs = any(re.search(",[0-9]{2},", whole) for whole, _ in wholes)
    padded = any(re.match("0[0-9]", whole) for whole, _ in wholes)
    width = min(len(whole) for whole, _ in wholes) if padded else 1
    return NumberStyle(
        decimal, group, fixed, unit, positive, negative, missing, lakhs, exponent, width, minus
    )


def _signs(spellings: Spellings, minus: str) -> tuple[tuple[str, str], tuple[str, str]]:
    """The text around positive and around negative digits. Either follows from the other."""
    positive, negative = (
        commonest(
            (((e.before, e.after), n) for e, n in spellings if e.is_negative(minus) == sign), None
        )
        for sign in (False, True)
    )
    if positive is None:
        before, after = (re.sub(f"[{MINUS}()]", "", each) for each in negative or ("", ""))
        positive = _other_side(before), _other_side(after)
    if negative is None:
        before, after = positive
        negative = _other_side(before), _other_side(after)
        if negative == positive:
            negative = "-" + before.replace("+", ""), after
    return positive, negative


def _other_side(text: str) -> str:
    return re.sub(SIDE, lambda side: side[0].translate(str.maketrans("CDcd", "DCdc")), text)
