"""Amounts that are shortened with a letter, as in $5.6M and 830K."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.spelling import CURRENCY, LETTER, MISSING
from farout.tables.source import unnamed

_NAMES = {3: "k K thousand", 6: "M m mn MM million", 9: "B b bn Bn billion", 12: "T tn trillion"}
SCALES = {name: 10.0**power for power, names in _NAMES.items() for name in names.split()}
_SCALED = re.compile(rf"([0-9])( ?(?:{'|'.join(SCALES)}))\b")
_LETTERED = re.compile(r"[0-9]+[AC-JLN-S]$|[0-9]{5,}[A-Z]$")
# A float holds this many digits, so rounding to them removes the noise of a multiplication.
EXACT_DIGITS = 15


def unscaled(cell: str) -> tuple[str, str]:
    """The cell without its letter, and the letter with any space before it."""
    found = _SCALED.search(cell)
    return (cell[: found.end(1)] + cell[found.end() :], found[2]) if found else (cell, "")


def scales_in(cells: Sequence[str], known: bool = False) -> tuple[str, ...]:
    """The letters that scale these cells, from the smallest up.

    One letter on every cell is a unit, as in 300K or 5 m, unless the cells are money or
    `known` to be scaled. Among cells such as 12A or 84029K, the letters are part of codes.
    """
    if not (LETTER.search(text := "\0".join(cells)) and _SCALED.search(text)):
        return ()
    letters = Counter(unscaled(cell)[1] for cell in cells if cell not in MISSING)
    money = any(CURRENCY.search(cell) and _SCALED.search(cell) for cell in cells)
    bare = letters.pop("", 0)
    sizes = {SCALES[letter.strip()]: letter for letter, _ in reversed(letters.most_common())}
    counts = not {"k", "K", "M"}.isdisjoint(letters) and not any(
        _LETTERED.match(cell) for cell in cells
    )
    if known or money or (counts and (len(sizes) > 1 or min(bare, letters.total()) > 1)):
        return tuple(sizes[size] for size in sorted(sizes))
    return ()


@dataclass(frozen=True)
class ScaledStyle(NumberStyle):
    letters: tuple[str, ...] = ()

    @property
    def bare(self) -> bool:
        return False

    def parse(self, cells: pl.Series, whole: bool) -> pl.Series:
        letters = cells.str.extract(_SCALED.pattern, 2).str.strip_chars()
        sizes = letters.replace_strict(SCALES, default=1.0, return_dtype=pl.Float64)
        numbers = super().parse(cells.str.replace(_SCALED.pattern, "${1}"), whole=False)
        return (numbers * sizes).round_sig_figs(EXACT_DIGITS)

    def spell(self, values: pl.Series) -> pl.Series:
        numbers = unnamed(values).cast(pl.Float64)
        spelled = super().spell(numbers)
        for letter in self.letters:
            size = SCALES[letter.strip()]
            short = super().spell((numbers / size).round_sig_figs(EXACT_DIGITS))
            short = short.str.replace("([0-9])([^0-9]*)$", "${1}" + letter + "${2}")
            spelled = short.zip_with((numbers.abs() >= size).fill_null(False), spelled)
        return spelled.alias(values.name)
