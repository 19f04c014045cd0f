"""The isolation forest of Liu, Ting and Zhou (2008)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from farout.arrays import Bools, Floats, frozen
from farout.engine.data import SEED, Data
from farout.errors import OptionError
from farout.methods.protocol import Fitted, Method, Verdict, option
from farout.methods.rows.reach import CHANCES, Reach
from farout.methods.rows.sampled import skipped_notes, usable_sample
from farout.methods.rows.space import LARGEST, Space
from farout.requiring import require_count
from farout.stats.cutoffs import FAR, default_cut
from farout.stats.trees import Forest, Nodes
from farout.tables.batch import TASK_CELLS, Batch
from farout.tables.layout import Layout
from farout.threads import on_threads

LEAST_ROWS = 5
# Rows that the trees draw from and that set the cuts. More place the cuts closer, at more cost.
POOL_ROWS = 16_384
# The limit on trees times sample, which bounds the nodes in memory.
MOST_DRAWS = 10_000_000


@dataclass(frozen=True)
class IsolationForest(Method):
    """Rows that a few random cuts set apart from the rest.

    Cuts run along the columns, so it is weak on rows that only break a relation between them.
    """

    name = "iforest"

    trees: int = option(100, "Number of trees.")
    sample: int = option(256, "Rows that each tree is grown on.")

    def __post_init__(self) -> None:
        if self.trees is None or self.sample is None:
            raise OptionError(
                "trees and sample must be whole numbers; leave them out for defaults."
            )
        require_count("trees", self.trees, 1, 100_000)
        require_count("sample", self.sample, 2, 100_000)
        if int(self.trees) * int(self.sample) > MOST_DRAWS:
            raise OptionError(f"trees times sample must be at most {MOST_DRAWS:,}. Lower either.")

    def fit(self, data: Data) -> "FittedForest":
        most = max(data.affordable(POOL_ROWS), 4 * self.sample)
        pool = usable_sample(data, most, LEAST_ROWS, self.name)
        space, known = Space.with_distances(data, sample=pool)
        placed = space.place(pool)
        varying = placed if space.spread.all() else placed.take(space.varying, axis=1)
        placed[:, space.spread == 0] = 0
        size = min(self.sample, len(pool))
        steps: list[Callable[[], Any]] = [
            partial(_grown, placed, space, self.trees, size),
            partial(Reach.fit, varying, space, data.rows, known),
        ]
        forest, reach = (on_threads if pool.size > TASK_CELLS else map)(call, steps)
        fitted = FittedForest(
            space=space,
            forest=forest,
            usual=float(_unsplit_lengths(size)[size]),
            reach=reach,
            cut=1.0,
            notes=skipped_notes(space),
        )
        # `default_cut` needs a ratio: how many times shorter than usual a path is. Duplicate rows
        # count once, since many duplicates make every other row easy to isolate.
        shortness = default_cut(
            -1 / np.log2(np.unique(fitted.isolation(pool))), CHANCES * data.rows
        )
        return replace(fitted, cut=2 ** (-1 / shortness))


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedForest(Fitted):
    """The score is the usual one, below 1, unless the row is beyond the data's reach.

    Trees cannot tell the edge of their sample from a mile past it. So such a row gains 1, and
    the logarithm of how many reaches away it is.
    """

    space: Space
    forest: Forest
    usual: float
    """The path length of an average row."""
    reach: Reach
    cut: float

    def score(self, batch: Batch) -> Floats:
        overshoot, gappy = self.reach.overshoots(batch.matrix)
        scores = self._isolation(batch.matrix, gappy)
        beyond = np.flatnonzero(overshoot)
        scores[beyond] += 1 + np.log(overshoot[beyond].clip(max=LARGEST))
        return scores

    def isolation(self, matrix: Floats) -> Floats:
        """The trees' score alone: 2 to the power of minus the path length over the usual one."""
        return self._isolation(matrix, np.asarray(np.isnan(matrix).any(axis=1)))

    def judge(self, batch: Batch) -> Verdict:
        scores = self.score(batch)
        isolated = np.flatnonzero((scores > self.cut) & (scores <= 1))
        beyond = np.flatnonzero(scores > 1)
        found = []
        if len(isolated):
            found.append(
                self.space.findings(
                    batch,
                    isolated,
                    -self.forest.credits(batch.matrix[isolated]),
                    score=scores[isolated],
                    far=scores[isolated] > self.cut ** (1 / FAR),
                    reason="A few random cuts set the row apart from the rest",
                )
            )
        if len(beyond):
            found.append(self.reach.findings(self.space, batch, beyond, scores))
        return Verdict(found, scores)

    def check(self, layout: Layout) -> None:
        self.space.check(layout)
        self.forest.check(len(layout))
        self.reach.check(len(layout))
        if not (self.usual > 0 and 0 < self.cut <= 1):
            raise ValueError("a forest's limit is out of range")
        if (self.forest.value < 0).any():
            raise ValueError("a path length is negative")

    def _isolation(self, matrix: Floats, gappy: Bools) -> Floats:
        if gappy.any():
            lengths = np.empty(len(matrix))
            lengths[~gappy] = self.forest.total(matrix[~gappy])
            lengths[gappy] = self.forest.expected(matrix[gappy])
        else:
            lengths = self.forest.total(matrix)
        lengths *= -math.log(2) / (len(self.forest) * self.usual)
        return np.exp(lengths, out=lengths)


def _unsplit_lengths(size: int) -> Floats:
    """The mean depth of a tree grown to the end on 0 to `size` rows: 2 H(n) - 2."""
    return np.append(0.0, 2 * np.cumsum(1 / np.arange(1, size + 1)) - 2)


def _grown(placed: Floats, space: Space, trees: int, size: int) -> Forest:
    from farout.kernels.isolation import COLUMN, DEPTH, START, STOP, grow

    seeds = np.random.SeedSequence(SEED).generate_state(trees, np.uint64)
    grown, thresholds, counts = grow(frozen(placed), size, seeds)
    used = np.arange(counts.max())
    grown, thresholds = grown[:, : len(used)], thresholds[:, : len(used)]
    columns, held = grown[..., COLUMN], grown[..., STOP] - grown[..., START]
    rights = np.where(columns >= 0, 2 * np.cumsum(columns >= 0, axis=1), 0)
    lengths = grown[..., DEPTH] + _unsplit_lengths(size)[held]
    shares = np.take_along_axis(held, rights, axis=1) / held.clip(min=1)
    fields, kept = (
        (rights - 1, rights, columns, thresholds, lengths, shares),
        used < counts[:, None],
    )
    nodes = Nodes(*(field[kept] for field in fields))
    return Forest.of_joined(nodes, counts, np.nan_to_num(space.centre), space.divisor)
