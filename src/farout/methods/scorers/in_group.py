"""A row's departure from the median of its group, where that is a far sharper test than its score.

A group explains a quantity, which is a measure or a ratio of two, if two of its rows differ far
less than any two rows do, as two sales of one product do in their unit price. Groups count from 1
here, and 0 is none.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data, spaced
from farout.methods.protocol import Fitted
from farout.methods.scorers.in_time import SAMPLE_ROWS, UPPER_SHARE
from farout.requiring import require_indices, require_shape
from farout.stats.medians import group_medians
from farout.stats.spread import MAD_TO_SIGMA
from farout.tables.batch import Batch
from farout.tables.layout import Layout

PAIRS, FEWEST_PAIRS, PAIRED_ROWS = 400, 20, 10_000
MOST_MEASURES, MOST_IN_RATIOS, MOST_QUANTITIES = 150, 12, 3
# With fewer groups, the scores see them as a category. This share of the rows must have two others
# in their group.
FEWEST_GROUPS, LEAST_SHARED = 20, 0.5
# Groups explain a quantity if they leave this share of its spread. A ratio must also leave this
# share of what either of its measures does. Rows that differ by more, in logs, have no baseline.
EXPLAINED, SHARPER, LOOSEST = 0.4, 0.5, 1.2
# A group's own spread counts as much as the usual one once it has so many rows.
TRUSTED_ROWS, LEAST_SPREAD = 20, 0.03
# How many times as much a departure counts as the score that ignores groups.
GROUP_WEIGHT = 3.0
# A score from here up is that of a broken rule or an infinite value, and stays as it is.
SETTLED = 1e9


class Quantity(NamedTuple):
    measure: int
    per: int | None
    """The measure that it is divided by, if any."""
    left: float
    """The share of its spread that the groups leave."""


class Pairs(NamedTuple):
    """Measures by pairs: a row, another of its group, and one of any group."""

    first: Floats
    second: Floats
    other: Floats
    shared: bool
    """Whether there are groups enough, and full enough, to be a baseline."""

    @classmethod
    def of(cls, cells: Floats, groups: Ints, order: Ints) -> "Pairs":
        """`cells` are measures by rows, and `order` is what `shuffled` gives for them."""
        places = np.argsort(groups[order], kind="stable")
        ordered = groups[order][places]
        pairs = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] > 0))
        pairs = pairs[np.argsort(places[pairs])][spaced(len(pairs), PAIRS)]
        first, second = (cells[:, order[places[at]]] for at in (pairs, pairs + 1))
        full = (np.bincount(groups)[groups] > 2) & (groups > 0)
        shared = bool(groups.max() >= FEWEST_GROUPS and full.mean() >= LEAST_SHARED)
        return cls(first, second, np.roll(second, len(pairs) // 2, axis=1), shared)

    def explained(self) -> Iterator[Quantity]:
        if not self.shared or self.first.shape[1] < FEWEST_PAIRS:
            return
        ours, theirs, others = (np.log(np.where(each > 0, each, np.nan)) for each in self[:3])
        within, between = ours - theirs, ours - others
        known = (~np.isnan(self.first + self.second)).sum(axis=1)
        positive = np.flatnonzero(2 * np.isfinite(within).sum(axis=1) > known).tolist()
        ratios = list(combinations(positive, 2)) if len(positive) <= MOST_IN_RATIOS else []
        above, below = np.array(ratios, np.int64).reshape(-1, 2).T
        near, far = (_spreads(np.vstack([d, d[above] - d[below]])) for d in (within, between))
        left = near / np.where((near < LOOSEST) & (far > 0), far, np.nan)
        yield from (Quantity(at, None, left[at]) for at in positive if 0 < left[at] < EXPLAINED)
        for at, (a, b) in enumerate(ratios, len(ours)):
            if left[at] < EXPLAINED and near[at] < SHARPER * min(near[a], near[b]):
                # An amount differs between groups more than the count that it is divided by.
                a, b = (a, b) if far[a] >= far[b] else (b, a)
                yield Quantity(a, b, max(left[at], 1e-9))


def shuffled(cells: Floats) -> Ints:
    """An order that the rows' values decide, so that neither time nor sorting makes pairs alike."""
    return np.argsort(np.sin(1e3 * np.nan_to_num(cells).clip(-1e99, 1e99)).sum(axis=0) * 1e4 % 1)


T = TypeVar("T")


def sharpest(found: Iterable[tuple[Quantity, T]]) -> list[tuple[Quantity, T]]:
    """The best few that share no measure, ratios first. Each has a name for its groups."""
    best: list[tuple[Quantity, T]] = []
    for each in sorted(found, key=lambda each: (each[0].per is None, each[0].left)):
        taken = {at for quantity, _ in best for at in quantity[:2]}
        if each[0].measure not in taken and len(best) < MOST_QUANTITIES:
            best.append(each)
    return best


