"""Robust Mahalanobis distances."""

import math
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data, spaced
from farout.errors import InputError
from farout.findings.found import TOP_SCORE
from farout.methods.protocol import Fitted, Method, Verdict, option
from farout.methods.rows.reach import far_out
from farout.methods.rows.sampled import (
    compared_columns,
    compared_points,
    distance_cut,
    lognormal_end,
    skipped_notes,
    usable_sample,
)
from farout.methods.rows.space import Space
from farout.requiring import require_between, require_indices, require_shape
from farout.stats.covariance import Cloud
from farout.stats.cutoffs import FAR
from farout.stats.ellipse import EllipseCheck
from farout.stats.mcd import is_wide, robust_cloud
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import number

LEAST_ROWS = 6
# Memory grows with the square of the columns, and time with the cube.
MOST_COLUMNS = 3000
# The sample's bounds. More rows narrow the limit, but by under 1% for ten columns.
SAMPLE_ROWS = 16_384
SAMPLE_CELLS = 5_000_000
# The bound on the sum of the cubes of the rows' missing cells, which is what each step costs.
SAMPLE_GAP_WORK = 1e9
LEAST_GAPPY_ROWS = 100
# The chance that a clean normal table has a finding, when alpha is left out.
FALSE_ALARM = 0.005
SHRUNK = (
    "There are few rows for so many columns, so the covariance is shrunk towards its diagonal and"
    " the limit is approximate."
)


@dataclass(frozen=True)
class Mahalanobis(Method):
    """Rows far from the centre, allowing for how the columns vary together.

    It assumes one elliptical cloud, and says when the data is skewed or falls into groups.
    """

    name = "mahalanobis"

    alpha: float | None = option(
        None, "Chance that a normal row is flagged. Left out, it allows for the number of rows."
    )

    def __post_init__(self) -> None:
        require_between("alpha", self.alpha, 0, 1)

    def fit(self, data: Data) -> "FittedCloud":
        if len(data.layout) > MOST_COLUMNS:
            raise InputError(
                f"mahalanobis takes at most {MOST_COLUMNS:,} columns, and {data.layout.table} has"
                f' {len(data.layout):,}. Choose some columns, or try the "iforest" method.'
            )
        most = min(SAMPLE_ROWS, SAMPLE_CELLS // len(data.layout))
        sample = usable_sample(data, most, LEAST_ROWS, self.name)
        space = Space.fit(data)
        columns = compared_columns(space)
        points = _affordable(compared_points(space, columns, sample))
        cloud = robust_cloud(points)
        level = FALSE_ALARM / data.chances if self.alpha is None else float(self.alpha)
        cut = float(cloud.limits(level)[-1])
        shape, picked = EllipseCheck(cloud, points), {}
        if self.alpha is None and shape.long_tailed:
            distances = cloud.distances(points, level)
            far = distances[far_out(points, space, data.rows)]
            own = distance_cut(distances, data.rows, far=far)
            own = min(own, FAR * lognormal_end(distances, data.rows))
            cut = max(cut, own)
            picked = {"limit": cut}
        elif self.alpha is None:
            picked = {"alpha": level}
        effect = "the limit follows its own tail" if self.alpha is None else "alpha will not hold"
        return FittedCloud(
            space=space,
            columns=columns,
            cloud=cloud,
            level=level,
            cut=cut,
            notes=(*skipped_notes(space), *[SHRUNK] * is_wide(points), *shape.notes(effect)),
            picked=picked,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedCloud(Fitted):
    space: Space
    columns: Ints
    """The positions of the cloud's columns."""
    cloud: Cloud
    level: float
    cut: float

    def score(self, batch: Batch) -> Floats:
        distances = self.cloud.distances(self._points(batch.matrix), self.level)
        return self.space.raised(distances, batch.matrix, FAR * self.cut).clip(max=TOP_SCORE)

    def judge(self, batch: Batch) -> Verdict:
        scores = self.score(batch)
        rows = np.flatnonzero(scores > self.cut)
        if not len(rows):
            return Verdict([], scores)
        contributions = np.zeros((len(rows), len(batch.layout)))
        contributions[:, self.columns] = self.cloud.contributions(self._points(batch.matrix[rows]))
        found = self.space.findings(
            batch,
            rows,
            contributions,
            score=scores[rows],
            far=scores[rows] > FAR * self.cut,
            reason="The row's Mahalanobis distance is {score}, beyond the limit of "
            + number(self.cut, 3),
        )
        return Verdict([found], scores)

    def check(self, layout: Layout) -> None:
        self.space.check(layout)
        require_shape(self.columns, [None], np.int64)
        require_indices(self.columns, len(layout))
        self.cloud.check(len(self.columns))
        if not (0 < self.level < 1 and 0 < self.cut < math.inf):
            raise ValueError("a distance's limit is out of range")

    def _points(self, matrix: Floats) -> Floats:
        return compared_points(self.space, self.columns, matrix)


def _affordable(points: Floats) -> Floats:
    """Fewer of the rows, if they have so many missing cells that filling them would take long."""
    work = float((np.isnan(points).sum(axis=1) ** 3.0).sum())
    most = max(int(len(points) * SAMPLE_GAP_WORK / max(work, 1)), LEAST_GAPPY_ROWS)
    return points if most >= len(points) else points[spaced(len(points), most)]
