"""One pass that counts the values below some cuts, and keeps those between the middle two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Array, Floats, Ints, frozen
from farout.engine.groups import Groups
from farout.engine.passes import BLOCK_ROWS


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
    cuts: Floats,
    rates: Floats,
    seed: int,
    compiled: bool,
    column: int,
    values: Floats,
    groups: Groups,
) -> Sieved:
    """`cuts` is by column, group, target and cut; `rates` is the share of values to keep."""
    targets = np.flatnonzero(rates[column].any(axis=0))
    edges = frozen(cuts[column][:, targets])
    below, size = np.zeros(edges.shape, np.int64), np.zeros(groups.total, np.int64)
    if groups.codes is None:
        size[0], held = (_by_kernel if compiled else _by_numpy)(values, edges[0], below[0])
        pieces = [(kept, groups) for kept in held]
    else:
        from farout.kernels.sieve import sieve_groups

        listed, counts = _room(len(targets), values)
        listed = listed.view(np.int64)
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


def _room(targets: int, values: Floats) -> tuple[Array, Ints]:
    """For what a kernel keeps, and its counts. Only the pages that it writes take any memory."""
    return np.empty((targets, len(values) + 2)), np.zeros(targets, np.int64)


def _by_kernel(values: Floats, cuts: Floats, below: Ints) -> tuple[int, list[Floats]]:
    from farout.kernels.sieve import sieve

    room, counts = _room(len(cuts), values)
    finite = sieve(values, cuts, below, room, counts)
    return finite, [kept[:count].copy() for kept, count in zip(room, counts, strict=True)]


def _by_numpy(values: Floats, cuts: Floats, below: Ints) -> tuple[int, list[Floats]]:
    """The same answer at a third of the speed, without the wait for Numba."""
    finite, kept = 0, [[np.empty(0)] for _ in cuts]
    for start in range(0, len(values), BLOCK_ROWS):
        block = values[start : start + BLOCK_ROWS]
        finite += (sound := int(np.count_nonzero(np.isfinite(block))))
        if sound < len(block):
            below -= np.count_nonzero(block == -np.inf)
        for target, (first, second, third, last) in enumerate(cuts.tolist()):
            inside = block < second
            low = int(np.count_nonzero(inside))
            inside ^= block < third
            kept[target].append(block.take(inside.nonzero()[0]))
            high = low + len(kept[target][-1])
            below[target] += (
                low if first == second else np.count_nonzero(block < first),
                low,
                high,
                high if third == last else np.count_nonzero(block < last),
            )
    return finite, list(map(np.concatenate, kept))


def merged_sieves(pieces: Sequence[Sieved]) -> Sieved:
    return Sieved(
        np.sum([piece.size for piece in pieces], axis=0),
        np.sum([piece.below for piece in pieces], axis=0),
        [
            [each for piece in pieces for each in piece.kept[target]]
            for target in range(len(pieces[0].kept))
        ],
    )
