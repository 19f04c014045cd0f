"""Where the findings of each part wait: in memory, or on disk when the table is streamed."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.caching import cached_property
from farout.findings.found import ASSESSMENTS
from farout.findings.table import has_runs, ranked

# Findings in memory at a time while parts are merged into one ranking.
MERGED_FINDINGS = 400_000
ROW_GROUP = 16_384
# With more findings than this, picking the worst few is quicker than ranking them all.
SORTED_WHOLE = 10_000


class Scratch:
    """A private folder that goes when nothing refers to it any more."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="farout-"))
        self._numbers = count()
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def new(self, suffix: str) -> Path:
        return self._folder / f"{next(self._numbers)}{suffix}"


class Piece(Protocol):
    """One part's findings, with `row` counted in the whole table."""

    @property
    def rows(self) -> Ints:
        """Each finding's row, in any order."""

    @property
    def has_runs(self) -> bool:
        """Whether any finding may stand for a run of rows. Known without making the frame."""

    def __len__(self) -> int: ...

    def lazy(self) -> pl.LazyFrame:
        """Worst first."""

    def unranked(self, most: int | None = None) -> pl.DataFrame:
        """In any order. With `most`, it may leave out those after the worst that have no cause."""


@dataclass(frozen=True, eq=False)
class Held:
    rows: Ints
    make: Callable[[int | None], pl.DataFrame]
    """Gives `unranked`. Called only if more than the rows is asked for."""
    has_runs: bool

    @classmethod
    def of(cls, findings: pl.DataFrame) -> "Held":
        return cls(
            findings.get_column("row").to_numpy(), partial(_whole, findings), has_runs(findings)
        )

    def __len__(self) -> int:
        return len(self.rows)

    def lazy(self) -> pl.LazyFrame:
        return self._ranked.lazy()

    def unranked(self, most: int | None = None) -> pl.DataFrame:
        return self._frame if most is None or len(self) <= SORTED_WHOLE else self.make(most)

    @cached_property
    def _ranked(self) -> pl.DataFrame:
        return ranked(self._frame)

    @cached_property
    def _frame(self) -> pl.DataFrame:
        return self.make(None)


def _whole(findings: pl.DataFrame, _: int | None) -> pl.DataFrame:
    return findings


class Spilled:
    """A piece in a private file, as compact as it was found, and ranked only if that is asked."""

    def __init__(self, piece: Held, scratch: Scratch) -> None:
        self._scratch, self._path, self._count = scratch, scratch.new(".pickle"), len(piece)
        self.has_runs = piece.has_runs
        with self._path.open("wb") as file:
            for each in (piece.rows, piece.make):
                pickle.dump(each, file, pickle.HIGHEST_PROTOCOL)

    @property
    def rows(self) -> Ints:
        with self._path.open("rb") as file:
            rows: Ints = pickle.load(file)
        return rows

    def __len__(self) -> int:
        return self._count

    def lazy(self) -> pl.LazyFrame:
        return pl.scan_parquet(self._ranked, glob=False)

    def unranked(self, most: int | None = None) -> pl.DataFrame:
        return Held(*self._loaded()).unranked(most)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker cannot see this disk, so the findings themselves travel."""
        return Held, self._loaded()

    def _loaded(self) -> tuple[Any, Any, bool]:
        with self._path.open("rb") as file:
            return pickle.load(file), pickle.load(file), self.has_runs

    @cached_property
    def _ranked(self) -> Path:
        path = self._scratch.new(".parquet")
        ranked(self.unranked()).write_parquet(path, compression="lz4", row_group_size=ROW_GROUP)
        return path


@dataclass(frozen=True)
class Findings:
    """All the findings, in the raw form of `table.RAW_SCHEMA`, a piece for each part."""

    pieces: Sequence[Piece]

    def __len__(self) -> int:
        return sum(map(len, self.pieces))

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of findings with each assessment."""
        counts: dict[str, int] = dict.fromkeys(ASSESSMENTS, 0)
        for piece in self.pieces:
            for assessment, size in piece.unranked(0)["assessment"].value_counts().iter_rows():
                counts[assessment] += size
        return counts | {"extreme": len(self) - counts["wrong"] - counts["suspect"]}

    def top(self, most: int | None = None, where: pl.Expr | None = None) -> pl.DataFrame:
        """The worst findings that meet a condition, or all of them."""
        best = [_best(piece, most, where) for piece in self.pieces]
        return best[0] if len(best) == 1 else ranked(pl.concat(best)).slice(0, most)

    def in_rank_order(self) -> Iterator[pl.DataFrame]:
        """Every finding, worst first, a bounded number at a time; at least one frame."""
        step = max(MERGED_FINDINGS // len(self.pieces), ROW_GROUP // 8)
        unread = dict.fromkeys(range(len(self.pieces)), 0)
        last: dict[int, tuple[float, int]] = {}
        waiting = self.pieces[0].lazy().clear().collect()
        cut = (-np.inf, 0)
        while True:
            fresh = [waiting]
            for at in [at for at in unread if last.get(at, cut) <= cut]:
                fresh.append(self.pieces[at].lazy().slice(unread[at], step).collect())
                unread[at] += step
                if unread[at] >= len(self.pieces[at]):
                    del unread[at]
                else:
                    last[at] = (-fresh[-1].item(-1, "score"), fresh[-1].item(-1, "row"))
            waiting = ranked(pl.concat(fresh))
            if not unread:
                yield waiting
                return
            # No piece has anything unread that ranks above the best of their last findings.
            cut = min(last[at] for at in unread)
            score, row = pl.col("score"), pl.col("row")
            ready = waiting.filter((score > -cut[0]) | ((score == -cut[0]) & (row <= cut[1])))
            yield ready
            waiting = waiting.slice(ready.height)


def _best(piece: Piece, most: int | None, where: pl.Expr | None) -> pl.DataFrame:
    if most is not None and where is None:
        return ranked(piece.unranked(most)).head(most)
    findings = piece.lazy() if where is None else piece.lazy().filter(where)
    return findings.slice(0, most).collect()
