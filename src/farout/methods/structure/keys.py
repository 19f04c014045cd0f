"""Keys that explain a measure, or a ratio of two, as a product explains a unit price.

A key explains a quantity if two rows that share it differ far less than any two rows do.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.engine.table import Table
from farout.methods.structure.columns import Columns, codes_of
from farout.methods.structure.usual import LEAST_SPREAD, group_medians, scaled
from farout.tables.layout import Layout
from farout.tables.roles import words_in
from farout.tables.source import as_floats
from farout.text import listed

PAIRS, FEWEST_PAIRS, MOST_MEASURES, MOST_IN_RATIOS = 400, 20, 150, 12
# With fewer values a key is an ordinary category, which the cell model and the scores both use.
FEWEST_VALUES, MANY_VALUES, POOLED_VALUES = 5, 20, 100
# A key explains a quantity if it leaves this share of its spread, and fixes it if this share of
# the pairs agree. A ratio must leave this share of what either of its measures does.
EXPLAINED, FIXED, SHARPER = 0.4, 0.9, 0.5
MOST_QUANTITIES = 3
# A key whose rows differ by more than this, in logs, is no baseline however much it explains.
LOOSEST = 1.2
# The share of the rows that must have two others with their key.
LEAST_SHARED = 0.5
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
    # An order that the rows' values decide, so that neither time nor sorting makes pairs alike.
    shuffled = np.argsort(np.sin(1e3 * np.nan_to_num(cells)).sum(axis=0) * 1e4 % 1)
    found = [
        each
        for name, codes in keys
        for each in _explained(name, cells, codes, shuffled)
        # A measure within a series already has its baseline.
        if not (each.left and each.per is None and name in in_time)
    ]
    best: list[Explained] = []
    for each in sorted(found, key=lambda each: (each.per is None, each.left, each.key)):
        taken = {at for other in best if other.left for at in (other.measure, other.per)}
        if not each.left or (each.measure not in taken and len(taken) <= MOST_QUANTITIES):
            best.append(each)
    return best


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


def _explained(key: str, cells: Floats, codes: Ints, shuffled: Ints) -> Iterator[Explained]:
    order = np.argsort(codes[shuffled], kind="stable")
    ordered = codes[shuffled][order]
    pairs = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] > 0))
    if len(pairs) < FEWEST_PAIRS:
        return
    pairs = pairs[np.argsort(order[pairs])][spaced(len(pairs), PAIRS)]
    first, second = (cells[:, shuffled[order[at]]] for at in (pairs, pairs + 1))
    other = np.roll(second, len(pairs) // 2, axis=1)
    known = ~np.isnan(first + second)
    counts = known.sum(axis=1)
    agreeing, by_chance = ((first == each).sum(axis=1) for each in (second, other))
    fixed = (counts >= FEWEST_PAIRS) & (agreeing >= FIXED * counts) & (2 * by_chance < agreeing)
    yield from (Explained(key, at, None, 0.0) for at in np.flatnonzero(fixed).tolist())
    sizes = np.bincount(codes)[codes]
    if codes.max() < MANY_VALUES or ((sizes > 2) & (codes > 0)).mean() < LEAST_SHARED:
        return

    ours, theirs, others = (
        np.log(np.where(each > 0, each, np.nan)) for each in (first, second, other)
    )
    within, between = ours - theirs, ours - others
    varied = np.flatnonzero(~fixed & (2 * np.isfinite(within).sum(axis=1) > counts)).tolist()
    ratios = list(combinations(varied, 2)) if len(varied) <= MOST_IN_RATIOS else []
    above, below = np.array(ratios, np.int64).reshape(-1, 2).T
    near, far = (
        _spreads(np.vstack([each, each[above] - each[below]])) for each in (within, between)
    )
    left = np.where(near < LOOSEST, near / far, np.inf)
    for at in varied:
        if 0 < left[at] < EXPLAINED:
            yield Explained(key, at, None, left[at])
    for at, (a, b) in enumerate(ratios, len(cells)):
        if left[at] < EXPLAINED and near[at] < SHARPER * min(near[a], near[b]):
            # An amount differs between keys more than the count that it is divided by.
            a, b = (a, b) if far[a] >= far[b] else (b, a)
            yield Explained(key, a, b, max(left[at], 1e-9))


def _spreads(differences: Floats) -> Floats:
    """The upper quartile of each row's sizes, which many ties do not bring to zero."""
    sizes = np.sort(np.abs(differences), axis=1)
    counts = (~np.isnan(sizes)).sum(axis=1)
    return np.where(counts >= FEWEST_PAIRS, sizes[np.arange(len(sizes)), counts * 3 // 4], np.nan)


def quantity(columns: Columns, explained: Explained) -> Floats:
    values = columns.column(explained.measure)
    if explained.per is None:
        return values
    per = columns.column(explained.per)
    return values / np.where(per * values > 0, per, np.nan)


def departures(columns: Columns, explained: Explained) -> Floats:
    """How far each row is from the median of its key, in median deviations and with its sign."""
    values, codes = quantity(columns, explained), columns.codes(explained.key)
    logs = scaled(values, 1e-3 * np.nanmedian(np.abs(values)) or 1.0)
    medians, counts = group_medians(logs, codes)
    gaps = np.where((counts[codes] > 1) & (codes > 0), np.abs(logs - medians[codes]), np.nan)
    usual = max(np.median(gaps[gaps > 0]), LEAST_SPREAD) if (gaps > 0).any() else 1.0
    # A group's own spread counts for as much as its rows can tell of it.
    trust = counts / (counts + 2 * FEWEST_ROWS)
    own = np.fmax(group_medians(gaps, codes)[0], usual / 2)
    spreads = own**trust * usual ** (1 - trust)
    return np.asarray(np.nan_to_num(np.sign(logs - medians[codes]) * gaps / spreads[codes]))
