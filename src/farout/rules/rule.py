"""What a rules file can say about one column."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.protocol import Method
from farout.tables.layout import Role

Treatment: TypeAlias = Literal[
    "correct", "expected", "clip", "median", "mean", "blank", "drop", "flag"
]
TREATMENTS: tuple[Treatment, ...] = get_args(Treatment)


@dataclass(frozen=True)
class Bounds:
    """What is known of a column's values, whatever any method says."""

    low: float = -math.inf
    high: float = math.inf
    impossible: tuple[tuple[float, ...], ...] = ()
    fine: tuple[tuple[float, ...], ...] = ()
    missing: tuple[float, ...] = ()

    def is_code(self, values: Floats) -> Bools:
        return np.isin(values, self.missing)

    def is_impossible(self, values: Floats) -> Bools:
        return (values < self.low) | (values > self.high) | _within(values, self.impossible)

    def is_fine(self, values: Floats) -> Bools:
        return _within(values, self.fine)


@dataclass(frozen=True)
class Rule:
    column: str
    bounds: Bounds = Bounds()
    role: Role | None = None
    method: Method | None = None
    treat: Treatment | Literal["keep"] | None = None


def _within(values: Floats, ranges: tuple[tuple[float, ...], ...]) -> Bools:
    inside = np.zeros(len(values), np.bool_)
    for low, high in ranges:
        inside |= (values >= low) & (values <= high)
    return inside
