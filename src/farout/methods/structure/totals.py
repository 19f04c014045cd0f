"""Total rows, at the foot or within each group, against the rows that they add up."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import TOTAL, Choice, Event
from farout.methods.structure.blame import Breaches
from farout.methods.structure.columns import Columns
from farout.methods.structure.sums import FEWEST_TERMS, Sums, lone_sums
from farout.methods.structure.usual import Usual, scaled, usual_by_keys
from farout.tables.cells.foot import SUBTOTAL

LABEL = re.compile(
    rf"(?im){SUBTOTAL.pattern.removeprefix('(?i)')}|^\W*(?:all|both|overall|sum|gesamt\w*|totale|totalt|合計)\b"
)
# With more totals than FEW, a column is taken for a sum if this share of them add up.
FEW, LEAST_SHARE = 3, 0.6
# Where several of its columns are out the same way, a total is this much likelier to lack a row.
SHARED_GAIN = 100.0
COMMON = 0.1
# Of a total with more rows, only those that its gap would make most usual are considered.
MOST_MEMBERS = 500
# Totals without a label are sought in so many cells and measures, and hold half of a measure to
# within this share, which leaves room for an error.
MOST_UNLABELLED, MOST_TRIED, HALF_WITHIN = 200_000, 8, 0.05
REASONS = (
    "{column} is {value}, but the total of its rows, {figure}, needs {expected}.",
    "{column} is {value} in a total, but its rows add up to {expected}.",
)


class _Check(NamedTuple):
    """One column's totals."""

    column: int
    values: Floats
    gaps: Floats
    """By how much each total exceeds its rows."""
    broken: Bools
    summed: Bools
    agreeing: int
    unrounded: bool


class Totals(NamedTuple):
    """One kind of total."""

    rows: Ints
    owner: Ints
    """Which of them each of the table's rows belongs to, with -1 for none."""
    checks: list[_Check]


def checked_totals(columns: Columns) -> Iterator[Totals]:
    for layouts, labelled in _layouts(columns):
        trials = [Totals(*each, _checks(columns, *each, labelled)) for each in layouts]
        if trials:
            yield max(trials, key=lambda trial: sum(each.agreeing for each in trial.checks))


def summed_cells(columns: Columns, checked: Sequence[Totals]) -> Iterator[tuple[str, Ints]]:
    """The columns and rows of the totals that no reader set aside, as in a frame or a database.
    Only their rows can say how large they should be."""
    for totals, _, checks in checked:
        for check in checks:
            rows = totals[check.summed & ~np.isnan(columns.column(check.column)[totals])]
            if len(rows):
                yield columns.names[check.column], rows


def broken_totals(columns: Columns, checked: Sequence[Totals]) -> Iterator[Breaches]:
    for totals, owner, checks in checked:
        signs = np.array([np.sign(np.nan_to_num(c.gaps)) * c.broken for c in checks])
        for check in (each for each in checks if each.broken.any()):
            shared = (signs == np.sign(check.gaps)).sum(axis=0) > 1
            # Many totals that are out the same way hold what no row does, such as a discount.
            ways = np.sign(check.gaps[check.broken])
            common = len(ways) > max(FEW, COMMON * len(totals)) and abs(ways.mean()) > 0.5
            breaches = _breaches(columns, check, totals, owner, shared | common)
            yield replace(breaches, common=common)


def _layouts(columns: Columns) -> Iterator[tuple[list[tuple[Ints, Ints]], bool]]:
    """For each kind of total, the ways to read it, as the rows of totals and each row's total; and
    whether a label says that they are totals."""
    if columns.ends_in_total:
        last = columns.table.rows - 1
        yield [(np.array([last]), np.append(np.zeros(last, np.int64), -1))], True
        return
    for label in columns.keys:
        labelled = list(_marked(columns, label))
        ways = [
            (np.flatnonzero(marked), owner)
            for marked in labelled or _halves(columns, label)
            for owner in _groupings(columns, label, marked)
        ]
        yield ways, bool(labelled)


def _halves(columns: Columns, name: str) -> Iterator[Bools]:
    """The rows with one value of a key, such as World or a blank, if they hold half of a measure.
    Large rows with a blank may be the totals of only some groups."""
    if columns.table.rows * len(columns.names) > MOST_UNLABELLED:
        return
    if any(each.name == name and each.role == "flag" for each in columns.offered):
        return
    codes = columns.codes(name)
    if np.count_nonzero(counts := np.bincount(codes)) <= FEWEST_TERMS:
        return
    for values in columns.values[:MOST_TRIED]:
        sums = np.bincount(codes, np.where(np.isnan(values), 0, values))
        level = sums.argmax()
        if abs(sums[level] / sums.sum() - 0.5) < HALF_WITHIN and 3 * counts[level] < len(codes):
            yield codes == level
            return
        if FEW < counts[0] < len(codes) / 3 and sums[0] * len(codes) > 2 * sums.sum() * counts[0]:
            yield codes == 0
            return


def _marked(columns: Columns, name: str) -> Iterator[Bools]:
    """The rows that a column labels as totals. Of labels that recur, such as Total and Write-in
    Totals, one may name a record, so each is also tried alone."""
    known = next((each.levels for each in columns.offered if each.name == name), ())
    is_text = columns.table.source.schema[name] in (pl.String, pl.Categorical, pl.Enum)
    if not is_text or (known and not LABEL.search("\n".join(known))):
        return
    labels = columns.labels(name)
    marked = labels.str.contains(LABEL.pattern).fill_null(False)
    if not marked.any():
        return
    counts = labels.filter(marked).alias("label").value_counts().sort("count", "label").tail(FEW)
    recurring = counts.filter(pl.col("count").is_between(FEW + 1, marked.sum(), "left"))["label"]
    for each in (marked, *(labels.eq_missing(label) for label in recurring)):
        if each.sum() <= len(each) / 2:
            yield each.to_numpy()


