"""Sums that hold to the last digit, as those of whole counts do. Off by one is off.

Regression can miss a small or rare part, and allows for rounding that counts do not have. So the
parts are sought by subtraction: take away the largest column that still fits, until none does.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints, counts_by_line
from farout.engine.data import spaced
from farout.methods.auto.marginal.codes import is_set_aside
from farout.methods.auto.marginal.distribution import Distribution
from farout.methods.auto.marginal.scales import RAW
from farout.methods.auto.relations.formulas import HOLDS, is_lopsided, written_sum
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.relation import ByLevel, Noise, Relation

# Only a column that a relation predicts with this gain may be a total.
LEAST_GAIN = 0.7
# The rows on which parts are tried, and how many of the largest columns are tried as the first.
TRIAL_ROWS, STARTS = 256, 3
# A column is a part if it fits into what is left in this share of the rows in which it is not 0.
FITS = 0.8
# A sum is shown by at least this many rows in which two parts or more are not 0.
FEWEST_ROWS = 12
# Where more than this share of the rows miss by one step, the numbers were rounded.
ROUNDED_SHARE = 0.04
# Residuals in steps: half of one is as good as impossible, whatever the size of the table.
_EXACT = Distribution(
    0.0,
    1.0,
    np.arcsinh([-1e60, -0.45, -0.25, 0.25, 0.45, 1e60]),
    np.array([-163.0, -24, -1, 1, 24, 163]),
)


class _Sum(NamedTuple):
    total: int
    parts: list[int]
    step: float
    blanks_count: bool
    """Whether a blank part is 0."""
    lopsided: bool


def with_exact_sums(
    sample: Predictors, columns: Floats, found: Mapping[int, Sequence[Relation]]
) -> dict[int, tuple[Relation, ...]]:
    """Each measure's relations, led by any exact sum that it is in. `columns` are uncut."""
    gains = {at: max((each.gain for each in own), default=0.0) for at, own in found.items()}
    raw = {int(sample.owners[at]): at for at in np.flatnonzero(sample.powers == RAW).tolist()}
    usable = [
        at
        for at, each in sample.profiles.items()
        if each.digits.step and each.positive and at in raw
    ]
    relations = {at: tuple(own) for at, own in found.items()}
    for total in (at for at in usable if gains[at] >= LEAST_GAIN):
        if sum_ := _sum_for(sample, columns, total, usable):
            members = {total, *sum_.parts}
            for at in sorted(members):
                others = (
                    r for r in relations[at] if not (r.formula and {*r.predictors} <= members)
                )
                relations[at] = (_solved(sample, sum_, at, raw, max(gains[at], 1) + 1), *others)
    return relations


def _sum_for(sample: Predictors, columns: Floats, total: int, usable: list[int]) -> _Sum | None:
    step = sample.profiles[total].digits.step
    others = [at for at in usable if at != total and sample.profiles[at].digits.step >= step]
    rows = np.flatnonzero((columns[total] > 0) & (columns[total] < 1e13 * step))
    if len(rows) < FEWEST_ROWS or len(others) < 2:
        return None
    trial = rows[spaced(len(rows), TRIAL_ROWS)]
    offered = columns[np.array(others)[:, None], trial] / step
    offered[np.isnan(offered)] = 0
    for picks in _subtractions(columns[total, trial] / step, offered):
        parts = sorted(others[at] for at in picks)
        values = columns[parts][:, rows] / step
        left, blanks = columns[total, rows] / step - np.nansum(values, axis=0), np.isnan(values)
        holds, some = np.abs(left) < 0.1, blanks.any(axis=0) & ~blanks.all(axis=0)
        some &= ~is_set_aside(columns[parts][:, rows]).any(axis=0)
        blanks_count = bool(some.sum() > 2 and holds[some].mean() >= FITS)
        judged = ~blanks.any(axis=0) | (some & blanks_count)
        telling = judged & ((values > 0).sum(axis=0) > 1)
        if telling.sum() < FEWEST_ROWS or min(holds[telling].mean(), holds[judged].mean()) < HOLDS:
            continue
        if np.mean(np.abs(np.abs(left[telling]) - 1) < 0.1) <= ROUNDED_SHARE:
            return _Sum(total, parts, step, blanks_count, is_lopsided(left[judged & ~holds]))
    return None


def _subtractions(total: Floats, offered: Floats) -> Iterator[Ints]:
    """Sets of the offered columns, by rows, that leave nothing of the total in most rows."""
    used, above_zero = counts_by_line(offered > 0), np.where(offered > 0, offered, np.inf)
    # A column that only repeats the total would leave no room for its parts.
    open_ = (used > 0) & (counts_by_line(np.abs(offered - total) < 0.1) < HOLDS * len(total))
    by_size = np.argsort(-np.minimum(offered / total, 1).sum(axis=1), kind="stable")

    def fitting(left: Floats, among: Ints) -> Ints:
        fits = counts_by_line(above_zero[among] < left + 0.1)
        return among.compress(fits >= FITS * used[among])

    firsts = fitting(total, by_size[open_[by_size]])
    for start in range(min(STARTS, len(firsts) - 1)):
        left, among, parts = total, firsts[start:], []
        while len(among):
            left = left - offered[among[0]]
            parts.append(among[0])
            among = fitting(left, among[1:])
        if len(parts) > 1 and np.mean(np.abs(left) < 0.1) > 0.5:
            yield np.array(parts)


def _solved(
    sample: Predictors, sum_: _Sum, column: int, raw: Mapping[int, int], gain: float
) -> Relation:
    """The sum as a relation for one of its columns."""
    is_total = column == sum_.total
    signs = {at: 1.0 if is_total else -1.0 for at in sum_.parts if at != column}
    signs = signs if is_total else {sum_.total: 1.0} | signs
    terms, scale = [sample.terms[raw[at]] for at in signs], sample.profiles[column].scales[0]
    factors = np.array([*signs.values()]) * [term.scale.unit for term in terms if term.scale]
    centres, spreads = np.array([(term.centre, term.spread) for term in terms]).T
    zeros = np.where([at == sum_.total for at in signs], np.nan, -centres / spreads)
    words = written_sum([(sample.names[at], sign) for at, sign in signs.items()], 0)
    return Relation(
        column=column,
        scale=scale,
        terms=np.array([raw[at] for at in signs]),
        weights=factors * spreads / scale.unit,
        intercepts=ByLevel(0, np.array([factors @ centres / scale.unit])),
        variances=ByLevel(0, np.zeros(1)),
        leverage=np.zeros((len(terms), len(terms))),
        noise=Noise(np.zeros(1), np.array([sum_.step / scale.unit]), ByLevel(0, np.ones(1))),
        residuals=_EXACT,
        gain=gain,
        predictors=np.array([*signs])[np.argsort(-np.abs(factors) * spreads, kind="stable")],
        formula=f"{sample.names[column]} = {words}",
        exact=True,
        is_sum=True,
        rounding=sum_.step * ((len(sum_.parts) + 1) // 2 + 0.5) * (sum_.step < 1),
        lopsided=sum_.lopsided,
        is_result=is_total,
        blanks=zeros if sum_.blanks_count else None,
    )
