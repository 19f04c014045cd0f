"""Order statistics without interpolation, which on short arrays costs more than the search."""

import numpy as np

from farout.arrays import Floats, Ints


def ranked(values: Floats, share: float) -> float:
    """The value that has this share of the values below it."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def ranked_by_line(lines: Floats, ranks: Ints) -> Floats:
    """The value of each line that has so many below it, as a column. It reorders the lines."""
    for line, rank in zip(lines, ranks.tolist(), strict=True):
        line.partition(rank)
    return lines[np.arange(len(lines)), ranks, None]


def runs(values: Floats) -> tuple[Floats, Ints, Ints]:
    """The value of each run of equal neighbours, where it starts, and its length."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    edges = changes.nonzero()[0]
    return values[edges[:-1]], edges[:-1], edges[1:] - edges[:-1]
