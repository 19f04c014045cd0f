"""The ways in which dates are written, and the dates that such cells stand for."""

import re
from collections.abc import Iterable, Sequence
from datetime import date

import polars as pl

from farout.tables.cells.offsets import OFFSET, unit_of, zone_of
from farout.tables.cells.spelling import examples

_DAYS = {
    r"\d{4}-\d\d?-\d\d?": "%Y-%m-%d",
    r"\d{4}/\d\d?/\d\d?": "%Y/%m/%d",
    r"\d{4}\.\d\d?\.\d\d?": "%Y.%m.%d",
    r"\d\d?\.\d\d?\.\d{4}": "%d.%m.%Y",
    r"\d\d?/\d\d?/\d{4}": "%d/%m/%Y",
    r"\d\d?-\d\d?-\d{4}": "%d-%m-%Y",
    r"\d\d? [A-Za-z]{3,9} \d{4}": "%d %B %Y",
    r"\d\d?-[A-Za-z]{3}-\d{4}": "%d-%B-%Y",
    r"[A-Za-z]{3,9} \d\d?, \d{4}": "%B %d, %Y",
    r"\d\d?/\d\d?/\d\d": "%d/%m/%y",
    r"\d\d\.\d\d\.\d\d": "%d.%m.%y",
    r"\d\d?-[A-Za-z]{3}-\d\d": "%d-%B-%y",
}
_DAY = re.compile(
    f"(?:{'|'.join(f'({day})' for day in _DAYS)})"
    r"(?:(?P<gap>[ T])\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?"
    r"(?P<noon> [APap][Mm])?(?P<zone> UTC| GMT| ?(?:Z|[-+]\d\d(?::?\d\d)?))?)?"
)
_TWO_DIGITS = re.compile(r"\d\d")
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_MONTH = "(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
_PERIODS = {
    re.compile(rf"{_YEAR}([-/M])\d\d"): r"%Y\1%m",
    re.compile(rf"\d\d?([-/]){_YEAR}"): r"%m\1%Y",
    re.compile(rf"{_YEAR}([- ]){_MONTH}"): r"%Y\1%B",
    re.compile(rf"{_MONTH}([- ]){_YEAR}"): r"%B\1%Y",
    re.compile(rf"{_MONTH}-\d\d"): "%B-%y",
    re.compile(rf"{_YEAR}([-/ ]?)Q\d"): r"%Y\1Q%q",
    re.compile(rf"Q\d([-/ ]){_YEAR}"): r"Q%q\1%Y",
    re.compile(rf"{_YEAR}(-?)W\d\d"): r"%G\1W%V",
}
_QUARTERS = {"Q1": "Q01", "Q2": "Q04", "Q3": "Q07", "Q4": "Q10"}
_DIGITS_ONLY = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
MOMENT = pl.Datetime("us")
# The share of a column's cells that must be dates. The others count as missing.
DATED_SHARE = 0.9
# Fewer different numbers than this can all look like 202312 by chance.
FEWEST_DIGIT_DATES = 4
UP_TO = " up to "
"""After a format with a year of two digits, the last year that they may stand for."""
# The years ahead that two digits may stand for: as a rule, and in columns of what is due.
YEARS_AHEAD, YEARS_DUE = 20, 70
_BORN = re.compile(r"(?i)birth|born|dob|geb|naiss|nacim|hire|death|died|founded|built")
_DUE = re.compile(r"(?i)expir|matur|due|until|valid|retire|renew|(?<![a-z])end")


def date_format(cell: str) -> str | None:
    """The format of a date, with the day first wherever the month might be."""
    if not _TWO_DIGITS.search(cell):
        return None
    if not (found := _DAY.fullmatch(cell)):
        periods = ((each.fullmatch(cell), form) for each, form in _PERIODS.items())
        return next((period.expand(form) for period, form in periods if period), None)
    day = next(form for form, text in zip(_DAYS.values(), found.groups(), strict=False) if text)
    gap, noon, seconds, zone = found.group("gap", "noon", "seconds", "zone")
    if not gap:
        return day
    time = ("%I:%M" if noon else "%H:%M") + (":%S%.f" if seconds else "")
    offset = "" if not zone else " %#z" if zone[0] == " " else "%#z"
    return day + gap + time + (" %p" if noon else "") + offset


