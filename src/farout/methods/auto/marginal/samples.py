"""Sorted samples of any lengths, held so that one call reads a rank of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Samples:
    values: Floats
    """All of them, end to end."""
    first: Ints
    count: Ints
    """Both are columns, with a line for each sample, so that they broadcast against ranks."""
    sign: int = 1

    @classmethod
    def of(cls, samples: Sequence[Floats]) -> "Samples":
        count = np.array([len(each) for each in samples], np.int64)[:, None]
        return cls(np.concatenate([np.zeros(0), *samples]), count.cumsum(axis=0) - count, count)

    def at(self, ranks: Ints | int) -> Floats:
        """Samples by ranks, from 0 for the lowest. A rank past either end reads that end."""
        ranks = np.minimum(np.maximum(ranks, 0), self.count - 1)
        return self.sign * self.values.take(self.first + self.sign * ranks)

    def mirrored(self) -> "Samples":
        """Their negatives, so that what is written for the upper tail serves the lower one."""
        last = self.first + self.sign * (self.count - 1)
        return Samples(self.values, last, self.count, -self.sign)

    def without_top(self, count: Ints) -> "Samples":
        return replace(self, count=self.count - count)
