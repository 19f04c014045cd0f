"""What each column is for, judged from its type, its name and a sample of its values."""

import re

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.tables.batch import as_labels
from farout.tables.layout import Column
from farout.tables.source import unnamed

MOST_LEVELS = 1_000
"""A column of words with more distinct values than this is not a category."""
# A code with at most this many values sorts rows into kinds, rather than naming them.
FEW_CODES = 50
# Two numbers make a flag only if the rarer one is this common; a rarer one may be an error.
FLAG_SHARE, FLAG_COUNT = 0.05, 3
# With fewer rows, consecutive numbers may be chance.
SHORTEST_RUN = 10
# Distinct integers that all have the same number of digits, at least this many, are keys.
KEY_DIGITS = 9
# So are shorter ones, if chance would have made this many of them equal.
KEY_REPEATS = 6

# The last word of a name that marks a key whatever the values, and one that does if they differ.
KEY_WORDS = frozenset(
    "id ids key code zip zipcode postcode postalcode plz fips sku uuid phone telephone isbn ean "
    "ssn iban rownames".split()
)
UNIQUE_KEY_WORDS = frozenset(
    "no nr num number index idx row unnamed account invoice order customer subject patient "
    "serial ref reference".split()
)
KEY_ENDINGS = ("erid", "ntid", "emid")  # As in userid, accountid and itemid.
CALENDAR = {"month": (0, 12), "quarter": (0, 4), "weekday": (0, 7), "day": (0, 31), "hour": (0, 24)}
YEARS = (1500, 2200)
YEAR_WORDS = frozenset({"year", "yr", "jahr"})


def infer(sample: pl.Series, rows: int, *, bare: bool = False) -> Column:
    """The role of a column of `rows` values. A `bare` column has no name, and is never a key."""
    name, dtype = sample.name, sample.dtype
    if dtype == pl.Boolean:
        return Column(name, "flag")
    if dtype in (pl.Date, pl.Datetime):
        return Column(name, "date")
    if dtype.is_numeric():
        return _of_numbers(sample, rows, bare)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return _of_words(sample)
    return Column(name, "text")


def plain_measures(head: pl.DataFrame) -> set[str]:
    """The columns whose first rows already hold three fractions: the usual case needs no sample."""
    floats = [each for each in head.get_columns() if each.dtype.is_float()]
    if not floats:
        return set()
    values = np.array([each.to_numpy() for each in floats])
    fractions = np.sort(np.where(values > np.floor(values), values, np.nan), axis=1)
    varied = (fractions[:, 1:] > fractions[:, :-1]).sum(axis=1) >= 2
    return {each.name for each, plain in zip(floats, varied, strict=True) if plain}


def levels_of(sample: pl.Series) -> tuple[str, ...]:
    return tuple(as_labels(unnamed(sample).unique()).drop_nulls().sort())


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def _of_words(sample: pl.Series) -> Column:
    present = unnamed(sample).drop_nulls()
    kinds = present.n_unique()
    repeats = kinds <= len(present) / 2 or (sample.dtype != pl.String and kinds < len(present))
    if 0 < kinds <= MOST_LEVELS and (repeats or kinds == 2 < len(present)):
        return Column(sample.name, "flag" if kinds == 2 else "category", levels_of(present))
    one_word = kinds and not present.cast(pl.String).str.contains(" ", literal=True).any()
    keyed = words_in(sample.name)[-1] in KEY_WORDS or (one_word and kinds >= 0.9 * len(present))
    return Column(sample.name, "identifier" if keyed else "text")


def _of_numbers(sample: pl.Series, rows: int, bare: bool) -> Column:
    name = sample.name
    values = sample.cast(pl.Float64).to_numpy()
    kinds, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(kinds) == 2 and _is_flag(kinds, int(counts.min()), int(counts.sum())):
        return Column(name, "flag")
    if bare or len(kinds) < 2 or not np.array_equal(kinds, np.round(kinds)):
        return Column(name, "measure")
    return _of_whole_numbers(sample, kinds, len(kinds) == counts.sum(), rows)


def _of_whole_numbers(sample: pl.Series, kinds: Floats, all_differ: bool, rows: int) -> Column:
    name, words = sample.name, words_in(sample.name)
    # One value out of range leaves a year or month a measure, so that the error is found.
    least, most = CALENDAR.get(words[0] if len(words) == 1 else "", (0, 0))
    yearly = not YEAR_WORDS.isdisjoint(words) and YEARS[0] <= kinds[0] and kinds[-1] <= YEARS[1]
    if yearly or (all_differ and _runs(kinds, rows)):
        return Column(name, "identifier", running=True)
    coded = words[-1] in KEY_WORDS and len(kinds) <= min(FEW_CODES, len(sample) / 2)
    if coded or (least <= kinds[0] and kinds[-1] <= most):
        return Column(name, "category", levels_of(sample))
    named = words[-1] in UNIQUE_KEY_WORDS or words[-1].endswith(KEY_ENDINGS) or name.endswith("ID")
    distinct = all_differ and len(kinds) >= SHORTEST_RUN
    keyed = distinct and (named or (sample.dtype.is_integer() and _like_keys(kinds)))
    return Column(name, "identifier" if keyed or words[-1] in KEY_WORDS else "measure")


def _is_flag(pair: Floats, rarer: int, count: int) -> bool:
    return pair.tolist() == [0, 1] or rarer >= max(FLAG_COUNT, FLAG_SHARE * count)


def _runs(kinds: Floats, rows: int) -> bool:
    """Whether distinct whole numbers count up, give or take a few gaps in a long table."""
    gaps_allowed = 0.25 * rows if len(kinds) >= 5 * SHORTEST_RUN else 0
    return len(kinds) >= SHORTEST_RUN and bool(kinds[-1] - kinds[0] < rows + gaps_allowed)


def _like_keys(kinds: Floats) -> bool:
    """Whether distinct numbers of one length are keys: long, or too dense to differ by chance."""
    shortest, longest = (len(f"{each:.0f}") for each in kinds[[0, -1]])
    repeats_by_chance = len(kinds) / (3 * np.median(np.diff(kinds)))
    unlikely = longest >= KEY_DIGITS or repeats_by_chance >= KEY_REPEATS
    return bool(kinds[0] > 0 and shortest == longest > 3 and unlikely)
