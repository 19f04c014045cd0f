"""Outliers as the rows that k-means clusters do not account for."""

import math
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.findings.found import TOP_SCORE, Found
from farout.methods.protocol import Fitted, Method, Verdict, option
from farout.methods.rows.reach import Reach
from farout.methods.rows.sampled import (
    compared_columns,
    compared_points,
    distance_cut,
    usable_sample,
)
from farout.methods.rows.space import SCALE_HELP, Scale, Space, require_scale
from farout.requiring import require_count, require_indices, require_shape
from farout.stats.clustering import Clustering, by_column, cluster
from farout.stats.covariance import FARTHEST
from farout.stats.cutoffs import FAR
from farout.stats.mcd import THINNEST
from farout.stats.spread import tie_variances
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import counted
from farout.threads import in_blocks

LEAST_ROWS = 5
MOST_CLUSTERS = 1000
# Rows in the sample. More place the centres and the cut better, at more cost.
SAMPLE_ROWS = 16_384
# Cells judged in one task: few enough to stay in the second cache.
TASK_CELLS = 65_536
# A cluster's radius is shrunk towards the overall radius, which has the weight of this many rows.
BORROWED_ROWS = 10


@dataclass(frozen=True)
class KMeans(Method):
    """Rows far from every sizeable cluster, alone or in a tiny cluster of their own.

    Clusters are taken to be round, so it is weak on long, thin or curved ones.
    """

    name = "kmeans"

    clusters: int | None = option(None, "Number of clusters. Left out, it is picked from the data.")
    scale: Scale | None = option(None, SCALE_HELP)

    def __post_init__(self) -> None:
        require_count("clusters", self.clusters, 1, MOST_CLUSTERS)
        require_scale(self.scale)

    def fit(self, data: Data) -> "FittedClusters":
        least = max(LEAST_ROWS, (self.clusters or 0) + 1)
        most = max(data.affordable(SAMPLE_ROWS), 4 * least)
        sample = usable_sample(data, most, least, self.name)
        space, known = Space.with_distances(data, self.scale, sample)
        columns = compared_columns(space)
        points = _placed(space, columns, sample)
        spreads = np.where(space.spread > 0, space.spread / space.divisor / space.unit, 1)[columns]
        ties = (_tie_variances(points, known, columns) + THINNEST) * spreads.clip(
            min=1 / FARTHEST
        ) ** 2
        found = cluster(points, self.clusters, ties)
        count = len(found.centres)
        few = found.least_size // 2
        fitted = FittedClusters(
            space=space,
            columns=columns,
            centres=found.centres,
            weights=np.where(found.tiny, 0, 1 / (_squared_radii(found) + ties.sum())),
            cut=math.inf,
            reach=Reach.of_cells(sample, space, data.rows, few, known) if space.scaled else None,
            notes=(*space.notes, *self._notes(count)),
            picked={} if self.clusters else {"clusters": count},
        )
        step = space.step / space.unit * math.sqrt(fitted.weights.max())
        return replace(fitted, cut=distance_cut(fitted.measure(sample)[2], data.rows, step))

    def _notes(self, count: int) -> list[str]:
        if self.clusters is None:
            return [f"Picked {counted(count, 'cluster')} from the data."]
        if count < self.clusters:
            return [f"The rows fill only {counted(count, 'cluster')} of {self.clusters:,}."]
        return []


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedClusters(Fitted):
    """The score is the least distance to a sizeable cluster's centre, in that cluster's radii."""

    space: Space
    columns: Ints
    """The positions of the centres' columns."""
    centres: Floats
    """Largest cluster first."""
    weights: Floats
    """One over each cluster's squared radius, or 0 for a tiny cluster."""
    cut: float
    reach: Reach | None = None
    """A row that is r > 1 reaches out scores at least r times the cut."""

    def score(self, batch: Batch) -> Floats:
        return self._reached(self._raised(self.measure(batch.matrix)[2], batch), batch)

    def judge(self, batch: Batch) -> Verdict:
        labels, homes, radii = self.measure(batch.matrix)
        radii = self._raised(radii, batch)
        scores, rows = self._reached(radii, batch), np.flatnonzero(radii > self.cut)
        # A row is not in a tiny cluster if it lies as far from it as an outlier would.
        own = np.nansum(self._offsets(batch.matrix[rows], labels[rows]) ** 2, axis=1)
        tiny = (self.weights[labels[rows]] == 0) & (own * self.weights[homes[rows]] < self.cut**2)
        far_off = "{figure} radii from the nearest sizeable cluster"
        reasons = {f"The row is {far_off}": ~tiny, f"The row is in a tiny cluster, {far_off}": tiny}
        found = [
            self._found(batch, rows[chosen], homes, radii, scores, reason)
            for reason, chosen in reasons.items()
            if chosen.any()
        ]
        if self.reach and len(beyond := np.flatnonzero((scores > self.cut) & (radii <= self.cut))):
            found.append(self.reach.findings(self.space, batch, beyond, scores))
        return Verdict(found, scores, {"cluster": labels})

    def measure(self, matrix: Floats) -> tuple[Ints, Ints, Floats]:
        """Each row's nearest cluster (-1 without cells), its best sizeable one, and its score."""
        from farout.kernels.centres import nearest

        count = len(matrix)
        labels, homes, scores = (
            np.empty(count, np.int64),
            np.empty(count, np.int64),
            np.empty(count),
        )
        # Copies, because the kernel is compiled for writable centres and loaded ones may not be.
        centres, weights = self.centres.copy(), self.weights.copy()

        def measure(start: int, stop: int) -> None:
            cells = by_column(_placed(self.space, self.columns, matrix[start:stop]))
            label, _, homes[start:stop], squares = nearest(cells, centres, weights)
            # A missing cell counts as an ordinary one would.
            missing = np.isnan(cells).mean(axis=0) if np.isnan(cells).any() else 0
            scores[start:stop] = np.sqrt(squares + missing)
            labels[start:stop] = np.where(missing == 1, -1, label)

        in_blocks(measure, count, max(TASK_CELLS // matrix.shape[1], 120))
        return labels, homes, scores

    def check(self, layout: Layout) -> None:
        self.space.check(layout)
        if self.reach:
            self.reach.check(len(layout))
        require_shape(self.columns, [None], np.int64)
        require_indices(self.columns, len(layout))
        require_shape(self.centres, [None, len(self.columns)])
        require_shape(self.weights, [len(self.centres)])
        finite = np.isfinite(self.centres).all() and np.isfinite(self.weights).all()
        if not (finite and self.centres.size and self.weights.max() > 0 and self.cut > 0):
            raise ValueError("a cluster's centre, radius or limit is out of range")

    def _raised(self, radii: Floats, batch: Batch) -> Floats:
        radii[self.space.departing(batch.matrix)] += FAR * self.cut
        return radii.clip(max=TOP_SCORE)

    def _reached(self, radii: Floats, batch: Batch) -> Floats:
        """The scores, raised for the rows that have a far-out cell."""
        if not self.reach:
            return radii
        overshoot = self.reach.overshoots(batch.matrix)[0].clip(max=TOP_SCORE / self.cut)
        return np.asarray(np.maximum(radii, self.cut * overshoot))

    def _offsets(self, matrix: Floats, labels: Ints) -> Floats:
        return _placed(self.space, self.columns, matrix) - self.centres[labels]

    def _found(
        self, batch: Batch, rows: Ints, homes: Ints, radii: Floats, scores: Floats, reason: str
    ) -> Found:
        contributions = np.zeros((len(rows), len(batch.layout)))
        contributions[:, self.columns] = self._offsets(batch.matrix[rows], homes[rows]) ** 2
        far = scores[rows] > FAR * self.cut
        return self.space.findings(
            batch,
            rows,
            contributions,
            score=scores[rows],
            far=far,
            reason=reason,
            figure=radii[rows],
        )


def _placed(space: Space, columns: Ints, matrix: Floats) -> Floats:
    """Rows in units of the widest column's spread, so that no sum of squares overflows."""
    points = compared_points(space, columns, matrix)
    if not space.scaled:
        with np.errstate(over="ignore"):
            points /= space.unit
    return points.clip(-FARTHEST, FARTHEST, out=points)


def _tie_variances(points: Floats, distances: Floats, columns: Ints) -> Floats:
    """Only a column in which two distances are equal needs sorting again.

    `distances` are from `Space.with_distances`.
    """
    if distances.shape[1] != len(points):
        return tie_variances(points)
    variances = np.zeros(len(columns))
    if len(tied := np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1)[columns])):
        variances[tied] = tie_variances(points[:, tied])
    return variances


def _squared_radii(found: Clustering) -> Floats:
    """The median squared distance of each cluster's rows from its centre."""
    ordered, sizes = found.squares[np.lexsort((found.squares, found.labels))], found.sizes
    own = ordered[(np.cumsum(sizes) - (sizes + 1) // 2).clip(max=len(ordered) - 1)]
    overall = np.median(found.squares)
    return np.asarray((sizes * own + BORROWED_ROWS * overall) / (sizes + BORROWED_ROWS))
