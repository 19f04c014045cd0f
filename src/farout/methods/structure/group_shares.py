"""Shares that add up to 100 down the rows of each group, as a poll's candidates do."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from farout.findings.found import Event, verbatim
from farout.methods.structure.blame import Breaches
from farout.methods.structure.columns import Columns
from farout.methods.structure.shares import LEAST_SHARE, WHOLES
from farout.methods.structure.sums import FEWEST_TERMS, Sums
from farout.methods.structure.usual import usual_by_keys
from farout.text import listed

FEWEST_GROUPS, MOST_KEYS, MOST_MEASURES = 8, 12, 20
# Pairs of keys are tried only for a column with such a name, since they are many.
NAMED = re.compile(r"(?i)share|perc|pct|prop|frac|%")
# A sum may miss the whole by this share of it, whatever the rounding.
SLACK = 0.02


def broken_group_shares(columns: Columns) -> Iterator[Breaches]:
    keys = [each.name for each in columns.offered if each.levels and each.name in columns.keys]
    if not keys or len(columns.names) > MOST_MEASURES:
        return
    for at, name in enumerate(columns.names):
        values = columns.probe[at][~np.isnan(columns.probe[at])]
        whole = next((w for w in sorted(WHOLES) if 50 * (values > w).sum() < len(values)), 0)
        if not whole or (values < 0).any():
            continue
        due = values.mean() * columns.table.rows / whole
        pairs = combinations(keys, 2) if NAMED.search(name) and len(keys) <= MOST_KEYS else ()
        singles = [(key,) for key in keys if 0.6 < columns.codes(key).max() / due < 1.6]
        for some in (*singles, *pairs) if due >= FEWEST_GROUPS else ():
            if breaches := _breaches(columns, at, some, whole):
                yield breaches
                break


def _breaches(columns: Columns, at: int, keys: tuple[str, ...], whole: float) -> Breaches | None:
    values, groups, step = columns.column(at), columns.groups(keys), columns.step(at)
    sums = Sums.of(np.full(groups.max() + 1, whole), values, groups, step)
    tested = (sums.terms >= FEWEST_TERMS) & (sums.figures > 1)
    holds = sums.close | (np.abs(sums.gap) <= SLACK * whole)
    if (tested & holds).sum() < max(FEWEST_GROUPS, LEAST_SHARE * tested.sum()):
        return None
    broken = np.flatnonzero(tested & sums.broken & ~holds)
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
