"""Folders such as year=2024, which give a column to the rows of the files in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from farout.tables.files.parts import FileSource
from farout.tables.source import DerivedPart, Part

NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "")


@dataclass(frozen=True, eq=False)
class PartitionedPart(DerivedPart):
    keys: pl.DataFrame
    """One row."""

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        keys = {key.name: key.new_from_index(0, self.rows) for key in self.keys}
        if columns is None:
            return pl.DataFrame(self.part.read().to_dict() | keys)
        read = self.part.read([name for name in columns if name not in keys]).to_dict() | keys
        return pl.DataFrame({name: read[name] for name in columns})


def unwrapped(part: Part) -> Part:
    """The part as its own file has it."""
    return part.part if isinstance(part, PartitionedPart) else part


def partitioned(source: FileSource) -> FileSource:
    """The source with a column for each key of its folders, unless the files have one already."""
    found = [_keys(part.path, source.folder) for part in source.parts]
    names = [n for n in dict.fromkeys(n for keys in found for n in keys) if n not in source.schema]
    if not names:
        return source
    keys = pl.DataFrame({name: _typed([each.get(name) for each in found]) for name in names})
    return replace(
        source,
        schema=pl.Schema({**source.schema, **keys.schema}),
        parts=[PartitionedPart(part, keys[at]) for at, part in enumerate(source.parts)],
        partitioned=names,
    )


def _keys(file: Path | None, folder: Path | None) -> dict[str, str | None]:
    names = file.parent.relative_to(folder).parts if file and folder else ()
    pairs = [name.split("=", 1) for name in names if "=" in name[1:]]
    return {unquote(key): None if value in NO_VALUE else unquote(value) for key, value in pairs}


def _typed(values: list[str | None]) -> pl.Series:
    """Whole numbers or dates, if they are spelled just as such values print; else text."""
    text = pl.Series(values, dtype=pl.String)
    for typed in (text.cast(pl.Int64, strict=False), text.str.to_date("%Y-%m-%d", strict=False)):
        if typed.cast(pl.String).equals(text):
            return typed
    return text
