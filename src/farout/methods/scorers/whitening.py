"""A regularised Mahalanobis distance that skips missing cells and stays cheap on wide tables."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Singles, frozen
from farout.requiring import require_shape

# Directions that are measured one by one; the rest share a variance. Each costs a pass over a row.
MOST_DIRECTIONS = 64
# Added to every variance, as a share of their mean, so that an exact relation has some slack.
RIDGE = 0.005
# With fewer complete rows than this many for each column, incomplete ones help to measure too.
ROWS_A_COLUMN = 5


@dataclass(frozen=True, eq=False)
class Whitening:
    """The inverse covariance, up to a factor, as I - basis basis'."""

    centre: Floats
    basis: Floats

    @classmethod
    def fit(cls, rows: Singles) -> "Whitening":
        complete = rows[~np.isnan(rows).any(axis=1)]
        enough = len(complete) >= ROWS_A_COLUMN * rows.shape[1]
        cells = np.nan_to_num(complete if enough else rows).astype(np.float64)
        if not cells.size:
            return cls(frozen(np.zeros(rows.shape[1])), frozen(np.zeros((rows.shape[1], 0))))
        centre = cells.mean(axis=0)
        cells -= centre
        variances, directions = np.linalg.eigh(cells.T @ cells / len(cells))
        variances = variances.clip(min=0)
        kept, rest = variances[-MOST_DIRECTIONS:], variances[:-MOST_DIRECTIONS]
        floor = RIDGE * variances.mean() + (rest.mean() if len(rest) else 0.0) + 1e-12
        basis = directions[:, -MOST_DIRECTIONS:] * np.sqrt(kept / (kept + floor))
        return cls(frozen(centre), frozen(basis))

    def lengths(self, rows: Singles) -> Floats:
        """The distance of each row from the centre, over the leading columns that were fitted."""
        from farout.kernels.references import whitened_lengths

        return whitened_lengths(frozen(rows), self.centre, self.basis)

    def check(self, width: int) -> None:
        require_shape(self.centre, [width])
        require_shape(self.basis, [width, None])
