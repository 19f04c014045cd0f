"""Least squares that leaves out the rows which do not fit, with an intercept for each group.

Many targets are fitted side by side. Only their matrix products are taken one at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints, counts_by_line
from farout.methods.auto.relations.selection import MOST_TERMS, Choices, select
from farout.stats.ranks import ranked_by_line

# Rows further than this many robust standard deviations from a fit are left out of the next.
CUTOFF = 4.5
# In a table this small a clump can tilt the first fit, so it is refitted to its closest rows.
SMALL_ROWS, CLOSEST_SHARE = 150, 0.65
# A row with more leverage than this pulls a fit to itself, so it is judged as if left out.
HIGH_LEVERAGE = 1 / 3
MOST_ROUNDS = 4


class Totals(NamedTuple):
    """Of some terms and targets, over some rows."""

    products: Floats
    sums: Floats
    """By groups, as are the counts."""
    counts: Floats

    def centred(self, gram: Floats, means: Floats) -> None:
        """Writes the cross products about the groups' means, and those means."""
        size = len(self.sums)
        np.divide(self.sums, np.maximum(self.counts, 1), out=means[:size])
        np.subtract(self.products, np.dot(means[:size], self.sums.T), out=gram[:size, :size])


class Design:
    """Targets that share their terms and their rows. Leaving rows out costs only those rows."""

    def __init__(
        self, values: Floats, terms: Ints, targets: Floats, rows: Bools, groups: Ints | None
    ) -> None:
        """`values` are terms by rows, of which it reads some. The targets' places follow those."""
        self.terms, self.targets, self.rows = terms, targets, rows
        self._values, self._groups = values, groups
        lines = np.empty((len(terms) + len(targets), len(rows)))
        values.take(terms, axis=0, out=lines[: len(terms)], mode="clip")
        lines[len(terms) :] = targets
        used = self._in_order(rows)
        whole = groups is None and len(used) == len(rows)
        self.whole = self._totals(lines if whole else lines.take(used, axis=1), used)

    def without(self, rows: Bools) -> Totals:
        out = self._in_order(rows)
        lines = np.concatenate([self._values[self.terms[:, None], out], self.targets[:, out]])
        return Totals(*map(np.subtract, self.whole, self._totals(lines, out)))

    def _in_order(self, rows: Bools) -> Ints:
        picks = rows.nonzero()[0]
        return picks if self._groups is None else picks[self._groups[picks].argsort(kind="stable")]

    def _totals(self, lines: Floats, rows: Ints) -> Totals:
        products = np.dot(lines, lines.T)
        if self._groups is None:
            return Totals(products, np.dot(lines, np.ones((len(rows), 1))), np.array([len(rows)]))
        counts = np.bincount(self._groups[rows], minlength=self._groups.max() + 1)
        sums, seen = np.zeros((len(lines), len(counts))), counts > 0
        sums[:, seen] = np.add.reduceat(lines, (counts.cumsum() - counts)[seen], axis=1)
        return Totals(products, sums, counts.astype(np.float64))


