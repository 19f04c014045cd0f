"""Which columns of a table may be its time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.caching import cached_property
from farout.engine.table import Table
from farout.errors import ColumnError
from farout.methods.time.clock import PER_SECOND, Clock, time_of_day
from farout.tables.batch import encoded
from farout.tables.cells.meaning import EPOCH_SECONDS, YEARS, words_in
from farout.tables.layout import Column, Layout
from farout.tables.source import FramePart, is_simple

# The time and the series are sought in a table's first cells.
STUDIED_CELLS, STUDIED_ROWS = 4_000_000, 400_000
MOST_DATES = 3

TIME_WORDS = frozenset(
    "time timestamp date datetime t ts period step tick cycle second seconds sec minute hour day "
    "days week month quarter year yr elapsed index idx".split()
)
_UNIT_WORDS = frozenset("s ms us ns min h in".split())
_PARTS = (
    "year yr año ano anno année annee jahr 年 년".split(),
    "month mon mo quarter qtr week wk mes mês mese mois monat 月 월".split(),
    "day dayofmonth día dia giorno jour tag 日 일".split(),
    "hour hr hora heure stunde 時".split(),
)


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a table, which are read when first needed."""

    table: Table
    roles: Layout
    """The columns that may be the time, or name a series."""
    rows: Ints

    @classmethod
    def first(cls, table: Table, roles: Layout) -> "Sample":
        count = min(table.rows, STUDIED_ROWS, max(STUDIED_CELLS // len(roles), 1000))
        return cls(table, roles, np.arange(count))

    @cached_property
    def _part(self) -> FramePart:
        return FramePart(self.table.take(self.rows))

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        return self._part.read(names)

    def column(self, name: str) -> pl.Series:
        return self.frame([name]).to_series()

    def numbers(self, name: str) -> Floats:
        return encoded(self.column(name), Column(name, "measure"))


def clocks_in(sample: Sample) -> Iterator[Clock]:
    """Those that the table may have: dates, dates in parts, then numbers named as times."""
    columns, is_numeric = sorted(sample.roles, key=lambda each: each.name), sample.table.is_numeric
    dates = _finest_first(sample, [each for each in columns if each.role == "date"])
    named = {"".join(filter(str.isalpha, each.name.lower())): each for each in columns}
    beside = [named[name] for name in ("time", "timeofday", *_PARTS[-1]) if name in named]
    hours = [each.name for each in beside if each.role != "date" and _is_hour(sample, each.name)]
    if dates and hours and not np.any(np.nan_to_num(_times(sample, dates[0])) % 1):
        yield clock_of(sample, [dates[0].columns[0].name, hours[0]])
    yield from dates[:MOST_DATES]
    found = ([named[name].name for name in names if name in named] for names in _PARTS)
    if len(parts := [each[0] for each in takewhile(bool, found)]) > 1 and is_numeric(parts[0]):
        yield clock_of(sample, parts)
    timed = [each for each in columns if each.role not in ("date", "flag") and _is_timed(each)]
    yield from _finest_first(
        sample, [each for each in timed if is_numeric(each.name) or _is_hour(sample, each.name)]
    )


def clock_of(sample: Sample, names: Sequence[str]) -> Clock:
    table = sample.table
    columns = [table.layout[table.layout.find(name)] for name in names]
    plain = tuple(Column(name, "identifier") for name in names)
    if len(columns) > len(_PARTS):
        raise ColumnError(
            "time takes one column, a date and its time of day, or a year, month, day and hour."
        )
    if len(columns) == 2 and columns[0].role == "date":
        if not _is_hour(sample, names[1]):
            raise ColumnError(f'"{names[1]}" holds neither hours nor times of day.')
        return Clock((columns[0], plain[1]))
    if len(columns) > 1:
        return Clock(plain, months={"q": 3, "w": 0}.get("".join(words_in(names[1]))[:1], 1))
    column, dtype = columns[0], table.source.schema[names[0]]
    if column.role == "date":
        zone = bool(getattr(dtype, "time_zone", None))
        return Clock((column,), "days", utc=zone or "%#z" in "".join(column.formats), local=zone)
    if not dtype.is_numeric() and _is_hour(sample, column.name):
        return Clock(plain, "days")
    if not table.is_numeric(column.name):
        raise ColumnError(f'"{column.name}" cannot be the time: it holds no dates or numbers.')
    return Clock(plain, _unit(column, sample.numbers(column.name)))


def _finest_first(sample: Sample, columns: Sequence[Column]) -> list[Clock]:
    """Their clocks: a calendar's first, then those with the most stamps, then the earliest."""

    def rank(clock: Clock) -> tuple[bool, int, float]:
        stamps = np.unique((times := _times(sample, clock))[np.isfinite(times)])
        return not clock.unit, -len(stamps), stamps.min(initial=np.inf)

    clocks = [clock_of(sample, [each.name]) for each in columns]
    return sorted(clocks, key=rank) if len(clocks) > 1 else clocks


def _times(sample: Sample, clock: Clock) -> Floats:
    return clock.times(sample.frame(clock.names))


def _is_timed(column: Column) -> bool:
    words = set(words_in(column.name))
    named = words - _UNIT_WORDS <= TIME_WORDS and (not words or bool(words & TIME_WORDS))
    return named or column.holds in ("years", "timestamps")


def _is_hour(sample: Sample, name: str) -> bool:
    """Whether a column holds hours of the day, times or durations."""
    if not is_simple((column := sample.column(name)).dtype):
        return False
    days = time_of_day(column.head(1000))
    if column.dtype.is_numeric():
        return column.dtype.is_integer() and bool(np.all(np.nan_to_num(days) <= 1))
    return bool(np.isfinite(days).mean() > 0.5)


def _unit(column: Column, values: Floats) -> str:
    """Of a column of numbers: years, a part of a second since 1970, or none that is known."""
    middle = float(np.median(values[np.isfinite(values)])) if np.isfinite(values).any() else 0.0
    dated = {"year", "yr", "date", "time"} & {*words_in(column.name)}
    if YEARS[0] <= middle <= YEARS[1]:
        return "years" * bool(column.holds == "years" or (dated and column.holds != "clock times"))
    low, high = EPOCH_SECONDS
    return next((unit for unit, count in PER_SECOND.items() if low <= middle / count <= high), "")
