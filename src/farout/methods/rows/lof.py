"""The local outlier factor."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats
from farout.engine.data import Data
from farout.methods.protocol import Method, option
from farout.methods.rows.neighbours.index import Neighbours
from farout.methods.rows.neighbours.reference import Reference
from farout.methods.rows.neighbours.scored import ScoredFit, described
from farout.methods.rows.reach import far_out
from farout.methods.rows.space import SCALE_HELP, Scale, require_scale
from farout.requiring import require_count, require_shape
from farout.stats.cutoffs import default_cut
from farout.tables.layout import Layout

# Fewer neighbours make densities noisy; more blur small clusters.
USUAL_K = 20
# An outlier's factor is at least this much above the highest ordinary one. More has fewer false
# alarms in one or two columns; less finds more in many, where all factors are close to 1.
FACTOR_UNIT = 0.6
# On a grid of whole numbers, one step changes a density by about this factor. The cut is above it.
GRID_FACTOR = 4.0


@dataclass(frozen=True)
class LOF(Method):
    """Rows in a much sparser place than their k nearest neighbours (Breunig and others, 2000).

    A factor near 1 is ordinary. It suits clusters of unlike density; it misses more than k outliers
    that lie together, and it is high at the edge of any cluster that is very tight.
    """

    name = "lof"

    k: int | None = option(None, "How many neighbours measure a row's density. Left out, up to 20.")
    scale: Scale | None = option(None, SCALE_HELP)

    def __post_init__(self) -> None:
        require_count("k", self.k)
        require_scale(self.scale)

    def fit(self, data: Data) -> "FittedLOF":
        reference, queries = Reference.fit(data, self.scale)
        k, index = reference.neighbours(self.k, USUAL_K), reference.index
        near = index.nearest(index.points, k, skip=np.arange(len(index)))
        radii = _never_zero(near.distances[:, -1], reference.space.unit)
        sparsity = _sparsity(near, radii)
        known = _factors(near, sparsity, sparsity)
        if len(holed := np.flatnonzero(np.isnan(queries).any(axis=1))):
            near = index.nearest(queries[holed], k, skip=holed)
            known[holed] = _factors(near, _sparsity(near, radii), sparsity)
        least = GRID_FACTOR if reference.space.step else 0.0
        far = known[far_out(queries, reference.space, reference.rows, known)]
        cut = max(default_cut(known, reference.rows, unit=FACTOR_UNIT, far=far), least)
        return FittedLOF(
            reference=reference,
            k=k,
            cut=cut,
            known=known,
            radii=radii,
            sparsity=sparsity,
            notes=described(reference, k, cut, self.k),
            picked={"k": k} if self.k is None else {},
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedLOF(ScoredFit):
    radii: Floats
    """Each fitted row's k-distance."""
    sparsity: Floats
    """Each fitted row's mean reachability distance: the inverse of its local density."""

    def measure(self, queries: Floats) -> Floats:
        near = self.reference.index.nearest(queries, self.k)
        return _factors(near, _sparsity(near, self.radii), self.sparsity)

    @property
    def reason(self) -> str:
        return "The row is {score} times as isolated as its neighbours"

    def check(self, layout: Layout) -> None:
        super().check(layout)
        for lengths in (self.radii, self.sparsity):
            require_shape(lengths, [len(self.known)])
            if not (lengths > 0).all():
                raise ValueError("a fitted row's density is not finite")


def _never_zero(radii: Floats, unit: float) -> Floats:
    """More than k equal rows would be infinitely dense. They get half a typical k-distance."""
    positive = radii[radii > 0]
    typical = np.quantile(positive, 0.5, method="lower") if len(positive) else unit
    return np.where(radii > 0, radii, min(typical, unit) / 2)


def _sparsity(near: Neighbours, radii: Floats) -> Floats:
    reachability = radii[near.indices]
    return np.asarray(np.maximum(reachability, near.distances, out=reachability).mean(axis=1))


def _factors(near: Neighbours, own: Floats, sparsity: Floats) -> Floats:
    ratios = sparsity[near.indices]
    with np.errstate(over="ignore"):
        return np.asarray(np.divide(own[:, None], ratios, out=ratios).mean(axis=1))
