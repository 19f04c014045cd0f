"""What each column is for, judged from its type, its name and a sample of its values."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from farout.tables.batch import as_labels
from farout.tables.cells.dates import formats_of
from farout.tables.layout import Column
from farout.tables.patterns import SHORTEST_RUN, Counts
from farout.tables.source import unnamed
from farout.text import listed

MOST_LEVELS = 1_000
"""A column with more distinct values than this is not a category."""
# Two numbers make a flag only if the rarer one is this common; a rarer one may be an error.
FLAG_SHARE, FLAG_COUNT = 0.05, 3
# The different hhmm readings that make a clock, with a name that says so and without.
NAMED_CLOCK, UNNAMED_CLOCK = 8, 20
KEYS, ROW_NUMBERS = "keys or codes", "running numbers"

# The last word of a name that marks a key whatever the values, and one that does if they differ.
KEY_WORDS = frozenset(
    "id ids key code zip zipcode postcode postalcode postal plz pincode fips fip geoid sku uuid "
    "phone telephone isbn ean upc gtin imei ssn iban idno idnum rownames".split()
)
UNIQUE_KEY_WORDS = frozenset(
    "no nr num number index idx row unnamed account invoice order customer subject patient "
    "serial ref reference".split()
)
# Things that are numbered. Such a name can also head a quantity, so the values must agree.
NUMBERED = (
    "subject|subj|patient|participant|respondent|person|individual|child|student|employee|user"
    "|customer|client|account|household|family|animal|firm|company|vendor|supplier|store|shop"
    "|branch|dept|department|school|class|hospital|clinic|ward|cent(?:er|re)|site|station|zone"
    "|district|region|state|county|country|town|tract|location|plot|block|batch|cluster|group"
    "|pair|study|experiment|trt|treatment|type|category|flight|route|machine|device|sensor|port"
    "|product|item|order|invoice|unit"
)
_SURE_KEY = re.compile(rf"(?:{NUMBERED})(?:id|no|nr|code|fips?)$|(?:er|nt|em)id$")
_LIKELY_KEY = re.compile(rf"(?:{NUMBERED}|num|number|no|nr)|.*code")
# After one of these words, a thing's name only says what is measured, as in price_per_unit.
_MEASURING = re.compile(
    r"per|of|in|by|to|n|num|total|sum|count|avg|mean|max|min|price|cost|amount|sales|size|dist\w*"
)
_YEAR = re.compile(
    r"year(?!s|ly).*|.*(?:year|yr|jahr)|fy|yob|born|built|founded|established|opened|released?"
    r"|season|vintage|cohort|date|ann[eo]e?|ano"
)
_ANGLE = re.compile(r"w(?:ind)?dir\w*|wd|dir|direction|bearing|heading|azimuth|aspect|course|yaw")
_TIME = re.compile(r"time|date|hhmm|clock|epoch|zeit|^ts$|created|updated")
YEARS = (1500, 2200)
EPOCH_SECONDS = (6e8, 2.5e9)  # From 1989 to 2049.
SERIAL_DAYS = (18_000, 55_000)  # From 1949 to 2050.
CALENDAR = {"month": 12, "quarter": 4, "weekday": 7, "day": 31, "hour": 24}
"""The last value of each part of a date. The name alone, with values up to that, is enough."""
CYCLES = CALENDAR | {"minute": 59, "dow": 7, "wday": 7, "dayofweek": 7, "dayofmonth": 31}
CYCLES |= {"hourofday": 24, "weekofyear": 53, "dayofyear": 366, "doy": 366, "yday": 366}
"""These also count at the end of a longer name, if the values fill the cycle."""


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
    """The columns whose first rows already hold three fractions: the usual case needs no sample."""
    floats = [each for each in head.get_columns() if each.dtype.is_float()]
    if not (floats := [each for each in floats if not _named(_ANGLE, each.name)]):
        return set()
    values = np.array([each.to_numpy() for each in floats])
    fractions = np.sort(np.where(values > np.floor(values), values, np.nan), axis=1)
    varied = (fractions[:, 1:] > fractions[:, :-1]).sum(axis=1) >= 2
    return {each.name for each, plain in zip(floats, varied, strict=True) if plain}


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


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def named_as_key(name: str, loosely: bool = False) -> bool:
    """Whether a name says that a column holds keys; or, `loosely`, that it may."""
    words = words_in(name)
    sure = words[-1] in KEY_WORDS or name.endswith("ID") or _SURE_KEY.search("".join(words[-2:]))
    return bool(sure) or (loosely and words[-1] in UNIQUE_KEY_WORDS)


def _named(pattern: re.Pattern[str], name: str) -> bool:
    return any(map(pattern.fullmatch, words_in(name)))


def _of_words(sample: pl.Series) -> Column:
    present = unnamed(sample).drop_nulls()
    distinct = present.unique(maintain_order=True).cast(pl.String)
    kinds, named_key = len(distinct), words_in(sample.name)[-1] in KEY_WORDS
    if kinds > 2 and not named_key and (formats := formats_of(distinct)):
        return Column(sample.name, "date", formats=formats)
    repeats = kinds <= len(present) / 2 or (sample.dtype != pl.String and kinds < len(present))
    if 0 < kinds <= MOST_LEVELS and (repeats or kinds == 2 < len(present)):
        return Column(sample.name, "flag" if kinds == 2 else "category", levels_of(present))
    one_word = kinds and not distinct.str.contains(" ", literal=True).any()
    keyed = named_as_key(sample.name) or (one_word and kinds >= 0.9 * len(present))
    return Column(sample.name, "identifier" if keyed else "text")


def _of_numbers(sample: pl.Series, rows: int, bare: bool) -> Column:
    name, seen = sample.name, Counts.of(sample.cast(pl.Float64).to_numpy())
    values, counts = seen
    if len(values) == 2 and (
        values.tolist() == [0, 1] or counts.min() >= max(FLAG_COUNT, FLAG_SHARE * counts.sum())
    ):
        return Column(name, "flag")
    if bare or len(values) < 2 or not np.isfinite(values).all():
        return Column(name, "measure")
    if _named(_ANGLE, name) and seen.go_round():
        return Column(name, "identifier", running=True, holds="angles")
    if not np.array_equal(values, np.round(values)):
        return Column(name, "measure")
    return _as_time(sample, seen) or _as_key(sample, seen, rows) or Column(name, "measure")


def _as_time(sample: pl.Series, seen: Counts) -> Column | None:
    """One value out of range leaves a year, month or clock a measure, so that it is found."""
    name, words = sample.name, words_in(sample.name)
    timed = any(map(_TIME.search, words))
    if 190_000 < np.median(seen.values) < 2.1e13 and (
        formats := formats_of(pl.Series(seen.values).cast(pl.Int64, strict=False).cast(pl.String))
    ):
        return Column(name, "date", formats=formats, holds="dates")
    if timed and (seen.within(*EPOCH_SECONDS) or seen.within(*np.multiply(EPOCH_SECONDS, 1000))):
        return Column(name, "identifier", running=True, holds="timestamps")
    if "date" in words and seen.within(*SERIAL_DAYS):
        return Column(name, "identifier", running=True, holds="a spreadsheet's day numbers")
    named_year = _named(_YEAR, name) and "per" not in words
    if (named_year and (seen.within(*YEARS) or (seen.within(50, 99) and "year" in words))) or (
        seen.within(1900, 2050) and seen.like_labels()
    ):
        return Column(name, "identifier", running=True, holds="years")
    if seen.clock_readings() >= (NAMED_CLOCK if timed else UNNAMED_CLOCK):
        return Column(name, "identifier", running=True, holds="clock times")
    whole = "".join(words)
    last = CYCLES.get("".join(words[-3:])) or CYCLES.get(words[-1], 0)
    if seen.within(0, CALENDAR.get(whole, 0)) or (seen.fill(0, last) and "per" not in words):
        if last > CALENDAR["day"]:
            return Column(name, "identifier", running=True, holds="parts of a date or time")
        return Column(name, "category", levels_of(sample), holds="parts of a date or time")
    return None


def _as_key(sample: pl.Series, seen: Counts, rows: int) -> Column | None:
    name, words, kinds = sample.name, words_in(sample.name), len(seen.values)
    if seen.count_up(rows):
        return Column(name, "identifier", running=True, holds=ROW_NUMBERS)
    likely = _LIKELY_KEY.fullmatch(words[-1]) and not any(map(_MEASURING.fullmatch, words[:-1]))
    if not (
        named_as_key(name, loosely=seen.all_differ and kinds >= SHORTEST_RUN)
        or (likely and seen.could_be_keys())
        or (sample.dtype.is_integer() and seen.like_serials())
        or seen.like_labels()
    ):
        return None
    if kinds <= min(MOST_LEVELS, seen.counts.sum() / 2):
        return Column(name, "category", levels_of(sample), holds=KEYS)
    return Column(name, "identifier", holds=KEYS)
