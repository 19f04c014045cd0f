"""Keys that say what a measure holds, that fix its value, or that explain it or a ratio."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats
from farout.engine.table import Table
from farout.methods.scorers.in_group import (
    EXPLAINED,
    FEWEST_PAIRS,
    MOST_MEASURES,
    GroupMedians,
    Pairs,
    sharpest,
    shuffled,
    values_of,
)
from farout.methods.structure.columns import Columns, codes_of
from farout.stats.medians import group_medians
from farout.tables.layout import Layout
from farout.tables.roles import words_in
from farout.tables.source import as_floats
from farout.text import listed

# With more values than POOLED_VALUES, a key has too few rows of each in the cell model's sample.
FEWEST_VALUES, POOLED_VALUES = 5, 100
# A key fixes a measure if this share of the pairs of its rows agree.
FIXED = 0.9
# In a long table, the medians of a few indicators differ by this factor, whatever they are called.
UNLIKE, FEWEST_ROWS = 1e4, 10
INDICATORS = frozenset(
    "indicator variable measure parameter metric trait element analyte pollutant statistic".split()
)


class Explained(NamedTuple):
    key: str
    measure: int
    per: int | None
    """The measure that it is divided by, if any."""
    left: float
    """The share of its spread that the key leaves: 0 if the key fixes it."""


def indicator_of(table: Table, offered: Layout) -> str | None:
    """The column of a long table that says what its one measure holds in each row."""
    if len(offered.measures) != 1 or not (keys := [each for each in offered if each.levels]):
        return None
    sample = table.take(table.sampled_rows, [*offered.measures, *(each.name for each in keys)])
    sizes, found = np.abs(as_floats(sample.to_series()).to_numpy()), []
    logs = np.log(np.where((sizes > 0) & np.isfinite(sizes), sizes, np.nan))
    for key in keys:
        codes = codes_of(sample.get_column(key.name))
        medians, counts = group_medians(logs, codes)
        if len(full := medians[counts >= FEWEST_ROWS]) < max(2, 0.9 * np.count_nonzero(counts)):
            continue
        named = not INDICATORS.isdisjoint(words_in(key.name))
        left = np.nanmean(np.abs(logs - medians[codes]))
        left /= np.nanmean(np.abs(logs - np.nanmedian(logs))) or np.inf
        if np.ptp(full) > np.log(2 if named else UNLIKE) and (named or left < 1.5 * EXPLAINED):
            found.append((not named, left, key.name))
    return min(found)[-1] if found else None


def note_on_indicator(name: str) -> str:
    return f'Groups: each "{name}" is judged on its own. --by overrules this.'


def explained_by_keys(columns: Columns) -> list[Explained]:
    """For each measure, the key that explains most of it, if one explains enough."""
    in_time = columns.timeline.columns if columns.timeline else ()
    usable = {
        each.name
        for each in columns.offered
        if each.role in ("category", "identifier", "text") and each.name in columns.keys
        if not each.running and not 0 < len(each.levels) < FEWEST_VALUES
    } | {*columns.by}
    rows, coded = columns.table.sampled_rows, columns.data.layout.positions
    keys = [
        (c.name, columns.codes(c.name)[rows] if c.name in coded else codes_of(c))
        for c in columns.table.role_sample
        if c.name in usable
    ]
    keys = [
        (name, codes) for name, codes in keys if FEWEST_VALUES <= codes.max() < 0.9 * len(codes)
    ]
    if not keys or not 0 < len(columns.names) <= MOST_MEASURES:
        return []
    cells = columns.at(rows)
    order = shuffled(cells)
    pairs = {name: Pairs.of(cells, codes, order) for name, codes in sorted(keys, key=itemgetter(0))}
    best = sharpest(
        (quantity, name)
        for name, own in pairs.items()
        for quantity in own.explained()
        # A measure within a series already has its baseline.
        if quantity.per is not None or name not in in_time
    )
    fixed = [Explained(name, at, None, 0.0) for name, own in pairs.items() for at in _fixed(own)]
    return [*fixed, *(Explained(name, *quantity) for quantity, name in best)]


def _fixed(pairs: Pairs) -> list[int]:
    counts = (~np.isnan(pairs.first + pairs.second)).sum(axis=1)
    agreeing, by_chance = ((pairs.first == each).sum(axis=1) for each in pairs[1:3])
    fixed = (counts >= FEWEST_PAIRS) & (agreeing >= FIXED * counts) & (2 * by_chance < agreeing)
    return [int(at) for at in np.flatnonzero(fixed)]


def is_pooled(columns: Columns, explained: Explained) -> bool:
    """Whether the quantity needs a scan by its key. The main one may be by that key already, or
    have rows enough of each of a few values in its sample."""
    if explained.key in columns.by and explained.per is None:
        return False
    return bool(columns.codes(explained.key).max() > POOLED_VALUES)


def note_on_keys(columns: Columns, found: Sequence[Explained]) -> list[str]:
    told = [
        " per ".join(columns.names[at] for at in (each.measure, each.per) if at is not None)
        + f" within each {each.key}"
        for each in found
        if each.left and is_pooled(columns, each)
    ]
    return [f"Groups: compared {listed(told)}. To stop that, --ignore the key."] if told else []


def quantity(columns: Columns, explained: Explained) -> Floats:
    return values_of(explained.measure, explained.per, columns.values)


def departures(columns: Columns, explained: Explained) -> Floats:
    """How far each row is from the median of its key, in standard deviations."""
    codes = columns.codes(explained.key)
    medians = GroupMedians.fit(explained.measure, explained.per, columns.values, codes)
    return medians.departures(columns.values, codes)
