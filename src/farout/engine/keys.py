"""The columns that name a row to its owner: an identifier, an index, or a few that do together."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from farout.engine.repeats import Hashes, own_columns
from farout.engine.table import Table
from farout.tables.layout import Column, Layout
from farout.tables.roles import KEY_WORDS, KEYS, ROW_NUMBERS, UNIQUE_KEY_WORDS, words_in
from farout.tables.source import is_simple, present

MOST_COLUMNS, MOST_CANDIDATES = 3, 16
# The shares of the rows that a key tells apart: one that needs no more columns, and one that is
# worth its extra columns.
COMPLETE, USEFUL = 0.98, 0.9
# A column that does not complete a key must multiply the rows told apart by this.
LEAST_GAIN = 1.2
# Text that is longer than this on average is prose.
LONGEST_NAME = 40


def key_columns(table: Table, roles: Layout, unique: Sequence[Sequence[str]] = ()) -> list[str]:
    """The key that a database or the rules declare, or else any that the values show."""
    if table.source.key or unique:
        return list(table.source.key or unique[0])
    index = list(table.source.index)
    if set(index) & set(own_columns(table)):
        return _completed(index, _Candidates(table, roles))
    # Row numbers that are left from a filter or a sort say less than an identifier does.
    candidates = _Candidates(
        table, roles.take(at for at, c in enumerate(roles) if c.name not in index)
    )
    key = _inferred(candidates)
    named = set(key) & set(candidates.identifiers)
    return key if named or (len(key) > 1 and set(key) & set(candidates.times)) else index or key


class _Candidates:
    """The columns that may be part of a key, identifiers first."""

    def __init__(self, table: Table, roles: Layout) -> None:
        measures = set(roles.measures)
        sample = {
            each.name: present(each) for each in table.role_sample if each.name not in measures
        }
        usable = [c for c in roles if c.name in sample and _can_name(c, sample[c.name])]
        # A column that is mostly blank may still complete a key, as a province does a country.
        sparse = [c for c in usable if sample[c.name].count() < len(sample[c.name]) / 2]
        usable = [c for c in usable if c not in sparse]
        ranked = sorted(usable, key=_rank)
        last = [c for c in sparse if c.role == "text" and ranked]
        self.names = [each.name for each in [*ranked, *last][:MOST_CANDIDATES]]
        self.identifiers = [each.name for each in ranked[:MOST_CANDIDATES] if _identifies(each)]
        self.texts = [each.name for each in ranked[:MOST_CANDIDATES] if each.role == "text"]
        self.times = [each.name for each in usable if each.role == "date" or each.running]
        self._hashes: dict[str, Hashes] = {
            name: sample[name].hash(seed).to_numpy() for seed, name in enumerate(self.names)
        }

    def told_apart(self, names: Sequence[str]) -> float:
        hashes = [self._hashes[name] for name in names if name in self._hashes]
        mixed = np.sort(np.bitwise_xor.reduce(hashes)) if hashes else np.zeros(2)
        return (1 + np.count_nonzero(np.diff(mixed))) / len(mixed)


def _inferred(candidates: _Candidates) -> list[str]:
    for name in [*candidates.identifiers, *candidates.texts]:
        if candidates.told_apart([name]) >= COMPLETE:
            return [name]
    key = _completed(candidates.names[:1], candidates)
    # Any few categories tell most rows apart by chance.
    meant = set(key) & {*candidates.identifiers, *candidates.times}
    enough = candidates.told_apart(key) >= (USEFUL if meant else 1)
    return key if enough else candidates.identifiers[:1]


def _completed(start: list[str], candidates: _Candidates) -> list[str]:
    """With the first column that completes the key, or else those that add most, if they help."""
    key = start
    while key and len(key) < MOST_COLUMNS and candidates.told_apart(key) < COMPLETE:
        others = [name for name in candidates.names if name not in key]
        shares = [min(candidates.told_apart([*key, name]), COMPLETE) for name in others]
        if max(shares, default=0) < min(LEAST_GAIN * candidates.told_apart(key), COMPLETE):
            break
        key = [*key, others[int(np.argmax(shares))]]
    return key if candidates.told_apart(key) >= USEFUL else start


def _can_name(column: Column, cells: pl.Series) -> bool:
    if column.holds == "angles":
        return False
    if cells.dtype == pl.String:
        return bool(cells.str.len_chars().sum() <= LONGEST_NAME * len(cells))
    return is_simple(cells.dtype)


def _rank(column: Column) -> tuple[bool, ...]:
    return not _identifies(column), _is_row_number(column), column.role == "flag"


def _identifies(column: Column) -> bool:
    if column.holds:
        return column.holds in (KEYS, ROW_NUMBERS)
    return column.role == "identifier" or _named_as_key(column)


def _named_as_key(column: Column) -> bool:
    return words_in(column.name)[-1] in KEY_WORDS | UNIQUE_KEY_WORDS | {"name"}


def _is_row_number(column: Column) -> bool:
    return column.holds == ROW_NUMBERS and words_in(column.name)[-1] not in KEY_WORDS - {"rownames"}
