"""What a finding copies from its row: the key, and the columns that the user keeps."""

from dataclasses import dataclass

import polars as pl

from farout.arrays import Ints
from farout.tables.source import Part
from farout.tables.written import View, as_kept
from farout.tables.written import spelled_cells as spelled_cells

KEPT = "kept"
"""The struct in which raw findings hold the kept columns, whose names could be those of fields."""


@dataclass(frozen=True)
class Naming:
    key: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()

    def cells(self, part: Part, rows: Ints) -> pl.DataFrame | None:
        """Those cells of these rows that `fields` needs, if it needs any."""
        names = list(dict.fromkeys(self.key * bool(len(rows)) + self.kept))
        return self.view(part).take(rows, names) if names else None

    def view(self, part: Part) -> View:
        return as_kept(part, self.key)

    def fields(self, cells: pl.DataFrame | None) -> dict[str, pl.Series]:
        fields: dict[str, pl.Series] = {}
        if cells is not None and self.key and cells.height:
            texts = [spelled_cells(cells.get_column(name)) for name in self.key]
            joined = pl.concat_str(texts, separator=", ", ignore_nulls=True)
            fields["key"] = pl.select(joined.replace("", None)).to_series()
        if cells is not None and self.kept:
            fields[KEPT] = pl.DataFrame([cells.get_column(n) for n in self.kept]).to_struct()
        return fields
