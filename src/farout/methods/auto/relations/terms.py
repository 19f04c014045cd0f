"""The terms from which one column is predicted: other columns on several scales, and levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import spaced
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.marginal.scales import RAW, Scale
from farout.tables.batch import UNSEEN

# A category with more levels than this gets an effect for each level instead of terms.
FEW_LEVELS = 12
# The bends that a narrow table shares among its columns. More follow finer curves, more slowly.
TABLE_BENDS, ROWS_A_BEND = 24, 16
# A trend is carried on for this share of the time that it was fitted to.
FORECAST_SHARE = 0.05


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

    def of(self, values: Floats, grid: Grid, rows: Ints | slice = slice(None)) -> Floats:
        """In standard units, for these values of its column in these rows; NaN if missing."""
        if self.scale is None:
            missing = np.isnan(values)
            for code in self.unknown:
                missing |= values == code
            plain = np.where(missing, np.nan, values == self.level)
        else:
            plain = self.scale.forward(np.maximum(values, self.bend) if self.bent else values)
            if self.span:
                plain[(values < self.span[0]) | (values > self.span[1])] = np.nan
            if self.on_baseline:
                centre, width, _ = grid.baseline(self.column, rows)
                plain = (plain - self.scale.forward(centre)) / (width * self.scale.slope(centre))
        return (plain - self.centre) / self.spread

    @property
    def bent(self) -> bool:
        return self.bend > -np.inf


def evaluate(terms: Sequence[Term], grid: Grid) -> Floats:
    """Terms by rows."""
    values = np.empty((len(terms), len(grid)))
    for at, term in enumerate(terms):
        values[at] = term.of(grid.values[term.column], grid)
    return values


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
