"""Which sampled normal rows are most like a flagged one."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import MISSING_CODE
from farout.report.sample import Sample

SIMILAR_ROWS = 4
# In spreads. No one column counts for more, so a second wrong cell cannot decide the match.
WIDEST_GAP = 2.0
# What another category, or a missing cell, counts for.
MISMATCH = 0.7
# What the main predictor of the doubted cell counts for, and a column that has no bearing on it.
PREDICTOR_WEIGHT, LEAST_WEIGHT = 2, 0.25
COMPARED = ("measure", "flag", "category")


class Likeness:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._spreads: dict[str, float] = {}
        self._weight = cache(self._bearing)

    def similar(self, row: pl.DataFrame, names: Sequence[str], finding: Mapping[str, Any]) -> Ints:
        """Positions in the sample, within the row's group and series, nearest first. Where the
        row has nothing but the event's cells to go by, a reading goes by its place, and any other
        by those cells."""
        sample, against, group = self._sample, finding["against"], finding.get("group")
        usable = [n for n in names if sample.columns[n].role in COMPARED or n == against]
        doubted = finding["column"] or against
        trusted = [name for name in usable if name not in (doubted, *finding.get("columns", ()))]
        normal = np.flatnonzero(sample.normal & sample.in_group(group))
        if doubted and not np.isnan(sample.encoded(row, doubted)[0]):
            normal = normal[~np.isnan(sample.values(doubted)[normal])]
        normal = normal[~self._at_fault(finding, normal) & (sample.rows[normal] != finding["row"])]
        if len(same := normal[sample.in_series_of(row)[normal]]) >= SIMILAR_ROWS:
            normal = same
        distances = np.zeros(len(normal))
        for name in trusted:
            gaps = np.minimum(self._gaps(row, name, normal), WIDEST_GAP)
            weight = PREDICTOR_WEIGHT if name == against else self._weight(name, doubted)
            distances += (np.nan_to_num(gaps, nan=MISMATCH) * weight) ** 2
        if finding["kind"] == "time" and sample.in_time and not trusted:
            distances = np.abs(sample.rows[normal] - finding["row"])
        elif usable and not trusted:
            distances = self._gaps(row, usable[0], normal)
        nearest = np.arange(len(normal))
        if len(normal) > SIMILAR_ROWS:
            nearest = np.argpartition(distances, SIMILAR_ROWS)[:SIMILAR_ROWS]
        return np.asarray(normal[nearest[np.lexsort((nearest, distances[nearest]))]])

    def oddest(self, row: pl.DataFrame, names: Sequence[str]) -> str | None:
        """The column in which a row is furthest from the normal ones, if it has a value in any."""
        normal = np.flatnonzero(self._sample.normal)
        gaps = {name: self._gaps(row, name, normal) for name in names}
        apart = {n: np.median(own) for n, g in gaps.items() if len(own := g[~np.isnan(g)])}
        return max(apart, key=apart.__getitem__, default=None)

    def telling(self, row: pl.DataFrame, first: str, others: Sequence[str]) -> list[str]:
        """The column, if any, that beside `first` sets the row furthest from every normal one."""
        normal = np.flatnonzero(self._sample.normal)
        base = self._gaps(row, first, normal)
        apart = {
            name: np.fmin.reduce(np.hypot(base, self._gaps(row, name, normal)), initial=np.inf)
            for name in others
            if name != first
        }
        return sorted(filter(lambda n: apart[n] < np.inf, apart), key=lambda n: -apart[n])[:1]

    def _at_fault(self, finding: Mapping[str, Any], among: Ints) -> Bools:
        """Which rows share the fault though they have no finding: those on the new level after a
        step, or that hold the very value that is doubted as a code or as stuck."""
        if finding["column"] is None or finding["value"] is None:
            return np.zeros(len(among), np.bool_)
        values, own = self._sample.values(finding["column"])[among], finding["value"]
        is_step = finding["cause"] == "level-shift" and not finding["treatable"]
        if is_step and finding["expected"] is not None:
            return np.asarray(np.abs(values - own) < np.abs(values - finding["expected"]))
        return np.asarray((values == own) & (finding["cause"] in (MISSING_CODE, "stuck")))

    def _bearing(self, name: str, doubted: str | None) -> float:
        """A number counts for as much as it is correlated with the doubted column."""
        sample = self._sample
        if doubted is None or sample.columns[name].levels:
            return 1.0
        pair = np.array([sample.values(name), sample.values(doubted)])
        pair = pair[:, sample.normal & np.isfinite(pair).all(axis=0)]
        with np.errstate(all="ignore"):
            correlation = np.corrcoef(pair)[0, 1] if pair.shape[1] > 2 else 1.0
        return float(np.fmax(abs(correlation), LEAST_WEIGHT))

    def _gaps(self, row: pl.DataFrame, name: str, among: Ints) -> Floats:
        """From the row to some sampled rows in one column, in that column's spreads."""
        values, own = self._sample.values(name), self._sample.encoded(row, name)[0]
        if self._sample.columns[name].levels:
            return np.where(values[among] == own, 0, MISMATCH)
        if name not in self._spreads:
            self._spreads[name] = _spread(values[self._sample.normal & np.isfinite(values)])
        with np.errstate(over="ignore", invalid="ignore"):
            gaps: Floats = np.abs(values[among] - own) / self._spreads[name]
        return gaps


def _spread(values: Floats) -> float:
    if not len(values):
        return 1.0
    least, q1, q3, most = np.quantile(values / 2, [0, 0.25, 0.75, 1], method="nearest").tolist()
    return 2 * float(q3 - q1 or most - least or 1)