def month_first(formats: Iterable[str]) -> tuple[str, ...]:
    return tuple(re.sub("^%d([-/])%m", r"%m\1%d", form) for form in formats)


def parse_dates(
    cells: pl.Series, formats: Sequence[str], dtype: pl.DataType | None = None
) -> pl.Series:
    """Null where no format fits. A month, quarter or week stands for its first day. Without a
    `dtype`, a time with an offset is given in UTC, without a zone."""
    cells = cells.str.strip_chars()
    if not formats:
        return pl.Series(cells.name, dtype=dtype or MOMENT).clear(len(cells))
    dates = _parsed(cells, formats[0], dtype)
    for each in formats[1:]:
        if dates.null_count() == cells.null_count():
            break
        dates = dates.fill_null(_parsed(cells, each, dtype))
    return dates


def _parsed(cells: pl.Series, format: str, dtype: pl.DataType | None) -> pl.Series:
    form, _, last = format.partition(UP_TO)
    text = cells.str.replace_many(_QUARTERS) if "%q" in form else cells
    if "%d" not in form:
        text, form = text + " 1", form.replace("%q", "%m") + (" %u" if "%V" in form else " %d")
    if form.endswith(" %#z"):
        text = text.str.replace("(?:UTC|GMT)$", "Z")
    if form.endswith("z") and dtype and not zone_of(dtype):
        text, form = text.str.replace(OFFSET, ""), form.removesuffix("%#z")
    moment = pl.Datetime(unit_of(dtype), "UTC" if form.endswith("z") else None)
    parsed = text.str.strptime(pl.Date if dtype == pl.Date else moment, form, strict=False)
    if last:
        centuries = (int(last) - parsed.dt.year()) // 100
        parsed = parsed.dt.offset_by(pl.lit((centuries * 100).cast(pl.String) + "y"))
    if parsed.dtype == (dtype or MOMENT):
        return parsed
    return in_zone(parsed, dtype) if dtype == pl.Datetime else parsed.cast(dtype or MOMENT)


def in_zone(times: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A time that gains or loses its zone keeps its local clock."""
    if zone_of(times.dtype) and zone_of(dtype):
        return times.dt.convert_time_zone(zone_of(dtype))
    return times.dt.replace_time_zone(
        zone_of(dtype) or None, ambiguous="earliest", non_existent="null"
    )


def with_century(formats: Sequence[str], cells: pl.Series, name: str) -> tuple[str, ...]:
    """Years of two digits end a little ahead of today; for births, today; and they do not
    split a run of years, such as 40 to 99."""
    if not any("%y" in form for form in formats):
        return tuple(formats)
    now = date.today().year
    last = now + (0 if _BORN.search(name) else YEARS_DUE if _DUE.search(name) else YEARS_AHEAD)
    years = set(parse_dates(cells, formats).drop_nulls().dt.year() % 100)
    while now < last <= now + YEARS_AHEAD and {last % 100, (last + 1) % 100} <= years:
        last -= 1
    return tuple(form + f"{UP_TO}{last}" * ("%y" in form) for form in formats)


def formats_of(distinct: pl.Series, name: str = "") -> tuple[str, ...]:
    """The formats of a column's different texts, or none unless they are dates."""
    cells = distinct.str.strip_chars()
    if not any(date_format(cell) or cell.isdecimal() for cell in cells.head(8)):
        return ()
    if cells.str.contains("^(?:19|20)[0-9]+$").sum() >= FEWEST_DIGIT_DATES:
        found = [_DIGITS_ONLY.get(len(cells.sort()[len(cells) // 2]))]
    else:
        found = [date_format(cell) for cell, _ in examples(cells.to_list())]
    formats = tuple(dict.fromkeys(filter(None, found)))
    readings = {each: parse_dates(cells, each) for each in {month_first(formats), formats}}
    best = max(sorted(readings), key=lambda each: _likelihood(readings[each]))
    dated = readings[best].count() >= DATED_SHARE * len(cells)
    return with_century(best, cells, name) if dated else ()


def _likelihood(dates: pl.Series) -> tuple[int, bool, float]:
    """Of day first and month first, the likelier reads more cells, or gives the first of each
    month, or keeps the dates closer together."""
    days = dates.drop_nulls().dt.epoch("d").to_numpy()
    span = float(days.max() - days.min()) if len(days) else 0
    return len(days), (dates.dt.day() == 1).all(), -span
