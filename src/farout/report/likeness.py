"""Which sampled normal rows are most like a flagged one."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.report.sample import Sample

SIMILAR_ROWS = 4
# In spreads. No one column counts for more, so a second wrong cell cannot decide the match.
WIDEST_GAP = 2.0
# What another category, or a missing cell, counts for.
MISMATCH = 0.5


class Likeness:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._spreads: dict[str, float] = {}

    def similar(self, row: pl.DataFrame, names: Sequence[str], group: str | None) -> Ints:
        """Positions in the sample, nearest first by these columns, within the row's group."""
        sample = self._sample
        distances = np.zeros(sample.frame.height)
        for name in names:
            if sample.columns[name].role in ("measure", "flag", "category"):
                gaps = np.minimum(self._gaps(row, name), WIDEST_GAP)
                distances += np.where(np.isnan(gaps), MISMATCH, gaps) ** 2
        normal = np.flatnonzero(sample.normal & sample.in_group(group))
        if len(normal) > SIMILAR_ROWS:
            normal = normal[np.argpartition(distances[normal], SIMILAR_ROWS)[:SIMILAR_ROWS]]
        return normal[np.lexsort((normal, distances[normal]))]

    def telling(self, row: pl.DataFrame, first: str, others: Sequence[str]) -> list[str]:
        """The column, if any, that beside `first` sets the row furthest from every normal one."""
        base, normal = self._gaps(row, first), self._sample.normal
        apart = {
            name: np.fmin.reduce(np.hypot(base, self._gaps(row, name))[normal], initial=np.inf)
            for name in others
            if name != first
        }
        return sorted(filter(lambda n: apart[n] < np.inf, apart), key=lambda n: -apart[n])[:1]

    def _gaps(self, row: pl.DataFrame, name: str) -> Floats:
        """From the row to each sampled row in one column, in that column's spreads."""
        values, own = self._sample.values(name), self._sample.encoded(row, name)[0]
        if self._sample.columns[name].levels:
            return np.where(values == own, 0, MISMATCH)
        if name not in self._spreads:
            self._spreads[name] = _spread(values[self._sample.normal & np.isfinite(values)])
        with np.errstate(over="ignore", invalid="ignore"):
            gaps: Floats = np.abs(values - own) / self._spreads[name]
        return gaps


def _spread(values: Floats) -> float:
    if not len(values):
        return 1.0
    least, q1, q3, most = np.quantile(values / 2, [0, 0.25, 0.75, 1], method="nearest").tolist()
    return 2 * float(q3 - q1 or most - least or 1)
