"""The default method."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from farout.engine.data import Data
from farout.methods.auto.diagnosis.blame import SURPRISE_MARGIN, Bar
from farout.methods.auto.diagnosis.causes import UNKNOWN
from farout.methods.auto.diagnosis.faults import diagnose
from farout.methods.auto.fitted import AutoFit
from farout.methods.auto.learning import fit_cells
from farout.methods.auto.marginal.levels import category_codes
from farout.methods.auto.marginal.profile import FEWEST_VALUES
from farout.methods.auto.marginal.survey import survey
from farout.methods.auto.nearest_rows import fit_isolation
from farout.methods.auto.relations.predictors import MOST_PREDICTORS
from farout.methods.auto.remarks import notes_on, zero_questions
from farout.methods.protocol import Method, TooFewRowsError
from farout.tables.layout import Role

# The sample that is fitted. More rows know the tails better, and cost time in proportion.
SAMPLE_ROWS, SAMPLE_CELLS, LEAST_SAMPLE = 4096, 1_000_000, 1000
# The number of wrong cells presumed in a table that shows none. More flags more in clean tables.
PRESUMED_ERRORS = 0.5
# The wrong cells presumed for each plain slip. More finds subtler slips, and more rare values.
ERRORS_PER_SLIP = 1.2
# When more than this share of the rows have slips among a relation's columns, it is refitted.
REFIT_SHARE = 0.004
# Isolation is weaker evidence than a wrong cell, so it must be this much more surprising.
ISOLATION_MARGIN = 3.0


@dataclass(frozen=True)
class Auto(Method):
    """Each cell against its column and the rest of its row, with the likely true value.

    It misses a wrong value that is plausible where it stands, and errors so common that they
    look like a population.
    """

    name: ClassVar[str] = "auto"
    uses: ClassVar[tuple[Role, ...]] = ("measure", "flag", "category", "date")
    judges_cells: ClassVar[bool] = True
    suggests: ClassVar[bool] = True
    own_scores: ClassVar[bool] = False

    def fit(self, data: Data) -> AutoFit:
        if data.rows < FEWEST_VALUES:
            raise TooFewRowsError(
                f"The default method needs at least {FEWEST_VALUES} rows, "
                f"and {data.layout.table} has {data.rows}."
            )
        layout, rows = data.layout, data.chances
        size = min(SAMPLE_ROWS, max(SAMPLE_CELLS // len(layout), LEAST_SAMPLE))
        seen = survey(layout, data.sample(size).matrix)
        columns, profiles = seen.columns, seen.profiles
        threshold = math.log(rows * max(len(profiles), 1) / PRESUMED_ERRORS)

        cells = fit_cells(layout, columns, profiles)
        faults = diagnose(cells, columns, Bar(threshold), most=1)
        slips = np.unique(faults.row[faults.diagnosis != UNKNOWN])
        # One slip says little of how common they are.
        share = max(len(slips) - 1, 0) / max(columns.shape[1], 1)
        if share > REFIT_SHARE * max(len(profiles) / MOST_PREDICTORS, 1):
            columns[cells.positions[faults.measure], faults.row] = np.nan
            cells = fit_cells(layout, columns, profiles)

        bounds = [each.bounds(threshold + SURPRISE_MARGIN) for each in profiles.values()]
        points, categories = cells.points(columns), category_codes(layout, columns)
        return AutoFit(
            notes=tuple(notes_on(cells, seen, points, layout.names)),
            questions=tuple(zero_questions(cells, layout.names)),
            cells=cells,
            bar=Bar(threshold, math.log1p(ERRORS_PER_SLIP * share * rows / PRESUMED_ERRORS)),
            bounds=np.array(bounds).reshape(-1, 2),
            codes=seen.codes,
            constant_columns=np.array(list(seen.constants), np.int64),
            constants=np.array(list(seen.constants.values()), np.float64),
            isolation=fit_isolation(
                points, categories, data.rows, math.log(rows) + ISOLATION_MARGIN
            ),
        )
