"""A long table of counts by two sets of keys, such as votes by precinct and by candidate.

A small count should be in proportion to its precinct and its candidate, to within Poisson noise.
Large ones stray from that, as precincts lean one way or another. So the table is also spread out,
with a column for each candidate, and the cell model predicts each count from the others.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from statistics import NormalDist

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Event, Found, verbatim
from farout.methods.structure.blame import MOST_EVENTS, with_slips
from farout.methods.structure.columns import Columns, Scan
from farout.text import listed

MOST_KEYS, MOST_MEASURES, FEWEST_COUNTS, MOST_COUNTS = 8, 8, 60, 200_000
# A shorter table is usually a summary, made to show the counts that others do not predict.
FEWEST_SPREAD = 200
# A count that is off by less than this factor may only show a local favourite.
LEAST_FACTOR = 1.5
# One that is out of proportion is off by this factor, and by this many deviations more than the
# furthest of so many normal values. No larger share of the counts is.
GROSS_FACTOR, MARGIN, MOST_ODD = 3.0, 0.3, 0.005
ANSCOMBE = 3 / 8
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
    said = "{column} is {value}, but {low} to {high} is usual given the other rows with its "
    reason, name, values = f"{said}{verbatim(listed(keys))}.", columns.names[at], columns.column(at)
    yield _out_of_proportion(values, down, across, name, reason)
    if len(values) >= FEWEST_SPREAD:
        full = _full_columns(down, across)
        yield from _odd_when_spread(values, down, full, name, reason, scan)


def _out_of_proportion(values: Floats, down: Ints, across: Ints, name: str, reason: str) -> Found:
    rows = np.flatnonzero(values >= 0)
    counts, down, across = values[rows], down[rows], across[rows]
    terms, expected = np.bincount(across)[across], _in_proportion(counts, down, across)
    off = _off(counts, expected)
    spreads = pl.DataFrame({"off": off, "across": across}).select(
        pl.col("off").quantile(0.8, "linear").over("across") / NormalDist().inv_cdf(0.9)
    )
    spread = np.maximum(spreads.to_series().to_numpy(), 0.5)
    excess = off / spread / (math.sqrt(2 * math.log(len(values))) + MARGIN)
    odd = np.flatnonzero((excess > 1) & _is_gross(counts, expected) & (terms >= FEWEST_ROWS / 2))
    # One wrong count puts the others of its precinct out too, but not once it is mended.
    order = odd[np.argsort(-off[odd], kind="stable")]
    worst, mended = order[np.unique(down[order], return_index=True)[1]], counts.copy()
    mended[worst] = expected[worst]
    if len(worst) < len(odd):
        again = _in_proportion(mended, down, across)
        odd = odd[np.isin(odd, worst) | _is_gross(counts, again)[odd]]
    # Where many are odd, the counts are not in proportion.
    odd = odd if len(odd) <= max(MOST_EVENTS, MOST_ODD * len(rows)) else odd[:0]
    centre = np.sqrt(expected + ANSCOMBE)
    low, high = (np.rint(np.maximum(centre + side * spread, 0)[odd] ** 2) for side in (-2.5, 2.5))
    found = Found(
        row=rows[odd],
        kind="relation",
        assessment="extreme",  # A candidate's home town looks the same.
        score=1 + 2 * np.log2(excess[odd]),
        far=excess[odd] > 1.5,
        reason=reason,
        column=name,
        value=counts[odd],
        expected=np.rint(expected[odd]),
        low=low,
        high=high,
        event=Event("proportion") if len(odd) > MOST_EVENTS else None,
    )
    return with_slips(found, 1.0)


def _in_proportion(counts: Floats, down: Ints, across: Ints) -> Floats:
    """What each count would be. The size of its precinct is read from the other counts there."""
    sums = np.bincount(across, counts)[across]
    means = sums / np.bincount(across)[across]
    size = (np.bincount(down, counts)[down] - counts) / (np.bincount(down, means)[down] - means)
    return np.asarray(size * sums / np.bincount(across, np.nan_to_num(size))[across])


def _off(counts: Floats, expected: Floats) -> Floats:
    """Anscombe's transform gives a Poisson count a deviation of one half."""
    off = np.abs(np.sqrt(counts + ANSCOMBE) - np.sqrt(expected + ANSCOMBE))
    return np.asarray(np.nan_to_num(off, posinf=0))


def _is_gross(counts: Floats, expected: Floats) -> Bools:
    return np.asarray(np.abs(np.log1p(counts) - np.log1p(expected)) > math.log(GROSS_FACTOR))


def _odd_when_spread(
    values: Floats, down: Ints, across: Ints, name: str, reason: str, scan: Scan
) -> Iterator[Found]:
    rows = np.flatnonzero(across >= 0)
    places = np.full((across.max() + 1, down.max() + 1), -1)
    places[across[rows], down[rows]] = rows
    frame = pl.DataFrame(
        {f"x{n}": np.where(p >= 0, values[p], np.nan) for n, p in enumerate(places)}
    )
    for found in scan(frame, {"columns": frame.columns, "time": False}):
        if found.column is None:
            continue
        column = np.zeros(len(found.row), np.int64)
        for n, each in enumerate(frame.columns):
            column[found.says("column", each)] = n
        # The spread table's columns have no names to quote, and its repairs rest on no formula.
        moved = replace(
            found,
            row=places[column, found.row],
            column=name,
            assessment="suspect",
            reason=reason,
            against=None,
            event=None,
        )
        value, expected = np.abs(found.value), np.abs(found.expected)
        far = np.maximum(value, expected) >= LEAST_FACTOR * np.minimum(value, expected)
        far &= found.low != found.high  # Two candidates' counts are equal only by chance.
        far &= ~found.says("assessment", "extreme") & ~found.says("cause", "swap")
        yield with_slips(moved.take(far), 1.0)


def _crossing(columns: Columns) -> tuple[list[str], Ints, Ints] | None:
    """The keys that name a row of the spread table, and each count's row and column there. It
    parts the keys in the way that fills most cells."""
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
        full = _full_columns(down, across)
        if full.max() + 1 >= FEWEST_COLUMNS and (filled := int((full >= 0).sum())) > most:
            best, most = (list(some), down, across), filled
    return best


def _full_columns(down: Ints, across: Ints) -> Ints:
    """Each count's place among the fullest columns, or -1."""
    sizes = np.bincount(across)
    kept = np.argsort(-sizes, kind="stable")[:MOST_COLUMNS]
    kept = np.sort(kept[sizes[kept] >= max(FEWEST_ROWS, FILLED * (down.max() + 1))])
    numbers = np.full(len(sizes), -1)
    numbers[kept] = np.arange(len(kept))
    return numbers[across]


def _is_fixed_by(groups: Ints, codes: Ints) -> bool:
    one = np.zeros(groups.max() + 1, np.int64)
    one[groups] = codes
    return bool((one[groups] == codes).all())
