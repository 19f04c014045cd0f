"""Odd cells that have something in common, and so are a kind of record rather than many errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.methods.auto.census import Cases
from farout.methods.auto.diagnosis.causes import CODE, FORMULA, SIGN, SPIKE, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.faults import EXTREME, SUSPECT, UNLISTED, WRONG, Faults
from farout.methods.auto.marginal.gaps import POPULATION_ROWS
from farout.tables.layout import Layout

ANY = -1
"""As a pattern's measure, every measure; as its column, every row."""
# The fewest odd cells that make a pattern: in one level of a column, and past a cut in it.
FEWEST_IN_LEVEL, FEWEST_PAST_CUT = 3, 10
# A shared trait must beat chance by this much in log likelihood, after allowing for all that were
# tried, and odd cells must be this many times as common with it as without.
SIGNIFICANCE, ENRICHMENT = 5.0, 8.0
# Where this share of the rows with a trait are odd, that is their nature, and they are not listed.
HABIT = 0.15
# A trait of no more than this share of the rows speaks for all their measures.
SMALL_KIND = 0.1
# A column's negative values are a kind of record if they are this many and fill this share of it.
FEWEST_NEGATIVES, NEGATIVE_SHARE = 5, 0.01
# A relation that more than this share of the rows defy, for no known cause, is not the whole story.
DEFIED_SHARE, FEWEST_DEFIANT = 0.02, 4
# Nor is a formula that this share break, and a series with the second share of spikes is spiky.
BROKEN_SHARE, SPIKY_SHARE = 0.005, 0.06
# Only where levels have this many rows on average does a level of odd rows alone say anything.
ROWS_A_LEVEL = 20
_TINY = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class Pattern:
    """In the rows whose `column` lies from `low` to `high`, odd cells of `measure` are assessed no
    more harshly than `ceiling`. A low of NaN stands for the rows in which the column is missing."""

    measure: int
    column: int
    low: float
    high: float
    ceiling: int
    rows: int = 0
    """How many rows showed it."""
    shown_by: tuple[int, ...] = ()
    """The measures that showed it, most often first."""

    def holds(self, values: Floats) -> Bools:
        if np.isnan(self.low):
            return np.isnan(values)
        return (self.low <= values) & (values <= self.high)

    def is_of_negatives(self, positions: Ints) -> bool:
        return bool(self.measure != ANY and self.column == positions[self.measure])

    def covers(self, faults: Faults, columns: Floats, positions: Ints) -> Bools:
        """`columns` hold each fault's row, and `positions` each measure's column."""
        covered = (faults.measure == self.measure) | (self.measure == ANY)
        if self.column != ANY:
            own = self.is_of_negatives(positions)
            covered &= self.holds(faults.value if own else columns[self.column])
        return np.asarray(covered & ~faults.plain)


def eased(faults: Faults, columns: Floats, positions: Ints, patterns: Sequence[Pattern]) -> Faults:
    """The faults under the patterns that cover them. A slip that would be wrong stays suspect,
    since it can befall any kind of record; but a minus sign may be what marks the kind."""
    swapped = faults.diagnosis == SWAP
    slipped = (faults.assessment == WRONG) & (swapped | (faults.diagnosis < UNKNOWN))
    slipped &= faults.diagnosis != SIGN
    assessment = faults.assessment
    for pattern in patterns:
        ceiling = np.where(slipped, SUSPECT, pattern.ceiling)
        assessment = np.maximum(assessment, ceiling * pattern.covers(faults, columns, positions))
    mildest = np.zeros(faults.row.max(initial=0) + 1, np.int64)
    np.maximum.at(mildest, faults.row[swapped], assessment[swapped])
    return replace(faults, assessment=np.where(swapped, mildest[faults.row], assessment))


