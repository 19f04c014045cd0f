"""Columns of text that hold numbers: read as the same column of a CSV is, and kept as text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.tables.cells.edits import spelled
from farout.tables.cells.guessing import guess
from farout.tables.cells.rows import HEAD_ROWS
from farout.tables.cells.survey import Run, Surveyor
from farout.tables.cells.tally import Cells, Kinds
from farout.tables.files.options import Reading
from farout.tables.frames.native import CopiedPart, NativeSource
from farout.tables.patch import Patch
from farout.tables.source import Part, StoredPart, is_quantity, unnamed
from farout.threads import Mapper

LIKE_A_NUMBER = r"^\W*(?:\p{L}{1,3}\W+)?[0-9]"
"""A quick test, which spares columns of words the careful one."""
AMBIGUOUS = (
    'Column "{}" is read as text: in {}, the mark may be a decimal one or stand between thousands. '
    "Convert the column to have it judged."
)


@dataclass(frozen=True, eq=False)
class _Block:
    part: Part
    path: Path | None = None

    def cells(self, kinds: Kinds, regular: bool = False) -> Cells:
        columns = {column.name: unnamed(column) for column in self.part.read(list(kinds))}
        return Cells(columns, self.part.rows, self.part.rows)

    def lines(self) -> Ints:
        return np.arange(self.part.rows)


@dataclass(frozen=True, eq=False)
class _Converted:
    part: Part
    kinds: Kinds
    path: Path | None = None

    @property
    def rows(self) -> int:
        return self.part.rows

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return _converted(self.part.read(columns), self.kinds)

    def lines(self, rows: Ints) -> None:
        return None

    def arrow(self, frame: pl.DataFrame | None = None) -> Any:
        from farout.tables.columnar.types import from_polars

        own = self.part.read()
        return self.part.arrow(own) if isinstance(self.part, StoredPart) else from_polars(own)


def with_numerals(source: NativeSource, mapper: Mapper, reading: Reading) -> NativeSource:
    names = [name for name in source.columns if source.schema[name] == pl.String]
    first = next((part for part in source.parts if part.rows), None)
    if not names or first is None:
        return source
    (sample,) = mapper(partial(_sample, names), [first])
    guessed = guess(sample, ",", reading)[0]
    notes = [AMBIGUOUS.format(n, kind.ambiguous) for n, kind in guessed.items() if kind.ambiguous]
    sample = {
        name: sample[name]
        for name, kind in guessed.items()
        if kind.note or (is_quantity(kind.dtype) and not kind.ambiguous)
    }
    if not sample:
        return replace(source, notes=[*source.notes, *notes])
    surveyor = Surveyor(name=source.name, place="row", reading=reading, hold=False, mapper=mapper)
    survey = surveyor.survey([Run(source.name, 0, list(map(_Block, source.parts)))], sample)
    kinds = {name: kind for name, kind in survey.kinds.items() if is_quantity(kind.dtype)}
    parts = [_Converted(part, kinds) for part in source.parts]
    return replace(
        source,
        schema=pl.Schema({**source.schema, **{name: kind.dtype for name, kind in kinds.items()}}),
        parts=[CopiedPart(part.read(), own=part.arrow) for part in parts] if source.held else parts,
        notes=[*source.notes, *notes, *survey.notes],
        places={**source.places, **survey.described()["places"]},
        scaled=survey.described()["scaled"],
        styles=survey.styles,
        restore=lambda patchers: source.restore([partial(_as_text, p, kinds) for p in patchers]),
    )


def _sample(names: list[str], part: Part) -> dict[str, list[str]]:
    sample = {}
    for column in part.read(names):
        cells = unnamed(column).head(HEAD_ROWS).drop_nulls()
        cells = cells if len(cells) else unnamed(column).drop_nulls().head(HEAD_ROWS)
        if 4 * cells.str.contains(LIKE_A_NUMBER).sum() >= len(cells) > 0:
            sample[column.name] = cells.str.strip_chars().to_list()
    return sample


def _converted(frame: pl.DataFrame, kinds: Kinds) -> pl.DataFrame:
    columns = frame.to_dict()
    for name in columns.keys() & kinds.keys():
        columns[name] = kinds[name].convert(unnamed(columns[name])).cast(kinds[name].dtype)
    return pl.DataFrame(columns)


def _as_text(patcher: Callable[[pl.DataFrame], Patch], kinds: Kinds, own: pl.DataFrame) -> Patch:
    """The patch for the caller's own table."""
    patch = patcher(frame := _converted(own, kinds))
    edits = {name: edit for name, edit in patch.edits.items() if name not in kinds}
    for name, edit in patch.changing(frame).items():
        if name in kinds:
            edits[name] = spelled(edit, kinds[name].style)
    return replace(patch, edits=edits)
