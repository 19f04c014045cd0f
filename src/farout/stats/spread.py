"""Robust measures of spread."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from farout.arrays import Floats
from farout.threads import in_blocks

R = TypeVar("R")

# The MAD of normal values, and the distance between their outer deciles, as standard deviations:
# multiply by the first, divide by the second.
MAD_TO_SIGMA = 1.4826
DECILES_TO_SIGMA = 2.563
# Cells that are worked on together: enough to repay each call, and few enough to stay in cache.
BLOCK_CELLS = 100_000


def median_distance(values: Floats, centre: float) -> float:
    """The lower median of the values' distances from a centre.

    Given only the values that differ from the median, it is a MAD that ties cannot bring to 0.
    """
    middle = (len(values) - 1) // 2
    return float(np.partition(np.abs(values - centre), middle)[middle])


def across_columns(work: Callable[[slice, Floats], R], matrix: Floats) -> list[R]:
    """`work(which, lines)` for each block of columns, given a copy with a line for each."""
    return in_blocks(
        lambda start, stop: work(slice(start, stop), matrix[:, start:stop].T.copy()),
        matrix.shape[1],
        max(BLOCK_CELLS // max(len(matrix), 1), 1),
    )


def sorted_columns(matrix: Floats) -> Floats:
    """Each column as a contiguous line, in order, with its missing values last."""
    ordered = np.empty(matrix.shape[::-1])

    def sort(at: slice, lines: Floats) -> None:
        lines.sort(axis=1)
        ordered[at] = lines

    across_columns(sort, matrix)
    return ordered


def tie_variances(points: Floats) -> Floats:
    """A variance to add to each robustly scaled column, so that ties cannot shrink a fit to 0.

    It is the square of the share of rows that repeat the commonest value: about the rounding error
    of a rounded column, and nearly the whole spread of one that is mostly one value.
    """
    return np.concatenate(across_columns(_repeated_shares, points)) ** 2


def _repeated_shares(_: slice, lines: Floats) -> Floats:
    lines.sort(axis=1)
    repeats = np.zeros((len(lines), lines.shape[1] + 1), np.bool_)
    np.equal(lines[:, 1:], lines[:, :-1], out=repeats[:, 1:-1])
    flat, most = repeats.ravel(), np.zeros(len(lines))
    starts, stops = np.flatnonzero(flat[1:] != flat[:-1]).reshape(-1, 2).T
    np.maximum.at(most, starts // repeats.shape[1], (stops - starts).astype(float))
    known = lines.shape[1] - np.isnan(lines).sum(axis=1, dtype=np.int32)
    return np.asarray(most / known.clip(min=1))
