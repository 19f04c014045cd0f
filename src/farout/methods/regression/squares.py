"""Least squares from a triangular factor, which merges across partitions without losing digits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats

# A combination of terms that varies less than this share of the largest is taken as collinear.
COLLINEAR = 1e-11


class Solution(NamedTuple):
    means: Floats
    level: float
    """The target's mean."""
    slopes: Floats
    whitener: Floats
    """Turns centred terms into coordinates whose squares sum to the leverage, less 1 / rows."""
    rows: int
    squares: float
    """The sum of the squared residuals."""

    @property
    def freedom(self) -> int:
        return self.rows - 1 - len(self.whitener)

    @property
    def scale(self) -> float:
        return float(np.sqrt(self.squares / max(self.freedom, 1)))

    def at(self, terms: Floats) -> tuple[Floats, Floats]:
        """Each row's prediction and leverage."""
        centred = np.subtract(terms, self.means, order="C")
        # Unlike a matrix product, einsum rounds a row the same way in a batch of any size.
        white = np.einsum("rt,wt->rw", centred, self.whitener)
        leverage = np.einsum("rw,rw->r", white, white) + 1 / self.rows
        return self.level + np.einsum("rt,t->r", centred, self.slopes), leverage


@dataclass(frozen=True, eq=False)
class Squares:
    """R in the QR decomposition of the columns [1, terms, target]."""

    factor: Floats
    rows: int

    @classmethod
    def of(cls, terms: Floats, target: Floats) -> "Squares":
        return cls(_triangle(np.column_stack([np.ones(len(target)), terms, target])), len(target))

    def merged(self, other: "Squares") -> "Squares":
        return Squares(_triangle(np.vstack([self.factor, other.factor])), self.rows + other.rows)

    @property
    def means(self) -> Floats:
        """Of the terms and, last, the target."""
        means: Floats = self.factor[0, 1:] / self.factor[0, 0]
        return means

    @property
    def deviations(self) -> Floats:
        """Standard deviations, in the order of `means`."""
        deviations: Floats = np.linalg.norm(self.factor[1:, 1:], axis=0) / np.sqrt(self.rows)
        return deviations

    def solve(self, used: Bools | slice = slice(None)) -> Solution:
        """The fit to some of the terms. Collinear ones share their coefficient."""
        terms, target = self.factor[1:, 1:-1][:, used], self.factor[1:, -1]
        # Sized before centring, so that a constant term's rounding error is not magnified.
        sizes = np.linalg.norm(self.factor[:, 1:-1][:, used], axis=0)
        sizes[sizes == 0] = 1
        left, singular, right = np.linalg.svd(terms / sizes, full_matrices=False)
        real = singular > COLLINEAR
        whitener = np.ascontiguousarray(right[real] / singular[real, None] / sizes)
        explained = target @ left[:, real]
        rest = target - left[:, real] @ explained
        means, slopes = self.means, explained @ whitener
        return Solution(means[:-1][used], means[-1], slopes, whitener, self.rows, rest @ rest)


def _triangle(columns: Floats) -> Floats:
    width = columns.shape[1]
    factor = np.zeros((width, width))
    factor[: len(columns)] = np.linalg.qr(columns, mode="r")
    return factor


def critical(alpha: float, freedom: int) -> float:
    """The value that Student's t exceeds, on either side, with probability alpha."""
    from scipy.special import stdtrit

    return -float(stdtrit(max(freedom, 1), alpha / 2))
