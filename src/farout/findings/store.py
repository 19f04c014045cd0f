"""Where the findings of each part wait: in memory, or on disk when the table is streamed."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.caching import cached_property
from farout.findings.events import KEY, by_event, described, leads_in, starts_event, tally_shared
from farout.findings.found import ASSESSMENTS
from farout.findings.table import as_frame, ranked
from farout.tables.files.scratch import Scratch

# Findings in memory at a time while parts are merged into one ranking.
MERGED_FINDINGS = 400_000
ROW_GROUP = 16_384
# With more findings than this, picking the worst few is quicker than ranking them all.
SORTED_WHOLE = 10_000


class Piece(Protocol):
    """One part's findings, with `row` counted in the whole table."""

    @property
    def rows(self) -> Ints:
        """Each finding's row, in any order."""

    @property
    def shares_events(self) -> bool:
        """Whether any finding may share its event. Known without making the frame."""

    def __len__(self) -> int: ...

    def lazy(self) -> pl.LazyFrame:
        """Worst first."""

    def unranked(self, most: int | None = None) -> pl.DataFrame:
        """In any order. With `most`, it may leave out those after the worst that are merely
        extreme, and have neither a cause nor a shared event."""


@dataclass(frozen=True, eq=False)
class Held:
    rows: Ints
    make: Callable[[int | None], pl.DataFrame]
    """Gives `unranked`. Called only if more than the rows is asked for."""
    shares_events: bool

    @classmethod
    def of(cls, findings: pl.DataFrame) -> "Held":
        rows = findings.get_column("row").to_numpy()
        return cls(rows, partial(_whole, findings), bool(findings[KEY].count()))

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
        self.shares_events = piece.shares_events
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
            return pickle.load(file), pickle.load(file), self.shares_events

    @cached_property
    def _ranked(self) -> Path:
        path = self._scratch.new(".parquet")
        _save(ranked(self.unranked()), path)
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
        return _by_assessment((piece.unranked(0) for piece in self.pieces), len(self))

    @cached_property
    def event_counts(self) -> dict[str, int]:
        """The number of events with each assessment."""
        if not self.shared.height:
            return self.counts
        events = len(self) - int(self.shared["cells"].sum()) + self.shared.height
        return _by_assessment(self.leads(0), events)

    @cached_property
    def shared(self) -> pl.DataFrame:
        """The events that may have several findings, as `tally_shared` gives them."""
        if not any(piece.shares_events for piece in self.pieces):
            return _none_shared()
        parts = (piece.unranked(0) for piece in self.pieces if piece.shares_events)
        return tally_shared(parts)

    def revised(self, revise: Callable[[int, Piece], pl.DataFrame | None]) -> "Findings":
        """With other findings for each part, by its number, where `revise` gives any."""
        scratch = Scratch() if self._spilled else None
        pieces = list(self.pieces)
        for at, piece in enumerate(self.pieces):
            if (findings := revise(at, piece)) is not None:
                held = Held.of(findings)
                pieces[at] = held if scratch is None else Spilled(held, scratch)
        return Findings(pieces)

    def leads(self, most: int | None = None) -> Iterator[pl.DataFrame]:
        """For each part, the findings that lead an event. `most` is as for `Piece.unranked`."""
        return (leads_in(piece.unranked(most), self.shared) for piece in self.pieces)

    def some_events(
        self, choose: Callable[[pl.DataFrame], pl.DataFrame], most: int | None = None
    ) -> pl.DataFrame:
        """The events that `choose` takes from those of each part, worst first, and then from all
        that it took, `described`. `most` is as for `Piece.unranked`."""
        chosen = pl.concat(choose(by_event(leads, self.shared)) for leads in self.leads(most))
        return described(choose(by_event(chosen, self.shared)), self.shared)

    def events(self) -> Iterator[pl.DataFrame]:
        """Every event, `described` and numbered, a bounded number at a time."""
        return (described(each.filter("leads"), self.shared) for each in self.in_rank_order())

    def top(self, most: int | None = None, where: pl.Expr | None = None) -> pl.DataFrame:
        """The worst findings that meet a condition, or all of them."""
        best = [_best(piece, most, where) for piece in self.pieces]
        return best[0] if len(best) == 1 else ranked(pl.concat(best)).slice(0, most)

    def numbered(self) -> pl.DataFrame:
        """All of `in_rank_order` at once."""
        return pl.concat(self.in_rank_order())

    def in_rank_order(self) -> Iterator[pl.DataFrame]:
        """Every finding, event by event, a bounded number at a time; at least one frame.

        Each has the number of its `event`, from 0, and says whether it `leads` that event.
        """
        count, before = 0, None
        for findings in self._merged():
            findings = findings.with_columns(leads=starts_event(before))
            yield findings.with_columns(event=pl.col("leads").cast(pl.Int64).cum_sum() + count - 1)
            if findings.height:
                count, before = count + int(findings["leads"].sum()), findings[KEY][-1]

    @property
    def _spilled(self) -> bool:
        return any(isinstance(piece, Spilled) for piece in self.pieces)

    def _merged(self) -> Iterator[pl.DataFrame]:
        """Sorts each part on disk, and then merges them a few rows of each at a time."""
        if len(self) <= MERGED_FINDINGS or not self._spilled:
            yield by_event(pl.concat(piece.unranked() for piece in self.pieces), self.shared)
            return
        scratch, step = Scratch(), max(MERGED_FINDINGS // len(self.pieces), ROW_GROUP // 8)
        files = [scratch.new(".parquet") for _ in self.pieces]
        for at, (piece, file) in enumerate(zip(self.pieces, files, strict=True)):
            _save(by_event(piece.unranked(), self.shared).with_columns(part=at), file)
        sizes = np.array([len(piece) for piece in self.pieces])
        read, waiting = np.zeros_like(sizes), pl.read_parquet(files[0], n_rows=0, glob=False)
        while True:
            held = np.bincount(waiting["part"].to_numpy(), minlength=len(files))
            fresh = [waiting]
            for at in np.flatnonzero((read < sizes) & (held <= step // 2)).tolist():
                fresh.append(pl.scan_parquet(files[at], glob=False).slice(read[at], step).collect())
                read[at] += step
            waiting = by_event(pl.concat(fresh), self.shared)
            # What a part has not yet given ranks after the last finding that it has given.
            lasts = waiting.select("part").with_row_index().group_by("part").agg(pl.max("index"))
            cuts = lasts["index"].to_numpy()[(read < sizes)[lasts["part"].to_numpy()]]
            ready = int(cuts.min()) + 1 if len(cuts) else waiting.height
            yield waiting.head(ready).drop("part")
            if not len(cuts):
                return
            waiting = waiting.slice(ready)


@cache
def _none_shared() -> pl.DataFrame:
    return tally_shared([as_frame([])])


def _save(findings: pl.DataFrame, path: Path) -> None:
    findings.write_parquet(path, compression="lz4", row_group_size=ROW_GROUP)


def _by_assessment(parts: Iterable[pl.DataFrame], total: int) -> dict[str, int]:
    """The parts may leave out any that are extreme."""
    counts: dict[str, int] = dict.fromkeys(ASSESSMENTS, 0)
    for findings in parts:
        for assessment, size in findings["assessment"].value_counts().iter_rows():
            counts[assessment] += size
    return counts | {"extreme": total - counts["wrong"] - counts["suspect"]}


def _best(piece: Piece, most: int | None, where: pl.Expr | None) -> pl.DataFrame:
    if most is not None and where is None:
        return ranked(piece.unranked(most)).head(most)
    findings = piece.lazy() if where is None else piece.lazy().filter(where)
    return findings.slice(0, most).collect()
