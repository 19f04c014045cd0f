"""Whether one ellipse of normal rows describes the data, and what to say if it does not."""

import numpy as np

from farout.arrays import Floats
from farout.engine.data import spaced
from farout.stats.covariance import Cloud

# The significance level of each test of normality.
TEST_LEVEL = 0.001
# Tails are heavy when the rows between the limits at these levels are this many times too many.
# Outliers lie further out, so they do not count as a tail.
SHOULDER_LEVEL, EDGE_LEVEL = 0.01, 1e-4
SHOULDER_EXCESS = 1.5
# The root mean square skewness of the columns that counts as skewed. A half-normal has 1.
SKEWED = 0.4
# Beyond this share of outliers, or below this kurtosis (uniform is 1.8), there are several groups.
GROUP_SHARE = 0.1
TWO_HUMPED = 1.6
# The rows on which moments are measured, the fewest rows to test for two modes, and the fewest
# distinct values that a tested column needs.
SHAPE_ROWS = 2000
HUMP_ROWS = 50
SHAPE_VALUES = 5


class EllipseCheck:
    """Tests of whether a sample is elliptical and normal about its robust estimate."""

    def __init__(self, cloud: Cloud, points: Floats) -> None:
        squares, seen = cloud.squares(points)
        inside = squares <= cloud.limits(EDGE_LEVEL)[seen] ** 2
        shoulder = inside & (squares > cloud.limits(SHOULDER_LEVEL)[seen] ** 2)
        members = np.flatnonzero(inside)
        self._bulk = _shaped_columns(points[members[spaced(len(members), SHAPE_ROWS)]])
        self._outside, self._rows = len(points) - len(members), len(points)
        self.long_tailed = (
            _is_crowded(int(shoulder.sum()), len(points))
            or _has_heap(points)
            or _is_skewed(self._bulk)
        )

    def notes(self, tail_effect: str) -> list[str]:
        if self.long_tailed:
            how = f"it is skewed or heavy-tailed, so {tail_effect}"
        elif self._outside > max(GROUP_SHARE * self._rows, 3):
            share = self._outside / self._rows
            how = f"{share:.0%} of the rows lie outside the main one, and may be a second group"
        elif _has_two_humps(self._bulk):
            how = "it falls into groups, and rows between them are missed"
        else:
            return []
        return [
            f"The data is far from one elliptical cloud of normal rows: {how}.",
            'The "knn" and "lof" methods assume no shape.',
        ]


def _shaped_columns(points: Floats) -> Floats:
    """The columns with enough distinct values to test, centred on their means."""
    shaped = points[:, (np.diff(np.sort(points, axis=0), axis=0) > 0).sum(axis=0) >= SHAPE_VALUES]
    return shaped - np.nanmean(shaped, axis=0) if shaped.size else shaped


def _is_crowded(shoulder: int, rows: int) -> bool:
    from scipy.special import pdtrc

    usual = SHOULDER_LEVEL * rows
    return bool(shoulder > SHOULDER_EXCESS * usual and pdtrc(shoulder - 1, usual) < TEST_LEVEL)


def _has_heap(points: Floats) -> bool:
    """Whether a column that is not a flag is mostly one value, as amounts that are often 0 are."""
    others = np.abs(points[:, 2 * (points == 0).sum(axis=0) > (~np.isnan(points)).sum(axis=0)])
    return bool(((others > 0) & (others != 1)).any())


def _is_skewed(offsets: Floats) -> bool:
    """A normal column's skewness has a variance of about 6 over the rows."""
    from scipy.special import chdtri

    if not offsets.size:
        return False
    squares = offsets * offsets
    skews = np.nanmean(squares * offsets, axis=0) / np.nanmean(squares, axis=0).clip(1e-100) ** 1.5
    evidence = (skews**2 * (~np.isnan(offsets)).sum(axis=0) / 6).sum()
    return bool((skews**2).mean() > SKEWED**2 and evidence > chdtri(len(skews), TEST_LEVEL))


def _has_two_humps(offsets: Floats) -> bool:
    """Whether the rows gather at two ends of a column, or of the cloud's longest axis."""
    if len(offsets) < HUMP_ROWS or not offsets.size:
        return False
    filled = np.nan_to_num(offsets / np.nanmax(np.abs(offsets), axis=0))
    axis = filled[np.argmax((filled**2).sum(axis=1))]
    for _ in range(5):  # Power iteration, where a full decomposition would cost the width cubed.
        axis = (filled @ axis) @ filled
        axis /= np.linalg.norm(axis)
    squares = np.column_stack([offsets, filled @ axis]) ** 2
    return bool((np.nanmean(squares**2, 0) < TWO_HUMPED * np.nanmean(squares, 0) ** 2).any())
