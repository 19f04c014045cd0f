"""Many records of one kind, held as an array for each field."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from farout.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class FieldArrays:
    def take(self, picks: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, each.name)[picks] for each in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = [each.name for each in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))
