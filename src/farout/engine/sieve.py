"""One pass that counts the values below some cuts, and keeps those between the middle two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.engine.groups import Groups


class Sieved(NamedTuple):
    """What a pass found in one column."""

    size: Ints
    """By group: the finite values."""
    below: Ints
    """By group, target and cut: the finite values under the cut."""
    kept: list[list[tuple[Floats, Groups]]]
    """By target: pieces of the values between its two middle cuts."""

    def between(self, target: int) -> tuple[Floats, Groups]:
        pieces = self.kept[target]
        if not pieces:
            return np.empty(0), Groups(None)
        codes = [groups.codes for _, groups in pieces if groups.codes is not None]
        values = np.concatenate([values for values, _ in pieces])
        return values, Groups(np.concatenate(codes) if codes else None, len(self.size))


def sieved(
    cuts: Floats, rates: Floats, seed: int, column: int, values: Floats, groups: Groups
) -> Sieved:
    """`cuts` is by column, group, target and cut; `rates` is the share of values to keep."""
    size = groups.count(np.isfinite(values))
    below = np.zeros(cuts.shape[1:], np.int64)
    kept: list[list[tuple[Floats, Groups]]] = [[] for _ in range(cuts.shape[2])]
    for target in np.flatnonzero(rates[column].any(axis=0)):
        edges, rate = cuts[column, :, target], rates[column, :, target]
        under: list[Bools] = []
        for cut, repeated in enumerate([False, *(edges[:, 1:] == edges[:, :-1]).all(axis=0)]):
            under.append(under[-1] if repeated else values < groups.each(edges[:, cut]))
            below[:, target, cut] = (
                below[:, target, cut - 1] if repeated else groups.count(under[-1])
            )
        rows = np.flatnonzero(under[1] ^ under[2])
        if rate.min() < 1:
            luck = np.random.default_rng([seed, len(rows)]).random(len(rows))
            rows = rows[luck < groups.take(rows).each(rate)]
        kept[target].append((values.take(rows), groups.take(rows)))
    if size.sum() < len(values):
        below -= groups.count(values == -np.inf)[:, None, None]
    return Sieved(size, below, kept)


def merged_sieves(pieces: Sequence[Sieved]) -> Sieved:
    return Sieved(
        np.sum([piece.size for piece in pieces], axis=0),
        np.sum([piece.below for piece in pieces], axis=0),
        [
            [each for piece in pieces for each in piece.kept[target]]
            for target in range(len(pieces[0].kept))
        ],
    )
