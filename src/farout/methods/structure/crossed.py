"""A long table of counts by two sets of keys, such as votes by precinct and by candidate.

Spread out with a column for each candidate, one count predicts another of its precinct far better
than the precinct and the candidate do on their own. The cell model is run on that table too.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.findings.found import Found, verbatim
from farout.methods.structure.columns import Columns, Scan
from farout.text import listed

MOST_KEYS, MOST_MEASURES, FEWEST_COUNTS, MOST_COUNTS = 8, 8, 200, 200_000
# A count that is off by less than this factor may only show a local favourite.
LEAST_FACTOR = 1.5
FEWEST_ROWS, FEWEST_COLUMNS, MOST_COLUMNS = 15, 3, 60
# The share of the rows whose keys must be unique, and the share of a column that must be filled.
UNIQUE, FILLED = 0.95, 0.4


def odd_when_crossed(columns: Columns, scan: Scan) -> Iterator[Found]:
    if columns.timeline or not FEWEST_COUNTS <= columns.table.rows <= MOST_COUNTS:
        return
    if not (2 <= len(columns.keys) <= MOST_KEYS and len(columns.names) <= MOST_MEASURES):
        return
    at = int(np.nansum(np.abs(columns.probe), axis=1).argmax())
    if columns.step(at) != 1 or not (crossing := _crossing(columns)):
        return
    keys, down, across = crossing
    values, rows = columns.column(at), np.flatnonzero(across >= 0)
    places = np.full((across.max() + 1, down.max() + 1), -1)
    places[across[rows], down[rows]] = rows
    frame = pl.DataFrame(
        {f"x{n}": np.where(p >= 0, values[p], np.nan) for n, p in enumerate(places)}
    )
    said = "{column} is {value}, but {low} to {high} is usual given the other rows with its "
    for found in scan(frame, {"columns": frame.columns, "time": False}):
        if found.column is None:
            continue
        column = np.zeros(len(found.row), np.int64)
        for n, name in enumerate(frame.columns):
            column[found.says("column", name)] = n
        # The spread table's columns have no names to quote, and its repairs rest on no formula.
        moved = replace(
            found,
            row=places[column, found.row],
            column=columns.names[at],
            assessment="suspect",
            reason=f"{said}{verbatim(listed(keys))}.",
            against=None,
            event=None,
        )
        value, expected = np.abs(found.value), np.abs(found.expected)
        far = np.maximum(value, expected) >= LEAST_FACTOR * np.minimum(value, expected)
        yield moved.take(far & ~found.says("assessment", "extreme") & ~found.says("cause", "swap"))


def _crossing(columns: Columns) -> tuple[list[str], Ints, Ints] | None:
    """The keys that name a row of the spread table, and each row's row and column there, with -1
    for a column that is left out. It parts the keys in the way that fills most cells."""
    keys = [name for name in columns.keys if columns.codes(name).max() > 1]
    count = columns.table.rows
    values = [int(columns.codes(name).max()) for name in keys]
    if len(keys) < 2 or math.prod(values) < count or max(values) > count / 2:
        return None
    if columns.groups(keys).max() < UNIQUE * count:
        return None
    best, most = None, count / 3
    for some in (*combinations(keys, 1), *combinations(keys, 2)):
        down = columns.groups(some)
        own = [k for k in keys if k in some or _is_fixed_by(down, columns.codes(k))]
        if len(own) == len(keys):
            continue
        others = [k for k in keys if k not in own]
        across = columns.groups(others)
        if across.max() > down.max() and down.max() < FEWEST_ROWS:
            down, across, some = across, down, tuple(others)
        sizes = np.bincount(across)
        kept = np.argsort(-sizes, kind="stable")[:MOST_COLUMNS]
        kept = np.sort(kept[sizes[kept] >= max(FEWEST_ROWS, FILLED * (down.max() + 1))])
        if len(kept) >= FEWEST_COLUMNS and (filled := sizes[kept].sum()) > most:
            numbers = np.full(len(sizes), -1)
            numbers[kept] = np.arange(len(kept))
            best, most = (list(some), down, numbers[across]), filled
    return best


def _is_fixed_by(groups: Ints, codes: Ints) -> bool:
    one = np.zeros(groups.max() + 1, np.int64)
    one[groups] = codes
    return bool((one[groups] == codes).all())
