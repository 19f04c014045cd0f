"""Shares that add up to 100 down the rows of each group, as a poll's candidates do."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from farout.arrays import Floats, Ints
from farout.findings.found import Event, verbatim
from farout.methods.structure.blame import Breaches
from farout.methods.structure.columns import Columns
from farout.methods.structure.shares import LEAST_SHARE, WHOLES
from farout.methods.structure.sums import FEWEST_TERMS, Sums
from farout.methods.structure.usual import usual_by_keys
from farout.text import listed

FEWEST_GROUPS, MOST_KEYS, MOST_MEASURES = 8, 12, 20
# A sum may always miss the whole by the first share of it. Rounding excuses at most the second, or
# any column of small counts would pass for shares.
SLACK, MOST_SLACK = 0.02, 0.1


def broken_group_shares(columns: Columns) -> Iterator[Breaches]:
    keys = sorted({each.name for each in columns.offered if each.levels} & {*columns.keys})
    if not keys or len(columns.names) > MOST_MEASURES:
        return
    for at in range(len(columns.names)):
        values = columns.probe[at][~np.isnan(columns.probe[at])]
        whole = next((w for w in sorted(WHOLES) if 50 * (values > w).sum() < len(values)), 0)
        if not whole or (values < 0).any():
            continue
        due = np.minimum(values, whole).mean() * columns.table.rows / whole
        if FEWEST_GROUPS <= 1.6 * due <= columns.table.rows:
            tried = (
                _breaches(columns, at, some, whole) for some in _keys(columns, keys, at, due, whole)
            )
            yield from islice(filter(None, tried), 1)


def _keys(
    columns: Columns, keys: list[str], at: int, due: float, whole: float
) -> Iterator[tuple[str, ...]]:
    """The keys, and then the pairs of them, that may make about `due` groups that add up."""
    sizes = {key: size for key in keys if (size := columns.codes(key).max()) < 1.6 * due}
    yield from ((key,) for key in sizes if sizes[key] > 0.6 * due)
    for first in sizes if len(sizes) <= MOST_KEYS else ():
        others = [key for key in sizes if key > first and sizes[first] * sizes[key] > 0.6 * due]
        if others:  # Pairs are many, so each is first tried on one value of its first key.
            codes = columns.codes(first)
            some = np.flatnonzero(codes == np.bincount(codes).argmax())
            for second in others:
                if _add_up(columns.values[at][some], columns.codes(second)[some], whole):
                    yield first, second


def _add_up(values: Floats, groups: Ints, whole: float) -> bool:
    sums = np.bincount(groups, np.nan_to_num(values))
    return bool(2 * np.sum(np.abs(sums - whole) < MOST_SLACK * whole) >= np.count_nonzero(sums))


def _breaches(columns: Columns, at: int, keys: tuple[str, ...], whole: float) -> Breaches | None:
    values, groups, step = columns.column(at), columns.groups(keys), columns.step(at)
    sums = Sums.of(np.full(groups.max() + 1, whole), values, groups, step)
    tested = (sums.terms >= FEWEST_TERMS) & (sums.figures > 1)
    holds = np.abs(sums.gap) <= np.where(sums.close, MOST_SLACK, SLACK) * whole
    if (tested & holds).sum() < max(FEWEST_GROUPS, LEAST_SHARE * tested.sum()):
        return None
    broken = np.flatnonzero(tested & sums.broken & ~holds & ~sums.close)
    if not len(rows := np.flatnonzero(np.isin(groups, broken) & ~np.isnan(values))):
        return None
    needed = np.rint((values[rows] + sums.gap[groups[rows]]) / step) * step
    slack = (
        0
        if sums.exact[tested].mean() > LEAST_SHARE
        else step * np.sqrt(sums.terms / 3)[groups[rows]]
    )
    others = [columns.codes(key) for key in columns.keys if key not in keys]
    said = f"and so the rows with its {verbatim(listed(keys))} add up to {{figure}}, not {whole:g}"
    return Breaches(
        breach=np.searchsorted(broken, groups[rows]),
        row=rows,
        column=np.full(len(rows), at),
        value=values[rows],
        step=np.full(len(rows), step),
        low=needed - slack,
        high=needed + slack,
        usual=usual_by_keys(values, step, others, rows),
        reason=f"{{column}} is {{value}}, {said}.",
        figure=sums.sum[groups[rows]],
        event=Event(f"shares {at}", groups[rows]),
        prior=(needed + slack >= 0).astype(float),
        binding=sums.unrounded,
        cause="formula",
    )