def find_patterns(
    cases: Cases, sample: Floats, layout: Layout, positions: Ints, rows: int, negatives: Ints
) -> list[Pattern]:
    """`sample` is columns by rows, drawn from a table of `rows` rows. `negatives` counts those
    of each measure that should have none, odd or not."""
    faults = cases.faults
    weight = max(cases.total, 1) / max(len(faults.row), 1)
    search = _Search(cases, sample, layout, positions, rows / weight)
    found = [
        *search.negatives(negatives / weight),
        *search.shared_traits(),
        *search.defied_relations(),
        *search.kinds_apart(),
    ]
    return [replace(each, rows=round(each.rows * weight)) for each in found]


class _Search:
    """Each pattern that it finds takes its faults out of the search for the next."""

    def __init__(
        self, cases: Cases, sample: Floats, layout: Layout, positions: Ints, rows: float
    ) -> None:
        self.faults, self.columns, self.keys = cases.faults, cases.columns, cases.keys
        self.sample, self.layout, self.positions, self.rows = sample, layout, positions, rows
        self.open = ~self.faults.plain

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.sample)

    def _closing(self, pattern: Pattern) -> Pattern:
        covered = self.open & pattern.covers(self.faults, self.columns, self.positions)
        self.open &= ~covered
        measures, counts = np.unique(self.faults.measure[covered], return_counts=True)
        shown_by = tuple(measures[np.argsort(-counts, kind="stable")].tolist())
        rows = len(np.unique(self.keys[covered])) if len(measures) > 1 else int(covered.sum())
        return replace(pattern, rows=rows, shown_by=shown_by)

    def _measures(self, chosen: Bools, fewest: float) -> Iterator[tuple[int, int]]:
        counts = np.bincount(self.faults.measure[chosen & self.open])
        return ((at, int(counts[at])) for at in np.flatnonzero(counts >= fewest).tolist())

    def negatives(self, totals: Floats) -> Iterator[Pattern]:
        """Slips are of many kinds, so negatives that are most of a table's errors are no slips."""
        faults = self.faults
        negative = (faults.value < 0) & (faults.diagnosis != SWAP)
        for at, count in self._measures(negative, FEWEST_NEGATIVES):
            values = faults.value[negative & self.open & (faults.measure == at)]
            if np.ptp(values) == 0:
                continue  # One value again and again is a code.
            common = max(count, totals[at]) >= NEGATIVE_SHARE * self.rows
            if common or 2 * np.count_nonzero(negative) > len(negative):
                ceiling = UNLISTED if common else SUSPECT
                yield self._closing(Pattern(at, int(self.positions[at]), -np.inf, -_TINY, ceiling))

    def shared_traits(self) -> Iterator[Pattern]:
        for at in [ANY, *(at for at, _ in self._measures(self.open, FEWEST_IN_LEVEL))]:
            while (pattern := self._best_trait(at)) is not None:
                yield self._closing(pattern)

    def defied_relations(self) -> Iterator[Pattern]:
        diagnosis, assessment = self.faults.diagnosis, self.faults.assessment
        spikes = (diagnosis == SPIKE) & (assessment == SUSPECT)
        for chosen, share in ((diagnosis == UNKNOWN, DEFIED_SHARE), (spikes, SPIKY_SHARE)):
            for at, _ in self._measures(chosen, max(FEWEST_DEFIANT, share * self.rows)):
                own = assessment[self.open & (self.faults.measure == at)]
                if (own != EXTREME).any():
                    many = np.count_nonzero(own == SUSPECT) >= POPULATION_ROWS
                    yield self._closing(
                        Pattern(at, ANY, -np.inf, np.inf, UNLISTED if many else EXTREME)
                    )
        recomputed = (diagnosis == FORMULA) & (assessment == WRONG)
        for at, _ in self._measures(recomputed, max(FEWEST_DEFIANT, BROKEN_SHARE * self.rows)):
            yield self._closing(Pattern(at, ANY, -np.inf, np.inf, SUSPECT))

    def kinds_apart(self) -> Iterator[Pattern]:
        """A level of a category in which every row breaks a formula may follow another one."""
        faults = self.faults
        broken = (faults.assessment == WRONG) & np.isin(faults.diagnosis, (FORMULA, CODE))
        for at, column in enumerate(self.layout):
            if not 0 < len(column.levels) * ROWS_A_LEVEL <= self.rows:
                continue
            for measure, _ in self._measures(broken, 1):
                own = self.columns[at, broken & self.open & (faults.measure == measure)]
                for level, count in zip(
                    *np.unique(own[~np.isnan(own)], return_counts=True), strict=True
                ):
                    if count >= np.count_nonzero(self.sample[at] == level):
                        yield self._closing(
                            Pattern(measure, at, float(level), float(level), SUSPECT)
                        )

    def _best_trait(self, measure: int) -> Pattern | None:
        picks = np.flatnonzero(self.open & ((self.faults.measure == measure) | (measure == ANY)))
        if measure == ANY and len(picks):
            # A trait speaks for every measure only if no one measure has most of its faults.
            counts = np.bincount(self.faults.measure[picks])
            picks = picks[np.unique(self.keys[picks], return_index=True)[1]]
            if 2 * counts.max() > counts.sum() or len(picks) < FEWEST_PAST_CUT:
                return None
        if len(picks) < FEWEST_IN_LEVEL:
            return None
        own = ANY if measure == ANY else int(self.positions[measure])
        sample = self.ordered
        if own != ANY and (lacking := np.isnan(self.sample[own])).any():
            sample = np.sort(self.sample[:, ~lacking])
        rows = self.rows * sample.shape[1] / self.sample.shape[1]
        blanked = self.positions[np.unique(self.faults.measure)]
        traits = [
            (np.full(len(each[0]), at), *each)
            for at, column in enumerate(self.layout)
            if at != own
            for each in _traits(
                self.columns[at, picks], sample[at], bool(column.levels), at not in blanked
            )
        ]
        if not traits or not sample.size:
            return None
        column, low, high, inside, share, fewest = map(np.concatenate, zip(*traits, strict=True))
        share = np.clip(np.maximum(share, inside / rows), 1e-12, 1 - 1e-12)
        rate = inside / len(picks)
        gain = inside * np.log(np.maximum(rate, 1e-12) / share)
        gain += (len(picks) - inside) * np.log(np.maximum(1 - rate, 1e-12) / (1 - share))
        gain *= (inside >= fewest) & (rate * (1 - share) >= ENRICHMENT * (1 - rate) * share)
        gain *= inside >= HABIT * share * rows
        gain -= np.log(len(self.layout) / share.clip(min=0.02))
        best = int(gain.argmax())
        if gain[best] < SIGNIFICANCE:
            return None
        measure = ANY if share[best] <= SMALL_KIND else measure
        return Pattern(measure, int(column[best]), float(low[best]), float(high[best]), UNLISTED)


def _traits(
    odd: Floats, usual: Floats, coded: bool, may_lack: bool
) -> Iterator[tuple[Floats, Floats, Ints, Floats, Ints]]:
    """Ranges of one column: their lows and highs, the odd rows and the share of all rows in each,
    and the fewest odd rows that would make a pattern. `usual` is sorted."""
    odd = np.sort(odd)
    values = np.unique(odd[~np.isnan(odd)])
    if coded:
        ranges = [(values, values, FEWEST_IN_LEVEL)]
    else:
        signs = np.array([-np.inf, 0, _TINY]), np.array([-_TINY, 0, np.inf])
        endless = np.full(len(values), np.inf)
        cuts = np.append(values, -endless), np.append(endless, values)
        ranges = [(*signs, FEWEST_IN_LEVEL), (*cuts, FEWEST_PAST_CUT)]
    if may_lack:
        ranges.append((np.full(1, np.nan), np.full(1, np.nan), FEWEST_IN_LEVEL))
    for low, high, fewest in ranges:
        inside, among = (
            np.searchsorted(each, high, "right") - np.searchsorted(each, low)
            for each in (odd, usual)
        )
        yield low, high, inside, among / max(len(usual), 1), np.full(len(low), fewest)
