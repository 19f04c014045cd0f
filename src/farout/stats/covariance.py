"""An elliptical cloud: a centre, a covariance, and how far out its own rows can be expected."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints, frozen
from farout.caching import cached_property
from farout.requiring import require_shape
from farout.threads import in_blocks

# Coordinates stop here, so that their squares stay finite in the thinnest cloud.
FARTHEST = 1e50
# Multiplications in one task: enough to be worth a thread, and few enough for Ctrl-C to be quick.
TASK = 2**22


@dataclass(frozen=True, eq=False)
class Cloud:
    """A new row's squared distance is modelled as `scale` times an F variable.

    Every result for a row is the same to the last bit alone and in any batch.
    """

    centre: Floats
    factor: Floats
    """The inverse of the covariance's Cholesky factor: lower triangular, and it whitens a row."""
    rows: float
    """The rows that the estimate is worth, beyond those that the columns use up."""
    freedom: float = 1.0
    """The degrees of freedom that each column adds; below 1 if the covariance was shrunk."""
    scale: float = 1.0

    @cached_property
    def precision(self) -> Floats:
        return self.factor.T @ self.factor

    def limits(self, level: float) -> Floats:
        """The distance that a row passes with chance `level`, for 0, 1, ... cells present."""
        from scipy.special import betaincinv

        cells = np.arange(len(self.centre) + 1).clip(min=1)
        freedom = self.freedom * cells
        # Conservative: a row with fewer cells depends on fewer estimates, which is ignored here.
        beta = betaincinv(self.rows / 2, freedom / 2, level).clip(min=1 / FARTHEST)
        return np.asarray(np.sqrt(self.scale * (1 / beta - 1) * self.rows / self.freedom))

    def distances(self, points: Floats, level: float = 0.01) -> Floats:
        """Mahalanobis distances. A row with missing cells is measured on the rest, then stretched
        so that it has the same limit at `level` as a whole row."""
        squares, seen = self.squares(points)
        distances = np.sqrt(squares)
        if (seen < len(self.centre)).any():
            limits = self.limits(level)
            distances *= (limits[-1] / limits)[seen]
        return distances

    def squares(self, points: Floats) -> tuple[Floats, Ints]:
        """Each row's squared distance on the cells that it has, and the number of those."""
        from farout.kernels.cloud import whiten

        squares, seen = np.empty(len(points)), np.empty(len(points), np.int64)

        def measure(start: int, stop: int) -> None:
            offsets, seen[start:stop] = self.completed(points[start:stop])
            whiten(frozen(offsets), frozen(self.factor), np.empty((0, 0)), squares[start:stop])

        in_blocks(measure, len(points), max(TASK // len(self.centre) ** 2, 128))
        return squares, seen

    def whitened(self, points: Floats) -> Floats:
        """Rows in coordinates where the cloud is a unit sphere, missing cells as expected."""
        from farout.kernels.cloud import whiten

        offsets, whitened = self.completed(points)[0], np.empty(points.shape)
        whiten(frozen(offsets), frozen(self.factor), whitened, np.empty(len(points)))
        return whitened

    def contributions(self, points: Floats) -> Floats:
        """How much of each row's squared distance would go if a cell were set to fit the rest."""
        # Not BLAS, whose sums for a row depend on the size of its batch.
        offsets = self.completed(points)[0]
        gradient = np.einsum("ij,jk->ik", offsets, self.precision)
        drops = np.where(np.isnan(points), 0, gradient**2 / np.diag(self.precision))
        # One wrong cell makes correlated cells look wrong too, so those share only the distance
        # that remains once it is corrected.
        top = drops.max(axis=1, keepdims=True)
        lesser = 2 * drops < top
        left = (gradient * offsets).sum(axis=1, keepdims=True) - top
        claimed = (drops * lesser).sum(axis=1, keepdims=True).clip(min=1 / FARTHEST)
        return np.where(lesser, drops * (left / claimed).clip(0, 1), drops)

    def completed(self, points: Floats, conditional: Floats | None = None) -> tuple[Floats, Ints]:
        """Offsets from the centre, with missing cells as expected, and the cells each row has.

        The conditional covariances of the filled cells are added to `conditional`.
        """
        require_shape(points, [None, len(self.centre)])
        offsets = np.subtract(points, self.centre, order="C")
        offsets.clip(-FARTHEST, FARTHEST, out=offsets)
        seen = np.full(len(points), len(self.centre))
        if np.isnan(offsets).any():
            from farout.kernels.cloud import complete

            conditional = np.empty((0, 0)) if conditional is None else conditional
            complete(offsets, frozen(self.precision), seen, conditional)
        return offsets, seen

    def check(self, columns: int) -> None:
        require_shape(self.centre, [columns])
        require_shape(self.factor, [columns, columns])
        finite = np.isfinite(self.centre).all() and (np.abs(self.factor) < FARTHEST).all()
        positive = np.append(np.diag(self.factor), [self.rows, self.freedom, self.scale])
        if not (columns and finite and (positive > 0).all() and np.isfinite(positive).all()):
            raise ValueError("a covariance is not finite and positive")
