"""The rows that one SELECT gave: in memory while they fit, and otherwise on the disk."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.database.catalog import Cell
from farout.tables.database.cells import Typing, cells_of
from farout.tables.files.limits import decoded_part_size, holds_decoded
from farout.tables.files.scratch import Scratch
from farout.tables.source import FramePart, cells_at


class Chunk(NamedTuple):
    """One batch of exact cells."""

    place: pl.DataFrame | Path
    rows: int
    size: float

    def read(self, names: Sequence[str]) -> pl.DataFrame:
        if isinstance(self.place, pl.DataFrame):
            return FramePart(self.place).read(names)
        with self.place.open("rb") as file:
            at = {name: at for at, name in enumerate(pl.read_ipc_schema(file))}
        scan = pl.scan_ipc(self.place, glob=False, hive_partitioning=False)
        return scan.select(pl.nth([at[name] for name in names])).collect()

    def spilled(self, scratch: Scratch) -> "Chunk":
        if isinstance(self.place, Path):
            return self
        self.place.write_ipc(path := scratch.new(".arrow"), compression="lz4")
        return self._replace(place=path)


def spooled(batches: Iterable[pl.DataFrame], may_hold: bool) -> tuple[list[Chunk], Scratch | None]:
    """With the folder that holds the chunks, unless they are all in memory."""
    chunks, size, scratch = list[Chunk](), 0.0, None
    for batch in batches:
        # Polars keeps a 16-byte view of each text, which its estimate leaves out.
        views = 16 * batch.height * batch.dtypes.count(pl.String())
        chunk = Chunk(batch, batch.height, batch.estimated_size() + views)
        size += chunk.size
        if scratch is None and not (may_hold and holds_decoded(size)):
            scratch = Scratch()
            chunks = [each.spilled(scratch) for each in chunks]
        chunks.append(chunk.spilled(scratch) if scratch else chunk)
    return chunks, scratch


def in_parts(chunks: Iterable[Chunk]) -> Iterator[list[Chunk]]:
    run, size = list[Chunk](), 0.0
    for chunk in chunks:
        if run and size + chunk.size > decoded_part_size():
            yield run
            run, size = [], 0
        run.append(chunk)
        size += chunk.size
    yield run


@dataclass(frozen=True, eq=False)
class FetchedPart:
    chunks: Sequence[Chunk]
    typings: Mapping[str, Typing]
    frame: pl.DataFrame | None = None
    """The judged copy, if it is held."""
    path: Path | None = None

    @property
    def rows(self) -> int:
        return sum(chunk.rows for chunk in self.chunks)

    def lines(self, rows: Ints) -> None:
        return None

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if self.frame is not None:
            return FramePart(self.frame).read(columns)
        names = list(self.typings if columns is None else columns)
        frames = [
            pl.DataFrame({c.name: self.typings[c.name].judged(c) for c in chunk.read(names)})
            for chunk in (self.chunks if names else ())
        ]
        none = pl.DataFrame(schema={name: self.typings[name].dtype for name in names})
        return pl.concat(frames or [none], rechunk=True)

    def arrow(self, frame: pl.DataFrame) -> Any:
        from farout.tables.columnar.types import from_polars

        columns = frame.to_dict()
        for name, typing in self.typings.items():
            if typing.differs:
                own = (typing.own(chunk.read([name]).to_series()) for chunk in self.chunks)
                columns[name] = pl.concat(own)
        return from_polars(pl.DataFrame(columns))

    def cells(self, rows: Ints, names: Sequence[str]) -> list[dict[str, Cell]]:
        """These ascending rows, exactly as the database held them."""
        records, start = list[dict[str, Cell]](), 0
        for chunk in self.chunks:
            first, stop = np.searchsorted(rows, [start, start + chunk.rows]).tolist()
            if first < stop:
                columns = (
                    cells_of(cells_at(c, rows[first:stop] - start)) for c in chunk.read(names)
                )
                records += (
                    dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)
                )
            start += chunk.rows
        return records