def _groupings(columns: Columns, label: str, marked: Bools) -> Iterator[Ints]:
    """Ways to say which total each row belongs to, with -1 for none: the next total, the last one,
    the one that has the same keys, or the next one if it has the same keys."""
    count, passed = int(marked.sum()), np.cumsum(marked)
    above = np.where(marked | (passed == count), -1, passed)
    yield above
    yield np.where(marked, -1, passed - 1)
    shared = [
        name
        for name in columns.keys
        if name != label
        and (codes := columns.codes(name))[marked].any()
        and np.isin(codes[marked], codes[~marked]).mean() >= LEAST_SHARE
    ]
    groups = columns.groups(shared)
    owner = np.full(groups.max() + 1, -1)
    owner[groups[marked]] = np.arange(count)
    owner[np.bincount(groups[marked], minlength=len(owner)) > 1] = -1
    yield np.where(marked, -1, owner[groups])
    yield np.where(groups == groups[marked][above], above, -1)


def _checks(columns: Columns, totals: Ints, owner: Ints, labelled: bool) -> list[_Check]:
    """Those of the columns whose totals are sums."""
    values = columns.with_totals
    steps = [_grain(each, columns.step(at)) for at, each in enumerate(columns.probe)]
    sums = [Sums.of(v[totals], v, owner, step) for v, step in zip(values, steps, strict=True)]
    # Without a label, only their adding up says that they are totals.
    tested = [(each.figures >= FEWEST_TERMS) & ~np.isnan(each.gap) for each in sums]
    adding = sum((own & each.close).sum() for own, each in zip(tested, sums, strict=True))
    if not labelled and adding < max(2, np.sum(tested) / 3):
        return []
    lone = lone_sums(sums) if len(totals) <= FEW else None
    checks = []
    for at, each in enumerate(sums):
        telling = ~np.isnan(each.gap) & (each.terms > 1) & (each.total != 0)
        near = each.close & telling
        close, exact = near.sum(), (each.exact & telling).sum()
        if lone is not None:
            broken, agreeing = lone[at], exact
        else:
            # If many are out by a little, the rows were rounded after they were added up.
            broken, agreeing = each.broken & ~(each.close & (exact < 0.8 * close)), exact + close
            least = max(FEW, LEAST_SHARE * telling.sum())
            if close < least or broken.sum() > (1 - LEAST_SHARE) * telling.sum():
                continue
        summed = near | broken
        checks.append(_Check(at, values[at], each.gap, broken, summed, agreeing, each.unrounded))
    return checks


def _breaches(
    columns: Columns, check: _Check, totals: Ints, owner: Ints, shared: Bools
) -> Breaches:
    values, step, broken = check.values, columns.step(check.column), np.flatnonzero(check.broken)
    records = np.where(owner >= 0, values, np.nan)
    members = np.flatnonzero(np.isin(owner, broken) & ~np.isnan(values))
    size = np.bincount(owner[members], minlength=len(totals))
    usual = usual_by_keys(records, step, [*map(columns.codes, columns.keys)], members)
    if size.max() > MOST_MEMBERS:
        mended, steps = values[members] + check.gaps[owner[members]], np.full(1, step)
        gain = usual.chance(mended, steps) / usual.chance(values[members], steps)
        order = np.lexsort((-gain, owner[members]))
        best = order[
            np.arange(len(order)) - (size.cumsum() - size)[owner[members][order]] < MOST_MEMBERS
        ]
        members, usual = members[best], Usual(usual.centre[best], usual.spread[best])
    rows, which = np.append(members, totals[broken]), np.append(owner[members], broken)
    is_total = np.arange(len(rows)) >= len(members)
    needed = values[rows] + np.where(is_total, -1, 1) * check.gaps[which]
    needed = np.rint(needed / _finest(values[rows], step)) * _finest(values[rows], step)

    middle = (scaled(values[rows], step) + scaled(needed, step))[is_total] / 2
    possible = is_total | (needed >= 0) | (np.nanmin(records) < 0)
    return Breaches(
        breach=np.searchsorted(broken, which),
        row=rows,
        column=np.full(len(rows), check.column),
        value=values[rows],
        step=np.full(len(rows), step),
        low=needed,
        high=needed,
        usual=Usual(np.append(usual.centre, middle), np.append(usual.spread, np.ones(len(middle)))),
        reason=Choice(REASONS, is_total),
        figure=values[totals[which]],
        event=Event("total", totals[which]),
        prior=possible.astype(float),
        # A total that leaves out a row is off by about as much as a row that is wrong.
        unexplained=np.where(is_total, size[which] * np.where(shared[which], SHARED_GAIN, 1), 1),
        binding=~is_total & check.unrounded,
        derived=is_total,
        cause=Choice(["formula", TOTAL], is_total),
    )


def _grain(values: Floats, step: float) -> float:
    """A census rounds its counts to a multiple of three or five, to hide small ones."""
    counts = np.unique(np.rint(values[~np.isnan(values)] / step))
    fitting = (n for n in (5, 3) if len(counts) > 10 and (counts % n == 0).mean() > 0.9)
    return step * next(fitting, 1)


def _finest(values: Floats, step: float) -> float:
    """A stray fraction among whole numbers must not be rounded out of its sum."""
    return step if np.allclose(values / step, np.rint(values / step), 0, 1e-4) else step / 1e6
