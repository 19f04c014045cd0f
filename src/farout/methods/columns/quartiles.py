"""The definitions of a quartile, as positions among the sorted values."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from farout.arrays import Array, Floats, Ints
from farout.engine.summary import Summary

Quartiles: TypeAlias = Literal["halves", "hinges", "inclusive", "exclusive"]

FIRST_QUARTILE: dict[str, Callable[[Array], Array]] = {
    "halves": lambda n: (n // 2 - 1) / 2,  # The lower half's median, without the median.
    "hinges": lambda n: ((n + 1) // 2 - 1) / 2,  # Tukey's: with the median.
    "inclusive": lambda n: (n - 1) / 4,  # NumPy, R and QUARTILE.INC.
    "exclusive": lambda n: (n + 1) / 4 - 1,  # QUARTILE.EXC and Minitab.
}
"""The 0-based position of Q1 among n sorted values. Q3 stands as far from the other end."""


def quartiles_of(
    columns: Summary, definition: Quartiles = "halves"
) -> tuple[Floats, Floats, Floats]:
    """Q1, the median and Q3."""

    def positions(count: Ints) -> Floats:
        first = FIRST_QUARTILE[definition](count)
        return np.concatenate([first, (count - 1) / 2, count - 1 - first], axis=-1)

    if (key := ("quartiles", definition)) not in columns.data.memo:
        columns.data.memo[key] = columns.at(positions)
    q1, median, q3 = np.moveaxis(columns.data.memo[key], -1, 0)
    return q1, median, q3