class Fits:
    """A fit for each target of some designs, at first to all its rows. Every array has a line for
    each target, and those of the chosen terms are padded as a `Selection` is."""

    def __init__(
        self,
        values: Floats,
        designs: Sequence[Design],
        groups: Ints | None,
        preferred: Bools,
        rounding: Floats,
    ) -> None:
        """`preferred` is targets by all the terms. `rounding` is the deviation that each target's
        rounding alone would leave."""
        self._values, self._designs, self._groups, self._rounding = (
            values,
            designs,
            groups,
            rounding,
        )
        lines = np.array([len(each.targets) for each in designs])
        self.design = np.repeat(np.arange(len(designs)), lines)
        terms = np.array([len(each.terms) for each in designs])
        self._places = np.arange(lines.sum()) - (lines.cumsum() - lines - terms)[self.design]
        self._penalty = (2 * np.log(terms + lines) + 3)[self.design]
        offered = np.full((len(designs), (terms + lines).max() + 1), -1)
        offered[np.arange(offered.shape[1]) < terms[:, None]] = np.hstack(
            [d.terms for d in designs]
        )
        self._offered = offered[self.design]
        self._preferred = np.take_along_axis(preferred, self._offered, axis=1) & (
            self._offered >= 0
        )
        rows = np.array([each.rows for each in designs])
        self._count, self._absent = counts_by_line(rows)[self.design], np.where(rows, 0, np.inf)

        self._whole_counts = np.array([each.whole.counts for each in designs], np.int64)
        count, levels = len(self.design), self._whole_counts.shape[1]
        self.kept = rows[self.design]
        self.size, self.terms = np.zeros(count, np.int64), np.zeros((count, MOST_TERMS), np.int64)
        self.weights = np.empty((count, MOST_TERMS))
        self.inverse = np.empty((count, MOST_TERMS, MOST_TERMS))
        """Of the chosen terms' cross products."""
        self.is_preferred = np.empty(count, bool)
        """Whether all the chosen terms are."""
        self.intercepts, self.counts = np.empty((2, count, levels))
        """By groups. The counts are of the kept rows."""
        self._means = np.empty((count, MOST_TERMS, levels))
        self.residuals, self._distances = np.empty((2, *self.kept.shape))
        self.deviation, self.robust_deviation = np.empty((2, count))
        self._leverages: dict[int, Floats] = {}
        self._fit(np.arange(count), [each.whole for each in designs], self.design)

    def trim(self, picks: Ints) -> None:
        """Fits some targets again and again, until the rows that they leave out settle."""
        small = picks[self._count[picks] <= SMALL_ROWS] if self._groups is None else picks[:0]
        for _ in range(MOST_ROUNDS * bool(len(small))):
            distances = self._distances[small]
            reach = (
                self._ranked(distances.copy(), small, CLOSEST_SHARE) + self._rounding[small, None]
            )
            moved = ((closest := distances <= reach) != self.kept[small]).any(axis=1)
            if not len(small := small[moved]):
                break
            self.refit(small, closest[moved])
        for _ in range(MOST_ROUNDS):
            kept, unsettled = self._within_reach(picks)
            if not len(picks := picks[unsettled]):
                break
            self.refit(picks, kept[unsettled])

    def refit(self, picks: Ints, kept: Bools) -> None:
        self.kept[picks] = kept
        designs = [self._designs[at] for at in self.design[picks].tolist()]
        totals = [each.without(each.rows > own) for each, own in zip(designs, kept, strict=True)]
        self._fit(picks, totals, np.arange(len(picks)))

    def leverages(self, at: int) -> Floats:
        """Of each row in one target's fit, less the part of its intercept."""
        if at not in self._leverages:
            size = self.size[at]
            centred, means = self._values[self.terms[at, :size]], self._means[at, :size]
            centred -= means if self._groups is None else means[:, self._groups]
            weighted = np.dot(self.inverse[at, :size, :size], centred)
            self._leverages[at] = np.einsum("ij,ij->j", weighted, centred)
        return self._leverages[at]

    def _within_reach(self, picks: Ints) -> tuple[Bools, Bools]:
        """The rows that each fit would keep next, and whether that is worth another fit."""
        count, distances, was = self._count[picks], self._distances[picks], self.kept[picks]
        deviation = self.robust_deviation[picks] * (1 + 2 * (self.size[picks] + 2) / count)
        cutoff = CUTOFF * np.hypot(deviation, 2 * self._rounding[picks])
        kept, pulled = distances <= cutoff[:, None], np.zeros(len(picks), bool)
        # In a small table most rows have much leverage.
        for at in np.flatnonzero((count > SMALL_ROWS) & (self.size[picks] > 0)).tolist():
            leverages = self.leverages(picks[at])
            if len(high := ((leverages > HIGH_LEVERAGE) & was[at]).nonzero()[0]):
                shrunk = np.maximum(1 - leverages[high], 0.05)
                kept[at, high] = distances[at, high] <= cutoff[at] * shrunk
                pulled[at] = not kept[at, high].all()
        # A few rows are not worth it, unless they pull the fit or make up most of its deviation.
        weighty = pulled | (deviation <= self.deviation[picks] / 2)
        return kept, counts_by_line(kept != was) > np.where(weighty, 0, count // 500)

    def _fit(self, picks: Ints, totals: Sequence[Totals], at: Ints) -> None:
        """`at` gives the totals of each target."""
        width, rounding, places = self._offered.shape[1], self._rounding[picks], self._places[picks]
        grams = np.zeros((len(totals), width, width))
        means = np.zeros((len(totals), width, self.counts.shape[1]))
        for each, gram, own in zip(totals, grams, means, strict=True):
            each.centred(gram, own)
        self.counts[picks] = counts = np.array([each.counts for each in totals])[at]
        free = counts.sum(axis=1).astype(np.int64) - np.count_nonzero(counts, axis=1) + 1
        offered, preferred = self._offered[picks], self._preferred[picks]
        choices = Choices(
            at, places, offered >= 0, preferred, self._penalty[picks], free, free * rounding**2
        )
        size, chosen, weights, self.inverse[picks] = select(grams, choices)
        lines = np.arange(len(picks))[:, None]
        self.size[picks], self.weights[picks] = size, weights
        self.terms[picks] = offered[lines, chosen]
        self.is_preferred[picks] = (preferred[lines, chosen] | (chosen < 0)).all(axis=1)
        self._means[picks] = centres = means[at[:, None], chosen]
        self.intercepts[picks] = intercepts = means[at, places] - np.vecmat(weights, centres)

        residuals = np.empty((len(picks), self.kept.shape[1]))
        for line, pick, count in zip(residuals, picks.tolist(), size.tolist(), strict=True):
            design = self._designs[self.design[pick]]
            self._leverages.pop(pick, None)
            np.dot(self.weights[pick, :count], self._values[self.terms[pick, :count]], out=line)
            np.subtract(design.targets[self._places[pick] - len(design.terms)], line, out=line)
        residuals -= intercepts if self._groups is None else intercepts[:, self._groups]
        squares = np.vecdot(residuals, residuals * self.kept[picks])
        variance = squares / np.maximum(free - size - 1, 1)
        self.residuals[picks], self.deviation[picks] = residuals, np.sqrt(variance + rounding**2)
        self._distances[picks] = distances = self._from_medians(residuals, picks)
        self.robust_deviation[picks] = self._ranked(distances, picks, 0.6)[:, 0] / 0.84

    def _from_medians(self, residuals: Floats, picks: Ints) -> Floats:
        """From the group's median, which one wrong row cannot drag as it does the mean."""
        # A row that is no part of a fit is put at infinity, so that it sorts last.
        absent = self._absent[self.design[picks]]
        distances = residuals + absent
        if self._groups is None:
            distances -= self._ranked(distances.copy(), picks, 0.5)
        else:
            counts = self._whole_counts[self.design[picks]]
            order = np.argsort(self._groups + np.arctan(residuals) / 4 + absent, axis=1)
            ranks = np.minimum(counts.cumsum(axis=1) - counts + counts // 2, order.shape[1] - 1)
            rows = np.take_along_axis(order, ranks, axis=1)
            distances -= np.take_along_axis(residuals, rows, axis=1)[:, self._groups]
        return np.abs(distances, out=distances)

    def _ranked(self, lines: Floats, picks: Ints, share: float) -> Floats:
        return ranked_by_line(lines, (share * self._count[picks]).astype(np.int64))
