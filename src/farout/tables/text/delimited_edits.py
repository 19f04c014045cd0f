"""The cells of a CSV: found by the reader's own splitting, spelled as their neighbours are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from farout.arrays import Bools, Ints
from farout.tables.cells.numbers import NumberStyle
from farout.tables.files.plain import defused, for_cells
from farout.tables.files.writer import Patched
from farout.tables.patch import Edit
from farout.tables.source import is_quantity, present
from farout.tables.text.records import Dialect, Records, split
from farout.tables.text.splices import Replacements, quoted, unpadded


@dataclass(frozen=True, kw_only=True)
class Delimited:
    dialect: Dialect
    header: tuple[int, int] | None
    """The span of the row of names in the text above the data."""
    fields: Mapping[str, int]
    styles: Mapping[str, NumberStyle]
    decimal: str

    @property
    def width(self) -> int:
        return max(self.fields.values()) + 1

    def in_rows(self, raw: bytes, records: Records, patched: Patched) -> list[Replacements]:
        emptied = _emptied(patched, self.fields)
        # Columns that are spelled alike go together, since each call to Polars has a fixed cost.
        alike: dict[tuple[NumberStyle, pl.DataType], dict[int, Edit]] = {}
        for name, edit in patched.edits.items():
            style = self.styles.get(name, NumberStyle(decimal=self.decimal))
            alike.setdefault((style, edit.values.dtype), {})[self.fields[name]] = edit
        found = [self._edited(raw, records, emptied, s, edits) for (s, _), edits in alike.items()]
        rows, added = patched.added()
        if added.width:
            cells = [self._spelled(column) for column in for_cells(added)]
            found.append(self._appended(records, rows, cells))
        return found

    def above(self, text: bytes, added: Sequence[str]) -> list[Replacements]:
        if self.header is None:
            return []
        start, end = self.header
        names = [pl.Series([name]) for name in defused(pl.Series(added))]
        header = self._appended(split(text[start:end], self.dialect), np.zeros(1, np.int64), names)
        units = self.below(text[end:], added)
        return [header.shifted(start), *(group.shifted(end) for group in units)]

    def below(self, text: bytes, added: Sequence[str]) -> list[Replacements]:
        """Rows of units and totals stay as wide as the table."""
        records = split(text, self.dialect)
        rows = np.flatnonzero(records.widths >= max(self.width, 2))
        empty = pl.repeat("", len(rows), eager=True)
        return [self._appended(records, rows, [empty] * len(added))]

    def _edited(
        self,
        raw: bytes,
        records: Records,
        emptied: Bools,
        style: NumberStyle,
        edits: Mapping[int, Edit],
    ) -> Replacements:
        """`edits` are by field."""
        spans = [records.field(records.entries(edit.rows), field) for field, edit in edits.items()]
        starts, ends = unpadded(raw, *np.concatenate(spans, axis=1))
        rows = np.concatenate([edit.rows for edit in edits.values()])
        values = pl.concat([edit.values for edit in edits.values()], rechunk=True)
        numbers = is_quantity(values.dtype)
        text = (self._number(style, values) if numbers else values.cast(pl.String)).fill_null("")
        # Readers skip a row with nothing in it, so such a row says that its cell is missing.
        vanishing = emptied[rows] & (text == "").to_numpy()
        if len(self.fields) > 1:
            text, vanishing = text.set(pl.Series(vanishing), "NA"), np.zeros_like(vanishing)
        always = quoted(raw, starts) | vanishing
        if len(self.fields) == 1 and not numbers:
            # One column shows no separator, so a reader may assume any.
            always |= text.str.contains(r"[,;|\t]").to_numpy()
        return Replacements(starts, ends, self._quoted(text, always))

    def _spelled(self, column: pl.Series) -> pl.Series:
        values = present(column)
        if values.dtype.is_numeric():
            return self._number(NumberStyle(decimal=self.decimal), values)
        return defused(values.cast(pl.String)).fill_null("")

    def _number(self, style: NumberStyle, values: pl.Series) -> pl.Series:
        """12.375 gets a fourth decimal wherever it could be read back as 12,375."""
        text = present(style.spell(values))
        if style.places == 3 or (self.dialect.separator, style.decimal) == (",", "."):
            return text
        like_thousands = rf"^(\D*[1-9][0-9]{{0,2}}[{style.decimal}][0-9]{{3}})([^0-9eE]*)$"
        return text.str.replace(like_thousands, "${1}0${2}")

    def _appended(self, records: Records, rows: Ints, cells: list[pl.Series]) -> Replacements:
        """Cells after the table's last column, whether the row is short, right or long."""
        separator = self.dialect.separator
        lacking = np.maximum(self.width - records.widths[rows], 0)
        at, whole = records.ends[rows], lacking == 0
        at[whole] = records.field(rows[whole], self.width - 1)[1]
        gap = separator + self._quoted(pl.Series([""])).item()
        paddings = pl.Series([gap * count for count in range(lacking.max(initial=0) + 1)])
        texts = pl.concat_str(
            paddings.gather(lacking), *map(self._quoted, cells), separator=separator
        )
        return Replacements(at, at, pl.select(texts).to_series())

    def _quoted(self, text: pl.Series, always: Bools | None = None) -> pl.Series:
        text = present(text)
        needed = text.str.contains_any([self.dialect.separator, '"', "\n", "\r"])
        if self.dialect.separator == " ":
            needed |= text == ""
        needed = needed if always is None else needed | pl.Series(always)
        if not needed.any():
            return text
        return ('"' + text.str.replace_all('"', '""', literal=True) + '"').zip_with(needed, text)


def _emptied(patched: Patched, names: Iterable[str]) -> Bools:
    """Which rows have no value left once their cells are blanked."""
    empty = np.full(patched.frame.height, any(e.values.has_nulls() for e in patched.edits.values()))
    for column in map(patched.frame.get_column, names):
        if not empty.any():
            break
        missing = present(column).is_null().to_numpy(writable=True)
        if edit := patched.edits.get(column.name):
            missing[edit.rows] = edit.values.is_null().to_numpy()
        empty &= missing
    return empty
