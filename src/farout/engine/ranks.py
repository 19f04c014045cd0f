"""Positions among sorted values, and the whole ranks on either side of them."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from farout.arrays import Array, Floats, Ints

Positions: TypeAlias = Callable[[Ints], Array]
"""From counts with a last axis of one, the wanted 0-based positions along that axis. A fraction
asks for a value between two neighbours."""


def wanted_positions(positions: Positions, size: Ints) -> Floats:
    last = np.maximum(size[..., None] - 1, 0)
    return np.clip(positions(size[..., None]), 0, last).astype(np.float64)


def ranks_around(positions: Positions, size: Ints) -> Ints:
    """The whole ranks on either side of each position, along a new last axis."""
    wanted = wanted_positions(positions, size)
    return np.stack([np.floor(wanted), np.ceil(wanted)], axis=-1).astype(np.int64)


def at_ranks(stack: Floats, ranks: Ints) -> Floats:
    """From each row of sorted values, those at its ranks."""
    rows = np.arange(len(stack)).reshape(-1, *[1] * (ranks.ndim - 1))
    values: Floats = stack[rows, np.clip(ranks, 0, stack.shape[1] - 1)]
    return values
