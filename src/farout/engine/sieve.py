"""One pass that counts the values below some cuts, and keeps those between the middle two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints, frozen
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
        if len(pieces) == 1:
            return pieces[0]
        codes = [groups.codes for _, groups in pieces if groups.codes is not None]
        values = np.concatenate([values for values, _ in pieces])
        return values, Groups(np.concatenate(codes) if codes else None, len(self.size))


def sieved(
    cuts: Floats, rates: Floats, seed: int, column: int, values: Floats, groups: Groups
) -> Sieved:
    """`cuts` is by column, group, target and cut; `rates` is the share of values to keep."""
    from farout.kernels.sieve import sieve, sieve_groups

    targets = np.flatnonzero(rates[column].any(axis=0))
    edges = frozen(cuts[column][:, targets])
    below, counts = np.zeros(edges.shape, np.int64), np.zeros(len(targets), np.int64)
    # Only the pages of this that are written to take any memory.
    size, room = np.zeros(groups.total, np.int64), np.empty((len(targets), len(values) + 2))
    if groups.codes is None:
        size[0] = sieve(values, edges[0], below[0], room, counts)
        pieces = [(kept[:count].copy(), groups) for kept, count in zip(room, counts, strict=True)]
    else:
        listed = room.view(np.int64)
        sieve_groups(values, frozen(groups.codes), edges, below, listed, counts, size)
        picks = (rows[:count] for rows, count in zip(listed, counts, strict=True))
        pieces = [(values.take(rows), groups.take(rows)) for rows in picks]
    found = Sieved(size, np.zeros(cuts.shape[1:], np.int64), [[] for _ in range(cuts.shape[2])])
    found.below[:, targets] = below
    for target, (kept, members) in zip(targets, pieces, strict=True):
        if (rate := rates[column, :, target]).min() < 1:
            lucky = np.random.default_rng([seed, len(kept)]).random(len(kept)) < members.each(rate)
            kept, members = kept[lucky], members.take(lucky)
        found.kept[target].append((kept, members))
    return found


def merged_sieves(pieces: Sequence[Sieved]) -> Sieved:
    return Sieved(
        np.sum([piece.size for piece in pieces], axis=0),
        np.sum([piece.below for piece in pieces], axis=0),
        [
            [each for piece in pieces for each in piece.kept[target]]
            for target in range(len(pieces[0].kept))
        ],
    )
