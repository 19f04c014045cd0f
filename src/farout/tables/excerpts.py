"""Rows that outlive their file, with the text of the cells whose values have lost something.

The text travels in further columns of the same frame, so it follows its row through any filter,
sort or store.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from farout.arrays import Ints
from farout.caching import cached_property
from farout.tables.cells.kinds import Kind
from farout.tables.cells.meaning import named_as_version
from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.offsets import zone_of
from farout.tables.cells.spelling import BOUND
from farout.tables.source import FramePart, Part, unnamed
from farout.tables.written import beside, kinds_of, spelled_cells, text_of


def excerpt(part: Part, rows: Ints, keys: Collection[str]) -> pl.DataFrame:
    """These rows, with their offsets, the digits of their `keys`, and their unread cells."""
    frame, texts = part.read()[rows], {}
    for name, kind in kinds_of(part).items():
        naming = kind.dtype.is_float() and (name in keys or named_as_version(name))
        whole = zone_of(kind.dtype) or (naming and kind.style.bare)
        wanted = whole or (kind.strays and kind.dtype.is_numeric())
        if wanted and (text := text_of(part, name, rows)) is not None:
            read = unnamed(frame.get_column(name)).is_not_null()
            texts[beside(name)] = text if whole else _plain(text.set(read, None), kind.style)
    return pl.DataFrame(frame.to_dict() | texts) if texts else frame


def _plain(cells: pl.Series, style: NumberStyle) -> pl.Series:
    """A bound such as >5.000 kg is spelled >5000, since its column's style does not travel."""
    marks = {style.unit: "", style.group: "", style.decimal: "."}
    plain = cells.str.replace_many({mark: new for mark, new in marks.items() if mark})
    return plain.str.strip_chars().zip_with(cells.str.contains(BOUND).fill_null(False), cells)


def split(rows: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """An excerpt's own columns, and the text that any of them has."""
    present = set(rows.columns)
    names = {name: beside(name) for name in rows.columns if beside(name) in present}
    extra = set(names.values())
    own = FramePart(rows).read([name for name in rows.columns if name not in extra])
    texts = {name: unnamed(rows.get_column(each)) for name, each in names.items()}
    return own, {name: text for name, text in texts.items() if text.count()}


@dataclass(frozen=True, kw_only=True)
class ExcerptPart(FramePart):
    texts: Mapping[str, pl.Series]
    places: Ints | None
    """The rows' lines."""

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        kinds = {}
        for name, text in self.texts.items():
            values = unnamed(self.frame.get_column(name))
            strays = tuple(text.filter(values.is_null()).drop_nulls().head(1))
            if values.dtype.is_numeric():
                kinds[name] = Kind("numbers", values.dtype, strays=strays)
            elif zone_of(values.dtype):
                kinds[name] = Kind("dates", values.dtype, strays=strays)
        return kinds

    def written(self, name: str) -> pl.Series:
        text = self.texts[name]
        return text.fill_null(spelled_cells(self.frame[name])) if text.has_nulls() else text

    def lines(self, rows: Ints) -> Ints | None:
        return None if self.places is None else self.places[rows]
