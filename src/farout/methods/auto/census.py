"""One pass over every row, for what must not depend on the sample: glaring values and patterns."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data, fingerprints
from farout.methods.auto.diagnosis.faults import NO_FAULTS, Faults
from farout.methods.auto.examining import Examiner
from farout.methods.auto.marginal.glaring import Deviations
from farout.methods.auto.marginal.survey import Centres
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


class Census(NamedTuple):
    deviations: Deviations
    negatives: Ints
    """Of each measure, codes included."""
    cases: Cases
    odd_rows: Ints
    """The positions in the table of the rows that have a finding."""

    @classmethod
    def merged(cls, parts: Sequence["Census"]) -> "Census":
        deviations, negatives, cases, rows = zip(*parts, strict=True)
        return cls(
            Deviations.merged(deviations),
            np.sum(negatives, axis=0),
            Cases.merged(cases),
            np.concatenate(rows),
        )


def take_census(examiner: Examiner, centres: Centres, data: Data) -> Census:
    parts = data.map(partial(_of_batch, examiner, centres), "Surveying")
    census = next(parts)
    for part in parts:
        census = Census.merged([census, part])
    return census


def _of_batch(examiner: Examiner, centres: Centres, batch: Batch) -> Census:
    def screened(start: int, stop: int) -> tuple[Deviations, Ints]:
        columns, coded = examiner.without_codes(batch.take(slice(start, stop)))
        deviations = Deviations.of(columns[centres.columns], centres.medians, centres.units)
        return deviations, start + examiner.screen(columns, coded)

    size = examiner.block_rows(batch)
    deviations, suspects = zip(*in_blocks(screened, max(len(batch), 1), size), strict=True)
    suspect = batch.take(np.concatenate(suspects))
    none = Cases(NO_FAULTS, np.zeros((len(batch.layout), 0)), NO_FAULTS.row, 0), NO_FAULTS.row
    examined = in_blocks(
        lambda start, stop: _cases(examiner, suspect.take(slice(start, stop))),
        len(suspect),
        4 * size,
    )
    cases, rows = zip(none, *examined, strict=True)
    positions = examiner.cells.positions.tolist()
    negatives = np.array([np.count_nonzero(batch.column(at) < 0) for at in positions], np.int64)
    return Census(
        Deviations.merged(deviations), negatives, Cases.merged(cases), np.concatenate(rows)
    )


def _cases(examiner: Examiner, batch: Batch) -> tuple[Cases, Ints]:
    faults, odd = examiner.examine(batch)
    columns = examiner.without_codes(batch)[0]
    columns[examiner.cells.positions[faults.measure], faults.row] = np.nan
    keys = fingerprints(batch).view(np.int64)[faults.row]
    rows, positions = np.union1d(faults.row, odd.row), batch.positions
    cases = Cases(faults, columns[:, faults.row], keys, len(keys))
    return cases, rows if positions is None else positions[rows]
