"""Replacements of stretches of bytes, made all at once, and their exact inverse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints

SLICE_BYTES = 200
"""The bytes that a mask moves in the time that Python takes over one splice."""


class Replacements(NamedTuple):
    """A new text for each span. An empty span is an insertion and an empty text a deletion."""

    starts: Ints
    ends: Ints
    texts: pl.Series

    @classmethod
    def deleting(cls, starts: Ints, ends: Ints) -> "Replacements":
        return cls(starts, ends, pl.repeat("", len(starts), eager=True))

    def shifted(self, by: int) -> "Replacements":
        return Replacements(self.starts + by, self.ends + by, self.texts)


class Splices(NamedTuple):
    """Keep `kept[0]` bytes, skip `removed[0]`, put `inserted[0]` bytes of `text`, and so on."""

    kept: Ints
    removed: Ints
    inserted: Ints
    text: bytes

    @classmethod
    def of(cls, groups: Sequence[Replacements]) -> "Splices":
        """Spans must not overlap. Of those that start together, the earlier group's goes first."""
        none = np.empty(0, np.int64)
        groups = [Replacements.deleting(none, none), *groups]
        starts = np.concatenate([group.starts for group in groups])
        order = np.argsort(starts, kind="stable")
        starts, ends = starts[order], np.concatenate([group.ends for group in groups])[order]
        texts = pl.concat([group.texts.alias("text") for group in groups]).gather(order)
        return cls(
            kept=starts - np.concatenate([[0], ends])[:-1],
            removed=ends - starts,
            inserted=texts.str.len_bytes().to_numpy().astype(np.int64),
            text=texts.str.join("").item().encode(),
        )

    def apply(self, data: bytes) -> tuple[bytes, "Splices"]:
        """The new bytes, and the splices that turn them back into `data`."""
        stretches, back = self.stretches(data)
        return b"".join(stretches), back

    def stretches(self, data: bytes) -> tuple[list[bytes | memoryview], "Splices"]:
        """As `apply`, but the new bytes are yet to be joined."""
        if not len(self.kept):
            return [data], self
        few = len(self.kept) * SLICE_BYTES < len(data)
        new, gone = self._sliced(data) if few else self._masked(data)
        return new, Splices(self.kept, self.inserted, self.removed, gone)

    def _sliced(self, data: bytes) -> tuple[list[bytes | memoryview], bytes]:
        old, new, gone, at, used = memoryview(data), list[bytes | memoryview](), [], 0, 0
        counts = (each.tolist() for each in (self.kept, self.removed, self.inserted))
        for kept, removed, inserted in zip(*counts, strict=True):
            new += old[at : at + kept], self.text[used : used + inserted]
            at, used = at + kept + removed, used + inserted
            gone.append(data[at - removed : at])
        return [*new, old[at:]], b"".join(gone)

    def _masked(self, data: bytes) -> tuple[list[bytes | memoryview], bytes]:
        old = np.frombuffer(data, np.uint8)
        new = np.empty(len(old) + len(self.text) - self.removed.sum(), np.uint8)
        goes, comes = self._marked(self.removed, len(old)), self._marked(self.inserted, len(new))
        new[~comes] = old[~goes]
        new[comes] = np.frombuffer(self.text, np.uint8)
        return [new.data], old[goes].tobytes()

    def _marked(self, lengths: Ints, size: int) -> Bools:
        """Which of `size` bytes lie in the stretches of these lengths between the kept ones."""
        runs = np.column_stack([self.kept, lengths]).ravel()
        runs = np.append(runs, size - runs.sum())
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs)


def unpadded(data: bytes, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The spans without the spaces and tabs at either end."""
    array = np.frombuffer(data, np.uint8)
    starts, ends = starts.copy(), ends.copy()
    for edge, step in ((starts, 1), (ends, -1)):
        moving = np.arange(len(edge))
        while len(moving := moving[starts[moving] < ends[moving]]):
            moving = moving[np.isin(array[edge[moving] + min(step, 0)], list(b" \t"))]
            edge[moving] += step
    return starts, ends


def quoted(data: bytes, starts: Ints) -> Bools:
    """Which of the spans that start here open with a quote."""
    opens: Bools = np.frombuffer(data, np.uint8).take(starts, mode="clip") == ord('"')
    return opens
