"""What each column is for, judged from its type, its name and a sample of its values."""

import math
from collections.abc import Iterable
from itertools import compress, filterfalse

import numpy as np
import polars as pl

from farout.tables.batch import as_labels
from farout.tables.cells.dates import formats_of
from farout.tables.cells.meaning import (
    CYCLES,
    DATE_PARTS,
    DATES,
    KEY_WORDS,
    KEYS,
    ROW_NUMBERS,
    UNIQUE_KEY_WORDS,
    digit_formats,
    meaning_of,
    named_as_angle,
    named_as_key,
    words_in,
)
from farout.tables.cells.patterns import Counts
from farout.tables.layout import Column
from farout.tables.source import unnamed
from farout.text import listed

__all__ = ["CYCLES", "KEYS", "KEY_WORDS", "ROW_NUMBERS", "UNIQUE_KEY_WORDS", "words_in"]
"""What other packages take from here about names, besides all that is defined below."""

MOST_LEVELS = 1_000
"""A column with more distinct values than this is not a category."""
# Two numbers make a flag only if the rarer one is this common; a rarer one may be an error.
FLAG_SHARE, FLAG_COUNT = 0.05, 3
# Parts of a date up to this value, such as days of the month, are categories.
LAST_CALENDAR_LEVEL = 31


def infer(sample: pl.Series, rows: int, *, bare: bool = False) -> Column:
    """The role of a column of `rows` values. A `bare` column has no name, and is never a key."""
    name, dtype = sample.name, sample.dtype
    if dtype == pl.Boolean:
        return Column(name, "flag")
    if dtype in (pl.Date, pl.Datetime):
        return Column(name, "date")
    if dtype == pl.Duration:
        return Column(name, "measure")
    if dtype.is_numeric():
        return _of_numbers(sample, rows, bare)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return _of_words(sample)
    return Column(name, "text")


def plain_measures(head: pl.DataFrame) -> set[str]:
    """Of these columns of floats, those whose first rows already hold three fractions: the usual
    case needs no sample."""
    values = head.to_numpy().T
    fractions = np.sort(np.where(values > np.floor(values), values, np.nan), axis=1)
    varied = (fractions[:, 1:] > fractions[:, :-1]).sum(axis=1) >= 2
    return set(filterfalse(named_as_angle, compress(head.columns, varied.tolist())))


def rests_on_range(column: Column) -> bool:
    """Whether one far value among its numbers could make the column a measure."""
    keys = column.role == "identifier" and column.holds in (KEYS, ROW_NUMBERS)
    return column.role not in ("measure", "date") and not keys


def unjudged_notes(columns: Iterable[Column]) -> list[str]:
    """On the columns of numbers that are not taken for quantities."""
    names: dict[str, list[str]] = {}
    for column in columns:
        if column.holds:
            names.setdefault(column.holds, []).append(f'"{column.name}"')
    told = "; ".join(f"{listed(some)} ({holds})" for holds, some in names.items())
    return [f"Not judged: {told}. To judge one, name it in --columns."] if names else []


def levels_of(sample: pl.Series) -> tuple[str, ...]:
    return tuple(as_labels(unnamed(sample).unique()).drop_nulls().sort())


def _of_words(sample: pl.Series) -> Column:
    present = unnamed(sample).drop_nulls()
    distinct = present.unique(maintain_order=True).cast(pl.String)
    kinds, named_key = len(distinct), words_in(sample.name)[-1] in KEY_WORDS
    if kinds > 2 and not named_key and (formats := formats_of(distinct, sample.name)):
        return Column(sample.name, "date", formats=formats)
    repeats = kinds <= len(present) / 2 or (sample.dtype != pl.String and kinds < len(present))
    if 0 < kinds <= MOST_LEVELS and (repeats or kinds == 2 < len(present)):
        return Column(sample.name, "flag" if kinds == 2 else "category", levels_of(present))
    one_word = kinds and not distinct.str.contains(" ", literal=True).any()
    keyed = named_as_key(sample.name) or (one_word and kinds >= 0.9 * len(present))
    return Column(sample.name, "identifier" if keyed else "text")


def _in_two_units(low: float, high: float) -> bool:
    """Whether two numbers are one amount, as 0.1455 and 14.55 are, rather than two codes."""
    decades = math.log10(high / low) if 0 < low < high < math.inf else 0.5
    return abs(decades - round(decades)) < 1e-4 < decades and float(f"{high:.2g}") != high


def _of_numbers(sample: pl.Series, rows: int, bare: bool) -> Column:
    name, seen = sample.name, Counts.of(sample.cast(pl.Float64).to_numpy())
    values, counts = seen
    if (
        len(values) == 2
        and not _in_two_units(*values.tolist())
        and (
            values.tolist() == [0, 1] or counts.min() >= max(FLAG_COUNT, FLAG_SHARE * counts.sum())
        )
    ):
        return Column(name, "flag")
    if bare or not (holds := meaning_of(sample, seen, rows)):
        return Column(name, "measure")
    if holds == DATES:
        return Column(name, "date", formats=digit_formats(seen), holds=holds)
    repeated = holds == KEYS and len(values) <= min(MOST_LEVELS, counts.sum() / 2)
    if repeated or (holds == DATE_PARTS and values[-1] <= LAST_CALENDAR_LEVEL):
        return Column(name, "category", levels_of(sample), holds=holds)
    return Column(name, "identifier", running=holds != KEYS, holds=holds)
