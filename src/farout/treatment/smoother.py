"""From bins to the patch that smooths one part of a table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.tables.batch import encoded
from farout.tables.layout import Column
from farout.tables.patch import Edit, Patch
from farout.tables.source import unnamed
from farout.treatment.binning import Bins, ColumnBins
from farout.treatment.binning.column import To
from farout.treatment.rounding import in_type

REASONS = {
    "mean": "Smoothed to the mean of its bin.",
    "median": "Smoothed to the median of its bin.",
    "edge": "Smoothed to the nearer edge of its bin.",
    "label": "Replaced by the label of its bin.",
}


@dataclass(frozen=True, eq=False)
class Smoother:
    bins: Bins
    to: To
    types: Mapping[str, pl.DataType]
    """Each column's type afterwards, settled once so that every part agrees."""

    @classmethod
    def of(cls, bins: Bins, to: To, schema: Mapping[str, pl.DataType]) -> "Smoother":
        return cls(bins, to, {name: _type_after(bins[name], to, schema[name]) for name in bins})

    def __call__(self, frame: pl.DataFrame) -> Patch:
        groups = None if self.bins.grouping is None else self.bins.grouping.codes(frame)
        every = np.arange(frame.height)
        return Patch(
            {name: self._edit(frame.get_column(name), groups, every) for name in self.bins}
        )

    def _edit(self, column: pl.Series, groups: Ints | None, every: Ints) -> Edit:
        bins, dtype = self.bins[column.name], self.types[column.name]
        cells = unnamed(column).cast(pl.Float64) if column.dtype == pl.Float32 else column
        old = encoded(cells, Column(column.name, "measure"))
        if self.to == "label":
            # A NaN is edited too: cast to text, it would turn into the word.
            rows = np.flatnonzero(unnamed(column).is_not_null().to_numpy())
            return Edit(rows, bins.label(old, groups).gather(rows), REASONS[self.to])
        new = pl.Series(bins.smooth(old, self.to, groups))
        if dtype == column.dtype == pl.Float64 and not column.null_count():
            return Edit(every, new, REASONS[self.to])  # Nearly all change, so this spares a copy.
        if dtype == pl.Float32:
            new = new.cast(dtype)
        # In a column that changes type, even a value that stays may lose digits.
        rows = np.flatnonzero(((new.to_numpy() != old) | (dtype != column.dtype)) & ~np.isnan(old))
        return Edit(rows, in_type(new.gather(rows), dtype), REASONS[self.to])


def _type_after(bins: ColumnBins, to: To, dtype: pl.DataType) -> pl.DataType:
    """The column's own type, if it can hold every value that the bins give."""
    if to == "label":
        return pl.String()
    if dtype == pl.Duration:
        return dtype
    given: Floats = np.array(bins.boundaries) if to == "edge" else bins.centres[to]
    given = given[np.isfinite(given)]
    if dtype.is_integer():
        whole = (given == np.round(given)).all()
        if whole and not pl.Series(given).cast(dtype, strict=False).null_count():
            return dtype
    elif dtype == pl.Float32 and (np.abs(given) <= np.finfo(np.float32).max).all():
        return dtype
    return pl.Float64()
