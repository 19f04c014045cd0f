"""Distance-based outliers, DB(p, d)."""

import math
from dataclasses import dataclass, replace
from functools import partial

from farout.arrays import Bools, Floats
from farout.caching import cached_property
from farout.engine.data import Data, spaced
from farout.errors import OptionError
from farout.methods.protocol import Method, option
from farout.methods.rows.neighbours.index import Index, squared
from farout.methods.rows.neighbours.passes import recounted, sparse_rows
from farout.methods.rows.neighbours.radius import (
    RADIUS_SCALE_HELP,
    RadiusFit,
    announced,
    scale_for,
    typeable,
)
from farout.methods.rows.neighbours.reference import Reference
from farout.methods.rows.reach import far_out
from farout.methods.rows.space import Scale, require_scale
from farout.requiring import require_between
from farout.stats.cutoffs import default_cut
from farout.tables.layout import Layout
from farout.text import counted, number

USUAL_P = 0.99
# In a small table a picked p is lower, so that this many outliers can lie together and be found.
LEAST_GROUP = 3
# Scores come from a sample in which the rows needed within d number about GAUGE_RANK: more is
# steadier and slower. A table of up to GAUGE_ROWS rows is used whole.
GAUGE_RANK = 32
GAUGE_ROWS = 256
# Rows whose scores pick d.
PICKING_ROWS = 20_000
# The chance that a sample wrongly clears any row of a table too large for memory.
MISTAKEN = 1e-12


@dataclass(frozen=True)
class Distance(Method):
    """Rows from which at least the share p of all rows lie farther than d (Knorr and Ng, 1998).

    Exact, ties included; a row counts among all rows. One radius serves the whole table, so a
    cluster with less than the share 1 - p of the rows is flagged whole.
    """

    name = "distance"

    p: float | str | None = option(
        None, "The share of rows that must be far, as 0.99 or 99%. Left out, up to 0.99."
    )
    d: float | None = option(
        None, "The distance beyond which a row is far. Left out, it is picked."
    )
    scale: Scale | None = option(None, RADIUS_SCALE_HELP)

    def __post_init__(self) -> None:
        object.__setattr__(self, "p", _share(self.p))
        require_between("d", self.d, 0)
        require_scale(self.scale)

    def fit(self, data: Data) -> "FittedDistance":
        reference, queries = Reference.fit(data, scale_for(self.d, self.scale))
        reference = reference if reference.whole else recounted(reference, data)
        space, rows = reference.space, reference.rows
        p = _share(self.p) or _picked_share(rows)
        # The slack keeps 7% of 100 rows at 7, which floating point makes 7.000000000000001.
        enough = rows - math.ceil(p * rows * (1 - 1e-15)) + 1
        d = self.d
        if d is None:
            index, needed = _gauge(reference, enough)
            radii = index.reach(queries[spaced(len(queries), PICKING_ROWS)], needed)
            far = index.reach(queries[far_out(queries, space, rows)], needed)
            d = typeable(default_cut(radii, rows, unit=space.unit, step=space.step, far=far))
        picked = {
            name: value for name, value in [("p", p), ("d", d)] if getattr(self, name) is None
        }
        fitted = FittedDistance(
            reference=reference,
            radius=float(d),
            p=p,
            enough=enough,
            picked=picked,
            notes=_notes(reference, picked, enough),
        )
        if reference.whole:
            return fitted
        bound = squared(fitted.radius)
        unsettled = partial(_fewer, reference.index, bound, _convincing(reference, enough))
        return replace(fitted, outliers=sparse_rows(data, space, unsettled, bound, enough))


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedDistance(RadiusFit):
    p: float
    enough: int
    """An outlier has fewer than this many of the table's rows within d."""

    def isolated(self, queries: Floats) -> Bools:
        index = self.reference.index
        needed = math.ceil(self.enough * len(index) / self.reference.rows)
        return _fewer(index, squared(self.radius), needed, queries)

    @cached_property
    def gauge(self) -> tuple[Index, int]:
        return _gauge(self.reference, self.enough)

    @property
    def reason(self) -> str:
        return (
            f"At least {number(100 * self.p, 10)}% of the rows are farther than"
            f" {number(self.radius)} from this one"
        )

    def check(self, layout: Layout) -> None:
        super().check(layout)
        if not 1 <= self.enough <= self.reference.rows:
            raise ValueError("more neighbours are needed than there are rows")


def _share(p: float | str | None) -> float | None:
    if isinstance(p, str):
        typed = p.strip()
        try:
            # An exponent, because dividing by 100 would round 99.9% away from 0.999.
            p = float(f"{typed[:-1].strip()}e-2" if typed.endswith("%") else typed)
        except ValueError:
            raise OptionError(f'p must be a share such as 0.99 or 99%, not "{p}".') from None
    if isinstance(p, int | float) and 1 < p < 100:
        raise OptionError(f"p must be between 0 and 1, not {p:g}. For a percentage, write {p:g}%.")
    require_between("p", p, 0, 1)
    return None if p is None else float(p)


def _picked_share(rows: int) -> float:
    group = min(LEAST_GROUP, rows // 2)
    return min(USUAL_P, 100 * (rows - group) // rows / 100)


def _fewer(index: Index, bound: float, needed: int, queries: Floats) -> Bools:
    return index.count(queries, bound, needed) < needed


def _gauge(reference: Reference, enough: int) -> tuple[Index, int]:
    index, share = reference.index, enough / reference.rows
    size = max(math.ceil(GAUGE_RANK / share), GAUGE_ROWS)
    if size < len(index):
        index = Index(index.points[spaced(len(index), size)])
    return index, min(max(round(share * len(index)), 2), len(index))


def _convincing(reference: Reference, enough: int) -> int:
    """The neighbours in the sample that show a row to be no outlier, by Bernstein's inequality."""
    expected = enough * len(reference.index) / reference.rows
    odds = math.log(reference.rows / MISTAKEN)
    margin = odds / 3 + math.sqrt(odds**2 / 9 + 2 * odds * expected)
    return min(math.ceil(expected + margin) + 1, enough)


def _notes(reference: Reference, picked: dict[str, float], enough: int) -> tuple[str, ...]:
    notes = announced(picked)
    if enough == 1:
        notes.append(
            f"With {counted(reference.rows, 'row')}, none can be an outlier at this p, because a"
            " row is never far from itself. Lower p, or leave it out."
        )
    if not reference.whole:
        notes.append(
            f"The table does not fit in memory. A sample of {len(reference.index):,} rows cleared"
            " most rows, and the rest were counted against the whole table. Scores, and verdicts on"
            " new rows, come from the sample."
        )
    return (*reference.space.notes, *notes)
