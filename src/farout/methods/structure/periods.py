"""The columns of a wide table: those whose names are dates, months or years."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from farout.tables.cells.dates import date_format, formats_of, parse_dates

# With fewer, a row is too short to be a series, and its columns predict one another better.
FEWEST_PERIODS = 8
MONTHS = (
    "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? "
    "sep(?:t|tember)? oct(?:ober)? nov(?:ember)? dec(?:ember)?"
).split()
_MONTH = re.compile(rf"(?i)(?<![a-z])(?:{'|'.join(f'({each})' for each in MONTHS)})(?![a-z])")
# A pivot can leave a year as 1990.0.
_YEAR = re.compile(r"(?<![\d.])(?:1[7-9]|20)\d\d(?!\d|\.(?!0$))|(?<=\D\.)(?:1[7-9]|20)\d\d$")
_NUMBERED = re.compile(r"(?i)(?:(?<=^wk)|(?<=^week)|(?<=^day)|(?<=^month)|(?<=^year))[ _.]?(\d+)$")
_DATE = re.compile(r"(?<!\d)(?:(?:19|20)\d\d([-/.]?)\d\d\1\d\d|\d\d?/\d\d?/(?:\d\d){1,2})(?!\d)")
_OF_MONTH = r"(?<![\d/])(?:[0-2]?\d|3[01])(?![\d/])"
_DAY = re.compile(
    rf"(?i)^(?:{_OF_MONTH}[- ]?(?:{'|'.join(MONTHS)})|(?:{'|'.join(MONTHS)})\.? ?{_OF_MONTH}"
    r"|[0-3]?\d/[0-3]?\d)$"
)
# R writes a name such as 1/22/20 as X1.22.20.
_FROM_R = re.compile(r"X(\d+)\.(\d+)\.(\d+)")


class Periods(NamedTuple):
    """The columns of one measure, in time order."""

    names: list[str]
    times: pl.Series
    monthly: bool = False
    """Whether they are the months of no year in particular."""


def periods_among(names: Sequence[str]) -> list[Periods]:
    found: list[Periods] = []
    for find in (_dated, _days, _years, _months, _numbered) if len(names) >= FEWEST_PERIODS else ():
        taken = {name for each in found for name in each.names}
        for own, times in find([name for name in names if name not in taken]):
            if len(own) >= FEWEST_PERIODS and times.drop_nulls().n_unique() == len(own):
                order = times.arg_sort()
                found.append(Periods([own[at] for at in order], times[order], find is _months))
    return found


def _dated(names: list[str]) -> Iterator[tuple[list[str], pl.Series]]:
    texts = {name: _FROM_R.sub(r"\1/\2/\3", name.strip()) for name in names}
    if len(own := [name for name in names if date_format(texts[name])]) >= FEWEST_PERIODS:
        yield own, _dates([texts[name] for name in own])
        return
    for own, matches in _by_stem(names, _DATE):
        yield own, _dates([match[0] for match in matches])


def _dates(texts: list[str]) -> pl.Series:
    return parse_dates(cells := pl.Series(texts), formats_of(cells))


def _days(names: list[str]) -> Iterator[tuple[list[str], pl.Series]]:
    """Without a year, they are taken in the table's order, which may run into the next year."""
    for own, _ in _by_stem(names, _DAY):
        yield own, pl.Series(range(1, len(own) + 1))


def _by_stem(
    names: list[str], pattern: re.Pattern[str]
) -> Iterator[tuple[list[str], list[re.Match[str]]]]:
    """The names that are alike but for what the pattern matches, and those matches."""
    stems: dict[str, list[re.Match[str]]] = {}
    for match in filter(None, map(pattern.search, names)):
        stems.setdefault(pattern.sub("\0", match.string), []).append(match)
    return (([match.string for match in own], own) for own in stems.values())


def _years(names: list[str]) -> Iterator[tuple[list[str], pl.Series]]:
    # Where other numbers such as 1600 stand beside them, they are wavelengths or positions.
    numbered = [name for name in names if re.fullmatch(r"\D*\d{3,}(?:\.0)?", name)]
    for own, matches in _by_stem(names, _YEAR):
        stem = re.sub(r"\d", "", own[0])
        if sum(re.sub(r"\d", "", name) == stem for name in numbered) <= len(own):
            yield own, pl.Series([int(match[0]) for match in matches])


def _months(names: list[str]) -> Iterator[tuple[list[str], pl.Series]]:
    for own, matches in _by_stem(names, _MONTH):
        months = pl.Series([match.lastindex for match in matches])
        # A financial year runs on from its first month, as from April to March.
        running = (months.diff().drop_nulls() % 12 == 1).all()
        yield own, months + (months < months[0]).cast(pl.Int64) * (12 if running else 0)


def _numbered(names: list[str]) -> Iterator[tuple[list[str], pl.Series]]:
    for own, matches in _by_stem(names, _NUMBERED):
        yield own, pl.Series([int(match[1][:9]) for match in matches])
