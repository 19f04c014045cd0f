"""Times in a SQL condition, which Polars would compare as text or without their offsets.

A column with a zone is read by its local clock, so its hour and its day are those that its owner
saw. Where one comparison holds several instants, the others are moved to the clock of its first.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from farout.rules.sql import TOKEN

CLOCK = r"^\s*([01]?[0-9]|2[0-4]):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?\s*((?i:[ap]m))?\s*$"
_NOW = r"(?:now|current_timestamp)\b(?:\s*\(\s*\))?"
_WITH_OFFSET = r"(?:timestamp(?:tz)?\s*)?'(?P<moment>\d{4}-[^']*:[^']*(?:Z|[-+]\d\d(?::?\d\d)?))'"
_TOKEN = re.compile(rf"(?P<instant>{_NOW}|{_WITH_OFFSET})|{TOKEN.pattern}", re.IGNORECASE)
_SAME_COMPARISON = {"", "coalesce", "nullif", "ifnull", "least", "greatest", "abs", "in", "not"}
"""What may stand before a bracket that does not take a time apart, as `extract` or `date` does."""
_JOINTS = {"and", "or", "xor", "when", "then", "else"}
_FAR_DATE = re.compile(r"'(?:(0\d|1[0-6])|2[3-9]|[3-9]\d)\d\d-\d\d-\d\d[^']*'")


def offset_name(name: str) -> str:
    return f"{name} ahead of UTC"


def as_times_of_day(cells: pl.Series) -> pl.Series:
    """From text such as 8:30 or 4:30 pm. 24:00 is the last moment of the day."""
    *fields, half = cells.str.extract_groups(CLOCK).struct.unnest()
    hours, minutes, seconds = (each.cast(pl.Float64) for each in fields)
    hours = (hours % 12 + 12 * (half.str.to_lowercase() == "pm").cast(pl.Float64)).fill_null(hours)
    elapsed = (hours * 3600 + minutes * 60 + seconds.fill_null(0)).clip(0, 86_399.999999)
    return ((elapsed * 1e6).round() * 1000).cast(pl.Int64).cast(pl.Time)


def with_clock_literals(sql: str, as_durations: bool) -> str:
    """Each quoted time of day as Polars reads one, or as the interval since midnight."""

    def spelled(token: re.Match[str]) -> str:
        if not (token[0][0] == "'" and re.match(CLOCK, token[0][1:-1])):
            return token[0]
        time = as_times_of_day(pl.Series([token[0][1:-1]]))
        microseconds = time.cast(pl.Int64)[0] // 1000
        return f"INTERVAL '{microseconds} microseconds'" if as_durations else f"'{time[0]}'"

    return TOKEN.sub(spelled, sql)


def within_nanoseconds(sql: str) -> str:
    """Beside times in nanoseconds, Polars would wrap a date such as 9999-12-31 around."""
    return _FAR_DATE.sub(lambda far: "'1677-09-22'" if far[1] else "'2262-04-11'", sql)


@dataclass
class _Comparison:
    clock: str | None = None
    """The offset of the column whose clock it is in."""
    between: bool = False


def on_one_clock(sql: str, zoned: Collection[str]) -> str:
    """`zoned` are the names of the columns that have a zone."""
    open_ones, last = [_Comparison()], ""
    instants: list[tuple[re.Match[str], str, _Comparison]] = []
    for token in _TOKEN.finditer(sql):
        word, rest, comparison = token[0].lower(), sql[token.end() :].lstrip(), open_ones[-1]
        name = token[0][1:-1].replace('""', '"') if word[0] == '"' else token[0]
        if word == "(":
            same = last in _SAME_COMPARISON or last in _JOINTS or not last.isidentifier()
            in_utc = _Comparison("INTERVAL '0 seconds'" if rest.lower()[:6] == "epoch " else None)
            open_ones.append(comparison if same else in_utc)
        elif word == ")" and len(open_ones) > 1:
            open_ones.pop()
        elif word == "between" or (word == "and" and comparison.between):
            comparison.between = word == "between"
        elif word in _JOINTS:
            open_ones[-1] = _Comparison()
        elif token["instant"] and name not in zoned:
            instants.append((token, _in_utc(token["moment"]), comparison))
        elif name in zoned and last not in ("as", "::") and not re.match(r"[(']|::", rest):
            offset = '"' + offset_name(name).replace('"', '""') + '"'
            comparison.clock = comparison.clock or offset
            if comparison.clock != offset:
                instants.append((token, f"{token[0]} - {offset}", comparison))
        last = word
    for token, utc, comparison in reversed(instants):
        if comparison.clock:
            sql = f"{sql[: token.start()]}(({utc}) + {comparison.clock}){sql[token.end() :]}"
    return sql


def _in_utc(moment: str | None) -> str:
    try:
        instant = datetime.fromisoformat(moment) if moment else datetime.now(UTC)
    except ValueError:  # Polars says what is wrong with it.
        return f"TIMESTAMP '{moment}'"
    return f"TIMESTAMP '{instant.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}'"
