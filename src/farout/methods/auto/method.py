"""The default method."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from farout.engine.data import Data
from farout.methods.auto.causes import (
    PRESUMED_ERRORS,
    SLIPS,
    ErrorRate,
    leniency_for,
    with_shown,
)
from farout.methods.auto.census import Census, take_census
from farout.methods.auto.diagnosis.blame import diagnose, screen_surprise
from farout.methods.auto.diagnosis.reasons import crowded_measures, recurring_values
from farout.methods.auto.examining import Examiner
from farout.methods.auto.fitted import AutoFit, Glaring
from farout.methods.auto.grid import Grid
from farout.methods.auto.learning import fit_cells
from farout.methods.auto.limits import glaring_limits, shown_limits, tail_limits
from farout.methods.auto.marginal.levels import category_codes
from farout.methods.auto.marginal.profile import FEWEST_VALUES
from farout.methods.auto.nearest_rows import fit_isolation
from farout.methods.auto.pooled import Pooled, fit_groups, is_pooled
from farout.methods.auto.remarks import notes_on, pattern_notes, zero_questions
from farout.methods.auto.strata import find_patterns
from farout.methods.auto.survey import SampleProfile, survey
from farout.methods.grouped import fit_each_group
from farout.methods.protocol import Fitted, Method, TooFewRowsError
from farout.tables.batch import Batch
from farout.tables.layout import Layout, Role
from farout.tables.roles import KEY_WORDS, UNIQUE_KEY_WORDS, words_in

# The sample that is fitted. More rows know the tails better, and cost time in proportion.
SAMPLE_ROWS, SAMPLE_CELLS, LEAST_SAMPLE = 4096, 1_000_000, 1000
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
    vectorises_groups: ClassVar[bool] = True
    reads_time: ClassVar[bool] = True
    judges_cells: ClassVar[bool] = True
    own_scores: ClassVar[bool] = False

    def select(self, layout: Layout) -> Layout:
        """A key that counts up says where a row was filed, which is no reason for its values."""
        chosen, keys = super().select(layout), KEY_WORDS | UNIQUE_KEY_WORDS
        return chosen.take(
            at for at, c in enumerate(chosen) if not c.running or keys.isdisjoint(words_in(c.name))
        )

    def fit(self, data: Data) -> Fitted:
        if data.groups is not None and not is_pooled(data):
            return fit_each_group(self, data)
        if data.rows < FEWEST_VALUES:
            raise TooFewRowsError(
                f"The default method needs at least {FEWEST_VALUES} rows, "
                f"and {data.layout.table} has {data.rows}."
            )
        size = _sample_rows(data)
        sample = data.sample(size)
        seen = survey(sample, data.pool(size))
        if data.groups is None:
            return self._fit_surveyed(data, sample, seen)
        context = fit_groups(data, seen)
        sample = context.added(sample)
        seen = survey(sample, data.pool(size))
        return Pooled.of(context, self._fit_surveyed(context.of(data), sample, seen))

    def _fit_surveyed(self, data: Data, sample: Batch, seen: SampleProfile) -> AutoFit:
        layout = data.layout
        cells = fit_cells(sample, seen, data.chances)
        threshold = math.log(data.chances * max(len(seen.profiles), 1) / PRESUMED_ERRORS)
        points = cells.points(seen.grid.values)
        # A small group far from the others is no clump of odd rows.
        pooled = sample.context and not sample.context.in_time.all()
        isolation = (
            None
            if pooled
            else fit_isolation(
                points,
                category_codes(layout, seen.grid.values),
                data.rows,
                math.log(data.chances) + ISOLATION_MARGIN,
            )
        )
        limits = tail_limits(cells, seen.centres, threshold)
        examiner, census = _with_census(
            Examiner(cells, ErrorRate(threshold), limits, seen.codes, isolation), seen, data
        )
        cells = examiner.cells
        glaring = Glaring(*seen.centres[:2], glaring_limits(census.deviations, seen.centres))
        patterns = find_patterns(census, Grid.of(sample).values, layout, cells, data.rows)
        fitted = AutoFit(
            notes=(
                *notes_on(cells, seen, census.deviations, points, layout.names),
                *pattern_notes(patterns, cells, layout),
            ),
            questions=tuple(zero_questions(cells, seen.grid.values, layout)),
            examiner=replace(examiner, limits=shown_limits(examiner, glaring, census, patterns)),
            glaring=glaring,
            patterns=tuple(patterns),
            recurring=recurring_values(census.cases.faults),
            crowded=crowded_measures(census.cases.faults),
        )
        fitted.examined.append((census.odd_rows, census.diagnoses))
        return fitted


def _sample_rows(data: Data) -> int:
    return min(SAMPLE_ROWS, max(SAMPLE_CELLS // len(data.layout), LEAST_SAMPLE))


def _with_census(presumed: Examiner, seen: SampleProfile, data: Data) -> tuple[Examiner, Census]:
    """The examiner, adjusted to the errors that the sample plainly has, and its census."""
    cells, rate, census = presumed.cells, presumed.bar, None
    if data.rows <= _sample_rows(data):  # Then the census will stand, unless it shows slips.
        census = take_census(presumed, seen.centres, data)
        # Repeated rows count as they do in the sample.
        found = census.diagnoses.distinct if len(seen.grid) < data.rows else census.diagnoses.faults
    else:
        suspect = np.flatnonzero(cells.suspects(seen.grid, screen_surprise(rate)))
        found = diagnose(cells, seen.grid.take(suspect), rate, most=1)
    plain = found.take(found.is_plain(rate.threshold))
    slips = plain.diagnosis[np.unique(plain.row, return_index=True)[1]]
    # One slip says little of how common they are.
    if len(slips) <= 1:
        return presumed, census or take_census(presumed, seen.centres, data)
    counts = np.bincount(slips, minlength=len(SLIPS))
    examiner = replace(
        presumed,
        cells=cells.with_priors([with_shown(each.priors, counts) for each in cells.measures]),
        bar=replace(rate, leniency=leniency_for((len(slips) - 1) / len(seen.grid), data.chances)),
    )
    return examiner, take_census(examiner, seen.centres, data)
