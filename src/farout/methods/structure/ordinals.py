"""The order that a table's labels give its rows, where they are not read as a time: dates without
a year, seasons such as 1998-99, rounds, ranks, or too few years for a series."""

from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.methods.structure.columns import Columns, Sequenced

MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_FIELD = rf"\d{{1,9}}|\b(?:{'|'.join(MONTH_NAMES)})"
# A longer label is a name or an address.
MOST_FIELDS, LONGEST_LABEL = 3, 30
FEWEST_PLACES, MOST_CELLS = 3, 15_000
# The share of the rows that must have a place of their own in their series.
OWN_PLACES = 0.95


class Ordinal(NamedTuple):
    name: str
    rows: Sequenced


def labelled_order(columns: Columns) -> Ordinal | None:
    """By dates, or else the labels with most places in their order; within a key if they recur."""
    count, best, longest = columns.table.rows, None, (False, 0)
    if count * len(columns.names) > MOST_CELLS:
        return None
    dates = {c.name for c in columns.offered if c.role == "date" or c.holds == "years"}
    ordered = dates | {each.name for each in columns.offered if each.running}
    cells = {each.name: each for each in columns.table.role_sample}
    for name in columns.keys:
        if name in ordered and columns.table.source.schema[name] != pl.String:
            places = columns.read([name]).to_series().rank("dense").fill_null(0).to_numpy()
        elif name in cells and _holds_fields(cells[name]):
            places = _places(columns.labels(name))
        else:
            continue
        most = int(places.max())
        if most < FEWEST_PLACES or (name in dates, most) <= longest:
            continue
        for series in (np.zeros(count, np.int64), *columns.recurring.values()):
            numbers = series * (most + 1) + places
            distinct, firsts, sizes = np.unique(numbers, return_index=True, return_counts=True)
            own = (sizes == 1) & (distinct % (most + 1) > 0)
            if len(rows := firsts[own]) >= OWN_PLACES * count:
                same = series[rows[1:]] == series[rows[:-1]]
                best = Ordinal(name, Sequenced(rows[1:][same], rows[:-1][same]))
                longest = name in dates, most
                break
    return best


def _holds_fields(labels: pl.Series) -> bool:
    label = labels.max() if labels.dtype == pl.String else None
    return isinstance(label, str) and len(label) <= LONGEST_LABEL and any(map(str.isdigit, label))


def _places(labels: pl.Series) -> Ints:
    """From 1, by the numbers and months in each label. A year counts first, then whichever field
    has fewest values, as a month has fewer than a day. 0 for a label without them."""
    found = labels.str.to_lowercase().str.extract_all(_FIELD)
    if (count := int(np.median(found.list.len().fill_null(0).to_numpy()))) > MOST_FIELDS:
        count = 0
    months = [str(at + 1) for at in range(12)]
    texts = (found.list.get(at, null_on_oob=True) for at in range(count))
    fields = [t.replace(MONTH_NAMES, months).cast(pl.Int64, strict=False) for t in texts]
    numbers = [each.fill_null(-1).to_numpy() for each in fields]
    places = np.zeros(len(labels), np.int64)
    for each in sorted(numbers, key=lambda each: (each.max() < 1000, len(np.unique(each)))):
        places = 1 + np.unique(places * (each.max() + 2) + each, return_inverse=True)[1]
    return np.where((np.array(numbers).reshape(count, len(labels)) >= 0).all(axis=0), places, 0)