def _spreads(differences: Floats) -> Floats:
    """The upper quartile of each row's sizes, which many ties do not bring to zero."""
    sizes = np.sort(np.abs(differences), axis=1)
    counts = (~np.isnan(sizes)).sum(axis=1)
    return np.where(counts >= FEWEST_PAIRS, sizes[np.arange(len(sizes)), counts * 3 // 4], np.nan)


def values_of(measure: int, per: int | None, columns: Sequence[Floats]) -> Floats:
    """A quantity. A ratio is known only where it is positive."""
    with np.errstate(all="ignore"):
        values = columns[measure] if per is None else columns[measure] / columns[per]
    return np.where(np.isfinite(values) & ((values > 0) | (per is None)), values, np.nan)


@dataclass(frozen=True, eq=False)
class GroupMedians:
    """One quantity in each group, on a logarithmic scale that is linear below `unit`."""

    measure: int
    per: int | None
    unit: float
    medians: Floats
    spreads: Floats
    """Median deviations. NaN for a group of one row, and for none."""

    @classmethod
    def fit(
        cls, measure: int, per: int | None, columns: Sequence[Floats], groups: Ints
    ) -> "GroupMedians":
        values = values_of(measure, per, columns)
        unit = 1e-3 * float(np.nanmedian(np.abs(values))) or 1.0
        logs = np.arcsinh(np.where(groups > 0, values, np.nan) / unit)
        medians, counts = group_medians(logs, groups)
        gaps = np.abs(logs - medians[groups])
        usual = max(np.median(gaps[gaps > 0]), LEAST_SPREAD) if (gaps > 0).any() else 1.0
        trust = counts / (counts + TRUSTED_ROWS)
        spreads = np.fmax(group_medians(gaps, groups)[0], usual / 2) ** trust * usual ** (1 - trust)
        return cls(measure, per, unit, medians, np.where(counts > 1, spreads, np.nan))

    def departures(self, columns: Sequence[Floats], groups: Ints) -> Floats:
        """In standard deviations, with their signs. 0 where there is nothing to go by."""
        groups = np.where(groups < len(self.medians), groups, 0)
        logs = np.arcsinh(values_of(self.measure, self.per, columns) / self.unit)
        sizes = (logs - self.medians[groups]) / self.spreads[groups] / MAD_TO_SIGMA
        return np.asarray(np.nan_to_num(sizes))


@dataclass(frozen=True, eq=False)
class Lift:
    """Raises the scores of the rows that depart from their groups."""

    scales: Floats
    """The median and the unit of the scores, then of the departures."""

    @classmethod
    def fit(cls, scores: Floats, departures: Iterable[Floats]) -> "Lift":
        parts = (scores, _largest(departures))
        middle, upper = np.array([np.quantile(each, [0.5, UPPER_SHARE]) for each in parts]).T
        return cls(np.column_stack([middle, np.where(upper > middle, upper - middle, 1.0)]))

    def raised(self, scores: Floats, departures: Iterable[Floats]) -> Floats:
        (middle, unit), (usual, reach) = self.scales
        apart = GROUP_WEIGHT * np.arcsinh((_largest(departures) - usual) / reach)
        return np.where(
            scores < SETTLED, np.maximum(np.arcsinh((scores - middle) / unit), apart), scores
        )


def _largest(departures: Iterable[Floats]) -> Floats:
    return np.asarray(np.abs(list(departures)).max(axis=0))


def with_departures(residuals: Floats, departures: Iterable[tuple[int, Floats]]) -> Floats:
    """Rows by columns, with each quantity's departures in place of its measure's residuals."""
    residuals = residuals.copy()
    for column, sizes in departures:
        np.copyto(residuals[:, column], sizes, where=sizes != 0)
    return residuals


@dataclass(frozen=True, eq=False)
class InGroups:
    """What the groups of `by` explain, as a model keeps it."""

    quantities: tuple[GroupMedians, ...]
    lift: Lift

    @classmethod
    def fit(cls, data: Data, scorer: Fitted) -> "InGroups | None":
        measures, some = data.layout.having("measure"), data.draw(PAIRED_ROWS)
        if not 0 < len(measures) <= MOST_MEASURES:
            return None
        cells = some.matrix.T[measures]
        pairs = Pairs.of(cells, _groups(some), shuffled(cells))
        if not (best := sharpest((each, None) for each in pairs.explained())):
            return None
        pool, sample = data.pool(), data.sample(SAMPLE_ROWS)
        quantities = tuple(
            GroupMedians.fit(
                measures[at], None if per is None else measures[per], pool.columns, _groups(pool)
            )
            for (at, per, _), _ in best
        )
        departures = (each.departures(sample.columns, _groups(sample)) for each in quantities)
        return cls(quantities, Lift.fit(scorer.score(sample), departures))

    def departures(self, batch: Batch) -> dict[int, Floats]:
        return {q.measure: q.departures(batch.columns, _groups(batch)) for q in self.quantities}

    def check(self, layout: Layout) -> None:
        require_shape(self.lift.scales, [2, 2])
        for each in self.quantities:
            require_indices(np.array([each.measure, each.per or 0]), len(layout))
            require_shape(each.medians, [None])
            require_shape(each.spreads, each.medians.shape)
        if not self.quantities or not all(len(q.medians) and q.unit > 0 for q in self.quantities):
            raise ValueError("the groups have no medians")


def _groups(batch: Batch) -> Ints:
    assert batch.groups is not None
    return batch.groups.astype(np.int64) + 1
