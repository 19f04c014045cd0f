"""The distance to the k-th nearest other row."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats
from farout.engine.data import Data
from farout.methods.protocol import Method, option
from farout.methods.rows.neighbours.reference import Reference
from farout.methods.rows.neighbours.scored import ScoredFit, described
from farout.methods.rows.reach import far_out
from farout.methods.rows.space import SCALE_HELP, Scale, require_scale
from farout.requiring import require_count
from farout.stats.cutoffs import default_cut
from farout.text import counted, number

# Up to this many outliers that lie together are still found. More neighbours blur small clusters.
USUAL_K = 10


@dataclass(frozen=True)
class KNN(Method):
    """Rows that are far from their k-th nearest other row (Ramaswamy, Rastogi and Shim, 2000).

    One cut serves the whole table, so a row just outside a tight cluster passes if another cluster
    is loose, and more than k outliers that lie together hide one another.
    """

    name = "knn"

    k: int | None = option(None, "Which neighbour's distance is the score. Left out, up to 10.")
    scale: Scale | None = option(None, SCALE_HELP)

    def __post_init__(self) -> None:
        require_count("k", self.k)
        require_scale(self.scale)

    def fit(self, data: Data) -> "FittedKNN":
        reference, queries = Reference.fit(data, self.scale)
        k, space = reference.neighbours(self.k, USUAL_K), reference.space
        known = reference.index.reach(queries, k, skip=np.arange(len(queries)))
        far = known[far_out(queries, space, reference.rows, known)]
        cut = default_cut(known, reference.rows, unit=space.unit, step=space.step, far=far)
        return FittedKNN(
            reference=reference,
            k=k,
            cut=cut,
            known=known,
            notes=described(reference, k, cut, self.k),
            picked={"k": k} if self.k is None else {},
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedKNN(ScoredFit):
    def measure(self, queries: Floats) -> Floats:
        return self.reference.index.reach(queries, self.k)

    @property
    def reason(self) -> str:
        return (
            f"It takes a distance of {{score}} to reach {counted(self.k, 'other row')}, against a"
            f" limit of {number(self.cut, 3)}"
        )
