"""Binary trees as plain arrays: isolation trees, or a classifier's, whatever library grew them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from farout.arrays import Array, Floats, Singles, frozen
from farout.caching import cached_property
from farout.requiring import require_indices, require_shape
from farout.threads import in_blocks

if TYPE_CHECKING:
    from farout.kernels.forest import Trees

# Rows times trees in one task. More save trips to the pool; fewer share out better.
TASK = 2**20
# The most cells in one, which keeps a wide table's block in the cache.
TASK_CELLS = 2**18


class Nodes(NamedTuple):
    """One tree, a node an entry, with the root first and each node before its children."""

    left: Array
    """Where a value at or below the threshold goes. Negative at a leaf."""
    right: Array
    feature: Array
    threshold: Array
    value: Array
    """What a leaf adds to the sum."""
    missing_right: Array
    """Whether a missing value goes right, or the share of it that does."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Forest:
    """Trees that test `float32((cell - centre) / scale) > threshold`, and add up their leaves.

    A place in a tree is the number of a split, or the bitwise complement of the number of a leaf.
    A row's sum is the same to the last bit alone and in any batch.
    """

    centre: Floats
    scale: Floats
    roots: Array
    """Each tree's first place."""
    starts: Array
    """Tree t owns the splits from `starts[t]` to `starts[t + 1]`, parents before children."""
    feature: Array
    threshold: Singles
    children: Array
    """Each split's left and right places."""
    missing: Singles
    """The share of a missing value that goes right at each split."""
    value: Floats

    @classmethod
    def of(cls, trees: Sequence[Nodes], centre: Floats, scale: Floats) -> "Forest":
        """From trees that were grown on `float32((cells - centre) / scale)`."""
        nodes = Nodes(*map(np.concatenate, zip(*trees, strict=True)))
        return cls.of_joined(nodes, np.array([len(tree.left) for tree in trees]), centre, scale)

    @classmethod
    def of_joined(cls, nodes: Nodes, sizes: Array, centre: Floats, scale: Floats) -> "Forest":
        """The same from the trees laid end to end, with this many nodes in each."""
        firsts = np.cumulative_sum(sizes, include_initial=True)
        splits = nodes.left >= 0
        before = np.concatenate([[0], np.cumsum(splits)])
        places = np.where(splits, before[:-1], ~(np.cumsum(~splits) - 1)).astype(np.int32)
        children = np.stack([nodes.left, nodes.right], 1) + np.repeat(firsts[:-1], sizes)[:, None]
        return cls(
            centre=np.asarray(centre, np.float64),
            scale=np.asarray(scale, np.float64),
            roots=places[firsts[:-1]],
            starts=before[firsts].astype(np.int32),
            feature=nodes.feature[splits].astype(np.int32),
            threshold=_rounded_down(nodes.threshold[splits]),
            children=places[children[splits]],
            missing=nodes.missing_right[splits].astype(np.float32),
            value=nodes.value[~splits].astype(np.float64),
        )

    def __len__(self) -> int:
        return len(self.roots)

    def __getstate__(self) -> dict[str, Array]:
        # Unpickled arrays would be writable, for which Numba would compile the kernel again.
        return {name: value for name, value in vars(self).items() if name != "_trees"}

    def total(self, rows: Floats) -> Floats:
        """The sum of each row's leaves. A missing value takes the side with the larger share."""
        from farout.kernels.forest import leaf_sums

        return self._run(leaf_sums, rows, np.zeros(len(rows)))

    def expected(self, rows: Floats) -> Floats:
        """`total`, with a missing value going both ways. It visits every split of every tree."""
        from farout.kernels.forest import expected_sums

        return self._run(expected_sums, rows, np.zeros(len(rows)))

    def credits(self, rows: Floats) -> Floats:
        """Each cell's part in its row's `expected` sum, less that of a row with no cells."""
        from farout.kernels.forest import credits

        return self._run(credits, rows, np.zeros(rows.shape))

    def check(self, columns: int) -> None:
        """Raise ValueError unless every path stays in its tree and ends at a leaf."""
        require_shape(self.centre, [columns])
        require_shape(self.scale, [columns])
        require_shape(self.roots, [None], np.int32)
        require_shape(self.starts, [len(self) + 1], np.int32)
        require_shape(self.feature, [None], np.int32)
        splits = len(self.feature)
        require_shape(self.threshold, [splits], np.float32)
        require_shape(self.children, [splits, 2], np.int32)
        require_shape(self.missing, [splits], np.float32)
        require_shape(self.value, [None])
        require_indices(self.feature, columns)
        require_indices(self.roots, splits, -len(self.value))
        require_indices(self.children, splits, -len(self.value))
        require_indices(self.starts, splits + 1)
        sizes = np.diff(self.starts)
        if not len(self) or self.starts[0] or self.starts[-1] != splits or (sizes < 0).any():
            raise ValueError("the trees do not share out the splits")
        if not np.where(sizes > 0, self.roots == self.starts[:-1], self.roots < 0).all():
            raise ValueError("a tree does not begin at its root")
        later = self.children > np.arange(splits)[:, None]
        inside = self.children < np.repeat(self.starts[1:], sizes)[:, None]
        if not ((self.children < 0) | (later & inside)).all():
            raise ValueError("a split leads backwards or out of its tree")
        finite = all(np.isfinite(each).all() for each in (self.centre, self.scale, self.value))
        if not (finite and (self.scale > 0).all() and (abs(self.missing - 0.5) <= 0.5).all()):
            raise ValueError("a forest holds a number that is out of range")

    @cached_property
    def _trees(self) -> "Trees":
        from farout.kernels.forest import Trees

        return Trees(*(frozen(getattr(self, name)) for name in Trees._fields))

    def _run(
        self, kernel: Callable[["Trees", Floats, Floats], None], rows: Floats, out: Floats
    ) -> Floats:
        if rows.shape[1:] != self.centre.shape:
            raise ValueError(f"The forest reads {len(self.centre)} columns, not {rows.shape[1:]}.")
        trees, cells = self._trees, frozen(rows, np.float64)
        size = min(max(TASK // len(self), 512), max(TASK_CELLS // len(self.centre), 128))
        if len(rows) <= size:
            kernel(trees, cells, out)
        else:
            in_blocks(lambda a, b: kernel(trees, cells[a:b], out[a:b]), len(rows), size, "Scoring")
        return out


def _rounded_down(thresholds: Array) -> Singles:
    """Single-precision thresholds that send each single-precision value the way these do."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
