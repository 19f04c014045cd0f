"""One pass over every row, for what must not depend on the sample: glaring values and patterns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data, fingerprints
from farout.methods.auto.diagnosis.diagnoses import Diagnoses
from farout.methods.auto.diagnosis.faults import EXTREME, Faults
from farout.methods.auto.examining import Examiner
from farout.methods.auto.marginal.glaring import Deviations
from farout.methods.auto.patterns import traits_of
from farout.methods.auto.records import matches
from farout.methods.auto.survey import Centres
from farout.tables.batch import Batch
from farout.threads import in_blocks

# The most faults among which patterns are sought, and the most cells of their rows.
MOST_CASES, MOST_CELLS = 20_000, 2_000_000


class Cases(NamedTuple):
    """Faults with their rows: all of a table's, or a sample that their content decides."""

    faults: Faults
    columns: Floats
    """Columns by faults: the row of each, with its odd cells blanked."""
    keys: Ints
    """A hash of each fault's row."""
    total: int
    """The faults that these stand for."""

    @classmethod
    def merged(cls, parts: Sequence["Cases"]) -> "Cases":
        faults, columns, keys, counts = zip(*parts, strict=True)
        joined, hashes = Faults.joined(faults), np.concatenate(keys)
        most = min(MOST_CASES, MOST_CELLS // len(columns[0]))
        kept = np.lexsort((joined.measure, hashes))[:most]
        return cls(joined.take(kept), np.hstack(columns)[:, kept], hashes[kept], sum(counts))


class Recalled(NamedTuple):
    """What was made of some rows, by the hash of each, so that judging need not do it again."""

    keys: Ints = np.zeros(0, np.int64)
    faults: Diagnoses = Diagnoses.none()
    """Their `row` is a position in `keys`."""

    @classmethod
    def merged(cls, parts: Sequence["Recalled"]) -> "Recalled":
        """As many parts as are worth the memory."""
        starts = np.cumsum([0, *(len(each.keys) for each in parts)])
        kept = [
            (each, start) for each, start in zip(parts, starts, strict=False) if start < MOST_CASES
        ]
        faults = Diagnoses.joined(
            [replace(each.faults, row=each.faults.row + start) for each, start in kept]
        )
        return cls(np.concatenate([each.keys for each, _ in kept]), faults)

    @property
    def distinct(self) -> Diagnoses:
        """The faults of one of each set of equal rows."""
        return self.faults.take(
            np.isin(self.faults.row, np.unique(self.keys, return_index=True)[1])
        )

    def of(self, examiner: Examiner, batch: Batch) -> Diagnoses:
        keys, faults = fingerprints(batch).view(np.int64), self.distinct
        row, pick = matches(keys, self.keys[faults.row])
        recalled = replace(faults.take(pick), row=row)
        others = np.flatnonzero(~np.isin(keys, self.keys))
        fresh = examiner.diagnose(batch.take(others)) if len(others) else Diagnoses.none()
        return Diagnoses.joined([recalled, replace(fresh, row=others[fresh.row])])


class Census(NamedTuple):
    deviations: Deviations
    negatives: Ints
    """Of each measure, codes included."""
    levels: dict[int, Ints]
    """For each column that has levels, the rows in each."""
    cases: Cases
    odd_rows: Ints
    """The positions in the table of the rows that have a finding."""
    diagnoses: Recalled

    @classmethod
    def merged(cls, parts: Sequence["Census"]) -> "Census":
        deviations, negatives, levels, cases, rows, diagnoses = zip(*parts, strict=True)
        return cls(
            Deviations.merged(deviations),
            np.sum(negatives, axis=0),
            {at: np.sum([each[at] for each in levels], axis=0) for at in levels[0]},
            Cases.merged(cases),
            np.concatenate(rows),
            Recalled.merged(diagnoses),
        )


def take_census(examiner: Examiner, centres: Centres, data: Data) -> Census:
    parts = data.map(partial(_of_batch, examiner, centres), "Surveying")
    census = next(parts)
    for part in parts:
        census = Census.merged([census, part])
    return census


def _of_batch(examiner: Examiner, centres: Centres, batch: Batch) -> Census:
    def screened(start: int, stop: int) -> tuple[Deviations, Ints]:
        grid, coded = examiner.without_codes(batch.take(slice(start, stop)))
        deviations = Deviations.of(grid.values[centres.columns], centres.medians, centres.units)
        return deviations, start + examiner.screen(grid, coded)

    size = examiner.block_rows(batch)
    deviations, suspects = zip(*in_blocks(screened, max(len(batch), 1), size), strict=True)
    suspect = batch.take(np.concatenate(suspects))
    no_rows = np.zeros(0, np.int64)
    none = Cases(Faults.none(), np.zeros((len(batch.layout), 0)), no_rows, 0), no_rows
    examined = in_blocks(
        lambda start, stop: _cases(examiner, suspect.take(slice(start, stop))),
        len(suspect),
        4 * size,
    )
    cases, rows, diagnoses = zip((*none, Recalled()), *examined, strict=True)
    positions = examiner.cells.positions.tolist()
    negatives = np.array([np.count_nonzero(batch.column(at) < 0) for at in positions], np.int64)
    return Census(
        Deviations.merged(deviations),
        negatives,
        {at: _level_counts(batch, at) for at, each in enumerate(batch.layout) if each.levels},
        Cases.merged(cases),
        np.concatenate(rows),
        Recalled.merged(diagnoses),
    )


def _level_counts(batch: Batch, column: int) -> Ints:
    codes = np.fmax(batch.column(column), -1).astype(np.int64) + 1
    return np.bincount(codes, minlength=len(batch.layout[column].levels) + 1)[1:]


def _cases(examiner: Examiner, batch: Batch) -> tuple[Cases, Ints, Recalled]:
    diagnosed = examiner.diagnose(batch)
    faults, odd = examiner.examine(batch, diagnosed)
    columns = examiner.without_codes(batch)[0].values
    traits = traits_of(
        columns, examiner.cells.positions[faults.measure], faults.row, faults.assessment < EXTREME
    )
    keys = fingerprints(batch).view(np.int64)
    rows, positions = np.union1d(faults.row, odd.row), batch.positions
    cases = Cases(faults, traits, keys[faults.row], len(faults.row))
    return cases, rows if positions is None else positions[rows], Recalled(keys, diagnosed)
