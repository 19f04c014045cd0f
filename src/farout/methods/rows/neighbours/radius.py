"""What DB(p, d) and DBSCAN share: a verdict from the rows within a radius."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import TOP_SCORE
from farout.methods.protocol import Fitted, Verdict
from farout.methods.rows.neighbours.index import Index
from farout.methods.rows.neighbours.reference import Reference, contrasts
from farout.methods.rows.space import Scale
from farout.requiring import require_shape
from farout.stats.cutoffs import FAR
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import number

RADIUS_SCALE_HELP = (
    "robust divides each column by its spread; none keeps the data's own units. Left out, none if"
    " you give a distance, and robust otherwise."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class RadiusFit(Fitted):
    """Counting stops when a row is settled, so scores are a second search, made only on demand.

    A score is the radius that the row would need, and is above `radius` just for the outliers.
    """

    reference: Reference
    radius: float
    outliers: Ints | None = None
    """For a table larger than the reference, the outliers' positions, from passes over it."""

    @abstractmethod
    def isolated(self, queries: Floats) -> Bools:
        """Which rows are outliers, by the reference alone."""

    @property
    @abstractmethod
    def gauge(self) -> tuple[Index, int]:
        """The rows to score against, and how many of them a row needs within the radius."""

    @property
    @abstractmethod
    def reason(self) -> str: ...

    def score(self, batch: Batch) -> Floats:
        queries = self.reference.queries(batch)
        index, needed = self.gauge
        return self._scores(batch, index.reach(queries, needed), self.flagged(batch, queries))

    def judge(self, batch: Batch) -> Verdict:
        queries = self.reference.queries(batch)
        rows = np.flatnonzero(self.flagged(batch, queries))
        if not len(rows):
            return Verdict([])
        index, needed = self.gauge
        reach, contributions = contrasts(index, queries[rows], needed)
        scores = self._scores(batch.take(rows), reach, np.ones(len(rows), np.bool_))
        found = self.reference.space.findings(
            batch,
            rows,
            contributions,
            score=scores,
            far=scores > FAR * self.radius,
            reason=self.reason,
        )
        return Verdict([found])

    def check(self, layout: Layout) -> None:
        self.reference.check(layout)
        if self.outliers is not None:
            require_shape(self.outliers, [None], np.int64)
        if not 0 < self.radius < math.inf:
            raise ValueError("the radius is not a positive number")

    def flagged(self, batch: Batch, queries: Floats) -> Bools:
        positions = batch.positions
        if self.outliers is not None and positions is not None:
            listed = self.outliers.searchsorted(positions, "right")
            return np.asarray(listed > self.outliers.searchsorted(positions))
        flagged = self.isolated(queries) | self.reference.space.departing(batch.matrix)
        rows = np.flatnonzero(flagged)
        flagged[rows] = ~np.isnan(batch.matrix[rows]).all(axis=1)
        return flagged

    def _scores(self, batch: Batch, reach: Floats, flagged: Bools) -> Floats:
        beyond = math.nextafter(self.radius, math.inf)
        scores = np.where(flagged, reach.clip(min=beyond), reach.clip(max=self.radius))
        return self.reference.space.raised(scores, batch.matrix, FAR * beyond).clip(max=TOP_SCORE)


def scale_for(radius: float | None, scale: Scale | None) -> Scale:
    """A distance that the user gives is in the data's own units, unless they ask for scaling."""
    return scale or ("robust" if radius is None else "none")


def announced(picked: Mapping[str, float]) -> list[str]:
    return [f"Picked {name} = {number(value)} from the data." for name, value in picked.items()]


def typeable(radius: float) -> float:
    """Rounded up to three digits, so that giving the radius as it is shown repeats the result."""
    last_digit = 10.0 ** (math.floor(math.log10(radius)) - 2)
    return float(f"{(math.floor(radius / last_digit) + 1) * last_digit:.3g}")
