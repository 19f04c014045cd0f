"""What every way of writing a treated file has in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.caching import cached_property
from farout.tables.patch import Edit, Patch
from farout.tables.source import Part

Record: TypeAlias = dict[str, Any]
"""One line of the change log."""

DIGEST = "sha256"
"""In what `Writer.write` gives, the digest of the piece, if writing it worked that out."""
STALE_TOTALS = "The totals row was left as it was, and may no longer match the rows above it."


@dataclass(frozen=True)
class Patched:
    """A part, what it holds, what is to change, and where it comes in its file."""

    part: Part
    frame: pl.DataFrame
    patch: Patch
    first: bool
    last: bool

    @cached_property
    def edits(self) -> dict[str, Edit]:
        return self.patch.changing(self.frame)

    @cached_property
    def touched(self) -> Ints:
        """The rows that change or go, in order."""
        touched = np.zeros(self.frame.height, np.bool_)
        touched[self.patch.drop.rows] = True
        for edit in self.edits.values():
            touched[edit.rows] = True
        return np.flatnonzero(touched)

    @property
    def changes_values(self) -> bool:
        return bool(self.edits or len(self.patch.drop.rows))

    def added(self) -> tuple[Ints, pl.DataFrame]:
        """The rows that stay, and their cells in the added columns."""
        if self.patch.added is None:
            return np.empty(0, np.int64), pl.DataFrame()
        rows = np.flatnonzero(self.patch.kept(self.frame.height))
        return rows, self.patch.added[rows]


class Writer(Protocol):
    """Writes one file, a piece for each part. It pickles, so that workers can."""

    def describe(self) -> Record:
        """What undoing needs to know about the whole file; "kind" says how to undo it."""

    def write(self, patched: Patched, piece: Path) -> tuple[Record, list[str]]:
        """Write one piece. Gives what undoing it needs, and notes for the user."""

    def join(self, pieces: Sequence[Path], file: Path) -> Path:
        """The finished file: `file`, or the only piece if that is already it."""


class Original(Protocol):
    """A file that is kept whole in the log, when its table is written in another format."""

    @property
    def format(self) -> str: ...

    def original(self, patched: Patched) -> bytes:
        """The part's share of the file."""
