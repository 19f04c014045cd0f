"""A regularised Mahalanobis distance that skips missing cells and stays cheap on wide tables."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Singles, frozen
from farout.requiring import require_shape

# Directions that are measured one by one; the rest share a variance. Each costs a pass over a row.
MOST_DIRECTIONS = 64
# Added to every variance, as a share of their mean, so that an exact relation has some slack.
RIDGE = 0.005
# With fewer complete rows than this many for each column, incomplete ones help to measure too.
ROWS_A_COLUMN = 5
# A trimmed fit keeps this share of the rows, the nearest to the fit before, in this many steps.
KEPT_SHARE, STEPS = 0.8, 2
# Trimming leaves a feature at least this variance, or the rarer value of a flag would be as far as
# a wild one.
LEAST_VARIANCE = 0.25
# A trimmed fit's ridge grows by this times the columns over the rows. With less, the rows that a
# small table keeps would score far below any others.
SHRINKAGE = 4.0


@dataclass(frozen=True, eq=False)
class Whitening:
    """The inverse covariance, up to a factor, as I - basis basis'."""

    centre: Floats
    basis: Floats

    @classmethod
    def fit(cls, rows: Singles, ridge: float = RIDGE, least: float = 0.0) -> "Whitening":
        """Each column's variance is taken to be at least `least`."""
        complete = rows[~np.isnan(rows).any(axis=1)]
        enough = len(complete) >= ROWS_A_COLUMN * rows.shape[1]
        cells = np.nan_to_num(complete if enough else rows).astype(np.float64)
        if not cells.size:
            return cls(frozen(np.zeros(rows.shape[1])), frozen(np.zeros((rows.shape[1], 0))))
        centre = cells.mean(axis=0)
        cells -= centre
        count, width = cells.shape
        # The rows' products have the same eigenvalues as the columns', apart from zeros.
        by_rows = count < width and not least
        products = (cells @ cells.T if by_rows else cells.T @ cells) / count
        np.fill_diagonal(products, np.maximum(products.diagonal(), least))
        variances, directions = np.linalg.eigh(products)
        variances = variances.clip(min=0)
        kept, directions = variances[-MOST_DIRECTIONS:], directions[:, -MOST_DIRECTIONS:]
        rest = variances[:-MOST_DIRECTIONS].sum() / max(width - MOST_DIRECTIONS, 1)
        floor = ridge * variances.sum() / width + rest + 1e-12
        if by_rows:
            basis = cells.T @ directions / np.sqrt(count * (kept + floor))
        else:
            basis = directions * np.sqrt(kept / (kept + floor))
        return cls(frozen(centre), frozen(basis))

    @classmethod
    def trimmed(cls, rows: Singles, oddness: Floats) -> "Whitening":
        """Fit to the bulk of the rows by concentration steps (Rousseeuw and Van Driessen, 1999),
        starting from those with the least `oddness`."""
        ridge = RIDGE + SHRINKAGE * rows.shape[1] / len(rows)
        fitted = cls.fit(rows[lowest(oddness, KEPT_SHARE)], ridge, LEAST_VARIANCE)
        for _ in range(STEPS - 1):
            fitted = cls.fit(rows[lowest(fitted.lengths(rows), KEPT_SHARE)], ridge, LEAST_VARIANCE)
        return fitted

    def lengths(self, rows: Singles) -> Floats:
        """The distance of each row from the centre, over the leading columns that were fitted."""
        from farout.kernels.references import whitened_lengths

        return whitened_lengths(frozen(rows), self.centre, self.basis)

    def check(self, width: int) -> None:
        require_shape(self.centre, [width])
        require_shape(self.basis, [width, None])


def lowest(scores: Floats, share: float) -> Bools:
    """The rows with the lowest scores: at least this share of them, and any that tie."""
    return np.asarray(scores <= np.quantile(scores, share, method="higher"))
