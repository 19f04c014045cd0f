"""The search for patterns. It is one test: whether a stratum has its own rate of odd cells.

A stratum is the rows that share a trait, set against the other rows; or a whole measure, set
against the rate of errors that is presumed.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints, counts_by_line
from farout.caching import cached_property
from farout.methods.auto.causes import CODE, PRESUMED_ERRORS, SPIKE, SWAP, TYPO, UNKNOWN
from farout.methods.auto.cells import CellModel
from farout.methods.auto.census import Census
from farout.methods.auto.diagnosis.faults import EXTREME, SUSPECT, UNLISTED, WRONG
from farout.methods.auto.marginal.codes import is_nines
from farout.methods.auto.marginal.gaps import POPULATION_ROWS
from farout.methods.auto.patterns import ANY, Pattern
from farout.methods.auto.records import sums
from farout.tables.layout import Layout

# A stratum's rate must beat the rate elsewhere by this much in log likelihood, after allowing for
# all the strata that were tried, and be this many times as high.
SIGNIFICANCE, ENRICHMENT = 4.5, 8.0
# The rate from which being odd is a stratum's nature: of the rows with a trait; and in a whole
# measure, of negatives, unexplained cells, spikes and breaks of a formula.
TRAIT_RATE, NEGATIVE_RATE, UNEXPLAINED_RATE, SPIKE_RATE, BREAK_RATE = 0.15, 0.01, 0.02, 0.06, 0.005
# Negative values are ordinary in a column from this share of its values.
ORDINARY_SHARE = 0.25
# From this rate, being odd is typical of a level.
TYPICAL_RATE = 0.8
# The fewest odd cells that make a pattern: in one level of a column, and past a cut in it.
FEWEST_IN_LEVEL, FEWEST_PAST_CUT = 3, 10
# A trait of no more than this share of the rows speaks for all their measures.
SMALL_KIND = 0.1
# Only where levels have this many rows on average does a level of odd rows alone say anything.
ROWS_A_LEVEL = 20
# The most cuts that are tried, over all columns.
MOST_CUTS = 100_000
_TINY = float(np.finfo(np.float64).tiny)


def own_rate(odd: Floats | Ints, rows: Floats, elsewhere: Floats, least: float) -> Floats:
    """The binomial log likelihood ratio for strata with so many odd cells in so many rows, against
    the rate elsewhere. It is 0 where the rate is under `least`, or not high beside that one."""
    rate, null = np.clip(odd / rows, 1e-12, 1 - 1e-12), np.clip(elsewhere, 1e-12, 1 - 1e-12)
    ratio = odd * np.log(rate / null) + (rows - odd) * np.log((1 - rate) / (1 - null))
    return np.asarray(ratio * (rate >= np.maximum(least, ENRICHMENT * null)))


def find_patterns(
    census: Census, sample: Floats, layout: Layout, cells: CellModel, rows: int
) -> list[Pattern]:
    """`sample` is columns by rows, drawn from the table of `rows` rows that the census counted."""
    search = _Search(census, sample, layout, cells, rows)
    return [
        *search.negatives(),
        *search.shared_traits(),
        *search.whole_measures(),
        *search.levels_apart(),
    ]


class _Strata(NamedTuple):
    """Ranges of columns, with the odd rows and all the rows in each."""

    column: Ints
    low: Floats
    high: Floats
    odd: Ints
    rows: Floats
    fewest: Ints


class _Search:
    """Each pattern that it finds takes its faults out of the search for the next."""

    def __init__(
        self, census: Census, sample: Floats, layout: Layout, cells: CellModel, rows: int
    ) -> None:
        self.faults, self.traits, self.keys, total = census.cases
        self.census, self.sample, self.layout, self.cells = census, sample, layout, cells
        # Where the faults are a sample, every count of rows is scaled down to match.
        self.share = max(len(self.keys), 1) / max(total, 1)
        self.rows, self.positions = rows * self.share, cells.positions
        self.open = ~self.faults.plain & ~self.faults.is_rival
        self.broken = cells.predictive.has("exact", self.faults.relation)

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.sample)

    def _closing(self, pattern: Pattern) -> Pattern:
        faults = self.faults
        covered = self.open & pattern.covers(
            faults.measure, faults.value, self.traits, self.positions
        )
        self.open &= ~covered
        measures, counts = np.unique(faults.measure[covered], return_counts=True)
        shown_by = tuple(measures[np.argsort(-counts, kind="stable")].tolist())
        rows = len(np.unique(self.keys[covered])) if len(measures) > 1 else int(covered.sum())
        return replace(pattern, rows=round(rows / self.share), shown_by=shown_by)

    def _counts(self, chosen: Bools) -> Floats:
        """Of the open faults among these, in each measure."""
        return sums(self.faults.measure, chosen & self.open, len(self.positions))

    def _with_own_rate(self, counts: Floats, least: float) -> Bools:
        presumed = np.array(PRESUMED_ERRORS / self.rows)
        return own_rate(counts, np.array(self.rows), presumed, least) > SIGNIFICANCE

    def negatives(self) -> Iterator[Pattern]:
        """Slips are of many kinds, so negatives that are most of a table's errors are no slips."""
        faults = self.faults
        negative = (faults.value < 0) & (faults.diagnosis != SWAP)
        # Where negative values are ordinary, the sign is no trait of the odd ones.
        values = self.sample[self.positions]
        values[is_nines(values)] = np.nan
        unusual = counts_by_line(values < 0) < ORDINARY_SHARE * counts_by_line(~np.isnan(values))
        counts = self._counts(negative) * unusual
        # In a column that should have none, those that were not found odd count too.
        every = self.census.negatives * self.cells.predictive.marginals.positive * self.share
        common = self._with_own_rate(np.maximum(counts, every), NEGATIVE_RATE)
        for at in np.flatnonzero(self._with_own_rate(counts, 0) & (counts > 4)).tolist():
            # One value again and again is a code.
            varied = np.ptp(faults.value[negative & self.open & (faults.measure == at)]) > 0
            if varied and (common[at] or 2 * negative.sum() > len(negative)):
                ceiling = UNLISTED if common[at] else SUSPECT
                yield self._closing(Pattern(at, int(self.positions[at]), -np.inf, -_TINY, ceiling))

    def shared_traits(self) -> Iterator[Pattern]:
        for at in [ANY, *np.flatnonzero(self._counts(self.open) >= FEWEST_IN_LEVEL).tolist()]:
            while (pattern := self._best_trait(at)) is not None:
                yield self._closing(pattern)

    def whole_measures(self) -> Iterator[Pattern]:
        """A relation that so many rows defy is not the whole story, and such a series is spiky."""
        diagnosis, assessment = self.faults.diagnosis, self.faults.assessment
        guessed = (diagnosis == TYPO) & np.isnan(self.faults.suggestion)
        unexplained = ((diagnosis == UNKNOWN) | guessed) & ~self.broken
        spikes = (diagnosis == SPIKE) & (assessment == SUSPECT)
        for chosen, least in ((unexplained, UNEXPLAINED_RATE), (spikes, SPIKE_RATE)):
            for at in np.flatnonzero(self._with_own_rate(self._counts(chosen), least)).tolist():
                if doubted := self._counts(assessment < EXTREME)[at]:
                    ceiling = UNLISTED if doubted >= POPULATION_ROWS else EXTREME
                    yield self._closing(Pattern(at, ANY, -np.inf, np.inf, ceiling))
        breaks = self._counts(
            self.broken & (diagnosis != CODE) & (assessment == WRONG) & (diagnosis >= TYPO)
        )
        for at in np.flatnonzero(self._with_own_rate(breaks, BREAK_RATE)).tolist():
            yield self._closing(Pattern(at, ANY, -np.inf, np.inf, SUSPECT))

    def levels_apart(self) -> Iterator[Pattern]:
        """A level too small to test, whose every row breaks a formula, may follow another."""
        faults = self.faults
        rewritten = (faults.assessment == WRONG) & self.broken & (faults.diagnosis > TYPO)
        for measure in np.flatnonzero(self._counts(rewritten)).tolist():
            for at, sizes in self.census.levels.items():
                own = self.traits[at, rewritten & self.open & (faults.measure == measure)]
                counts = np.bincount(own[own >= 0].astype(np.int64), minlength=len(sizes))
                whole = (counts > 0) & (counts >= sizes) & (len(sizes) * ROWS_A_LEVEL <= self.rows)
                for level in np.flatnonzero(whole).tolist():
                    yield self._closing(Pattern(measure, at, float(level), float(level), SUSPECT))

    def _best_trait(self, measure: int) -> Pattern | None:
        picks = np.flatnonzero(self.open & ((self.faults.measure == measure) | (measure == ANY)))
        if measure == ANY and len(picks):
            # A trait speaks for every measure only if no one measure has most of its faults.
            counts = self._counts(self.open)
            picks = picks[np.unique(self.keys[picks], return_index=True)[1]]
            if 2 * counts.max() > counts.sum() or len(picks) < FEWEST_PAST_CUT:
                return None
        own = ANY if measure == ANY else int(self.positions[measure])
        sample = self.ordered
        if own != ANY and (lacking := np.isnan(self.sample[own])).any():
            sample = np.sort(self.sample[:, ~lacking])
        if len(picks) < FEWEST_IN_LEVEL or len(self.layout) < 2 or not sample.size:
            return None
        rows = self.rows * sample.shape[1] / self.sample.shape[1]
        tried = range(len(self.layout)) if len(picks) >= FEWEST_PAST_CUT else self._with_traits
        if not (parts := [self._strata(at, picks, sample[at]) for at in tried if at != own]):
            return None
        strata = _Strata(*map(np.concatenate, zip(*parts, strict=True)))
        inside = np.maximum(strata.rows, np.maximum(strata.odd, 1))
        elsewhere = (len(picks) - strata.odd + 1) / np.maximum(rows - inside, 1)
        gain = own_rate(strata.odd, inside, elsewhere, TRAIT_RATE) * (strata.odd >= strata.fewest)
        gain -= np.log(len(self.layout) / np.clip(inside / rows, 0.02, 1))
        if gain.max() < SIGNIFICANCE:
            return None
        # Of traits that fit alike, a level says most. The name settles the rest, not the position.
        tied = np.flatnonzero(gain > gain.max() - 1e-9).tolist()
        best = min(tied, key=lambda at: self._precedence(int(strata.column[at])))
        measure = ANY if inside[best] <= SMALL_KIND * rows else measure
        low, high = float(strata.low[best]), float(strata.high[best])
        column = int(strata.column[best])
        typical = column in self.census.levels and strata.odd[best] >= TYPICAL_RATE * inside[best]
        return Pattern(measure, column, low, high, UNLISTED, typical=bool(typical))

    def _precedence(self, column: int) -> tuple[bool, str]:
        return column not in self.census.levels, self.layout.names[column]

    def _strata(self, column: int, picks: Ints, usual: Floats) -> _Strata:
        """Those of one column that could set some faults apart. `usual` is its sample, sorted."""
        odd = np.sort(self.traits[column, picks])
        values = np.unique(odd[~np.isnan(odd)])
        low, high, fewest = values, values, np.full(len(values), FEWEST_IN_LEVEL)
        if column not in self.census.levels:
            values = values[:: 1 + len(values) * len(self.layout) // MOST_CUTS]
            endless = np.full(len(values), np.inf)
            low = np.concatenate([[-np.inf, 0, _TINY], values, -endless])
            high = np.concatenate([[-_TINY, 0, np.inf], endless, values])
            fewest = np.where(np.arange(len(low)) < 3, FEWEST_IN_LEVEL, FEWEST_PAST_CUT)
        # An odd cell was blanked, so in its column a blank is no trait.
        if column not in self._blanked:
            low, high = np.append(low, np.nan), np.append(high, np.nan)
            fewest = np.append(fewest, FEWEST_IN_LEVEL)
        inside, among = (
            np.searchsorted(each, high, "right") - np.searchsorted(each, low)
            for each in (odd, usual)
        )
        rows = among * self.rows / self.sample.shape[1]
        if column in self.census.levels:
            # The sample says little of a level that has only a few of its rows.
            known, filled = low >= 0, len(usual) / self.sample.shape[1]
            counted = self.census.levels[column][low[known].astype(np.int64)] * self.share
            rows[known] = np.where(among[known] < FEWEST_PAST_CUT, counted * filled, rows[known])
        return _Strata(np.full(len(low), column), low, high, inside, rows, fewest)

    @cached_property
    def _with_traits(self) -> list[int]:
        """The columns that could set rows apart without a cut: by a level, a sign or a blank."""
        plain = (self.sample > 0).all(axis=1) & ~(self.traits <= 0).any(axis=1)
        blank = {*np.flatnonzero(np.isnan(self.traits).any(axis=1)).tolist()} - self._blanked
        return sorted({*np.flatnonzero(~plain).tolist(), *blank, *self.census.levels})

    @cached_property
    def _blanked(self) -> set[int]:
        return set(self.positions[self.faults.measure].tolist())
