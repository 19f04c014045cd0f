"""What a column of numbers holds if not quantities, told from its values and its name."""

import re

import numpy as np
import polars as pl

from farout.tables.cells.dates import formats_of
from farout.tables.cells.patterns import SHORTEST_RUN, Counts

KEYS, ROW_NUMBERS, DATES = "keys or codes", "running numbers", "dates"
DATE_PARTS = "parts of a date or time"
# The different hhmm readings that make a clock, with a name that says so and without.
NAMED_CLOCK, UNNAMED_CLOCK = 8, 20

# The last word of a name that marks a key whatever the values, and one that does if they differ.
KEY_WORDS = frozenset(
    "id ids key code zip zipcode postcode postalcode postal plz pincode fips fip geoid sku uuid "
    "phone telephone isbn ean upc gtin imei ssn iban idno idnum rownames".split()
)
UNIQUE_KEY_WORDS = frozenset(
    "no nr num number index idx row unnamed account invoice order customer subject patient "
    "serial ref reference".split()
)
VERSION_WORDS = frozenset("version ver revision release build section chapter".split())
# Things that are numbered. Such a name can also head a quantity, so the values must agree.
NUMBERED = (
    "subject|subj|patient|participant|respondent|person|individual|child|student|employee|user"
    "|customer|client|account|household|family|animal|firm|company|vendor|supplier|store|shop"
    "|branch|dept|department|school|class|hospital|clinic|ward|cent(?:er|re)|site|station|zone"
    "|district|region|state|county|country|town|tract|location|plot|block|batch|cluster|group"
    "|pair|study|experiment|trt|treatment|type|category|flight|route|machine|device|sensor|port"
    "|product|item|order|invoice|unit|precinct"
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


def meaning_of(sample: pl.Series, seen: Counts, rows: int) -> str:
    """What a sample of `rows` numbers holds, such as "clock times"; "" for quantities."""
    if len(seen.values) < 2 or not np.isfinite(seen.values).all():
        return ""
    if named_as_angle(sample.name) and seen.go_round():
        return "angles"
    if not np.array_equal(seen.values, np.round(seen.values)):
        return ""
    return _as_time(sample.name, seen) or _as_key(sample, seen, rows)


def digit_formats(seen: Counts) -> tuple[str, ...]:
    """The format of dates such as 20231231, or none."""
    if not 190_000 < seen.values[len(seen.values) // 2] < 2.1e13:
        return ()
    whole = pl.Series(seen.values).cast(pl.Int64, strict=False).drop_nulls()
    return formats_of(whole.cast(pl.String))


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def named_as_key(name: str, loosely: bool = False) -> bool:
    """Whether a name says that a column holds keys; or, `loosely`, that it may."""
    words = words_in(name)
    sure = words[-1] in KEY_WORDS or name.endswith("ID") or _SURE_KEY.search("".join(words[-2:]))
    return bool(sure) or (loosely and words[-1] in UNIQUE_KEY_WORDS)


def named_as_version(name: str) -> bool:
    return words_in(name)[-1] in VERSION_WORDS


def named_as_angle(name: str) -> bool:
    return bool(_ANGLE.search(name.lower())) and any(map(_ANGLE.fullmatch, words_in(name)))


def _as_time(name: str, seen: Counts) -> str:
    """One value out of range leaves a year, month or clock a measure, so that it is found."""
    words = words_in(name)
    timed, rate = any(map(_TIME.search, words)), "per" in words
    if digit_formats(seen):
        return DATES
    if timed and (seen.within(*EPOCH_SECONDS) or seen.within(*np.multiply(EPOCH_SECONDS, 1000))):
        return "timestamps"
    if "date" in words and seen.within(*SERIAL_DAYS):
        return "a spreadsheet's day numbers"
    in_years = seen.within(*YEARS) or (seen.within(50, 99) and "year" in words)
    named_year = any(map(_YEAR.fullmatch, words)) and not rate
    if (named_year and in_years) or (seen.within(1900, 2050) and seen.like_labels()):
        return "years"
    if seen.clock_readings() >= (NAMED_CLOCK if timed else UNNAMED_CLOCK):
        return "clock times"
    last = CYCLES.get("".join(words[-3:])) or CYCLES.get(words[-1], 0)
    cyclic = seen.within(0, CALENDAR.get("".join(words), 0)) or (seen.fill(0, last) and not rate)
    return DATE_PARTS if cyclic and not seen.all_differ else ""


def _as_key(sample: pl.Series, seen: Counts, rows: int) -> str:
    if seen.count_up(rows):
        return ROW_NUMBERS
    *before, last = words_in(sample.name)
    likely = _LIKELY_KEY.fullmatch(last) and not any(map(_MEASURING.fullmatch, before))
    keys = (
        named_as_key(sample.name, loosely=seen.all_differ and len(seen.values) >= SHORTEST_RUN)
        or (likely and seen.could_be_keys())
        or (sample.dtype.is_integer() and seen.like_serials())
        or seen.like_labels()
    )
    return KEYS if keys else ""
