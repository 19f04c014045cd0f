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
# The most cells that are evaluated in one call. With fewer, threads wait for the interpreter.
BLOCK_CELLS = 100_000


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
        self._terms = terms
        self.columns = np.array([each.column for each in terms], np.int64)
        self.places = ranks_within(self.columns, np.zeros(len(terms)))
        # A column is put on a scale once, for all the terms that read it so.
        readings = [(each.column, each.scale or Scale(RAW, 1.0)) for each in terms]
        self._reading, firsts = _numbered(readings)
        self._read = self.columns[firsts], Scales.by_line([readings[at][1] for at in firsts])
        self._scales = self._read[1].take(self._reading)
        self._kinds = _numbered([_kind(each) for each in terms])[0]
        numbers = np.array([(t.level, t.bend, t.centre, t.spread) for t in terms]).reshape(-1, 4)
        self._level, bend, self._centre, self._spread = numbers.T[..., None]
        self._bend = self._scales.forward(bend)

    def evaluate(self, grid: Grid) -> Floats:
        """Terms by rows, in standard units; NaN if missing."""
        (columns, scales), rows = self._read, np.arange(len(grid))
        placed, found = np.empty((len(columns), len(rows))), np.empty((len(self._terms), len(rows)))
        for at in _alike(scales.powers[:, 0], len(rows)):
            placed[at] = scales.take(at).forward(grid.values[columns[at]])
        for at in _alike(self._kinds, len(rows)):
            found[at] = self._of(at, placed[self._reading[at]], grid, rows)
        return found

    def of_cells(self, columns: Ints, values: Floats, grid: Grid, rows: Ints) -> Floats:
        """The terms of some cells' columns, by places and cells, were these their values."""
        found = np.zeros((self.places.max(initial=0) + 1, len(columns)))
        cell, terms = matches(columns, self.columns)
        placed = self._scales.take(terms).forward(values[cell, None])
        for own in _alike(self._kinds[terms], 1):
            at, these = terms[own], cell[own, None]
            found[self.places[at, None], these] = self._of(at, placed[own], grid, rows[these])
        return found

    def _of(self, at: Ints, values: Floats, grid: Grid, rows: Ints) -> Floats:
        """Terms of one kind, from their columns on their scales. It overwrites those values."""
        kind = self._terms[at[0]]
        if kind.scale is None:
            missing = np.isnan(values)
            for code in kind.unknown:
                missing |= values == code
            np.equal(values, self._level[at], out=values)
            values[missing] = np.nan
        if kind.span:
            first, last = self._scales.take(at[:1]).forward(np.array([kind.span]))[0]
            values[(values < first) | (values > last)] = np.nan
        if kind.bent:
            np.maximum(values, self._bend[at], out=values)
        if kind.on_baseline:
            scales = self._scales.take(at)
            centre, width, _ = grid.baselines(self.columns[at, None], rows)
            values = (values - scales.forward(centre)) / (width * scales.slope(centre))
        values -= self._centre[at]
        values /= self._spread[at]
        return values


def _numbered(items: Sequence[Hashable]) -> tuple[Ints, Ints]:
    """A number from 0 for each item, the same for equal ones, and where each number first comes."""
    seen: dict[Hashable, int] = {}
    numbers = np.array([seen.setdefault(each, len(seen)) for each in items], np.int64)
    return numbers, np.unique(numbers, return_index=True)[1]


def _alike(kinds: Ints | Floats, rows: int) -> Iterator[Ints]:
    """The positions of each kind, in blocks, for terms of so many rows."""
    size = max(BLOCK_CELLS // max(rows, 1), 1)
    for kind in set(kinds.tolist()):
        own = (kinds == kind).nonzero()[0]
        yield from (own[start : start + size] for start in range(0, len(own), size))


def _kind(term: Term) -> Hashable:
    """Terms of one kind take the same steps, so they are evaluated together."""
    span = term.span and (term.span, term.scale)
    return term.scale is None, term.unknown, span, term.bent, term.on_baseline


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
