"""The groups that `by` sorts rows into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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
        unique = values.unique()
        numbers = pl.int_range(len(self.keys), eager=True)
        known = unique.with_columns(
            code=_keys(unique).replace_strict(self._keys, numbers, default=-1)
        )
        coded = values.join(known, values.columns, "left", nulls_equal=True, maintain_order="left")
        return coded.get_column("code").to_numpy()


def _keys(values: pl.DataFrame) -> pl.Series:
    texts = [as_labels(column).fill_null(MISSING) for column in values.get_columns()]
    return pl.select(pl.concat_str(texts, separator=BETWEEN)).to_series()
