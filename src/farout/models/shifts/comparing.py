"""A batch against the baseline. The batch may come in pieces, as from a pipe."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from farout.engine.data import SEED
from farout.engine.repeats import HashCounter, row_hashes
from farout.engine.table import Table
from farout.errors import InputError
from farout.models.shifts.baseline import SAMPLE_ROWS, Baseline, Watched, sample_of
from farout.models.shifts.evidence import Share, Shift, rose
from farout.models.shifts.statistics import of_column
from farout.models.shifts.units import Units
from farout.models.shifts.variation import Departure, only, stands_out
from farout.tables.source import FramePart
from farout.text import counted

# The chance that any test passes its threshold in a batch that is like the fitted rows.
FALSE_SHIFTS = 0.005
TESTS_A_COLUMN = 3
# Repeated rows matter when they gain this share of the batch, or the copies of one row this one.
LEAST_REPEATED, LEAST_HEAP = 0.05, 0.01
# Flagged rows matter when they are this many times as common as expected, and gain this share.
FLAGGED_TIMES, LEAST_FLAGGED = 4, 0.01
# Where many flagged rows are expected, a gain of this share is enough.
AMPLE_FLAGGED = 0.2
MOST_PIECES = 64


class Comparison:
    """Holds a bounded sample of the rows, and a hash of each."""

    def __init__(self, baseline: Baseline, rate: float | None, units: Mapping[str, str]) -> None:
        """`units` are those of the fitted columns that had one."""
        self._baseline, self._rate, self.units = baseline, rate, Units(units)
        self._rows = self._flagged = 0
        self._hashes, self._random = HashCounter(), np.random.default_rng(SEED)
        self._unread: set[int] = set()
        self._periods: set[int] = set()
        self._samples: list[pl.DataFrame] = []

    def add(self, table: Table, flagged: int) -> "Comparison":
        baseline, schema = self._baseline, table.source.schema
        self._repeats = next(each for each in baseline.repeats if set(each.columns) <= set(schema))
        self._rows, self._flagged = self._rows + table.rows, self._flagged + flagged
        self._hashes.add_rows(table, self._repeats.columns)
        self.units.add(table)
        watched = {at: each for at, each in enumerate(baseline.columns) if each.name in schema}
        names = [*self._repeats.columns, *(each.name for each in watched.values())]
        cells = sample_of(table, list(dict.fromkeys(names)))
        sample = {str(at): each.read(cells.get_column(each.name)) for at, each in watched.items()}
        self._unread |= {at for at, w in watched.items() if w.lost_words(cells.get_column(w.name))}
        # The rows with the lowest draws are a fair sample of all the pieces.
        draws = self._random.random(cells.height) * cells.height / table.rows
        hashes = row_hashes(self._repeats.columns, FramePart(cells))
        self._samples.append(pl.DataFrame({**sample, "draw": draws, "hash": hashes}))
        calendar = baseline.variation.calendar if baseline.variation else None
        if calendar and set(calendar.clock.names) <= set(schema):
            with suppress(InputError):  # A model need not read the dates, so they may be anything.
                periods = calendar.periods(sample_of(table, calendar.clock.names))
                self._periods.update(np.unique(periods[~np.isnan(periods)]).astype(int).tolist())
        if len(self._samples) > MOST_PIECES:
            self._samples = [self._sample()]
        return self

    def statistics(self) -> dict[str, float]:
        """Those by which the batch is compared with other batches."""
        sample, rows = self._sample(), self._rows
        found = {"repeated": self._hashes.copies() / rows, "flagged": self._flagged / rows}
        for each, cells in self._columns(sample):
            found |= only(of_column(each.name, cells, each.usual, np.zeros(len(cells), int), 1))
        return found

    def shifts(self, departures: Mapping[str, Departure] | None = None) -> list[Shift]:
        """`departures` are from earlier batches; by default, from the fitted rows' days."""
        if not self._rows:
            return []
        baseline, sample = self._baseline, self._sample()
        counts = partial(stands_out, departures=departures or self._departures())
        threshold = math.log((TESTS_A_COLUMN * len(baseline.columns) + 2) / FALSE_SHIFTS)
        units = self.units.shifts()
        # Cells in another unit are all missing, so alike. Copies would seem to move every column.
        if repeated := None if units else self._repeated(sample["hash"], threshold):
            sample = sample.unique("hash", keep="first", maintain_order=True)
        in_columns = (
            units.get(each.name)
            or next(filter(counts, each.shifts(cells, baseline.sampled, threshold)), None)
            for each, cells in self._columns(sample)
        )
        first, last = (
            s if s and counts(s) else None for s in (repeated, self._too_many_flagged(threshold))
        )
        return list(filter(None, [first, *in_columns, last]))

    def _departures(self) -> dict[str, Departure]:
        if not (variation := self._baseline.variation):
            return {}
        # A batch from most of the fitted periods, such as a test set, has the same mix of them.
        if 2 * len(self._periods.intersection(variation.periods.tolist())) > len(variation.periods):
            return {}
        periods = variation.periods_in(self._rows, len(self._periods))
        period = min(self._periods) if len(self._periods) == 1 else None
        return variation.departures(self.statistics(), period, periods)

    def _columns(self, sample: pl.DataFrame) -> Iterator[tuple[Watched, pl.Series]]:
        for at, each in enumerate(self._baseline.columns):
            if str(at) in sample.columns and at not in self._unread:
                yield each, sample[str(at)]

    def _sample(self) -> pl.DataFrame:
        return pl.concat(self._samples, how="diagonal").bottom_k(SAMPLE_ROWS, by="draw")

    def _repeated(self, hashes: pl.Series, threshold: float) -> Shift | None:
        fitted = Share(self._repeats.copies, self._baseline.rows)
        now = Share(self._hashes.copies(), self._rows)
        # More rows repeat by chance in a longer table, at most in proportion to its length. So a
        # longer batch is held to what its copies could come to in a table of the fitted length.
        longer = max((now.whole - 1) / max(fitted.whole - 1, 1), 1)
        scaled = Share(now.part / longer**2, now.whole / longer)
        many = now.size - fitted.size * longer >= LEAST_REPEATED and rose(
            fitted, scaled, 0, threshold
        )
        # The share of the commonest row does not grow with the length.
        commonest = Share(int(hashes.unique_counts().to_numpy().max()), len(hashes))
        if not (
            many or rose(Share(fitted.part + 1, fitted.whole), commonest, LEAST_HEAP, threshold)
        ):
            return None
        copies = counted(int(now.part), "row repeats", "rows repeat")
        said = f"{copies} an earlier one: {now} of the batch, against {fitted} of the fitted rows."
        return Shift(None, "repeated", said)

    def _too_many_flagged(self, threshold: float) -> Shift | None:
        baseline, now = self._baseline, Share(self._flagged, self._rows)
        usual = Share(max(baseline.flagged, self._rate or 0) * baseline.sampled, baseline.sampled)
        least = min(max((FLAGGED_TIMES - 1) * usual.size, LEAST_FLAGGED), AMPLE_FLAGGED)
        if not rose(usual, now, least, threshold):
            return None
        promised = baseline.flagged <= (self._rate or -1)
        against = f"the model promised {usual}" if promised else f"{usual} of the fitted rows are"
        return Shift(None, "flagged", f"{now} of the rows are flagged, where {against}.")
