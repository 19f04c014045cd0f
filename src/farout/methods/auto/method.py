"""The default method."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from farout.arrays import Floats
from farout.engine.data import Data
from farout.methods.auto.blame import SURPRISE_MARGIN
from farout.methods.auto.causes import UNKNOWN
from farout.methods.auto.cells import Cells
from farout.methods.auto.codes import missing_codes, zero_is_impossible
from farout.methods.auto.diagnosis import diagnose, suspects
from farout.methods.auto.fitted import AutoFit
from farout.methods.auto.isolation import fit_isolation
from farout.methods.auto.learning import fit_cells, present
from farout.methods.auto.profile import FEWEST_VALUES, fit_profile
from farout.methods.auto.remarks import formula_notes, population_notes, zero_questions
from farout.methods.protocol import Method
from farout.tables.layout import Role
from farout.text import listed

# The sample that is fitted. More rows know the tails better, and cost time in proportion.
SAMPLE_ROWS, SAMPLE_CELLS, LEAST_SAMPLE = 4096, 1_000_000, 1000
# The number of wrong cells presumed in a table that shows none. More flags more in clean tables.
PRESUMED_ERRORS = 0.4
# How many wrong cells are presumed for each that is plain to see.
ERRORS_PER_SEEN = 1.0


@dataclass(frozen=True)
class Auto(Method):
    """Each cell against its column and the rest of its row, with the likely true value.

    It misses a wrong value that is plausible where it stands, and errors so common that they
    look like a population.
    """

    name: ClassVar[str] = "auto"
    uses: ClassVar[tuple[Role, ...]] = ("measure", "flag", "category", "date")

    def fit(self, data: Data) -> AutoFit:
        layout, names = data.layout, data.layout.names
        size = min(SAMPLE_ROWS, max(SAMPLE_CELLS // len(layout), LEAST_SAMPLE))
        columns = np.array(_distinct(data.sample(size).matrix).T, order="C")
        profiles, codes, constants, short = {}, [], {}, []
        for at in layout.having("measure"):
            ordered = present(columns[at])
            missing = missing_codes(ordered)
            ordered = ordered[~np.isin(ordered, missing)]
            if len(ordered) > 1 and ordered[-1] - ordered[0] <= 1e-12 * abs(ordered[0]):
                constants[at] = ordered[0]
            elif len(ordered) < FEWEST_VALUES:
                short.append(names[at])
            else:
                columns[at, np.isin(columns[at], missing)] = np.nan
                profiles[at] = fit_profile(ordered)
                never_zero = (
                    zero_is_impossible(ordered, 0) and profiles[at].read(np.zeros(1))[1] > 13
                )
                codes.append(np.union1d(missing, [0.0] if never_zero else []))

        cells = fit_cells(layout, columns, profiles)
        strict = math.log(max(data.rows, 5) * max(len(profiles), 1) / PRESUMED_ERRORS)
        threshold = _threshold(cells, columns, strict)
        bounds = [each.bounds(threshold + SURPRISE_MARGIN) for each in profiles.values()]
        measures = columns[cells.positions]
        notes = [*formula_notes(cells), *population_notes(cells, names)]
        if constants:
            notes.append(f"Constant, so skipped: {listed([names[at] for at in constants])}.")
        if short:
            notes.append(f"Fewer than {FEWEST_VALUES} values, so skipped: {listed(short)}.")
        return AutoFit(
            notes=tuple(notes),
            questions=tuple(zero_questions(cells, names)),
            cells=cells,
            threshold=threshold,
            bounds=np.array(bounds).reshape(-1, 2),
            codes=tuple(codes),
            matches=((measures == np.roll(measures, -1, 0)).sum(axis=1) - 2) / max(size, 1),
            constant_columns=np.array(list(constants), np.int64),
            constants=np.array(list(constants.values()), np.float64),
            isolation=fit_isolation(cells, columns, data.rows, math.log(data.rows + 1) + 4),
        )


def _distinct(sample: Floats) -> Floats:
    """The sample without repeats of a row, so that copies of an error do not vouch for it.

    Where most rows have repeats, they are the table's nature and stay.
    """
    same = (sample[1:] == sample[:-1]) | (np.isnan(sample[1:]) & np.isnan(sample[:-1]))
    fresh = np.append(True, ~same.all(axis=1))[: len(sample)]
    single = fresh & np.append(fresh[1:], True)[: len(sample)]
    return sample[fresh] if sample.shape[1] > 1 and single.sum() > 0.6 * len(sample) else sample


def _threshold(cells: Cells, columns: Floats, strict: float) -> float:
    """The evidence that an error needs: less in a table whose plain errors show it to have many."""
    if not cells.measures:
        return strict
    faults = diagnose(cells, columns[:, suspects(cells, columns, strict)], strict)
    seen = len(np.unique(faults.row[faults.diagnosis != UNKNOWN]))
    rate = ERRORS_PER_SEEN * max(seen - 1, 0) / (columns.shape[1] * len(cells.measures))
    return -math.log(math.exp(-strict) + rate)
