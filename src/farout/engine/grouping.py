"""The groups that `by` sorts rows into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from farout.arrays import Ints
from farout.caching import cached_property
from farout.tables.batch import as_labels
from farout.tables.frames.native import distinct

# Control characters, which cannot be mistaken for part of a value.
BETWEEN, MISSING = "\x1f", "\x1e"


@dataclass(frozen=True)
class Grouping:
    columns: tuple[str, ...]
    keys: tuple[str, ...]
    """Each group's values as one text. Its position is the group's number."""

    @classmethod
    def of(cls, columns: Sequence[str], parts: Iterable[pl.DataFrame]) -> "Grouping":
        """From each part's distinct values of the columns."""
        values = pl.concat(parts).unique().sort(pl.nth(range(len(columns))), nulls_last=True)
        return cls(tuple(columns), tuple(_keys(values).unique(maintain_order=True)))

    @cached_property
    def labels(self) -> pl.Series:
        """What outputs call each group. Rows without a value form the group "(missing)"."""
        labels = self._keys.str.replace_many([BETWEEN, MISSING], [", ", "(missing)"])
        # Findings know their group by its label, so no two may share one.
        return pl.Series("group", distinct(labels)) if labels.is_duplicated().any() else labels

    @cached_property
    def _keys(self) -> pl.Series:
        return pl.Series("group", self.keys, pl.String)

    def codes(self, frame: pl.DataFrame) -> Ints:
        """Each row's group, or -1."""
        values = pl.DataFrame({str(at): frame.get_column(c) for at, c in enumerate(self.columns)})
        column = values.to_series()
        if (
            values.width == 1
            and column.dtype.is_integer()
            and len(column) > column.null_count() == 0
        ):
            numbers = column.to_numpy()
            least, span = numbers.min(), int(numbers.max()) - int(numbers.min())
            if span < len(numbers):  # A look-up table is several times quicker than a join.
                offsets, table = (
                    np.subtract(numbers, least, dtype=np.int64, casting="unsafe"),
                    np.zeros(span + 1, np.int64),
                )
                table[offsets] = 1
                seen = np.flatnonzero(table)
                table[seen] = self._numbered(
                    pl.DataFrame({"0": seen.astype(numbers.dtype) + least})
                )
                return np.asarray(table.take(offsets))
        unique = values.unique()
        known = unique.with_columns(code=self._numbered(unique))
        coded = values.join(known, values.columns, "left", nulls_equal=True, maintain_order="left")
        return coded.get_column("code").to_numpy()

    def _numbered(self, values: pl.DataFrame) -> pl.Series:
        numbers = pl.int_range(len(self.keys), eager=True)
        return _keys(values).replace_strict(self._keys, numbers, default=-1)


def _keys(values: pl.DataFrame) -> pl.Series:
    texts = [as_labels(column).fill_null(MISSING) for column in values.get_columns()]
    return pl.select(pl.concat_str(texts, separator=BETWEEN)).to_series()
