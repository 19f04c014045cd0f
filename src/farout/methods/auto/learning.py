"""Fitting the model of a table's cells to a sample of its rows."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from farout.arrays import Floats
from farout.methods.auto.baseline import BaselineFit, fit_baseline
from farout.methods.auto.causes import leniency_for, slip_priors
from farout.methods.auto.cells import CellModel
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.codes import is_code, is_entry, never_zero
from farout.methods.auto.marginal.levels import category_codes, usual_for_a_level
from farout.methods.auto.marginal.profile import FEWEST_VALUES, Profile
from farout.methods.auto.measure import Measure
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.relating import relations
from farout.methods.auto.relations.sums import with_exact_sums
from farout.methods.auto.relations.terms import (
    Term,
    Terms,
    level_terms,
    measure_terms,
    time_terms,
)
from farout.methods.auto.relations.within import relations_within
from farout.methods.auto.survey import SampleProfile, present
from farout.tables.batch import Batch
from farout.tables.context import ALONE
from farout.tables.layout import Layout

# Values rarer than one in this many times the rows are kept out of the relations' fits.
GROSS = 10.0
# A spike is plain if chance would give one in a sample this seldom, in logs.
PLAIN_MARGIN = 4.0
# Terms are standardised in blocks that stay in cache.
BLOCK_TERMS = 32


def fit_cells(batch: Batch, seen: SampleProfile, rows: int) -> CellModel:
    grid, profiles = seen.grid, seen.profiles
    layout, contexts = batch.layout, _contexts(batch, grid, profiles, rows)
    whole, columns = grid.values, grid.values.copy()
    matches = _matches(columns[list(profiles)])
    groups = {at: each for at, each in contexts.items() if not each.in_time}
    categories = category_codes(layout, columns)
    far = seen.marginals.outside(columns[[*profiles]], math.log(GROSS * columns.shape[1]))
    for at, gross in zip(profiles, far, strict=True):
        columns[at, gross & ~usual_for_a_level(gross, categories)] = np.nan
    terms, values = _standard_terms(
        _terms(layout, columns, profiles), replace(grid, values=columns)
    )
    for term, each in zip(terms, values, strict=True):
        if term.unknown:
            columns[term.column, np.isnan(each)] = np.nan
    np.copyto(values, 0, where=np.isnan(values))
    sample = Predictors(layout.names, columns, profiles, terms, values, categories)
    found = with_exact_sums(sample, whole, relations(sample))
    if groups:
        more, within = relations_within(layout.names, grid, groups, len(terms))
        terms = [*terms, *more]
        # Across groups, a relation that says less than the group does may only compare the groups.
        for at, context in groups.items():
            kept = [each for each in found[at] if each.formula or each.gain > context.gain]
            found[at] = (*kept, *within.get(at, ()))
    used = np.unique([at for each in found.values() for r in each for at in r.terms])
    measures = [
        Measure(
            column=at,
            profile=profiles[at],
            relations=tuple(replace(r, terms=used.searchsorted(r.terms)) for r in each),
            priors=slip_priors(layout.names[at]),
            matches_next=match,
            context=contexts.get(at),
            never_zero=never_zero(layout.names[at], present(columns[at])),
            is_entry=is_entry(layout.names[at]),
            lowest=_lowest(whole[at]),
        )
        for (at, each), match in zip(found.items(), matches.tolist(), strict=True)
    ]
    return CellModel(tuple(measures), tuple(terms[at] for at in used))


def _contexts(
    batch: Batch, grid: Grid, profiles: Mapping[int, Profile], rows: int
) -> dict[int, BaselineFit]:
    """Of the measures that have any. Each plain spike makes a doubtful one likelier."""
    contexts = {}
    for at, profile in profiles.items():
        if not batch.context or (place := batch.context.find(at)) is None:
            continue
        values, (centre, width, mark) = grid.values[at], grid.baseline(at)
        in_time = bool(batch.context.in_time[place])
        if context := fit_baseline(values, centre, width, profile, in_time):
            far = context.outside(values, centre, width, math.log(len(mark)) + PLAIN_MARGIN)
            plain = np.count_nonzero(far & (mark == ALONE))
            share = max(int(plain) - 1, 0) * len(profiles) / len(mark)
            contexts[at] = replace(context, leniency=leniency_for(share, rows))
    return contexts


def _lowest(values: Floats) -> float:
    """Of the negative values other than codes, if they are more than a stray or two."""
    negative = values[values < 0]
    negative = negative[~is_code(negative)]
    return float(negative.min()) if len(negative) >= FEWEST_VALUES else 0.0


def _matches(measures: Floats) -> Floats:
    """The share of rows in which each measure equals the next, beyond one or two."""
    equal = (measures == np.roll(measures, -1, axis=0)).sum(axis=1)
    return np.asarray((equal - 2) / measures.shape[1])


def _terms(layout: Layout, columns: Floats, profiles: Mapping[int, Profile]) -> list[Term]:
    terms, width = [], len(layout)
    for at, column in enumerate(layout):
        ordered = present(columns[at])
        if at in profiles:
            terms += measure_terms(at, ordered, profiles[at], width)
        elif column.role in ("flag", "category"):
            terms += level_terms(at, ordered, len(column.levels))
        elif column.role != "measure":
            terms += time_terms(at, ordered, width)
    return terms


def _standard_terms(terms: list[Term], grid: Grid) -> tuple[list[Term], Floats]:
    """The terms that vary, with a mean of 0 and a variance of 1, and their values."""
    values = Terms(terms).evaluate(grid)
    centres, spreads = np.zeros((2, len(terms)))
    for start in range(0, len(terms), BLOCK_TERMS):
        own = slice(start, start + BLOCK_TERMS)
        block, unknown = values[own], np.isnan(values[own])
        counts = np.maximum(len(grid) - np.count_nonzero(unknown, axis=1), 1)
        centres[own] = np.where(unknown, 0, block).sum(axis=1) / counts
        block -= centres[own, None]
        filled = np.where(unknown, 0, block)
        spreads[own] = np.sqrt(np.einsum("ij,ij->i", filled, filled) / counts)
        block /= np.where(spreads[own], spreads[own], 1)[:, None]
    varied = np.flatnonzero(spreads > 1e-13 * np.abs(centres))
    kept = [
        replace(terms[at], centre=float(centres[at]), spread=float(spreads[at])) for at in varied
    ]
    return kept, values if len(kept) == len(terms) else values[varied]
