"""The terms from which one column is predicted: other columns on several scales, and levels."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.marginal.scales import RAW, Scale, Scales
from farout.methods.auto.records import matches, ranks_within
from farout.tables.batch import UNSEEN

# A category with more levels than this gets an effect for each level instead of terms.
FEW_LEVELS = 12
# The bends that a narrow table shares among its columns. More follow finer curves, more slowly.
TABLE_BENDS, ROWS_A_BEND = 24, 16
# A trend is carried on for this share of the time that it was fitted to.
FORECAST_SHARE = 0.05
# Terms are evaluated in blocks that stay in cache.
BLOCK_CELLS = 20_000


@dataclass(frozen=True)
class Term:
    """A column on a scale, perhaps only above a bend; or, with no scale, whether it is `level`."""

    column: int
    scale: Scale | None = None
    level: float = np.nan
    bend: float = -np.inf
    unknown: tuple[float, ...] = ()
    """The codes of the levels that were too rare to learn, which count as missing."""
    centre: float = 0.0
    spread: float = 1.0
    on_baseline: bool = False
    """Whether it is the departure from the column's baseline, in widths."""
    span: tuple[float, float] | None = None
    """For a time, the first and last at which it says anything. Beyond them it counts as missing,
    since a bend that fitted one month is no forecast of the next year."""

    @property
    def bent(self) -> bool:
        return self.bend > -np.inf


class Terms:
    """Several as arrays, and where each stands among those of its column."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.columns = np.array([each.column for each in terms], np.int64)
        self.places = ranks_within(self.columns, np.zeros(len(terms)))
        numbers = [(t.level, t.bend, t.centre, t.spread, *(t.span or (np.nan,) * 2)) for t in terms]
        self._level, self._bend, self._centre, self._spread, self._first, self._last = (
            np.array(numbers).reshape(-1, 6).T[..., None]
        )
        self._scales = Scales.by_line([each.scale or Scale(RAW, 1.0) for each in terms])
        self._on_baseline = np.array([each.on_baseline for each in terms], bool)
        self._unknowns = [len(each.unknown) for each in terms]
        self._unknown = np.zeros((len(terms), max(self._unknowns, default=0)))
        for codes, term in zip(self._unknown, terms, strict=True):
            codes[: len(term.unknown)] = term.unknown
        # Terms of one kind take the same steps, so they are evaluated together.
        kinds = [_kind(each) for each in terms]
        distinct = [*dict.fromkeys(kinds)]
        self._kinds = np.array([distinct.index(each) for each in kinds], np.int64)

    def __len__(self) -> int:
        return len(self.columns)

    def evaluate(self, grid: Grid) -> Floats:
        """Terms by rows, in standard units; NaN if missing."""
        found, rows = np.empty((len(self), len(grid))), np.arange(len(grid))
        for at in self._alike(np.arange(len(self)), len(grid)):
            found[at] = self._of(at, grid.values[self.columns[at]], grid, rows)
        return found

    def of_cells(self, columns: Ints, values: Floats, grid: Grid, rows: Ints) -> Floats:
        """The terms of some cells' columns, by places and cells, were these their values."""
        found = np.zeros((self.places.max(initial=0) + 1, len(columns)))
        cell, terms = matches(columns, self.columns)
        for own in self._alike(terms, 1):
            at, these = terms[own], cell[own, None]
            found[self.places[at, None], these] = self._of(at, values[these], grid, rows[these])
        return found

    def _alike(self, terms: Ints, rows: int) -> Iterator[Ints]:
        """Positions among these terms, in blocks of one kind."""
        kinds, size = self._kinds[terms], max(BLOCK_CELLS // max(rows, 1), 1)
        for kind in range(kinds.max(initial=-1) + 1):
            own = (kinds == kind).nonzero()[0]
            yield from (own[start : start + size] for start in range(0, len(own), size))

    def _of(self, at: Ints, values: Floats, grid: Grid, rows: Ints) -> Floats:
        """For terms of one kind, each with a line of its column's values."""
        first, scales = at[0], self._scales.take(at)
        if not np.isnan(self._level.item(first)):
            missing, plain = np.isnan(values), (values == self._level[at]).astype(np.float64)
            for codes in self._unknown[at, : self._unknowns[first]].T:
                missing |= values == codes[:, None]
            plain[missing] = np.nan
        elif self._bend.item(first) > -np.inf:
            plain = scales.forward(np.maximum(values, self._bend[at]))
        else:
            plain = scales.forward(values)
        if not np.isnan(self._first.item(first)):
            plain[(values < self._first[at]) | (values > self._last[at])] = np.nan
        if self._on_baseline[first]:
            centre, width, _ = grid.baselines(self.columns[at, None], rows)
            plain = (plain - scales.forward(centre)) / (width * scales.slope(centre))
        plain -= self._centre[at]
        plain /= self._spread[at]
        return np.asarray(plain)


def _kind(term: Term) -> Hashable:
    power = term.scale and term.scale.power
    return power, term.bent, bool(term.span), term.on_baseline, len(term.unknown)


def measure_terms(column: int, ordered: Floats, profile: Profile, width: int) -> list[Term]:
    """For a table of `width` columns. The first is the column on the scale that suits it."""
    own = profile.humps[0].scale
    terms = [Term(column, scale) for scale in sorted(profile.scales, key=lambda each: each != own)]
    if profile.mass_share:
        terms.append(Term(column, level=profile.mass))
    return terms + _bends(column, ordered, own, width)


def time_terms(column: int, ordered: Floats, width: int) -> list[Term]:
    scale = Scale(RAW, 1.0)
    if not len(ordered):
        return []
    margin = FORECAST_SHARE * float(ordered[-1] - ordered[0])
    span = float(ordered[0]) - margin, float(ordered[-1]) + margin
    terms = [Term(column, scale), *_bends(column, ordered, scale, width)]
    return [replace(term, span=span) for term in terms]


def level_terms(column: int, ordered: Floats, codes: int) -> list[Term]:
    """For a category with this many codes, or with none for a flag of two numbers."""
    levels, counts = np.unique(ordered, return_counts=True)
    if len(levels) > FEW_LEVELS:
        return []
    levels = levels[counts > 1].tolist()
    unknown = (UNSEEN, *(float(at) for at in range(codes) if at not in levels)) if codes else ()
    return [Term(column, level=level, unknown=unknown) for level in levels[len(levels) == 2 :]]


def _bends(column: int, ordered: Floats, scale: Scale, width: int) -> list[Term]:
    count = min(max(3, TABLE_BENDS // width), len(ordered) // ROWS_A_BEND)
    bends = set(ordered[spaced(len(ordered), count)].tolist()) if count >= 3 else set()
    return [Term(column, scale, bend=bend) for bend in sorted(bends) if bend > ordered[0]]
