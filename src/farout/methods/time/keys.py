"""Which columns name a table's series: those that give each stamp one row, or that bring like
readings together."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.methods.time.clocks import Sample
from farout.methods.time.timeline import Readings
from farout.tables.cells.meaning import DATE_PARTS, words_in
from farout.tables.source import is_simple, unnamed

# The most columns that name a series together, and the rows that a series has on average.
MOST_KEYS, FEWEST_STAMPS = 3, 6
# A column names series if rows in its order are this much nearer each other, in logs.
KEY_GAIN = 0.15
# Codes are ranked by counting if the largest is at most this many times their number.
COUNTED = 4

_DAY_NAMES = frozenset("wday weekday dow dayofweek weekend holiday workday season".split())


def series_codes(sample: Sample, keys: Sequence[str]) -> Ints:
    """A number for each series, which does not depend on the order of the rows."""
    codes = np.zeros(len(sample.rows), np.int64)
    for name in keys:
        codes = combined(codes, _levels(sample, name))
    return codes


def more_keys(
    sample: Sample, taken: Sequence[str], readings: Readings, measures: Sequence[str]
) -> list[str]:
    """The further columns that part the series which these readings are in."""
    schema, count = sample.table.source.schema, len(sample.rows)
    offered = {
        column.name: levels
        for column in sample.roles
        if column.name not in taken and column.role != "date"
        if column.holds != DATE_PARTS and not _DAY_NAMES & {*words_in(column.name)}
        if not (column.role == "measure" and not schema[column.name].is_integer())
        if is_simple(schema[column.name])
        if 1 < (levels := _levels(sample, column.name)).max() <= count / FEWEST_STAMPS
    }
    keys: list[str] = []
    stamps = np.unique(readings.time, return_inverse=True)[1]

    def own_stamps(codes: Ints) -> float:
        return float(combined(codes, stamps).max() + 1) / count

    while offered and len(keys) < MOST_KEYS:
        share, ranks, parted = own_stamps(readings.series), [], {}
        for name, levels in offered.items():
            parted[name] = codes = combined(readings.series, levels)
            own, series = own_stamps(codes), int(codes.max()) + 1
            # A number that is no key sets rows apart by chance, but fills no grid of stamps.
            fills = own > 0.99 and series * (stamps.max() + 1) < 1.5 * count
            if series <= count / FEWEST_STAMPS and (fills or name not in measures):
                ranks.append((-round(own, 2), series, name))
        names = [name for own, _, name in sorted(ranks) if share > 0.9 or -own > 1.2 * share]
        if names and share > 0.9:  # The stamps differ, but several series may take turns.
            some = readings._replace(values=readings.values[:4])
            rough = {name: _roughness(some._replace(series=parted[name])) for name in names[:8]}
            best = min(rough, key=rough.__getitem__)
            names = [best] if _roughness(some) - rough[best] > KEY_GAIN else []
        if not names:
            break
        keys.append(names[0])
        del offered[names[0]]
        readings = readings._replace(series=parted[names[0]])
    return keys


def _levels(sample: Sample, name: str) -> Ints:
    return ranks_of(unnamed(sample.column(name)))


def ranks_of(key: pl.Series) -> Ints:
    """A number from 1 for each value, in their order, and 0 for a blank."""
    if key.dtype.is_numeric() and len(key) and not key.null_count():
        values = key.cast(pl.Float64).to_numpy()
        if np.abs(values).max() <= len(key) and not (values % 1).any():
            return _ranks((values - values.min()).astype(np.int64)) + 1
    return key.rank("dense").fill_null(0).to_numpy().astype(np.int64)


def combined(codes: Ints, levels: Ints) -> Ints:
    """A number from 0 for each pair that occurs, in their order."""
    return _ranks(codes * (levels.max() + 1) + levels)


def _ranks(codes: Ints) -> Ints:
    """Counting is quicker than sorting, and does not wait for other threads."""
    if codes.max() > COUNTED * len(codes):
        return pl.Series(codes).rank("dense").to_numpy().astype(np.int64) - 1
    seen = np.zeros(codes.max() + 1, np.bool_)
    seen[codes] = True
    return np.asarray((np.cumsum(seen) - 1)[codes])


def _roughness(readings: Readings) -> float:
    """The mean log of the usual step of each measure."""
    rows, order = readings.in_order()
    logs = [0.0]
    for values in readings.values:
        steps = np.abs(rows.changes(np.clip(values[order], -1e150, 1e150)))
        if len(steps := steps[~np.isnan(steps)]):
            logs.append(np.log(np.quantile(steps, [0.5, 0.75]).sum() + 1e-300))
    return float(np.sum(logs) / max(len(logs) - 1, 1))
